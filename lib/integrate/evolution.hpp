#pragma once

#include <backsolve/core/error.hpp>
#include <backsolve/equation/evaluator.hpp>
#include <backsolve/equation/problem.hpp>

#include <array>
#include <complex>

namespace backsolve::integrate {

template <class... Args>
[[noreturn]] void out_of_reach(fmt::format_string<Args...> format, Args&&... args) {
  refuse("the problem is outside this method: {}", fmt::format(format, std::forward<Args>(args)...));
}

/// A derivative in space of one component, of whole or fractional order.
struct Jet {
  equation::Expression leaf;
  std::size_t component = 0;
  std::array<int, 2> orders{};  ///< Along x and y.
  /// A further factor (ik)^order along the axis 0 or 1, or |k|^order.
  enum class Fraction : std::uint8_t { along_x, along_y, laplacian, none } fraction = Fraction::none;
  equation::Expression fractional_order = 0;
  bool is_order_slope = false;   ///< The derivative of such a jet by that order.
  bool has_fixed_slope = false;  ///< Whether its own component's rate is linear in it, with a constant factor.

  /// `order` is the value of the fractional one.
  [[nodiscard]] std::complex<double> symbol(double kx, double ky, double order) const;
};

/// u_x + v_y = 0, kept so by a pressure: the rates of u and v lack their terms `factor` ∇p.
struct Pressure {
  std::string name;
  std::array<std::size_t, 2> velocity;
  equation::Expression factor;
};

/// Real equations in t, and in x or x and y, solved for their time derivatives:
///
///     (1 + Σ m_j ∂ʲ) ∂t u_c = F_c(jets, x, y, t, inputs, λ)
///
/// A field with higher time derivatives becomes several components, and a complex one two fields. Fails, naming the
/// cause, on a problem that has no such form.
struct Evolution {
  /// Space has at least `least_dimensions`, as data may have where the equations take no derivative.
  explicit Evolution(const equation::Problem& given, std::size_t least_dimensions = 0);

  equation::Problem problem;  ///< In real fields.
  std::size_t dimensions = 0;
  equation::Expressions components;    ///< `u`, `u_t`, ...
  equation::Expressions rates;         ///< F
  std::vector<Jet> jets;               ///< Of the rates and of the conditions on walls.
  std::vector<Jet> mass_jets;          ///< The ∂ʲ on the left,
  equation::Expressions mass_factors;  ///< and their m_j.
  equation::Expressions coefficients;  ///< λ, in the order of the problem's unknowns.
  equation::Expressions inputs;        ///< Functions of time.
  std::optional<Pressure> pressure;
  /// A condition on a field of second order in time holds for its rate too.
  std::vector<equation::Condition> implied_conditions;

  /// Whether only Fourier modes can hold its operators.
  [[nodiscard]] bool needs_waves() const;
  [[nodiscard]] bool is_linear() const;

  /// The derivative by a coefficient or an input, through fractional orders too.
  [[nodiscard]] equation::Expression slope(const equation::Expression& formula, const equation::Expression& by) const;

  /// Evaluators take the arrays (jets..., x, y) and the scalars (λ..., inputs..., t).
  [[nodiscard]] equation::Evaluator compile(const equation::Expressions& formulas) const;

  /// What a condition at a time gives for a component, and that time.
  [[nodiscard]] std::optional<std::pair<equation::Expression, double>> initial_value(std::size_t component) const;

 private:
  void add_equation(const equation::Equation& each, const std::map<std::string, std::size_t>& orders);
  void add_jets(const equation::Expression& formula);
  void take_out_pressure(const std::string& name, const equation::Expression& divergence);
};

/// "x" or "y".
inline std::string axis_name(std::size_t axis) { return axis == 0 ? "x" : "y"; }

}  // namespace backsolve::integrate
