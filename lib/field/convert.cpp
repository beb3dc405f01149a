#include <backsolve/core/error.hpp>
#include <backsolve/core/parallel.hpp>
#include <backsolve/core/random.hpp>
#include <backsolve/core/table.hpp>
#include <backsolve/core/units.hpp>
#include <backsolve/field/convert.hpp>
#include <backsolve/field/statistics.hpp>

namespace backsolve::field {
namespace {

/// Replaces the main variable and its `_std` by what `change` makes of them.
void change_main(Dataset& dataset, const std::function<Variable(Variable)>& change) {
  const Variable main = dataset.main();
  if (dataset.find(main.name) == nullptr) dataset = dataset.derived(main);  // a text grid
  if (const Variable* spread = dataset.spread_of(main)) dataset.put(change(*spread));
  dataset.put(change(main));
}

Variable transposed(Variable variable) {
  std::ranges::reverse(variable.axes);
  Variable result = Variable::of(variable.name, variable.axes, variable.read().transposed());
  result.attributes = variable.attributes;
  return result;
}

Variable with_noise(Variable variable, double spread, const Random& random) {
  // A real field that is stored as complex must stay real.
  if (const auto real = is_complex(variable.type) ? real_part_alone(variable.read()) : std::nullopt) {
    variable.type = real->type();
    variable.reader = Variable::of("", {}, *real).reader;
  }
  const Type type = is_complex(variable.type) ? Type::complex128 : floating_type(variable.type);
  const std::size_t parts = is_complex(type) ? 2 : 1;
  return variable.mapped(type, [=, row_size = variable.row_size()](std::size_t first, const Array& slab) {
    const Array clean = slab.as(parts == 2 ? type : Type::float64);
    const Array noisy(clean.type(), slab.shape());
    const auto* in = static_cast<const double*>(clean.data());
    auto* out = static_cast<double*>(noisy.data());
    parallel_ranges(parts * slab.size(), element_grain, [&](Range range) {
      random.fill_normal(parts * first * row_size + range.begin, {out + range.begin, range.size()});
      for (std::size_t i = range.begin; i < range.end; ++i) out[i] = in[i] + spread * out[i];
    });
    return noisy.as(type);
  });
}

/// The main variable; or in a table without one, the only column that is no coordinate.
Variable noisy_variable(Dataset dataset) {
  if (is_table(dataset) && !dataset.attributes.contains("main") && dataset.variables.size() > 1) {
    for (const char* coordinate : {"t", "x", "y", "z"}) {
      const Variable* column = dataset.find_ignoring_case(coordinate);
      if (column != nullptr && dataset.variables.size() > 1) dataset.remove(column->name);
    }
  }
  return dataset.main();
}

}  // namespace

NoiseLevel parse_noise_level(std::string_view text) {
  return text.ends_with('%') ? NoiseLevel{parse_percentage(text), true} : NoiseLevel{parse_non_negative(text), false};
}

Variable in_units(const Variable& variable, const std::string& units) {
  Variable result = variable;
  UnitConversion conversion =
      variable.units().empty() || units.empty() ? UnitConversion{} : unit_conversion(variable.units(), units);
  if (is_std_name(variable.name)) conversion.offset = 0;
  if (conversion.scale != 1 || conversion.offset != 0) {
    result = variable.mapped(floating_type(variable.type), [conversion](std::size_t, const Array& slab) {
      Array values(Type::float64, slab.shape());
      std::ranges::transform(slab.as(Type::float64).values<double>(), values.values<double>().begin(), conversion);
      return values.as(floating_type(slab.type()));
    });
  }
  if (!units.empty()) result.attributes["units"] = canonical_unit(units);
  return result;
}

Dataset convert(Dataset dataset, const ConvertOptions& options, Report& report) {
  if (!options.sample_by.empty() && options.sample == 0) fail_usage("--sample-by needs --sample");
  if (options.transpose) {
    change_main(dataset, transposed);
    std::erase_if(dataset.model, [](const Stage& stage) { return stage.kind != "array"; });
  }
  if (!options.units.empty())
    change_main(dataset, [&](const Variable& variable) { return in_units(variable, options.units); });
  if (!options.quantity.empty()) {
    change_main(dataset, [&](Variable variable) {
      if (!is_temperature_unit(variable.units())) fail("--quantity marks temperatures; add --units C, K or F");
      variable.attributes["quantity"] = options.quantity;
      return variable;
    });
  }
  const Dataset whole = dataset;
  for (const Slice& cut : options.slices) dataset = slice(std::move(dataset), cut);
  for (const Selection& selection : options.selections) dataset = select(std::move(dataset), selection);
  if (options.noise) {
    const double spread =
        options.noise->value * (options.noise->relative ? statistics_of(noisy_variable(whole)).spread : 1);
    const Variable noisy = with_noise(noisy_variable(dataset), spread, Random(options.seed, "added noise"));
    if (dataset.find(noisy.name) == nullptr) dataset = dataset.derived(noisy);
    dataset.put(noisy);
    report.note("added noise of {:.4g} to {}", spread, noisy.name);
  }
  if (options.table) dataset = as_table(dataset);
  if (options.sample > 0) dataset = sample(dataset, options.sample, options.sample_by, options.seed);
  if (options.type) {
    change_main(dataset, [&](const Variable& variable) {
      return variable.mapped(*options.type,
                             [type = *options.type](std::size_t, const Array& slab) { return slab.as(type); });
    });
  }
  return dataset;
}

}  // namespace backsolve::field
