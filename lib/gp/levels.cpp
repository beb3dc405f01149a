#include <backsolve/gp/posterior.hpp>
#include <backsolve/gp/priors.hpp>
#include <backsolve/gp/search.hpp>

namespace backsolve::gp {
namespace {

/// With fewer rows than this, it matters that a level's mean and ρ use up two of them.
constexpr Index scarce_rows = 30;

/// What a level's values and the level below, at the same places, say before any fit.
struct Relation {
  Relation(const Vector& values, const Vector& below, double spread_below) {
    const auto count = static_cast<double>(values.size());
    const Vector y = values.array() - values.mean();
    const Vector x = below.array() - below.mean();
    const double ratio = y.stableNorm() / std::hypot(x.stableNorm(), spread_below / 4);
    // Levels are expected to agree, unless their units plainly differ.
    const bool is_alike = ratio == 0 || (ratio > (count < 5 ? 1e-3 : 0.1) && ratio < 10);
    rho_typical = is_alike ? 1 : 0;
    rho_width = 1.5 * (is_alike ? std::max(1.0, ratio) : ratio);
    spread = std::max(spread_of(values), spread_below * (is_alike && count < 5 ? std::max(1.0, ratio) : ratio));
    if (spread == 0) spread = spread_below;
    const double pull = square(0.1 * spread / rho_width);
    rho = (x.dot(y) + pull * rho_typical) / (x.squaredNorm() + pull);
    mean = values.mean() - rho * below.mean();
    mean_width = 5 * spread + rho_width * std::abs(below.mean());
    // Two imagined rows that differ by the whole spread keep a perfect fit to two real ones from being believed.
    difference = std::hypot((y - rho * x).stableNorm(), std::sqrt(2.0) * spread) / std::sqrt(std::max(count, 2.0));
  }

  double spread;
  double rho_typical;
  double rho_width;
  double rho;
  double mean;
  double mean_width;
  double difference;
};

bool is_linear(const Parameter& parameter) { return parameter.role == Role::mean || parameter.role == Role::rho; }

/// Trains the parameters that `moves` selects, and holds the others for that time.
Model train_some(const Model& model, const Data& data, const std::function<bool(const Parameter&)>& moves) {
  Model held = model;
  for (Parameter& parameter : held.parameters) parameter.fixed |= !moves(parameter);
  held = train(held, data, {.evaluations = 60}).model;
  for (std::size_t p = 0; p < model.parameters.size(); ++p) held.parameters[p].fixed = model.parameters[p].fixed;
  return held;
}

/// Fits y = ρ below + g + mean to one level, with the uncertainty of the level below as noise. Gives `batch` its vague
/// directions.
Model fit_on_top(const Trained& lower, const Data& lower_data, Layout layout, Batch& batch, SearchOptions options,
                 Report& report) {
  Model model = lower.model;
  const std::size_t top = model.layout.levels.size() - 1;
  const Marginals below = Posterior(model, lower_data).marginals(*model.channels[top].functional, batch.points);
  const Vector centred = below.mean.array() - model.find(Role::mean, top).value;
  const double spread_below = model.find(Role::mean, top).step;
  const Relation relation(batch.values, centred, spread_below);
  if (batch.size() < scarce_rows) {
    batch.vague.resize(batch.size(), 2);
    batch.vague << Vector::Constant(batch.size(), 2 * relation.spread),
        relation.rho_width * (centred.array() - centred.mean());
  }

  Batch alone = batch;
  alone.channel = 0;
  alone.points.conservativeResize(Eigen::NoChange, alone.points.cols() + 1);
  alone.points.rightCols(1) = centred;
  alone.known += square(relation.rho) * below.variance;
  layout.known = {"below"};
  layout.stands_on_known = true;
  // Up to three rows say nothing of the kernel, and its likeliest values would be the ones that promise most.
  const bool is_bare = batch.size() <= 3;
  if (is_bare && options.kernel.empty()) options.kernel = "se";
  options.adjust = [&](Model& start) {
    for (Parameter& parameter : start.parameters) {
      if (parameter.role == Role::amplitude) centre_on(parameter, relation.difference, 2);
      if (parameter.role == Role::mean) centre_on(parameter, relation.mean, relation.mean_width, relation.spread);
      if (parameter.role == Role::rho)
        centre_on(parameter, relation.rho_typical, relation.rho_width, relation.rho_width);
      if (parameter.role == Role::rho) parameter.set(relation.rho);
      parameter.fixed |= is_bare && parameter.is_positive() && parameter.role != Role::noise;
      if (parameter.role != Role::noise) continue;
      // A level is expected to be about as clean as the one below.
      centre_on(parameter, std::clamp(0.5 * model.noise(top) / spread_below, 1e-5, 0.1) * relation.spread, 3);
      parameter.set(0.1 * relation.difference);
    }
  };
  Model fitted = fit_regression(layout, {alone}, options, report).model;
  alone.vague = {};
  return train_some(fitted, {alone}, is_linear);
}

Trained fit_in_turn(const Layout& layout, Data data, SearchOptions options, Report& report) {
  options.extent = data;
  Layout own = layout;
  own.levels = {layout.levels[0]};
  Trained fit = fit_regression(own, {data[0]}, options, report);
  Data plain{data[0]};
  for (std::size_t level = 1; level < layout.levels.size(); ++level) {
    own.levels = {layout.levels[level]};
    const Data lower = plain;
    plain.push_back(data[level]);
    const Model alone = fit_on_top(fit, lower, own, data[level], options, report);

    Layout joint = fit.model.layout;
    joint.levels.push_back(layout.levels[level]);
    joint.kernels.push_back(alone.layout.kernels[0]);
    Model model(joint);
    inherit(model.parameters, fit.model.parameters);
    inherit(model.parameters, alone.parameters);
    const Data so_far(data.begin(), data.begin() + static_cast<std::ptrdiff_t>(level) + 1);
    // Along a vague direction the likelihood is flat, so the means and ρ are settled apart from the rest.
    const bool is_vague = std::ranges::any_of(so_far, [](const Batch& batch) { return batch.vague.size() > 0; });
    if (is_vague)
      model =
          train_some(train_some(train_some(model, plain, is_linear), so_far, std::not_fn(is_linear)), plain, is_linear);
    fit = train(model, plain, {.evaluations = is_vague ? 1U : 60U});
    fit = grow({fit}, plain, report);
  }
  return fit;
}

}  // namespace

Trained fit_levels(const Layout& layout, const Data& data, SearchOptions options, Report& report) {
  Trained fit = fit_in_turn(layout, data, options, report);
  // What looks like noise at the lowest level may be rough detail that the levels share, which only all together show.
  const bool is_noisy =
      fit.model.noise(0) > 0.05 * spread_of(data[0].values) && fit.model.processes[0].smoothness() > 0;
  if (!options.kernel.empty() || !is_noisy || data[1].size() < 10) return fit;
  options.kernel = "matern12";
  Trained rough = fit_in_turn(layout, data, options, report);
  return rough.log_evidence > fit.log_evidence + 3 ? rough : fit;
}

}  // namespace backsolve::gp
