#pragma once

#include <backsolve/inverse/prior.hpp>

#include <optional>

namespace backsolve::inverse {

/// What a Gaussian prior takes to be white noise. DᵀD is this power of the five-point Laplacian.
enum class Derivative : std::uint8_t { identity, gradient, laplacian };
inline const Names derivative_names{"identity", "gradient", "laplacian"};

/// D of the prior exp(−‖D f‖² / 2s²), on a frame that is periodic or mirrored at its borders. The gradient is two
/// planes of forward differences.
template <class T>
class Roughness final : public LinearOperator<T> {
 public:
  Roughness(Derivative derivative, Extent frame, bool periodic);

  void apply(std::span<const T> f, std::span<T> g) const override;
  void adjoint(std::span<const T> g, std::span<T> f) const override;
  /// result += weight · DᵀD f.
  void add_normal(std::span<const T> f, T weight, std::span<T> result) const;
  void add_power_response(const numeric::Frequencies& frequencies, std::span<T> sum) const override;

  [[nodiscard]] Derivative derivative() const { return derivative_; }
  [[nodiscard]] Extent frame() const { return frame_; }
  [[nodiscard]] bool periodic() const { return periodic_; }
  /// Of DᵀD: derivatives do not see a constant.
  [[nodiscard]] std::size_t nullity() const { return derivative_ == Derivative::identity ? 0 : 1; }

 private:
  /// out = weight · L in, or out += that, where L is minus the Laplacian.
  void laplacian(std::span<const T> in, T weight, bool add, std::span<T> out) const;

  Derivative derivative_;
  Extent frame_;
  bool periodic_;
  std::optional<FilterPrior<T>> gradient_;
  mutable Buffer<T> between_;
};

/// The position before or after `at` on an axis; at a mirrored end, `at` itself.
inline std::size_t neighbour(std::size_t at, bool after, std::size_t length, bool periodic) {
  if (after) return at + 1 < length ? at + 1 : (periodic ? 0 : at);
  return at > 0 ? at - 1 : (periodic ? length - 1 : 0);
}

}  // namespace backsolve::inverse
