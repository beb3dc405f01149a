#include <backsolve/core/error.hpp>
#include <backsolve/core/memory.hpp>
#include <backsolve/core/take.hpp>
#include <backsolve/learned/pairs.hpp>
#include <backsolve/nn/layers.hpp>
#include <backsolve/numeric/vector_math.hpp>
#include <backsolve/restore/optics_choice.hpp>

#include <numeric>

namespace backsolve::learned {
namespace {

/// A single picture is cut into bands, so that some of it can be held out.
constexpr std::size_t most_bands = 8;
constexpr std::size_t least_band_rows = 32;
constexpr Extent made_picture{64, 64};

Shape item_shape(const Variable& variable) { return {variable.shape.begin() + 1, variable.shape.end()}; }

Variable as_rows(const Variable& stack) {
  return checked_finite(stack).reshaped({"sample", "value"}, {stack.rows(), stack.row_size()});
}

Variable real_main(const Dataset& file) {
  Variable main = file.main();
  if (!is_real(main.type) || main.size() == 0)
    fail("'{}' is {} of {}, where real numbers are needed", printable(main.name), describe(main.shape),
         type_name(main.type));
  return main;
}

/// The gain is a power of two near a column's length.
void set_matrix(const Array& values, Problem& problem) {
  problem.matrix = {nn::Layout::matrix(values.shape()[0], values.shape()[1]), values};
  const double column = std::sqrt(problem.matrix.mean_square() * static_cast<double>(values.shape()[0]));
  if (!std::isnormal(column)) fail("the matrix is zero, or beyond the range of single precision");
  problem.gain = nearest_power_of_two(column);
  problem.matrix = problem.matrix / nn::number(problem.gain);
}

void take_map(const Dataset& file, Problem& problem) {
  const BeamMap map(file);
  Indices all(map.maps.points.size());
  std::iota(all.begin(), all.end(), 0);
  require_memory(16 * square(static_cast<double>(all.size())),
                 fmt::format("the point-spread of {} points", all.size()));
  set_matrix(map.point_spreads(all).transposed(), problem);
  const Variable power = file.main();
  problem.data_shape = problem.result_shape = map.maps.grid;
  problem.result_axes = {power.axes.end() - std::ssize(map.maps.grid), power.axes.end()};
  problem.is_sound = true;
}

void take_matrix(const Variable& matrix, Problem& problem) {
  if (matrix.rank() != 2 || matrix.size() == 0)
    fail("the matrix '{}' is {}, not m x n", printable(matrix.name), describe(matrix.shape));
  set_matrix(checked_finite(matrix).read(), problem);
  problem.data_shape = {matrix.shape[0]};
  problem.result_shape = {matrix.shape[1]};
  problem.result_axes = {"element"};
}

void require_same_count(const Variable& data, const Variable& other, const char* what) {
  if (other.rank() < 2 || other.rows() != data.rows())
    fail("the pairs do not match: '{}' is {}, and the {} '{}' is {}; both need a row for each pair",
         printable(data.name), describe(data.shape), what, printable(other.name), describe(other.shape));
}

Pairs matrix_pairs(const TrainOptions& options, Problem& problem) {
  const auto require_size = [&](const Variable& variable, const Shape& needed) {
    if (variable.rank() < 2 || variable.row_size() != element_count(needed))
      fail("the pairs do not match the operator: '{}' is {}, and a matrix of {} x {} needs samples x {}",
           printable(variable.name), describe(variable.shape), element_count(problem.data_shape),
           element_count(problem.result_shape), describe(needed));
  };
  const Variable data = real_main(*options.data);
  require_size(data, problem.data_shape);
  problem.data_shape = item_shape(data);
  problem.data_units = data.units();
  Pairs pairs;
  pairs.data = as_rows(data);
  if (!options.truth) return pairs;
  const Variable truth = real_main(*options.truth);
  require_same_count(data, truth, "truth");
  require_size(truth, problem.result_shape);
  if (truth.rank() > 2) problem.result_axes = {truth.axes.begin() + 1, truth.axes.end()};
  problem.result_shape = item_shape(truth);
  problem.result_units = truth.units();
  pairs.truth = as_rows(truth);
  return pairs;
}

/// Or else it is a stack, or signals (sample, value). Files without names for their axes get y and x; neighbouring rows
/// of a picture then tell it by being alike.
bool is_one_picture(const Variable& variable) {
  if (variable.axes != Names{"y", "x"}) return false;
  const std::size_t half = variable.rows() / 2;
  double near = 0;
  double far = 0;
  for (std::size_t row = 0; row + 1 < half; row += 1 + half / 16) {
    const std::vector<double> own = variable.read(row, 1).numbers();
    const auto distance = [&](std::size_t other) {
      return std::inner_product(own.begin(), own.end(), variable.read(other, 1).numbers().begin(), 0.0, std::plus(),
                                [](double a, double b) { return square(a - b); });
    };
    near += distance(row + 1);
    far += distance(row + half);
  }
  return near < 0.6 * far;
}

void take_optics(const Dataset& data, Extent picture, const TrainOptions& options, Problem& problem) {
  restore::OperatorOptions stated;
  stated.psf = options.psf;
  stated.boundary = options.boundary;
  stated.upsample = options.upsample;
  problem.optics = restore::stated_optics(data, picture, stated);
  (void)problem.optics.kernel();  // fails if it is larger than the scene
  if (options.is_unrolled && problem.optics.decimation > 1)
    fail("its pictures are decimated, which net-train undoes, or a --matrix here");
  const auto shape = [](Extent extent) { return extent.rows == 1 ? Shape{extent.columns} : extent.shape(); };
  problem.data_shape = shape(picture);
  problem.result_shape = shape(problem.optics.scene);
  problem.result_axes = picture.rows == 1 ? Names{"x"} : Names{"y", "x"};
}

Extent item_extent(const Variable& variable) {
  const Extent extent = frame_extent(variable);
  return variable.rank() == 2 && !is_one_picture(variable) ? Extent{1, extent.columns} : extent;
}

/// Cuts a single picture, and what goes with it, into bands whose borders are unknown.
void cut_into_bands(const TrainOptions& options, Pairs& pairs, Problem& problem) {
  const std::size_t factor = problem.optics.decimation;
  const Extent picture = problem.optics.picture();
  const std::size_t bands =
      std::min(most_bands, picture.rows / std::max(least_band_rows, 2 * problem.optics.kernel().extent.rows));
  if (bands < 2) fail("it is one small picture, and training needs a stack (frame, y, x) or a larger one");
  const Extent band{picture.rows / bands, picture.columns};
  const auto cut = [&](Variable& variable, std::size_t finer) {
    variable = take_evenly(take_evenly(variable, 0, 0, bands * band.rows * finer), 1, 0, band.columns * finer)
                   .reshaped({"band", "y", "x"}, {bands, band.rows * finer, band.columns * finer});
  };
  cut(pairs.data, 1);
  if (pairs.truth) cut(*pairs.truth, factor);
  if (pairs.labels) cut(*pairs.labels, factor);
  TrainOptions own = options;
  own.psf = problem.optics.psf;
  own.boundary = inverse::Boundary::unknown;
  own.upsample = factor;
  take_optics({}, band, own, problem);
}

/// Brings data and truth to one linear scale.
Pairs linear_pictures(const TrainOptions& options, Problem& problem, Report& report) {
  Pairs pairs;
  if (options.truth) pairs.truth = real_main(*options.truth);
  if (options.structure == Structure::infrared) {
    const ExcessRadiance& radiance = pairs.radiance.emplace(*options.data, options.camera, report);
    pairs.data = radiance.values;
    pairs.truth = radiance.of_black_bodies(*pairs.truth);
    pairs.labels = options.labels;
    pairs.unit = radiance.scale.kelvin.scale;
    problem.is_radiance = true;
    return pairs;
  }
  const Dataset data = in_units(*options.data, pairs.truth ? pairs.truth->units() : "", "the truth", report);
  pairs.data = real_main(data);
  problem.data_units = problem.result_units =
      pairs.data.units().empty() && pairs.truth ? pairs.truth->units() : pairs.data.units();
  if (const auto scale = options.is_unrolled ? std::nullopt : infrared::RadianceScale::of(data, pairs.data)) {
    pairs.data = scale->radiances(pairs.data);
    if (pairs.truth) pairs.truth = scale->radiances(*pairs.truth);
    pairs.unit = scale->kelvin.scale;
    problem.is_radiance = true;
  }
  return pairs;
}

Pairs picture_pairs(const TrainOptions& options, Problem& problem, Report& report) {
  Pairs pairs = linear_pictures(options, problem, report);
  if (pairs.data.rank() < 2)
    fail("'{}' is one signal, and training needs samples x values, or a stack of pictures", printable(pairs.data.name));
  take_optics(*options.data, item_extent(pairs.data), options, problem);
  const bool is_single = is_one_picture(pairs.data);
  for (const auto& [other, what] : {std::pair(&pairs.truth, "truth"), std::pair(&pairs.labels, "labels")}) {
    if (!*other) continue;
    if (!is_single) require_same_count(pairs.data, **other, what);
    if ((is_single ? (*other)->shape : item_shape(**other)) == problem.result_shape) continue;
    fail("the pairs do not match: '{}' is {}, and the {} '{}' is {}; {}", printable(pairs.data.name),
         describe(pairs.data.shape), what, printable((*other)->name), describe((*other)->shape),
         problem.is_signals() ? "give their --matrix" : "finer pixels need --upsample in net-train");
  }
  if (is_single) cut_into_bands(options, pairs, problem);
  pairs.data = as_rows(pairs.data);
  if (pairs.truth) pairs.truth = as_rows(*pairs.truth);
  if (pairs.labels) pairs.labels = as_rows(*pairs.labels);
  return pairs;
}

/// The shape of made pictures does not matter, but for being well above the blur's.
void take_made_optics(const TrainOptions& options, Problem& problem) {
  Extent picture = made_picture;
  if (options.data) {
    take_optics(*options.data, item_extent(real_main(*options.data)), options, problem);
    if (problem.is_signals()) picture = {1, made_picture.size() / 8};
  }
  TrainOptions own = options;
  if (!own.psf) own.psf = problem.optics.psf;
  if (!own.psf) fail_usage("needs an operator: --matrix, --psf, or an input from beamform or irforward");
  own.boundary = options.boundary.value_or(problem.optics.boundary);
  if (own.psf->extent.rows == 1 && !options.data) picture = {1, made_picture.size() / 8};
  take_optics({},
              {picture.rows == 1 ? 1 : std::max(picture.rows, 2 * own.psf->extent.rows),
               std::max(picture.columns, 2 * own.psf->extent.columns)},
              own, problem);
}

}  // namespace

Pairs open_pairs(const TrainOptions& options, Problem& problem, Report& report) {
  const bool has_optics = options.psf || options.boundary || options.upsample;
  if ((options.matrix ? 1 : 0) + (options.map ? 1 : 0) + (has_optics ? 1 : 0) > 1)
    fail_usage("--matrix, --map and --psf with its options each are the whole operator; give one");
  const bool is_made = options.is_unrolled && !options.truth;
  const bool is_map = is_made && !has_optics && options.data && options.data->stage("beamformer") != nullptr;
  if (options.matrix) {
    take_matrix(*options.matrix, problem);
  } else if (options.map || is_map) {
    take_map(options.map ? *options.map : *options.data, problem);
  }
  if (!is_made) return problem.has_matrix() ? matrix_pairs(options, problem) : picture_pairs(options, problem, report);
  if (!problem.has_matrix()) take_made_optics(options, problem);
  problem.is_scale_free = !options.lambda;
  return make_pairs(options, problem, report);
}

Split::Split(const Pairs& pairs, const Problem& problem, std::optional<double> share)
    : item_size_(std::max(element_count(problem.data_shape), element_count(problem.result_shape))) {
  constexpr std::size_t chunk_values = 1U << 17U;
  const std::size_t count = pairs.count();
  if (count < 2) fail("it has one sample, and training needs more, so that some can be held out");
  const std::size_t most = std::clamp<std::size_t>(4 * chunk_values / item_size_, 2, 4096);
  const auto wanted = static_cast<std::size_t>(std::llround(share.value_or(0.1) * static_cast<double>(count)));
  const std::size_t held =
      std::clamp<std::size_t>(share && !pairs.is_made ? wanted : std::min(wanted, most), 1, count - 1);
  require_memory(32 * static_cast<double>(held) * static_cast<double>(item_size_),
                 "the held-out pairs; lower --validation");
  const std::size_t length =
      std::clamp<std::size_t>(std::min(held, count - held) / 4, 1, std::max<std::size_t>(1, chunk_values / item_size_));
  const std::size_t chunks = ceil_div(count, length);
  const std::size_t held_chunks = std::min(chunks - 1, (held + length / 2) / length);
  for (std::size_t c = 0; c < chunks; ++c) {
    const Chunk chunk{c * length, std::min(length, count - c * length)};
    const bool is_held = held_out.size() < held_chunks && c >= (2 * held_out.size() + 1) * chunks / (2 * held_chunks);
    (is_held ? held_out : training).push_back(chunk);
    held_count += is_held ? chunk.count : 0;
  }
}

Array Split::sample(const Variable& variable, std::size_t values) const {
  const std::size_t count = std::clamp<std::size_t>(values / (training[0].count * item_size_), 1, training.size());
  std::vector<Variable> parts;
  for (std::size_t k = 0; k < count; ++k) {
    const Chunk& chunk = training[k * training.size() / count];
    parts.push_back(
        Variable::of(variable.name, variable.axes, variable.read(chunk.first, chunk.count).as(Type::float64)));
  }
  return concatenate(parts).read();
}

}  // namespace backsolve::learned
