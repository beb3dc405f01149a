#include <backsolve/infrared/pixel_runs.hpp>
#include <backsolve/infrared/radiance_scale.hpp>

#include <atomic>

namespace backsolve::infrared {

std::optional<RadianceScale> RadianceScale::of(const Dataset& dataset, const Variable& variable) {
  const Quantity quantity = quantity_of(dataset, variable);
  if (quantity != Quantity::apparent && quantity != Quantity::true_temperature) return std::nullopt;
  const Stage* radiometry = dataset.stage("radiometry");
  return RadianceScale{Response::from(radiometry != nullptr ? radiometry->attributes : variable.attributes),
                       to_kelvin(variable, "")};
}

void RadianceScale::to_radiances(std::span<double> values) const {
  change_units(kelvin, values, {});
  response.to_signals(values, {});
  change_units({1 / per_kelvin, response.o / per_kelvin}, values, {});
}

double RadianceScale::radiance(double temperature) const {
  to_radiances({&temperature, 1});
  return temperature;
}

Variable RadianceScale::radiances(const Variable& temperatures) const {
  return convert_pixels(temperatures, Type::float64,
                        [*this](std::span<double> values, std::size_t /*first*/) { to_radiances(values); });
}

std::vector<Variable> RadianceScale::temperatures(std::vector<Variable> radiances, Report& report) const {
  const auto lost = std::make_shared<std::atomic<std::size_t>>();
  const auto back = [*this](std::span<double> values, std::span<double> spreads) {
    const std::size_t unknown = census(values, infinity).unknown;
    change_units({per_kelvin, -response.o}, values, spreads);
    response.to_temperatures(values, spreads);
    change_units({1 / kelvin.scale, -kelvin.offset / kelvin.scale}, values, spreads);
    return census(values, infinity).unknown - unknown;
  };
  const Type type = radiances[0].type;
  const bool has_std = radiances.size() > 1;
  if (radiances.size() > 2)
    radiances[2] =
        convert_pixels(radiances[2], type, [=](std::span<double> values, std::size_t /*first*/) { back(values, {}); });
  const auto convert = [=](std::span<double> values, std::span<double> spreads, std::size_t /*first*/) {
    *lost += back(values, spreads);
  };
  std::ranges::copy(convert_with_spread(radiances[0], has_std ? &radiances[1] : nullptr, has_std, type, convert),
                    radiances.begin());
  report.note_later(
      [=] { return *lost == 0 ? "" : counted(*lost, "pixel") + " came out below absolute zero, and so NaN"; });
  return radiances;
}

Variable RadianceScale::differences(const Variable& radiances) const {
  return convert_pixels(radiances, radiances.type,
                        [scale = kelvin.scale](std::span<double> values, std::size_t /*first*/) {
                          change_units({1 / scale, 0}, values, {});
                        });
}

}  // namespace backsolve::infrared
