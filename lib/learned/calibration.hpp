#pragma once

#include <backsolve/learned/pairs.hpp>

namespace backsolve::learned {

struct Calibration {
  std::string digest;        ///< Of the task, as far as its sample shows.
  bool is_explained = true;  ///< Whether g − H f is white noise, so that a mirrored pair is as true as its original.
};

/// Settles the network's units and its classical solution from a sample of the pairs. Fails if g is plainly not H f
/// plus noise.
Calibration calibrate(const TrainOptions& options, const Pairs& pairs, const Split& split, Network& network,
                      Report& report);

/// The labels that occur, and for each the emissivity that the user gave or that fits the pairs best.
void find_classes(const TrainOptions& options, const Pairs& pairs, const Split& split, Problem& problem,
                  Report& report);

}  // namespace backsolve::learned
