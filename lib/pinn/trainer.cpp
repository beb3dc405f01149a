#include <backsolve/equation/complex.hpp>
#include <backsolve/pinn/posedness.hpp>
#include <backsolve/pinn/scaling.hpp>
#include <backsolve/pinn/trainer.hpp>

#include <fmt/ranges.h>

#include <numeric>

namespace backsolve::pinn {
namespace {

constexpr int steps_per_round = 5;
constexpr std::size_t patience = 8;  // rounds, in which the loss must fall by a factor of e
constexpr Index most_points = 40'000;
constexpr Index most_weights_for_marquardt = 6000;
constexpr double heaviest_physics = 256;

}  // namespace

Trainer::Trainer(Run& run, Window& window, const Solution* previous, bool with_physics)
    : run_(run),
      window_(window),
      optimiser_(run.options.optimiser.value_or(
          window.solution.size() > most_weights_for_marquardt ? Optimiser::lbfgs : Optimiser::levenberg_marquardt)),
      collocation_(run.task.layout, window.solution, previous),
      data_(run.task, with_physics && !run.task.layout.text.empty()),
      current_(window.solution),
      learning_rate_(run.options.learning_rate),
      decays_(current_.networks.size()) {
  if (!with_physics) collocation_.groups.clear();
  if (collocation_.groups.empty() && window.rounds == 0) decays_[0] = 0.03 / static_cast<double>(window.data_rows);
  gaps_.resize(collocation_.groups.size());
  marquardt_.damping = window.damping;
}

double Trainer::weight_of(std::size_t group) const {
  const double usual = optimiser_ == Optimiser::levenberg_marquardt ? 4 : 3;
  return window_.physics_weight *
         (collocation_.groups[group].place ? run_.options.condition_weight.value_or(usual) : 1);
}

Vector Trainer::decay_of(const Solution& solution) const {
  Vector decay = Vector::Zero(solution.size());
  for (std::size_t n = 0; n < decays_.size(); ++n)
    decay.segment(solution.start_of(n), solution.networks[n].size()).setConstant(decays_[n]);
  return decay;
}

Assessment Trainer::assess(const Solution& solution, double freedom) {
  Assessment found{collocation_.check(solution, run_.budget), freedom};
  for (std::size_t g = 0; g < found.groups.size(); ++g) {
    found.physics += square(weight_of(g)) * found.groups[g].mean_square;
    found.misfit += found.groups[g].mean_square;
  }
  const Vector x = solution.variables();
  found.data = Loss(solution, data_.trial_rows(solution, window_.data_rows), run_.budget).residuals(x).squaredNorm();
  found.physics += square(window_.physics_weight) *
                   Loss(solution, data_.orthogonality(solution), run_.budget).residuals(x).squaredNorm();
  // A few rows that are held out can favour a wilder fit by chance.
  const double penalty = data_.holds_out() ? found.data * freedom / static_cast<double>(window_.data_rows)
                                           : decay_of(solution).dot(x.cwiseAbs2());
  found.cost = found.physics + found.data + penalty;
  if (std::isnan(found.cost)) found.cost = infinity;
  found.misfit = std::sqrt(found.misfit + found.data);
  return found;
}

Loss Trainer::make_loss(const Solution& solution) {
  std::vector<Rows> rows = data_.measurements(solution, window_.data_rows);
  std::size_t group = 0;
  for (Rows& each : collocation_.choose()) {
    each.weights *= weight_of(group++);
    rows.push_back(std::move(each));
  }
  for (Rows& each : data_.orthogonality(solution)) {
    each.weights *= window_.physics_weight;
    rows.push_back(std::move(each));
  }
  Loss loss(solution, std::move(rows), run_.budget);
  loss.decay = decay_of(solution);
  bound_coefficients(run_.task.layout, solution, loss);
  if (held_coefficient) {
    const Index own = solution.start_of(solution.networks.size()) + *held_coefficient;
    loss.low[own] = loss.high[own] = solution.variables()[own];
  }
  return loss;
}

Loss Trainer::loss_at_best() {
  assess(window_.solution);
  return make_loss(window_.solution);
}

bool Trainer::rescale_fields() {
  if (collocation_.groups.empty() || !(best_.cost < infinity)) return false;
  const Layout& layout = run_.task.layout;
  const Matrix values =
      Formulas(layout.field_values(), layout).at(window_.solution, collocation_.sample(collocation_.groups[0], 256));
  nn::ScaledNetwork& fields = window_.solution.fields();
  Vector reaches = (values.rowwise() - fields.offsets.transpose()).cwiseAbs().colwise().maxCoeff();
  share_between_parts(layout, reaches);
  bool has_changed = false;
  for (Index f = 0; f < reaches.size(); ++f) {
    // A field that is no larger than the misfit may be nothing but error.
    const double ratio = reaches[f] / fields.scales[f];
    const bool is_off = (ratio > 5 && ratio < infinity && best_.misfit < 0.1 * ratio) ||
                        (ratio < 0.2 && ratio > 30 * best_.misfit && ratio > 1e-4);
    if (!is_off || run_.task.observes(f)) continue;
    for (Solution* solution : {&window_.solution, &current_}) rescale(solution->fields(), f, reaches[f]);
    run_.report.detail("the scale of {} is {:.3g}", layout.fields()[f], reaches[f]);
    has_changed = true;
  }
  return has_changed;
}

bool Trainer::reweigh() {
  bool has_changed = rescale_fields();
  Vector scales = Vector::Constant(current_.coefficients.size(), infinity);
  for (Group& group : collocation_.groups) {
    const Sizes sizes = collocation_.sizes(group, window_.solution, collocation_.first_points(group, 128));
    if (!sizes.values.allFinite() && !(best_.cost < infinity)) {
      const Index k = std::ranges::find(sizes.values, infinity) - sizes.values.begin();
      refuse(
          "'{}' has no value at most points; look for a division by zero, or a root or logarithm of a negative number",
          printable(group.place ? group.text : run_.task.layout.problem.equations[k].text));
    }
    scales = scales.cwiseMin(sizes.coefficients);
    if (group.sizes.size() == 0) group.least_sizes = (scales.size() > 0 ? 1e-3 : 0) * sizes.weights();
    const Vector wanted = sizes.weights().cwiseMax(group.least_sizes);
    if (group.sizes.size() > 0 && !has_changed &&
        wanted.cwiseQuotient(group.sizes).array().log().abs().maxCoeff() < 0.7)
      continue;
    group.sizes = wanted;
    has_changed = true;
  }
  for (Solution* solution : {&window_.solution, &current_})
    solution->coefficient_scales = scales.array().isFinite().select(scales, solution->coefficient_scales);
  if (run_.task.data.empty()) return has_changed;

  // The equations are first let in gently. With noisy data they then gain weight for as long as the network can keep
  // them at little cost, since only then are the estimates those of the equations themselves.
  double& weight = window_.physics_weight;
  if (run_.options.data_weight) {
    weight = 1 / *run_.options.data_weight;
  } else if (best_.cost < infinity && !collocation_.groups.empty()) {
    if (weight < 1 ||
        (weight < heaviest_physics / 8 &&
         best_.physics < std::clamp(20 / static_cast<double>(window_.data_rows), 0.002, 0.2) * best_.data))
      weight *= 2;
  }
  if (best_.cost < infinity && weight >= 1) data_.weigh_by(data_.misfits(window_.solution, window_.data_rows));
  return true;
}

void Trainer::add_points(const Assessment& fresh) {
  for (std::size_t g = 0; g < trained_.size() && !run_.options.points; ++g) {
    const double gap = square(weight_of(g)) * fresh.groups[g].mean_square - trained_[g];
    const double all = std::reduce(trained_.begin(), trained_.end()) + 1e-3 * fresh.data;
    gaps_[g] = gap > 2 * all ? gaps_[g] + 1 : 0;
    if (gaps_[g] < 2) continue;
    gaps_[g] = 0;
    if (g == 0) window_.points = std::min<Index>({most_points, 8 * current_.size(), window_.points * 13 / 10});
    if (g > 0) collocation_.densities[g] = std::min(8.0, 1.5 * collocation_.densities[g]);
  }
}

// MacKay's rule: each weight's prior variance is the mean square of those that the data settles. Their number is the
// trace of J M⁻¹ Jᵀ over the data's rows, which a few random vectors estimate.
void Trainer::update_decay(Loss& loss, const Vector& x) {
  constexpr int probes = 6;
  Vector r = loss.residuals(x);
  double misfit = 0;
  double rows = 0;
  for (std::size_t g = 0; g < run_.task.data.size(); ++g) {
    misfit += loss.part(g, r).squaredNorm();
    rows += static_cast<double>(loss.part(g, r).size());
  }
  Random random(run_.options.seed, "freedom");
  freedom_ = 0;
  for (int probe = 0; probe < probes; ++probe) {
    r.setZero();
    for (double& sign : r.head(static_cast<Index>(rows))) sign = std::copysign(1.0, random.uniform(-1, 1));
    const Vector pull = loss.pull_back(x, r);
    freedom_ += pull.dot(marquardt_.factor().solve(pull)) / probes;
  }
  // What neighbours have in common is not noise, and must not be smoothed away as if it were.
  const double correlation = data_.correlation(current_);
  const double variance =
      std::pow(1 - std::min(1.0, 1.3 * correlation), 4) * misfit / std::max(rows - freedom_, 0.02 * rows);
  for (std::size_t n = 0; n < decays_.size(); ++n) {
    const Vector& weights = current_.networks[n].layers.weights;
    const double settled = std::min(freedom_, static_cast<double>(weights.size()));
    // With no equation to hold it, a network that is let go at once runs through every point, and then sees no noise.
    const double least = collocation_.groups.empty() ? decays_[n] / (1 + 3 * std::exp(8 * correlation)) : 0;
    decays_[n] = std::max(least, variance * settled / std::max(weights.squaredNorm(), settled));
  }
}

void Trainer::descend() {
  Loss loss = make_loss(current_);
  Vector x = current_.variables();
  const auto allows_step = [&] { return !run_.must_stop() && ++run_.iterations > 0; };
  bool has_factor = false;
  Vector factored;  // where the last step began
  if (optimiser_ == Optimiser::levenberg_marquardt) {
    Vector r = loss.residuals(x);
    for (int i = 0; i < steps_per_round && allows_step(); ++i) {
      const std::size_t before = marquardt_.factorisations;
      factored = x;
      has_factor = marquardt_.step(loss, x, r);
      run_.budget.operations += static_cast<double>(marquardt_.factorisations - before) *
                                (std::pow(x.size(), 3) / 2.5 + 150 * square(x.size()));
      if (has_factor) continue;
      marquardt_.damping = window_.damping;
      break;
    }
    window_.damping = marquardt_.damping;
  } else if (optimiser_ == Optimiser::lbfgs) {
    const auto objective = [&](const Vector& at, double /*needed*/) {
      return allows_step() ? loss.expand(at) : numeric::Expansion();
    };
    x = numeric::minimise_by_lbfgs(objective, x, {loss.low, loss.high, 0, 1000}).x;
  } else {
    for (int i = 0; i < 200 && allows_step(); ++i) {
      const numeric::Expansion here = loss.expand(x);
      if (!(here.value < infinity)) break;
      adam_.step({x.data(), static_cast<std::size_t>(x.size())}, as_list(here.gradient), learning_rate_);
      x = x.cwiseMax(loss.low).cwiseMin(loss.high);
    }
  }
  current_.assign(x);
  Vector r = loss.residuals(x);
  trained_.clear();
  for (std::size_t g = 0; g < collocation_.groups.size(); ++g)
    trained_.push_back(loss.part(run_.task.data.size() + g, r).squaredNorm());
  if (has_factor && !run_.task.data.empty()) update_decay(loss, factored);
}

Trainer::Outcome Trainer::train(double tolerance, std::size_t most_rounds) {
  std::vector<double> gains;  // the logarithm of the factor by which each round has lowered what can be lowered
  for (std::size_t round = 0;; ++round) {
    collocation_.refresh(window_.points, run_.options.seed % 9973 * 64 + ++window_.rounds);
    if (reweigh() && best_.cost < infinity) best_ = assess(window_.solution, best_.freedom);
    Assessment fresh = assess(current_, freedom_);
    add_points(fresh);
    const double noise_share =
        collocation_.groups.empty() ? 0.2 : std::max(0.02, 10 / static_cast<double>(window_.data_rows + 10));
    gains.push_back(fresh.cost < best_.cost
                        ? std::log1p((best_.cost - fresh.cost) / (fresh.physics + noise_share * fresh.data))
                        : 0);
    run_.report.detail(
        "step {}: {} weights, {} points, misfit {:.2e}{}{:.7g}", run_.iterations, current_.size(), window_.points,
        fresh.misfit, current_.coefficients.size() > 0 && !collocation_.groups.empty() ? ", coefficients " : "",
        fmt::join(current_.coefficients.head(collocation_.groups.empty() ? 0 : current_.coefficients.size()), " "));
    if (fresh.cost < best_.cost || !(best_.cost < infinity)) {
      best_ = fresh;
      window_.solution = current_;
    } else if (!(fresh.cost < 1e4 * best_.cost)) {
      current_ = window_.solution;
      window_.damping = marquardt_.damping = std::min(30 * marquardt_.damping, 1e6);
      assess(current_);
    }
    window_.misfit = best_.misfit;
    if (run_.after_round) run_.after_round();

    if (best_.misfit <= tolerance && window_.physics_weight >= std::min(1.0, 1 / run_.options.data_weight.value_or(1)))
      return Outcome::converged;
    if (run_.must_stop()) return Outcome::stopped;
    const bool is_slow = gains.size() > patience && std::reduce(gains.end() - patience, gains.end()) <
                                                        (optimiser_ == Optimiser::levenberg_marquardt ? 1.0 : 0.05);
    if (is_slow && optimiser_ == Optimiser::adam && learning_rate_ > 1e-3 * run_.options.learning_rate) {
      learning_rate_ /= 2;
      gains.clear();
    } else if (is_slow || round >= most_rounds) {
      return Outcome::stalled;
    }
    descend();
  }
}

bool Trainer::widen(Index most_weights) {
  Solution wider = window_.solution;
  Random random = Random(run_.options.seed, "widen").child(window_.rounds);
  for (std::size_t n = 0; n < wider.networks.size(); ++n) {
    nn::ScaledNetwork& network = wider.networks[n];
    const Index width = network.hidden().front();
    const bool is_set = !(n == 0 ? run_.options.layers : run_.options.function_layers).empty();
    if (!is_set && (n == 0 || width < 16)) network.widen(width + std::max<Index>(2, (width + 2) / 4), random);
  }
  if (wider.size() == current_.size() || (run_.options.layers.empty() && wider.fields().size() > most_weights))
    return false;
  if (!run_.options.points) window_.points = std::max<Index>(window_.points, usual_points(run_.task.layout, wider));
  window_.solution = current_ = wider;
  trained_.clear();
  return true;
}

bool Trainer::stress_equations() {
  if (run_.options.data_weight || window_.physics_weight >= heaviest_physics) return false;
  window_.physics_weight *= 2;
  return true;
}

bool Trainer::take_more_data() {
  if (window_.data_rows >= run_.task.data_rows()) return false;
  window_.data_rows = std::min(4 * window_.data_rows, run_.task.data_rows());
  return true;
}

}  // namespace backsolve::pinn
