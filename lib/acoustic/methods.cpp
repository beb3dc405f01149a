#include <backsolve/acoustic/methods.hpp>
#include <backsolve/acoustic/quadratic_maps.hpp>
#include <backsolve/core/error.hpp>

namespace backsolve::acoustic {
namespace {

void map_line(const Line& given, const MethodOptions& options, std::span<float> map) {
  std::ranges::fill(map, 0);
  const std::size_t channels = given.beamformer.channels();
  double mean = 0;
  for (std::size_t m = 0; m < channels; ++m)
    mean += given.matrix[m * channels + m].real() / static_cast<double>(channels);
  // Some files have had their diagonal removed.
  if (mean <= 0 && !given.beamformer.diagonal_removed) return;
  for (std::size_t m = 1; m < channels && mean <= 0; ++m) mean = std::abs(given.matrix[m * channels]);
  if (!(mean > 0)) return;
  std::vector<std::complex<float>> matrix(given.matrix.size());
  std::ranges::transform(given.matrix, matrix.begin(),
                         [&](std::complex<double> value) { return std::complex<float>(value / mean); });
  const Line line{given.beamformer, given.points, given.frequency, matrix};
  const auto method = options.kind == Method::clean_sc
                          ? clean_sc
                          : (options.kind == Method::damas
                                 ? damas
                                 : (options.kind == Method::covariance_fit ? fit_covariance : map_by_eigenvalues));
  method(line, options, map);
  if (options.kind == Method::music) return;
  for (float& value : map) value *= static_cast<float>(mean);
}

}  // namespace

void MethodOptions::check() const {
  const auto require = [&](bool is_given, const char* option, std::initializer_list<Method> methods) {
    if (is_given && std::ranges::count(methods, kind) == 0)
      fail_usage("{} does not apply to --method {}", option, choice_name(kind, method_names));
  };
  require(iterations.has_value(), "--iterations", {Method::clean_sc, Method::damas, Method::covariance_fit});
  require(loop_gain.has_value(), "--loop-gain", {Method::clean_sc});
  require(exponent.has_value(), "--gamma", {Method::functional});
  require(loading.has_value(), "--loading", {Method::capon});
  require(sources.has_value(), "--source-count", {Method::music, Method::orthogonal});
  if (loop_gain > 1.0 || exponent.value_or(1) < 1) fail_usage("--loop-gain is at most 1, and --gamma at least 1");
}

std::vector<float> quadratic_map(const Line& line, Role role, std::span<const std::complex<float>> matrix) {
  std::vector<float> map(line.points.size());
  quadratic_maps(line.beamformer, role, line.points, {&line.frequency, 1}, matrix, map);
  return map;
}

void map_lines(const Beamformer& beamformer, std::span<const Point> points, std::span<const double> frequencies,
               const Array& matrices, const MethodOptions& options, std::span<float> maps) {
  if (options.kind == Method::delay_and_sum)
    return quadratic_maps(beamformer, Role::focus, points, frequencies, matrices.values<std::complex<float>>(), maps);
  if (options.sources >= beamformer.channels())
    fail_usage("--source-count must be fewer than the {} microphones", beamformer.channels());
  if (finds_sources(options.kind))
    require_memory(8 * static_cast<double>(std::min(thread_count(), frequencies.size()) * beamformer.channels()) *
                       static_cast<double>(points.size()),
                   "this method on so many points");
  parallel_tasks(frequencies.size(), [&](std::size_t l) {
    map_line({beamformer, points, frequencies[l], matrices.rows(l, 1).values<std::complex<float>>()}, options,
             maps.subspan(l * points.size(), points.size()));
  });
}

}  // namespace backsolve::acoustic
