#pragma once

#include <backsolve/integrate/evolution.hpp>

namespace backsolve::integrate {

/// The times at which a formula of t alone, within the equations or the conditions, changes its sign: there a source
/// may jump, bend or peak, however briefly. Each is a narrow bracket, and they come in order.
std::vector<Interval> find_events(const Evolution& evolution, const Interval& times);

}  // namespace backsolve::integrate
