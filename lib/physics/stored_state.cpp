#include <backsolve/numeric/stored_arrays.hpp>
#include <backsolve/physics/stored_state.hpp>

namespace backsolve::physics {
namespace {

constexpr const char* state_kind = "state";

}  // namespace

std::optional<StoredState> StoredState::of(const Dataset& dataset) {
  const Stage* stage = dataset.stage(state_kind);
  if (stage == nullptr) return std::nullopt;
  StoredState stored{stage->attributes.text("problem"),
                     parse_choice<StepScheme>(stage->attributes.text("scheme"), step_scheme_names),
                     stage->attributes.required_number("step"),
                     {}};
  if (stored.step <= 0) damaged("step");
  const Variable* range = stage->find("range");
  if (range == nullptr) return stored;
  if (range->size() != 2 && range->size() != 4) damaged("range");
  const std::vector<double> ends = range->numbers();
  for (std::size_t i = 0; i < ends.size(); i += 2) {
    const double width = stored.ranges.emplace_back(Interval{ends[i], ends[i + 1]}).width();
    if (!(width > 0 && width < infinity)) damaged("range");
  }
  return stored;
}

Stage StoredState::stage(const UncertainState& state) const {
  Stage result(state_kind, {{"problem", problem},
                            {"scheme", choice_name(scheme, step_scheme_names)},
                            {"step", step},
                            {"time", state.time},
                            {"size", static_cast<std::int64_t>(state.size)}});
  Matrix columns(state.mean.size(), 1 + state.root.cols());
  columns << state.mean, state.root;
  const Shape shape{static_cast<std::size_t>(columns.cols()), static_cast<std::size_t>(columns.rows())};
  result.put(Variable::of("columns", {"state_column", "state_entry"},
                          Array::of(std::span(columns.data(), columns.size()), shape)));
  result.put(Variable::of("noise", {"state_component"}, Array::of(as_list(state.noises))));
  std::vector<double> ends;
  for (const Interval& range : ranges) ends.insert(ends.end(), {range.low, range.high});
  if (!ends.empty()) result.put(Variable::of("range", {"state_end"}, Array::of(ends)));
  return result;
}

UncertainState StoredState::state(const Dataset& dataset, const StepSetting& setting) const {
  const integrate::Evolution earlier(equation::parse_problem({{"", problem}}), ranges.size());
  const auto is_same_axis = [](const equation::CoordinateRange& a, const equation::CoordinateRange& b) {
    return a.low == b.low && a.high == b.high && a.periodic == b.periodic;
  };
  if (earlier.components != setting.evolution.components || earlier.dimensions != ranges.size() ||
      !std::ranges::equal(integrate::Region(earlier, ranges).axes, setting.region.axes, is_same_axis))
    fail("its state does not suit this problem, which needs the same fields in the same order, on the same region");

  const Stage& stored = *dataset.stage(state_kind);
  const std::size_t size = stored.attributes.required_count("size");
  const Variable& columns = stored.at("columns");
  if (columns.rank() != 2 || columns.size() == 0 || (size < 5 && !ranges.empty()) ||
      std::pow(size, ranges.size()) > static_cast<double>(columns.row_size()))
    damaged("columns");
  UncertainState state{stored.attributes.required_number("time"),
                       size,
                       discretise(setting.evolution, setting.region, setting.boxes, size),
                       {},
                       {},
                       as_vector(checked_finite(stored.at("noise")).numbers())};
  const Index height = setting.components() * state.space->size();
  if (static_cast<Index>(columns.row_size()) != height || state.noises.size() != setting.components())
    damaged("columns");
  const Matrix all = as_vector(checked_finite(columns).numbers()).reshaped(height, static_cast<Index>(columns.rows()));
  state.mean = all.col(0);
  state.root = all.rightCols(all.cols() - 1);
  return state;
}

}  // namespace backsolve::physics
