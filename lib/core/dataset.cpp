#include <backsolve/core/dataset.hpp>
#include <backsolve/core/error.hpp>

namespace backsolve {
namespace {

bool is_grid_of_columns(const std::vector<Variable>& columns) {
  for (std::size_t i = 0; i < columns.size(); ++i) {
    const Variable& column = columns[i];
    if (column.name != std::to_string(i + 1) || column.rank() != 1 || !is_real(column.type)) return false;
    if (column.shape != columns[0].shape) return false;
  }
  return columns.size() > 1;
}

Variable grid_of_columns(const std::vector<Variable>& columns) {
  const auto reader = [columns](std::size_t first, std::size_t count) {
    const Array by_column(Type::float64, {columns.size(), count});
    for (std::size_t i = 0; i < columns.size(); ++i) {
      by_column.assign(i * count, columns[i].read(first, count).as(Type::float64));
    }
    return by_column.transposed();
  };
  return {"image", {"y", "x"}, {columns[0].rows(), columns.size()}, Type::float64, columns[0].attributes, reader};
}

template <class Items, class Member>
auto* find_named(Items& items, std::string_view name, Member member) {
  const auto found = std::ranges::find(items, name, member);
  return found == items.end() ? nullptr : &*found;
}

template <class Result, class Self>
std::vector<Result*> all_groups(Self& dataset) {
  std::vector<Result*> groups{&dataset};
  for (auto& stage : dataset.model) groups.push_back(&stage);
  return groups;
}

}  // namespace

const Variable* Group::find(std::string_view name) const { return find_named(variables, name, &Variable::name); }
Variable* Group::find(std::string_view name) { return find_named(variables, name, &Variable::name); }

const Variable& Group::at(std::string_view name) const {
  const Variable* variable = find(name);
  if (variable == nullptr) fail("there is no variable '{}'; there are: {}", printable(name), listing(names()));
  return *variable;
}

const Variable* Group::find_ignoring_case(std::string_view name) const {
  const Variable* match = find(name);
  if (match != nullptr) return match;
  for (const Variable& variable : variables) {
    if (lower_case(variable.name) != lower_case(name)) continue;
    if (match != nullptr) fail("'{}' could be '{}' or '{}'; use --rename", name, match->name, variable.name);
    match = &variable;
  }
  return match;
}

const Variable* Group::coordinate(std::string_view axis) const {
  const Variable* variable = find(axis);
  return variable != nullptr && variable->is_coordinate() ? variable : nullptr;
}

Names Group::names() const {
  Names names;
  for (const Variable& variable : variables) names.push_back(variable.name);
  return names;
}

void Group::put(Variable variable) {
  if (Variable* existing = find(variable.name)) {
    *existing = std::move(variable);
  } else {
    variables.push_back(std::move(variable));
  }
}

void Group::remove(std::string_view name) {
  std::erase_if(variables, [key = std::string(name)](const Variable& variable) { return variable.name == key; });
}

Variable Dataset::main() const {
  if (const Variable* named = find(attributes.text("main"))) return *named;
  if (is_grid_of_columns(variables)) return grid_of_columns(variables);
  if (variables.size() == 1) return variables[0];
  Names candidates;
  for (const Variable& variable : variables) {
    const bool is_std = variable.name.ends_with("_std") && find(variable.name.substr(0, variable.name.size() - 4));
    if (variable.rank() > 0 && !variable.is_coordinate() && !is_std && variable.type != Type::text) {
      candidates.push_back(variable.name);
    }
  }
  if (candidates.empty()) fail("it holds no array of numbers");
  if (candidates.size() > 1) fail("it holds several variables ({}); pick one as FILE:name", listing(candidates));
  return at(candidates[0]);
}

void Dataset::put_main(Variable variable) {
  attributes["main"] = variable.name;
  put(std::move(variable));
}

const Stage* Dataset::stage(std::string_view kind) const { return find_named(model, kind, &Stage::kind); }
Stage* Dataset::stage(std::string_view kind) { return find_named(model, kind, &Stage::kind); }

void Dataset::remove_stage(std::string_view kind) {
  std::erase_if(model, [&](const Stage& stage) { return stage.kind == kind; });
}

std::vector<Group*> Dataset::groups() { return all_groups<Group>(*this); }
std::vector<const Group*> Dataset::groups() const { return all_groups<const Group>(*this); }

Dataset Dataset::derived(Variable variable) const {
  Dataset result;
  result.attributes = attributes;
  result.model = model;
  for (const Variable& other : variables) {
    const std::size_t axis = index_of(variable.axes, other.name);
    const bool fits = other.is_coordinate() && axis < variable.rank() && variable.shape[axis] == other.rows();
    if (fits || (other.rank() == 0 && axis == variable.rank())) result.put(other);
  }
  result.put_main(std::move(variable));
  return result;
}

}  // namespace backsolve
