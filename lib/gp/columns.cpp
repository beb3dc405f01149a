#include <backsolve/core/error.hpp>
#include <backsolve/core/table.hpp>
#include <backsolve/core/units.hpp>
#include <backsolve/gp/columns.hpp>
#include <backsolve/gp/linear_system.hpp>

#include <set>

namespace backsolve::gp {
namespace {

constexpr std::size_t most_levels = 12;
constexpr std::size_t most_inputs = 500;

/// The columns that can be inputs or targets.
Names candidates(const Dataset& table, const std::string& fidelity) {
  Names names;
  for (const Variable& column : table.variables) {
    if (column.rank() == 1 && !table.is_spread(column) && column.name != fidelity) names.push_back(column.name);
  }
  return names;
}

Names levels_in(const Variable& column) {
  std::set<double> values;
  column.for_each_slab([&](std::size_t /*first*/, const Array& slab) {
    for (const double value : slab.numbers()) {
      if (!std::isnan(value) && values.insert(value).second && values.size() > most_levels)
        fail("'{}' has more than {} values, which is too many for levels of fidelity", printable(column.name),
             most_levels);
    }
  });
  if (values.empty()) fail("'{}' is empty in every row", printable(column.name));
  Names levels;
  for (const double value : values) levels.push_back(level_name(value));
  return levels;
}

void choose_for_regression(const Dataset& table, const ColumnOptions& options, Layout& layout) {
  Names free = candidates(table, layout.fidelity);
  if (free.size() < 2)
    fail("it needs a column for an input and one for the target, and has: {}", listing(table.names()));
  for (const std::string& name : options.inputs)
    layout.inputs.push_back(number_column(table, name, {}, "an input").name);
  Names targets = options.targets;
  if (const std::string main = table.attributes.text("main");
      targets.empty() && contains(free, main) && !contains(layout.inputs, main))
    targets = {main};
  for (auto last = free.rbegin(); targets.empty() && last != free.rend(); ++last) {
    if (!contains(layout.inputs, *last)) targets = {*last};
  }
  if (targets.empty()) fail_usage("--x leaves no column for the target");
  for (std::string& name : targets) {
    name = number_column(table, name, {}, "the target").name;
    std::erase(free, name);
  }
  if (layout.inputs.empty()) layout.inputs = free;
  if (layout.inputs.empty()) fail_usage("--y leaves no column for an input");
  Names all = targets;
  all.push_back(layout.fidelity);
  for (const std::string& name : layout.inputs) all.push_back(number_column(table, name, {}, "an input").name);
  for (const std::string& name : all) {
    if (std::ranges::count(all, name) > 1)
      fail_usage("'{}' is named twice among --x, --y and --fidelity", printable(name));
  }
  layout.fields = {targets.back()};
  if (targets.size() > most_levels) fail_usage("--y names more than {} levels", most_levels);
  if (targets.size() > 1) layout.levels = targets;
}

void choose_for_equation(const Dataset& table, const ColumnOptions& options, Layout& layout, Report& report) {
  if (!options.inputs.empty() || !options.targets.empty())
    fail_usage("an equation names its own columns; leave out --x and --y, and use --rename or --fidelity");
  Names unused = candidates(table, layout.fidelity);
  const Layout found = layout_for(options.problem, unused);
  std::tie(layout.inputs, layout.known, layout.fields, layout.problem) =
      std::tie(found.inputs, found.known, found.fields, found.problem);
  const LinearSystem system(layout);
  for (const std::string& name : layout.inputs)
    std::erase(unused, number_column(table, name, layout, "a coordinate").name);
  for (const std::string& name : layout.known)
    std::erase(unused, number_column(table, name, layout, "a measured input").name);
  Names hidden;
  for (const std::string& name : layout.fields) {
    if (find_column(table, name, layout) != nullptr || contains(system.problem.inputs, name)) {
      std::erase(unused, number_column(table, name, layout, "a field").name);
    } else if (!contains(system.problem.declared_fields, name)) {
      hidden.push_back(name);
    }
  }
  if (!hidden.empty() && !unused.empty()) {
    fail(
        "{0} has no column, and nothing uses {1}; check the spelling, use --rename OLD={0}, or declare 'field {0}' if "
        "it is not observed",
        hidden[0], listing(unused));
  }
  if (!unused.empty()) report.note("the equation does not use {}", listing(unused));
}

}  // namespace

Layout choose_layout(const Dataset& table, const ColumnOptions& options, Report& report) {
  Layout layout;
  if (!options.fidelity.empty()) {
    if (options.targets.size() > 1)
      fail_usage("levels are either the values of --fidelity or the columns of --y, not both");
    const Variable& column = number_column(table, options.fidelity, {}, "the fidelity");
    layout.fidelity = column.name;
    layout.levels = levels_in(column);
  }
  if (options.problem.empty()) choose_for_regression(table, options, layout);
  if (!options.problem.empty()) choose_for_equation(table, options, layout, report);
  if (layout.inputs.size() > most_inputs)
    fail("it has {} inputs, and the limit is {}; choose with --x", layout.inputs.size(), most_inputs);
  const auto units = [&](const std::string& name) {
    const Variable* column = find_column(table, name, layout);
    return column != nullptr ? column->units() : "";
  };
  std::ranges::transform(layout.inputs, std::back_inserter(layout.input_units), units);
  std::ranges::transform(layout.fields, std::back_inserter(layout.field_units), units);
  return layout;
}

const Variable* find_column(const Dataset& table, const std::string& name, const Layout& layout) {
  Names claimed = layout.inputs;
  for (const Names* more : {&layout.fields, &layout.known}) claimed.insert(claimed.end(), more->begin(), more->end());
  return table.find_ignoring_case(name, claimed);
}

const Variable& number_column(const Dataset& table, const std::string& name, const Layout& layout,
                              const std::string& role) {
  const Variable* column = find_column(table, name, layout);
  if (column == nullptr)
    fail("there is no column '{}', which is {}; there are: {}; use --rename if it has another name", printable(name),
         role, listing(table.names()));
  if (column->type == Type::text) {
    fail("the column '{}' holds text{}, and is {}; give it as numbers, or choose other columns with --x and --y",
         printable(column->name),
         column->size() > 0 ? fmt::format(" ('{}')", printable(column->read(0, 1).text_at(0), 30)) : "", role);
  }
  return *column;
}

std::size_t table_rows(const Dataset& table) {
  const auto column = std::ranges::find(table.variables, 1, &Variable::rank);
  return column == table.variables.end() ? 1 : column->rows();
}

}  // namespace backsolve::gp
