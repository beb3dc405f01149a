#include <backsolve/integrate/events.hpp>
#include <backsolve/integrate/refinement.hpp>
#include <backsolve/integrate/resolution.hpp>

namespace backsolve::integrate {
namespace {

constexpr double most_work = 3e9;  // steps times the size of a state in one solution: a few minutes

std::vector<std::size_t> sizes_for(const Course& course) {
  if (course.axes.empty()) return std::vector<std::size_t>(7, 1);
  if (course.boxes.size() == 1) return {42, 84, 168, 336, 672, 1344, 2688, 5376, 10752};
  if (course.boxes.size() == 2) return {11, 22, 32, 43, 64, 86, 128, 171, 256};
  if (course.axes.size() == 1) return {17, 33, 65, 129, 257, 513, 769, 1153, 1729, 2593, 4097, 8193};
  return {13, 19, 27, 39, 57, 81};
}

/// Nothing if it blew up, at `stepper`'s time.
std::optional<std::vector<Matrix>> solve(const Course& course, Discretisation& space, Stepper& stepper) {
  const Index components = std::ssize(course.evolution.components);
  std::vector<Matrix> values(components + (course.evolution.pressure ? 1 : 0));
  for (Index row = 0; row < std::ssize(course.times); ++row) {
    if (!stepper.advance_to(course.times[row])) return std::nullopt;
    Matrix parts(space.size(), values.size());
    parts.leftCols(components) = stepper.state.reshaped(space.size(), components);
    if (course.evolution.pressure) parts.rightCols(1) = space.pressure(stepper.state, stepper.time);
    for (Index c = 0; c < parts.cols(); ++c) {
      const Matrix here = space.read_grid(parts.col(c), course.axes);
      values[c].resize(here.rows(), std::ssize(course.times));
      values[c].col(row) = here;
    }
  }
  return values;
}

/// The largest difference in any field after the start, beside that field's variation.
double disagreement(const Course& course, const Solution& a, const Solution& b) {
  const Index later = std::ssize(course.times) - (course.times[0] == course.start ? 1 : 0);
  const auto range_of = [&](std::size_t c) {
    return std::max(a.values[c].maxCoeff() - a.values[c].minCoeff(), 1e-6 * a.values[c].cwiseAbs().maxCoeff());
  };
  double worst = 0;
  for (std::size_t c = 0; c < course.evolution.components.size() && later > 0; ++c) {
    const equation::Expression& field = course.evolution.components[c];
    if (!field.axes().empty()) continue;
    double size = std::max(range_of(c), std::numeric_limits<double>::min());
    // One point at one time has no range, and the parts of a complex field or a velocity have one together.
    if (a.values[c].size() == 1) size = std::max(size, std::abs(a.values[c](0, 0)));
    for (std::size_t other = 0; other < course.evolution.components.size(); ++other) {
      if (course.evolution.pressure || !course.evolution.problem.complex_fields.empty())
        size = std::max(size, 1e-3 * range_of(other));
    }
    worst = std::max(worst, (a.values[c] - b.values[c]).rightCols(later).cwiseAbs().maxCoeff() / size);
  }
  return worst;
}

}  // namespace

Stepper::Stepper(Discretisation& space, Vector start, const Interval& times, double tolerance,
                 std::span<const Interval> events)
    : state(std::move(start)),
      time(times.low),
      space_(space),
      events_(events),
      span_(times.width()),
      tolerance_(tolerance),
      step_(span_ / 100) {
  const Vector one = space.from_values(Vector::Ones(space.nodes().rows()));
  means_ = one * (one.transpose() * state.reshaped(space.size(), state.size() / space.size())) / one.squaredNorm();
  sizes_.setZero(means_.cols());
}

bool Stepper::exhausted() const {
  return 3 * static_cast<double>(steps) * static_cast<double>(state.size() + 200) > most_work;
}

double Stepper::excess(const Vector& coarse, const Vector& fine) {
  double worst = 0;
  for (Index c = 0; c < sizes_.size(); ++c) {
    const auto part = [&](const Vector& all) { return all.segment(c * space_.size(), space_.size()); };
    const double error = (part(fine) - part(coarse)).norm();
    const double size = (part(fine) - means_.col(c)).norm() + 1e-5 * means_.col(c).norm();
    if (!std::isfinite(error + size)) return infinity;
    if (error < 0.1 * size) sizes_[c] = std::max(sizes_[c], size);
    // A component that is nothing but rounding errors has no size to be measured by.
    if (error > 1e-15 * fine.norm()) worst = std::max(worst, error / std::max(size, sizes_[c]) / tolerance_);
  }
  return worst;
}

bool Stepper::advance_to(double goal, Matrix* tangents) {
  for (; !events_.empty() && events_[0].low < goal; events_ = events_.subspan(1)) {
    if (!step_to(events_[0].low, tangents)) return false;
    time = std::max(time, events_[0].high);
  }
  return step_to(goal, tangents);
}

bool Stepper::step_to(double goal, Matrix* tangents) {
  while (time < goal - 1e-12 * span_) {
    if (step_ < 1e-13 * span_ || exhausted()) return false;
    const double pieces = std::max(1.0, std::ceil((goal - time) / step_ - 1e-9));
    const double step = (goal - time) / pieces;
    const auto count = static_cast<std::size_t>(std::min(pieces, steps == 0 ? 1.0 : 6.0));
    const double interval = step * static_cast<double>(count);
    Vector coarse = state;
    Vector fine = state;
    Matrix columns = tangents != nullptr ? *tangents : Matrix();
    const TangentRun run{columns, count};
    const bool is_solved = space_.advance(coarse, time, interval, count, nullptr) &&
                           space_.advance(fine, time, interval, 2 * count, columns.size() > 0 ? &run : nullptr);
    const double ratio = is_solved ? excess(coarse, fine) / std::sqrt(static_cast<double>(count)) : infinity;
    steps += count;
    // A step that stays as it is keeps its factors.
    const double change = std::clamp(0.85 * std::pow(ratio, -0.2), 0.2, 4.0);
    step_ = ratio <= 1 && change < 1.3 ? step * std::min(1.0, change / 0.9) : step * change;
    if (ratio > 1) continue;
    state = std::move(fine);
    if (tangents != nullptr) *tangents = std::move(columns);
    time = static_cast<double>(count) == pieces ? goal : time + interval;
  }
  return true;
}

Refinement refine(const Course& course, const Report& report) {
  Refinement result;
  const Interval times{course.start, course.times.back()};
  const std::vector<Interval> events = find_events(course.evolution, times);
  double step_tolerance = course.tolerance;
  double last_failure = missing;
  double earlier_error = infinity;
  const std::vector<std::size_t> sizes = sizes_for(course);
  for (std::size_t i = 0; i < sizes.size() && result.error > course.tolerance; ++i) {
    const std::shared_ptr<Discretisation> space = discretise(course.evolution, course.region, course.boxes, sizes[i]);
    const bool is_last = i + 2 >= sizes.size();
    if (!is_last && !resolves_rates(*space, course.region, course.evolution, times)) continue;
    const std::optional<Vector> first = course.initial(*space, is_last);
    if (!first) continue;
    space->set_drive({});
    Stepper stepper(*space, *first, times, std::max(step_tolerance, 1e-13), events);
    const auto values = solve(course, *space, stepper);
    if (values) {
      result.before =
          std::exchange(result.finest, {*values, space, sizes[i], stepper.state, step_tolerance, stepper.steps});
      earlier_error = result.error;
      result.error = result.before.space ? disagreement(course, result.finest, result.before) : infinity;
      // While space is far from resolved, shorter steps would be wasted.
      if (!std::isfinite(result.error) || result.error < 100 * course.tolerance || course.axes.empty() ||
          stepper.steps > 1000)
        step_tolerance /= 8;
    }
    report.detail("size {}: {} steps to t = {:.6g}, change {:.3g}", sizes[i], stepper.steps, stepper.time,
                  result.error);
    if (values && result.error < course.bearable && result.error > earlier_error / 2) break;
    if (values) continue;
    if (stepper.exhausted() && result.finest.space) break;
    if (stepper.exhausted())
      fail("the problem is too stiff or too long: {} steps reach only t = {:.6g}", stepper.steps, stepper.time);
    // Too coarse a grid can make a solution blow up that does not; a real blow-up stays where it is.
    const double earlier = std::exchange(last_failure, stepper.time) - course.start;
    const double now = stepper.time - course.start;
    result = {};
    if (now <= 1.01 * earlier && (!course.boxes.empty() || now >= 0.99 * earlier || i >= 6)) break;
  }
  if (!result.finest.space)
    fail("the solution blows up or stops being real near t = {:.4g}; check the signs, or end before then",
         last_failure);
  result.events = events;
  return result;
}

}  // namespace backsolve::integrate
