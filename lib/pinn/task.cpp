#include <backsolve/core/error.hpp>
#include <backsolve/core/table.hpp>
#include <backsolve/core/units.hpp>
#include <backsolve/equation/domain.hpp>
#include <backsolve/equation/measurements.hpp>
#include <backsolve/pinn/posedness.hpp>
#include <backsolve/pinn/task.hpp>

#include <fmt/ranges.h>

#include <numeric>

namespace backsolve::pinn {
namespace {

using equation::Expression;
using equation::Kind;
using equation::MeasurementReader;

constexpr std::size_t most_inputs = 26;

bool varies(const Variable& column) {
  const Array first = column.read(0, std::min(column.rows(), std::size_t{1} << 20U));
  for (std::size_t i = 1; i < first.size(); ++i) {
    if (first.text_at(i) != first.text_at(0)) return true;
  }
  return false;
}

/// Those that the problem gives a range or uses, and those along which the data varies.
std::string coordinates_of(const Layout& layout, const std::vector<Dataset>& data) {
  std::string letters;
  for (const auto& [letter, range] : layout.problem.ranges) letters += letter;
  for (const equation::Condition& condition : layout.problem.conditions) {
    for (const auto& [letter, value] : condition.place) letters += letter;
  }
  equation::Expressions formulas = layout.residuals();
  formulas.insert(formulas.end(), layout.problem.regions.begin(), layout.problem.regions.end());
  for (const Expression& formula : formulas) {
    for (const Expression& leaf : find_parts(formula, [](const Expression& part) { return part.operands().empty(); }))
      letters += leaf.kind() == Kind::coordinate ? leaf.name() : leaf.axes();
  }
  for (const Dataset& each : data) {
    for (const std::string name : {"t", "x", "y", "z"}) {
      if (!equation::names_coordinate(each.names(), name, layout.problem)) continue;
      if (is_real(each.column(name).type) && varies(each.column(name))) letters += name;
    }
  }
  std::ranges::sort(letters);
  letters.erase(std::ranges::unique(letters).begin(), letters.end());
  return letters;
}

void require_inside(const Task& task) {
  for (const Observed& each : task.data) {
    const auto is_out =
        equation::outside(task.layout.problem, task.layout.letters, each.points, 1e-4);  // for rounded places
    Index row = 0;
    if (is_out.maxCoeff(&row))
      fail("{} at ({}) = ({:.6g}) lies outside the region that the 'inside' statements give",
           task.layout.fields()[each.field], join(task.layout.inputs), fmt::join(each.points.row(row), ", "));
  }
}

/// Reads each field from all the datasets that have it.
void read_data(const std::vector<Dataset>& data, Task& task) {
  Layout& layout = task.layout;
  equation::KnownUnits units;
  Names names = layout.fields();
  std::vector<equation::Place> places;
  for (const std::string& input : layout.inputs) {
    names.push_back(input);
    places.push_back({input});
  }
  std::vector<MeasurementReader> readers;
  for (const Dataset& each : data) {
    if (const Variable* runs = each.find_ignoring_case("experiment");
        runs != nullptr && !layout.text.empty() && varies(*runs))
      fail("the column {} tells of several runs, and a network holds one; hpm-identify takes several", runs->name);
    readers.emplace_back(each, layout.problem, names, units);
  }
  Names hidden;
  for (Index f = 0; f < std::ssize(layout.fields()); ++f) {
    Observed all{f, Matrix(0, places.size()), {}, {}};
    for (MeasurementReader& reader : readers) {
      auto found = reader.read(layout.fields()[f], places);
      if (!found) continue;
      const Index count = found->values.size();
      all.points.conservativeResize(all.points.rows() + count, Eigen::NoChange);
      all.points.bottomRows(count) = found->points;
      for (Vector* column : {&all.values, &all.weights}) column->conservativeResize(all.points.rows());
      all.values.tail(count) = found->values;
      all.weights.tail(count) = found->noise.cwiseInverse();
    }
    if (all.values.size() == 0) {
      hidden.push_back(layout.fields()[f]);
      continue;
    }
    if (all.weights.hasNaN()) all.weights.setOnes();
    all.weights /= quantile(as_list(all.weights), 0.5);
    std::vector<Index> order(all.values.size());
    std::iota(order.begin(), order.end(), 0);
    Random random(0, "rows");
    for (std::size_t i = 1; i < order.size(); ++i)
      std::swap(order[i], order[static_cast<std::size_t>(random.uniform(0, static_cast<double>(i + 1)))]);
    task.data.push_back({f, all.points(order, Eigen::indexing::all), all.values(order), all.weights(order)});
  }
  for (const std::string& name : layout.inputs) layout.input_units.push_back(units[name]);
  for (const std::string& name : layout.fields()) layout.field_units.push_back(units[name]);
  for (const std::string& name : hidden) {
    if (contains(layout.problem.inputs, name) && data.empty())
      fail("the input {} is measured, and no data is given; name a file, or give a formula with 'let'", name);
    if (contains(layout.problem.inputs, name) || layout.text.empty()) MeasurementReader::lacks(data[0], name);
    const bool has_condition = std::ranges::any_of(layout.problem.conditions, [&](const equation::Condition& each) {
      return holds(each.residual, {Expression::leaf(Kind::field, name)});
    });
    for (const MeasurementReader& reader : readers) reader.allow_hidden(name, has_condition);
  }
  if (!data.empty() && task.data.empty()) fail("{} is observed in no row", layout.fields()[0]);
}

/// A coordinate without a range takes that of the data and the conditions.
void fill_ranges(Task& task) {
  Layout& layout = task.layout;
  for (Index d = 0; d < std::ssize(layout.letters); ++d) {
    const char letter = layout.letters[d];
    if (layout.problem.ranges.contains(letter)) continue;
    equation::CoordinateRange range{Interval::none()};
    for (const Observed& each : task.data) {
      for (const double value : each.points.col(d)) range.include(value);
    }
    for (const equation::Condition& condition : layout.problem.conditions) {
      if (condition.place.contains(letter)) range.include(condition.place.at(letter));
    }
    if (!(range.width() > 0) && layout.text.empty())
      fail("the column '{}' has one value; name the inputs with --x", printable(layout.inputs[d]));
    if (!(range.width() > 0)) refuse("{0} has no range; add '{0} in [A, B]'", letter);
    layout.problem.ranges[letter] = range;
  }
}

}  // namespace

Index Task::data_rows() const {
  Index count = 0;
  for (const Observed& each : data) count += each.values.size();
  return count;
}

Matrix Task::data_points(Index count) const {
  Matrix points(0, layout.letters.size());
  for (const Observed& each : data) {
    const Index own = std::min(each.points.rows(), count / std::ssize(data) + 1);
    points.conservativeResize(points.rows() + own, Eigen::NoChange);
    points.bottomRows(own) = each.points.topRows(own);
  }
  return points;
}

Task problem_task(const std::vector<equation::Source>& sources, const std::vector<Dataset>& data, Report& report) {
  Names columns;
  for (const Dataset& each : data) std::ranges::copy(each.names(), std::back_inserter(columns));
  Task task;
  Layout& layout = task.layout;
  layout.problem = network_problem(sources, columns);
  layout.text = equation::joined_text(sources);
  require_supported(layout, !data.empty());
  layout.letters = coordinates_of(layout, data);
  if (layout.letters.empty()) refuse("the problem has no coordinate; add a range, as in 'x in [0, 1]'");
  if (layout.letters.size() > most_inputs) refuse("a network has up to {} inputs", most_inputs);
  for (const char letter : layout.letters) layout.inputs.emplace_back(1, letter);
  read_data(data, task);
  fill_ranges(task);
  require_inside(task);
  require_places_in_range(layout);
  if (data.empty()) require_conditions(layout, report);
  if (const Index unknowns = std::ssize(layout.problem.unknowns); unknowns > 0 && task.data_rows() <= unknowns)
    fail("{} cannot give {} and their errors", counted(task.data_rows(), "observation"),
         counted(unknowns, "coefficient"));
  return task;
}

Task plain_task(const std::vector<Dataset>& data, Names inputs, Names targets) {
  const Dataset table = as_table(data[0]);
  Names columns;
  for (const Variable& each : table.variables) {
    if (each.rank() == 1 && !table.is_spread(each)) columns.push_back(each.name);
  }
  if (columns.size() < 2) fail("a fit needs a column to predict, and one to predict it from");
  for (Names* list : {&inputs, &targets}) {
    for (std::string& name : *list) {
      if (table.find_ignoring_case(name) == nullptr) MeasurementReader::lacks(table, name);
      name = table.find_ignoring_case(name)->name;
      if (std::erase(columns, name) == 0)
        fail_usage("'{}' is named twice, or is not a column of values", printable(name));
    }
  }
  const std::string main = table.attributes.text("main");
  if (targets.empty() && !columns.empty()) targets = {contains(columns, main) ? main : columns.back()};
  std::erase_if(columns, [&](const std::string& name) { return contains(targets, name); });
  Task task;
  Layout& layout = task.layout;
  layout.inputs = inputs.empty() ? columns : inputs;
  layout.problem.fields = targets;
  if (targets.empty() || layout.inputs.empty()) fail_usage("--x and --y leave no column for each other");
  if (layout.inputs.size() > most_inputs) fail("a network has up to {} inputs; choose them with --x", most_inputs);
  for (std::size_t d = 0; d < layout.inputs.size(); ++d) layout.letters += static_cast<char>('a' + d);
  read_data(data, task);
  if (task.data_rows() < 3) fail("{} are too few", counted(task.data_rows(), "observation"));
  fill_ranges(task);
  return task;
}

}  // namespace backsolve::pinn
