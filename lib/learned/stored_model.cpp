#include <backsolve/core/error.hpp>
#include <backsolve/learned/designs.hpp>
#include <backsolve/learned/model.hpp>
#include <backsolve/nn/layers.hpp>
#include <backsolve/numeric/stored_arrays.hpp>

namespace backsolve::learned {
namespace {

/// Calls `visit(attribute, member)` for all that is stored as an attribute of its own type.
template <class Stored, class Visit>
void for_settings(Stored& model, const Visit& visit) {
  auto& problem = model.problem;
  visit("layers", model.design.layers);
  visit("width", model.design.width);
  visit("dense", model.design.dense);
  visit("data_shape", problem.data_shape);
  visit("result_shape", problem.result_shape);
  visit("data_units", problem.data_units);
  visit("result_units", problem.result_units);
  visit("radiance", problem.is_radiance);
  visit("sound", problem.is_sound);
  visit("scale_free", problem.is_scale_free);
  visit("non_negative", problem.is_non_negative);
  visit("centred", problem.is_centred);
  visit("data_scale", problem.scale);
  visit("matrix_gain", problem.gain);
  visit("scaled_noise", problem.noise);
  visit("prior_weight", problem.weight);
  visit("start_error", model.start_error);
  visit("usual_misfit", model.usual_misfit);
  visit("data_digest", model.digest);
  visit("share_done", model.share_done);
}

Shape read_shape(const Attributes& attributes, const std::string& name) {
  Shape shape;
  for (const std::string& side : split(attributes.text(name), 'x')) shape.push_back(parse_count(side));
  if (shape.empty() || shape.size() > 3 || std::ranges::max(shape) > 1'000'000) damaged(name);
  return shape;
}

void read_settings(const Attributes& stored, Model& model) {
  for_settings(model, [&]<class T>(const std::string& name, T& member) {
    if constexpr (std::is_same_v<T, std::string>) {
      member = stored.text(name);
    } else if constexpr (std::is_same_v<T, Shape>) {
      member = read_shape(stored, name);
    } else if constexpr (std::is_same_v<T, std::size_t>) {
      member = stored.required_count(name);
    } else {
      const double value = stored.number(name).value_or(missing);
      if (!(value >= 0)) damaged(name);
      member = static_cast<T>(value);
    }
  });
  model.design.structure = parse_choice<Structure>(stored.text("structure"), structure_names);
  model.problem.prior = parse_choice<inverse::Derivative>(stored.text("prior"), inverse::derivative_names);
  if (!design_fault(model.design).empty()) damaged("layers");
  if (!std::isnormal(model.problem.scale * model.problem.gain * model.problem.weight)) damaged("data_scale");
}

void read_operator(const Dataset& file, Problem& problem) {
  if (const Variable* matrix = file.find("matrix")) {
    if (matrix->shape != Shape{element_count(problem.data_shape), element_count(problem.result_shape)})
      damaged("matrix");
    problem.matrix =
        nn::Tensor(nn::Layout::matrix(matrix->shape[0], matrix->shape[1]), checked_finite(*matrix).read()) /
        nn::number(problem.gain);
    return;
  }
  const Shape& shape = problem.data_shape;
  problem.optics = inverse::Optics::of(file, {element_count(shape) / shape.back(), shape.back()});
  if (problem.optics.scene.size() != element_count(problem.result_shape)) damaged("result_shape");
}

}  // namespace

Dataset as_dataset(const Model& model) {
  Dataset file;
  file.attributes = model.results.attributes;
  for_settings(model, [&]<class T>(const std::string& name, const T& member) {
    if constexpr (std::is_same_v<T, std::string>) {
      file.attributes.set_text(name, member);
    } else if constexpr (std::is_same_v<T, Shape>) {
      file.attributes[name] = describe(member);
    } else {
      file.attributes[name] = static_cast<std::conditional_t<std::is_integral_v<T>, std::int64_t, double>>(member);
    }
  });
  const Problem& problem = model.problem;
  file.attributes["model_kind"] = model_kind;
  file.attributes["structure"] = choice_name(model.design.structure, structure_names);
  file.attributes["prior"] = choice_name(problem.prior, inverse::derivative_names);
  file.attributes["main"] = "validation_loss";
  put_list(file, "step", "step", model.curve.steps);
  put_list(file, "training_loss", "step", model.curve.training);
  put_list(file, "validation_loss", "step", model.curve.validation);
  put_list(file, "result_axis_name", "result_axis", problem.result_axes);
  if (!problem.labels.empty())
    file.attributes.insert({{"lowest_level", model.levels.low}, {"highest_level", model.levels.high}});
  put_list(file, "class_label", "class", problem.labels);
  put_list(file, "class_emissivity", "class", problem.emissivities);
  if (problem.has_matrix()) {
    const Shape shape{problem.matrix.layout().pixels(), problem.matrix.layout().channels};
    file.put(Variable::of("matrix", {"measurement", "element"},
                          Array::of((problem.matrix * nn::number(problem.gain)).values(), shape)));
  }
  problem.optics.add_to_model(file);
  model.weights.store(file);
  for (const Variable& result : model.results.variables) file.put(result);
  return file;
}

Model read_model(const Dataset& file) {
  if (file.attributes.text("model_kind") != model_kind) fail("it is not a model from lista-train or net-train");
  Model model;
  read_settings(file.attributes, model);
  Problem& problem = model.problem;
  read_operator(file, problem);
  const Structure structure = model.design.structure;
  if (problem.has_matrix() && !is_unrolled(structure) &&
      (!model.design.dense || structure == Structure::fourier || structure == Structure::wavelet ||
       structure == Structure::infrared))
    damaged("matrix");
  if (is_unrolled(structure) && problem.optics.decimation > 1) damaged("structure");
  if (problem.is_sound && (!problem.has_matrix() || problem.data_shape != problem.result_shape)) damaged("sound");
  problem.result_axes = get_names(file, "result_axis_name");
  if (problem.result_axes.size() != problem.result_shape.size()) damaged("result_axis_name");
  if (structure == Structure::infrared) {
    model.levels = {file.attributes.number("lowest_level").value_or(-infinity),
                    file.attributes.number("highest_level").value_or(infinity)};
    problem.labels = as_list(get_matrix(file, "class_label", -1, 1));
    problem.emissivities = as_list(get_matrix(file, "class_emissivity", std::ssize(problem.labels), 1));
    if (problem.labels.size() > most_classes || std::ranges::min(problem.emissivities) <= 0)
      damaged("class_emissivity");
    if (std::ranges::any_of(problem.labels, [](double label) { return std::abs(label) > 2e9; })) damaged("class_label");
  }
  model.curve.steps = as_list(get_matrix(file, "step", -1, 1));
  model.curve.training = as_list(get_matrix(file, "training_loss", std::ssize(model.curve.steps), 1, false));
  model.curve.validation = as_list(get_matrix(file, "validation_loss", std::ssize(model.curve.steps), 1, false));
  model.weights = nn::Weights::read(file);
  return model;
}

}  // namespace backsolve::learned
