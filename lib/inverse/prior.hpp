#pragma once

#include <backsolve/core/number.hpp>
#include <backsolve/inverse/separable_filter.hpp>

#include <cstdint>
#include <memory>
#include <vector>

namespace backsolve::inverse {

/// R in ‖g − H f‖² + λ R(f).
enum class Prior : std::uint8_t {
  l1,               ///< Σ |f|
  non_negative,     ///< Σ f, for f >= 0
  wavelet,          ///< the weighted sizes of the undecimated wavelet details
  hessian,          ///< Σ √(f_xx² + 2 f_xy² + f_yy²)
  total_variation,  ///< Σ √(f_x² + f_y²), by forward differences
};
inline const Names prior_names{"l1", "non-negative", "wavelet", "hessian", "tv"};

/// Whether the prior looks at each value alone. The others are `FilterPrior`s, and need pictures.
constexpr bool is_pointwise(Prior prior) { return prior == Prior::l1 || prior == Prior::non_negative; }

/// R(f) = Σ ‖D f‖, where D is a bank of filters, and a norm is over one coefficient or over all of one pixel.
/// Coefficients are stored filter after filter, each of the picture's size. Constants cost nothing.
template <class T>
class FilterPrior {
 public:
  FilterPrior(Prior prior, Extent picture, bool periodic);

  [[nodiscard]] Prior kind() const { return kind_; }
  [[nodiscard]] Extent picture() const { return picture_; }
  [[nodiscard]] bool periodic() const { return periodic_; }
  [[nodiscard]] std::size_t coefficient_count() const { return filters_.size() * picture_.size(); }
  [[nodiscard]] std::size_t norm_count() const { return coefficient_count() / members_; }

  void analyse(std::span<const T> f, std::span<T> coefficients) const;
  /// f += Dᵀ coefficients.
  void add_adjoint(std::span<const T> coefficients, std::span<T> f) const;
  void add_power_response(const numeric::Frequencies& frequencies, std::span<T> sum) const;
  /// An upper bound on ‖DᵀD‖.
  [[nodiscard]] double norm_squared() const;

  /// R, from D f.
  [[nodiscard]] double value(std::span<const T> coefficients) const;

  /// Calls `kernel.operator()<members>(count)`. The `members` coefficients under norm i, of `count`, are i, i + count,
  /// and so on.
  template <class Kernel>
  auto with_groups(const Kernel& kernel) const {
    if (members_ == 1) return kernel.template operator()<1>(norm_count());
    return members_ == 2 ? kernel.template operator()<2>(norm_count()) : kernel.template operator()<3>(norm_count());
  }

 private:
  Prior kind_;
  Extent picture_;
  bool periodic_;
  std::size_t members_ = 1;
  std::vector<std::unique_ptr<SeparableFilter<T>>> filters_;
};

/// The projection onto an interval.
template <class T>
struct Clamp {
  explicit Clamp(Interval bounds) : low(static_cast<T>(bounds.low)), high(static_cast<T>(bounds.high)) {}
  [[gnu::always_inline]] T operator()(T value) const {
    const T above = value < low ? low : value;
    return above > high ? high : above;
  }
  T low;
  T high;
};

/// The factor that projects a group of coefficients, of this squared norm, onto the ball of `radius`.
template <class T>
[[gnu::always_inline]] inline T onto_ball(T norm_squared, T radius) {
  const T norm = std::sqrt(norm_squared);
  return radius / (norm > radius ? norm : radius);
}

}  // namespace backsolve::inverse
