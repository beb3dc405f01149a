#include <backsolve/core/number.hpp>
#include <backsolve/inverse/admm.hpp>
#include <backsolve/numeric/vector_math.hpp>

#include <bit>

namespace backsolve::inverse {
namespace {

using numeric::dot;
using numeric::for_each_element;

constexpr double relaxation = 1.5;

template <class T>
numeric::SpectralFilter<T> filter_for(const FilterPrior<T>& prior, Extent wanted) {
  const Extent picture = prior.picture();
  if (prior.periodic()) return {picture, picture, numeric::Basis::fourier};
  // Padding to a quick size spoils the filter at the border, which does no harm only where that is a margin.
  if (wanted == picture) return {picture, picture, numeric::Basis::cosine};
  return {
      picture, {numeric::fast_fft_size(picture.rows), numeric::fast_fft_size(picture.columns)}, numeric::Basis::cosine};
}

}  // namespace

template <class T>
Admm<T>::Admm(const LinearOperator<T>& forward, const FilterPrior<T>& prior, numeric::Window wanted)
    : forward_(forward),
      prior_(prior),
      wanted_(wanted),
      filter_(filter_for(prior, wanted.extent)),
      data_power_(power_response(forward, filter_.frequencies(), filter_.basis())),
      prior_power_(data_power_.size()),
      gains_(data_power_.size()),
      data_residual_(forward.input_size()),
      residual_(forward.input_size()),
      direction_(forward.input_size()),
      details_(prior.coefficient_count()),
      split_(details_.size()),
      work_(details_.size()) {
  prior.add_power_response(filter_.frequencies(), prior_power_);
  const auto mean_of = [](const Buffer<T>& power) {
    return numeric::sum_of(power.size(), [at = power.data()](std::size_t i) { return at[i]; }) /
           static_cast<double>(power.size());
  };
  data_diagonal_ = mean_of(data_power_);
  prior_diagonal_ = mean_of(prior_power_);
  // Total variation is quickest with a larger threshold, and the more so the less of the spectrum the blur lets
  // through.
  if (prior.kind() == Prior::total_variation) threshold_share_ = 0.7 * std::pow(data_power_[0] / data_diagonal_, 0.3);
}

template <class T>
double Admm<T>::squared_norm_within(std::span<const T> values) const {
  const Extent extent = wanted_.extent;
  return parallel_sums(extent.rows, ceil_div(element_grain, extent.columns), [&](Range range) {
    std::array<double, 1> sum{};
    for (std::size_t y = range.begin; y < range.end; ++y) {
      const auto row = values.subspan((wanted_.top + y) * prior_.picture().columns + wanted_.left, extent.columns);
      sum[0] += dot(row, row);
    }
    return sum;
  })[0];
}

template <class T>
double Admm<T>::largest_within(std::span<const T> values) const {
  T largest = 0;
  for (std::size_t y = 0; y < wanted_.extent.rows; ++y) {
    const T* row = &values[(wanted_.top + y) * prior_.picture().columns + wanted_.left];
#pragma omp simd reduction(max : largest)
    for (std::size_t x = 0; x < wanted_.extent.columns; ++x) largest = std::max(largest, std::abs(row[x]));
  }
  return largest;
}

template <class T>
void Admm<T>::adapt_threshold(std::span<const T> f, double least) {
  const double spread = std::sqrt(dot(f, f) / static_cast<double>(f.size()));
  const double typical = std::max(prior_.value(details_) / static_cast<double>(prior_.norm_count()), 1e-6 * spread);
  const T old_radius =
      std::exchange(radius_, static_cast<T>(typical > 0 ? std::max(threshold_share_ * typical, least) : 1));
  // z and the multiplier ρw stay as they are, so w scales with the threshold.
  prior_.with_groups([&]<std::size_t members>(std::size_t count) {
    for_each_element(count, [=, split = split_.data(), growth = radius_ / old_radius - 1](std::size_t i) {
      T sum = 0;
      for (std::size_t m = 0; m < members; ++m) sum += square(split[i + m * count]);
      const T factor = 1 + growth * onto_ball(sum, old_radius);
      for (std::size_t m = 0; m < members; ++m) split[i + m * count] *= factor;
    });
  });
}

template <class T>
void Admm<T>::set_weight(double lambda) {
  rho_ = lambda / (2 * radius_);
  for_each_element(gains_.size(), [gain = gains_.data(), data = data_power_.data(), prior = prior_power_.data(),
                                   weight = static_cast<T>(rho_),
                                   least = T{2e-7F} * data_power_[0] + static_cast<T>(bounds_weight_)](std::size_t i) {
    gain[i] = 1 / (data[i] + weight * prior[i] + least);
  });
}

/// Moves D f `along` the direction, then updates z and w with over-relaxation.
template <class T>
void Admm<T>::update_split(T along) {
  prior_.with_groups([&]<std::size_t members>(std::size_t count) {
    for_each_element(count, [=, details = details_.data(), split = split_.data(), work = work_.data(),
                             rho = static_cast<T>(rho_), radius = radius_](std::size_t i) {
      T before = 0;
      for (std::size_t m = 0; m < members; ++m) before += square(split[i + m * count]);
      const T kept = 1 - onto_ball(before, radius);
      T after = 0;
      for (std::size_t m = 0; m < members; ++m) {
        const std::size_t at = i + m * count;
        details[at] += along * work[at];
        split[at] += static_cast<T>(relaxation) * (details[at] - kept * split[at]);
        after += square(split[at]);
      }
      const T reflection = 1 - 2 * onto_ball(after, radius);
      for (std::size_t m = 0; m < members; ++m) {
        work[i + m * count] = rho * (reflection * split[i + m * count] - details[i + m * count]);
      }
    });
  });
}

template <class T>
double Admm<T>::update_bounds(std::span<const T> f, Clamp<T> clamp) {
  return numeric::sum_of(f.size(), [=, at = f.data(), split = bounded_.data(), residual = residual_.data(),
                                    weight = static_cast<T>(bounds_weight_)](std::size_t i) {
    split[i] += static_cast<T>(relaxation) * (at[i] - clamp(split[i]));
    residual[i] += weight * (2 * clamp(split[i]) - split[i] - at[i]);
    return square(at[i] - clamp(split[i]));
  });
}

template <class T>
Summary Admm<T>::solve(std::span<const T> g, double lambda, const Stopping& stopping, std::span<T> f, Interval bounds) {
  const Clamp<T> clamp(bounds);
  const auto finished = [&](Termination termination, std::size_t iterations) {
    std::ranges::transform(f, f.begin(), clamp);
    return Summary{termination, iterations};
  };
  bounds_weight_ = 0;
  const std::size_t size = f.size();
  std::ranges::fill(split_, 0);
  T along = 0;
  double least_step = 0;
  // Once f is flat, its details would set a threshold so small that it never moves again.
  double least_radius = lambda * prior_diagonal_ / (2e4 * data_diagonal_);
  bool loosens = false;
  for (std::size_t iteration = 0; iteration < stopping.iterations; ++iteration) {
    // Now and then, recompute what is otherwise carried along and gathers rounding errors.
    if (iteration % 64 == 0) {
      forward_.adjoint(g, data_residual_);
      forward_.normal(f, residual_);
      for_each_element(size, [d = data_residual_.data(), n = residual_.data()](std::size_t i) { d[i] -= n[i]; });
      residual_ = data_residual_;
      prior_.analyse(f, details_);
      along = 0;
    }
    const bool adapts =
        iteration == 0 || (std::has_single_bit(iteration) && std::bit_width(iteration) % 2 == 0 && iteration < 1000);
    if (std::exchange(loosens, false) || adapts) {  // at iterations 0, 2, 8, 32, 128 and 512
      adapt_threshold(f, least_radius);
      set_weight(lambda);
      if (iteration < stopping.patience)
        least_step =
            square(stopping.tolerance) *
            std::max(squared_norm_within(f), square(stopping.noise) * static_cast<double>(wanted_.extent.size()));
    }
    if (bounds_weight_ == 0 && std::isfinite(std::min(-bounds.low, bounds.high)) &&
        std::ranges::any_of(f, [&](T value) { return clamp(value) != value; })) {
      bounds_weight_ = 0.1 * data_power_[0];
      bounded_.resize(size);
      std::ranges::transform(f, bounded_.begin(), clamp);
      set_weight(lambda);
    }
    const double outside = bounds_weight_ > 0 ? update_bounds(f, clamp) : 0;
    update_split(along);
    prior_.add_adjoint(work_, residual_);

    filter_.apply(gains_, residual_, direction_);
    const double slope = dot(residual_, direction_);
    forward_.normal(direction_, residual_);
    prior_.analyse(direction_, work_);
    const double curvature = dot(direction_, residual_) + rho_ * dot(work_, work_) +
                             (bounds_weight_ > 0 ? bounds_weight_ * dot(direction_, direction_) : 0);
    if (!std::isfinite(slope + curvature)) return {Termination::diverged, iteration + 1};
    along = curvature > 0 ? static_cast<T>(slope / curvature) : 0;
    for_each_element(size, [along, solution = f.data(), p = direction_.data(), d = data_residual_.data(),
                            r = residual_.data()](std::size_t i) {
      solution[i] += along * p[i];
      r[i] = d[i] -= along * r[i];
    });
    // Margins can creep for ever at a tiny λ, so the tolerance widens once the picture has had its time.
    if (iteration >= stopping.patience) least_step *= 1.01;
    if (stopping.tolerance > 0 && iteration >= 4 &&
        square(along) * squared_norm_within(direction_) + outside <= least_step) {
      // A threshold that suits a plain background makes a lone spot creep, by this many steps to go its way.
      const double slowness = rho_ * prior_diagonal_ / data_diagonal_;
      const double rest = slowness * std::abs(along) * largest_within(direction_);
      loosens = stopping.noise > 0 && slowness > 3 && rest > 6 * stopping.noise / std::sqrt(data_diagonal_);
      if (!loosens) return finished(Termination::converged, iteration + 1);
      least_radius = 4 * radius_;
    }
  }
  return finished(Termination::iteration_limit, stopping.iterations);
}

template class Admm<float>;
template class Admm<double>;

}  // namespace backsolve::inverse
