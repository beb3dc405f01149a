#include <backsolve/equation/derivative.hpp>
#include <backsolve/integrate/region.hpp>

#include <algorithm>

namespace backsolve::integrate {
namespace {

using equation::Expression;

/// The first component of the field that a component belongs to.
std::size_t field_of(const Evolution& evolution, std::size_t component) {
  return component - evolution.components[component].axes().size();
}

/// The highest derivative along an axis that the equations take of a field: in its own, or in any.
int order_of(const Evolution& evolution, std::size_t field, std::size_t axis, bool in_own) {
  int order = 0;
  for (std::size_t c = 0; c < evolution.rates.size(); ++c) {
    for (const Jet& jet : evolution.jets) {
      if (field_of(evolution, jet.component) == field && (!in_own || field_of(evolution, c) == field) &&
          holds(evolution.rates[c], {jet.leaf}))
        order = std::max(order, jet.orders.at(axis));
    }
  }
  return order;
}

/// The conditions that a field needs along an axis. Where no field has a derivative in its own equation, as with the
/// parts of Schrödinger's, those in the others count.
int needed(const Evolution& evolution, std::size_t field, std::size_t axis) {
  bool has_own = false;
  for (std::size_t c = 0; c < evolution.components.size(); ++c) has_own |= order_of(evolution, c, axis, true) > 0;
  return order_of(evolution, field, axis, has_own);
}

}  // namespace

Region::Region(const Evolution& evolution, const std::vector<Interval>& seen) {
  const equation::Problem& problem = evolution.problem;
  for (std::size_t axis = 0; axis < evolution.dimensions; ++axis) {
    const char name = axis_name(axis)[0];
    equation::CoordinateRange range{seen.empty() ? Interval::none() : seen[axis]};
    for (const equation::Condition& condition : problem.conditions) {
      if (condition.place.contains(name)) range.include(condition.place.at(name));
    }
    axes.push_back(problem.ranges.contains(name) ? problem.ranges.at(name) : range);
    if (!(axes[axis].width() > 0)) fail("{0} needs a range, as in '{0} in [0, 1]' or '{0} in [0, 1] periodic'", name);
  }
  std::vector<equation::Condition> conditions = problem.conditions;
  conditions.insert(conditions.end(), evolution.implied_conditions.begin(), evolution.implied_conditions.end());
  for (const equation::Condition& condition : conditions) {
    const Jet* highest = nullptr;
    for (const Jet& jet : evolution.jets) {
      const auto total = [](const Jet& of) { return of.orders[0] + of.orders[1]; };
      if (holds(condition.residual, {jet.leaf}) && (highest == nullptr || total(jet) > total(*highest))) highest = &jet;
    }
    if (condition.place.contains('t') || highest == nullptr) continue;
    const std::size_t before = walls.size();
    for (std::size_t side = 0; side < 2 * axes.size() && condition.place.size() == (condition.on_boundary ? 0 : 1);
         ++side) {
      const equation::CoordinateRange& range = axes[side / 2];
      const auto place = condition.place.find(axis_name(side / 2)[0]);
      const bool is_here = condition.on_boundary ||
                           (place != condition.place.end() &&
                            std::abs(place->second - (side % 2 == 0 ? range.low : range.high)) <= 1e-9 * range.width());
      if (is_here && !range.periodic)
        walls.push_back({side / 2, side % 2 == 1, highest->component, condition.residual,
                         &condition - conditions.data() >= std::ssize(problem.conditions)});
    }
    if (walls.size() == before)
      fail("there is no place for the condition '{}': it must be at an end of a range that is not periodic",
           printable(condition.text));
  }
}

bool Region::is_periodic() const {
  return !axes.empty() && std::ranges::all_of(axes, &equation::CoordinateRange::periodic);
}

std::vector<Wall> Region::open_walls(const Evolution& evolution) const {
  std::vector<Wall> open;
  for (std::size_t side = 0; side < 2 * axes.size(); ++side) {
    for (std::size_t field = 0; field < evolution.components.size() && !axes[side / 2].periodic; ++field) {
      const auto stated = std::ranges::count_if(walls, [&](const Wall& wall) {
        return !wall.is_implied && 2 * wall.axis + (wall.is_high ? 1 : 0) == side &&
               field_of(evolution, wall.component) == field;
      });
      for (auto order = stated; order < needed(evolution, field, side / 2) / 2; ++order) {
        open.push_back({side / 2, side % 2 == 1, field,
                        Expression::leaf(equation::Kind::field, evolution.components[field].name(),
                                         std::string(order, axis_name(side / 2)[0]))});
      }
    }
  }
  return open;
}

void Region::require_walls(const Evolution& evolution) const {
  if (evolution.needs_waves() && !is_periodic())
    out_of_reach(
        "a pressure, a fractional derivative or a term such as u_xxt needs periodic space, as in 'x in [0, 1] "
        "periodic'");
  for (const Wall& wall : open_walls(evolution)) {
    fail("{0} needs a condition at {1} = {2:.6g}, as in '{3} = 0 at {1} = {2:.6g}'; or make {1} periodic",
         wall.residual.name(), axis_name(wall.axis), wall.is_high ? axes[wall.axis].high : axes[wall.axis].low,
         wall.residual.text());
  }
  for (std::size_t axis = 0; axis < axes.size(); ++axis) {
    int least = 0;
    int most = 0;
    for (std::size_t field = 0; field < evolution.components.size(); ++field) {
      least += needed(evolution, field, axis);
      most += order_of(evolution, field, axis, false);
    }
    const auto count =
        std::ranges::count_if(walls, [&](const Wall& wall) { return wall.axis == axis && !wall.is_implied; });
    if (!axes[axis].periodic && (count < least || count > most))
      fail("the equations need {} at the ends of {}, and there are {}; or make it periodic",
           counted(count < least ? least : most, "condition"), axis_name(axis), count);
  }
}

Matrix Region::evaluate(const equation::Expressions& formulas, Matrix points, double time) const {
  equation::Expressions coordinates;
  std::vector<const double*> arrays;
  for (Index axis = 0; axis < points.cols(); ++axis) {
    const equation::CoordinateRange& range = axes[axis];
    if (range.periodic)
      points.col(axis).array() -= range.width() * ((points.col(axis).array() - range.low) / range.width()).floor();
    coordinates.push_back(equation::Expression::leaf(equation::Kind::coordinate, axis_name(axis)));
    arrays.push_back(points.col(axis).data());
  }
  Matrix all(points.rows(), formulas.size());
  std::vector<double*> results;
  for (auto column : all.colwise()) results.push_back(column.data());
  equation::Evaluator(formulas, coordinates, {equation::Expression::leaf(equation::Kind::coordinate, "t")})
      .run(arrays, {&time, 1}, points.rows(), results);
  return all;
}

}  // namespace backsolve::integrate
