#pragma once

#include <backsolve/core/frames.hpp>

#include <map>
#include <optional>

namespace backsolve::infrared {

/// A number from 0 to 1 for each pixel, such as an emissivity: a map of them, or one for each label of a map.
struct PixelShares {
  std::optional<Variable> map;
  std::map<double, double> by_label;  ///< If there are any, the map holds labels.

  /// For a picture of this extent; `usual` alone if there is no map, and for labels that are not listed. `what` names
  /// them in messages.
  [[nodiscard]] std::vector<double> values(Extent extent, double usual, const std::string& what) const;
};

/// The same, and none may be zero.
std::vector<double> emissivities(const PixelShares& shares, Extent extent, double usual);

/// Emissivities for the pixels of a picture or a stack: none, one map for all frames, or one for each.
class EmissivityMaps {
 public:
  /// `of_frame` gives the values from shares whose map is one picture.
  using OfFrame = std::function<std::vector<double>(const PixelShares&)>;
  EmissivityMaps() = default;
  EmissivityMaps(const PixelShares& shares, const Variable& pictures, const OfFrame& of_frame);

  /// The pictures, whose reading makes `run` hold for the slab that was read.
  [[nodiscard]] Variable followed(const Variable& pictures) const;
  /// From this position in the variable on, within one frame. Empty if there is no map.
  [[nodiscard]] std::span<const double> run(std::size_t first, std::size_t count) const;
  /// All of them as (y, x) or (frame, y, x), with the last of these axes.
  [[nodiscard]] Variable variable(const Names& axes, Extent extent) const;
  [[nodiscard]] bool empty() const { return slab_->values.empty(); }

 private:
  struct Slab {
    std::size_t first = 0;
    std::vector<double> values;
  };
  std::shared_ptr<Slab> slab_ = std::make_shared<Slab>();
  std::function<std::vector<double>(std::size_t, std::size_t)> of_frames_;
  std::size_t frames_ = 1;
};

}  // namespace backsolve::infrared
