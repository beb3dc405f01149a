#include <backsolve/core/error.hpp>
#include <backsolve/core/parallel.hpp>
#include <backsolve/gp/training.hpp>

namespace backsolve::gp {
namespace {

using numeric::view;

constexpr double growth = 2.6;
/// Above this a single candidate goes on.
constexpr Index contested_rows = 3500;
/// Up to here each thread takes a fit of its own; above, the threads share each factorisation.
constexpr Index side_by_side_rows = 700;

/// The cost as a function of the free parameters.
struct Cost {
  Cost(Model start, const Data& rows, double jitter)
      : model(std::move(start)), data(rows), free(model.parameters), likelihood(jitter) {}

  numeric::Expansion operator()(const Vector& x, double needed) {
    free.move(x, model.parameters);
    return free.with_prior(likelihood(model, data, needed - free.penalty(model.parameters)), model.parameters);
  }

  Model model;
  const Data& data;
  FreeParameters free;
  Likelihood likelihood;
};

/// The evidence, less one for each step of roughness: where the data does not say, the smoother kernel predicts better.
double merit(const Trained& trained) {
  return trained.log_evidence +
         static_cast<double>(std::min<std::size_t>(3, trained.model.processes.back().smoothness()));
}

void rank(std::vector<Trained>& field) { std::ranges::stable_sort(field, std::greater<>(), merit); }

}  // namespace

Trained train(Model model, const Data& data, const TrainOptions& options) {
  const Index rows = total_size(data);
  Cost cost(std::move(model), data, options.jitter);
  numeric::MinimiseOptions limits = cost.free.bounds();
  // Half a unit is one standard error of one parameter. Only an equation's coefficients must be known better.
  limits.tolerance = 0.005 + (cost.model.system->problem.unknowns.empty() ? 2e-4 * static_cast<double>(rows) : 0);
  // Many rows leave little doubt about the values that fewer gave, and make each further step dear.
  limits.evaluations =
      std::min(options.evaluations, static_cast<std::size_t>(3 + 5e11 / std::pow(static_cast<double>(rows), 3)));
  limits.rival = options.rival;
  numeric::Minimum best = numeric::minimise_by_scoring(std::ref(cost), Vector::Zero(cost.free.size()), limits);
  // Many clean rows can defeat the least jitter at the very start.
  if (!std::isfinite(best.value) && options.jitter < 1e-11) {
    cost.free.move(Vector::Zero(cost.free.size()), cost.model.parameters);
    return train(std::move(cost.model), data,
                 {std::max(3e-13, 10 * options.jitter), options.evaluations, options.rival});
  }
  cost.free.move(best.x, cost.model.parameters);
  Trained trained{std::move(cost.model),
                  rows,
                  best.value,
                  -best.value,
                  best.converged,
                  best.curvature,
                  cost.likelihood.left_out_errors()};
  if (std::isfinite(best.value) && numeric::cholesky(view(best.curvature)))
    trained.log_evidence -= (best.curvature.diagonal().array() / cost.free.precisions.array().sqrt()).log().sum();
  return trained;
}

std::vector<Trained> train_all(const std::vector<Model>& starts, const Data& data, const TrainOptions& options) {
  std::vector<Trained> field(starts.size(), {starts.front()});
  parallel_tasks(starts.size(), [&](std::size_t i) { field[i] = train(starts[i], data, options); });
  rank(field);
  return field;
}

Index first_stage(Index rows) {
  while (rows > 400) rows = static_cast<Index>(std::ceil(static_cast<double>(rows) / growth));
  return rows;
}

Trained grow(std::vector<Trained> field, const Data& data, Report& report) {
  std::vector<Index> stages;
  for (Index rows = total_size(data); rows > field.front().rows;
       rows = static_cast<Index>(std::ceil(static_cast<double>(rows) / growth)))
    stages.insert(stages.begin(), rows);
  if (stages.size() > 1 && 2 * stages.front() < 3 * field.front().rows) stages.erase(stages.begin());
  for (std::size_t stage = 0;; ++stage) {
    rank(field);
    for (const Trained& each : field)
      report.detail("{}, {}: log evidence {:.2f}", counted(each.rows, "row"), join(each.model.layout.kernels),
                    each.log_evidence);
    if (!std::isfinite(field.front().cost))
      fail(
          "the likelihood cannot be computed; check that the values given with --fix and the equation's formulas are "
          "finite and of the data's size");
    if (stage == stages.size()) return std::move(field.front());

    const Index rows = stages[stage];
    const double least =
        merit(field.front()) - (rows == stages.back() ? 3 : 4 + 0.01 * static_cast<double>(field.front().rows));
    Names seen;
    std::erase_if(field, [&](const Trained& each) {
      const std::string kernels = join(each.model.layout.kernels);
      const bool goes = merit(each) < least || contains(seen, kernels) || (!seen.empty() && rows > contested_rows);
      seen.push_back(kernels);
      return goes;
    });
    const Data part = first_rows(data, rows);
    TrainOptions options{.evaluations = 40};
    const auto advance = [&](std::size_t i) { field[i] = train(std::move(field[i].model), part, options); };
    if (rows <= side_by_side_rows) parallel_tasks(field.size(), advance);
    for (std::size_t i = 0; i < field.size() && rows > side_by_side_rows; ++i) {
      advance(i);
      options.rival = std::min(options.rival, field[i].cost + 2);
    }
    report.progress(stage + 1, stages.size());
  }
}

ParameterErrors parameter_errors(const Trained& trained, const Data& data) {
  Cost cost(trained.model, data, 0);
  const Index size = cost.free.size();
  Matrix root = trained.curvature;
  if (size == 0 || !numeric::cholesky(view(root))) return {};
  numeric::invert_lower(view(root));
  root = root.triangularView<Eigen::Lower>().transpose().toDenseMatrix();

  // The average information is a rough curvature for few rows. Differences of the gradient, a third of a standard
  // error to either side, put it right by up to a factor of four in each direction.
  if (total_size(data) <= 250 || (!trained.model.system->problem.unknowns.empty() && total_size(data) <= 1000)) {
    Matrix hessian = Matrix::Identity(size, size);
    parallel_ranges(size, 1, [&](Range range) {
      Cost own(trained.model, data, 0);
      for (auto k = static_cast<Index>(range.begin); k < static_cast<Index>(range.end); ++k) {
        const double reach = 0.33 / std::max(1.0, root.col(k).cwiseAbs().maxCoeff());
        const Vector above = own(reach * root.col(k), infinity).gradient;
        const Vector below = own(-reach * root.col(k), infinity).gradient;
        if (above.size() == size && below.size() == size && (above - below).allFinite())
          hessian.col(k) = root.transpose() * (above - below) / (2 * reach);
      }
    });
    // On clean data the differences drown in rounding errors, which show as a lack of symmetry.
    if ((hessian - hessian.transpose()).cwiseAbs().maxCoeff() > 0.3) hessian.setIdentity();
    hessian = (hessian + hessian.transpose()).eval() / 2;
    const Vector curvatures = as_vector(numeric::eigenvectors(view(hessian))).cwiseMax(0.25).cwiseMin(4);
    root = root * hessian * curvatures.cwiseSqrt().cwiseInverse().asDiagonal();
  }
  Matrix whole = Matrix::Zero(std::ssize(trained.model.parameters), size);
  whole(cost.free.indices, Eigen::indexing::all) = cost.free.steps.asDiagonal() * root;

  const Model& model = trained.model;
  const std::size_t top = model.layout.problem.empty() ? model.layout.levels.size() - 1 : 0;
  double rows = 0;
  double used = 0;  // the parameters that the data, and not the prior, has settled
  for (const Batch& batch : data) rows += batch.channel >= top ? static_cast<double>(batch.size()) : 0;
  for (Index i = 0; i < size; ++i) {
    if (model.parameters[cost.free.indices[i]].owner >= top)
      used += std::max(0.0, 1 - root.row(i).squaredNorm() * cost.free.precisions[i]);
  }
  return {whole, rows / std::max(rows - used, rows / 4)};
}

double left_out_error(const Trained& trained, const Data& data, std::size_t channel) {
  Index top = 0;
  for (const Batch& batch : data) {
    if (batch.channel == channel)
      return trained.left_out_errors.segment(top, batch.size()).stableNorm() /
             std::sqrt(static_cast<double>(batch.size()));
    top += batch.size();
  }
  return missing;
}

}  // namespace backsolve::gp
