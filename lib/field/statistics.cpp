#include <backsolve/core/parallel.hpp>
#include <backsolve/core/simd.hpp>
#include <backsolve/field/statistics.hpp>

#include <cmath>

namespace backsolve::field {

namespace {

/// About an origin near the values, so that an offset costs no precision.
struct Sums {
  double count = 0;
  double first = 0;
  double second = 0;
  Interval range = Interval::none();

  void add(const Sums& more) {
    count += more.count;
    first += more.first;
    second += more.second;
    range = {std::min(range.low, more.range.low), std::max(range.high, more.range.high)};
  }
};

template <class T>
Sums sums_of(std::span<const T> values, double origin) {
  Sums sums;
  with_widest_vectors([&sums, all = values.data(), size = values.size(), origin](auto /*width*/) {
    double count = 0;
    double first = 0;
    double second = 0;
    double low = infinity;
    double high = -infinity;
#pragma omp simd reduction(+ : count, first, second) reduction(min : low) reduction(max : high)
    for (std::size_t i = 0; i < size; ++i) {
      const double value = all[i];
      const bool is_absent = std::isnan(value);
      const double offset = is_absent ? 0 : value - origin;
      count += is_absent ? 0 : 1;
      first += offset;
      second += offset * offset;
      low = std::min(low, is_absent ? infinity : value);
      high = std::max(high, is_absent ? -infinity : value);
    }
    sums = {count, first, second, {low, high}};
  });
  return sums;
}

/// Real numbers in floating point: complex ones by their size.
Array real_sizes(const Array& slab) {
  if (!is_complex(slab.type())) return slab.as(floating_type(slab.type()));
  Array sizes(Type::float64, slab.shape());
  std::ranges::transform(slab.as(Type::complex128).values<std::complex<double>>(), sizes.values<double>().begin(),
                         [](std::complex<double> value) { return std::abs(value); });
  return sizes;
}

}  // namespace

Statistics statistics_of(const Variable& variable) {
  Statistics result;
  if (variable.type == Type::text) return result;
  Sums total;
  double origin = 0;
  const auto add = [&]<class T>(std::span<T> values) {
    const auto known =
        total.count > 0 ? values.end() : std::ranges::find_if(values, [](T value) { return std::isfinite(value); });
    if (known != values.end()) origin = *known;
    std::vector<Sums> parts(thread_count());
    parallel_ranges(values.size(), 4 * element_grain, [&](Range range) {
      parts[range.part] = sums_of<T>(values.subspan(range.begin, range.size()), origin);
    });
    for (const Sums& part : parts) total.add(part);
  };
  variable.for_each_slab([&](std::size_t, const Array& slab) {
    const Array values = real_sizes(slab);
    values.type() == Type::float32 ? add(values.values<float>()) : add(values.values<double>());
  });
  const auto [count, sum, squares, range] = total;
  result.count = static_cast<std::size_t>(count);
  result.absent = variable.size() - result.count;
  if (result.count == 0) return result;
  return {result.count, result.absent,        range.low,
          range.high,   origin + sum / count, std::sqrt(std::max(0.0, squares / count - square(sum / count)))};
}

}  // namespace backsolve::field
