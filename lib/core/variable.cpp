#include <backsolve/core/error.hpp>
#include <backsolve/core/memory.hpp>
#include <backsolve/core/simd.hpp>
#include <backsolve/core/variable.hpp>

#include <cmath>

namespace backsolve {

Variable Variable::of(std::string name, Names axes, const Array& values, const std::string& units) {
  Variable variable{std::move(name),
                    std::move(axes),
                    values.shape(),
                    values.type(),
                    {},
                    [values](std::size_t first, std::size_t count) { return values.rows(first, count); }};
  variable.attributes.set_text("units", units);
  return variable;
}

Variable Variable::coordinate(const std::string& axis, const std::vector<double>& values, const std::string& units) {
  return of(axis, {axis}, Array::of(values), units);
}

Shape Variable::slab_shape(std::size_t count) const {
  Shape slab = shape;
  if (!slab.empty()) slab[0] = count;
  return slab;
}

std::size_t Variable::slab_rows() const {
  const std::size_t elements = slab_bytes / std::max(element_size(type), sizeof(float));
  return std::max<std::size_t>(1, elements / std::max<std::size_t>(1, row_size()));
}

Array Variable::read(std::size_t first, std::size_t count) const {
  if (first + count > rows()) throw std::logic_error("slab past the end of " + name);
  const std::size_t elements = count * row_size();
  if (elements == 0) return {type, slab_shape(count)};
  if (count > slab_rows()) {
    require_memory(static_cast<double>(elements) * static_cast<double>(element_size(type)), "'" + name + "'");
  }
  return reader(first, count).reshaped(slab_shape(count));
}

std::vector<double> Variable::numbers() const {
  if (!is_real(type)) fail("'{}' holds {} where real numbers are needed", printable(name), type_name(type));
  return read().numbers();
}

void Variable::for_each_slab(const std::function<void(std::size_t, const Array&)>& visit) const {
  const std::size_t step = slab_rows();
  for (std::size_t first = 0; first < rows(); first += step) {
    visit(first, read(first, std::min(step, rows() - first)));
  }
}

Variable Variable::mapped(Type result, std::function<Array(std::size_t, const Array&)> transform) const {
  Variable variable = *this;
  variable.type = result;
  variable.reader = [source = *this, transform = std::move(transform)](std::size_t first, std::size_t count) {
    return transform(first, source.read(first, count));
  };
  return variable;
}

Variable Variable::reshaped(Names new_axes, Shape new_shape) const {
  Variable variable = *this;
  variable.axes = std::move(new_axes);
  variable.shape = std::move(new_shape);
  // A row that is larger than a slab is asked for piece by piece, so it is kept.
  const auto rows_once = [source = *this](std::size_t first, std::size_t count) {
    return std::vector{source.read(first, count)};
  };
  const bool keeps_row = slab_rows() == 1 && variable.row_size() < row_size();
  variable.reader = [source = *this, kept = keeps_row ? joint_readers(1, rows_once)[0] : SlabReader(),
                     width = variable.row_size()](std::size_t first, std::size_t count) {
    const std::size_t source_width = source.row_size();
    const std::size_t top = first * width / source_width;
    const std::size_t bottom = ((first + count) * width + source_width - 1) / source_width;
    const Array covering = kept ? kept(top, bottom - top) : source.read(top, bottom - top);
    return covering.reshaped({covering.size()}).rows(first * width - top * source_width, count * width);
  };
  return variable;
}

void Variable::blame(const std::string& place) {
  reader = [place, read = std::move(reader)](std::size_t first, std::size_t count) {
    return at_place(place, [&] { return read(first, count); });
  };
}

std::string Variable::describe_position(std::size_t element) const {
  Names parts(rank());
  for (std::size_t axis = rank(); axis-- > 0; element /= shape[axis]) {
    parts[axis] = fmt::format("{} {}", printable(axes[axis]), element % shape[axis]);
  }
  return join(parts);
}

std::vector<SlabReader> joint_readers(std::size_t outputs,
                                      std::function<std::vector<Array>(std::size_t, std::size_t)> compute,
                                      std::size_t least, std::size_t rows) {
  struct LastSlab {
    std::function<std::vector<Array>(std::size_t, std::size_t)> compute;
    std::size_t first = 0;
    std::size_t count = 0;
    std::vector<Array> arrays;
  };
  const auto last = std::make_shared<LastSlab>();
  last->compute = std::move(compute);
  std::vector<SlabReader> readers;
  readers.reserve(outputs);
  for (std::size_t output = 0; output < outputs; ++output) {
    readers.emplace_back([=](std::size_t first, std::size_t count) {
      if (first < last->first || first + count > last->first + last->count) {
        last->count = 0;
        const std::size_t wanted = count < least ? std::min(least, rows - first) : count;
        last->arrays.clear();
        last->arrays = last->compute(first, wanted);
        last->first = first;
        last->count = wanted;
      }
      return last->arrays[output].rows(first - last->first, count);
    });
  }
  return readers;
}

void require_finite(const Variable& variable, std::size_t first_row, const Array& slab) {
  visit_type(slab.type(), [&]<class T>() {
    if constexpr (std::is_floating_point_v<T> || is_complex(type_of<T>())) {
      const auto values = slab.values<T>();
      const auto is_bad = [](T value) { return !std::isfinite(std::real(value)) || !std::isfinite(std::imag(value)); };
      int any = 0;  // a loop with no early end can be vectorised
      with_widest_vectors([&](auto /*width*/) {
        int found = 0;
        for (const T value : values) found |= static_cast<int>(is_bad(value));
        any = found;
      });
      if (any == 0) return;
      const auto bad = std::ranges::find_if(values, is_bad);
      const auto element = first_row * variable.row_size() + static_cast<std::size_t>(bad - values.begin());
      fail("'{}' is NaN or infinite at {} (counted from 0); cut that part away or fill it in", printable(variable.name),
           variable.describe_position(element));
    }
  });
}

Variable checked_finite(const Variable& variable) {
  return variable.mapped(variable.type, [variable](std::size_t first_row, const Array& slab) {
    require_finite(variable, first_row, slab);
    return slab;
  });
}

}  // namespace backsolve
