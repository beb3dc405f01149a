#pragma once

#include <backsolve/equation/problem.hpp>
#include <backsolve/nn/scaled_network.hpp>

/// Physics-informed neural networks; see backsolve-networks(7).
namespace backsolve::pinn {

/// What the networks' inputs and outputs are.
struct Layout {
  /// In real fields, of which the measured inputs are the last. A plain fit has fields alone.
  equation::Problem problem;
  std::string text;     ///< The problem as typed.
  Names inputs;         ///< The coordinates, or a plain fit's columns.
  std::string letters;  ///< One for each input, as formulas name it.
  Names input_units;
  Names field_units;

  [[nodiscard]] const Names& fields() const { return problem.fields; }
  [[nodiscard]] Names functions() const;
  [[nodiscard]] equation::Expressions coordinates() const;
  [[nodiscard]] equation::Expressions field_values() const;
  [[nodiscard]] equation::Expressions coefficients() const;
  /// Of the equations, and then of the conditions.
  [[nodiscard]] equation::Expressions residuals() const;
  /// Whether any of those has this part.
  [[nodiscard]] bool holds(const equation::Expression& part) const;
  /// The distinct uses of an unknown function, without their derivatives.
  [[nodiscard]] equation::Expressions calls(const std::string& function) const;
};

/// The problem in the form that a layout holds. `columns` are those of the data.
equation::Problem network_problem(const std::vector<equation::Source>& sources, const Names& columns);

/// All that is trained.
struct Solution {
  std::vector<nn::ScaledNetwork> networks;  ///< Of the fields, and then of each unknown function.
  Vector coefficients;
  Vector coefficient_scales;

  [[nodiscard]] nn::ScaledNetwork& fields() { return networks.front(); }
  [[nodiscard]] const nn::ScaledNetwork& fields() const { return networks.front(); }

  /// The weights of each network, and then the coefficients over their scales.
  [[nodiscard]] Vector variables() const;
  void assign(const Vector& variables);
  /// Where a network's variables begin; past the last network, the coefficients'.
  [[nodiscard]] Index start_of(std::size_t network) const;
  [[nodiscard]] Index size() const { return start_of(networks.size()) + coefficients.size(); }
};

/// The solution in one stretch of time, which is the range of its input t, and how far its training has come.
struct Window {
  Solution solution;
  double misfit = infinity;  ///< The relative residual on fresh points.
  double damping = 1;
  double physics_weight = 1;  ///< Of the equations and conditions, beside the data.
  Index points = 0;
  Index data_rows = 0;
  std::size_t rounds = 0;
};

struct Model {
  Layout layout;
  std::vector<Window> windows;       ///< In the order of time. There is one unless the problem was marched.
  Vector errors = {};                ///< Of the coefficients.
  std::vector<Matrix> support = {};  ///< For each unknown function, arguments that it takes at the data.
  Vector plain_noise =
      {};  ///< For each observed field, the noise that a fit without the equations finds, over its scale.
  std::string data_digest = {};
};

}  // namespace backsolve::pinn
