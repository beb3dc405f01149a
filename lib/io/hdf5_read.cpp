#include <backsolve/core/error.hpp>
#include <backsolve/io/decoding.hpp>
#include <backsolve/io/hdf5.hpp>
#include <backsolve/io/hdf5_chunks.hpp>
#include <backsolve/io/hdf5_filters.hpp>
#include <backsolve/io/hdf5_values.hpp>
#include <backsolve/io/matlab.hpp>
#include <backsolve/io/seal.hpp>

#include <hdf5_hl.h>

namespace backsolve::io {
namespace {

using namespace hdf5;

constexpr std::size_t deepest_group = 32;
constexpr std::size_t most_objects = 100000;

/// Attributes that describe how a library stored the values, not the values.
bool is_bookkeeping(const std::string& name) {
  static const Names names{"CLASS",           "NAME",        "VERSION",     "EXTDIM",        "FLAVOR",
                           "NROWS",           "coordinates", "_nc3_strict", "_NCProperties", "PYTABLES_FORMAT_VERSION",
                           "DIMENSION_LABELS"};
  return contains(names, name) || name.starts_with("_Netcdf4") || name.starts_with("MATLAB_") ||
         name.starts_with("FIELD_");
}

/// The links of a group that stay inside the file, in the order of their creation where that is recorded.
Names member_names(hid_t group) {
  unsigned tracking = 0;
  check(H5Pget_link_creation_order(Handle(H5Gget_create_plist(group)), &tracking));
  Names names;
  const auto collect = [](hid_t, const char* name, const H5L_info_t* link, void* list) -> herr_t {
    const bool inside = link->type == H5L_TYPE_HARD || link->type == H5L_TYPE_SOFT;
    const bool is_matlabs_own = contains({"#refs#", "#subsystem#"}, name);
    if (inside && !is_matlabs_own) static_cast<Names*>(list)->emplace_back(name);
    return 0;
  };
  check(H5Literate(group, tracking != 0 ? H5_INDEX_CRT_ORDER : H5_INDEX_NAME, H5_ITER_INC, nullptr, collect, &names));
  return names;
}

std::string base_name(const std::string& path) { return path.substr(path.rfind('/') + 1); }

/// The name of the dimension scale on an axis, else its label, else nothing.
std::string axis_name(hid_t dataset, unsigned axis) {
  std::string name;
  const auto first_scale = [](hid_t, unsigned, hid_t scale, void* result) -> herr_t {
    std::array<char, 1024> path{};
    H5Iget_name(scale, path.data(), path.size());
    *static_cast<std::string*>(result) = base_name(path.data());
    return 1;
  };
  if (H5DSget_num_scales(dataset, axis) > 0) H5DSiterate_scales(dataset, axis, nullptr, first_scale, &name);
  if (!name.empty()) return name;
  std::array<char, 256> label{};
  H5DSget_label(dataset, axis, label.data(), label.size());
  return label.data();
}

class Reader {
 public:
  explicit Reader(FilePointer file) : file_(std::move(file)) {
    const auto refuse = [](const char*, const char*, const char*, const char*, unsigned*, hid_t, void*) -> herr_t {
      return -1;
    };
    check(H5Pset_elink_cb(link_access_, refuse, nullptr));
  }

  Dataset read() {
    Dataset dataset;
    const Handle root = H5Gopen2(handle_, "/", H5P_DEFAULT);
    const Attributes attributes = read_attributes(root);
    require_known_format(attributes);
    has_model_ = attributes.contains("backsolve_format") && H5Lexists(root, "model", H5P_DEFAULT) > 0 &&
                 H5Aexists_by_name(root, "model", "stages", link_access_) > 0;
    read_group(root, "", dataset, 0);
    if (!has_model_) return dataset;
    const Handle model = H5Oopen(root, "model", link_access_);
    for (const std::string& kind : split(read_attributes(model).text("stages"), ' ')) {
      Stage& stage = dataset.model.emplace_back(kind);
      read_group(Handle(H5Oopen(model, kind.c_str(), link_access_)), "", stage, 1);
    }
    return dataset;
  }

 private:
  static Handle open_file(const File& file) {
    const Handle access = file_access();
    // Room for a row of other people's chunks, which slabs cut across.
    check(H5Pset_cache(access, 0, 10007, std::size_t{32} << 20U, 1.0));
    Decoding::limit_seconds(seconds_for_an_object);
    errno = 0;
    const hid_t opened = H5Fopen(file.path().c_str(), H5F_ACC_RDONLY, access);
    if (opened < 0 && errno == EMFILE) fail_system("cannot open");
    if (opened < 0) fail("the HDF5 data is cut short or damaged; did the command that wrote it fail?");
    return opened;
  }

  void read_group(hid_t group, const std::string& prefix, Group& into, std::size_t depth) {
    if (depth > deepest_group) fail("its groups nest more than {} deep, or in a circle", deepest_group);
    for (auto& [name, value] : read_attributes(group)) {
      if (!is_bookkeeping(name)) into.attributes[prefix + name] = std::move(value);
    }
    for (const std::string& name : member_names(group)) {
      if (++objects_ > most_objects) fail("it holds more than {} variables and groups", most_objects);
      Decoding::limit_seconds(seconds_for_an_object);
      if (depth == 0 && has_model_ && name == "model") continue;
      if (H5Oexists_by_name(group, name.c_str(), link_access_) <= 0) continue;  // a link to nothing, or outside
      const Handle object = H5Oopen(group, name.c_str(), link_access_);
      if (H5Iget_type(object) == H5I_GROUP) read_group(object, prefix + name + "/", into, depth + 1);
      if (H5Iget_type(object) == H5I_DATASET) read_dataset(object, prefix + name, into);
    }
  }

  void read_dataset(const Handle& dataset, const std::string& path, Group& into) const {
    // Even asking a virtual dataset for its shape opens the files that it names.
    if (H5Pget_layout(Handle(H5Dget_create_plist(dataset))) == H5D_VIRTUAL) {
      const auto refusal = [dataset](std::size_t, std::size_t) {
        require_readable(dataset);
        return Array();
      };
      into.variables.push_back({path, {""}, {1}, Type::float64, {}, refusal});
      return;
    }
    for (Variable& variable : open_variables(file_, dataset, path)) {
      if (variable.attributes.text("NAME").starts_with(bare_dimension)) continue;
      const bool is_scale = variable.attributes.text("CLASS") == "DIMENSION_SCALE" && variable.rank() == 1;
      if (variable.attributes.contains("MATLAB_class")) {
        if (variable.attributes.text("MATLAB_class") == "char" || variable.attributes.contains("MATLAB_empty"))
          continue;
        variable = as_matlab_user_sees(variable);
      } else {
        for (unsigned axis = 0; axis < variable.rank(); ++axis) {
          variable.axes[axis] = is_scale ? base_name(path) : axis_name(dataset, axis);
        }
      }
      std::erase_if(variable.attributes, [](const auto& attribute) { return is_bookkeeping(attribute.first); });
      if (is_sealed_) {
        variable.reader = [dataset, read = variable.reader](std::size_t first, std::size_t count) {
          require_chunks(dataset, first, count);
          return read(first, count);
        };
      }
      into.variables.push_back(std::move(variable));
    }
  }

  FilePointer file_;
  bool is_sealed_ = check_seal(*file_);
  Handle handle_ = open_file(*file_);
  Handle link_access_ = H5Pcreate(H5P_LINK_ACCESS);
  bool has_model_ = false;
  std::size_t objects_ = 0;
};

}  // namespace

Dataset read_hdf5(const FilePointer& file) { return Reader(file).read(); }

}  // namespace backsolve::io
