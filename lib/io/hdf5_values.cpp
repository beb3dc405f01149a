#include <backsolve/core/error.hpp>
#include <backsolve/core/number.hpp>
#include <backsolve/core/units.hpp>
#include <backsolve/io/decoding.hpp>
#include <backsolve/io/hdf5_chunks.hpp>
#include <backsolve/io/hdf5_filters.hpp>
#include <backsolve/io/hdf5_values.hpp>

#include <cstring>
#include <optional>

namespace backsolve::io::hdf5 {
namespace {

struct Element {
  Type type;
  Handle in_memory;
};

std::string member_name(hid_t compound, unsigned index) {
  const std::unique_ptr<char, decltype(&H5free_memory)> name(H5Tget_member_name(compound, index), H5free_memory);
  if (!name) fail_library();
  return name.get();
}

std::optional<Element> complex_element(hid_t stored) {
  if (H5Tget_nmembers(stored) != 2 || H5Tget_member_class(stored, 0) != H5T_FLOAT) return std::nullopt;
  const std::string real = member_name(stored, 0);
  const std::string imaginary = member_name(stored, 1);
  if (!contains({"r i", "re im", "real imag"}, lower_case(real + " " + imaginary))) return std::nullopt;
  const Type type = H5Tget_size(stored) <= 8 ? Type::complex64 : Type::complex128;
  return Element{type, memory_type(type, real.c_str(), imaginary.c_str())};
}

std::optional<Element> element_of(hid_t stored) {
  const auto native = [](Type type) { return Element{type, memory_type(type)}; };
  switch (H5Tget_class(stored)) {
    case H5T_FLOAT:
      return native(H5Tget_size(stored) <= 4 ? Type::float32 : Type::float64);
    case H5T_INTEGER:
      return native(integer_type(H5Tget_size(stored), H5Tget_sign(stored) != H5T_SGN_NONE));
    case H5T_ENUM:
      return element_of(Handle(H5Tget_super(stored)));
    case H5T_STRING:
      return Element{Type::text, H5Tcopy(stored)};
    case H5T_COMPOUND:
      return complex_element(stored);
    default:
      return std::nullopt;
  }
}

/// `fill(destination)` is the library call that reads `shape` elements of the memory type.
Array read_elements(const Element& element, const Shape& shape, const std::function<herr_t(void*)>& fill) {
  Array values(element.type, shape);
  if (element.type != Type::text) {
    check(fill(values.data()));
    return values;
  }
  const auto texts = values.values<std::string>();
  if (H5Tis_variable_str(element.in_memory) > 0) {
    std::vector<char*> pointers(texts.size());
    Decoding::limit_seconds(seconds_for_an_object + 1e-4 * static_cast<double>(texts.size()));
    check(fill(static_cast<void*>(pointers.data())));
    for (std::size_t i = 0; i < texts.size(); ++i) {
      texts[i] = pointers[i] != nullptr ? pointers[i] : "";
      H5free_memory(pointers[i]);
    }
    return values;
  }
  const std::size_t width = H5Tget_size(element.in_memory);
  const Array bytes(Type::uint8, {texts.size(), width});
  check(fill(bytes.data()));
  for (std::size_t i = 0; i < texts.size(); ++i) {
    const char* start = static_cast<const char*>(bytes.data()) + i * width;
    texts[i] = trim({start, strnlen(start, width)});
  }
  return values;
}

Attribute to_attribute(const Array& values) {
  if (values.type() == Type::text) {
    const auto texts = values.values<std::string>();
    return join({texts.begin(), texts.end()}, "\n");
  }
  std::vector<double> numbers = values.numbers();
  if (numbers.size() != 1) return numbers;
  if (values.type() == Type::int64) return values.values<std::int64_t>()[0];
  if (values.type() > Type::complex128 && values.type() < Type::int64) return static_cast<std::int64_t>(numbers[0]);
  return numbers[0];
}

/// Applies and removes the CF attributes that pack values and mark missing ones.
Variable unpacked(Variable variable) {
  Attributes& attributes = variable.attributes;
  for (const char* name : {"scale_factor", "add_offset", "_FillValue", "missing_value"}) {
    if (const auto spelt = try_number(attributes.text(name))) attributes[name] = *spelt;
  }
  const UnitConversion unpack{attributes.number("scale_factor").value_or(1),
                              attributes.number("add_offset").value_or(0)};
  const double fill = attributes.number("_FillValue").value_or(missing);
  const double absent = attributes.number("missing_value").value_or(missing);
  for (const char* name : {"scale_factor", "add_offset", "_FillValue", "missing_value"}) attributes.erase(name);
  const bool plain = unpack.scale == 1 && unpack.offset == 0 && std::isnan(fill) && std::isnan(absent);
  if (plain || !is_real(variable.type)) return variable;
  const Type type = floating_type(variable.type);
  return variable.mapped(type, [=](std::size_t, const Array& slab) {
    std::vector<double> values = slab.numbers();
    for (double& value : values) value = value == fill || value == absent ? missing : unpack(value);
    return Array::of(values).as(type);
  });
}

SlabReader slab_reader(const FilePointer& file, const Handle& dataset, const Element& element, bool column_major) {
  return [file, dataset, element, column_major](std::size_t first, std::size_t count) {
    require_readable(dataset);
    Shape box = shape_of(Handle(H5Dget_space(dataset)));
    Shape start(box.size());
    if (!box.empty()) {
      (column_major ? start.back() : start.front()) = first;
      (column_major ? box.back() : box.front()) = count;
    }
    if (!column_major) {
      if (auto direct = read_checked_chunks(dataset, element.type, first, box)) return *direct;
    }
    const Array slab = read_elements(element, box, [&](void* destination) {
      return H5Dread(dataset, element.in_memory, make_space(box), select_box(dataset, start, box), H5P_DEFAULT,
                     destination);
    });
    return column_major ? slab.transposed() : slab;
  };
}

}  // namespace

Attributes read_attributes(hid_t object) {
  Names names;
  const auto collect = [](hid_t, const char* name, const H5A_info_t*, void* list) -> herr_t {
    static_cast<Names*>(list)->emplace_back(name);
    return 0;
  };
  check(H5Aiterate2(object, H5_INDEX_NAME, H5_ITER_INC, nullptr, collect, &names));
  Attributes attributes;
  for (const std::string& name : names) {
    const Handle attribute = H5Aopen(object, name.c_str(), H5P_DEFAULT);
    const auto element = element_of(Handle(H5Aget_type(attribute)));
    const Shape shape = shape_of(Handle(H5Aget_space(attribute)));
    if (!element || is_complex(element->type) || element_count(shape) == 0) continue;
    attributes[std::string(trim(name))] = to_attribute(read_elements(
        *element, shape, [&](void* destination) { return H5Aread(attribute, element->in_memory, destination); }));
  }
  return attributes;
}

std::vector<Variable> open_variables(const FilePointer& file, const Handle& dataset, const std::string& name) {
  const Handle stored = H5Dget_type(dataset);
  Variable variable{name, {}, shape_of(Handle(H5Dget_space(dataset))), Type::float64, read_attributes(dataset), {}};
  // MATLAB stores its axes in the opposite order to the one that its user sees.
  const bool column_major = variable.attributes.contains("MATLAB_class");
  if (column_major) std::ranges::reverse(variable.shape);
  variable.axes.resize(variable.rank());

  std::vector<Variable> variables;
  const auto add = [&](const std::string& path, const Element& element) {
    variable.name = path;
    variable.type = element.type;
    variable.reader = slab_reader(file, dataset, element, column_major);
    variables.push_back(unpacked(variable));
  };
  if (const auto element = element_of(stored)) {
    add(name, *element);
  } else if (H5Tget_class(stored) == H5T_COMPOUND) {
    for (unsigned i = 0; i < static_cast<unsigned>(H5Tget_nmembers(stored)); ++i) {
      const auto column = element_of(Handle(H5Tget_member_type(stored, i)));
      if (!column || H5Tis_variable_str(column->in_memory) > 0) continue;
      const Handle one_member = H5Tcreate(H5T_COMPOUND, H5Tget_size(column->in_memory));
      check(H5Tinsert(one_member, member_name(stored, i).c_str(), 0, column->in_memory));
      add(name + "/" + member_name(stored, i), {column->type, one_member});
    }
  }
  return variables;
}

}  // namespace backsolve::io::hdf5
