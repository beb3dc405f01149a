#pragma once

#include <algorithm>
#include <complex>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

namespace backsolve {

// clang-format off
enum class Type : std::uint8_t {
  float32, float64, complex64, complex128, int8, uint8, int16, uint16, int32, uint32, int64, uint64, text };
using ElementTypes = std::tuple<
  float, double, std::complex<float>, std::complex<double>, std::int8_t, std::uint8_t, std::int16_t,
  std::uint16_t, std::int32_t, std::uint32_t, std::int64_t, std::uint64_t, std::string>;
// clang-format on

template <class T, std::size_t index = 0>
constexpr Type type_of() {
  if constexpr (std::is_same_v<T, std::tuple_element_t<index, ElementTypes>>) {
    return static_cast<Type>(index);
  } else {
    return type_of<T, index + 1>();
  }
}

/// Calls `visitor.operator()<T>()` with the C++ type of `type`.
template <class Visitor, std::size_t index = 0>
decltype(auto) visit_type(Type type, const Visitor& visitor) {
  if constexpr (index + 1 < std::tuple_size_v<ElementTypes>) {
    if (type != static_cast<Type>(index)) return visit_type<Visitor, index + 1>(type, visitor);
  }
  return visitor.template operator()<std::tuple_element_t<index, ElementTypes>>();
}

std::string type_name(Type type);
std::size_t element_size(Type type);
Type integer_type(std::size_t bytes, bool is_signed);
constexpr bool is_complex(Type type) { return type == Type::complex64 || type == Type::complex128; }
constexpr bool is_real(Type type) { return !is_complex(type) && type != Type::text; }
/// The floating-point type that holds values of `type`: single precision where that loses nothing.
Type floating_type(Type type);

/// Lengths of the axes, slowest first.
using Shape = std::vector<std::size_t>;
std::size_t element_count(const Shape& shape);
std::string describe(const Shape& shape);  ///< "480 x 640"

/// Values in memory, in row-major order. Copies share their values: fill an array, then leave it alone.
class Array {
 public:
  Array() = default;
  /// Numbers start uninitialised.
  Array(Type type, Shape shape);

  template <class Values>
  static Array of(const Values& values, Shape shape) {
    using T = std::remove_cv_t<typename Values::value_type>;
    Array array(type_of<T>(), std::move(shape));
    std::copy_n(values.begin(), array.size(), array.values<T>().begin());
    return array;
  }
  template <class Values>
  static Array of(const Values& values) {
    return of(values, {values.size()});
  }
  static Array scalar(double value) { return of(std::span(&value, 1), {}); }

  [[nodiscard]] Type type() const { return type_; }
  [[nodiscard]] const Shape& shape() const { return shape_; }
  [[nodiscard]] std::size_t size() const { return element_count(shape_); }
  [[nodiscard]] void* data() const { return data_.get(); }

  template <class T>
  [[nodiscard]] std::span<T> values() const {
    if (type_of<std::remove_const_t<T>>() != type_) throw std::logic_error("array read as the wrong type");
    return {static_cast<T*>(data()), size()};
  }

  /// Converted to a floating-point or complex type. Text, or complex to real, is an error.
  [[nodiscard]] Array as(Type type) const;
  [[nodiscard]] std::vector<double> numbers() const;
  /// One element as the shortest text that reads back the same.
  [[nodiscard]] std::string text_at(std::size_t index) const;

  // Views.
  [[nodiscard]] Array rows(std::size_t first, std::size_t count) const;
  [[nodiscard]] Array reshaped(Shape shape) const;

  // Copies.
  [[nodiscard]] Array take(std::size_t axis, std::span<const std::size_t> indices) const;
  /// The same array with its axes in reverse order: the step between row-major and column-major files.
  [[nodiscard]] Array transposed() const;
  /// The array whose axis i is this one's `order[i]`.
  [[nodiscard]] Array permuted(std::span<const std::size_t> order) const;
  /// Overwrites the elements from `offset` on with those of `source`, which has the same type.
  void assign(std::size_t offset, const Array& source) const;

 private:
  Type type_ = Type::float64;
  Shape shape_{0};
  std::shared_ptr<void> data_;
};

}  // namespace backsolve
