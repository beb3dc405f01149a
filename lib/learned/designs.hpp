#pragma once

#include <backsolve/learned/options.hpp>

namespace backsolve::learned {

/// The design that the options ask for, or the unrolled ones among which to choose. Fails if it does not suit the
/// problem, or cannot fit into memory.
std::vector<Design> candidate_designs(const TrainOptions& options, const Problem& problem);

/// Fails on options that do not go together, before anything is read.
void check_options(const TrainOptions& options);

/// "encoder-decoder of 3 levels, 32 wide"
std::string describe_design(const Design& design);

}  // namespace backsolve::learned
