#pragma once

#include <backsolve/core/points.hpp>
#include <backsolve/core/report.hpp>
#include <backsolve/pinn/model.hpp>

namespace backsolve::pinn {

struct ApplyOptions {
  Names derivatives;  ///< `u_xx`, or `x,x` for that of every field.
  bool residual = false;
  std::string function;  ///< Give this unknown function alone, at the columns of its arguments.
};

/// The fields and the learned functions at the rows of a table, beside its other columns. The values are computed as
/// they are read, and are NaN outside the problem's domain.
Dataset apply(const Model& model, const Dataset& input, const ApplyOptions& options, Report& report);
Dataset apply(const Model& model, const Grid& given, const ApplyOptions& options, Report& report);

}  // namespace backsolve::pinn
