#include <backsolve/core/error.hpp>
#include <backsolve/core/number.hpp>
#include <backsolve/core/random.hpp>
#include <backsolve/infrared/forward.hpp>
#include <backsolve/infrared/pixel_runs.hpp>
#include <backsolve/inverse/imaging.hpp>

namespace backsolve::infrared {
namespace {

Variable radiance_of(const Variable& temperature, UnitConversion kelvin, const Radiometry& radiometry,
                     const EmissivityMaps& emissivity) {
  const auto convert = [=](std::span<double> values, std::span<double> /*spreads*/, std::size_t first) {
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (kelvin(values[i]) <= 0 || std::isinf(values[i]))
        fail("the temperature {:.5g} at {} is infinite or below absolute zero; check --units", values[i],
             temperature.describe_position(first + i));
    }
    change_units(kelvin, values, {});
    radiometry.to_signals(values, {}, emissivity.run(first, values.size()));
  };
  return convert_with_spread(emissivity.followed(temperature), nullptr, false, Type::float64, convert,
                             frame_extent(temperature).size())[0];
}

Variable through_optics(const Variable& radiance, const inverse::Optics& optics) {
  const std::shared_ptr<const inverse::LinearOperator<double>> imaging = inverse::imaging_operator<double>(optics);
  const Variable scenes = as_stack(radiance, 2);
  const auto compute = [=](std::size_t first, std::size_t count) {
    const Array pictures(Type::float64, {count, imaging->output_size()});
    for (std::size_t done = 0; done < count; done += scenes.slab_rows()) {
      const Array slab = scenes.read(first + done, std::min(scenes.slab_rows(), count - done));
      require_finite(scenes, first + done, slab);
      for (std::size_t i = 0; i < slab.shape()[0]; ++i)
        imaging->apply(slab.rows(i, 1).values<double>(), pictures.rows(done + i, 1).values<double>());
    }
    return std::vector{pictures};
  };
  const Variable pictures{"signal", {"frame", "pixel"},          {scenes.rows(), imaging->output_size()}, Type::float64,
                          {},       joint_readers(1, compute)[0]};
  return pictures.reshaped(radiance.axes, inverse::with_extent(radiance, optics.picture()));
}

Variable with_noise(const Variable& signal, double spread, const Random& random, Type type) {
  return convert_pixels(signal, type, [=](std::span<double> values, std::size_t first) {
    if (spread == 0) return;
    std::vector<double> noise(values.size());
    random.fill_normal(first, noise);
    for (std::size_t i = 0; i < values.size(); ++i) values[i] += spread * noise[i];
  });
}

}  // namespace

Dataset simulate_camera(const Dataset& scene, const ForwardOptions& options, Report& report) {
  const Variable temperature = scene.main();
  const Quantity quantity = quantity_of(scene, temperature);
  if (quantity == Quantity::signal || quantity == Quantity::apparent) {
    fail("it is what a camera saw, not a scene of true temperatures; run irinvert first");
  }
  const inverse::Optics optics{options.psf, options.boundary, options.decimation, frame_extent(temperature)};
  if (optics.picture().size() == 0) fail("--decimate {} is more than the scene's size", options.decimation);
  const UnitConversion kelvin = to_kelvin(temperature, options.scene.units);
  const Radiometry radiometry(options.scene.settings);

  Stage stage("radiometry", radiometry.settings());
  stage.attributes["temperature_units"] =
      canonical_unit(options.scene.units.empty() ? temperature.units() : options.scene.units);
  PixelShares shares = options.scene.emissivity;
  if (!shares.map && !options.scene.settings.contains("emissivity") && scene.find("emissivity_map") != nullptr)
    shares.map = scene.at("emissivity_map");
  const EmissivityMaps emissivity(shares, temperature,
                                  [extent = optics.scene, usual = radiometry.emissivity()](const PixelShares& own) {
                                    return emissivities(own, extent, usual);
                                  });
  if (!emissivity.empty()) {
    const bool shares_axes = options.decimation == 1 && temperature.rank() > 1;
    stage.put(emissivity.variable(shares_axes ? temperature.axes : Names{temperature.axes[0], "scene_y", "scene_x"},
                                  optics.scene));
  }

  Variable signal = radiance_of(temperature, kelvin, radiometry, emissivity);
  if (optics.psf || optics.decimation > 1) signal = through_optics(signal, optics);
  const Response& response = radiometry.response();
  signal = with_noise(signal, options.noise * response.slope(noise_reference_temperature),
                      Random(options.seed, "camera noise"), floating_type(temperature.type));
  signal.name = "signal";
  signal.attributes = {{"quantity", "signal"},
                       {"units", response.exponent > 0 ? fmt::format("K^{}", response.exponent) : "counts"}};

  Dataset result = scene.derived(signal);
  result.attributes.erase("quantity");
  inverse::resample_coordinates(scene, static_cast<double>(options.decimation), result);
  result.model = {stage};
  optics.add_to_model(result);
  report.note("{} at {}", describe(signal.shape), radiometry.describe(options.scene.emissivity, !emissivity.empty()));
  return result;
}

}  // namespace backsolve::infrared
