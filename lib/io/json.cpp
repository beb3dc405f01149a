#include <backsolve/core/error.hpp>
#include <backsolve/core/memory.hpp>
#include <backsolve/core/number.hpp>
#include <backsolve/io/json.hpp>

#include <nlohmann/json.hpp>

namespace backsolve::io {
namespace {

using Json = nlohmann::ordered_json;
constexpr const char* description_key = "_backsolve";
constexpr int deepest_nesting = 64;

Json element_json(const Array& values, std::size_t index) {
  return visit_type(values.type(), [&]<class T>() -> Json {
    const T& value = static_cast<const T*>(values.data())[index];
    if constexpr (is_complex(type_of<T>())) {
      return {value.real(), value.imag()};
    } else if constexpr (std::is_same_v<T, float>) {
      return try_number(values.text_at(index)).value_or(missing);  // 0.1, not 0.10000000149
    } else {
      return value;
    }
  });
}

Json nested_values(const Array& values, std::size_t axis, std::size_t& next) {
  if (axis == values.shape().size()) return element_json(values, next++);
  Json list = Json::array();
  for (std::size_t i = 0; i < values.shape()[axis]; ++i) list.push_back(nested_values(values, axis + 1, next));
  return list;
}

void fill_values(const Json& json, const Array& values, std::size_t axis, std::size_t& next) {
  if (axis < values.shape().size()) {
    if (!json.is_array() || json.size() != values.shape()[axis]) fail("a list in the JSON has the wrong length");
    for (const Json& item : json) fill_values(item, values, axis + 1, next);
    return;
  }
  const auto number = [](const Json& item) { return item.is_null() ? missing : item.get<double>(); };
  visit_type(values.type(), [&]<class T>() {
    T& value = static_cast<T*>(values.data())[next++];
    if constexpr (is_complex(type_of<T>())) {
      value = T(std::complex(number(json.at(0)), number(json.at(1))));
    } else if constexpr (std::is_floating_point_v<T>) {
      value = static_cast<T>(number(json));
    } else {
      value = json.get<T>();
    }
  });
}

Json attributes_json(const Attributes& attributes) {
  Json json = Json::object();
  for (const auto& attribute : attributes) {
    std::visit([&](const auto& held) { json[attribute.first] = held; }, attribute.second);
  }
  return json;
}

Attributes parse_attributes(const Json& json) {
  Attributes attributes;
  for (const auto& [name, value] : json.items()) {
    if (value.is_string()) attributes[name] = value.get<std::string>();
    if (value.is_number_float()) attributes[name] = value.get<double>();
    if (value.is_number_integer()) attributes[name] = value.get<std::int64_t>();
    if (value.is_array()) attributes[name] = value.get<std::vector<double>>();
  }
  return attributes;
}

Json group_json(const Group& group, const std::string& without) {
  Json json = Json::object();
  Json variables = Json::object();
  for (const Variable& variable : group.variables) {
    variables[variable.name] = {{"axes", variable.axes},
                                {"lengths", variable.shape},
                                {"type", type_name(variable.type)},
                                {"attributes", attributes_json(variable.attributes)}};
    if (variable.name == without) continue;
    if (variable.name == description_key) fail("the name {} is taken in JSON; use --rename", description_key);
    require_room_for_json(variable);
    std::size_t next = 0;
    json[variable.name] = nested_values(variable.read(), 0, next);
  }
  json[description_key] = {{"attributes", attributes_json(group.attributes)}, {"variables", variables}};
  return json;
}

Type parse_type(const std::string& name) {
  for (std::size_t i = 0; i < std::tuple_size_v<ElementTypes>; ++i) {
    if (type_name(static_cast<Type>(i)) == name) return static_cast<Type>(i);
  }
  fail("the JSON names the unknown type '{}'", printable(name));
}

void parse_group(const Json& json, Group& group) {
  const Json& description = json.at(description_key);
  group.attributes = parse_attributes(description.at("attributes"));
  require_known_format(group.attributes);
  for (const auto& [name, about] : description.at("variables").items()) {
    Variable variable{name,
                      about.at("axes").get<Names>(),
                      about.at("lengths").get<Shape>(),
                      parse_type(about.at("type").get<std::string>()),
                      parse_attributes(about.at("attributes")),
                      {}};
    if (variable.axes.size() != variable.rank()) fail("the JSON gives '{}' too few or too many axes", printable(name));
    if (json.contains(name)) {
      // The lengths must be the lists' own before they are given memory.
      const Json* list = &json[name];
      for (std::size_t axis = 0; axis < variable.rank() && variable.size() > 0; list = &list->at(0), ++axis) {
        if (list->size() != variable.shape[axis]) fail("a list in the JSON has the wrong length");
      }
      const Array values(variable.type, variable.shape);
      std::size_t next = 0;
      fill_values(json[name], values, 0, next);
      variable.reader = Variable::of(name, {}, values).reader;
    }
    group.put(std::move(variable));
  }
}

}  // namespace

void require_room_for_json(const Variable& variable) {
  require_memory(64.0 * static_cast<double>(variable.size()), "JSON of this size (write HDF5)");
}

std::string to_json(const Dataset& dataset, const std::string& without) {
  Json json = group_json(dataset, without);
  for (const Stage& stage : dataset.model) json[description_key]["model"][stage.kind] = group_json(stage, "");
  if (!without.empty()) json.emplace("shape", dataset.at(without).shape);
  return json.dump(-1, ' ', true, Json::error_handler_t::replace);
}

std::optional<Dataset> from_json(const std::string& text) {
  if (text.find(description_key) == std::string::npos) return std::nullopt;
  const auto within_depth = [](int depth, Json::parse_event_t /*event*/, const Json& /*value*/) {
    if (depth > deepest_nesting) fail("the JSON nests more than {} deep", deepest_nesting);
    return true;
  };
  const Json json = Json::parse(text, within_depth, false);
  if (json.is_discarded() && text.starts_with('{')) fail("the JSON description is cut short or damaged");
  if (!json.is_object() || !json.contains(description_key)) return std::nullopt;
  try {
    Dataset dataset;
    parse_group(json, dataset);
    const Json model = json[description_key].value("model", Json::object());
    for (const auto& [kind, stage] : model.items()) {
      parse_group(stage, dataset.model.emplace_back(kind));
    }
    return dataset;
  } catch (const Json::exception& error) {
    fail("the JSON description is damaged: {}", error.what());
  }
}

}  // namespace backsolve::io
