#include <backsolve/core/array.hpp>
#include <backsolve/core/error.hpp>
#include <backsolve/core/memory.hpp>
#include <backsolve/core/parallel.hpp>
#include <backsolve/core/text.hpp>

#include <array>
#include <bit>
#include <cmath>
#include <numeric>

namespace backsolve {
namespace {

template <class T>
concept Complex = is_complex(type_of<T>());

template <class To>
Array converted(const Array& source) {
  Array result(type_of<To>(), source.shape());
  visit_type(source.type(), [&]<class From>() {
    if constexpr (std::is_same_v<From, std::string>) {
      fail("it holds text where numbers are needed");
    } else if constexpr (Complex<From> && !Complex<To>) {
      fail("it holds complex values where real ones are needed");
    } else {
      using Step = std::conditional_t<Complex<From>, To, decltype(std::real(To{}))>;
      std::ranges::transform(source.values<From>(), result.values<To>().begin(),
                             [](From value) { return static_cast<Step>(value); });
    }
  });
  return result;
}

/// out(k, middle, i) = in(i, middle, k), in tiles that stay in the cache.
template <class T>
void swap_outer_axes(const T* in, std::size_t in_stride, T* out, std::size_t out_stride, std::size_t rows,
                     std::size_t columns) {
  constexpr std::size_t tile = 32;
  const auto copy = [=](Range range) {
    for (std::size_t top = range.begin; top < range.end; top += tile) {
      for (std::size_t k = 0; k < columns; ++k) {
        for (std::size_t i = top; i < std::min(range.end, top + tile); ++i)
          out[k * out_stride + i] = in[i * in_stride + k];
      }
    }
  };
  if (rows * columns < 4 * element_grain) return copy({0, rows, 0});
  parallel_ranges(rows, tile, copy);
}

}  // namespace

std::string type_name(Type type) {
  constexpr std::array names{"float32", "float64", "complex64", "complex128", "int8",   "uint8", "int16",
                             "uint16",  "int32",   "uint32",    "int64",      "uint64", "text"};
  return names.at(static_cast<std::size_t>(type));
}

std::size_t element_size(Type type) {
  return visit_type(type, []<class T>() { return sizeof(T); });
}

Type integer_type(std::size_t bytes, bool is_signed) {
  const auto doublings = static_cast<int>(std::bit_width(std::clamp<std::size_t>(bytes, 1, 8) - 1));
  return static_cast<Type>(static_cast<int>(Type::int8) + 2 * doublings + (is_signed ? 0 : 1));
}

Type floating_type(Type type) {
  return type == Type::float32 || element_size(type) <= 2 ? Type::float32 : Type::float64;
}

std::size_t element_count(const Shape& shape) {
  std::size_t count = 1;
  for (const std::size_t length : shape) {
    if (__builtin_mul_overflow(count, length, &count)) fail("an array of {} is too large", describe(shape));
  }
  return count;
}

std::string describe(const Shape& shape) {
  Names lengths;
  for (const std::size_t length : shape) lengths.push_back(std::to_string(length));
  return shape.empty() ? "one value" : join(lengths, " x ");
}

Array::Array(Type type, Shape shape) : type_(type), shape_(std::move(shape)) {
  const double bytes = static_cast<double>(size()) * static_cast<double>(element_size(type));
  if (bytes > slab_bytes) require_memory(bytes, "an array of " + describe(shape_));
  if (type == Type::text) {
    const auto strings = std::make_shared<Names>(size());
    data_ = {strings, strings->data()};
  } else {
    data_ = {::operator new(size() * element_size(type), vector_alignment),
             [](void* data) { ::operator delete(data, vector_alignment); }};
  }
}

Array Array::as(Type type) const {
  if (type == type_) return *this;
  if (type == Type::float32) return converted<float>(*this);
  if (type == Type::float64) return converted<double>(*this);
  if (type == Type::complex64) return converted<std::complex<float>>(*this);
  if (type == Type::complex128) return converted<std::complex<double>>(*this);
  fail("{} values cannot become {}", type_name(type_), type_name(type));
}

std::vector<double> Array::numbers() const {
  const Array doubles = as(Type::float64);
  const auto all = doubles.values<double>();
  return {all.begin(), all.end()};
}

std::string Array::text_at(std::size_t index) const {
  return visit_type(type_, [&]<class T>() {
    const T& value = static_cast<const T*>(data())[index];
    if constexpr (Complex<T>) {
      return fmt::format("{}{:+}i", value.real(), value.imag());
    } else {
      return fmt::format("{}", value);
    }
  });
}

Array Array::rows(std::size_t first, std::size_t count) const {
  if (shape_.empty() || count == shape_[0]) return *this;
  Array view = *this;
  view.shape_[0] = count;
  view.data_ = {data_, static_cast<std::byte*>(data()) + first * (size() / shape_[0]) * element_size(type_)};
  return view;
}

Array Array::reshaped(Shape shape) const {
  if (element_count(shape) != size()) throw std::logic_error("reshape changes the element count");
  Array view = *this;
  view.shape_ = std::move(shape);
  return view;
}

Array Array::take(std::size_t axis, std::span<const std::size_t> indices) const {
  if (std::ranges::any_of(indices, [length = shape_.at(axis)](std::size_t index) { return index >= length; }))
    fail("an array of {} is too short for the others that belong to it", describe(shape_));
  Shape shape = shape_;
  shape[axis] = indices.size();
  Array result(type_, shape);
  const auto position = shape_.begin() + static_cast<std::ptrdiff_t>(axis);
  const std::size_t outer = element_count({shape_.begin(), position});
  const std::size_t inner = element_count({position + 1, shape_.end()});
  visit_type(type_, [&]<class T>() {
    const T* in = values<T>().data();
    T* out = result.values<T>().data();
    for (std::size_t block = 0; block < outer; ++block, in += shape_[axis] * inner) {
      for (const std::size_t index : indices) {
        for (std::size_t i = 0; i < inner; ++i) *out++ = in[index * inner + i];
      }
    }
  });
  return result;
}

Array Array::transposed() const {
  std::vector<std::size_t> order(shape_.size());
  std::iota(order.rbegin(), order.rend(), 0);
  return permuted(order);
}

Array Array::permuted(std::span<const std::size_t> order) const {
  if (std::ranges::is_sorted(order)) return *this;
  const std::size_t rank = order.size();
  Shape shape(rank);
  std::ranges::transform(order, shape.begin(), [&](std::size_t axis) { return shape_[axis]; });
  Array result(type_, shape);
  if (size() == 0) return result;
  // Each axis's stride in this array and in the result. The plane of the two fastest axes is copied at once.
  Shape from(rank, 1);
  Shape to(rank, 1);
  for (std::size_t i = rank - 1; i > 0; --i) {
    from[i - 1] = from[i] * shape_[i];
    to[order[i - 1]] = to[order[i]] * shape[i];
  }
  const std::size_t fastest = order.back();
  const std::size_t columns = fastest == rank - 1 ? 1 : shape_.back();
  for (std::size_t plane = 0; plane < size() / (shape_[fastest] * columns); ++plane) {
    std::size_t in = 0;
    std::size_t out = 0;
    for (std::size_t axis = rank - 1, rest = plane; axis-- > 0;) {
      if (axis == fastest) continue;
      in += rest % shape_[axis] * from[axis];
      out += rest % shape_[axis] * to[axis];
      rest /= shape_[axis];
    }
    visit_type(type_, [&]<class T>() {
      swap_outer_axes(values<T>().data() + in, from[fastest], result.values<T>().data() + out, to.back(),
                      shape_[fastest], columns);
    });
  }
  return result;
}

void Array::assign(std::size_t offset, const Array& source) const {
  visit_type(type_, [&]<class T>() { std::ranges::copy(source.values<T>(), values<T>().data() + offset); });
}

}  // namespace backsolve
