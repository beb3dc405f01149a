#include <backsolve/core/error.hpp>
#include <backsolve/core/parallel.hpp>
#include <backsolve/core/simd.hpp>
#include <backsolve/infrared/pixel_runs.hpp>

namespace backsolve::infrared {
namespace {

constexpr std::size_t run_length = 1024;

/// Copies between a run and the elements of a real array from `first` on.
void move_run(const Array& array, std::size_t first, std::span<double> run, bool into_array) {
  visit_type(array.type(), [&]<class T>() {
    if constexpr (std::is_arithmetic_v<T>) {
      with_widest_vectors([=, stored = static_cast<T*>(array.data()) + first](auto /*width*/) {
        if (!into_array) std::copy_n(stored, run.size(), run.begin());
        if constexpr (std::is_floating_point_v<T>) {
          if (into_array) std::ranges::copy(run, stored);
        }
      });
    }
  });
}

}  // namespace

std::vector<Variable> convert_with_spread(const Variable& variable, const Variable* spread, bool wants_spread,
                                          Type type, const RunConversion& convert, std::size_t period) {
  std::vector<Variable> sources{variable};
  if (spread != nullptr) sources.push_back(*spread);
  for (const Variable& source : sources) {
    if (!is_real(source.type))
      fail("'{}' holds {} where real numbers are needed", printable(source.name), type_name(source.type));
  }
  std::vector<Variable> results(wants_spread ? 2 : 1, variable);
  const auto compute = [=, outputs = results.size()](std::size_t first_row, std::size_t count) {
    std::vector<Array> in;
    std::vector<Array> out;
    for (std::size_t k = 0; k < outputs; ++k) {
      if (k < sources.size()) in.push_back(sources[k].read(first_row, count));
      out.emplace_back(type, variable.slab_shape(count));
    }
    const std::size_t start = first_row * variable.row_size();
    parallel_ranges(in[0].size(), element_grain, [&](Range range) {
      std::array<std::array<double, run_length>, 2> runs;
      for (std::size_t first = range.begin, length = 0; first < range.end; first += length) {
        length = std::min({run_length, range.end - first, period - (start + first) % period});
        if (in.size() < outputs) runs[1].fill(0);
        for (std::size_t k = 0; k < in.size(); ++k) move_run(in[k], first, {runs.at(k).data(), length}, false);
        convert({runs[0].data(), length}, {runs[1].data(), wants_spread ? length : 0}, start + first);
        for (std::size_t k = 0; k < outputs; ++k) move_run(out[k], first, {runs.at(k).data(), length}, true);
      }
    });
    return out;
  };
  const std::vector<SlabReader> readers = joint_readers(results.size(), compute);
  for (std::size_t k = 0; k < results.size(); ++k) {
    results[k].type = type;
    results[k].reader = readers[k];
  }
  return results;
}

void change_units(UnitConversion conversion, std::span<double> values, std::span<double> spreads) {
  with_widest_vectors([=](auto /*width*/) {
    const UnitConversion own = conversion;
    for (double& value : values) value = own(value);
    for (double& spread : spreads) spread *= own.scale;
  });
}

Census census(std::span<const double> values, double limit) {
  Census found;
  with_widest_vectors([&found, values, limit](auto /*width*/) {
    double low = infinity;
    double high = -infinity;
    double unknown = 0;
    double at_limit = 0;
#pragma omp simd reduction(min : low) reduction(max : high) reduction(+ : unknown, at_limit)
    for (std::size_t i = 0; i < values.size(); ++i) {
      const double value = values[i];
      const bool is_known = value == value;
      low = std::min(low, is_known ? value : infinity);
      high = std::max(high, is_known ? value : -infinity);
      unknown += is_known ? 0.0 : 1.0;
      at_limit += value >= limit ? 1.0 : 0.0;
    }
    found = {{low, high}, static_cast<std::size_t>(unknown), static_cast<std::size_t>(at_limit)};
  });
  return found;
}

}  // namespace backsolve::infrared
