#pragma once

#include <backsolve/integrate/discretisation.hpp>
#include <backsolve/integrate/fourier_grid.hpp>

namespace backsolve::integrate {

/// An evolution on Fourier modes, as û' = L û + N(û, t). A part of a state is the real and imaginary part of each mode.
///
/// L holds the terms of a component's own that are linear with constant factors. Where a factor varies, as in nonlinear
/// diffusion, L takes a representative value of it and N the difference, which keeps the stiffness in the exponential.
/// Tangents, series and scattered points are for one dimension only.
class SpectralModel final : public Discretisation {
 public:
  SpectralModel(const Evolution& evolution, const std::vector<PeriodicBox>& boxes, std::size_t modes);

  [[nodiscard]] Index size() const override { return static_cast<Index>(2 * modes()); }
  [[nodiscard]] const Matrix& nodes() const override { return grid_.positions; }
  [[nodiscard]] Matrix from_values(const Parts& values) override;
  [[nodiscard]] Matrix from_series(const PeriodicBox& box, const Parts& weights) override;
  [[nodiscard]] Matrix read(const Parts& parts, const Matrix& points) const override;
  [[nodiscard]] Matrix read_grid(const Parts& parts, const Axes& axes) const override;
  [[nodiscard]] Vector pressure(const Vector& state, double time) override;
  void set_drive(Drive drive) override;
  bool advance(Vector& state, double time, double interval, std::size_t steps, const TangentRun* tangents) override;

  /// Chooses L around this state. If short waves grow without bound, as under a trial negative viscosity, the growth
  /// is cut to `fastest_growth` above that of the mean. Returns whether it was.
  bool split(const Complex* state, double time, double fastest_growth = infinity);
  [[nodiscard]] const Modes& linear() const { return linear_; }
  void remainder(const Complex* state, double time, Complex* out);

  /// A term of N that is the product of a jet with a slope that varies, or that crosses from one component to another.
  struct Coupling {
    std::size_t component;
    std::size_t jet;
  };
  /// How N changes with the state, and how û' changes with λ.
  struct Linearisation {
    std::vector<Buffer<double>> slopes;  ///< (coupling, point), less what L holds
    std::vector<Modes> forcings;         ///< (λ, component and mode)
  };
  Linearisation linearise(const Complex* state, double time);

  [[nodiscard]] const Evolution& evolution() const { return evolution_; }
  [[nodiscard]] const std::vector<Coupling>& couplings() const { return couplings_; }
  [[nodiscard]] std::size_t modes() const { return grid_.modes(); }
  [[nodiscard]] std::size_t points() const { return grid_.points(); }
  [[nodiscard]] const Modes& symbol(std::size_t jet) const { return symbols_[jet]; }
  [[nodiscard]] const Modes& inverse_mass() const { return inverse_mass_; }
  [[nodiscard]] const numeric::ComplexFft<double>& complex_fft() const { return *complex_fft_; }

 private:
  /// Runs an evaluator on the state's jets, into the first `count` of `results_`.
  void evaluate(const equation::Evaluator& evaluator, std::size_t count, const Complex* state, double time);
  [[nodiscard]] Modes symbol_of(const Jet& jet, double order) const;
  /// Takes the gradient part out of the velocity's modes, and returns the modes of its potential.
  Modes project(Complex* modes) const;

  const Evolution& evolution_;
  FourierGrid grid_;
  std::optional<numeric::ComplexFft<double>> complex_fft_;  // made for the first tangents
  std::vector<Coupling> couplings_;
  equation::Evaluator
      constants_formulas_;             // each jet's order, then its fixed slope, the mass factors, and those by each λ
  equation::Evaluator remainders_;     // each rate without its terms of fixed slope
  equation::Evaluator slopes_;         // of the couplings
  equation::Evaluator sensitivities_;  // (λ, rate)
  std::vector<Modes> symbols_;
  std::vector<Modes> mass_symbols_;
  bool limits_growth_ = false;
  std::vector<double> scalars_;  // λ, t
  std::vector<double> constants_;
  std::vector<double> frozen_;  // each coupling's slope in L
  Modes inverse_mass_;
  Modes linear_;
  Modes frozen_linear_;  // the part of L that N takes back
  Modes potential_;      // of the last remainder
  std::vector<Buffer<double>> jet_values_;
  std::vector<Buffer<double>> results_;
  Etdrk4::Stages stages_;
};

inline const Complex* as_modes(const Vector& state) { return reinterpret_cast<const Complex*>(state.data()); }

}  // namespace backsolve::integrate
