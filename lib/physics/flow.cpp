#include <backsolve/integrate/tangents.hpp>
#include <backsolve/physics/flow.hpp>

#include <bit>

namespace backsolve::physics {
namespace {

using integrate::Modes;

constexpr std::size_t most_modes = 1400;
constexpr double most_steps = 4096;  // between two snapshots
constexpr double tangent_tolerance = 3e-4;

/// Powers of two, so that the tangents' steps begin, end and have their middles on the state's.
std::size_t step_count(double interval, double longest) {
  return std::bit_ceil(static_cast<std::size_t>(std::max(1.0, std::ceil(interval / longest - 1e-6))));
}

/// An ill-posed trial λ may amplify a short wave only so much between two snapshots.
double fastest_growth(double interval) { return 1 / interval; }

/// The most modes that the same number of points serves.
std::size_t efficient_modes(std::size_t modes) { return numeric::fast_fft_size(3 * modes) / 3; }

double difference(const std::optional<Vector>& a, const std::optional<Vector>& b) {
  return a && b ? (*a - *b).norm() / std::sqrt(static_cast<double>(a->size())) : infinity;
}

}  // namespace

integrate::SpectralModel& Flow::model(std::size_t modes, const Vector& lambda) {
  integrate::SpectralModel& found = models_.try_emplace(modes, setting_.evolution, setting_.box, modes).first->second;
  found.set_coefficients(as_span(lambda));
  return found;
}

Modes Flow::initial_state(const Vector& weights, std::size_t modes) const {
  Modes state = integrate::modes_of_weights(as_span(weights * setting_.record.spread), modes);
  state[0] += setting_.record.mean;
  return state;
}

double Flow::longest_interval() const {
  double longest = 0;
  for (std::size_t s = 1; s < window_.size(); ++s) longest = std::max(longest, window_[s].time - window_[s - 1].time);
  return longest;
}

std::optional<Vector> Flow::residuals(const Estimate& estimate, const Resolution& resolution) {
  integrate::SpectralModel& spectral = model(resolution.modes, estimate.lambda);
  Modes state = initial_state(estimate.weights, resolution.modes);
  std::vector<double> all;
  for (std::size_t s = 0; s < window_.size(); ++s) {
    const Snapshot& snapshot = window_[s];
    if (s > 0) {
      const double start = window_[s - 1].time;
      const std::size_t steps = step_count(snapshot.time - start, resolution.step);
      const double step = (snapshot.time - start) / static_cast<double>(steps);
      spectral.split(state, start, fastest_growth(snapshot.time - start));
      const integrate::Etdrk4 scheme(spectral.linear(), step);
      for (std::size_t n = 0; n < steps && std::isfinite(state[0].real()); ++n) {
        spectral.advance(scheme, state, start + static_cast<double>(n) * step, step);
      }
    }
    const std::vector<double> predicted = setting_.box.evaluate(state, snapshot.x);
    for (std::size_t i = 0; i < predicted.size(); ++i) {
      all.push_back(snapshot.weight[i] * (snapshot.value[i] - predicted[i]) / setting_.record.spread);
      if (!(std::abs(snapshot.value[i] - predicted[i]) < 1e6 * setting_.record.spread)) return std::nullopt;
    }
  }
  return Eigen::Map<const Vector>(all.data(), std::ssize(all));
}

LinearModel Flow::linearise(const Estimate& estimate, const Vector& residuals, const Resolution& resolution) {
  integrate::SpectralModel& spectral = model(resolution.modes, estimate.lambda);
  Modes state = initial_state(estimate.weights, resolution.modes);
  const Index weights = estimate.weights.size();
  LinearModel linear(weights, estimate.lambda.size());
  integrate::Tangents tangents(spectral, static_cast<std::size_t>(weights));
  Matrix derivatives(static_cast<Index>(integrate::weight_count(resolution.modes)), weights + linear.coefficients);
  amplification_ = 1;
  for (std::size_t s = 0; s < window_.size(); ++s) {
    const Snapshot& snapshot = window_[s];
    if (s > 0) {
      const double start = window_[s - 1].time;
      const double interval = snapshot.time - start;
      const std::size_t tangent_steps = step_count(interval, resolution.tangent_step);
      const std::size_t steps = std::max(step_count(interval, resolution.step), 2 * tangent_steps);
      const double step = interval / static_cast<double>(steps);
      spectral.split(state, start, fastest_growth(interval));
      const integrate::Etdrk4 scheme(spectral.linear(), step);
      std::vector path{spectral.linearise(state, start)};
      for (std::size_t n = 1; n <= steps; ++n) {
        spectral.advance(scheme, state, start + static_cast<double>(n - 1) * step, step);
        if (n % (steps / tangent_steps / 2) == 0)
          path.push_back(spectral.linearise(state, start + static_cast<double>(n) * step));
      }
      tangents.advance(path, interval / static_cast<double>(tangent_steps));
    }
    tangents.copy_to(numeric::view(derivatives));
    derivatives.rightCols(linear.coefficients) /= setting_.record.spread;
    amplification_ = std::max(amplification_, derivatives.leftCols(weights).colwise().norm().maxCoeff());
    Matrix rows = observer_.rows(snapshot, derivatives,
                                 residuals.segment(static_cast<Index>(linear.observations), std::ssize(snapshot.x)));
    rows.rightCols(1) += rows.leftCols(weights) * estimate.weights;
    linear.absorb(rows);
    linear.observations += snapshot.x.size();
  }
  return linear;
}

double Flow::change(const Estimate& estimate) const {
  const Snapshot& last = window_.back();
  const Modes state = initial_state(estimate.weights, static_cast<std::size_t>(estimate.weights.size() + 1) / 2);
  const std::vector<double> unmoved = setting_.box.evaluate(state, last.x);
  double squares = 0;
  for (std::size_t i = 0; i < unmoved.size(); ++i) squares += square(last.value[i] - unmoved[i]);
  return std::sqrt(squares / static_cast<double>(unmoved.size())) / setting_.record.spread;
}

double Flow::reach(const Estimate& estimate) {
  const std::size_t modes = efficient_modes(static_cast<std::size_t>(estimate.weights.size() + 1) / 2);
  integrate::SpectralModel& spectral = model(modes, estimate.lambda);
  spectral.split(initial_state(estimate.weights, modes), window_.front().time);
  const Modes& rates = spectral.linear();
  for (std::size_t k = 1; k < modes; ++k) {
    if (std::abs(rates[k] - rates[0]) * (window_.back().time - window_.front().time) > 1)
      return 1 / setting_.box.wavenumber(k);
  }
  return 0;
}

bool Flow::is_ill_posed(const Estimate& estimate) {
  const std::size_t modes = efficient_modes(static_cast<std::size_t>(estimate.weights.size() + 1) / 2);
  const double growth = fastest_growth(window_.back().time - window_.front().time);
  return model(modes, estimate.lambda).split(initial_state(estimate.weights, modes), window_.front().time, growth) <
         modes;
}

std::optional<Vector> Flow::resolve(const Estimate& estimate, double tolerance, Resolution& resolution) {
  const double interval = longest_interval();
  resolution.modes =
      efficient_modes(std::max(resolution.modes, static_cast<std::size_t>(estimate.weights.size() + 1) / 2));
  resolution.step = std::min(resolution.step, interval / 2);
  std::optional<Vector> present = residuals(estimate, resolution);
  for (;;) {
    Resolution finer = resolution;
    finer.step /= 2;
    std::optional<Vector> refined = residuals(estimate, finer);
    if (difference(present, refined) <= tolerance) {
      finer = {efficient_modes(resolution.modes * 5 / 4), resolution.step, resolution.tangent_step};
      refined = residuals(estimate, finer);
      if (difference(present, refined) <= tolerance) break;
    }
    if (finer.modes > most_modes || interval / finer.step > most_steps) return std::nullopt;
    resolution = finer;
    present = std::move(refined);
  }
  resolution.tangent_step = std::min(resolution.tangent_step, interval);
  while (resolution.tangent_step > 2 * resolution.step &&
         difference(present, residuals(estimate, {resolution.modes, resolution.tangent_step})) > tangent_tolerance) {
    resolution.tangent_step /= 2;
  }
  return present;
}

}  // namespace backsolve::physics
