#pragma once

#include <backsolve/equation/problem.hpp>

namespace backsolve::equation {

/// The same problem with each complex field h as the real fields `h_re` and `h_im`, and each equation or condition as
/// its two parts. Coefficients are real. `complex_fields` still lists the names that were split.
Problem in_real_fields(Problem problem);

inline std::string real_name(const std::string& field) { return field + "_re"; }
inline std::string imaginary_name(const std::string& field) { return field + "_im"; }

}  // namespace backsolve::equation
