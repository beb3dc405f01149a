#include <backsolve/field/statistics.hpp>

#include <cmath>

namespace backsolve::field {

Statistics statistics_of(const Variable& variable) {
  Statistics result;
  if (variable.type == Type::text) return result;
  Interval range = Interval::none();
  double origin = missing;  // sums are about the first value, so that an offset costs no precision
  double sum = 0;
  double squares = 0;
  variable.for_each_slab([&](std::size_t, const Array& slab) {
    const Array values = is_complex(slab.type()) ? Array(Type::float64, slab.shape()) : slab.as(Type::float64);
    if (is_complex(slab.type())) {
      std::ranges::transform(slab.as(Type::complex128).values<std::complex<double>>(), values.values<double>().begin(),
                             [](std::complex<double> value) { return std::abs(value); });
    }
    for (const double value : values.values<double>()) {
      if (std::isnan(value)) continue;
      if (result.count++ == 0) origin = std::isfinite(value) ? value : 0;
      range.include(value);
      sum += value - origin;
      squares += square(value - origin);
    }
  });
  result.absent = variable.size() - result.count;
  if (result.count == 0) return result;
  const auto count = static_cast<double>(result.count);
  return {result.count, result.absent,        range.low,
          range.high,   origin + sum / count, std::sqrt(std::max(0.0, squares / count - square(sum / count)))};
}

}  // namespace backsolve::field
