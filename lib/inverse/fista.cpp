#include <backsolve/core/number.hpp>
#include <backsolve/inverse/fista.hpp>
#include <backsolve/numeric/vector_math.hpp>

namespace backsolve::inverse {
namespace {

using numeric::for_each_element;

/// argmin ½‖f − v‖² + threshold · R(f) for a filter prior: f = clamp(v − Dᵀp), with p found by projected gradient
/// steps. Few are needed, because p starts where the last call left it.
template <class T>
class FilterProx {
 public:
  FilterProx(const FilterPrior<T>& prior, T threshold, Clamp<T> clamp)
      : prior_(prior), threshold_(threshold), clamp_(clamp), dual_(prior.coefficient_count()), slope_(dual_.size()) {}

  void operator()(std::span<const T> v, std::span<T> f) {
    constexpr int inner_steps = 5;
    for (int step = 0;; ++step) {
      std::ranges::copy(v, f.begin());
      prior_.add_adjoint(dual_, f);  // `dual_` holds -p
      for_each_element(f.size(), [clamp = clamp_, at = f.data()](std::size_t i) { at[i] = clamp(at[i]); });
      if (step == inner_steps || threshold_ == 0) return;
      prior_.analyse(f, slope_);
      const auto rate = static_cast<T>(1.9 / prior_.norm_squared());
      prior_.with_groups([&]<std::size_t members>(std::size_t count) {
        for_each_element(count, [=, p = dual_.data(), slope = slope_.data(), radius = threshold_](std::size_t i) {
          T sum = 0;
          for (std::size_t m = 0; m < members; ++m) sum += square(p[i + m * count] -= rate * slope[i + m * count]);
          const T factor = onto_ball(sum, radius);
          for (std::size_t m = 0; m < members; ++m) p[i + m * count] *= factor;
        });
      });
    }
  }

 private:
  const FilterPrior<T>& prior_;
  T threshold_;
  Clamp<T> clamp_;
  Buffer<T> dual_;
  Buffer<T> slope_;
};

/// Moves f to `next(i)` and y beyond it. Returns the uphill part of the move, the squared step, and ‖f‖².
template <class T, class Next>
std::array<double, 3> advance(std::span<T> f, std::span<T> y, T inertia, const Next& next) {
  return numeric::sum_blocks(f.size(), [&](std::size_t begin, std::size_t end) {
    const Next local = next;
    const T beyond = inertia;
    T* const solution = f.data();
    T* const ahead = y.data();
    T uphill = 0;
    T step = 0;
    T size = 0;
#pragma omp simd reduction(+ : uphill, step, size)
    for (std::size_t i = begin; i < end; ++i) {
      const T value = local(i);
      const T move = value - solution[i];
      uphill += (ahead[i] - value) * move;
      step += square(ahead[i] - value);
      size += square(value);
      solution[i] = value;
      ahead[i] = value + beyond * move;
    }
    return std::array<double, 3>{uphill, step, size};
  });
}

}  // namespace

template <class T>
Summary fista(const LinearOperator<T>& forward, std::span<const T> g, const FistaOptions<T>& options, std::span<T> f) {
  Buffer<T> y(f.begin(), f.end());
  Buffer<T> target(f.size());
  Buffer<T> curvature(f.size());
  forward.adjoint(g, target);
  const auto rate = static_cast<T>(1 / options.norm_squared);
  const auto threshold = static_cast<T>(options.lambda / (2 * options.norm_squared));
  const auto descend = [=, at = y.data(), b = target.data(), n = curvature.data()](std::size_t i) {
    return at[i] - rate * (n[i] - b[i]);
  };
  // Soft thresholding subtracts the clamped value; with no lower clamp, negative values become zero.
  const T lowest = options.prior == Prior::l1 ? -threshold : std::numeric_limits<T>::lowest();
  const Clamp<T> clamp(options.bounds);
  const auto shrink = [=](std::size_t i) {
    const T value = descend(i);
    const T above = value > lowest ? value : lowest;
    return clamp(value - (above < threshold ? above : threshold));
  };
  std::optional<FilterProx<T>> prox;
  if (options.filters != nullptr) prox.emplace(*options.filters, threshold, clamp);
  Buffer<T> smoothed(prox ? f.size() : 0);

  Summary summary;
  for (double t = 1; summary.iterations < options.stopping.iterations;) {
    ++summary.iterations;
    const double next_t = (1 + std::sqrt(1 + 4 * t * t)) / 2;
    const auto inertia = static_cast<T>(options.momentum ? (std::exchange(t, next_t) - 1) / next_t : 0);
    forward.normal(y, curvature);
    if (prox) {
      for_each_element(f.size(), [=, v = curvature.data()](std::size_t i) { v[i] = descend(i); });
      (*prox)(curvature, smoothed);
    }
    const auto [uphill, step, size] =
        prox ? advance<T>(f, y, inertia, [s = smoothed.data()](std::size_t i) { return s[i]; })
             : advance<T>(f, y, inertia, shrink);
    if (!std::isfinite(step)) return {Termination::diverged, summary.iterations};
    const bool settled = options.stopping.tolerance > 0 && step <= square(options.stopping.tolerance) * size;
    if (settled || (options.enough_misfit > 0 && misfit<T>(forward, f, g) <= options.enough_misfit)) {
      return {Termination::converged, summary.iterations};
    }
    if (uphill > 0 && options.momentum) {
      t = 1;
      for_each_element(f.size(), [from = f.data(), to = y.data()](std::size_t i) { to[i] = from[i]; });
    }
  }
  return summary;
}

template Summary fista(const LinearOperator<float>&, std::span<const float>, const FistaOptions<float>&,
                       std::span<float>);
template Summary fista(const LinearOperator<double>&, std::span<const double>, const FistaOptions<double>&,
                       std::span<double>);

}  // namespace backsolve::inverse
