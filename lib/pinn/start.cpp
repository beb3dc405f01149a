#include <backsolve/equation/derivative.hpp>
#include <backsolve/pinn/scaling.hpp>
#include <backsolve/pinn/start.hpp>
#include <backsolve/pinn/sudden_start.hpp>
#include <backsolve/pinn/support.hpp>
#include <backsolve/pinn/verdict.hpp>

namespace backsolve::pinn {
namespace {

constexpr Index first_data_rows = 4000;
constexpr Index most_plain_weights = 1500;

Solution random_solution(const Run& run) {
  const Layout& layout = run.task.layout;
  std::vector<nn::InputRange> ranges;
  for (const char letter : layout.letters)
    ranges.push_back({layout.problem.ranges.at(letter), layout.problem.ranges.at(letter).periodic});
  const Index fields = std::ssize(layout.fields());
  std::vector<Index> hidden(ranges.size() == 1 || layout.text.empty() ? 2 : 4,
                            std::max<Index>(10, 4 + std::ssize(ranges) + fields));
  const Index unknowns = std::ssize(layout.problem.unknowns);
  Solution solution{{{ranges, run.options.layers.empty() ? hidden : run.options.layers, fields}},
                    Vector::Ones(unknowns),
                    Vector::Ones(unknowns)};
  for (const auto& [name, arguments] : layout.problem.unknown_functions) {
    hidden = run.options.function_layers.empty() ? std::vector<Index>(arguments.size() > 1 ? 2 : 1, 8)
                                                 : run.options.function_layers;
    solution.networks.emplace_back(std::vector(arguments.size(), nn::InputRange{{-1, 1}}), hidden, 1);
  }
  double weights = 0;
  for (const nn::ScaledNetwork& network : solution.networks) weights += static_cast<double>(network.size());
  if (run.options.optimiser == Optimiser::levenberg_marquardt)
    require_memory(16 * weights * (weights + 300), "Levenberg-Marquardt on so many weights");
  Random random(run.options.seed, "weights");
  for (nn::ScaledNetwork& network : solution.networks) network.randomise(random);
  return solution;
}

/// Fits each unknown function's inputs to the range of its arguments.
void map_arguments(const Task& task, Solution& solution) {
  const Names functions = task.layout.functions();
  for (std::size_t n = 0; n < functions.size(); ++n) {
    const Matrix arguments = arguments_at(task.layout, solution, functions[n], task.data_points(2000));
    for (Index d = 0; d < arguments.cols(); ++d) {
      Interval range = Interval::none();
      for (const double value : arguments.col(d)) range.include(value);
      const std::size_t input = task.layout.letters.find(task.layout.calls(functions[n])[0].operands()[d].text());
      const bool is_coordinate = task.layout.calls(functions[n])[0].operands()[d].kind() == equation::Kind::coordinate;
      if (is_coordinate) range = solution.fields().inputs[input];
      if (range.width() > 0 && range.width() < infinity) solution.networks[n + 1].inputs[d] = {range};
    }
  }
}

/// The equations at the data, where the fields are known best, and the conditions.
Loss loss_at_data(Run& run, const Collocation& collocation, const Solution& solution) {
  std::vector<Rows> rows;
  for (const Group& group : collocation.groups) {
    Matrix points = group.place ? collocation.sample(group, 64) : run.task.data_points(600);
    const Matrix values = group.formulas.at(solution, points);
    std::vector<Index> usable;
    for (Index i = 0; i < points.rows(); ++i) {
      if (values.row(i).allFinite()) usable.push_back(i);
    }
    points = points(usable, Eigen::indexing::all).eval();
    const Vector sizes = sizes_of(group.formulas, run.task.layout, solution, points).weights();
    rows.push_back({&group.formulas, points,
                    Vector::Constant(points.rows(), 1 / std::sqrt(points.rows())) * sizes.cwiseInverse().transpose(),
                    Matrix::Zero(points.rows(), sizes.size())});
  }
  Loss loss(solution, rows, run.budget);
  bound_coefficients(run.task.layout, solution, loss);
  return loss;
}

/// The cost once these variables, on which the residuals depend linearly, have moved to their best values.
double cost_at_best(Loss& loss, const std::vector<Index>& linear, Vector& x) {
  const Vector r = loss.residuals(x);
  if (linear.empty() || !r.allFinite()) return loss.cost(x, r);
  Matrix slopes(r.size(), linear.size());
  for (Index k = 0; k < slopes.cols(); ++k) slopes.col(k) = loss.residuals(x + Vector::Unit(x.size(), linear[k])) - r;
  Matrix normal = slopes.transpose() * slopes;
  normal.diagonal() = normal.diagonal().array() * (1 + 1e-8) + 1e-100;
  Vector move = slopes.transpose() * r;
  if (!numeric::cholesky(numeric::view(normal))) return loss.cost(x, r);
  numeric::solve_from_factor(numeric::view(normal), numeric::view(move));
  x(linear) = (x(linear) - move).cwiseMax(loss.low(linear)).cwiseMin(loss.high(linear));
  return loss.cost(x, loss.residuals(x));
}

/// Searches six orders of magnitude for each coefficient that has no guess, and does not enter linearly.
void search_coefficients(const Run& run, Loss& loss, Vector& x) {
  const Layout& layout = run.task.layout;
  const equation::Expressions coefficients = layout.coefficients();
  equation::Expressions chosen;
  std::vector<Index> linear;
  std::vector<Index> others;
  for (std::size_t p = 0; p < coefficients.size(); ++p) {
    if (layout.problem.unknowns[p].guess) continue;
    chosen.push_back(coefficients[p]);
    const bool is_linear = std::ranges::none_of(layout.residuals(), [&](const equation::Expression& each) {
      return holds(partial_derivative(each, coefficients[p]), chosen);
    });
    if (!is_linear) chosen.pop_back();
    (is_linear ? linear : others).push_back(x.size() - std::ssize(coefficients) + static_cast<Index>(p));
  }
  double best = infinity;
  for (const Index own : others) {
    for (const double sign : {1, -1}) {
      const Vector start = x;
      const double to_beat = sign > 0 ? infinity : 0.8 * best;
      for (int step = -150; step <= 150 && !run.budget.is_spent(); ++step) {
        Vector trial = start;
        trial[own] = std::clamp(sign * std::pow(10, step / 50.0), loss.low[own], loss.high[own]);
        const double cost = cost_at_best(loss, linear, trial);
        if (cost < std::min(best, to_beat)) std::tie(best, x) = std::pair(cost, trial);
      }
    }
  }
}

/// Fits the unknowns and the hidden fields to the equations, and holds the observed fields.
void guess_unknowns(Run& run, Solution& solution) {
  const Collocation collocation(run.task.layout, solution, nullptr);
  Loss loss = loss_at_data(run, collocation, solution);
  Vector x = solution.variables();
  search_coefficients(run, loss, x);
  const nn::Perceptron& fields = solution.fields().layers;
  const Index last_size = fields.layer(fields.layers() - 1).rows();
  for (Index i = 0; i < fields.weights.size(); ++i) {
    const Index output = std::ssize(run.task.layout.fields()) - 1 - (fields.weights.size() - 1 - i) / last_size;
    if (output < 0 || run.task.observes(output)) loss.low[i] = loss.high[i] = x[i];
  }
  // A guess of the user's stays.
  const Index first = solution.start_of(solution.networks.size());
  for (Index p = 0; p < solution.coefficients.size(); ++p) {
    if (run.task.layout.problem.unknowns[p].guess) loss.low[first + p] = loss.high[first + p] = x[first + p];
  }
  numeric::LevenbergMarquardt marquardt;
  marquardt.damping = 0.01;
  Vector r = loss.residuals(x);
  for (int i = 0; i < 12 && x.size() <= 6000 && marquardt.step(loss, x, r); ++i) {
  }
  // A coefficient on its bound has often switched its term off, and could not come back.
  const auto is_inside = x.array() > loss.low.array() && x.array() < loss.high.array();
  solution.assign(is_inside.select(x, x + 0.1 * (solution.variables() - x)));
}

/// Trains briefly from one start after another, until one explains the data, and keeps the best. Sparse data gives poor
/// derivatives, so the fitted unknowns can be far off, and the later starts are multiples of the balanced ones.
void choose_start(Run& run, Model& model) {
  const Window balanced = model.windows[0];
  const double reserve = std::exchange(run.budget.reserve, 0.5);
  guess_unknowns(run, model.windows[0].solution);
  double best = infinity;
  for (const double factor : {0.0, 1.0, 10.0, 0.1, -1.0, 100.0, 0.01}) {
    std::vector<Window> trial{factor == 0 ? model.windows[0] : balanced};
    Vector& coefficients = trial[0].solution.coefficients;
    for (Index p = 0; p < coefficients.size() && factor != 0; ++p) {
      const equation::Unknown& unknown = model.layout.problem.unknowns[p];
      const double value = factor * coefficients[p];
      if (!unknown.guess && value > unknown.bounds.low && value < unknown.bounds.high) coefficients[p] = value;
    }
    if (factor != 0 && factor != 1 && coefficients == balanced.solution.coefficients) continue;
    Trainer(run, trial[0], nullptr).train(1e-3, 12);
    const double score = trial[0].misfit + 0.1 * std::min(1.0, distance_from_solution(run, trial, 0).size);
    if (score < 0.8 * best) std::tie(best, model.windows) = std::pair(score, trial);
    if (best < std::min(0.2, 1.5 * allowed_misfits(run.task, model).maxCoeff()) || run.must_stop()) break;
  }
  run.budget.reserve = reserve;
}

}  // namespace

Model first_model(Run& run) {
  const Task& task = run.task;
  Model model{task.layout, {{random_solution(run)}}};
  Window& window = model.windows[0];
  window.points =
      run.options.points ? static_cast<Index>(*run.options.points) : usual_points(task.layout, window.solution);
  window.data_rows = std::min(first_data_rows, task.data_rows());
  scale_from_values(task, window.solution);
  if (task.layout.text.empty()) return model;

  allow_for_sudden_start(task, window.solution);
  if (!task.data.empty()) {
    Trainer plain(run, window, nullptr, false);
    const double reserve = std::exchange(run.budget.reserve, 0.75);
    while (plain.train(1e-3, 8) == Trainer::Outcome::stalled && plain.best().misfit > 0.01 &&
           plain.correlation() > 0.3 && plain.widen(most_plain_weights)) {
    }
    run.budget.reserve = reserve;
    const auto rows = static_cast<double>(window.data_rows);
    const Vector misfits = plain.data().misfits(window.solution, window.data_rows);
    // A fit that runs through most of the points has not seen the noise.
    model.plain_noise = misfits * rows / (rows - plain.freedom());
    if (plain.freedom() > 0.55 * rows) model.plain_noise.setConstant(infinity);
    // One that has found no signal has let its weights decay, and could not recover.
    Random random(run.options.seed, "revival");
    if (misfits.minCoeff() > 0.5) window.solution.fields().randomise(random);
    if (!run.options.points) window.points = usual_points(task.layout, window.solution);
    window.physics_weight = 0.125;
    window.damping = std::max(window.damping, 1e-4);
  }
  scale_by_balance(task, window.solution);
  map_arguments(task, window.solution);
  if (!task.data.empty()) choose_start(run, model);
  return model;
}

}  // namespace backsolve::pinn
