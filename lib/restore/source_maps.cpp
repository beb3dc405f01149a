#include <backsolve/acoustic/beamform.hpp>
#include <backsolve/acoustic/point_spread.hpp>
#include <backsolve/core/error.hpp>
#include <backsolve/restore/deconvolve.hpp>

namespace backsolve::restore {
namespace {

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

/// Each map's sums over its lines. Standard deviations and figures add in quadrature.
Solutions summed_over_lines(Solutions solutions, std::size_t lines_per_map) {
  std::vector<Variable> lines = solutions.arrays;
  lines.insert(lines.end(), solutions.figures.begin(), solutions.figures.end());
  const auto compute = [=, arrays = solutions.arrays.size()](std::size_t first, std::size_t count) {
    std::vector<Array> sums;
    for (const Variable& variable : lines)
      std::ranges::fill(sums.emplace_back(Type::float32, variable.slab_shape(count)).values<float>(), 0);
    for (std::size_t done = 0; done < count * lines_per_map; done += lines[0].slab_rows()) {
      const std::size_t taken = std::min(lines[0].slab_rows(), count * lines_per_map - done);
      for (std::size_t k = 0; k < lines.size(); ++k) {
        const Array parts = lines[k].read(first * lines_per_map + done, taken).as(Type::float32);
        for (std::size_t l = 0; l < taken; ++l) {
          const auto sum = sums[k].rows((done + l) / lines_per_map, 1).values<float>();
          std::ranges::transform(sum, parts.rows(l, 1).values<float>(), sum.begin(), [&](float total, float part) {
            return k == 1 || k >= arrays ? std::hypot(total, std::isnan(part) ? 0 : part) : total + part;
          });
        }
      }
    }
    return sums;
  };
  std::size_t k = 0;
  const std::vector<SlabReader> readers = joint_readers(lines.size(), compute);
  for (std::vector<Variable>* variables : {&solutions.arrays, &solutions.figures}) {
    for (Variable& variable : *variables) {
      variable.shape[0] /= lines_per_map;
      variable.type = Type::float32;
      variable.reader = readers[k++];
    }
  }
  return solutions;
}

}  // namespace

SoundMaps SoundMaps::of(const Dataset& input) {
  SoundMaps problem;
  problem.beamformer = acoustic::beamformer_of(input);
  const Variable power = input.main();
  const Stage& stage = *input.stage("beamformer");
  const Variable& lines = stage.at("line_frequency");
  const acoustic::Focus focus = acoustic::Focus::of_map(input, power, std::max<std::size_t>(lines.rank(), 1) - 1);
  problem.points = focus.points();
  const std::size_t size = problem.points.size();
  if (lines.rank() == 0 || stage.at("line_offset").size() != lines.size() * size ||
      lines.size() != power.size() / size * lines.shape.back()) {
    fail("the map no longer has the shape that its model describes");
  }
  problem.grid = focus.shape;
  problem.lines = lines.numbers();
  const acoustic::BeamWidth beam(problem.beamformer.array, focus);
  const auto is_absurd = [](double line) { return line < 0 || std::isinf(line); };
  if (!(beam.metres >= 0 && beam.metres < infinity) || std::ranges::any_of(problem.lines, is_absurd))
    fail("the map's coordinates, microphones or frequencies are damaged");
  problem.beam_at_1kHz = focus.is_list() ? infinity : beam.metres;
  problem.beam_in_coordinates = beam.in_coordinates;
  return problem;
}

Array SoundMaps::point_spreads(std::size_t line, std::span<const std::size_t> sources) const {
  const acoustic::FinerGrid places(points, grid, infinity);
  Array columns(Type::float32, {sources.size(), points.size()});
  acoustic::PointSpread(beamformer, places, points, grid, lines[line]).columns(sources, columns.values<float>());
  return columns;
}

Attributes SoundMaps::source_attributes(const Variable& power) const {
  Attributes attributes = power.attributes;
  attributes["quantity"] = "source_power";
  attributes["beam_width_at_1kHz"] = beam_in_coordinates;
  return attributes;
}

Dataset deconvolve_source_maps(const Dataset& input, const Estimator& estimator, Report& report) {
  const auto problem = std::make_shared<const SoundMaps>(SoundMaps::of(input));
  const Variable power = input.main();
  const Variable& offsets = input.stage("beamformer")->at("line_offset");
  const Variable& lines = input.stage("beamformer")->at("line_frequency");
  const std::size_t size = problem->points.size();
  const std::size_t maps = power.size() / size;

  // The lines of a band are solved one by one, because a tone's point-spread is not the band's mean.
  const Variable data = line_maps(power.reshaped({"frequency", "point"}, {maps, size}),
                                  offsets.reshaped({"line", "point"}, {lines.size(), size}), lines.shape.back());
  const Solutions solutions = solve_items(checked_finite(data), size, estimator.for_sound(problem), report);
  Variable sources = power;
  sources.attributes = problem->source_attributes(power);
  Dataset result = input.derived(sources);
  put_solutions(summed_over_lines(solutions, lines.shape.back()), sources, lines.rank() - 1, result);
  for (const Variable& other : input.variables) {
    if (other.axes == Names{"point"} && contains(acoustic::space_axes, other.name)) result.put(other);
  }
  result.model.clear();
  return result;
}

}  // namespace backsolve::restore
