#include <backsolve/core/table.hpp>
#include <backsolve/field/describe.hpp>
#include <backsolve/field/statistics.hpp>

#include <fmt/format.h>

namespace backsolve::field {
namespace {

constexpr std::size_t longest_line = 2000;

/// A headerless table too wide to be one is shown as the picture that tools take it for.
std::vector<Variable> shown_variables(const Dataset& dataset) {
  return dataset.grid_width() >= 32 ? std::vector{dataset.main()} : dataset.variables;
}

std::string attribute_lines(const Attributes& attributes, const std::string& indent) {
  std::string text;
  for (const auto& [name, value] : attributes) {
    Names lines = split(describe(value), '\n');
    for (std::string& line : lines) line = printable(line, longest_line);
    text += fmt::format("{}{}: {}\n", indent, printable(name, longest_line),
                        join(lines, "\n" + indent + std::string(name.size() + 2, ' ')));
  }
  return text;
}

std::string variable_lines(const Variable& variable, bool statistics, const std::string& indent) {
  Names axes;
  for (std::size_t i = 0; i < variable.rank(); ++i)
    axes.push_back(fmt::format("{}={}", printable(variable.axes[i]), variable.shape[i]));
  std::string text = fmt::format("{}{}({})  {}  {}", indent, printable(variable.name, longest_line), join(axes),
                                 type_name(variable.type), printable(variable.units()));
  if (variable.size() == 1) {
    text += "  = " + printable(variable.read().text_at(0));
  } else if (statistics && variable.type != Type::text) {
    const Statistics found = statistics_of(variable);
    text += fmt::format("  min {:.6g}, mean {:.6g}, max {:.6g}, std {:.6g}", found.minimum, found.mean, found.maximum,
                        found.spread);
    if (found.absent > 0) text += fmt::format(", {} missing", found.absent);
  }
  Attributes others = variable.attributes;
  others.erase("units");
  return text.erase(text.find_last_not_of(' ') + 1) + "\n" + attribute_lines(others, indent + "    ");
}

}  // namespace

std::string describe_dataset(const Dataset& dataset, bool statistics) {
  std::string text;
  for (const Variable& variable : shown_variables(dataset)) text += variable_lines(variable, statistics, "");
  text += attribute_lines(dataset.attributes, "");
  for (const Stage& stage : dataset.model) {
    text += fmt::format("model, {}:\n{}", printable(stage.kind), attribute_lines(stage.attributes, "    "));
    for (const Variable& variable : stage.variables) text += variable_lines(variable, false, "    ");
  }
  return text;
}

Dataset variable_table(const Dataset& dataset, bool statistics) {
  const Names text_columns{"name", "type", "axes", "shape", "units"};
  const Names number_columns{"min", "mean", "max", "std", "missing"};
  std::vector<Names> texts(text_columns.size());
  std::vector<std::vector<double>> numbers(statistics ? number_columns.size() : 0);
  for (const Variable& variable : shown_variables(dataset)) {
    const Names about{variable.name, type_name(variable.type), join(variable.axes, " "), describe(variable.shape),
                      variable.units()};
    const Statistics found = statistics ? statistics_of(variable) : Statistics{};
    const std::array figures{found.minimum, found.mean, found.maximum, found.spread, static_cast<double>(found.absent)};
    for (std::size_t i = 0; i < texts.size(); ++i) texts[i].push_back(about[i]);
    for (std::size_t i = 0; i < numbers.size(); ++i) numbers[i].push_back(figures.at(i));
  }
  Dataset table;
  for (std::size_t i = 0; i < texts.size(); ++i) add_column(table, text_columns[i], texts[i]);
  for (std::size_t i = 0; i < numbers.size(); ++i) add_column(table, number_columns[i], numbers[i]);
  return table;
}

}  // namespace backsolve::field
