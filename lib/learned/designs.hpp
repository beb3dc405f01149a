#pragma once

#include <backsolve/learned/options.hpp>

namespace backsolve::learned {

/// The design that the options ask for, or the unrolled ones among which to choose. Fails if it does not suit the
/// problem, or cannot fit into memory.
std::vector<Design> candidate_designs(const TrainOptions& options, const Problem& problem);

/// What is wrong with its layers or width; empty if nothing is.
std::string design_fault(const Design& design);

/// Fails on options that do not go together, before anything is read.
void check_options(const TrainOptions& options);

/// "encoder-decoder of 3 levels"
std::string describe_design(const Design& design);

}  // namespace backsolve::learned
