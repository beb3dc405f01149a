#pragma once

#include <backsolve/physics/smoother.hpp>

namespace backsolve::physics {

/// An implicit Runge-Kutta scheme: the stages are U_i = before + Δt Σ a_ij F(U_j), and after = before + Δt Σ b_j
/// F(U_j).
struct Tableau {
  Matrix a;
  Vector b;
  /// A product keeps its highest derivative and takes its other factors from the old state, as in u_old·u_x. Otherwise
  /// F is linearised by Newton's rule.
  bool lags_factors = false;

  static Tableau backward_euler() { return {Matrix{{1}}, Vector{{1}}, true}; }
  /// The trapezoid in its multistep form, with one process at the half step.
  static Tableau midpoint() { return {Matrix{{0.5}}, Vector{{1}}}; }
  static Tableau trapezoid() { return {Matrix{{0, 0}, {0.5, 0.5}}, Vector{{0.5, 0.5}}}; }
  static Tableau gauss_legendre() {
    return {Matrix{{0.25, 0.25 - std::sqrt(3.0) / 6}, {0.25 + std::sqrt(3.0) / 6, 0.25}}, Vector{{0.5, 0.5}}};
  }
  /// A state and its walls, with no step.
  static Tableau standstill() { return {Matrix{{0}}, Vector{{0}}}; }
};

/// A time step as a Gaussian process with several outputs. Each stage of each component is a process, and the states
/// before and after the step are linear functionals of those, once the equations are linearised about some values of
/// the stages. An incompressible velocity is the curl of a stream function, and its pressure a process of its own.
class StageModel {
 public:
  StageModel(const integrate::Evolution& evolution, const integrate::Region& region, const Tableau& tableau,
             const std::string& kernel);

  // The channels.
  [[nodiscard]] std::size_t before(std::size_t component, std::size_t stage = 0) const {
    return latent_ + stage * components_ + component;
  }
  [[nodiscard]] std::size_t after(std::size_t component) const { return before(component, stages_); }
  [[nodiscard]] std::size_t wall(std::size_t index, std::size_t stage) const {
    return model.layout.data_channels() + stage * walls_ + index;
  }
  [[nodiscard]] std::size_t stages() const { return stages_; }
  [[nodiscard]] const gp::Functional& functional(std::size_t channel) const {
    return *model.channels[channel].functional;
  }

  /// The values of each stage's jets at some places, to linearise about: (places, stage and jet).
  using About = std::function<Matrix(const Matrix& places)>;
  [[nodiscard]] About about(const std::shared_ptr<const gp::Posterior>& posterior) const;
  /// The same for all stages, from plain fits of the components; the mean of several.
  [[nodiscard]] About about(std::vector<std::vector<std::optional<Smoother>>> states) const;

  /// Places with the known columns that the functionals need.
  [[nodiscard]] Matrix points(const Matrix& places, const About& values) const;

  /// Sets the priors for this data, and starts each process like the plain fit of its component, or of any.
  void start_from(const std::vector<std::optional<Smoother>>& plain, const gp::Data& data);
  void set_times(double start, double step);

  gp::Model model;

 private:
  const integrate::Evolution& evolution_;
  std::size_t stages_;
  std::size_t components_;
  std::size_t walls_;
  std::size_t latent_;
  bool is_linear_;
};

}  // namespace backsolve::physics
