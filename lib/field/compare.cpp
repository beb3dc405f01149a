#include <backsolve/core/error.hpp>
#include <backsolve/core/table.hpp>
#include <backsolve/core/take.hpp>
#include <backsolve/field/compare.hpp>
#include <backsolve/field/convert.hpp>

#include <cmath>

namespace backsolve::field {
namespace {

struct Sums {
  double errors = 0;
  double squares = 0;
  double reference_squares = 0;

  template <class T>
  void add(const Array& input, const Array& reference, Difference& difference) {
    const Array own = input.as(type_of<T>());
    const Array other = reference.as(type_of<T>());
    const auto a = own.values<T>();
    const auto b = other.values<T>();
    const auto absent = [](T value) { return std::isnan(std::real(value)) || std::isnan(std::imag(value)); };
    for (std::size_t i = 0; i < a.size(); ++i) {
      if (absent(a[i]) || absent(b[i])) {
        difference.unmatched += absent(a[i]) != absent(b[i]) ? 1 : 0;
        continue;
      }
      const T error = a[i] == b[i] ? 0 : a[i] - b[i];  // equal infinities agree
      ++difference.compared;
      difference.max = std::max(difference.max, std::abs(error));
      errors += std::real(error);
      squares += std::norm(error);
      reference_squares += std::isinf(std::abs(b[i])) ? 0 : std::norm(b[i]);
    }
  }
};

Difference difference_of(const Variable& input, const Variable& reference) {
  const Variable converted = in_units(reference, input.units());
  Difference difference{input.name, converted.units()};
  Sums sums;
  input.for_each_slab([&](std::size_t first, const Array& slab) {
    const Array other = converted.read(first, input.rank() > 0 ? slab.shape()[0] : 1);
    if (is_complex(slab.type()) || is_complex(other.type())) {
      sums.add<std::complex<double>>(slab, other, difference);
    } else {
      sums.add<double>(slab, other, difference);
    }
  });
  const auto count = static_cast<double>(difference.compared);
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
