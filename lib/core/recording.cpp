#include <backsolve/core/error.hpp>
#include <backsolve/core/recording.hpp>
#include <backsolve/core/table.hpp>
#include <backsolve/core/take.hpp>
#include <backsolve/core/units.hpp>

#include <cmath>

namespace backsolve {
namespace {

const Variable* times_of(const Dataset& file) {
  for (const char* name : {"time", "t", "time_s", "seconds"}) {
    const Variable* times = file.find_ignoring_case(name);
    if (times != nullptr && times->rank() == 1 && times->size() > 1 && is_real(times->type)) return times;
  }
  return nullptr;
}

double rate_of(const Variable& times) {
  const std::string units = lower_case(times.units().substr(0, times.units().find(" since ")));
  const UnitConversion seconds = unit_conversion(units.empty() ? "s" : units, "s");
  const auto at = [&](std::size_t row) { return seconds(times.read(row, 1).numbers()[0]); };
  const std::size_t last = times.rows() - 1;
  const double step = (at(last) - at(0)) / static_cast<double>(last);
  for (std::size_t k = 1; k < 16; ++k) {
    const std::size_t row = k * last / 16;
    // Times that were printed with few digits are off by up to their last one.
    if (!(std::abs(at(row) - at(0) - step * static_cast<double>(row)) < step * (1 + 1e-4 * static_cast<double>(last))))
      fail("its times '{}' are not evenly spaced; add --rate if the samples are", printable(times.name));
  }
  return 1 / step;
}

/// A table's numbers beside its times, or else the main variable.
Variable samples_of(const Dataset& file, const Variable* times, Names& channel_units) {
  const auto is_channel = [&](const Variable& column) {
    return &column != times && column.rank() == 1 && is_real(column.type) && !column.is_coordinate() &&
           !file.is_spread(column);
  };
  if (times == nullptr && is_table(file) && std::ranges::count_if(file.variables, is_channel) > 1 &&
      file.grid_width() == 0 && !file.attributes.contains("main"))
    fail("none of its columns ({}) is called time; use --rename OLD=time, or pick one as FILE:name and add --rate",
         listing(file.names()));
  if (times == nullptr || file.find(file.attributes.text("main")) != nullptr || !is_table(file)) return file.main();
  std::vector<Variable> columns;
  std::ranges::copy_if(file.variables, std::back_inserter(columns), is_channel);
  if (columns.empty()) fail("beside its times '{}' it has no column that holds only numbers", printable(times->name));
  if (columns.size() == 1) return columns[0];
  Variable all = side_by_side(columns, Type::float64, {"time", "channel"});
  for (const Variable& column : columns) channel_units.push_back(canonical_unit(column.units()));
  if (std::ranges::count(channel_units, channel_units[0]) == std::ssize(channel_units)) channel_units.clear();
  if (!channel_units.empty()) all.attributes.erase("units");
  return all;
}

}  // namespace

std::size_t time_axis(const Variable& samples) {
  if (contains(samples.axes, "time")) return index_of(samples.axes, "time");
  return samples.rank() == 2 && samples.shape[0] < samples.shape[1] ? 1 : 0;
}

Recording Recording::of(const Dataset& file, std::optional<double> stated_rate) {
  const Variable* times = times_of(file);
  Names channel_units;
  Variable samples = samples_of(file, times, channel_units);
  if (!is_real(samples.type) || samples.rank() == 0 || samples.rank() > 2 || samples.size() == 0)
    fail("'{}' is {} of {}, not a recording (time, channel)", printable(samples.name), describe(samples.shape),
         type_name(samples.type));
  if (time_axis(samples) == 1) {
    samples.axes = {"channel", "time"};
    samples = in_order(samples, {"time", "channel"});
  }
  if (!stated_rate) stated_rate = samples.attributes.number("sample_freq");
  if (!stated_rate && times != nullptr && times->rows() == samples.rows()) stated_rate = rate_of(*times);
  if (!(stated_rate > 0.0) || std::isinf(*stated_rate))
    fail("'{}' has no attribute sample_freq, and no times; add --rate", printable(samples.name));
  if (samples.rank() == 1) samples = samples.reshaped({}, {samples.rows(), 1});
  samples.axes = {"time", "channel"};
  return {samples, *stated_rate, 0, channel_units};
}

Recording Recording::within(Interval seconds) const {
  const auto rows = static_cast<double>(samples.rows());
  const auto row = [&](double time) {
    return static_cast<std::size_t>(std::clamp(std::round((time - start) * rate), 0.0, rows));
  };
  const std::size_t first = row(seconds.low);
  if (row(seconds.high) <= first) fail("--time holds none of its {:.6g} s", rows / rate);
  Recording part{samples, rate, start + static_cast<double>(first) / rate, channel_units};
  part.samples.shape[0] = row(seconds.high) - first;
  part.samples.reader = [whole = samples, first](std::size_t from, std::size_t count) {
    return whole.read(first + from, count);
  };
  return part;
}

}  // namespace backsolve
