#pragma once

#include <backsolve/integrate/evolution.hpp>
#include <backsolve/integrate/periodic_box.hpp>
#include <backsolve/numeric/fft.hpp>

namespace backsolve::integrate {

/// The formulas of an evolution that the spectral method needs, compiled once for all resolutions.
struct CompiledEvolution : Evolution {
  explicit CompiledEvolution(const equation::Problem& problem);

  std::vector<std::size_t> fixed_jets;    ///< Those with a fixed slope,
  std::vector<std::size_t> varying_jets;  ///< and the others.
  equation::Evaluator constants;          ///< The fixed slopes, the mass factors, then those by each λ.
  equation::Evaluator remainders;         ///< Each rate without its terms of fixed slope.
  equation::Evaluator slopes;             ///< Of each varying jet's own rate, by that jet.
  equation::Evaluator sensitivities;      ///< The last rate by each λ.
};

/// An evolution on the Fourier modes 0 to `modes` − 1 of a box, as û' = L û + N(û, t), with products taken on half
/// again as many points as the modes need, against aliasing. A state is (component, mode).
///
/// L holds the terms that are linear with constant factors. Where a factor varies, as in nonlinear diffusion, L takes
/// a representative value of it and N the difference, which keeps the stiffness in the exponential.
class SpectralModel {
 public:
  SpectralModel(const CompiledEvolution& evolution, const PeriodicBox& box, std::size_t modes);

  void set_coefficients(std::span<const double> lambda);

  /// Chooses L around this state. If short waves grow without bound, as under a trial negative viscosity, the growth
  /// is cut to `fastest_growth` above that of the mean. Returns the first mode that was cut, or else `modes()`.
  std::size_t split(std::span<const Complex> state, double time, double fastest_growth = infinity);
  [[nodiscard]] const Modes& linear() const { return linear_; }
  void remainder(const Complex* state, double time, Complex* out);

  /// One step, by a scheme that was made from `linear()` and `step`.
  void advance(const Etdrk4& scheme, std::span<Complex> state, double time, double step);

  /// For a single component: how N changes with the state and how û' changes with λ.
  struct Linearisation {
    std::vector<Buffer<double>> slopes;  ///< (varying jet, point), less what L holds
    std::vector<Modes> forcings;         ///< (λ, mode)
  };
  Linearisation linearise(std::span<const Complex> state, double time);

  [[nodiscard]] const CompiledEvolution& evolution() const { return *evolution_; }
  [[nodiscard]] std::size_t modes() const { return modes_; }
  [[nodiscard]] std::size_t points() const { return positions_.size(); }
  [[nodiscard]] const Modes& symbol(std::size_t jet) const { return symbols_[jet]; }
  [[nodiscard]] const Modes& inverse_mass() const { return inverse_mass_; }

 private:
  /// The modes of values at the points.
  void to_modes(const Buffer<double>& values, Complex* out);

  /// Runs an evaluator on the state's jets, into the first `count` of `results_`.
  void evaluate(const equation::Evaluator& evaluator, std::size_t count, const Complex* state, double time);

  const CompiledEvolution* evolution_;
  std::size_t modes_;
  std::vector<double> positions_;
  numeric::RealFft<double> fft_;
  std::vector<Modes> symbols_;
  std::vector<Modes> mass_symbols_;
  std::vector<double> scalars_;    // λ, t
  std::vector<double> constants_;  // the values of the evolution's
  std::vector<double> frozen_;     // each varying jet's slope in L
  Modes inverse_mass_;
  Modes linear_;
  Modes frozen_linear_;  // the part of L that N takes back
  Modes spectrum_;
  std::vector<Buffer<double>> jet_values_;
  std::vector<Buffer<double>> results_;
  Etdrk4::Stages stages_;
};

}  // namespace backsolve::integrate
