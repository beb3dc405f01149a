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
  if (map->rank() < 3 && std::ranges::none_of(numbers, [&](double label) { return by_label.contains(label); })) {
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

EmissivityMaps::EmissivityMaps(const PixelShares& shares, const Variable& pictures, const OfFrame& of_frame) {
  if (!shares.map) return;
  if (shares.map->rank() != 3 || shares.map->rows() == 1) {
    slab_->values = of_frame(shares);
    return;
  }
  frames_ = shares.map->rows();
  if (pictures.rank() != 3 || pictures.rows() != frames_)
    fail("there are emissivities for {} frames, and '{}' is {}", frames_, printable(pictures.name),
         describe(pictures.shape));
  of_frames_ = [=](std::size_t first, std::size_t count) {
    const Array maps = shares.map->read(first, count);
    std::vector<double> values;
    for (std::size_t i = 0; i < count; ++i) {
      const std::vector<double> own =
          of_frame({Variable::of(shares.map->name, shares.map->axes, maps.rows(i, 1)), shares.by_label});
      values.insert(values.end(), own.begin(), own.end());
    }
    return values;
  };
  slab_->values = of_frames_(0, 1);
}

Variable EmissivityMaps::followed(const Variable& pictures) const {
  if (!of_frames_) return pictures;
  return pictures.mapped(pictures.type, [*this, size = pictures.row_size()](std::size_t first, const Array& values) {
    *slab_ = {first * size, of_frames_(first, values.shape()[0])};
    return values;
  });
}

std::span<const double> EmissivityMaps::run(std::size_t first, std::size_t count) const {
  if (empty()) return {};
  return std::span(slab_->values).subspan((first - slab_->first) % slab_->values.size(), count);
}

Variable EmissivityMaps::variable(const Names& axes, Extent extent) const {
  if (!of_frames_)
    return Variable::of("emissivity_map", {axes.end() - 2, axes.end()}, Array::of(slab_->values, extent.shape()));
  return {"emissivity_map",
          axes,
          {frames_, extent.rows, extent.columns},
          Type::float32,
          {},
          [read = of_frames_](std::size_t first, std::size_t count) {
            return Array::of(read(first, count)).as(Type::float32);
          }};
}

}  // namespace backsolve::infrared
