#include <backsolve/pinn/posedness.hpp>
#include <backsolve/pinn/verdict.hpp>

#include <fmt/ranges.h>

namespace backsolve::pinn {
namespace {

/// For each formula, the mean size of its terms that hold a derivative.
Vector derivative_terms(const Formulas& formulas, const Layout& layout, const Solution& solution, const Matrix& points,
                        const Vector& stretches) {
  equation::Expressions leaves;
  for (const Formulas::Slope& slope : formulas.slopes()) leaves.push_back(slope.by.axes().empty() ? 0 : slope.by);
  const Matrix products = formulas.at(solution, points, true)
                              .rightCols(std::ssize(leaves))
                              .cwiseProduct(Formulas(leaves, layout).at(solution, points));
  Vector terms = Vector::Zero(formulas.size());
  for (Index e = 0; e < products.cols(); ++e)
    terms[formulas.slopes()[e].formula] += mean_size(products.col(e).cwiseProduct(stretches));
  return terms;
}

/// About the share of the domain in which anything happens, from 0.001 to 1. If nothing does anywhere, it is 1.
double occupancy(const Layout& layout, const Solution& solution, const Matrix& points) {
  Matrix values = Formulas(layout.field_values(), layout).at(solution, points) *
                  solution.fields().scales.cwiseInverse().asDiagonal();
  if (!values.allFinite()) return 1;
  for (auto column : values.colwise()) column = (column.array() - quantile(as_list(column), 0.5)).abs();
  return values.maxCoeff() < 0.05 ? 1 : std::clamp(3 * values.colwise().mean().maxCoeff(), 1e-3, 1.0);
}

/// A first value is to be met beside its own size too, however much the solution grows from it.
double first_value_size(const Layout& layout, const Solution& solution, const Group& group, const Matrix& points,
                        double usual) {
  const equation::Expression& residual = group.place->residual;
  if (group.is_handover || group.formulas.size() > 1) return usual;
  const double given = mean_size(Formulas({without(residual, field_leaves(residual))}, layout).at(solution, points));
  return given > 1e-13 * usual ? std::min(usual, 3 * given) : usual;
}

std::string why_it_ended(const Run& run, double misfit, double tolerance) {
  if (run.budget.is_interrupted()) return "a signal";
  if (misfit <= tolerance) return "the tolerance";
  if (run.is_out_of_iterations()) return "--iterations";
  if (!run.budget.is_spent()) return "a stall";
  return run.budget.is_timed() ? "--max-seconds" : "the usual limit, which --max-seconds lifts";
}

void judge_data(const Run& run, const Model& model) {
  const Window& window = model.windows[0];
  const DataTerm data(run.task, false);
  const Vector misfits = data.misfits(window.solution, window.data_rows);
  for (Index g = 0; g < misfits.size(); ++g) {
    const Observed& own = run.task.data[g];
    const std::string& name = model.layout.fields()[own.field];
    const double scale = window.solution.fields().scales[own.field];
    run.report.note("{} of {}, missed by {:.3g} in the root mean square", counted(own.values.size(), "value"), name,
                    misfits[g] * scale);
    if (model.layout.text.empty()) continue;
    const bool knows_noise = model.plain_noise.size() == misfits.size() && model.plain_noise[g] < misfits[g];
    if (contains(model.layout.problem.inputs, name) && misfits[g] > 0.1) {
      run.report.doubt(
          fmt::format("the input {} is too rough for a network to follow; smooth it, or use hpm-identify", name));
    } else if (misfits[g] > allowed_misfits(run.task, model)[g] ||
               (!knows_noise && misfits[g] > 0.03 && data.correlation(window.solution) > 0.3)) {
      run.report.doubt(fmt::format(
          "the equations leave {:.2g} of {} unexplained{}; they may be wrong, or need a better guess or more time",
          misfits[g] * scale, name,
          knows_noise ? fmt::format(", and a fit without them {:.2g}", model.plain_noise[g] * scale) : ""));
    }
  }
  if (window.data_rows < run.task.data_rows())
    run.report.note("only {} of the values were used before the end", window.data_rows);
}

}  // namespace

double total_misfit(const std::vector<Window>& windows) {
  double sum = 0;
  for (const Window& window : windows)
    sum += window.misfit < infinity || windows.size() == 1 ? square(window.misfit) : 0;
  return std::sqrt(sum);
}

Vector allowed_misfits(const Task& task, const Model& model) {
  Vector allowed = Vector::Constant(std::ssize(task.data), infinity);
  for (Index g = 0; g < allowed.size() && model.plain_noise.size() == allowed.size(); ++g) {
    // With few rows, the plain fit knows little of the noise, and may take everything for it.
    const double margin = 1.4 + 10 / std::sqrt(static_cast<double>(task.data[g].values.size()));
    allowed[g] = std::clamp(margin * model.plain_noise[g], 0.01, task.data[g].values.size() < 500 ? 0.5 : infinity);
  }
  return allowed;
}

Distance distance_from_solution(const Run& run, const std::vector<Window>& windows, std::size_t window) {
  const Layout& layout = run.task.layout;
  const Solution& solution = windows[window].solution;
  const Solution* previous = window > 0 ? &windows[window - 1].solution : nullptr;
  const Collocation collocation(layout, solution, previous);
  Distance distance;
  double largest = -1;
  double occupied = 1;
  for (const Group& group : collocation.groups) {
    const bool is_state = group.place && group.place->place.contains('t');
    const Matrix points = collocation.sample(group, group.place && !is_state ? 256 : 2048);
    const Sizes sizes = collocation.sizes(group, solution, points);
    const Vector stretches = collocation.stretches(group, points);
    Matrix values = group.formulas.at(solution, points);
    if (group.is_handover) values -= group.formulas.at(*previous, points);
    values = stretches.asDiagonal() * values;
    Vector yardsticks = sizes.weights();
    if (!group.place) {
      occupied = occupancy(layout, solution, points);
      yardsticks = occupied * (sizes.leading.array() > 0).select(sizes.leading, yardsticks);
    } else if (is_state) {
      if (points.rows() > 1) yardsticks *= std::max(occupied, occupancy(layout, solution, points));
      yardsticks[0] = first_value_size(layout, solution, group, points, yardsticks[0]);
    }
    yardsticks = yardsticks.cwiseMax(derivative_terms(group.formulas, layout, solution, points, stretches) /
                                     (group.place ? 1 : 5));
    for (Index k = 0; k < values.cols(); ++k) {
      const double share = mean_size(values.col(k)) / yardsticks[k];
      distance.size += share;
      if (!(share <= largest))
        std::tie(largest, distance.worst) =
            std::pair(share, group.place ? group.text : layout.problem.equations[k].text);
    }
  }
  return distance;
}

void give_verdict(const Run& run, const Model& model, double tolerance) {
  const Layout& layout = model.layout;
  const Solution& last = model.windows.back().solution;
  const double misfit = total_misfit(model.windows);
  std::size_t weights = 0;
  double distance = 0;
  Distance worst;
  for (std::size_t w = 0; w < model.windows.size(); ++w) {
    weights += model.windows[w].solution.size();
    const Distance own = distance_from_solution(run, model.windows, w);
    distance = std::hypot(distance, own.size);
    if (!(own.size <= worst.size)) worst = own;
  }
  run.report.note("{}, {}; {}, ended by {}",
                  model.windows.size() > 1 ? counted(model.windows.size(), "window") + " in time"
                                           : fmt::format("hidden layers {}", fmt::join(last.fields().hidden(), ",")),
                  counted(weights, "weight"), counted(run.iterations, "step"), why_it_ended(run, misfit, tolerance));
  if (!layout.text.empty()) run.report.note("the misfit on fresh points is {:.1e}", misfit);
  run.report.detail("the distance from a solution is about {:.1e}", distance);

  const std::string cure = run.must_stop()         ? "train for longer, or check the problem"
                           : run.task.data.empty() ? "check that the problem has a solution"
                                                   : "the equations may not be those of the data";
  const std::size_t time = layout.letters.find('t');
  if (time != std::string::npos && last.fields().inputs[time].high < layout.problem.ranges.at('t').high) {
    run.report.doubt(fmt::format("the solution reaches only t = {:.6g}; {}", last.fields().inputs[time].high, cure));
  } else if (!(distance < far_distance)) {
    run.report.doubt(
        fmt::format("the network is far from a solution, most of all of '{}'; {}", printable(worst.worst), cure));
  }
  judge_data(run, model);
  for (Index p = 0; p < last.coefficients.size(); ++p) {
    const equation::Unknown& unknown = layout.problem.unknowns[p];
    const double room = std::min(last.coefficients[p] - unknown.bounds.low, unknown.bounds.high - last.coefficients[p]);
    run.report.note("{} = {:.7g} +- {:.2g}{}", unknown.name, last.coefficients[p], model.errors[p],
                    room < 1e-9 * last.coefficient_scales[p] ? ", at its bound" : "");
  }
}

}  // namespace backsolve::pinn
