#include <backsolve/core/error.hpp>
#include <backsolve/core/parallel.hpp>
#include <backsolve/plot/backdrop.hpp>
#include <backsolve/plot/colours.hpp>

#include <Eigen/Dense>

namespace backsolve::plot {
namespace {

using Point = Eigen::Vector2d;
/// From the map's coordinates to the photograph's column and row, in homogeneous form.
using Projection = Eigen::Matrix3d;

constexpr double longest_side = 1600;

Point projected(const Projection& projection, const Point& point) {
  return (projection * point.homogeneous()).hnormalized();
}

/// Moves points to their centre, and scales them to a spread of one.
Projection normaliser(const Eigen::Matrix2Xd& points) {
  const Point centre = points.rowwise().mean();
  const double spread = (points.colwise() - centre).norm() / std::sqrt(static_cast<double>(points.cols()));
  if (!(spread > 0)) fail_usage("the points of --match coincide");
  return (Eigen::Scaling(1 / spread) * Eigen::Translation2d(-centre)).matrix();
}

/// `mirrored` if the map's y rises where the photograph's rows fall.
Projection fit_matches(std::vector<Match> matches, bool mirrored) {
  if (matches.size() == 2) {  // a third point, a quarter turn on, keeps the angles
    const Match a = matches[0];
    const Match b = matches[1];
    const double turn = mirrored ? -1 : 1;
    matches.push_back({a.x - (b.y - a.y), a.y + (b.x - a.x), a.column - turn * (b.row - a.row),
                       a.row + turn * (b.column - a.column)});
  }
  const auto count = std::ssize(matches);
  Eigen::Matrix2Xd from(2, count);
  Eigen::Matrix2Xd to(2, count);
  for (Eigen::Index k = 0; k < count; ++k) {
    from.col(k) << matches[k].x, matches[k].y;
    to.col(k) << matches[k].column, matches[k].row;
  }
  const Projection before = normaliser(from);
  const Projection after = normaliser(to);
  Eigen::MatrixXd equations(2 * count, 8);
  Eigen::VectorXd targets(2 * count);
  for (Eigen::Index k = 0; k < count; ++k) {
    const Point p = projected(before, from.col(k));
    const Point q = projected(after, to.col(k));
    equations.row(2 * k) << p.x(), p.y(), 1, 0, 0, 0, -q.x() * p.x(), -q.x() * p.y();
    equations.row(2 * k + 1) << 0, 0, 0, p.x(), p.y(), 1, -q.y() * p.x(), -q.y() * p.y();
    targets.segment<2>(2 * k) = q;
  }
  const Eigen::Index unknowns = count > 3 ? 8 : 6;
  Eigen::ColPivHouseholderQR<Eigen::MatrixXd> factors(equations.leftCols(unknowns));
  Eigen::Matrix<double, 9, 1> entries = Eigen::Matrix<double, 9, 1>::Unit(8);
  entries.head(unknowns) = factors.setThreshold(1e-3).solve(targets);
  const Projection fitted = entries.reshaped(3, 3).transpose();
  if (factors.rank() < unknowns || std::abs(fitted.determinant()) < 1e-3)
    fail_usage("the points of --match lie too nearly on one line to place the photograph; choose them far apart");
  return after.inverse() * fitted * before;
}

/// The photograph between these ends of the axes, as a panel shows them.
Projection stretched(Extent photo, Interval x, Interval y) {
  const double right = static_cast<double>(photo.columns) - 0.5;
  const double bottom = static_cast<double>(photo.rows) - 0.5;
  Projection projection;
  projection << (right + 0.5) / x.width(), 0, 0, 0, -(bottom + 0.5) / y.width(), 0, 0, 0, 1;
  projection.col(2).head<2>() = Point(-0.5, bottom) - projected(projection, {x.low, y.low});
  return projection;
}

Interval oriented(Interval range, Interval like) { return like.width() < 0 ? Interval{range.high, range.low} : range; }

Projection placement(const PhotoOptions& options, const Panel& panel, Extent photo, Report& report) {
  const Interval x = panel.x.range;
  const Interval y = panel.y.range;
  if (options.edges) return stretched(photo, oriented(options.edges->x, x), oriented(options.edges->y, y));
  if (!options.matches.empty()) {
    Projection projection = fit_matches(options.matches, x.width() * y.width() > 0);
    double worst = 0;
    for (const Match& match : options.matches) {
      worst = std::max(worst, (projected(projection, {match.x, match.y}) - Point(match.column, match.row)).norm());
      if (!(projection.row(2).dot(Point(match.x, match.y).homogeneous()) > 0))
        fail_usage("the points of --match cross over; check their order");
    }
    if (options.matches.size() > 4) report.note("the matching points agree to {:.3g} pixels of the photograph", worst);
    return projection;
  }
  const Attributes& camera = options.photograph->attributes;
  const double zoom = camera.number("zoom").value_or(0);
  if (!(zoom > 0)) {
    report.note("the photograph is stretched to the map's edges; place it with --photo-extent or --match");
    return stretched(photo, x, y);
  }
  report.note("the photograph lies as its camera says, for a map of the whole thermal picture");
  const Point size(static_cast<double>(photo.columns), static_cast<double>(photo.rows));
  const Point offset(camera.number("offset_x").value_or(0), camera.number("offset_y").value_or(0));
  const Point centre = size / 2 - Point(0.5, 0.5);
  const Eigen::Affine2d inset =
      Eigen::Translation2d(centre + offset) * Eigen::Scaling(1 / zoom) * Eigen::Translation2d(-centre);
  return inset.matrix() * stretched(photo, x, y);
}

/// The map's range, and the photograph's as far as two widths beyond.
Interval widened(Interval range, const std::vector<double>& corners) {
  const Interval own = oriented(range, range);
  Interval all = own;
  for (const double corner : corners)
    all.include(std::clamp(corner, own.low - 2 * own.width(), own.high + 2 * own.width()));
  return oriented(all, range);
}

/// Each cell is the mean of nine looks, so that a large photograph does not alias.
std::shared_ptr<const Backdrop> resampled(const Array& photograph, const Projection& projection, const Panel& panel) {
  const auto samples = photograph.values<std::uint8_t>();
  const Eigen::Array2d size(static_cast<double>(photograph.shape()[1]), static_cast<double>(photograph.shape()[0]));
  const double width = longest_side / std::max(1.0, panel.aspect);
  const Extent extent{static_cast<std::size_t>(width * panel.aspect), static_cast<std::size_t>(width)};
  auto backdrop = std::make_shared<Backdrop>(Backdrop{extent, std::vector<std::uint32_t>(extent.size())});
  const Eigen::Affine2d from_looks = Eigen::Translation2d(panel.x.range.low, panel.y.range.high) *
                                     Eigen::Scaling(panel.x.range.width() / static_cast<double>(3 * extent.columns),
                                                    -panel.y.range.width() / static_cast<double>(3 * extent.rows)) *
                                     Eigen::Translation2d(0.5, 0.5);
  const Projection to_photo = projection * from_looks.matrix();
  parallel_tasks(extent.rows, [&](std::size_t row) {
    for (std::size_t column = 0; column < extent.columns; ++column) {
      std::array<std::uint32_t, 3> sums{};
      for (std::size_t look = 0; look < 9; ++look) {
        const std::size_t y = 3 * row + look / 3;
        const Eigen::Vector3d ray =
            to_photo * Eigen::Vector3d(static_cast<double>(3 * column + look % 3), static_cast<double>(y), 1);
        const Eigen::Array2d at = ray.hnormalized().array() + 0.5;
        const bool is_inside = ray.z() > 0 && (at >= 0).all() && (at < size).all();
        const std::size_t pixel =
            is_inside ? static_cast<std::size_t>(at.y()) * photograph.shape()[1] + static_cast<std::size_t>(at.x()) : 0;
        for (std::size_t c = 0; c < 3; ++c) sums[c] += is_inside ? samples[3 * pixel + c] : 255;
      }
      backdrop->cells[row * extent.columns + column] =
          opaque | (sums[0] / 9) << 16U | (sums[1] / 9) << 8U | sums[2] / 9;
    }
  });
  return backdrop;
}

}  // namespace

Match parse_match(std::string_view text) {
  std::vector<double> numbers;
  for (const std::string& side : split(text, '=')) {
    const Names pair = split(side, ',');
    if (pair.size() == 2) numbers.insert(numbers.end(), {parse_number(pair[0]), parse_number(pair[1])});
  }
  if (numbers.size() != 4 || std::ranges::count(text, '=') != 1) fail("write X,Y=COLUMN,ROW, as in 0.2,-0.1=640,388");
  return {numbers[0], numbers[1], numbers[2], numbers[3]};
}

Edges parse_edges(std::string_view text) {
  Edges edges{Interval::none(), Interval::none()};
  const auto sides = split_assignments(text);
  for (const auto& [axis, range] : sides) {
    if (axis == "x" || axis == "y") (axis == "x" ? edges.x : edges.y) = parse_interval(range);
  }
  if (sides.size() != 2 || !(edges.x.width() > 0 && edges.y.width() > 0))
    fail("write x=LOW:HIGH,y=LOW:HIGH, as in x=-1:1,y=-0.75:0.75");
  return edges;
}

Variable as_photograph(const Dataset& picture) {
  const Variable main = picture.main();
  const Extent extent = frame_extent(main);
  if (extent.size() != main.size()) fail("a backdrop is one picture, not {}", describe(main.shape));
  const std::vector<double> values = main.numbers();
  Interval range = Interval::none();
  for (const double value : values) range.include(std::isfinite(value) ? value : missing);
  const Array greys(Type::uint8, {extent.rows, extent.columns, 3});
  const std::span<std::uint8_t> out = greys.values<std::uint8_t>();
  for (std::size_t i = 0; i < out.size(); ++i)
    out[i] = static_cast<std::uint8_t>(std::fmin(std::fmax(256 * (values[i / 3] - range.low) / range.width(), 0), 255));
  return Variable::of("photograph", {"y", "x", "colour"}, greys);
}

void add_backdrop(const PhotoOptions& options, std::vector<Panel>& panels, Report& report) {
  const bool is_placed = options.edges || !options.matches.empty();
  if (!options.photograph && is_placed) fail_usage("--photo-extent and --match place a --photo, and there is none");
  if (!options.photograph) return;
  if (options.edges && !options.matches.empty()) fail_usage("give --photo-extent or --match, not both");
  if (options.matches.size() == 1) fail_usage("one --match cannot place the photograph; give two to four");
  if (!panels[0].map) fail("it is drawn as curves, and only a map can lie over a photograph");
  const Array photograph = options.photograph->read();
  const Extent photo{photograph.shape()[0], photograph.shape()[1]};
  const Panel plain{"", panels[0].x, panels[0].y, panels[0].aspect, {}, {}};
  const Projection projection = placement(options, plain, photo, report);
  std::array<std::vector<double>, 2> corners;
  for (const std::size_t corner : {0, 1, 2, 3}) {
    const Eigen::Vector3d ray =
        projection.inverse() * Eigen::Vector3d(static_cast<double>(corner % 2 * photo.columns) - 0.5,
                                               static_cast<double>(corner < 2 ? 0 : photo.rows) - 0.5, 1);
    for (const int axis : {0, 1}) corners.at(axis).push_back(ray[axis] / std::max(ray.z(), 1e-12));
  }
  Panel wide = plain;
  wide.x.range = widened(plain.x.range, corners[0]);
  wide.y.range = widened(plain.y.range, corners[1]);
  wide.aspect = std::clamp(
      plain.aspect * wide.y.range.width() / plain.y.range.width() * plain.x.range.width() / wide.x.range.width(), 0.1,
      3.0);
  const auto backdrop = resampled(photograph, projection, wide);
  for (Panel& panel : panels) {
    panel.map->underlay = {backdrop, plain.x.range, plain.y.range, options.opacity};
    panel.x = wide.x;
    panel.y = wide.y;
    panel.aspect = wide.aspect;
  }
}

}  // namespace backsolve::plot
