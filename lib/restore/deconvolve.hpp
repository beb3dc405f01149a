#pragma once

#include <backsolve/core/report.hpp>
#include <backsolve/inverse/psf.hpp>
#include <backsolve/restore/method.hpp>

namespace backsolve::restore {

struct DeconvolveOptions {
  std::optional<inverse::Psf> psf;
  std::optional<inverse::Boundary> boundary;
  std::optional<Variable> matrix;
  Method method;
};

/// Minimises ‖g − H f‖² + λ R(f) for each frame, sample or frequency of the input. H is the matrix or the point-spread
/// function of the options, or else what the input's model describes; the stages that it undoes leave the model.
Dataset deconvolve(const Dataset& input, const DeconvolveOptions& options, Report& report);

// The three kinds of problem.
Dataset deconvolve_pictures(const Dataset& input, const DeconvolveOptions& options, Report& report);
Dataset deconvolve_source_maps(const Dataset& input, const Method& method, Report& report);
Dataset solve_with_matrix(const Dataset& input, const Variable& matrix, const Method& method, Report& report);

}  // namespace backsolve::restore
