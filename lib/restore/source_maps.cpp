#include <backsolve/acoustic/beamform.hpp>
#include <backsolve/acoustic/point_spread.hpp>
#include <backsolve/core/error.hpp>
#include <backsolve/inverse/fista.hpp>
#include <backsolve/inverse/working_set.hpp>
#include <backsolve/restore/deconvolve.hpp>

namespace backsolve::restore {
namespace {

constexpr double steps_in_beam = 8;
/// Beside the strongest: 25 dB. Without the diagonal, sources spread evenly add up to no map at all, so plain least
/// squares would add any amount of them for the slightest gain. A small penalty keeps them out.
constexpr double faintest_source = 0.003;

struct MapProblem {
  acoustic::Beamformer beamformer;
  acoustic::Points points;
  Shape grid;
  std::vector<double> lines;  // (map, line) in hertz, padded with NaN
  Method method;
  double beam_at_1kHz = 0;

  Outcome solve(std::size_t index, const Array& map, const Array& sources) const {
    std::ranges::fill(sources.values<float>(), 0);
    if (std::isnan(lines[index])) return {{inverse::Termination::converged}};
    // Squares of powers in Pa² would underflow single precision.
    const auto given = map.values<float>();
    const float scale = std::max(std::numeric_limits<float>::min(),
                                 std::abs(std::ranges::max(given, {}, [](float value) { return std::abs(value); })));
    Buffer<float> g(given.size());
    std::ranges::transform(given, g.begin(), [=](float value) { return value / scale; });
    // Only the working set is indifferent to the conditioning of a finer grid.
    const bool exact = method.solver == Solver::working_set;
    const acoustic::FinerGrid places(points, grid,
                                     exact ? beam_at_1kHz * 1000 / lines[index] / steps_in_beam : infinity);
    const acoustic::PointSpread spread(beamformer, places, points, grid, lines[index]);
    Buffer<float> f(spread.input_size());
    inverse::WorkingSet<float> working_set(spread, g, method.prior == inverse::Prior::non_negative);
    Outcome outcome;
    outcome.lambda = method.lambda ? *method.lambda / scale : faintest_source * working_set.lambda_of_zero();
    if (exact) {
      outcome.summary = working_set.solve(outcome.lambda, method.stopping({2000, 1e-5}));
      if (!method.lambda) working_set.remove_bias();
      working_set.copy_solution(f);
    } else {
      outcome.summary =
          inverse::fista<float>(spread, g,
                                {method.prior.value_or(inverse::Prior::non_negative), nullptr, outcome.lambda,
                                 spread.norm_squared(), method.solver == Solver::fista, method.stopping({20000, 1e-5})},
                                f);
    }
    outcome.misfit = std::sqrt(inverse::misfit<float>(spread, f, g) / static_cast<double>(g.size()));
    places.gather(f, sources.values<float>());
    for (float& value : sources.values<float>()) value *= scale;
    outcome.lambda *= scale;
    outcome.misfit *= scale;
    return outcome;
  }
};

/// Wavelength × distance / aperture at 1 kHz: about the width of the beam, within which a real source spreads.
double beam_width(const acoustic::MicrophoneArray& array, const acoustic::Points& points) {
  const auto centre = [](const acoustic::Points& all) {
    acoustic::Point mean{};
    for (const acoustic::Point& point : all) {
      for (std::size_t axis = 0; axis < 3; ++axis) mean.at(axis) += point.at(axis) / static_cast<double>(all.size());
    }
    return mean;
  };
  return array.sound_speed / 1000 * acoustic::distance(centre(array.microphones), centre(points)) / array.aperture();
}

/// (map × line, point): each line's own unclipped map.
Variable line_maps(const Variable& power, const Variable& offsets, std::size_t lines_per_map) {
  return offsets.mapped(Type::float32, [=](std::size_t first, const Array& slab) {
    Array maps(Type::float32, slab.shape());
    for (std::size_t row = 0; row < slab.shape()[0]; ++row) {
      std::ranges::transform(slab.rows(row, 1).as(Type::float32).values<float>(),
                             power.read((first + row) / lines_per_map, 1).as(Type::float32).values<float>(),
                             maps.rows(row, 1).values<float>().begin(),
                             [=](float offset, float sum) { return offset + sum / static_cast<float>(lines_per_map); });
    }
    return maps;
  });
}

/// Readers of each map's sum over its lines, and of their misfits added in quadrature.
std::vector<SlabReader> summed_over_lines(const Solutions& lines, std::size_t lines_per_map) {
  return joint_readers(2, [=](std::size_t first, std::size_t count) {
    const Array sums(Type::float32, {count, lines.values.row_size()});
    std::ranges::fill(sums.values<float>(), 0);
    std::vector<double> misfits(count);
    for (std::size_t done = 0; done < count * lines_per_map; done += lines.values.slab_rows()) {
      const std::size_t taken = std::min(lines.values.slab_rows(), count * lines_per_map - done);
      const Array sources = lines.values.read(first * lines_per_map + done, taken);
      const std::vector<double> own = lines.misfits.read(first * lines_per_map + done, taken).numbers();
      for (std::size_t l = 0; l < taken; ++l) {
        const std::size_t map = (done + l) / lines_per_map;
        const auto sum = sums.rows(map, 1).values<float>();
        std::ranges::transform(sum, sources.rows(l, 1).values<float>(), sum.begin(), std::plus<>());
        misfits[map] = std::hypot(misfits[map], own[l]);
      }
    }
    return std::vector{sums, Array::of(misfits)};
  });
}

}  // namespace

Dataset deconvolve_source_maps(const Dataset& input, const Method& method, Report& report) {
  const auto problem = std::make_shared<MapProblem>();
  problem->beamformer = acoustic::beamformer_of(input);
  problem->method = method.settled(inverse::Prior::non_negative, Solver::working_set);
  if (method.prior && !is_pointwise(*method.prior)) fail_usage("for a source map the priors are non-negative and l1");
  if (method.precision == Precision::double_precision) fail_usage("source maps are deconvolved in single precision");
  const Variable power = input.main();
  const Stage& stage = *input.stage("beamformer");
  const Variable& offsets = stage.at("line_offset");
  const Variable& lines = stage.at("line_frequency");
  problem->points = acoustic::focus_points(input, power);
  const std::size_t size = problem->points.size();
  const std::size_t maps = power.size() / size;
  if (lines.rank() == 0 || offsets.size() != lines.size() * size || lines.size() != maps * lines.shape.back()) {
    fail("the map no longer has the shape that its model describes");
  }
  problem->grid = {power.shape.begin() + (lines.rank() > 1 ? 1 : 0), power.shape.end()};
  problem->lines = lines.numbers();
  problem->beam_at_1kHz = beam_width(problem->beamformer.array, problem->points);

  // The lines of a band are solved one by one, because a tone's point-spread is not the band's mean.
  const Variable data = line_maps(power.reshaped({"frequency", "point"}, {maps, size}),
                                  offsets.reshaped({"line", "point"}, {lines.size(), size}), lines.shape.back());
  const auto make_solver = [problem]() -> ItemSolver { return std::bind_front(&MapProblem::solve, problem); };
  const std::vector<SlabReader> readers = summed_over_lines(
      solve_items(data, size, Type::float32, problem->method, make_solver, report), lines.shape.back());
  Variable sources =
      Variable{power.name, {"frequency", "point"}, {maps, size}, Type::float32, power.attributes, readers[0]}.reshaped(
          power.axes, power.shape);
  sources.attributes["quantity"] = "source_power";
  sources.attributes["beam_width_at_1kHz"] = problem->beam_at_1kHz;
  Dataset result = input.derived(sources);
  result.model.clear();
  Variable misfits{"misfit", {power.axes[0]}, {maps}, Type::float64, {}, readers[1]};
  if (lines.rank() == 1) misfits = misfits.reshaped({}, {});
  misfits.attributes.set_text("units", power.units());
  result.put(misfits);
  return result;
}

}  // namespace backsolve::restore
