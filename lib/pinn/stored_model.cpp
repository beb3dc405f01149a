#include <backsolve/core/error.hpp>
#include <backsolve/equation/coefficients.hpp>
#include <backsolve/numeric/stored_arrays.hpp>
#include <backsolve/pinn/posedness.hpp>
#include <backsolve/pinn/stored_model.hpp>

namespace backsolve::pinn {
namespace {

constexpr const char* model_kind = "physics-informed-network";

/// Networks with the same inputs, outputs and depth: a row for each, and their weights end to end.
void put_networks(Dataset& file, const std::string& prefix, const std::vector<nn::ScaledNetwork>& networks) {
  const nn::ScaledNetwork& first = networks.front();
  const Index count = std::ssize(networks);
  Matrix widths(count, first.hidden().size());
  Matrix lows(count, first.inputs.size());
  Matrix highs = lows;
  Matrix origins = lows;
  Matrix offsets(count, first.offsets.size());
  Matrix scales = offsets;
  std::vector<double> weights;
  for (Index n = 0; n < count; ++n) {
    std::ranges::copy(networks[n].hidden(), widths.row(n).begin());
    std::ranges::transform(networks[n].inputs, lows.row(n).begin(), &Interval::low);
    std::ranges::transform(networks[n].inputs, highs.row(n).begin(), &Interval::high);
    std::ranges::transform(networks[n].inputs, origins.row(n).begin(), &nn::InputRange::origin);
    offsets.row(n) = networks[n].offsets;
    scales.row(n) = networks[n].scales;
    std::ranges::copy(networks[n].layers.weights, std::back_inserter(weights));
  }
  const auto put = [&](const std::string& name, const std::string& axis, const Matrix& values) {
    put_matrix(file, prefix + name, {prefix + "window", prefix + axis}, values);
  };
  put("layer_width", "layer", widths);
  put("input_low", "input", lows);
  put("input_high", "input", highs);
  put("input_origin", "input", origins);
  put("field_offset", "field", offsets);
  put("field_scale", "field", scales);
  put_list(file, prefix + "network_weight", prefix + "weight", weights);
}

std::vector<nn::ScaledNetwork> get_networks(const Dataset& file, const std::string& prefix,
                                            std::vector<nn::InputRange> inputs, Index outputs) {
  const Matrix widths = get_matrix(file, prefix + "layer_width", -1, -1);
  const Matrix lows = get_matrix(file, prefix + "input_low", widths.rows(), std::ssize(inputs));
  const Matrix highs = get_matrix(file, prefix + "input_high", widths.rows(), std::ssize(inputs));
  const Matrix origins = get_matrix(file, prefix + "input_origin", widths.rows(), std::ssize(inputs), false);
  const Matrix offsets = get_matrix(file, prefix + "field_offset", widths.rows(), outputs);
  const Matrix scales = get_matrix(file, prefix + "field_scale", widths.rows(), outputs);
  const Vector weights = get_matrix(file, prefix + "network_weight", -1, 1);
  if (widths.minCoeff() < 1 || widths.maxCoeff() > 1024 || widths.cols() > 16) damaged(prefix + "layer_width");
  if ((highs - lows).minCoeff() <= 0) damaged(prefix + "input_high");
  std::vector<nn::ScaledNetwork> networks;
  Index used = 0;
  for (Index n = 0; n < widths.rows(); ++n) {
    for (Index d = 0; d < lows.cols(); ++d) inputs[d] = {{lows(n, d), highs(n, d)}, inputs[d].periodic, origins(n, d)};
    nn::ScaledNetwork& network =
        networks.emplace_back(inputs, std::vector<Index>(widths.row(n).begin(), widths.row(n).end()), outputs);
    if (used + network.size() > weights.size()) damaged(prefix + "network_weight");
    network.layers.weights = weights.segment(std::exchange(used, used + network.size()), network.size());
    network.offsets = offsets.row(n);
    network.scales = scales.row(n);
  }
  if (used != weights.size()) damaged(prefix + "network_weight");
  return networks;
}

std::string function_prefix(std::size_t index) { return fmt::format("function_{}_", index + 1); }

Layout get_layout(const Dataset& file) {
  Layout layout{{}, file.attributes.text("problem"), get_names(file, "input_name"),
                "", get_names(file, "input_units"),  get_names(file, "field_units")};
  const Names fields = get_names(file, "field_name");
  if (!layout.text.empty()) layout.problem = network_problem({{"", layout.text}}, fields);
  if ((!layout.text.empty() && !std::ranges::is_permutation(layout.fields(), fields)) || fields.empty() ||
      layout.field_units.size() != fields.size())
    damaged("field_name");
  layout.problem.fields = fields;  // their order depends on the columns of the data
  if (layout.inputs.empty() || layout.inputs.size() > 26 || layout.input_units.size() != layout.inputs.size())
    damaged("input_name");
  const Matrix range = get_matrix(file, "input_range", std::ssize(layout.inputs), 2);
  for (Index d = 0; d < range.rows(); ++d) {
    layout.letters += layout.text.empty() ? static_cast<char>('a' + d) : layout.inputs[d][0];
    layout.problem.ranges.try_emplace(layout.letters[d], equation::CoordinateRange{{range(d, 0), range(d, 1)}});
  }
  for (const equation::Expression& residual : layout.residuals()) {
    const auto is_foreign = [&](const equation::Expression& part) {
      return part.kind() == equation::Kind::field && part.axes().find_first_not_of(layout.letters) != std::string::npos;
    };
    if (!find_parts(residual, is_foreign).empty()) damaged("input_name");
  }
  return layout;
}

}  // namespace

Dataset as_dataset(const Model& model) {
  const Layout& layout = model.layout;
  const Solution& first = model.windows.front().solution;
  Dataset file;
  if (first.coefficients.size() > 0) {
    equation::Estimates estimates{{}, first.coefficients, model.errors};
    if (model.errors.size() == 0) estimates.errors.setConstant(first.coefficients.size(), missing);
    for (const equation::Unknown& unknown : layout.problem.unknowns) estimates.names.push_back(unknown.name);
    file = estimates.table();
    put_matrix(file, "coefficient_scale", {"coefficient"}, first.coefficient_scales);
  }
  file.attributes["model_kind"] = model_kind;
  file.attributes.set_text("problem", layout.text);
  file.attributes.set_text("data_digest", model.data_digest);
  put_matrix(file, "plain_noise", {"observed_field"}, model.plain_noise);
  put_list(file, "input_name", "input", layout.inputs);
  put_list(file, "input_units", "input", layout.input_units);
  put_list(file, "field_name", "field", layout.fields());
  put_list(file, "field_units", "field", layout.field_units);
  Matrix range(layout.letters.size(), 2);
  for (Index d = 0; d < range.rows(); ++d)
    range.row(d) << layout.problem.ranges.at(layout.letters[d]).low, layout.problem.ranges.at(layout.letters[d]).high;
  put_matrix(file, "input_range", {"input", "end"}, range);

  std::vector<nn::ScaledNetwork> networks;
  Matrix training(model.windows.size(), 6);
  for (const Window& window : model.windows) {
    training.row(std::ssize(networks)) << window.misfit, window.damping, window.physics_weight,
        static_cast<double>(window.points), static_cast<double>(window.data_rows), static_cast<double>(window.rounds);
    networks.push_back(window.solution.fields());
  }
  put_networks(file, "", networks);
  put_matrix(file, "training", {"window", "setting"}, training);
  for (std::size_t n = 0; n < model.support.size(); ++n) {
    put_networks(file, function_prefix(n), {first.networks[n + 1]});
    put_matrix(file, function_prefix(n) + "support", {function_prefix(n) + "point", function_prefix(n) + "input"},
               model.support[n]);
  }
  return file;
}

Model read_model(const Dataset& file) {
  if (file.attributes.text("model_kind") != model_kind)
    fail("it is not a model from pinn-train, lista-train or net-train{}",
         file.attributes.text("model_kind") == "gaussian-process" ? "; gp-predict applies it" : "");
  Model model{get_layout(file), {}, {}, {}, {}, file.attributes.text("data_digest")};
  if (file.find("plain_noise") != nullptr) model.plain_noise = get_matrix(file, "plain_noise", -1, 1, false);
  const Layout& layout = model.layout;
  std::vector<nn::InputRange> inputs;
  for (const char letter : layout.letters) inputs.push_back({{}, layout.problem.ranges.at(letter).periodic});
  const std::vector<nn::ScaledNetwork> networks = get_networks(file, "", inputs, std::ssize(layout.fields()));
  if (networks.size() > 1 && layout.letters.find('t') == std::string::npos) damaged("layer_width");

  Solution solution{{networks.front()}, {}, {}};
  for (const auto& [name, arguments] : layout.problem.unknown_functions) {
    const std::string prefix = function_prefix(model.support.size());
    solution.networks.push_back(get_networks(file, prefix, std::vector<nn::InputRange>(arguments.size()), 1).front());
    model.support.push_back(get_matrix(file, prefix + "support", -1, std::ssize(arguments), false));
  }
  if (!layout.text.empty()) require_supported(layout, true);
  if (const Index count = std::ssize(layout.problem.unknowns); count > 0) {
    if (!std::ranges::equal(get_names(file, "parameter"), layout.problem.unknowns, {}, {}, &equation::Unknown::name))
      damaged("parameter");
    solution.coefficients = get_matrix(file, "estimate", count, 1);
    solution.coefficient_scales = get_matrix(file, "coefficient_scale", count, 1);
    model.errors = get_matrix(file, "std", count, 1, false);
  }
  const Matrix training = get_matrix(file, "training", std::ssize(networks), 6, false);
  if (!(training.rightCols(5).array() >= 0 && training.rightCols(5).array() < infinity).all() ||
      training.rightCols(3).maxCoeff() > 1e15)
    damaged("training");
  for (Index w = 0; w < training.rows(); ++w) {
    solution.fields() = networks[w];
    model.windows.push_back({solution, training(w, 0), training(w, 1), training(w, 2),
                             static_cast<Index>(training(w, 3)), static_cast<Index>(training(w, 4)),
                             static_cast<std::size_t>(training(w, 5))});
  }
  return model;
}

}  // namespace backsolve::pinn
