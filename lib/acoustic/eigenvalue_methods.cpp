#include <backsolve/acoustic/methods.hpp>
#include <backsolve/acoustic/steering_matrix.hpp>
#include <backsolve/core/number.hpp>
#include <backsolve/numeric/gram.hpp>

#include <Eigen/Eigenvalues>

/// Methods that weigh the eigenvectors of C anew. The eigenvalues come from Eigen, since LAPACK would make every
/// beamforming load OpenBLAS.
namespace backsolve::acoustic {
namespace {

using Complex = std::complex<float>;
using Eigen::Index;

/// Eigenvalues below this share of the largest are rounding errors.
constexpr double rounding = 1e-6;

class Modes {
 public:
  explicit Modes(const Line& line) : line_(line), count_(static_cast<Index>(line.beamformer.channels())) {
    solver_.compute(Eigen::MatrixXcd(Eigen::Map<const Eigen::MatrixXcf>(line.matrix.data(), count_, count_)
                                         .transpose()
                                         .cast<std::complex<double>>()));
  }

  /// The largest first.
  [[nodiscard]] double value(std::size_t rank) const {
    return std::max(0.0, solver_.eigenvalues()[count_ - 1 - static_cast<Index>(rank)]);
  }
  [[nodiscard]] ChannelVector wave(std::size_t rank) const {
    const std::complex<double>* first = &solver_.eigenvectors()(0, count_ - 1 - static_cast<Index>(rank));
    return {first, first + count_};
  }
  [[nodiscard]] double noise() const { return value(line_.beamformer.channels() / 2); }

  /// Those that stand well above the noise, and within 17 dB of the largest. A block's loss of coherence makes fainter
  /// ones.
  [[nodiscard]] std::size_t sources() const {
    std::size_t found = 1;
    while (found + 1 < line_.beamformer.channels() && value(found) > std::max(0.02 * value(0), 4 * noise())) ++found;
    return found;
  }

  /// vᴴ(Σ weight·u·uᴴ)v at each point.
  [[nodiscard]] std::vector<float> map(Role role, const std::function<double(std::size_t)>& weight) const {
    const std::size_t channels = line_.beamformer.channels();
    const std::size_t stride = round_up(channels, numeric::gram_padding);
    Buffer<Complex> rows(channels * stride);
    for (std::size_t rank = 0; rank < channels; ++rank)
      std::ranges::transform(
          wave(rank), &rows[rank * stride],
          [root = std::sqrt(weight(rank))](std::complex<double> entry) { return Complex(root * std::conj(entry)); });
    std::vector<Complex> matrix(channels * channels);
    numeric::add_gram(rows.data(), channels, channels, 1, matrix.data());
    return quadratic_map(line_, role, matrix);
  }

 private:
  const Line& line_;
  Index count_;
  Eigen::SelfAdjointEigenSolver<Eigen::MatrixXcd> solver_;
};

/// (hᴴC^(1/γ)h / hᴴh)^γ · hᴴh (Dougherty, 2014).
void functional(const Line& line, const Modes& modes, double exponent, std::span<float> map) {
  const std::vector<float> energies = vector_energies(line.beamformer, Role::focus, line.points);
  const std::vector<float> roots =
      modes.map(Role::focus, [&](std::size_t rank) { return std::pow(modes.value(rank), 1 / exponent); });
  for (std::size_t i = 0; i < map.size(); ++i)
    map[i] = energies[i] * std::pow(std::max(roots[i], 0.0F) / energies[i], static_cast<float>(exponent));
}

/// 1 / aᴴ(C + εI)⁻¹a, less the ε / aᴴa that the loading alone would give.
void capon(const Line& line, const Modes& modes, double loading, std::span<float> map) {
  const double added = std::max(loading, rounding * modes.value(0));
  const std::vector<float> energies = vector_energies(line.beamformer, Role::source, line.points);
  const std::vector<float> forms =
      modes.map(Role::source, [&](std::size_t rank) { return 1 / (modes.value(rank) + added); });
  for (std::size_t i = 0; i < map.size(); ++i) {
    const double least = energies[i] / (modes.value(0) + added);
    map[i] = static_cast<float>(std::max(0.0, 1 / std::max(double{forms[i]}, least) - added / energies[i]));
  }
}

/// The inverse of the share of a that lies among the noise's eigenvectors, over its largest (Schmidt, 1986).
void music(const Line& line, const Modes& modes, std::size_t sources, std::span<float> map) {
  const std::vector<float> energies = vector_energies(line.beamformer, Role::source, line.points);
  const std::vector<float> forms = modes.map(Role::source, [&](std::size_t rank) { return rank < sources ? 0 : 1; });
  for (std::size_t i = 0; i < map.size(); ++i)
    map[i] = 1 / std::max(forms[i] / energies[i], static_cast<float>(rounding));
  const float largest = std::ranges::max(map);
  for (float& value : map) value /= largest;
}

/// Each eigenvalue is one source, at the peak of its eigenvector's map (Sarradj, 2010).
void orthogonal(const Line& line, const Modes& modes, std::size_t sources, std::span<float> map) {
  const SteeringMatrix steering(line.beamformer, line.points, line.frequency);
  const double noise = 2 * sources < line.beamformer.channels() ? modes.noise() : 0;
  for (std::size_t rank = 0; rank < sources; ++rank) {
    std::vector<float> own(map.size());
    steering.add_map(modes.wave(rank), 1, own);
    const auto peak = static_cast<std::size_t>(std::ranges::max_element(own) - own.begin());
    map[peak] += static_cast<float>(modes.value(rank) - noise) /
                 vector_energies(line.beamformer, Role::source, line.points.subspan(peak, 1))[0];
  }
}

}  // namespace

void map_by_eigenvalues(const Line& line, const MethodOptions& options, std::span<float> map) {
  const Modes modes(line);
  if (options.kind == Method::functional) return functional(line, modes, options.exponent.value_or(4), map);
  if (options.kind == Method::capon) return capon(line, modes, options.loading.value_or(0.1), map);
  (options.kind == Method::music ? music : orthogonal)(line, modes, options.sources.value_or(modes.sources()), map);
}

}  // namespace backsolve::acoustic
