#include <backsolve/core/error.hpp>
#include <backsolve/core/memory.hpp>
#include <backsolve/core/table.hpp>
#include <backsolve/core/units.hpp>
#include <backsolve/plot/compose.hpp>

#include <cmath>

namespace backsolve::plot {
namespace {

std::string pretty_units(const std::string& units) {
  const std::string name = canonical_unit(units);
  if (name == "degC" || name == "degF") return "°" + name.substr(3);
  return name.ends_with("^2") ? name.substr(0, name.size() - 2) + "²" : name;
}

PlotKind usual_kind(const Dataset& dataset, const PlotOptions& options) {
  if (!options.x.empty() || !options.y.empty() || !options.by.empty() || !options.overlays.empty())
    return PlotKind::curves;
  if (dataset.attributes.contains("model_kind")) return PlotKind::curves;
  if (is_table(dataset))
    return dataset.grid_width() >= 16 ? PlotKind::map : PlotKind::curves;  // a wide text grid is a picture
  const Variable main = dataset.main();
  const bool few_rows = main.rank() == 2 && std::ranges::min(main.shape) <= 8;
  return main.rank() < 2 || few_rows || main.attributes.contains("sample_freq") ? PlotKind::curves : PlotKind::map;
}

}  // namespace

std::string labelled(const std::string& name, const std::string& units) {
  return units.empty() ? name : fmt::format("{} ({})", name, pretty_units(units));
}

std::vector<double> drawn_values(const Variable& variable) {
  require_memory(80 * static_cast<double>(variable.size()), "drawing so many values");
  if (!is_complex(variable.type)) return variable.numbers();
  const Array values = variable.read().as(Type::complex128);
  std::vector<double> sizes;
  for (const std::complex<double> value : values.values<std::complex<double>>()) sizes.push_back(std::abs(value));
  return sizes;
}

std::string value_label(const Variable& variable) {
  return labelled(is_complex(variable.type) ? "|" + variable.name + "|" : variable.name, variable.units());
}

std::string position_label(const Dataset& dataset, const std::string& axis, std::size_t index) {
  const Variable* coordinate = dataset.coordinate(axis);
  if (coordinate == nullptr) return fmt::format("{} {}", axis, index);
  const Array value = coordinate->read(index, 1);
  const std::string text = is_real(value.type())
                               ? fmt::format("{:.{}g}", value.numbers()[0], std::abs(value.numbers()[0]) < 1e5 ? 6 : 12)
                               : value.text_at(0);
  return std::string(trim(fmt::format("{} = {} {}", axis, text, pretty_units(coordinate->units()))));
}

std::vector<std::size_t> thinned(std::size_t count, std::size_t most) {
  std::vector<std::size_t> positions(std::min(count, most));
  for (std::size_t i = 1; i < positions.size(); ++i) positions[i] = i * (count - 1) / (positions.size() - 1);
  return positions;
}

void include(Interval& range, const std::vector<double>& values) {
  for (const double value : values) {
    if (std::isfinite(value)) range.include(value);
  }
}

Interval drawable(Interval range) {
  if (!(range.low <= range.high) || !std::isfinite(range.high - range.low)) return {0, 1};
  if (range.high - range.low > 1e-12 * std::abs(range.high) + 1e-300) return range;
  const double margin = std::abs(range.high) < 1e-280 ? 1 : 0.05 * std::abs(range.high);
  return {range.low - margin, range.high + margin};
}

Figure compose(const Dataset& input, const PlotOptions& options, Report& report) {
  Dataset dataset = input;
  // A field that is named on a grid becomes the main variable, as beside a table of coefficients.
  if (const Variable* named = options.y.empty() || is_table(input) ? nullptr : input.find_ignoring_case(options.y[0]))
    dataset.attributes["main"] = named->name;
  for (Variable& variable : dataset.variables) {
    // A spectral solver's real field often comes with an imaginary part of rounding noise.
    if (!is_complex(variable.type)) continue;
    if (const auto real = real_part_alone(variable.read()))
      variable = Variable::of(variable.name, variable.axes, *real, variable.units());
  }
  const PlotKind kind = options.kind ? *options.kind : usual_kind(dataset, options);
  Figure figure{options.title,
                kind == PlotKind::map ? map_panels(dataset, options, report) : curve_panels(dataset, options, report)};
  if (figure.panels.empty()) fail("it holds nothing to draw");
  add_backdrop(options.photo, figure.panels, report);
  return figure;
}

}  // namespace backsolve::plot
