#include <backsolve/acoustic/beamform.hpp>
#include <backsolve/acoustic/point_spread.hpp>
#include <backsolve/core/error.hpp>
#include <backsolve/restore/deconvolve.hpp>

namespace backsolve::restore {
namespace {

struct MapProblem {
  acoustic::Beamformer beamformer;
  acoustic::Points points;
  Shape grid;
  Array lines;  // (map, line) in hertz, padded with NaN
  Method method;

  Outcome solve(std::size_t index, const Array& map, const Array& sources) const {
    const Array listed = lines.rows(index, 1);
    std::vector<double> frequencies;
    std::ranges::copy_if(listed.values<double>(), std::back_inserter(frequencies),
                         [](double line) { return !std::isnan(line); });
    if (frequencies.empty()) fail("the model lists no line for map {}", index);
    // Squares of powers in Pa² would underflow single precision.
    const auto given = map.values<float>();
    const float scale =
        std::max(std::numeric_limits<float>::min(),
                 std::abs(std::ranges::max(given, {}, [](float value) { return std::abs(value); })));
    Buffer<float> g(given.size());
    std::ranges::transform(given, g.begin(), [=](float value) { return value / scale; });
    Method scaled = method;
    if (scaled.lambda) *scaled.lambda /= scale;
    Outcome outcome = solve_sparse<float>(acoustic::PointSpread(beamformer, points, grid, frequencies), g,
                                          scaled, sources.values<float>());
    for (float& value : sources.values<float>()) value *= scale;
    outcome.lambda *= scale;
    outcome.misfit *= scale;
    return outcome;
  }
};

/// Wavelength × distance / aperture at 1 kHz: about the width of the beam, within which a real source
/// spreads.
double beam_width(const acoustic::MicrophoneArray& array, const acoustic::Points& points) {
  const auto centre = [](const acoustic::Points& all) {
    acoustic::Point mean{};
    for (const acoustic::Point& point : all) {
      for (std::size_t axis = 0; axis < 3; ++axis)
        mean.at(axis) += point.at(axis) / static_cast<double>(all.size());
    }
    return mean;
  };
  return array.sound_speed / 1000 * acoustic::distance(centre(array.microphones), centre(points)) /
         array.aperture();
}

}  // namespace

Dataset deconvolve_source_maps(const Dataset& input, const Method& method, Report& report) {
  const auto problem = std::make_shared<MapProblem>();
  problem->beamformer = acoustic::beamformer_of(input);
  problem->method = method.settled(inverse::Prior::non_negative, Solver::working_set);
  if (method.prior && !is_pointwise(*method.prior))
    fail_usage("for a source map the priors are non-negative and l1");
  if (method.precision == Precision::double_precision)
    fail_usage("source maps are deconvolved in single precision");
  const Variable power = input.main();
  const Stage& stage = *input.stage("beamformer");
  const Variable& negative = stage.at("negative_part");
  const Variable& lines = stage.at("line_frequency");
  problem->points = acoustic::focus_points(input, power);
  const std::size_t size = problem->points.size();
  const std::size_t maps = power.size() / size;
  if (negative.shape != power.shape || lines.rank() == 0 || lines.size() != maps * lines.shape.back()) {
    fail("the map no longer has the shape that its model describes");
  }
  problem->grid = {power.shape.begin() + (lines.rank() > 1 ? 1 : 0), power.shape.end()};
  problem->lines = lines.read().as(Type::float64).reshaped({maps, lines.shape.back()});

  const Variable unclipped = power.mapped(Type::float32, [negative](std::size_t first, const Array& slab) {
    Array sum(Type::float32, slab.shape());
    std::ranges::transform(slab.as(Type::float32).values<float>(),
                           negative.read(first, slab.shape()[0]).as(Type::float32).values<float>(),
                           sum.values<float>().begin(), std::plus<>());
    return sum;
  });
  const auto make_solver = [problem]() -> ItemSolver { return std::bind_front(&MapProblem::solve, problem); };
  const Solutions solutions = solve_items(unclipped.reshaped({"frequency", "point"}, {maps, size}), size,
                                          Type::float32, problem->method, make_solver, report);
  Variable sources = solutions.values.reshaped(power.axes, power.shape);
  sources.attributes["quantity"] = "source_power";
  sources.attributes["beam_width_at_1kHz"] = beam_width(problem->beamformer.array, problem->points);
  Dataset result = input.derived(sources);
  result.model.clear();
  Variable misfits = lines.rank() > 1 ? solutions.misfits.reshaped({power.axes[0]}, {maps})
                                      : solutions.misfits.reshaped({}, {});
  misfits.attributes.set_text("units", power.units());
  result.put(misfits);
  return result;
}

}  // namespace backsolve::restore
