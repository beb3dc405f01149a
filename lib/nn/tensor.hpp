#pragma once

#include <backsolve/core/frames.hpp>
#include <backsolve/numeric/dense.hpp>

#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

/// Values that flow through a network, and the tape that carries slopes back through it.
namespace backsolve::nn {

/// Channels lie side by side. A picture has one channel, and a vector is the channels of one pixel.
struct Layout {
  std::size_t items = 1;
  Extent extent{1, 1};
  std::size_t channels = 1;

  static Layout vectors(std::size_t items, std::size_t length) { return {items, {1, 1}, length}; }
  static Layout matrix(std::size_t rows, std::size_t columns) { return {1, {1, rows}, columns}; }

  [[nodiscard]] std::size_t pixels() const { return items * extent.size(); }
  [[nodiscard]] std::size_t item_size() const { return extent.size() * channels; }
  [[nodiscard]] std::size_t size() const { return items * item_size(); }
  bool operator==(const Layout&) const = default;
};

/// What is needed to go backward, in the order of the way forward.
using Tape = std::vector<std::function<void()>>;

/// Single-precision values, which copies share. One that depends on weights in training also has slopes: the
/// derivatives of the loss by its values.
class Tensor {
 public:
  Tensor() = default;
  /// Starts uninitialised.
  explicit Tensor(Layout layout);
  Tensor(Layout layout, const Array& values);
  static Tensor filled(Layout layout, float value);

  [[nodiscard]] const Layout& layout() const { return layout_; }
  [[nodiscard]] std::size_t size() const { return layout_.size(); }
  [[nodiscard]] bool empty() const { return data_ == nullptr; }
  [[nodiscard]] float* data() const { return data_; }
  [[nodiscard]] std::span<float> values() const { return {data_, size()}; }
  [[nodiscard]] std::span<float> item(std::size_t index) const { return items(index, 1).values(); }
  /// (pixel, channel).
  [[nodiscard]] numeric::MatrixView<float> matrix() const { return {data_, layout_.pixels(), layout_.channels}; }
  [[nodiscard]] double mean_square() const;

  // Views.
  [[nodiscard]] Tensor items(std::size_t first, std::size_t count) const;
  [[nodiscard]] Tensor reshaped(Layout layout) const;
  [[nodiscard]] Tensor as_vectors() const { return reshaped(Layout::vectors(layout_.items, layout_.item_size())); }
  /// The same values, as constants.
  [[nodiscard]] Tensor detached() const;
  /// The same values, as weights whose slopes add up in `sums`.
  [[nodiscard]] Tensor learning(Tape& tape, const Tensor& sums) const;

  [[nodiscard]] bool learns() const { return slopes_ != nullptr; }
  /// They start at zero, and layers add to them.
  [[nodiscard]] Tensor slopes() const;

  /// Ends a layer whose result this is, and which took so many operations. If any of `inputs` learns, `backward` will
  /// get the result's slopes, which it may overwrite.
  void record(std::span<const Tensor> inputs, double operations, std::function<void(const Tensor&)> backward);
  /// Runs and clears the tape, with the sum of these values as the loss.
  void backpropagate() const;

 private:
  struct Slopes;
  Layout layout_;
  std::shared_ptr<const Array> owner_;
  float* data_ = nullptr;
  std::shared_ptr<Slopes> slopes_;
  std::size_t offset_ = 0;  // within the slopes
};

/// Named tensors with the same number of items: data, truth, and so on.
using Batch = std::map<std::string, Tensor>;
Batch items_of(const Batch& batch, std::size_t first, std::size_t count);
inline std::size_t item_count(const Batch& batch) { return batch.begin()->second.layout().items; }

/// The work that layers have done on this thread, as the operations that a large matrix product does in that time.
double& operations_done();

}  // namespace backsolve::nn
