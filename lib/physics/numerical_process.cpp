#include <backsolve/physics/numerical_process.hpp>

namespace backsolve::physics {
namespace {

constexpr double step_jitter = 1e-13;
/// Of the amplitude. With less noise than this, modes that the kernel barely resolves can grow from step to step.
constexpr double least_share = 2e-6;

/// The neural-network kernel can follow a shock, which only a nonlinear equation makes.
bool may_steepen(const StepSetting& setting) {
  return !setting.evolution.is_linear() && setting.region.axes.size() == 1;
}

/// That kernel is sharp only near its centre, which therefore follows the steepest part of the first field.
void centre_on_front(gp::Model& model, const Matrix& nodes, const Vector& values) {
  const Index gaps = nodes.rows() - 1;
  const Eigen::ArrayXd left = nodes.col(0).head(gaps);
  const Eigen::ArrayXd right = nodes.col(0).tail(gaps);
  const Eigen::ArrayXd weights =
      ((values.segment(1, gaps) - values.head(gaps)).array() / (right - left)).pow(4) * (right - left);
  for (gp::Parameter& parameter : model.parameters) {
    if (parameter.role == gp::Role::centre && weights.sum() > 0)
      parameter.value = (weights * (left + right)).sum() / weights.sum() / 2;
  }
}

/// Gives all processes the shortest lengths, and all components the largest noise beside their amplitudes. Fields that
/// trade energy, as in a wave, make a step unstable if one of them resolves what the other cannot.
void share_resolution(StageModel& stages, Index components) {
  gp::Model& model = stages.model;
  for (std::size_t leaf = 0; leaf < model.processes[0].leaves().size(); ++leaf) {
    for (std::size_t axis = 0; axis < model.processes[0].leaves()[leaf]->axes.size(); ++axis) {
      const auto length = [&](const gp::Kernel& process) -> double& {
        return model.parameters[process.leaves()[leaf]->axes[axis].length].value;
      };
      const double shortest = length(*std::ranges::min_element(model.processes, {}, length));
      for (const gp::Kernel& process : model.processes) length(process) = shortest;
    }
  }
  double share = least_share;
  for (Index c = 0; c < components; ++c)
    share = std::max(share, std::min(components > 1 ? 1e-4 : 1,
                                     model.noise(stages.before(c)) / model.find(gp::Role::amplitude, c).value));
  for (Index c = 0; c < components; ++c)
    model.find(gp::Role::noise, stages.before(c)).value = share * model.find(gp::Role::amplitude, c).value;
}

}  // namespace

NumericalProcess::NumericalProcess(const StepSetting& setting, const Tableau& tableau, const std::string& kernel,
                                   std::size_t points, UncertainState& state)
    : setting_(setting),
      kernel_(kernel_in(setting.region, !kernel.empty()        ? kernel
                                        : may_steepen(setting) ? "nn"
                                                               : "se")),
      stages_(setting.evolution, setting.region, tableau, kernel_.kernel),
      is_lagged_(tableau.lags_factors) {
  if (setting.evolution.needs_waves())
    integrate::out_of_reach("this scheme takes no fractional derivative; leave out --scheme");
  if (points == 0) points = setting.region.axes.size() == 2 ? 13 : may_steepen(setting) ? 161 : 60;
  require_memory(40 * square(std::pow(points, setting.region.axes.size()) *
                             static_cast<double>(stages_.stages() * setting.components())),
                 "--points");
  const std::size_t size = std::max<std::size_t>(setting.boxes.empty() ? points : points / 3, 5);
  state.move_to(discretise(setting.evolution, setting.region, setting.boxes, size), size);

  const Matrix& nodes = state.space->nodes();
  const Vector values = at_nodes(*state.space, state.mean);
  std::vector<std::optional<Smoother>> plain;
  plain.reserve(setting.components());
  for (Index c = 0; c < setting.components(); ++c)
    plain.emplace_back(Smoother({0, nodes, values.segment(c * nodes.rows(), nodes.rows()), Vector::Ones(nodes.rows())},
                                space_names(nodes.cols()), kernel_));
  about_ = stages_.about({plain});
  stages_.start_from(plain, data_of(stages_.points(nodes, about_), values));
}

gp::Data NumericalProcess::data_of(const Matrix& points, const Vector& values) const {
  const Index count = points.rows();
  gp::Data data;
  for (std::size_t stage = 0; stage < stages_.stages(); ++stage) {
    for (Index c = 0; c < setting_.components(); ++c)
      data.push_back({stages_.before(c, stage), points, values.segment(c * count, count), Vector::Zero(count),
                      Vector::Ones(count)});
  }
  for (std::size_t stage = 0; stage < stages_.stages(); ++stage) {
    for (std::size_t w = 0; w < setting_.region.walls.size(); ++w) {
      const std::vector<Index> on = wall_nodes(setting_.region, setting_.region.walls[w], points);
      const Vector zeros = Vector::Zero(std::ssize(on));
      data.push_back({stages_.wall(w, stage), points(on, Eigen::indexing::all), zeros, zeros, zeros});
    }
  }
  return data;
}

void NumericalProcess::step(UncertainState& state, double length) {
  const Matrix& nodes = state.space->nodes();
  const Vector values = at_nodes(*state.space, state.mean);
  const bool is_linear = setting_.evolution.is_linear();
  stages_.set_times(state.time, length);
  if (may_steepen(setting_)) centre_on_front(stages_.model, nodes, values);
  Matrix points;
  std::shared_ptr<const gp::Posterior> posterior;
  // Newton's rule about the last step's stages is of second order; a further round serves the fourth.
  for (std::size_t round = 0; round < (is_linear || is_lagged_ ? 1 : stages_.stages()); ++round) {
    points = stages_.points(nodes, about_);
    const gp::Data data = data_of(points, values);
    // The hyperparameters drift slowly, so they are trained only now and then.
    if (round == 0 && steps_ % (is_linear ? 20 : 4) == 0) {
      stages_.model =
          gp::train(stages_.model, data, {.jitter = step_jitter, .evaluations = steps_ == 0 ? 25U : 4U}).model;
      share_resolution(stages_, setting_.components());
    }
    posterior = std::make_shared<gp::Posterior>(stages_.model, data, gp::ParameterErrors(), step_jitter);
    about_ = stages_.about(posterior);
  }
  std::vector<gp::Sites> sites;
  sites.reserve(setting_.components());
  for (Index c = 0; c < setting_.components(); ++c)
    sites.emplace_back(stages_.functional(stages_.after(c)), points, stages_.model.parameters);
  const auto [mean, covariance] =
      posterior->joint(sites, at_nodes(*state.space, state.root).replicate(static_cast<Index>(stages_.stages()), 1));
  if (!(mean.cwiseAbs().maxCoeff() < 1e8 * (values.cwiseAbs().maxCoeff() + 1)))
    fail("the solution blows up near t = {:.4g}; try a shorter --dt", state.time);
  state.mean = from_nodes(*state.space, mean);
  state.root = from_nodes(*state.space, compact_root(covariance, mean, setting_.components()));
  state.time += length;
  ++steps_;
}

}  // namespace backsolve::physics
