#pragma once

#include <backsolve/core/report.hpp>
#include <backsolve/integrate/discretisation.hpp>

namespace backsolve::integrate {

/// Steps of a length that adapts: a few of them are checked against twice as many.
class Stepper {
 public:
  /// No step crosses one of the `events`, which must outlive it.
  Stepper(Discretisation& space, Vector start, const Interval& times, double tolerance,
          std::span<const Interval> events);

  /// False if the solution blew up or the work ran out.
  bool advance_to(double goal, Matrix* tangents = nullptr);
  [[nodiscard]] bool exhausted() const;

  Vector state;
  double time;
  std::size_t steps = 0;

 private:
  bool step_to(double goal, Matrix* tangents);
  /// The worst component's error over what is allowed.
  double excess(const Vector& coarse, const Vector& fine);

  Discretisation& space_;
  std::span<const Interval> events_;  // those to come
  double span_;
  double tolerance_;
  double step_;
  Matrix means_;  // each component's first mean, as a part
  Vector sizes_;  // the largest variation of each component so far
};

/// An initial-value problem, and where its solution is wanted.
struct Course {
  const Evolution& evolution;
  const Region& region;
  std::vector<PeriodicBox> boxes;  ///< None for a mesh.
  double start;
  std::vector<double> times;
  Discretisation::Axes axes;
  double tolerance;
  /// The first state, or nothing if the discretisation is too coarse to be worth trying.
  std::function<std::optional<Vector>(Discretisation&, bool is_last)> initial;
  double bearable = 0;  ///< An error at which to stop, if refining has ceased to pay.
};

struct Solution {
  std::vector<Matrix> values;  ///< For each component, and then a pressure: (points of the grid, times).
  std::shared_ptr<Discretisation> space;
  std::size_t size = 0;  ///< As for `discretise`.
  Vector state;          ///< At the last time.
  double step_tolerance = 0;
  std::size_t steps = 0;
};

struct Refinement {
  std::vector<Interval> events;
  Solution finest;
  Solution before;
  double error = infinity;  ///< Between the two, beside each field's range.
};

/// Solves at ever finer resolutions and with shorter steps, until two solutions agree or the limits are reached. Fails
/// if the solution blows up.
Refinement refine(const Course& course, const Report& report);

}  // namespace backsolve::integrate
