#include <backsolve/core/error.hpp>
#include <backsolve/core/table.hpp>
#include <backsolve/core/take.hpp>
#include <backsolve/field/levels.hpp>
#include <backsolve/plot/compose.hpp>

#include <map>
#include <numeric>

namespace backsolve::plot {
namespace {

constexpr std::size_t most_curves = 8;
constexpr std::size_t longest_curve = 100'000;

Interval padded(Interval range, double share) {
  range = drawable(range);
  return {std::lerp(range.low, range.high, -share), std::lerp(range.low, range.high, 1 + share)};
}

/// Converts sound to decibels, and fits the axes to the curves.
Panel finished(Panel panel, const Variable& shown, const PlotOptions& options) {
  Interval x = Interval::none();
  Interval y = x;
  for (const Curve& curve : panel.curves) include(y, curve.y);
  const field::LevelScale level(shown, y.high);
  const bool in_decibels = field::LevelScale::applies_to(shown) && !options.linear;
  if (in_decibels) panel.y.label = labelled("level", level.units());
  y = x;
  for (Curve& curve : panel.curves) {
    if (in_decibels) std::ranges::transform(curve.y, curve.y.begin(), level);
    if (in_decibels) curve.spread.clear();
    include(x, curve.x);
    include(y, curve.y);
    for (std::size_t i = 0; i < curve.spread.size(); ++i)
      include(y, {curve.y[i] - 2 * curve.spread[i], curve.y[i] + 2 * curve.spread[i]});
  }
  panel.x.range = padded(x, std::ranges::any_of(panel.curves, &Curve::as_points) ? 0.04 : 0);
  panel.y.range = options.range ? drawable(*options.range) : padded(y, 0.06);
  return panel;
}

/// Scattered or few rows are points; a line would claim to know what lies between them.
bool looks_scattered(const std::vector<double>& x) {
  if (x.size() < 12 || (!std::ranges::is_sorted(x) && !std::ranges::is_sorted(x, std::greater<>()))) return true;
  std::vector<double> gaps(x.size() - 1);
  std::transform(x.begin() + 1, x.end(), x.begin(), gaps.begin(), [](double a, double b) { return std::abs(a - b); });
  return x.size() < 2000 && !(quantile(gaps, 0.9) <= 2 * quantile(gaps, 0.1));
}

/// More points than a page could show: of each short stretch, the least and the greatest value draw the same line.
Curve outline(const Variable& values, double rate) {
  const std::size_t stretch = values.rows() / 16000;
  const std::size_t step = stretch * std::max<std::size_t>(1, values.slab_rows() / stretch);
  Curve curve;
  for (std::size_t first = 0; first < values.rows(); first += step) {
    const std::vector<double> slab = values.read(first, std::min(step, values.rows() - first)).numbers();
    for (std::size_t start = 0; start < slab.size(); start += stretch) {
      const auto [least, greatest] =
          std::ranges::minmax_element(std::span(slab).subspan(start, std::min(stretch, slab.size() - start)));
      for (const double* value : {std::min(&*least, &*greatest), std::max(&*least, &*greatest)}) {
        curve.x.push_back(static_cast<double>(first + static_cast<std::size_t>(value - slab.data())) / rate);
        curve.y.push_back(*value);
      }
    }
  }
  return curve;
}

/// A curve along one axis of a grid for each of a few positions on the other.
Panel grid_panel(const Dataset& dataset, const PlotOptions& options, Report& report) {
  const Variable main = dataset.main();
  if (main.rank() == 0 || main.rank() > 2)
    fail("'{}' is {}; curves need one or two axes, so cut it with field-convert --slice", main.name,
         describe(main.shape));
  const auto rate = main.attributes.number("sample_freq");
  std::size_t along =
      contains(main.axes, "x") && main.shape[index_of(main.axes, "x")] > most_curves ? index_of(main.axes, "x") : 0;
  if (main.rank() == 2 && main.shape[along] <= most_curves && main.shape[1 - along] > most_curves) along = 1 - along;
  if (!options.x.empty()) along = index_of(main.axes, options.x);
  if (along == main.rank()) fail("'{}' has no axis '{}'", main.name, printable(options.x));
  const std::size_t count = main.size() / std::max<std::size_t>(1, main.shape[along]);
  const Indices chosen = thinned(count, rate ? 4 : most_curves);
  if (chosen.size() < count)
    report.note("{} of {} curves are drawn; choose with field-convert --slice", chosen.size(), count);

  Panel panel;
  const Variable* coordinate = dataset.coordinate(main.axes[along]);
  const Variable* spread = dataset.spread_of(main);
  const bool is_outlined =
      main.shape[along] > longest_curve && coordinate == nullptr && spread == nullptr && is_real(main.type);
  std::vector<double> x(is_outlined ? 0 : main.shape[along]);
  for (std::size_t i = 0; i < x.size(); ++i) x[i] = static_cast<double>(i) / rate.value_or(1);
  if (coordinate != nullptr) x = coordinate->numbers();
  panel.x.label = labelled(main.axes[along], coordinate != nullptr ? coordinate->units() : (rate ? "s" : ""));
  panel.y.label = value_label(main);
  for (const std::size_t index : chosen) {
    const auto line = [&](const Variable& variable) {
      return main.rank() == 1 ? variable
                              : take_evenly(variable, 1 - along, index, 1).reshaped({""}, {main.shape[along]});
    };
    Curve& curve = panel.curves.emplace_back(is_outlined ? outline(line(main), rate.value_or(1))
                                                         : Curve{"", x, drawn_values(line(main)), {}});
    if (count > 1) curve.label = position_label(dataset, main.axes[1 - along], index);
    if (spread != nullptr) curve.spread = drawn_values(line(*spread));
  }
  return finished(panel, main, options);
}

/// Coefficients differ by orders of magnitude, so each has a panel.
std::vector<Panel> coefficient_panels(const Dataset& table, const PlotOptions& options) {
  const Array names = table.at("parameter").read();
  const std::vector<double> estimates = table.at("estimate").numbers();
  const std::vector<double> spreads = table.at("std").numbers();
  std::vector<Panel> panels;
  for (std::size_t i = 0; i < std::min(names.size(), options.panels); ++i) {
    const Panel panel{fmt::format("{} = {:.6g}, std {:.2g}", names.text_at(i), estimates[i], spreads[i]),
                      {"", {}, false},
                      {names.text_at(i), {}},
                      0.8,
                      {},
                      {{"", {0}, {estimates[i]}, {spreads[i]}, true}}};
    panels.push_back(finished(panel, table.at("estimate"), options));
  }
  return panels;
}

/// The user's columns, or else: x (or the first) across, a curve per t, and y (or the main one, or all others) up.
PlotOptions with_columns(const Dataset& table, PlotOptions options) {
  Names free;
  for (const Variable& column : table.variables) {
    if (column.rank() == 1 && column.type != Type::text && !is_std_name(column.name)) free.push_back(column.name);
  }
  const auto is_free = [&](const std::string& name) { return index_ignoring_case(free, name) < free.size(); };
  if (options.x.empty() && free.size() > 1) options.x = is_free("x") ? table.column("x").name : free[0];
  // A column T beside x is more likely a temperature than a time.
  const std::string time = options.x == "X" ? "T" : "t";
  if (options.by.empty() && lower_case(options.x) == "x" && contains(free, time) && free.size() > 2) options.by = time;
  for (const std::string& used : {options.x, options.by}) {
    if (!used.empty()) std::erase(free, table.column(used).name);
  }
  for (const std::string& usual : {std::string("y"), table.attributes.text("main")}) {
    if (options.y.empty() && is_free(usual)) options.y = {table.column(usual).name};
  }
  if (options.y.empty()) options.y = free;
  return options;
}

/// The rows of each overlay that has both columns.
void add_overlays(Panel& panel, const std::string& x_name, const std::string& y_name, const PlotOptions& options,
                  Names& drawn) {
  for (const auto& [label, table] : options.overlays) {
    const Variable* x = table.find_ignoring_case(x_name);
    const Variable* y = table.find_ignoring_case(y_name);
    if (x == nullptr || y == nullptr || x->shape != y->shape) continue;
    Curve curve{label, x->numbers(), drawn_values(*y), {}};
    const bool has_gaps = std::ranges::any_of(curve.y, [](double value) { return std::isnan(value); });
    if (const Variable* spread = table.spread_of(*y)) curve.spread = spread->numbers();
    curve.as_points = has_gaps || curve.x.size() < 100 || looks_scattered(curve.x);
    for (Curve& own : panel.curves) own.label = own.label.empty() ? y_name : own.label;
    panel.curves.push_back(std::move(curve));
    drawn.push_back(label);
  }
}

std::vector<Panel> table_panels(const Dataset& table, const PlotOptions& given, Report& report) {
  const PlotOptions options = with_columns(table, given);
  if (options.y.empty()) return {};
  const std::size_t rows = table.column(options.y[0]).rows();
  std::vector<double> x(rows);
  std::iota(x.begin(), x.end(), 0);
  if (!options.x.empty()) x = table.column(options.x).numbers();
  const std::vector<double> keys = options.by.empty() ? std::vector<double>(rows) : table.column(options.by).numbers();
  if (x.size() != rows || keys.size() != rows) fail("--x, --y and --by must name columns of one table");
  std::map<double, Indices> by_key;
  for (std::size_t i = 0; i < rows; ++i) {
    if (!std::isnan(keys[i])) by_key[keys[i]].push_back(i);
  }
  const std::vector<std::pair<double, Indices>> groups(by_key.begin(), by_key.end());
  if (groups.size() > most_curves)
    report.note("{} of the {} values of {} are drawn", most_curves, groups.size(), options.by);
  if (options.y.size() > options.panels)
    report.note("{} of {} columns are drawn; choose with --y", options.panels, options.y.size());

  // Columns that the user names together share a panel; others may be in any units, and get their own.
  std::vector<Panel> panels;
  Names drawn;
  Panel panel;
  panel.x.label = options.x.empty() ? "row" : labelled(options.x, table.column(options.x).units());
  for (std::size_t c = 0; c < std::min(options.y.size(), options.panels); ++c) {
    const Variable& column = table.column(options.y[c]);
    if (column.rows() != rows) fail("--y must name columns of one table");
    const Variable* spread = table.spread_of(column);
    const Array values = Array::of(drawn_values(column));
    const Array spreads = Array::of(spread != nullptr ? spread->numbers() : std::vector<double>{});
    for (const std::size_t g : thinned(groups.size(), most_curves)) {
      const auto& [key, members] = groups[g];
      Curve curve{given.y.size() > 1 ? column.name : "",
                  Array::of(x).take(0, members).numbers(),
                  values.take(0, members).numbers(),
                  {}};
      if (!options.by.empty()) curve.label = trim(fmt::format("{} {} = {:.12g}", curve.label, options.by, key));
      if (spreads.size() == rows) curve.spread = spreads.take(0, members).numbers();
      curve.as_points = looks_scattered(curve.x);
      panel.curves.push_back(std::move(curve));
    }
    add_overlays(panel, options.x, column.name, options, drawn);
    panel.y.label = given.y.size() > 1 ? labelled(join(given.y), column.units()) : value_label(column);
    if (given.y.size() > 1 && c + 1 < std::min(options.y.size(), options.panels)) continue;
    panels.push_back(finished(panel, column, options));
    panel.curves.clear();
  }
  for (const auto& [label, overlay] : options.overlays) {
    if (!contains(drawn, label))
      fail_usage("--overlay {}: it needs the columns {} and {}", printable(label), options.x, listing(options.y));
  }
  return panels;
}

/// Losses fall by many orders, so they are drawn in decibels.
Panel learning_panel(const Dataset& model, const PlotOptions& options) {
  Panel panel;
  panel.x.label = "step";
  panel.y.label = options.linear ? "loss" : "loss (dB)";
  for (const std::string name : {"training", "validation"}) {
    Curve& curve =
        panel.curves.emplace_back(Curve{name, model.at("step").numbers(), model.at(name + "_loss").numbers(), {}});
    if (curve.x.size() != curve.y.size()) fail("its losses do not fit its steps");
    for (double& loss : curve.y) loss = options.linear ? loss : 10 * std::log10(loss);
    curve.as_points = curve.x.size() < 3;
  }
  return finished(panel, model.at("validation_loss"), options);
}

}  // namespace

std::vector<Panel> curve_panels(const Dataset& dataset, const PlotOptions& options, Report& report) {
  if (dataset.attributes.contains("model_kind") && dataset.find("validation_loss") != nullptr && options.y.empty())
    return {learning_panel(dataset, options)};
  const auto is_column = [&](const char* name) {
    return dataset.find(name) != nullptr && dataset.at(name).rank() == 1 &&
           dataset.at(name).shape == dataset.at("parameter").shape;
  };
  if (is_column("parameter") && is_column("estimate") && is_column("std") && options.y.empty())
    return coefficient_panels(dataset, options);
  const bool has_columns = is_table(dataset) && std::ranges::none_of(dataset.variables, [](const Variable& column) {
                             return column.attributes.contains("sample_freq");
                           });
  const bool is_signal = dataset.variables.size() == 1 && dataset.variables[0].rows() > longest_curve;
  if ((has_columns && !is_signal) || !options.y.empty() || !options.by.empty() || !options.overlays.empty())
    return table_panels(as_table(dataset), options, report);
  return {grid_panel(dataset, options, report)};
}

}  // namespace backsolve::plot
