#include <backsolve/core/error.hpp>
#include <backsolve/core/memory.hpp>
#include <backsolve/core/number.hpp>
#include <backsolve/core/units.hpp>
#include <backsolve/gp/linear_system.hpp>
#include <backsolve/gp/rows.hpp>

#include <numeric>

namespace backsolve::gp {
namespace {

/// Each row's level, or -1. Without one, a row is of the best level in an equation, as boundary data is.
Eigen::VectorXi levels_of(const Dataset& table, const Layout& layout, std::size_t first, std::size_t count) {
  const Vector values = read_column(number_column(table, layout.fidelity, layout, "the fidelity"), first, count);
  std::vector<double> known;
  for (const std::string& name : layout.levels) known.push_back(parse_number(name.substr(level_name(0).size() - 1)));
  return values.unaryExpr([&](double value) {
    if (std::isnan(value)) return layout.problem.empty() ? -1 : static_cast<int>(known.size()) - 1;
    if (std::ranges::count(known, value) == 0)
      fail("the model has no level {} of '{}'", value, printable(layout.fidelity));
    return static_cast<int>(std::ranges::find(known, value) - known.begin());
  });
}

/// Every row of a slab as an observation of a column, whether or not it is one.
Batch all_rows(const Dataset& table, const Variable& column, const std::string& units, std::size_t first,
               std::size_t count) {
  const auto size = static_cast<Index>(count);
  Batch batch{0, {}, read_column(column, first, count, units), Vector::Zero(size), Vector::Ones(size)};
  const Variable* noise = table.find_ignoring_case(std_name(column.name));
  if (noise == nullptr) return batch;
  Variable spread = number_column(table, noise->name, {}, "the noise of " + printable(column.name));
  const std::string own = spread.units().empty() ? column.units() : spread.units();
  const Vector errors =
      read_column(spread, first, count) * (own.empty() || units.empty() ? 1 : unit_conversion(own, units).scale);
  for (Index i = 0; i < size; ++i) {
    if (errors[i] < 0 && !std::isnan(batch.values[i]))
      fail("row {}: '{}' is negative", first + i + 1, printable(noise->name));
    if (!std::isnan(errors[i])) std::tie(batch.known[i], batch.learned[i]) = std::pair(square(errors[i]), 0);
  }
  return batch;
}

}  // namespace

std::size_t for_each_slab(const Dataset& table, const Layout& layout, const std::function<void(const Data&)>& visit,
                          Report& report, const Team& team) {
  const std::size_t rows = table_rows(table);
  const std::size_t width = layout.inputs.size() + layout.known.size();
  const std::size_t step = std::max<std::size_t>(4096, 4 * slab_bytes / sizeof(double) / (width + 4));
  const LinearSystem system(layout);
  std::size_t incomplete = 0;
  for (std::size_t start = 0; start < rows; start += team.size * step) {
    const std::size_t shared = std::min(team.size * step, rows - start);
    const std::size_t first = start + shared * team.rank / team.size;
    const std::size_t count = start + shared * (team.rank + 1) / team.size - first;
    if (count == 0) continue;
    Matrix points(count, width);
    for (std::size_t d = 0; d < width; ++d) {
      const bool is_input = d < layout.inputs.size();
      const Variable& column = number_column(
          table, is_input ? layout.inputs[d] : layout.known[d - layout.inputs.size()], layout, "an input");
      points.col(static_cast<Index>(d)) = read_column(column, first, count, is_input ? layout.input_units[d] : "");
    }
    const Eigen::VectorXi levels = layout.fidelity.empty() ? Eigen::VectorXi() : levels_of(table, layout, first, count);
    Data data;
    std::vector<bool> is_lost(count);
    for (std::size_t channel = 0; channel < layout.data_channels(); ++channel) {
      const std::size_t field = channel % layout.fields.size();
      const std::size_t level = channel / layout.fields.size();
      if (find_column(table, layout.column(field, level), layout) == nullptr) continue;
      const Variable& column = number_column(table, layout.column(field, level), layout, "observed");
      Batch batch =
          all_rows(table, column, layout.column(field, level) == layout.fields[field] ? layout.field_units[field] : "",
                   first, count);
      batch.channel = channel;
      batch.points = points;
      // A field needs the known columns only if its own form holds them.
      const Vector sums = points.leftCols(holds_known(system.fields[field]) ? points.cols() : std::ssize(layout.inputs))
                              .rowwise()
                              .sum();
      std::vector<Index> kept;
      for (Index i = 0; i < batch.size(); ++i) {
        if (std::isnan(batch.values[i])) continue;
        const int own = levels.size() > 0 ? levels[i] : static_cast<int>(level);
        if (own < 0 || (own == static_cast<int>(level) && std::isnan(sums[i]))) is_lost[i] = true;
        if (own == static_cast<int>(level) && !std::isnan(sums[i])) kept.push_back(i);
      }
      if (!kept.empty()) data.push_back(std::ssize(kept) == batch.size() ? std::move(batch) : batch.rows(kept));
    }
    incomplete += std::ranges::count(is_lost, true);
    visit(data);
    report.progress(first + count, rows);
  }
  return incomplete;
}

Sample draw_sample(const Dataset& table, const Layout& layout, Index most, std::uint64_t seed, Report& report) {
  // Each row draws a key, and the rows with the least keys stay.
  struct Reservoir {
    Batch batch;
    std::vector<double> keys;
    double threshold = 1;
  };
  std::vector<Reservoir> reservoirs(layout.data_channels());
  const auto keep_least = [most](Reservoir& reservoir) {
    std::vector<Index> order(reservoir.keys.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&](Index i) { return reservoir.keys[i]; });
    order.resize(std::min(std::ssize(order), most));
    reservoir.batch = reservoir.batch.rows(order);
    reservoir.keys = as_list(as_vector(reservoir.keys)(order));
    if (std::ssize(order) == most) reservoir.threshold = reservoir.keys.back();
  };
  Sample sample;
  Random random(seed, "sample");
  sample.incomplete = for_each_slab(
      table, layout,
      [&](const Data& data) {
        for (const Batch& batch : data) {
          Reservoir& reservoir = reservoirs[batch.channel];
          std::vector<Index> drawn;
          for (Index i = 0; i < batch.size(); ++i) {
            const double key = random.uniform();
            if (key > reservoir.threshold) continue;
            drawn.push_back(i);
            reservoir.keys.push_back(key);
          }
          reservoir.batch.channel = batch.channel;
          reservoir.batch.append(batch.rows(drawn));
          if (reservoir.batch.size() > 2 * most) keep_least(reservoir);
          sample.population += batch.size();
        }
      },
      report);
  for (Reservoir& reservoir : reservoirs) {
    if (reservoir.keys.empty()) continue;
    keep_least(reservoir);
    sample.data.push_back(std::move(reservoir.batch));
  }
  return sample;
}

}  // namespace backsolve::gp
