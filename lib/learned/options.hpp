#pragma once

#include <backsolve/inverse/scales.hpp>
#include <backsolve/learned/measurements.hpp>
#include <backsolve/learned/model.hpp>

namespace backsolve::learned {

/// What the user gives and says. What is left open follows from the data.
struct TrainOptions {
  std::optional<Dataset> data;
  std::optional<Dataset> truth;
  std::optional<Variable> labels;

  // H, over what the data's model says.
  std::optional<Variable> matrix;
  std::optional<Dataset> map;  ///< From a beamformer, whose point-spread it is.
  std::optional<inverse::Psf> psf;
  std::optional<inverse::Boundary> boundary;
  std::optional<std::size_t> upsample;

  bool is_unrolled = false;
  std::optional<Structure> structure;
  std::optional<std::size_t> layers;
  std::optional<std::size_t> width;
  bool dense = false;

  // The classical solution that it starts as.
  std::optional<inverse::Derivative> prior;
  inverse::KnownScales known;
  std::optional<double> lambda;
  std::optional<bool> is_non_negative;

  // Pairs that an unrolled network makes for itself.
  std::optional<double> density;
  std::optional<double> snr;  ///< In decibels.

  CameraOptions camera;
  std::map<double, double> emissivities;  ///< By label.

  std::optional<double> max_seconds;
  std::optional<std::size_t> iterations;
  std::optional<double> epochs;
  std::optional<std::size_t> batch;
  std::optional<double> learning_rate;
  std::optional<double> validation;  ///< The share of the pairs.
  std::uint64_t seed = 0;
};

}  // namespace backsolve::learned
