#include <backsolve/core/dataset.hpp>
#include <backsolve/core/error.hpp>
#include <backsolve/core/take.hpp>

namespace backsolve {
namespace {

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

const Variable* Group::find_ignoring_case(std::string_view name, const Names& claimed) const {
  const Variable* match = find(name);
  if (match != nullptr) return match;
  for (const Variable& variable : variables) {
    if (lower_case(variable.name) != lower_case(name) || contains(claimed, variable.name)) continue;
    if (match != nullptr) fail("'{}' could be '{}' or '{}'; use --rename", name, match->name, variable.name);
    match = &variable;
  }
  return match;
}

const Variable& Group::column(std::string_view name) const {
  const Variable* match = find_ignoring_case(name);
  return match != nullptr ? *match : at(name);
}

const Variable* Group::spread_of(const Variable& variable) const {
  const Variable* spread = find(std_name(variable.name));
  for (const Variable& other : variables) {
    if (spread == nullptr && other.name.size() == variable.name.size() + 4 && is_std_name(other.name) &&
        find_ignoring_case(other.name.substr(0, variable.name.size())) == find(variable.name) &&
        lower_case(other.name).starts_with(lower_case(variable.name)))
      spread = &other;
  }
  return spread != nullptr && spread->shape == variable.shape ? spread : nullptr;
}

bool Group::is_spread(const Variable& variable) const {
  return is_std_name(variable.name) && find_ignoring_case(variable.name.substr(0, variable.name.size() - 4)) != nullptr;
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
  if (grid_width() > 1) {
    Variable image = side_by_side(variables, Type::float64, {"y", "x"});
    image.name = "image";
    return image;
  }
  if (variables.size() == 1) return variables[0];
  Names candidates;
  for (const Variable& variable : variables) {
    if (variable.rank() > 0 && !variable.is_coordinate() && !is_spread(variable) && variable.type != Type::text) {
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

std::size_t Dataset::grid_width() const {
  for (std::size_t i = 0; i < variables.size(); ++i) {
    const Variable& column = variables[i];
    if (column.name != std::to_string(i + 1) || column.rank() != 1 || !is_real(column.type)) return 0;
    if (column.shape != variables[0].shape) return 0;
  }
  return variables.size();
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

Dataset Dataset::loaded() const {
  Dataset result = *this;
  for (Group* group : result.groups()) {
    for (Variable& variable : group->variables) variable.reader = Variable::of("", {}, variable.read()).reader;
  }
  return result;
}

void require_known_format(const Attributes& attributes) {
  if (const double version = attributes.number("backsolve_format").value_or(0); version > format_version)
    fail("it is in format {}, and this release reads up to {}; upgrade Backsolve", version, format_version);
}

}  // namespace backsolve
