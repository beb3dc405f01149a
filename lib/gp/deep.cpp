#include <backsolve/core/parallel.hpp>
#include <backsolve/gp/deep.hpp>
#include <backsolve/gp/priors.hpp>

#include <fmt/ranges.h>

namespace backsolve::gp {
namespace {

constexpr Index searched_rows = 400;
constexpr Index trained_rows = 800;
constexpr std::size_t start_count = 6;

/// Each weight of the first layer is sinh of its variable, so that a step can sharpen by factors.
Vector weights_of(Vector variables, Index first_layer) {
  variables.head(first_layer) = variables.head(first_layer).array().sinh();
  return variables;
}

/// A network whose first units switch between neighbouring rows that a smooth fit could not predict from each other.
Warp first_warp(Warp warp, const Matrix& points, const Vector& errors, bool is_sharp, Random random) {
  warp.network.initialise(random);
  auto first = warp.network.layer(0, warp.network.weights);
  const Index inputs = points.cols();
  for (Index unit = 0; unit < first.cols(); ++unit) {
    const auto row = static_cast<Index>(random.pick(as_list(errors.cwiseAbs2())));
    Index other = row;
    double steepest = 0;
    for (Index i = 0; i < points.rows(); ++i) {
      const double distance = (points.row(i) - points.row(row)).norm();
      if (distance > 0 && std::abs(errors[i] - errors[row]) > steepest * std::sqrt(distance))
        std::tie(steepest, other) = std::pair(std::abs(errors[i] - errors[row]) / std::sqrt(distance), i);
    }
    const Eigen::RowVectorXd across = points.row(other) - points.row(row);
    if (other != row && is_sharp)
      first.col(unit).head(inputs) = across * (random.uniform(3, 10) / across.squaredNorm());
    if (!is_sharp) first.col(unit) *= std::pow(10, random.uniform());
    first(inputs, unit) = -(points.row(row) + across / 2).dot(first.col(unit).head(inputs));
  }
  return warp;
}

Warp blank_warp(const Matrix& points, std::vector<Index> widths, std::size_t features) {
  widths.insert(widths.begin(), points.cols());
  widths.push_back(static_cast<Index>(features));
  Warp blank{nn::Perceptron(widths), points.colwise().mean(), Vector(points.cols())};
  for (Index d = 0; d < points.cols(); ++d)
    blank.rates[d] = spread_of(points.col(d)) > 0 ? 1 / spread_of(points.col(d)) : 0;
  return blank;
}

struct Candidate {
  void improve(const Data& rows, double jitter, std::size_t evaluations) {
    DeepCost deep(model, warp, rows, jitter);
    numeric::MinimiseOptions limits = deep.free.bounds(warp.network.weights.size());
    limits.tolerance = 0.1 + 1e-3 * static_cast<double>(total_size(rows));
    limits.evaluations = evaluations;
    cost = deep(numeric::minimise_by_lbfgs(std::ref(deep), deep.start(), limits).x, -infinity).value;
    model = deep.model;
    warp = deep.warp;
  }

  Model model;
  Warp warp;
  double cost = infinity;
};

}  // namespace

Matrix Warp::operator()(const Matrix& points) const {
  Matrix both(points.rows(), points.cols() + network.widths().back());
  both << points, network.forward(standardised(points)).back();
  return both;
}

Data Warp::operator()(Data data) const {
  for (Batch& batch : data) batch.points = (*this)(batch.points);
  return data;
}

Matrix Warp::slopes(const Matrix& points, Index input) const {
  const nn::Perceptron::Activations activations = network.forward(standardised(points));
  Matrix all(points.rows(), network.widths().back());
  for (Index feature = 0; feature < all.cols(); ++feature) {
    Matrix seed = Matrix::Zero(all.rows(), all.cols());
    seed.col(feature).setOnes();
    all.col(feature) = rates[input] * network.backward(activations, seed).points.col(input);
  }
  return all;
}

DeepCost::DeepCost(Model start, Warp start_warp, const Data& data, double jitter)
    : model(std::move(start)),
      warp(std::move(start_warp)),
      free(model.parameters),
      data_(warp(data)),
      likelihood_(jitter) {
  Batch all;
  for (const Batch& batch : data) all.append(batch);
  inputs_ = warp.standardised(all.points);
}

Vector DeepCost::start() const {
  Vector x(free.size() + warp.network.weights.size());
  x << Vector::Zero(free.size()), warp.network.weights;
  auto first = x.segment(free.size(), warp.network.layer(0).size());
  first = first.unaryExpr([](double weight) { return std::asinh(weight); });
  return x;
}

numeric::Expansion DeepCost::operator()(const Vector& x, double needed) {
  const Index first_layer = warp.network.layer(0).size();
  const Vector variables = x.tail(warp.network.weights.size());
  free.move(x, model.parameters);
  warp.network.weights = weights_of(variables, first_layer);
  const nn::Perceptron::Activations activations = warp.network.forward(inputs_);
  const Index features = activations.back().cols();
  Index top = 0;
  for (Batch& batch : data_) {
    batch.points.rightCols(features) = activations.back().middleRows(top, batch.size());
    top += batch.size();
  }
  // The prior is standard normal, and four times as wide on the first layer's variables.
  Vector precisions = Vector::Ones(variables.size());
  precisions.head(first_layer).setConstant(1.0 / 16);
  numeric::Expansion cost = free.with_prior(likelihood_(model, data_, needed), model.parameters);
  cost.value += variables.dot(precisions.cwiseProduct(variables)) / 2;
  if (!std::isfinite(cost.value) || needed == -infinity) return cost;

  Vector slopes = warp.network.backward(activations, likelihood_.point_gradient(model).rightCols(features)).weights;
  slopes.head(first_layer).array() *= variables.head(first_layer).array().cosh();
  cost.gradient.conservativeResize(x.size());
  cost.gradient.tail(slopes.size()) = slopes + precisions.cwiseProduct(variables);
  cost.curvature = {};
  return cost;
}

DeepFit fit_deep(Layout layout, const Data& data, const std::vector<Index>& hidden, const SearchOptions& options,
                 Report& report) {
  const Data lowest{first_rows({data[0]}, searched_rows)};
  const Matrix& points = lowest[0].points;
  Layout plain = layout;
  plain.levels = {layout.levels[0]};
  Report quiet;
  const Vector errors = fit_regression(plain, lowest, {"matern32", {}}, quiet).left_out_errors;
  plain.features = layout.features = feature_count(layout);
  plain.kernels = {options.kernel.empty() ? "se" : options.kernel};
  const auto fit_kernels = [&](const Warp& warp, const Data& rows, Report& to) {
    return layout.levels.size() > 1 ? fit_levels(layout, warp(rows), options, to)
                                    : fit_regression(layout, warp(rows), options, to);
  };

  std::vector<std::vector<Index>> shapes{hidden};
  if (hidden.empty()) shapes = {{1}, {2}, {4}, {std::clamp<Index>(3 * points.cols(), 8, 16)}};
  const Data trained = first_rows(data, trained_rows);
  const double charge = 1.5 + std::log(static_cast<double>(total_size(trained))) / 2;  // Occam's, for each weight
  std::optional<Candidate> best;
  std::size_t setbacks = 0;
  for (const std::vector<Index>& shape : shapes) {
    // The lowest level has the rows to place the jumps. The others join once it has.
    require_memory(2e3 * square(static_cast<double>(std::ranges::max(shape))) * static_cast<double>(shape.size() - 1),
                   "--hidden");
    const Warp blank = blank_warp(points, shape, layout.features);
    std::vector<Candidate> field(shape == shapes.front() ? 3 * start_count : start_count, {Model(plain), blank});
    parallel_tasks(field.size(), [&](std::size_t i) {
      field[i].warp =
          first_warp(blank, blank.standardised(points), errors, i % 3 < 2, Random(options.seed, "warp").child(i));
      const Data warped = field[i].warp(lowest);
      field[i].model =
          promising_starts(starting_model(plain, warped, options.fixed), warped, warped, options.seed).front();
      field[i].improve(lowest, 1e-5, 60);
    });
    std::ranges::stable_sort(field, {}, &Candidate::cost);
    parallel_tasks(2, [&](std::size_t i) {
      for (const double jitter : {1e-6, 1e-9}) field[i].improve(lowest, jitter, 200);
    });
    Candidate& leader = field[field[1].cost < field[0].cost ? 1 : 0];
    if (total_size(trained) > points.rows()) {
      leader.model = fit_kernels(leader.warp, first_rows(data, 2 * searched_rows), quiet).model;
      if (std::ranges::all_of(trained, [](const Batch& batch) { return batch.size() >= 30; }))
        leader.improve(trained, 1e-9, 60);
    }
    leader.cost = charge * static_cast<double>(leader.warp.network.weights.size()) -
                  train(leader.model, leader.warp(trained), {.jitter = 1e-9, .evaluations = 10}).log_evidence;
    report.detail("a network of {}: cost {:.2f}", counted(leader.warp.network.weights.size(), "weight"), leader.cost);
    if (!best || leader.cost < best->cost)
      best = leader;
    else if (++setbacks == 2)
      break;
  }
  report.note("the network has the layers {}", fmt::join(best->warp.network.widths(), ", "));
  return {fit_kernels(best->warp, data, report), best->warp};
}

}  // namespace backsolve::gp
