#include <backsolve/core/error.hpp>
#include <backsolve/core/number.hpp>
#include <backsolve/io/formats.hpp>
#include <backsolve/io/hdf5.hpp>
#include <backsolve/io/hdf5_chunks.hpp>
#include <backsolve/io/hdf5_handle.hpp>
#include <backsolve/io/seal.hpp>

#include <hdf5_hl.h>

#include <bit>
#include <map>

namespace backsolve::io {
namespace {

using namespace hdf5;

constexpr std::size_t chunk_bytes = std::size_t{512} << 10U;
constexpr unsigned in_creation_order = H5P_CRT_ORDER_TRACKED | H5P_CRT_ORDER_INDEXED;

/// Creation properties without time stamps, so that the same data gives the same bytes.
Handle creation_list(hid_t kind) {
  Handle list = H5Pcreate(kind);
  check(H5Pset_obj_track_times(list, false));
  check(H5Pset_attr_creation_order(list, in_creation_order));
  if (kind != H5P_DATASET_CREATE) check(H5Pset_link_creation_order(list, in_creation_order));
  return list;
}

/// `write(source)` is the library call that takes the values in their memory type.
void write_elements(const Array& values, const std::function<herr_t(const void*)>& write) {
  std::vector<const char*> pointers;
  if (values.type() == Type::text) {
    for (const std::string& text : values.values<std::string>()) pointers.push_back(text.c_str());
  }
  check(write(values.type() == Type::text ? static_cast<const void*>(pointers.data()) : values.data()));
}

void write_attribute(hid_t object, const std::string& name, const Attribute& value) {
  const Array values = std::visit(
      []<class T>(const T& held) {
        if constexpr (std::is_same_v<T, std::vector<double>>) {
          return Array::of(held);
        } else {
          return Array::of(std::span(&held, 1), {});
        }
      },
      value);
  const Handle type = memory_type(values.type());
  const Handle attribute = H5Acreate2(object, name.c_str(), type, make_space(values.shape()), H5P_DEFAULT, H5P_DEFAULT);
  write_elements(values, [&](const void* source) { return H5Awrite(attribute, type, source); });
}

/// A power of two where rows are small, so that the slabs of different variables share their borders.
std::size_t chunk_rows(const Variable& variable) {
  const std::size_t row_bytes = variable.row_size() * element_size(variable.type);
  return std::min(variable.rows(), std::bit_floor(std::max<std::size_t>(1, chunk_bytes / row_bytes)));
}

class Writer {
 public:
  explicit Writer(const File& file) : file_(create_file(file)) {}

  /// Returns where the large arrays lie, which have checksums of their own.
  std::vector<ByteRange> write(const Dataset& dataset, Report& report) {
    declare_group(dataset, "");
    Names kinds;
    for (const Stage& stage : dataset.model) {
      kinds.push_back(stage.kind);
      declare_group(stage, "model/" + stage.kind + "/");
      write_attributes(stage.attributes, "model/" + stage.kind + "/");
    }
    if (!kinds.empty()) write_attributes({{"stages", join(kinds, " ")}}, "model/");
    std::vector<ByteRange> arrays = write_values(report);
    write_attributes(final_attributes(dataset, report), "");
    check(H5Fflush(file_, H5F_SCOPE_GLOBAL));
    return arrays;
  }

 private:
  struct Output {
    Variable variable;
    Handle dataset;
  };
  struct Dimension {
    std::size_t length;
    Handle scale;
  };
  using Dimensions = std::map<std::string, Dimension>;

  static Handle create_file(const File& file) {
    const Handle access = file_access();
    check(H5Pset_libver_bounds(access, H5F_LIBVER_V18, H5F_LIBVER_V18));
    return H5Fcreate(file.path().c_str(), H5F_ACC_TRUNC, creation_list(H5P_FILE_CREATE), access);
  }

  /// The group that holds `path`, made on first use, and the last part of the path.
  std::pair<Handle, std::string> parent_of(const std::string& path) {
    Names parts = split(path, '/');
    Handle group = H5Gopen2(file_, "/", H5P_DEFAULT);
    for (std::size_t i = 0; i + 1 < parts.size(); ++i) {
      if (parts[i].empty() || parts[i] == ".") fail("'{}' cannot be a name in HDF5; use --rename", printable(path));
      const char* name = parts[i].c_str();
      group = H5Lexists(group, name, H5P_DEFAULT) > 0
                  ? H5Gopen2(group, name, H5P_DEFAULT)
                  : H5Gcreate2(group, name, H5P_DEFAULT, creation_list(H5P_GROUP_CREATE), H5P_DEFAULT);
    }
    return {group, parts.back()};
  }

  void write_attributes(const Attributes& attributes, const std::string& prefix) {
    for (const auto& [path, value] : attributes) {
      const auto [group, name] = parent_of(prefix + path);
      write_attribute(group, name, value);
    }
  }

  /// netCDF sees a complex variable only if its type has a name.
  Handle stored_type(Type type) {
    if (!is_complex(type)) return memory_type(type);
    const auto [entry, is_new] = complex_types_.try_emplace(type, memory_type(type));
    if (is_new) {
      const Handle creation = H5Pcreate(H5P_DATATYPE_CREATE);
      check(H5Pset_obj_track_times(creation, false));
      check(H5Tcommit2(file_, type_name(type).c_str(), entry->second, H5P_DEFAULT, creation, H5P_DEFAULT));
    }
    return entry->second;
  }

  Handle create_dataset(const std::string& path, Type type, const Shape& shape, hid_t creation) {
    const auto [group, name] = parent_of(path);
    if (name.empty() || name == "." || H5Lexists(group, name.c_str(), H5P_DEFAULT) > 0) {
      fail("the name '{}' is taken or cannot be used in HDF5; use --rename", printable(path));
    }
    return H5Dcreate2(group, name.c_str(), stored_type(type), make_space(shape), H5P_DEFAULT, creation, H5P_DEFAULT);
  }

  Handle declare_variable(const Variable& variable, const std::string& prefix) {
    const Handle creation = creation_list(H5P_DATASET_CREATE);
    if (variable.rank() > 0 && variable.size() > 0 && variable.type != Type::text) {
      const Shape shape = variable.slab_shape(chunk_rows(variable));
      const std::vector<hsize_t> chunk(shape.begin(), shape.end());
      check(H5Pset_chunk(creation, static_cast<int>(chunk.size()), chunk.data()));
      check(H5Pset_fletcher32(creation));
      check(H5Pset_fill_time(creation, H5D_FILL_TIME_IFSET));
    }
    Handle dataset = create_dataset(prefix + variable.name, variable.type, variable.shape, creation);
    for (const auto& [name, value] : variable.attributes) write_attribute(dataset, name, value);
    outputs_.push_back({variable, dataset});
    return dataset;
  }

  /// Every axis gets a dimension scale: its coordinates, or an empty dataset that netCDF knows to hide.
  void declare_group(const Group& group, const std::string& prefix) {
    Dimensions own;
    Dimensions& dimensions = prefix.empty() ? root_dimensions_ : own;
    std::vector<Handle> datasets;
    for (const Variable& variable : group.variables) {
      datasets.push_back(declare_variable(variable, prefix));
      if (!variable.is_coordinate()) continue;
      check(H5DSset_scale(datasets.back(), variable.name.c_str()));
      dimensions.try_emplace(variable.name, Dimension{variable.rows(), datasets.back()});
    }
    for (std::size_t i = 0; i < datasets.size(); ++i) {
      const Variable& variable = group.variables[i];
      for (unsigned axis = 0; axis < variable.rank() && !variable.is_coordinate(); ++axis) {
        const Handle scale = dimension(dimensions, prefix, variable.axes[axis], variable.shape[axis]);
        check(H5DSattach_scale(datasets[i], scale, axis));
      }
    }
  }

  Handle dimension(Dimensions& local, const std::string& prefix, const std::string& name, std::size_t length) {
    for (const Dimensions* known : {&local, &root_dimensions_}) {
      const auto found = known->find(name);
      if (found != known->end() && found->second.length == length) return found->second.scale;
    }
    Handle scale = create_dataset(prefix + name, Type::float32, {length}, creation_list(H5P_DATASET_CREATE));
    check(H5DSset_scale(scale, fmt::format("{}{:10}", bare_dimension, length).c_str()));
    local.try_emplace(name, Dimension{length, scale});
    return scale;
  }

  /// Variables along one first axis advance together, so that what is computed jointly is computed once.
  std::vector<ByteRange> write_values(const Report& report) {
    std::map<std::pair<std::string, std::size_t>, std::vector<const Output*>> by_axis;
    std::size_t total = 0;
    for (const Output& output : outputs_) {
      const Variable& variable = output.variable;
      if (variable.size() > 0)
        by_axis[{variable.rank() > 0 ? variable.axes[0] : "", variable.rows()}].push_back(&output);
      total += variable.size();
    }
    std::size_t done = 0;
    std::vector<ByteRange> arrays;
    for (const auto& [axis, outputs] : by_axis) {
      const hsize_t begin = length();
      const std::size_t rows = axis.second;
      std::size_t step = rows;
      for (const Output* output : outputs) step = std::min(step, output->variable.slab_rows());
      if (step < rows) step = std::bit_floor(step);
      for (std::size_t first = 0; first < rows; first += step) {
        for (const Output* output : outputs) done += write_slab(*output, first, std::min(step, rows - first));
        report.progress(done, total);
      }
      const auto is_numbers = [](const Output* output) { return output->variable.type != Type::text; };
      if (length() > begin + chunk_bytes && std::ranges::all_of(outputs, is_numbers))
        arrays.push_back({begin, length()});
    }
    return arrays;
  }

  [[nodiscard]] hsize_t length() const {
    hsize_t bytes = 0;
    check(H5Fget_filesize(file_, &bytes));
    return bytes;
  }

  static std::size_t write_slab(const Output& output, std::size_t first, std::size_t count) {
    const Array slab = output.variable.read(first, count);
    if (write_checked_chunks(output.dataset, first, slab)) return slab.size();
    Shape start(slab.shape().size());
    if (!start.empty()) start[0] = first;
    write_elements(slab, [&](const void* source) {
      return H5Dwrite(output.dataset, memory_type(slab.type()), make_space(slab.shape()),
                      select_box(output.dataset, start, slab.shape()), H5P_DEFAULT, source);
    });
    return slab.size();
  }

  Handle file_;
  std::vector<Output> outputs_;
  Dimensions root_dimensions_;
  std::map<Type, Handle> complex_types_;
};

}  // namespace

void write_hdf5(const Dataset& dataset, const File& file, Report& report) {
  const std::vector<ByteRange> arrays = Writer(file).write(dataset, report);
  seal(file, arrays);
}

}  // namespace backsolve::io
