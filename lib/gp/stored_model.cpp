#include <backsolve/core/error.hpp>
#include <backsolve/core/table.hpp>
#include <backsolve/gp/stored_model.hpp>
#include <backsolve/numeric/stored_arrays.hpp>

namespace backsolve::gp {
namespace {

constexpr const char* model_kind = "gaussian-process";

void put_layout(Dataset& file, const Layout& layout) {
  put_list(file, "input_name", "input", layout.inputs);
  put_list(file, "input_units", "input", layout.input_units);
  put_list(file, "known_name", "known", layout.known);
  put_list(file, "field_name", "field", layout.fields);
  put_list(file, "field_units", "field", layout.field_units);
  put_list(file, "level_name", "level", layout.levels);
  put_list(file, "kernel", "level", layout.kernels);
  file.attributes.set_text("fidelity", layout.fidelity);
  file.attributes.set_text("problem", layout.problem);
}

Layout get_layout(const Dataset& file) {
  Layout layout{
      get_names(file, "input_name"),    file.find("known_name") != nullptr ? get_names(file, "known_name") : Names{},
      get_names(file, "field_name"),    get_names(file, "input_units"),
      get_names(file, "field_units"),   get_names(file, "level_name"),
      file.attributes.text("fidelity"), get_names(file, "kernel"),
      file.attributes.text("problem")};
  if (layout.inputs.empty() || layout.inputs.size() != layout.input_units.size()) damaged("input_name");
  if (layout.fields.empty() || layout.fields.size() != layout.field_units.size()) damaged("field_name");
  if (layout.levels.empty() || layout.levels.size() != layout.kernels.size()) damaged("kernel");
  const auto is_numbered = [](const std::string& level) { return level.size() >= level_name(0).size(); };
  if (!layout.fidelity.empty() && !std::ranges::all_of(layout.levels, is_numbered)) damaged("level_name");
  if (layout.problem.empty()) return layout;
  Names columns = layout.fields;
  columns.insert(columns.end(), layout.inputs.begin(), layout.inputs.end());
  if (layout_for({{"", layout.problem}}, columns).inputs != layout.inputs) damaged("problem");
  return layout;
}

void put_rows(Dataset& file, const Data& data) {
  Batch all;
  std::vector<std::int32_t> channels;
  for (const Batch& batch : data) {
    all.append(batch);
    channels.resize(all.size(), static_cast<std::int32_t>(batch.channel));
  }
  put_list(file, "observed_channel", "observation", channels);
  put_matrix(file, "observed_point", {"observation", "column"}, all.points);
  put_matrix(file, "observed_value", {"observation"}, all.values);
  put_matrix(file, "observed_variance", {"observation"}, (all.learned.array() > 0).select(missing, all.known));
}

Data get_rows(const Dataset& file, const Model& model) {
  const Vector values = get_matrix(file, "observed_value", -1, 1);
  const Vector known = get_matrix(file, "observed_variance", values.size(), 1, false);
  const Batch all{0, get_matrix(file, "observed_point", values.size(), std::ssize(model.system->columns), false),
                  values, known.array().isNaN().select(0, known), known.array().isNaN().cast<double>()};
  const std::vector<std::size_t> channels = get_indices(file, "observed_channel", values.size(), model.channels.size());
  Data data;
  for (Index first = 0, end = 0; first < all.size(); first = end) {
    while (end < all.size() && channels[end] == channels[first]) ++end;
    data.push_back(all.rows(first, end - first));
    data.back().channel = channels[first];
  }
  return data;
}

void put_summary(Dataset& file, const Model& model, const Summary& summary) {
  const InducingBasis basis(model, summary.inducing);
  const auto [factor, mean] = summary.solve();
  Matrix root = basis.factor.transpose();
  numeric::solve(numeric::Triangle::lower, numeric::view(factor), numeric::view(root));
  Matrix information = summary.information;
  numeric::mirror_lower(information);
  put_list(file, "inducing_process", "inducing",
           std::vector<std::int32_t>(summary.inducing.processes.begin(), summary.inducing.processes.end()));
  put_matrix(file, "Z", {"inducing", "column"}, summary.inducing.points);
  put_matrix(file, "m", {"inducing"}, basis.factor * mean);
  put_matrix(file, "S", {"inducing", "inducing_2"},
             numeric::product(numeric::view(root).transposed(), numeric::view(root)));
  put_matrix(file, "information", {"inducing", "inducing_2"}, information);
  put_matrix(file, "information_mean", {"inducing"}, summary.pull);
  file.attributes["rows"] = summary.rows;
}

Summary get_summary(const Dataset& file, const Model& model) {
  const Matrix points = get_matrix(file, "Z", -1, model.inputs());
  const Index size = points.rows();
  return {{points, get_indices(file, "inducing_process", size, model.processes.size())},
          get_matrix(file, "information", size, size),
          get_matrix(file, "information_mean", size, 1),
          file.attributes.required_number("rows")};
}

void put_warp(Dataset& file, const Warp& warp) {
  put_list(file, "network_width", "layer",
           std::vector<std::int64_t>(warp.network.widths().begin(), warp.network.widths().end()));
  put_matrix(file, "network_weight", {"weight"}, warp.network.weights);
  put_matrix(file, "network_centre", {"input"}, warp.centres);
  put_matrix(file, "network_rate", {"input"}, warp.rates);
}

Warp get_warp(const Dataset& file, Index inputs) {
  const Vector weights = get_matrix(file, "network_weight", -1, 1);
  const std::vector<std::size_t> widths = get_indices(file, "network_width", -1, weights.size());
  double count = 0;
  for (std::size_t i = 1; i < widths.size(); ++i)
    count += static_cast<double>(widths[i - 1] + 1) * static_cast<double>(widths[i]);
  if (count != static_cast<double>(weights.size()) || static_cast<Index>(widths[0]) != inputs) damaged("network_width");
  Warp warp{nn::Perceptron({widths.begin(), widths.end()}), get_matrix(file, "network_centre", inputs, 1),
            get_matrix(file, "network_rate", inputs, 1)};
  warp.network.weights = weights;
  return warp;
}

}  // namespace

double standard_error(const StoredModel& stored, std::size_t parameter) {
  const Parameter& own = stored.model.parameters[parameter];
  if (own.fixed) return 0;
  const double error =
      stored.errors.root.size() > 0 ? stored.errors.root.row(static_cast<Index>(parameter)).stableNorm() : 0;
  return error > 0 ? own.rate() * error : missing;
}

Dataset as_dataset(const StoredModel& stored) {
  const Model& model = stored.model;
  Dataset file;
  file.attributes = {
      {"main", "estimate"}, {"model_kind", model_kind}, {"inference", stored.summary ? "parametric" : "exact"}};
  Names names;
  std::vector<double> estimates;
  std::vector<double> errors;
  for (const Parameter& parameter : model.parameters) {
    errors.push_back(standard_error(stored, names.size()));
    names.push_back(parameter.name);
    estimates.push_back(parameter.value);
  }
  add_column(file, "parameter", names);
  add_column(file, "estimate", estimates);
  add_column(file, "std", errors);
  put_matrix(file, "error_root", {"row", "direction"}, stored.errors.root);
  file.attributes["inflation"] = stored.errors.inflation;
  put_layout(file, model.layout);
  put_list(file, "wave_origin", "input", model.wave_origin);
  if (stored.warp) put_warp(file, *stored.warp);
  if (stored.summary) put_summary(file, model, *stored.summary);
  if (!stored.summary) put_rows(file, stored.data);
  return file;
}

StoredModel read_model(const Dataset& dataset) {
  if (dataset.attributes.text("model_kind") != model_kind) fail("it is not a model from gp-fit");
  Layout layout = get_layout(dataset);
  std::optional<Warp> warp;
  if (dataset.find("network_weight") != nullptr) warp = get_warp(dataset, std::ssize(layout.inputs));
  if (warp) layout.features = warp->network.widths().back();
  StoredModel stored{Model(layout), {}, warp};
  Parameters& parameters = stored.model.parameters;
  const Names names = get_names(dataset, "parameter");
  const Vector estimates = get_matrix(dataset, "estimate", std::ssize(parameters), 1, false);
  const Vector errors = get_matrix(dataset, "std", std::ssize(parameters), 1, false);
  if (!std::ranges::equal(names, parameters, {}, {}, &Parameter::name)) damaged("parameter");
  for (Index p = 0; p < estimates.size(); ++p) {
    // Only an input that is ignored has an infinite length.
    const bool may_be_infinite = parameters[p].role == Role::length || parameters[p].role == Role::period;
    if (std::isnan(estimates[p]) || (std::isinf(estimates[p]) && !may_be_infinite) ||
        (parameters[p].is_positive() && estimates[p] < 0))
      damaged("estimate");
    std::tie(parameters[p].value, parameters[p].fixed) = std::pair(estimates[p], errors[p] == 0);
  }
  if (dataset.find("error_root") != nullptr)
    stored.errors.root = get_matrix(dataset, "error_root", estimates.size(), -1);
  stored.usual_error = dataset.attributes.number("leave_one_out_error").value_or(missing);
  stored.errors.inflation = dataset.attributes.required_number("inflation");
  if (stored.errors.inflation <= 0) damaged("inflation");
  if (!stored.model.wave_origin.empty())
    stored.model.wave_origin = as_list(get_matrix(dataset, "wave_origin", stored.model.inputs(), 1));
  if (dataset.attributes.text("inference") == "parametric") stored.summary = get_summary(dataset, stored.model);
  if (!stored.summary) stored.data = get_rows(dataset, stored.model);
  return stored;
}

}  // namespace backsolve::gp
