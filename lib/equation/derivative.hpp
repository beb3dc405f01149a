#pragma once

#include <backsolve/equation/expression.hpp>

namespace backsolve::equation {

/// The derivative along a coordinate, through the fields: `u*u` gives `u_x*u + u*u_x`.
Expression total_derivative(const Expression& formula, char coordinate);

/// The derivative by one part, such as a coefficient, a derivative of a field or a call, with all the others held
/// fixed.
Expression partial_derivative(const Expression& formula, const Expression& by);

}  // namespace backsolve::equation
