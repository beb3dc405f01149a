#pragma once

#include <backsolve/inverse/prior.hpp>
#include <backsolve/inverse/stopping.hpp>

namespace backsolve::inverse {

/// Minimises ‖g − H f‖² + λ R(f) for a filter prior by the alternating direction method, with the split z = D f.
///
/// The f-step would solve (HᵀH + ρ DᵀD) f = Hᵀg + ρ Dᵀ(z − w). That matrix is diagonal in the cosine or Fourier basis,
/// but for the borders and aliases. So each iteration takes one step along the residual filtered by the diagonal, to
/// the exact minimum on that line, which is safe for any H. The work space is kept between frames.
template <class T>
class Admm {
 public:
  /// Steps are judged within `wanted`: the margins of an unknown boundary drift long after the picture has settled.
  Admm(const LinearOperator<T>& forward, const FilterPrior<T>& prior, numeric::Window wanted);

  /// Starts from the `f` given. Bounds on it are a second split, v = f, which begins once f has left them.
  Summary solve(std::span<const T> g, double lambda, const Stopping& stopping, std::span<T> f, Interval bounds = {});

 private:
  /// Sets the threshold λ / 2ρ near the details' typical size, where the method is quickest.
  void adapt_threshold(std::span<const T> f, double least);
  void set_weight(double lambda);
  [[nodiscard]] double squared_norm_within(std::span<const T> values) const;
  [[nodiscard]] double largest_within(std::span<const T> values) const;
  void update_split(T along);
  /// Returns the squared distance of f from v.
  double update_bounds(std::span<const T> f, Clamp<T> clamp);

  const LinearOperator<T>& forward_;
  const FilterPrior<T>& prior_;
  numeric::Window wanted_;
  numeric::SpectralFilter<T> filter_;
  Buffer<T> data_power_;
  Buffer<T> prior_power_;
  Buffer<T> gains_;
  double threshold_share_ = 0.3;  // of the details' typical size
  double data_diagonal_ = 0;      // of HᵀH
  double prior_diagonal_ = 0;     // of DᵀD
  double rho_ = 0;
  double bounds_weight_ = 0;
  T radius_ = 1;
  Buffer<T> data_residual_;  // Hᵀ(g − H f)
  Buffer<T> residual_;
  Buffer<T> direction_;
  Buffer<T> details_;  // D f
  Buffer<T> split_;    // z + w: w is its projection onto the ball of radius λ / 2ρ, and z the rest
  Buffer<T> work_;     // D of the direction, then ρ (z − w − D f)
  Buffer<T> bounded_;  // v plus its multiplier: v is its projection onto the bounds
};

}  // namespace backsolve::inverse
