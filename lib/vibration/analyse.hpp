#pragma once

#include <backsolve/core/report.hpp>
#include <backsolve/vibration/options.hpp>

namespace backsolve::vibration {

/// The analysis that the options name. With several channels, its variables gain `channel` as their first axis.
Dataset analyse(const Dataset& input, const Options& options, Report& report);

/// Fails on options that do not go together.
void check_options(const Options& options);

}  // namespace backsolve::vibration
