#include <backsolve/core/error.hpp>
#include <backsolve/equation/complex.hpp>
#include <backsolve/equation/domain.hpp>
#include <backsolve/equation/measurements.hpp>
#include <backsolve/numeric/stored_arrays.hpp>
#include <backsolve/pinn/apply.hpp>
#include <backsolve/pinn/formulas.hpp>
#include <backsolve/pinn/support.hpp>

namespace backsolve::pinn {
namespace {

using equation::Expression;
using equation::Expressions;
using equation::Kind;

struct Output {
  std::string name;
  std::string units;
  Expressions parts;                    ///< One, or the two of a complex value.
  std::optional<Support> support = {};  ///< If so, the parts are a function's arguments, and the output is its mark.
};

/// What to compute, from which columns.
struct Plan {
  Layout layout;
  std::vector<Window> windows;
  std::vector<Output> outputs = {};
  bool is_bounded = true;
};

/// The fields as the user knows them: a complex one whole, and no measured input.
Names whole_fields(const Layout& layout) {
  Names names;
  for (std::string name : layout.fields()) {
    for (const std::string& whole : layout.problem.complex_fields) {
      if (name == equation::real_name(whole) || name == equation::imaginary_name(whole)) name = whole;
    }
    if (!contains(names, name) && !contains(layout.problem.inputs, name)) names.push_back(name);
  }
  return names;
}

Output field_output(const Layout& layout, const std::string& field, const Names& along) {
  const Names parts = contains(layout.problem.complex_fields, field)
                          ? Names{equation::real_name(field), equation::imaginary_name(field)}
                          : Names{field};
  Output output{field, layout.field_units[index_of(layout.fields(), parts[0])], {}};
  if (along.size() > 8) fail_usage("--derivative goes up to order 8");
  std::string axes;
  for (const std::string& name : along) {
    const std::size_t d = index_ignoring_case(layout.inputs, name);
    if (d == layout.inputs.size())
      fail_usage("--derivative: the model has no input '{}'; it has: {}", printable(name), listing(layout.inputs));
    output.name += (axes.empty() || name.size() > 1 ? "_" : "") + name;
    output.units =
        output.units.empty() || layout.input_units[d].empty() ? "" : output.units + "/" + layout.input_units[d];
    axes += layout.letters[d];
  }
  for (const std::string& part : parts) output.parts.push_back(Expression::leaf(Kind::field, part, axes));
  return output;
}

/// `g_uu`, if the text is such a derivative of the call by its arguments.
std::optional<Output> call_derivative(const Layout& layout, const Expression& call, const std::string& text) {
  if (!text.starts_with(call.name() + "_") || text.size() > call.name().size() + 9) return std::nullopt;
  const Names& arguments = layout.problem.unknown_functions.at(call.name());
  std::string axes;
  for (std::string rest = text.substr(call.name().size() + 1); !rest.empty();) {
    const auto next = std::ranges::find_if(arguments, [&](const std::string& name) { return rest.starts_with(name); });
    if (next == arguments.end())
      fail_usage("--derivative: the arguments of {} are {}", call.name(), listing(arguments));
    axes += static_cast<char>('a' + (next - arguments.begin()));
    rest.erase(0, next->size());
  }
  return Output{text, "", {Expression::make(Kind::call, call.operands(), call.name(), axes)}};
}

void add_derivative(Plan& plan, const std::string& text) {
  for (const std::string& function : plan.layout.functions()) {
    if (const auto output = call_derivative(plan.layout, plan.layout.calls(function).front(), text))
      return plan.outputs.push_back(*output);
  }
  Names fields = whole_fields(plan.layout);
  Names along = split(text, ',');
  if (along.size() == 1 && !contains(plan.layout.inputs, along[0])) {  // u_xx, or xx
    std::string letters = along[0];
    for (const std::string& field : whole_fields(plan.layout)) {
      if (along[0].starts_with(field + "_"))
        std::tie(fields, letters) = std::pair(Names{field}, along[0].substr(field.size() + 1));
    }
    if (contains(plan.layout.inputs, letters)) {
      along = {letters};
    } else if (!letters.empty() && !plan.layout.text.empty()) {
      along.clear();
      for (const char letter : letters) along.emplace_back(1, letter);
    }
  }
  for (const std::string& field : fields) plan.outputs.push_back(field_output(plan.layout, field, along));
}

void add_function(Plan& plan, const Model& model, const Expression& call) {
  const std::size_t n = index_of(model.layout.functions(), call.name());
  plan.outputs.push_back({call.name(), "", {call}});
  plan.outputs.push_back({call.name() + "_supported", "", call.operands(),
                          Support(model.support[n], model.windows[0].solution.networks[n + 1].inputs)});
}

Plan field_plan(const Model& model, const ApplyOptions& options) {
  const Layout& layout = model.layout;
  Plan plan{layout, model.windows};
  plan.is_bounded = !layout.text.empty();
  if (const std::size_t time = layout.letters.find('t');
      plan.is_bounded && time != std::string::npos)  // a march may have ended early
    plan.layout.problem.ranges.at('t').high = model.windows.back().solution.fields().inputs[time].high;
  for (const std::string& field : whole_fields(layout)) plan.outputs.push_back(field_output(layout, field, {}));
  for (const std::string& text : options.derivatives) add_derivative(plan, text);
  for (const std::string& function : layout.functions()) add_function(plan, model, layout.calls(function).front());
  const std::vector<equation::Equation>& equations = layout.problem.equations;
  if (options.residual && equations.empty()) fail_usage("--residual: the model is a plain fit, and has no equation");
  const std::size_t first = plan.outputs.size();
  for (std::size_t e = 0; e < equations.size() && options.residual; ++e) {
    // The two parts of a complex equation have one text.
    if (e == 0 || equations[e].text != equations[e - 1].text || plan.outputs.back().parts.size() == 2)
      plan.outputs.push_back({fmt::format("residual_{}", plan.outputs.size() - first + 1), "", {}});
    plan.outputs.back().parts.push_back(equations[e].residual);
  }
  if (plan.outputs.size() == first + 1) plan.outputs.back().name = "residual";
  return plan;
}

/// With the function's arguments in the place of the coordinates.
Plan function_plan(const Model& model, const ApplyOptions& options) {
  const auto& functions = model.layout.problem.unknown_functions;
  if (!functions.contains(options.function))
    fail_usage("--function: the model has {}",
               functions.empty() ? "no unknown function" : listing(model.layout.functions()));
  if (options.residual) fail_usage("--residual is of the fields, and needs {}", listing(model.layout.inputs));
  Plan plan{model.layout, model.windows};
  plan.is_bounded = false;
  Layout& layout = plan.layout;
  layout.inputs = functions.at(options.function);
  layout.letters.clear();
  layout.input_units.clear();
  for (const std::string& name : layout.inputs) {
    layout.letters += static_cast<char>('A' + layout.letters.size());
    const std::size_t input = index_of(model.layout.inputs, name);
    const std::size_t field = index_of(layout.fields(), name);
    layout.input_units.push_back(input < model.layout.inputs.size() ? model.layout.input_units[input]
                                 : field < layout.fields().size()   ? layout.field_units[field]
                                                                    : "");
  }
  const Expression call = Expression::make(Kind::call, layout.coordinates(), options.function);
  add_function(plan, model, call);
  for (const std::string& text : options.derivatives) {
    const auto output = call_derivative(layout, call, text);
    if (!output)
      fail_usage("--derivative: only those of {0} can be given here, such as {0}_{1}", call.name(), layout.inputs[0]);
    plan.outputs.push_back(*output);
  }
  return plan;
}

/// The fields if `has` every coordinate, or else a function all of whose arguments it has.
Plan choose_plan(const Model& model, ApplyOptions options, const std::function<bool(const std::string&)>& has,
                 bool prefers_function) {
  for (const auto& [name, arguments] : model.layout.problem.unknown_functions) {
    if (options.function.empty() && std::ranges::all_of(arguments, has) &&
        (prefers_function || !std::ranges::all_of(model.layout.inputs, has)))
      options.function = name;
  }
  return options.function.empty() ? field_plan(model, options) : function_plan(model, options);
}

/// How far beyond its data a plain fit is trusted, beside their range.
constexpr double farthest_guess = 0.25;

class Evaluation {
 public:
  Evaluation(Plan chosen, const Dataset& table) : plan(std::move(chosen)), formulas_(all_parts(), plan.layout) {
    for (const std::string& name : plan.layout.inputs) {
      const Variable* column = table.find_ignoring_case(name);
      if (column == nullptr) equation::MeasurementReader::lacks(table, name);
      columns_.push_back(*column);
    }
  }

  std::vector<Array> operator()(std::size_t first, std::size_t count) {
    Matrix points(count, columns_.size());
    for (Index d = 0; d < points.cols(); ++d)
      points.col(d) = read_column(columns_[d], first, count, plan.layout.input_units[d]);
    Matrix values = formulas_.at(plan.windows, points);
    const Layout& layout = plan.layout;
    const auto is_out = plan.is_bounded ? equation::outside(layout.problem, layout.letters, points, 0.01)
                                        : points.col(0).array().isInf().eval();
    for (Index i = 0; i < points.rows(); ++i) {
      if (is_out[i] || points.row(i).hasNaN()) values.row(i).setConstant(missing);
    }
    std::vector<Array> arrays;
    Index column = 0;
    for (const Output& output : plan.outputs) {
      const auto own =
          values.middleCols(std::exchange(column, column + std::ssize(output.parts)), std::ssize(output.parts));
      if (output.support) {
        arrays.push_back(Array::of(output.support->marks(own)));
      } else if (own.cols() == 2) {
        arrays.push_back(Array::of(std::vector<std::complex<double>>(count)));
        for (Index i = 0; i < own.rows(); ++i) arrays.back().values<std::complex<double>>()[i] = {own(i, 0), own(i, 1)};
      } else {
        arrays.push_back(Array::of(std::span(own.data(), count)));
      }
    }
    for (Index d = 0; d < points.cols() && layout.text.empty(); ++d) {
      const Interval known = layout.problem.ranges.at(layout.letters[d]);
      const double reach = (0.5 + farthest_guess) * known.width();
      if (((points.col(d).array() - (known.low + known.high) / 2).abs() > reach).any()) strayed = layout.inputs[d];
    }
    if (first >= seen_) std::tie(seen_, outside) = std::pair(first + count, outside + is_out.count());
    return arrays;
  }

  Plan plan;
  std::size_t outside = 0;
  std::string strayed;  ///< An input of a plain fit that lies far beyond its data.

 private:
  [[nodiscard]] Expressions all_parts() const {
    Expressions all;
    for (const Output& output : plan.outputs) all.insert(all.end(), output.parts.begin(), output.parts.end());
    return all;
  }

  Formulas formulas_;
  std::vector<Variable> columns_;
  std::size_t seen_ = 0;
};

Dataset with_outputs(const Points& points, Plan plan, Report& report) {
  const auto evaluation = std::make_shared<Evaluation>(std::move(plan), points.table);
  const std::vector<Output>& outputs = evaluation->plan.outputs;
  const std::size_t rows = points.like.size();
  const auto readers = joint_readers(outputs.size(), [evaluation, rows, &report](std::size_t first, std::size_t count) {
    report.progress(first, rows);
    std::vector<Array> arrays = (*evaluation)(first, count);
    if (!evaluation->strayed.empty())
      report.doubt(fmt::format("{} lies far beyond the data of the fit, where the network only guesses",
                               printable(evaluation->strayed)));
    return arrays;
  });
  Dataset result = points.dataset;
  Names names;
  for (std::size_t o = 0; o < outputs.size(); ++o) {
    const Output& output = outputs[o];
    const Type type = output.support ? Type::uint8 : output.parts.size() == 2 ? Type::complex128 : Type::float64;
    Variable column{output.name, {"row"}, {rows}, type, {}, readers[o]};
    column.attributes.set_text("units", output.units);
    // What was measured of it goes, since it would pass for the result.
    for (const std::string& old : {output.name, std_name(output.name), equation::real_name(output.name),
                                   equation::imaginary_name(output.name)}) {
      const Variable* found = result.find_ignoring_case(old);
      if (found != nullptr && !contains(evaluation->plan.layout.inputs, found->name) && !contains(names, found->name))
        result.remove(found->name);
    }
    result.put(column.reshaped(points.like.axes, points.like.shape));
    names.push_back(output.name);
  }
  result.attributes = {{"main", names.front()}};
  result.model.clear();
  report.note("{} at {}", listing(names), counted(rows, "point"));
  report.note_later([evaluation] {
    return evaluation->outside == 0
               ? ""
               : counted(evaluation->outside, "point") + " outside the problem's domain got no value";
  });
  return result;
}

}  // namespace

Dataset apply(const Model& model, const Dataset& input, const ApplyOptions& options, Report& report) {
  const Points points(input);
  const auto has = [&](const std::string& name) { return points.table.find_ignoring_case(name) != nullptr; };
  return with_outputs(points, choose_plan(model, options, has, false), report);
}

Dataset apply(const Model& model, const Grid& given, const ApplyOptions& options, Report& report) {
  Grid grid = given;
  Names known = model.layout.inputs;
  known.insert(known.end(), model.layout.fields().begin(), model.layout.fields().end());
  for (GridAxis& axis : grid.axes) {
    if (const std::size_t d = index_ignoring_case(known, axis.name); d < known.size()) axis.name = known[d];
  }
  const bool has_other_axis =
      std::ranges::any_of(grid.axes, [&](const GridAxis& axis) { return !contains(model.layout.inputs, axis.name); });
  Plan plan =
      choose_plan(model, options, [&](const std::string& name) { return grid.find(name) != nullptr; }, has_other_axis);
  const Names& inputs = plan.layout.inputs;
  if (grid.axes.size() != inputs.size() ||
      !std::ranges::all_of(inputs, [&](const std::string& name) { return grid.find(name) != nullptr; }))
    fail_usage("--grid must have the inputs of the model, which are {}", listing(inputs));
  std::map<std::string, std::string> units;
  for (std::size_t d = 0; d < inputs.size(); ++d) units[inputs[d]] = plan.layout.input_units[d];
  return with_outputs(Points(grid, units), std::move(plan), report);
}

}  // namespace backsolve::pinn
