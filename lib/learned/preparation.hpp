#pragma once

#include <backsolve/inverse/scales.hpp>
#include <backsolve/learned/model.hpp>
#include <backsolve/restore/deconvolve.hpp>

/// From rows (item, value) of g and f to the tensors of a batch, in the network's units.
namespace backsolve::learned {

/// value = level + scale · the network's value, for one item.
struct ItemUnits {
  double level = 0;
  double scale = 1;
};

/// The rows as items of `layout`, in their own units and then times `gain`.
nn::Tensor to_network_units(const Array& rows, nn::Layout layout, std::span<const ItemUnits> units, double gain = 1);
/// The way back, into floating-point rows.
void from_network_units(const nn::Tensor& values, std::span<const ItemUnits> units, double gain, const Array& rows);

/// Of the data of a network that needs no Gaussian estimate beforehand.
std::vector<ItemUnits> plain_units(const Problem& problem, const Array& rows);
/// Whether it needs one.
inline bool starts_from_pictures(const Network& network) {
  return !network.problem.has_matrix() && !is_unrolled(network.design.structure);
}
nn::Layout data_layout(const Problem& problem);
nn::Layout result_layout(const Problem& problem);

/// One thread's solver for the Gaussian estimate of pictures, which also fills in their bad pixels.
class PictureStart {
 public:
  static std::unique_ptr<PictureStart> make(const Network& network, const restore::Pictures& pictures);
  virtual ~PictureStart() = default;

  struct Result {
    ItemUnits units;
    restore::Outcome outcome;
    bool is_empty = false;
    double objective = 0;  ///< ‖g − H f‖² + λ‖D f‖² at the estimate, if that was asked for.
  };
  enum class Needs : std::uint8_t { data, estimate, objective };
  /// Fills one item each of `data` and `start`, on the scene's pixels.
  virtual Result run(const Array& picture, Needs needs, const nn::Tensor& data, const nn::Tensor& start) = 0;
  /// The scales that the picture itself suggests, in the network's units.
  virtual inverse::Scales suggest(const Array& picture, const inverse::KnownScales& known) = 0;
};

/// Makes batches for training: `data`, and where they apply `start`, `truth`, `objective`, `classes` and `black_body`.
class Preparation {
 public:
  explicit Preparation(Network network);
  /// Either of the last two may be missing.
  nn::Batch operator()(const Array& data, const std::optional<Array>& truth, const std::optional<Array>& labels = {});
  [[nodiscard]] restore::Pictures pictures() const;

 private:
  Network network_;
  std::vector<std::shared_ptr<PictureStart>> starts_;
};

/// The position of each label among the problem's.
nn::Tensor classes_of(const Problem& problem, const Array& labels);

}  // namespace backsolve::learned
