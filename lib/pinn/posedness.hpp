#pragma once

#include <backsolve/core/error.hpp>
#include <backsolve/core/report.hpp>
#include <backsolve/pinn/model.hpp>

/// What is said of a problem before any training. Each check fails with the cause and the cure.
namespace backsolve::pinn {

/// The derivatives of fields in a formula, the fields themselves included.
equation::Expressions field_leaves(const equation::Expression& formula);
/// The highest derivative of a field along a coordinate, or -1 if the formula lacks the field.
int order_in(const equation::Expression& formula, const std::string& field, char coordinate);
/// The fields and their derivatives in time that make up a state.
equation::Expressions state_of(const equation::Problem& problem);

/// The derivatives are ones that a network has, and each unknown is used and has data.
void require_supported(const Layout& layout, bool has_data);
void require_places_in_range(const Layout& layout);
/// Without data: there are enough equations, and as many conditions along each coordinate as their order asks.
void require_conditions(const Layout& layout, Report& report);

}  // namespace backsolve::pinn
