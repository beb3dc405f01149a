#include <backsolve/core/error.hpp>
#include <backsolve/core/naming.hpp>

#include <map>

namespace backsolve {
namespace {

const Variable& find_selected(const Dataset& dataset, std::string name) {
  if (name.starts_with('/')) name.erase(0, 1);
  std::string path = name;
  std::ranges::replace(path, '.', '/');
  for (const std::string& spelling : {name, path}) {
    if (const Variable* found = dataset.find_ignoring_case(spelling)) return *found;
  }
  return dataset.at(name);
}

void name_axes(Dataset& dataset, Variable& variable, const NamePairs& axes) {
  if (axes.size() != variable.rank()) {
    fail("--axes names {}, but '{}' is {}", axes.size(), printable(variable.name), describe(variable.shape));
  }
  const Dataset original = dataset;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const auto& [axis, source] = axes[i];
    const Variable* vector = source.empty() ? original.find(axis) : &find_selected(original, source);
    if (vector == nullptr) vector = original.coordinate(variable.axes[i]);
    variable.axes[i] = axis;
    if (vector == nullptr) continue;
    if (vector->size() != variable.shape[i]) {
      fail("'{}' has {} values, but axis {} of '{}' ({}) has {}; check the order in --axes", vector->name,
           vector->size(), i + 1, printable(variable.name), describe(variable.shape), variable.shape[i]);
    }
    Variable coordinate = vector->reshaped({axis}, {variable.shape[i]});
    coordinate.name = axis;
    dataset.put(std::move(coordinate));
  }
}

/// The variable that `--axes` speaks of when none is picked: the main one, once the named vectors are set aside.
Variable variable_for_axes(Dataset dataset, const NamePairs& axes) {
  for (const auto& [axis, source] : axes) dataset.remove(source.empty() ? axis : source);
  return dataset.main();
}

/// What lies in a group, a struct or a table of records; nothing if there is none of this name.
Dataset members_of(const Dataset& dataset, std::string path) {
  if (path.starts_with('/')) path.erase(0, 1);
  if (path.empty() || dataset.find_ignoring_case(path) != nullptr) return {};
  std::ranges::replace(path, '.', '/');
  if (!path.ends_with('/')) path += '/';
  Dataset members;
  for (Variable variable : dataset.variables) {
    if (!variable.name.starts_with(path)) continue;
    variable.name.erase(0, path.size());
    members.variables.push_back(std::move(variable));
  }
  return members;
}

Dataset select(Dataset dataset, const Naming& naming) {
  Variable variable =
      naming.variable.empty() ? variable_for_axes(dataset, naming.axes) : find_selected(dataset, naming.variable);
  const std::string old_name = variable.name;
  const Names old_axes = variable.axes;
  const Variable* own_spread = dataset.spread_of(variable);
  const std::optional<Variable> spread = own_spread != nullptr ? std::optional(*own_spread) : std::nullopt;
  if (!naming.axes.empty()) name_axes(dataset, variable, naming.axes);
  if (old_name != dataset.attributes.text("main")) dataset.model.clear();
  variable.name = old_name.substr(old_name.rfind('/') + 1);
  Dataset selected = dataset.derived(variable);
  if (spread) {
    Variable renamed = *spread;
    renamed.name = std_name(variable.name);
    renamed.axes = variable.axes;
    selected.put(std::move(renamed));
  }
  for (Stage& stage : selected.model) {
    for (Variable& part : stage.variables) {
      for (std::string& axis : part.axes) {
        if (contains(old_axes, axis)) axis = variable.axes[index_of(old_axes, axis)];
      }
    }
  }
  return selected;
}

std::string usual_axis(const Variable& variable, std::size_t axis) {
  if (variable.rank() == 1) return "row";
  const Names from_last{"x", "y", "frame"};
  const std::size_t depth = variable.rank() - 1 - axis;
  return depth < from_last.size() ? from_last[depth] : fmt::format("axis{}", axis);
}

void name_bare_axes(Dataset& dataset) {
  std::map<std::string, std::size_t> lengths;
  for (const Variable& variable : dataset.variables) {
    if (!variable.is_coordinate()) lengths[variable.name] = std::string::npos;  // the name is taken
  }
  for (const Variable& variable : dataset.variables) {
    for (std::size_t i = 0; i < variable.rank(); ++i) lengths[variable.axes[i]] = variable.shape[i];
  }
  for (Variable& variable : dataset.variables) {
    for (std::size_t i = 0; i < variable.rank(); ++i) {
      for (std::size_t attempt = 1; variable.axes[i].empty(); ++attempt) {
        const std::string name = usual_axis(variable, i) + (attempt > 1 ? fmt::format("_{}", attempt) : "");
        if (lengths.try_emplace(name, variable.shape[i]).first->second == variable.shape[i]) variable.axes[i] = name;
      }
    }
  }
}

/// Groups of other people's files may each have their own axis of a name, which then means nothing to the others.
void settle_axis_lengths(Dataset& dataset) {
  std::map<std::string, std::size_t> lengths;
  for (const bool is_in_group : {false, true}) {
    for (Variable& variable : dataset.variables) {
      for (std::size_t i = 0; i < variable.rank() && (variable.name.find('/') != std::string::npos) == is_in_group;
           ++i) {
        const std::size_t known = lengths.try_emplace(variable.axes[i], variable.shape[i]).first->second;
        if (known == variable.shape[i] || variable.axes[i].empty()) continue;
        if (!is_in_group)
          fail("the axis '{}' has {} positions in '{}', and {} elsewhere", printable(variable.axes[i]),
               variable.shape[i], printable(variable.name), known);
        variable.axes[i].clear();
      }
    }
  }
}

void rename(Dataset& dataset, const NamePairs& renames) {
  std::map<std::string, std::string> replacement;
  for (const auto& [from, to] : renames) {
    if (to.empty()) fail_usage("--rename needs OLD=NEW, not '{}'", printable(from));
    const bool is_axis =
        std::ranges::any_of(dataset.variables, [&](const Variable& variable) { return contains(variable.axes, from); });
    const std::string old_name = is_axis ? from : find_selected(dataset, from).name;
    replacement[old_name] = to;
    const Variable* spread = is_axis ? nullptr : dataset.spread_of(dataset.at(old_name));
    replacement.try_emplace(spread != nullptr ? spread->name : std_name(old_name), std_name(to));
  }
  const auto replace = [&](std::string& name) {
    if (const auto found = replacement.find(name); found != replacement.end()) name = found->second;
  };
  for (Group* group : dataset.groups()) {
    for (Variable& variable : group->variables) std::ranges::for_each(variable.axes, replace);
  }
  for (Variable& variable : dataset.variables) replace(variable.name);
  for (const Variable& variable : dataset.variables) {
    if (dataset.find(variable.name) != &variable) fail("--rename makes two variables named '{}'", variable.name);
  }
  std::string main = dataset.attributes.text("main");
  replace(main);
  dataset.attributes.set_text("main", main);
}

}  // namespace

Dataset apply_naming(Dataset dataset, const Naming& naming) {
  if (Dataset members = members_of(dataset, naming.variable); !members.variables.empty())
    return apply_naming(std::move(members), {"", naming.axes, naming.renames});
  if (!naming.variable.empty() || !naming.axes.empty()) dataset = select(std::move(dataset), naming);
  settle_axis_lengths(dataset);
  name_bare_axes(dataset);
  if (!naming.renames.empty()) rename(dataset, naming.renames);
  if (!naming.renames.empty()) settle_axis_lengths(dataset);
  return dataset;
}

}  // namespace backsolve
