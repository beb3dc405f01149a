#pragma once

#include <backsolve/gp/posterior.hpp>
#include <backsolve/gp/search.hpp>

namespace backsolve::gp {

/// The data with rows of zeros for each constraint: about `points` of them inside the domain for an equation (0 for the
/// default), and as densely on the place of a condition.
Data with_constraints(const Layout& layout, Data data, std::size_t points);

/// Whether a batch is of an equation or its forcing, and not of a condition or a latent field.
bool is_equation(const LinearSystem& system, const Layout& layout, const Batch& batch);

/// The leave-one-out error of plain regression on a batch of data; NaN if it has too few rows.
double plain_error(const Layout& layout, const Batch& batch);

/// Marks a fit whose constraints do not hold between their points, whose equation predicts the data far worse than
/// plain regression does, or whose coefficients the data does not determine.
void check_equation(const Trained& trained, const Data& data, const Matrix& errors, Report& report);

}  // namespace backsolve::gp
