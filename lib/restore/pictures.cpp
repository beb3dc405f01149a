#include <backsolve/core/error.hpp>
#include <backsolve/infrared/scene.hpp>
#include <backsolve/inverse/imaging.hpp>
#include <backsolve/restore/deconvolve.hpp>
#include <backsolve/restore/picture_solver.hpp>

namespace backsolve::restore {
namespace {

/// Optics blur radiance, not temperature. This converts between the two, with radiance in units of what one kelvin
/// adds at 30 °C, so that λ means much the same for both.
struct RadianceScale {
  infrared::Response response;
  UnitConversion kelvin;
  double per_kelvin = response.slope(infrared::noise_reference_temperature);

  [[nodiscard]] double radiance(double temperature) const {
    return (response.signal(kelvin(temperature)) + response.o) / per_kelvin;
  }
  [[nodiscard]] double temperature(double radiance) const {
    return (response.temperature(radiance * per_kelvin - response.o) - kelvin.offset) / kelvin.scale;
  }

  [[nodiscard]] Variable converted(const Variable& variable, Type type,
                                   double (RadianceScale::*convert)(double) const) const {
    return variable.mapped(type, [scale = *this, type, convert](std::size_t, const Array& slab) {
      return infrared::convert_pixels(slab, type, [&](std::span<double> values, std::size_t) {
        for (double& value : values) value = (scale.*convert)(value);
      });
    });
  }
};

std::optional<RadianceScale> radiance_scale(const Dataset& input, const Variable& picture) {
  const infrared::Quantity quantity = infrared::quantity_of(input, picture);
  if (quantity != infrared::Quantity::apparent && quantity != infrared::Quantity::true_temperature) return std::nullopt;
  const Stage* radiometry = input.stage("radiometry");
  return RadianceScale{infrared::Response::from(radiometry != nullptr ? radiometry->attributes : picture.attributes),
                       infrared::to_kelvin(picture, "")};
}

}  // namespace

Dataset deconvolve_pictures(const Dataset& input, const DeconvolveOptions& options, Report& report) {
  const Variable picture = input.main();
  inverse::Optics optics = inverse::Optics::of(input, frame_extent(picture));
  if (options.psf) optics.psf = options.psf;
  optics.boundary = options.boundary.value_or(optics.boundary);
  if (!optics.psf && optics.decimation == 1)
    fail("it does not say how it was blurred; add --psf gaussian:SIGMA, --psf FILE or --matrix FILE");
  const bool is_map = input.stage("beamformer") != nullptr;
  const Method method =
      options.method.settled(is_map ? inverse::Prior::non_negative : inverse::Prior::hessian, Solver::fista);
  const Type type = method.precision == Precision::double_precision ? Type::float64 : floating_type(picture.type);

  const std::optional<RadianceScale> scale = radiance_scale(input, picture);
  const Variable linear = scale ? scale->converted(picture, Type::float64, &RadianceScale::radiance) : picture;
  report.note("{}{}, point-spread function of {}, {} boundary{}", describe(picture.shape), scale ? " as radiance" : "",
              describe(optics.psf.value_or(inverse::Psf{}).extent.shape()),
              choice_name(optics.boundary, inverse::boundary_names),
              optics.decimation > 1 ? ", to " + describe(optics.scene.shape()) : "");
  Variable scene = solve_items(
                       as_stack(linear, 2), optics.scene.size(), type, method,
                       [=] { return picture_solver(optics, method); }, report)
                       .values.reshaped(picture.axes, inverse::with_extent(picture, optics.scene));
  if (scale) scene = scale->converted(scene, type, &RadianceScale::temperature);

  Dataset result = input.derived(scene);
  inverse::resample_coordinates(input, 1 / static_cast<double>(optics.decimation), result);
  inverse::Optics::remove_from_model(result);
  if (is_map) result.model.clear();
  Stage* radiometry = result.stage("radiometry");
  Variable* emissivity = radiometry != nullptr ? radiometry->find("emissivity_map") : nullptr;
  if (emissivity != nullptr && scene.rank() > 1) emissivity->axes = {scene.axes.end() - 2, scene.axes.end()};
  return result;
}

}  // namespace backsolve::restore
