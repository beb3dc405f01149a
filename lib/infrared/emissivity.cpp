#include <backsolve/core/error.hpp>
#include <backsolve/core/take.hpp>
#include <backsolve/infrared/emissivity.hpp>

#include <cmath>

namespace backsolve::infrared {

std::vector<double> PixelShares::values(Extent extent, double usual, const std::string& what) const {
  if (!map) return {usual};
  const std::string name = by_label.empty() ? what + " map" : "picture of regions";
  const Extent own = frame_extent(*map);
  if (const std::size_t factor = extent.rows / own.rows; !by_label.empty() && factor > 1 && map->rank() == 2 &&
                                                         extent == Extent{factor * own.rows, factor * own.columns}) {
    // Labels that were drawn on the camera's pixels serve for finer ones too.
    PixelShares finer = *this;
    for (const std::size_t axis : {0, 1}) {
      Indices coarse(extent.shape()[axis]);
      for (std::size_t i = 0; i < coarse.size(); ++i) coarse[i] = i / factor;
      finer.map = take(*finer.map, axis, coarse);
    }
    return finer.values(extent, usual, what);
  }
  if (own != extent || map->size() != extent.size())
    fail("the {} is {}, and the picture {}", name, describe(map->shape), describe(extent.shape()));
  std::vector<double> numbers = map->numbers();
  const auto require = [&](const auto& holds, const char* rule) {
    const auto bad = std::ranges::find_if_not(numbers, holds);
    if (bad != numbers.end())
      fail("the {} holds {:.4g} at {}; {}", name, *bad,
           map->describe_position(static_cast<std::size_t>(bad - numbers.begin())), rule);
  };
  if (by_label.empty()) {
    require([](double value) { return value >= 0 && value <= 1; }, "it must be from 0 to 1");
    return numbers;
  }
  require([](double value) { return value == std::round(value); }, "labels are whole numbers");
  if (std::ranges::none_of(numbers, [&](double label) { return by_label.contains(label); })) {
    const auto [lowest, highest] = std::ranges::minmax(numbers);
    fail("the {} has labels from {} to {}, and none of those that the {} lists", name, lowest, highest, what);
  }
  for (double& value : numbers) {
    const auto listed = by_label.find(value);
    value = listed == by_label.end() ? usual : listed->second;
  }
  return numbers;
}

std::vector<double> emissivities(const PixelShares& shares, Extent extent, double usual) {
  std::vector<double> values = shares.values(extent, usual, "emissivity");
  const auto zero = static_cast<std::size_t>(std::ranges::find(values, 0) - values.begin());
  if (zero < values.size())
    fail("the emissivity map holds 0 at {}; emissivity is above 0", shares.map->describe_position(zero));
  return values;
}

}  // namespace backsolve::infrared
