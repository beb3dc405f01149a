#include <backsolve/equation/complex.hpp>
#include <backsolve/integrate/output_grid.hpp>

namespace backsolve::integrate {

OutputGrid::OutputGrid(const Grid& grid, const Region& region, std::vector<double> usual_times)
    : times(std::move(usual_times)) {
  Names names{"t"};
  Grid whole{{grid.find("t") != nullptr ? *grid.find("t") : GridAxis{"t", 0, 1, times.size()}}};
  for (const equation::CoordinateRange& range : region.axes) {
    names.push_back(axis_name(names.size() - 1));
    const std::size_t pieces = region.axes.size() == 1 ? 256 : 64;
    const GridAxis* given = grid.find(names.back());
    whole.axes.push_back(given != nullptr
                             ? *given
                             : GridAxis{names.back(), range.low, range.width() / static_cast<double>(pieces),
                                        pieces + (range.periodic ? 0 : 1)});
  }
  for (const GridAxis& axis : grid.axes) {
    if (!contains(names, axis.name)) fail_usage("--grid takes {}, not '{}'", join(names), printable(axis.name));
  }
  whole.axes[0].count = std::max<std::size_t>(1, whole.axes[0].count);  // the times may come later
  require_memory(96 * whole.point_count(), "the grid");
  if (grid.find("t") != nullptr) times = whole.axes[0].values();
  if (!std::ranges::is_sorted(times)) fail_usage("the times of --grid must rise");
  for (const equation::CoordinateRange& range : region.axes) {
    const auto [low, high] = std::ranges::minmax(axes.emplace_back(whole.axes[axes.size() + 1].values()));
    if (!range.periodic && std::max(range.low - low, high - range.high) > 1e-9 * range.width())
      fail_usage("--grid: {} must lie from {:.6g} to {:.6g}", names[axes.size()], range.low, range.high);
  }
}

Index OutputGrid::points() const {
  Index count = 1;
  for (const std::vector<double>& axis : axes) count *= std::ssize(axis);
  return count;
}

void OutputGrid::put(Dataset& dataset, const std::string& name, const Matrix& values) const {
  Names names{"t"};
  Shape shape{times.size()};
  dataset.put(Variable::coordinate("t", times));
  for (std::size_t axis = axes.size(); axis-- > 0;) {
    names.push_back(axis_name(axis));
    shape.push_back(axes[axis].size());
    dataset.put(Variable::coordinate(names.back(), axes[axis]));
  }
  dataset.put(Variable::of(name, names, Array::of(std::span(values.data(), values.size()), shape)));
  dataset.attributes.try_emplace("main", name);
}

void join_complex_fields(Dataset& dataset, const Names& complex_fields) {
  const auto join_parts = [&](const std::string& name, const std::string& real, const std::string& imaginary,
                              const auto& joined) {
    if (dataset.find(real) == nullptr || dataset.find(imaginary) == nullptr) return;
    const Variable part = dataset.at(real);
    std::vector<decltype(joined(0.0, 0.0))> values(part.size());
    std::ranges::transform(part.numbers(), dataset.at(imaginary).numbers(), values.begin(), joined);
    *dataset.find(real) = Variable::of(name, part.axes, Array::of(values, part.shape));
    dataset.remove(imaginary);
    if (dataset.attributes.text("main") == real) dataset.attributes["main"] = name;
  };
  for (const std::string& name : complex_fields) {
    const std::string real = equation::real_name(name);
    const std::string imaginary = equation::imaginary_name(name);
    join_parts(name, real, imaginary, [](double a, double b) { return Complex(a, b); });
    join_parts(std_name(name), std_name(real), std_name(imaginary),
               [](double a, double b) { return std::hypot(a, b); });
  }
}

}  // namespace backsolve::integrate
