#include <backsolve/core/error.hpp>
#include <backsolve/core/units.hpp>
#include <backsolve/gp/columns.hpp>
#include <backsolve/gp/posterior.hpp>
#include <backsolve/gp/predict.hpp>

namespace backsolve::gp {
namespace {

using equation::Expression;

/// One thing to predict: a field, or a derivative of one.
struct Output {
  std::string name;
  std::string units;
  std::shared_ptr<const Functional> functional;
  std::optional<Index> warped_along = {};  // its points end in the features' slopes along this input
  double noise = 0;
  std::optional<Variable> known_noise = {};
  double noise_scale = 1;  // from that column's unit
};

std::size_t choose_level(const Layout& layout, const std::string& wanted) {
  if (wanted.empty()) return layout.levels.size() - 1;
  const auto number = try_number(wanted);
  for (std::size_t level = 0; level < layout.levels.size(); ++level) {
    if (lower_case(layout.levels[level]) == lower_case(wanted) ||
        (number && layout.levels[level] == level_name(*number)))
      return level;
  }
  fail_usage("--level: the model has {}",
             layout.levels.size() > 1 ? "the levels " + listing(layout.levels) : "one level");
}

std::size_t find_input(const Layout& layout, const std::string& name) {
  const std::size_t index = index_ignoring_case(layout.inputs, name);
  if (index == layout.inputs.size())
    fail_usage("the model has no input '{}'; it has: {}", printable(name), listing(layout.inputs));
  return index;
}

Output derivative_of(const Output& field, const Names& inputs, const Model& model) {
  if (inputs.size() > 8) fail_usage("--derivative goes up to order 8");
  const Layout& layout = model.layout;
  LinearForm form = field.functional->form;
  if (holds_known(form))
    fail_usage("--derivative: {} holds a measured coefficient, whose derivative is not known", field.name);
  Output output{field.name + "_", field.units, nullptr};
  Names names;
  for (const std::string& name : inputs) {
    const std::size_t d = find_input(layout, name);
    form = differentiate(form, d, model.system->columns[d]);
    names.push_back(layout.inputs[d]);
    output.units =
        output.units.empty() || layout.input_units[d].empty() ? "" : output.units + "/" + layout.input_units[d];
    if (layout.features > 0) output.warped_along = d;
  }
  output.name +=
      join(names, std::ranges::all_of(names, [](const std::string& name) { return name.size() == 1; }) ? "" : "_");
  if (layout.features > 0 && inputs.size() > 1) fail_usage("--derivative: a deep model gives first derivatives only");
  equation::Expressions columns = model.system->columns;
  for (std::size_t e = 0; e < layout.features; ++e) {  // the chain rule
    columns.push_back(Expression::leaf(equation::Kind::field, fmt::format("slope {}", e)));
    for (Term term : field.functional->form.terms) {
      ++term.orders[layout.inputs.size() + e];
      term.coefficient = term.coefficient * columns.back();
      form.terms.push_back(term);
    }
  }
  output.functional = model.compile(form, columns);
  return output;
}

/// The rows of the fit all had one value of this input, and say nothing of any other.
void check_constant(const Variable& column, const StoredModel& stored, std::size_t input, Report& report) {
  if (!is_real(column.type)) return;
  const Matrix& points = stored.summary ? stored.summary->inducing.points : stored.data[0].points;
  const double fitted = points(0, static_cast<Index>(input));
  const Vector asked = read_column(column, 0, column.rows(), stored.model.layout.input_units[input]);
  if (((asked.array() - fitted).abs() > 1e-6 * std::abs(fitted)).any())
    report.doubt(fmt::format("the model knows only {} = {:.6g}, and answers as if it had that value",
                             printable(column.name), fitted));
}

/// The model's outputs at the rows of a table.
class Predictor {
 public:
  Predictor(const StoredModel& stored, const Dataset& table, const PredictOptions& options, Report& report)
      : warp_(stored.warp) {
    const Model& model = stored.model;
    const Layout& layout = model.layout;
    for (std::size_t d = 0; d < layout.inputs.size(); ++d) {
      const bool is_ignored = std::ranges::any_of(
          model.parameters, [&](const Parameter& each) { return each.input == d && std::isinf(each.value); });
      if (const Variable* given = find_column(table, layout.inputs[d], layout); is_ignored && given != nullptr)
        check_constant(*given, stored, d, report);
      columns_.push_back(is_ignored ? Variable::of("", {}, Array::scalar(0))
                                    : number_column(table, layout.inputs[d], layout, "an input of the model"));
    }
    const bool has_known = std::ranges::all_of(
        layout.known, [&](const std::string& name) { return find_column(table, name, layout) != nullptr; });
    for (const std::string& name : layout.known)
      columns_.push_back(has_known ? number_column(table, name, layout, "a measured input")
                                   : Variable::of("", {}, Array::scalar(0)));

    const std::size_t level = choose_level(layout, options.level);
    for (std::size_t f = 0; f < layout.fields.size(); ++f) {
      const Channel& channel = model.channels[layout.channel(f, level)];
      Output field{layout.column(f, level), layout.column(f, level) == layout.fields[f] ? layout.field_units[f] : "",
                   channel.functional};
      if (!has_known && holds_known(channel.functional->form)) {
        report.note("{} is left out, since it needs {}", field.name, listing(layout.known));
        continue;
      }
      if (options.observed) field.noise = model.parameters[*channel.noise].value;
      const Variable* noise = table.find_ignoring_case(std_name(field.name));
      if (options.observed && noise != nullptr && model.parameters[*channel.noise].fixed)
        field.known_noise = number_column(table, noise->name, {}, "a noise");
      if (field.known_noise && !field.known_noise->units().empty() && !field.units.empty())
        field.noise_scale = unit_conversion(field.known_noise->units(), field.units).scale;
      outputs.push_back(field);
      for (const Names& inputs : options.derivatives) outputs.push_back(derivative_of(field, inputs, model));
    }
    if (stored.summary) posterior.emplace(model, *stored.summary, stored.errors.inflation);
    if (!stored.summary) posterior.emplace(model, stored.data, stored.errors);
  }

  /// The points for each output. NaN marks a row that lacks an input, and runs through to the results.
  [[nodiscard]] std::vector<Matrix> points(std::size_t first, std::size_t count) const {
    const Model& model = posterior->model();
    Matrix plain(count, columns_.size());
    for (std::size_t d = 0; d < columns_.size(); ++d)
      plain.col(static_cast<Index>(d)) =
          read_column(columns_[d], first, count, d < model.layout.inputs.size() ? model.layout.input_units[d] : "");
    for (const Parameter& length : model.parameters) {
      if (model.wave_origin.empty() || length.role != Role::length) continue;
      const double reach = wave_reach(model.wave_origin.size()) * length.value;
      if (((plain.col(static_cast<Index>(length.input)).array() - model.wave_origin[length.input]).abs() >
           reach * 2 / 3)
              .any())
        fail("a fractional model holds only within {:.3g} of {} = {:.6g}", reach * 2 / 3,
             model.layout.inputs[length.input], model.wave_origin[length.input]);
    }
    std::vector<Matrix> all(outputs.size(), warp_ ? (*warp_)(plain) : plain);
    for (std::size_t o = 0; o < outputs.size(); ++o) {
      if (!outputs[o].warped_along) continue;
      const Matrix slopes = warp_->slopes(plain, *outputs[o].warped_along);
      all[o].conservativeResize(Eigen::NoChange, all[o].cols() + slopes.cols());
      all[o].rightCols(slopes.cols()) = slopes;
    }
    return all;
  }

  [[nodiscard]] static Vector noise_variances(const Output& output, std::size_t first, std::size_t count) {
    const Vector known = output.known_noise
                             ? Vector(read_column(*output.known_noise, first, count) * output.noise_scale)
                             : Vector::Constant(static_cast<Index>(count), missing);
    return known.array().isNaN().select(output.noise, known).cwiseAbs2();
  }

  /// Each output's mean, then its standard deviation.
  [[nodiscard]] std::vector<Array> marginals(std::size_t first, std::size_t count) const {
    const std::vector<Matrix> places = points(first, count);
    std::vector<Array> arrays;
    for (std::size_t o = 0; o < outputs.size(); ++o) {
      const auto [mean, variance] = posterior->marginals(*outputs[o].functional, places[o]);
      arrays.push_back(Array::of(as_list(mean)));
      arrays.push_back(Array::of(as_list(
          mean.array().isNaN().select(missing, variance + noise_variances(outputs[o], first, count)).cwiseSqrt())));
    }
    return arrays;
  }

  std::vector<Output> outputs;
  std::optional<Posterior> posterior;

 private:
  std::optional<Warp> warp_;
  std::vector<Variable> columns_;
};

/// The covariance of each output over all rows, and samples, in which the outputs vary together.
void add_joint_results(const Predictor& predictor, const Variable& like, const PredictOptions& options,
                       Index model_size, Dataset& result) {
  const std::size_t rows = like.size();
  const auto size = static_cast<double>(rows * predictor.outputs.size());
  require_memory(8 * size * (2 * size + 2 * static_cast<double>(model_size) + 3 * static_cast<double>(options.samples)),
                 "the joint distribution of so many points");
  const std::vector<Matrix> places = predictor.points(0, rows);
  std::vector<Sites> sites;
  Vector noises(places.size() * rows);
  for (std::size_t o = 0; o < places.size(); ++o) {
    if (places[o].hasNaN()) fail("--covariance and --samples need every input in every row");
    sites.emplace_back(*predictor.outputs[o].functional, places[o], predictor.posterior->model().parameters);
    noises.segment(static_cast<Index>(o * rows), static_cast<Index>(rows)) =
        Predictor::noise_variances(predictor.outputs[o], 0, rows);
  }
  auto [mean, covariance] = predictor.posterior->joint(sites);
  covariance.diagonal() += noises;
  const auto put = [&](const std::string& name, const Names& axes, const Shape& shape, const Matrix& values,
                       const std::string& units) {
    result.put(Variable::of(name, axes, Array::of(std::span(values.data(), values.size()), shape), units));
  };
  const auto own_rows = [&](std::size_t o) {
    return Eigen::seqN(static_cast<Index>(o * rows), static_cast<Index>(rows));
  };
  for (std::size_t o = 0; o < places.size() && options.covariance; ++o) {
    const Output& output = predictor.outputs[o];
    const std::string axis = like.rank() == 1 ? like.axes[0] : "point";
    put(output.name + "_covariance", {axis, axis + "_2"}, {rows, rows}, covariance(own_rows(o), own_rows(o)),
        output.units.empty() ? "" : "(" + output.units + ")^2");
  }
  if (options.samples == 0) return;

  // Each output is brought to a unit size, since the factorisation stops at a share of the largest variance.
  Vector sizes(mean.size());
  for (std::size_t o = 0; o < places.size(); ++o)
    sizes(own_rows(o)).setConstant(std::sqrt(covariance.diagonal()(own_rows(o)).maxCoeff()) + 1e-150);
  covariance = sizes.cwiseInverse().asDiagonal() * covariance * sizes.cwiseInverse().asDiagonal();
  const Matrix root = numeric::semidefinite_root(std::move(covariance));
  Matrix normals(root.cols(), options.samples);
  Random(options.seed, "samples").fill_normal(0, {normals.data(), static_cast<std::size_t>(normals.size())});
  const Matrix samples =
      (sizes.asDiagonal() * numeric::product(numeric::view(root), numeric::view(normals))).colwise() + mean;
  Names axes{"sample"};
  Shape shape{options.samples};
  axes.insert(axes.end(), like.axes.begin(), like.axes.end());
  shape.insert(shape.end(), like.shape.begin(), like.shape.end());
  for (std::size_t o = 0; o < places.size(); ++o)
    put(predictor.outputs[o].name + "_sample", axes, shape, samples(own_rows(o), Eigen::indexing::all),
        predictor.outputs[o].units);
}

Dataset with_predictions(const Points& points, const StoredModel& stored, const PredictOptions& options,
                         Report& report) {
  const auto predictor = std::make_shared<const Predictor>(stored, points.table, options, report);
  Dataset result = points.dataset;
  const Variable& like = points.like;
  const std::size_t rows = like.size();
  const auto readers =
      joint_readers(2 * predictor->outputs.size(), [predictor, rows, &report](std::size_t first, std::size_t count) {
        report.progress(first, rows);
        return predictor->marginals(first, count);
      });
  for (std::size_t i = 0; i < readers.size(); ++i) {
    const Output& output = predictor->outputs[i / 2];
    Variable column{i % 2 == 0 ? output.name : std_name(output.name), {"row"}, {rows}, Type::float64, {}, readers[i]};
    column.attributes.set_text("units", output.units);
    if (const Variable* old = find_column(result, column.name, stored.model.layout)) result.remove(old->name);
    result.put(column.reshaped(like.axes, like.shape));
  }
  result.attributes = {{"main", predictor->outputs.front().name}};
  result.model.clear();
  if ((options.covariance || options.samples > 0) && rows > 0)
    add_joint_results(*predictor, like, options,
                      stored.summary ? 2 * stored.summary->pull.size() : total_size(stored.data), result);
  report.note("{} at {}; the _std is that of {}", predictor->outputs.front().name, counted(rows, "point"),
              options.observed ? "a new measurement" : "the function, without noise (see --observed)");
  return result;
}

}  // namespace

Dataset predict(const StoredModel& stored, const Dataset& input, const PredictOptions& options, Report& report) {
  return with_predictions(Points(input), stored, options, report);
}

Dataset predict(const StoredModel& stored, const Grid& grid, const PredictOptions& options, Report& report) {
  const Layout& layout = stored.model.layout;
  Grid named = grid;
  std::map<std::string, std::string> units;
  for (GridAxis& axis : named.axes) {
    if (contains(layout.known, axis.name)) continue;
    const std::size_t d = find_input(layout, axis.name);
    axis.name = layout.inputs[d];
    units[axis.name] = layout.input_units[d];
  }
  const Points points(named, units);
  for (const std::string& name : layout.inputs) {
    const auto ignores = [&](const Parameter& each) {
      return std::isinf(each.value) && layout.kernel_inputs().at(each.input) == name;
    };
    if (points.table.find(name) == nullptr && std::ranges::none_of(stored.model.parameters, ignores))
      fail_usage("--grid lacks '{}', which is an input of the model", printable(name));
  }
  return with_predictions(points, stored, options, report);
}

}  // namespace backsolve::gp
