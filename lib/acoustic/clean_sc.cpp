#include <backsolve/acoustic/methods.hpp>
#include <backsolve/acoustic/steering_matrix.hpp>

/// CLEAN based on spatial source coherence (Sijtsma, 2007): each round takes away the part of the field that is
/// coherent with the map's peak, whatever its real point-spread.
namespace backsolve::acoustic {
namespace {

/// The wave v, for which p·v·vᴴ is that part.
ChannelVector coherent_wave(const Line& line, std::span<const std::complex<float>> matrix, std::size_t peak,
                            double power) {
  ChannelVector u = steering_vector(line.beamformer, Role::focus, line.points[peak], line.frequency);
  for (std::complex<double>& value : u) value *= std::sqrt(line.beamformer.gain());
  ChannelVector heard = hermitian_product(matrix, u, line.beamformer.diagonal_removed);
  for (std::complex<double>& value : heard) value /= power;
  if (!line.beamformer.diagonal_removed) return heard;
  // The diagonal of v·vᴴ was not heard, and depends on v itself.
  ChannelVector v = u;
  for (int round = 0; round < 20; ++round) {
    double own = 1;
    for (std::size_t m = 0; m < v.size(); ++m) own += std::norm(u[m]) * std::norm(v[m]);
    for (std::size_t m = 0; m < v.size(); ++m) v[m] = (heard[m] + std::norm(v[m]) * u[m]) * (1 / std::sqrt(own));
  }
  return v;
}

}  // namespace

void clean_sc(const Line& line, const MethodOptions& options, std::span<float> map) {
  constexpr std::size_t rounds_compared = 3;
  constexpr double rounding = 1e-6;
  const double loop_gain = options.loop_gain.value_or(0.6);
  const SteeringMatrix steering(line.beamformer, line.points, line.frequency);
  std::vector<std::complex<float>> matrix(line.matrix.begin(), line.matrix.end());
  std::vector<float> dirty = quadratic_map(line, Role::focus, matrix);
  std::vector<double> powers;
  while (powers.size() < options.iterations.value_or(2 * line.beamformer.channels())) {
    const auto peak = static_cast<std::size_t>(std::ranges::max_element(dirty) - dirty.begin());
    const double power = powers.emplace_back(dirty[peak]);
    if (!(power > 0) || power < rounding * powers[0]) break;
    map[peak] += static_cast<float>(loop_gain * power);
    if (powers.size() > rounds_compared + 1 && power > powers[powers.size() - 1 - rounds_compared]) break;
    const ChannelVector wave = coherent_wave(line, matrix, peak, power);
    steering.add_map(wave, -loop_gain * power, dirty);
    add_outer_product(-loop_gain * power, wave, matrix);
  }
}

}  // namespace backsolve::acoustic
