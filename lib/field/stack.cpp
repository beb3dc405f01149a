#include <backsolve/core/error.hpp>
#include <backsolve/core/frames.hpp>
#include <backsolve/core/table.hpp>
#include <backsolve/core/take.hpp>
#include <backsolve/field/convert.hpp>

#include <cstring>

namespace backsolve::field {
namespace {

bool same_values(const Variable& a, const Variable& b) {
  if (a.shape != b.shape || a.type != b.type || a.type == Type::text) return false;
  return std::memcmp(a.read().data(), b.read().data(), a.size() * element_size(a.type)) == 0;
}

bool same_stage(const Stage& a, const Stage& b) {
  return a.kind == b.kind && a.attributes == b.attributes && std::ranges::equal(a.variables, b.variables, same_values);
}

/// The pieces that `piece_of` finds in each part, in the first one's units and in a type that holds them all.
Variable joined(const std::vector<Dataset>& parts, const Names& names,
                const std::function<Variable(const Dataset&)>& piece_of) {
  std::vector<Variable> pieces;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    at_place(names[i], [&] {
      const Variable piece = i == 0 ? piece_of(parts[i]) : in_order(piece_of(parts[i]), pieces[0].axes);
      const Variable& first = i == 0 ? piece : pieces[0];
      if (piece.slab_shape(1) != first.slab_shape(1))
        fail("'{}' is {}, which does not stack on {}", piece.name, describe(piece.shape), describe(first.shape));
      if (piece.attributes.text("quantity") != first.attributes.text("quantity"))
        fail("it holds another quantity than the first input");
      pieces.push_back(in_units(piece, first.units()));
    });
  }
  if (std::ranges::any_of(pieces, [&](const Variable& piece) { return piece.type != pieces[0].type; })) {
    for (Variable& piece : pieces)
      piece = piece.mapped(Type::float64, [](std::size_t, const Array& slab) { return slab.as(Type::float64); });
  }
  return concatenate(pieces);
}

bool are_tables(const std::vector<Dataset>& parts) {
  return std::ranges::all_of(parts, is_table) && parts[0].grid_width() == 0;
}

std::size_t rows_of(const Dataset& table) {
  return std::ranges::max_element(table.variables, {}, &Variable::rank)->rows();
}

std::size_t item_rank_of(const Variable& main) {
  return main.rank() - (main.rank() > 0 && main.axes[0] == "frame" ? 1 : 0);
}

Dataset stack_tables(const std::vector<Dataset>& parts, const Names& names) {
  Dataset result;
  result.attributes.set_text("main", parts[0].attributes.text("main"));
  for (std::size_t i = 1; i < parts.size(); ++i) {
    if (parts[i].variables.size() == parts[0].variables.size()) continue;
    at_place(names[i], [&] {
      fail("its columns ({}) are not the first input's ({})", listing(parts[i].names()), listing(parts[0].names()));
    });
  }
  for (const Variable& column : parts[0].variables) {
    result.put(joined(parts, names, [&](const Dataset& part) {
      // A scalar, such as a snapshot's time, becomes a column.
      const Variable& own = part.column(column.name);
      const std::size_t rows = rows_of(part);
      return own.rank() == 0 ? take_evenly(own.reshaped({"row"}, {1}), 0, 0, rows, 0) : own.reshaped({"row"}, {rows});
    }));
  }
  return result;
}

}  // namespace

Dataset held_lightly(const Dataset& part) {
  constexpr std::size_t few = 20'000;
  std::size_t values = 0;
  for (const Group* group : part.groups()) {
    for (const Variable& variable : group->variables) values += std::min(variable.size(), few);
  }
  return values < few ? part.loaded() : part;
}

Dataset stack(const std::vector<Dataset>& parts, const Names& names, Report& report) {
  if (are_tables(parts)) return stack_tables(parts, names);
  const Variable first = parts[0].main();
  const std::size_t item_rank = item_rank_of(first);
  const auto frames_of = [&](const std::string& suffix) {
    return joined(parts, names, [&](const Dataset& part) {
      return as_stack(suffix.empty() ? part.main() : part.at(part.main().name + suffix), item_rank);
    });
  };
  Dataset result = parts[0].derived(frames_of(""));
  if (parts[0].find(std_name(first.name)) != nullptr) result.put(frames_of("_std"));
  for (std::size_t i = 1; i < parts.size(); ++i) {
    for (const Variable& own : parts[i].variables) {
      const Variable* kept = result.find(own.name);
      if (kept == nullptr || (!own.is_coordinate() && own.rank() > 0) || same_values(own, *kept)) continue;
      if (own.rank() > 0)
        at_place(names[i], [&] { fail("its coordinate '{}' differs from the first input's", own.name); });
      result.remove(own.name);
      if (item_rank == first.rank())
        result.put(joined(parts, names, [&](const Dataset& part) { return as_stack(part.at(own.name), 0); }));
    }
    if (result.model.empty() || std::ranges::equal(parts[i].model, result.model, same_stage)) continue;
    report.note("the inputs were made under different settings, so the stack has no model; convert each one first");
    result.model.clear();
  }
  return result;
}

Dataset stack_with_sources(const std::vector<Dataset>& parts, const Names& names, Report& report) {
  Dataset result = stack(parts, names, report);
  if (result.find("source") != nullptr) fail("the inputs have a variable 'source' already; use --rename");
  const bool has_rows = are_tables(parts);
  std::vector<Variable> sources;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    const Variable name = Variable::of("source", {has_rows ? "row" : "frame"}, Array::of(Names{names[i]}));
    const std::size_t rows =
        has_rows ? rows_of(parts[i]) : as_stack(parts[i].main(), item_rank_of(parts[0].main())).rows();
    sources.push_back(take_evenly(name, 0, 0, rows, 0));
  }
  result.variables.insert(result.variables.begin(), concatenate(sources));
  return result;
}

}  // namespace backsolve::field
