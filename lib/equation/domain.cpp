#include <backsolve/core/error.hpp>
#include <backsolve/core/random.hpp>
#include <backsolve/equation/derivative.hpp>
#include <backsolve/equation/domain.hpp>

#include <numeric>

namespace backsolve::equation {
namespace {

Expressions symbols(const std::string& coordinates) {
  Expressions list;
  for (const char name : coordinates) list.push_back(Expression::leaf(Kind::coordinate, {name}));
  return list;
}

/// Up to `count` of the points, each as far as can be from those before it.
Matrix spread_out(const Matrix& points, const Vector& widths, Index count) {
  const Matrix scaled = points * widths.cwiseInverse().asDiagonal();
  Vector distances = Vector::Constant(points.rows(), infinity);
  std::vector<Index> chosen;
  for (Index next = 0; std::ssize(chosen) < count && points.rows() > 0 && distances.maxCoeff(&next) > 1e-12;) {
    chosen.push_back(next);
    distances = distances.cwiseMin((scaled.rowwise() - scaled.row(next)).rowwise().squaredNorm());
  }
  return points(chosen, Eigen::indexing::all);
}

}  // namespace

Eigen::Array<bool, Eigen::Dynamic, 1> outside(const Problem& problem, const std::string& coordinates,
                                              const Matrix& points, double margin) {
  Vector excess = Vector::Constant(points.rows(), -infinity);
  std::vector<const double*> columns(points.cols());
  for (Index d = 0; d < points.cols(); ++d) {
    columns[d] = points.col(d).data();
    const CoordinateRange& range = problem.ranges.at(coordinates[d]);
    if (!range.periodic)
      excess = excess.array().max((range.low - points.col(d).array()).max(points.col(d).array() - range.high) /
                                  range.width());
  }
  for (const Expression& region : problem.regions) {
    // A level over its steepness is about a distance.
    Expression steepness;
    for (const Expression& symbol : symbols(coordinates))
      steepness = steepness + pow(partial_derivative(region, symbol) * problem.ranges.at(symbol.name()[0]).width(), 2);
    Vector distances(points.rows());
    Evaluator({region / function("sqrt", steepness + 1e-300)}, symbols(coordinates), {})
        .run(columns, {}, points.rows(), std::array{distances.data()});
    excess = excess.cwiseMax(distances);
  }
  return excess.array() > margin;
}

Domain::Domain(const Problem& problem, const std::string& coordinates, const std::vector<Interval>& seen)
    : coordinates_(coordinates),
      region_count_(problem.regions.size()),
      regions_(problem.regions, {}, symbols(coordinates)) {
  for (std::size_t d = 0; d < coordinates.size(); ++d) {
    CoordinateRange range{seen[d]};
    for (const Condition& condition : problem.conditions) {
      if (condition.place.contains(coordinates[d])) range.include(condition.place.at(coordinates[d]));
    }
    ranges_.push_back(problem.ranges.contains(coordinates[d]) ? problem.ranges.at(coordinates[d]) : range);
    if (!(ranges_[d].width() > 0))
      fail("the data has only one {0}; give its range with '{0} in [A, B]'", coordinates[d]);
  }
}

bool Domain::contains(const Vector& point) const {
  if (region_count_ == 0) return true;
  const std::vector<double> levels = evaluate_scalars(regions_, region_count_, {point.data(), coordinates_.size()});
  return std::ranges::all_of(levels, [](double level) { return level <= 0; });
}

Matrix Domain::scatter(const std::map<char, double>& place, Index count, std::size_t draw) const {
  // The additive recurrence on the powers of the root of x^(d+1) = x + 1, which generalises the golden ratio.
  const std::size_t free = coordinates_.size() - place.size();
  double root = 2;
  for (int i = 0; i < 60; ++i) root = std::pow(1 + root, 1 / static_cast<double>(free + 1));
  const double overhang = 0.25 * std::pow(static_cast<double>(count), -1 / std::max(1.0, static_cast<double>(free)));
  if (free == 0) count = 1;
  Matrix points(count, coordinates_.size());
  Vector point(coordinates_.size());
  Vector increments = Vector::Zero(point.size());
  double increment = 1;
  for (Index d = 0; d < point.size(); ++d) {
    if (place.contains(coordinates_[d])) {
      point[d] = place.at(coordinates_[d]);
    } else {
      increments[d] = increment /= root;
    }
  }
  Index found = 0;
  for (Index trial = 0; found < count && trial < 2000 * std::min(count, 100 + found); ++trial) {
    for (Index d = 0; d < point.size(); ++d) {
      if (increments[d] == 0) continue;
      const double turns = 0.5 + increments[d] * static_cast<double>(trial + 100'003 * static_cast<Index>(draw));
      const double unit = turns - static_cast<double>(static_cast<Index>(turns));
      point[d] =
          std::lerp(ranges_[d].low, ranges_[d].high, std::clamp(std::lerp(-overhang, 1 + overhang, unit), 0.0, 1.0));
    }
    if (free == 0 || contains(point)) points.row(found++) = point;
  }
  if (found == 0) fail("no point lies inside the regions; check the ranges and the 'inside' statements");
  return points.topRows(found);
}

Matrix Domain::interior(Index count, std::size_t draw) const { return scatter({}, count, draw); }

Vector Domain::outwards(const Vector& point, const Vector& reach, std::size_t region) const {
  const auto level = [&](const Vector& at) {
    return evaluate_scalars(regions_, region_count_, {at.data(), coordinates_.size()})[region];
  };
  Vector direction(point.size());
  for (Index d = 0; d < point.size(); ++d) {
    const Vector step = 1e-6 * reach[d] * Vector::Unit(point.size(), d);
    direction[d] = reach[d] * (level(point + step) - level(point - step));
  }
  return direction;
}

bool Domain::walk_out(Vector& point, const Vector& direction, bool to_edge) const {
  double reach = infinity;
  Index side = 0;
  for (Index d = 0; d < point.size(); ++d) {
    const double to_face = ((direction[d] > 0 ? ranges_[d].high : ranges_[d].low) - point[d]) / direction[d];
    if (direction[d] != 0 && to_face < reach) std::tie(reach, side) = std::pair(to_face, d);
  }
  constexpr int strides = 64;  // short enough not to step over a hole
  for (int stride = 1; stride <= strides && region_count_ > 0; ++stride) {
    Interval gap{reach * (stride - 1) / strides, reach * stride / strides};
    if (contains(point + gap.high * direction)) continue;
    for (int i = 0; i < 50; ++i) {
      const double middle = std::midpoint(gap.low, gap.high);
      (contains(point + middle * direction) ? gap.low : gap.high) = middle;
    }
    point += gap.low * direction;
    return true;
  }
  point += reach * direction;
  point[side] = direction[side] > 0 ? ranges_[side].high : ranges_[side].low;
  return !ranges_[side].periodic && !to_edge;
}

Vector Domain::widths() const {
  Vector all(ranges_.size());
  std::ranges::transform(ranges_, all.begin(), &Interval::width);
  return all;
}

Vector Domain::movable(const Condition& condition) const {
  Vector all(coordinates_.size());
  std::ranges::transform(coordinates_, all.begin(),
                         [&](char name) { return is_space(name) && !condition.place.contains(name) ? 1 : 0; });
  if (all.sum() == 0) fail("'{}' has no boundary, which is one in x, y or z", printable(condition.text));
  return all;
}

Index Domain::count_at(const Condition& condition, Index interior_count) const {
  const double free =
      static_cast<double>(coordinates_.size() - condition.place.size()) - (condition.on_boundary ? 1 : 0);
  const double per_face =
      std::pow(static_cast<double>(interior_count), free / static_cast<double>(coordinates_.size()));
  return static_cast<Index>((condition.on_boundary ? 2 * movable(condition).sum() : 1) * per_face *
                            (free == 1 ? 1.5 : 1));
}

Matrix Domain::scattered_at(const Condition& condition, Index count, std::size_t draw) const {
  Matrix points = scatter(condition.place, count, draw);
  if (!condition.on_boundary) return points;
  const Vector reach = widths().cwiseProduct(movable(condition));
  Random random(draw, "boundary");
  Index found = 0;
  for (Index i = 0; i < points.rows(); ++i) {
    Vector point = points.row(i);
    Vector direction = reach;
    for (double& part : direction) part *= random.normal();
    // Every other ray aims at an edge, since a small hole would get few.
    if (region_count_ > 0 && (i % 2 == 1 || condition.on_edge)) {
      const Vector aimed = outwards(point, reach, static_cast<std::size_t>(i / 2) % region_count_);
      if (aimed.allFinite() && !aimed.isZero(0)) direction = aimed;
    }
    if (walk_out(point, direction, condition.on_edge)) points.row(found++) = point;
  }
  if (found == 0)
    fail("'{}' has no {}", printable(condition.text),
         condition.on_edge ? "edge within the ranges" : "boundary, since space is periodic");
  return points.topRows(found);
}

Matrix Domain::at(const Condition& condition, Index interior_count) const {
  const Index count = count_at(condition, interior_count);
  return spread_out(scattered_at(condition, condition.on_boundary ? 12 * count + 20 : count, 0), widths(), count);
}

}  // namespace backsolve::equation
