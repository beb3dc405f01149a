#pragma once

#include <backsolve/core/dataset.hpp>
#include <backsolve/core/report.hpp>
#include <backsolve/pinn/model.hpp>

namespace backsolve::pinn {

/// The measurements of one field, in a random order.
struct Observed {
  Index field = 0;
  Matrix points;
  Vector values;
  Vector weights;  ///< The typical noise over each row's own.
};

/// A problem and its data, checked against each other. Every coordinate has a range.
struct Task {
  Layout layout;
  std::vector<Observed> data;

  [[nodiscard]] Index data_rows() const;
  /// Up to about `count` of the places of the data.
  [[nodiscard]] Matrix data_points(Index count) const;
  [[nodiscard]] bool observes(Index field) const { return std::ranges::count(data, field, &Observed::field) > 0; }
};

/// Fails if the problem is outside the method, lacks a condition that no data stands in for, or does not fit the data.
Task problem_task(const std::vector<equation::Source>& sources, const std::vector<Dataset>& data, Report& report);

/// A fit with no equation. By default the target is the last column, and the inputs are the others.
Task plain_task(const std::vector<Dataset>& data, Names inputs, Names targets);

}  // namespace backsolve::pinn
