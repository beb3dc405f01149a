#pragma once

#include <backsolve/integrate/spectral_model.hpp>
#include <backsolve/numeric/dense.hpp>

namespace backsolve::integrate {

/// A real function's modes as real weights: the mean, then a cosine and a sine per mode.
constexpr std::size_t weight_count(std::size_t modes) { return 2 * modes - 1; }
Modes modes_of_weights(std::span<const double> weights, std::size_t modes);
void weights_of_modes(std::span<const Complex> modes, std::span<double> weights);

/// The derivatives of a single component's state by its first `weights` initial weights and by each λ, carried forward
/// by the tangent equation δ' = L δ + Σ_j (∂N/∂u⁽ʲ⁾)·∂xʲδ + ∂û'/∂λ.
///
/// The equation is real, so two derivatives travel as the real and imaginary parts of one complex function.
class Tangents {
 public:
  /// The model must outlive it.
  Tangents(const SpectralModel& model, std::size_t weights);

  /// Takes steps under the model's present L. `path` holds the linearisation at the start, and then at the middle and
  /// end of each step.
  void advance(std::span<const SpectralModel::Linearisation> path, double step);

  /// Into a matrix by columns: (the state's weights, initial weights and λ).
  void copy_to(numeric::MatrixView<double> matrix) const;

 private:
  /// Modes from −(n − 1) to n − 1, in the order of the Fourier transform.
  [[nodiscard]] Modes both_signs(const Modes& modes) const;

  const SpectralModel& model_;
  std::size_t weights_;
  std::size_t columns_;
  numeric::ComplexFft<double> fft_;
  std::vector<Modes> pairs_;
  /// A derivative by λ can be 1e15 times its partner, so it travels multiplied by this, at a size near 1.
  std::vector<double> sizes_;
};

}  // namespace backsolve::integrate
