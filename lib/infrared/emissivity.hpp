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

}  // namespace backsolve::infrared
