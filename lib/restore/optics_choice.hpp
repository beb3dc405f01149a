#pragma once

#include <backsolve/restore/deconvolve.hpp>

namespace backsolve::restore {

/// The optics of the input's model under the options.
inverse::Optics stated_optics(const Dataset& input, Extent picture, const OperatorOptions& options);

/// Adds the blur and the shifts that the options leave to the `frames`, which are (frame, y, x). Where those cannot
/// tell, the report gets a doubt.
void complete_optics(const Variable& frames, const OperatorOptions& options, Pictures& pictures, Report& report);

/// A table with the columns x and y, or with two columns alone, and a row for each frame.
std::vector<inverse::Shift> read_shifts(const Dataset& table);

}  // namespace backsolve::restore
