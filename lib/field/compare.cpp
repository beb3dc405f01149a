#include <backsolve/core/error.hpp>
#include <backsolve/core/parallel.hpp>
#include <backsolve/core/simd.hpp>
#include <backsolve/core/table.hpp>
#include <backsolve/core/take.hpp>
#include <backsolve/field/compare.hpp>
#include <backsolve/field/convert.hpp>

#include <cmath>

namespace backsolve::field {
namespace {

struct Sums {
  double compared = 0;
  double unmatched = 0;
  double errors = 0;
  double squares = 0;
  double reference_squares = 0;
  double largest = 0;

  void add(const Sums& more) {
    compared += more.compared;
    unmatched += more.unmatched;
    errors += more.errors;
    squares += more.squares;
    reference_squares += more.reference_squares;
    largest = std::max(largest, more.largest);
  }
};

/// `Wide` is the type of `T` in double precision.
template <class T, class Wide>
Sums sums_of(const T* input, const T* reference, std::size_t size) {
  Sums sums;
  with_widest_vectors([&sums, input, reference, size](auto /*width*/) {
    double compared = 0;
    double unmatched = 0;
    double errors = 0;
    double squares = 0;
    double reference_squares = 0;
    double largest = 0;
#pragma omp simd reduction(+ : compared, unmatched, errors, squares, reference_squares) reduction(max : largest)
    for (std::size_t i = 0; i < size; ++i) {
      const Wide a = input[i];
      const Wide b = reference[i];
      const double absent = (a != a ? 1.0 : 0.0) + (b != b ? 1.0 : 0.0);
      const Wide error = absent > 0 ? 0 : (a == b ? 0 : a - b);  // equal infinities agree
      const double size_of_b = absent > 0 ? 0 : std::abs(b);
      compared += absent == 0 ? 1 : 0;
      unmatched += absent == 1 ? 1 : 0;
      errors += std::real(error);
      squares += square(std::abs(error));
      reference_squares += size_of_b < infinity ? square(size_of_b) : 0;
      largest = std::max(largest, std::abs(error));
    }
    sums = {compared, unmatched, errors, squares, reference_squares, largest};
  });
  return sums;
}

template <class T, class Wide>
void add_slabs(const Array& input, const Array& reference, Sums& total) {
  const Array a = input.as(type_of<T>());
  const Array b = reference.as(type_of<T>());
  std::vector<Sums> parts(thread_count());
  parallel_ranges(a.size(), 4 * element_grain, [&](Range range) {
    parts[range.part] = sums_of<T, Wide>(&a.values<T>()[range.begin], &b.values<T>()[range.begin], range.size());
  });
  for (const Sums& part : parts) total.add(part);
}

Difference difference_of(const Variable& input, const Variable& reference) {
  const Variable converted = in_units(reference, input.units());
  Difference difference{input.name, converted.units()};
  Sums sums;
  input.for_each_slab([&](std::size_t first, const Array& slab) {
    const Array other = converted.read(first, input.rank() > 0 ? slab.shape()[0] : 1);
    if (is_complex(slab.type()) || is_complex(other.type())) {
      add_slabs<std::complex<double>, std::complex<double>>(slab, other, sums);
    } else if (slab.type() == Type::float32 && other.type() == Type::float32) {
      add_slabs<float, double>(slab, other, sums);
    } else {
      add_slabs<double, double>(slab, other, sums);
    }
  });
  const double count = sums.compared;
  difference.compared = static_cast<decltype(difference.compared)>(count);
  difference.unmatched = static_cast<decltype(difference.unmatched)>(sums.unmatched);
  difference.max = sums.largest;
  difference.rms = std::sqrt(sums.squares / count);
  difference.bias = sums.errors / count;
  difference.relative = sums.squares == 0 ? 0 : std::sqrt(sums.squares / sums.reference_squares);
  return difference;
}

/// The reference with the input's shape: axes of length one do not count, and named axes may be in any order.
Variable aligned(const Variable& input, Variable reference) {
  reference = in_order(reference, input.axes);
  const auto squeezed = [](Shape shape) {
    std::erase(shape, 1);
    return shape;
  };
  if (squeezed(input.shape) != squeezed(reference.shape) || input.size() == 0) {
    fail("'{}' is {}, and the reference {}", printable(input.name), describe(input.shape), describe(reference.shape));
  }
  return reference.reshaped(input.axes, input.shape);
}

void require_same_coordinates(const Dataset& input, const Dataset& reference, const Variable& compared) {
  for (const std::string& axis : compared.axes) {
    const Variable* own = input.coordinate(axis);
    const Variable* other = reference.coordinate(axis);
    if (own == nullptr || other == nullptr || own->shape != other->shape || !is_real(own->type)) continue;
    const Difference shift = difference_of(*own, *other);
    if (shift.relative > 1e-6) fail("its coordinate {} differs from the reference's by up to {:.3g}", axis, shift.max);
  }
}

}  // namespace

std::vector<Difference> compare(const Dataset& input, const Dataset& reference) {
  std::vector<std::pair<Variable, Variable>> pairs;
  const bool are_tables = is_table(input) && is_table(reference) && input.grid_width() == 0;
  for (const Variable& column : input.variables) {
    if (!are_tables) break;
    const Variable* other = reference.find_ignoring_case(column.name);
    if (other != nullptr && column.rank() == 1 && column.type != Type::text && !column.is_coordinate())
      pairs.emplace_back(column, *other);
  }
  if (pairs.empty()) pairs.emplace_back(input.main(), at_place("the reference", [&] { return reference.main(); }));
  std::vector<Difference> differences;
  for (const auto& [own, other] : pairs) {
    const Variable matched = aligned(own, other);
    require_same_coordinates(input, reference, own);
    differences.push_back(difference_of(own, matched));
  }
  return differences;
}

Dataset difference_table(const std::vector<Difference>& differences) {
  Dataset table;
  const auto add = [&]<class T>(const char* name, T Difference::* member) {
    std::vector<T> values;
    values.reserve(differences.size());
    for (const Difference& difference : differences) values.push_back(difference.*member);
    add_column(table, name, values);
  };
  add("variable", &Difference::variable);
  add("max", &Difference::max);
  add("rms", &Difference::rms);
  add("bias", &Difference::bias);
  add("relative", &Difference::relative);
  add("units", &Difference::units);
  add("compared", &Difference::compared);
  add("unmatched", &Difference::unmatched);
  table.attributes["main"] = "max";
  return table;
}

}  // namespace backsolve::field
