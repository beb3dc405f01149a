#include <backsolve/integrate/initial_state.hpp>
#include <backsolve/physics/stage_model.hpp>
#include <backsolve/physics/uncertain_state.hpp>

namespace backsolve::physics {
namespace {

using integrate::Discretisation;

using numeric::view;

constexpr Index most_directions = 200;

/// Applies `convert` to each component's rows.
template <class Convert>
Matrix by_components(const Matrix& columns, Index height, Index new_height, const Convert& convert) {
  Matrix out(columns.rows() / height * new_height, columns.cols());
  for (Index c = 0; c < columns.rows() / height && columns.cols() > 0; ++c)
    out.middleRows(c * new_height, new_height) = convert(columns.middleRows(c * height, height));
  return out;
}

Smoother plain_fit(const Readings& readings, const integrate::Region& region, const std::string& kernel) {
  // A few noisy points are easily explained by fine wiggles, which the data must earn.
  gp::SearchOptions options = kernel_in(region, kernel);
  options.adjust = [](gp::Model& model) {
    for (gp::Parameter& parameter : model.parameters) {
      if (parameter.role == gp::Role::length) std::tie(parameter.width, parameter.wider_above) = std::pair(0.7, 5);
    }
  };
  return {readings, space_names(region.axes.size()), options, 3000};
}

/// (mean, covariance) at the nodes of the components that have readings.
std::pair<Vector, Matrix> regression(const StepSetting& setting, const Snapshot& snapshot, const Matrix& nodes,
                                     Vector& noises) {
  std::string kernel = "se";
  const Readings& fullest = *std::ranges::max_element(snapshot.readings, {}, &Readings::size);
  if (!setting.region.is_periodic() && plain_fit(fullest, setting.region, "matern52").trained.log_evidence >
                                           plain_fit(fullest, setting.region, "se").trained.log_evidence + 3)
    kernel = "matern52";
  std::vector<std::optional<Smoother>> plain(setting.components());
  double inflation = 1;
  for (const Readings& readings : snapshot.readings) {
    const Smoother& own = plain[readings.field].emplace(plain_fit(readings, setting.region, kernel));
    noises[static_cast<Index>(readings.field)] = own.trained.model.noise(0);
    inflation = std::max(inflation, gp::parameter_errors(own.trained, own.data).inflation);
  }
  StageModel still(setting.evolution, setting.region, Tableau::standstill(), kernel_in(setting.region, kernel).kernel);
  still.set_times(snapshot.time, 0);
  const StageModel::About about = still.about({plain});
  gp::Data data;
  for (const Readings& readings : snapshot.readings) {
    data.push_back(plain[readings.field]->data[0]);
    data.back().channel = still.before(readings.field);
    data.back().points = still.points(data.back().points, about);
  }
  still.start_from(plain, data);
  for (const Readings& readings : snapshot.readings) {
    gp::Model source = plain[readings.field]->trained.model;
    still.model.find(gp::Role::noise, still.before(readings.field)).value = source.noise(0);
    still.model.find(gp::Role::amplitude, readings.field).value = source.find(gp::Role::amplitude, 0).value;
  }

  // A wall joins in unless the data contradicts it, as when it is heated at the start.
  const gp::Posterior alone(still.model, data);
  for (std::size_t w = 0; w < setting.region.walls.size(); ++w) {
    const integrate::Wall& wall = setting.region.walls[w];
    const Matrix points = still.points(nodes(wall_nodes(setting.region, wall, nodes), Eigen::indexing::all), about);
    const auto [mean, variance] = alone.marginals(still.functional(still.wall(w, 0)), points);
    const Vector zeros = Vector::Zero(points.rows());
    if (plain[wall.component] && (mean.array().square() / variance.array()).mean() < 25 * inflation)
      data.insert(data.begin(), {still.wall(w, 0), points, zeros, zeros, zeros, {}, true});
  }
  // The walls refine the parameters, whose own uncertainty the bands must show where rows are few.
  gp::ParameterErrors errors;
  if (gp::total_size(data) < 600) {
    for (gp::Parameter& parameter : still.model.parameters) {
      if (parameter.role != gp::Role::mean && parameter.role != gp::Role::noise)
        std::tie(parameter.typical, parameter.width, parameter.wider_above) = std::tuple(parameter.value, 0.5, 1);
    }
    const gp::Trained trained = gp::train(still.model, data, {.evaluations = 20});
    errors = gp::parameter_errors(trained, data);
    still.model = trained.model;
  }
  errors.inflation = inflation;
  std::vector<gp::Sites> sites;
  sites.reserve(snapshot.readings.size());
  for (const Readings& readings : snapshot.readings)
    sites.emplace_back(still.functional(still.before(readings.field)), still.points(nodes, about),
                       still.model.parameters);
  return gp::Posterior(still.model, data, errors).joint(sites);
}

/// The σ of most evidence for misfits ~ N(0, S Sᵀ + σ² I), where `rows` is [S misfits]: the best of a ladder from the
/// largest misfit down to `least`, or none if that misfit is below it.
std::optional<double> likeliest_noise(Matrix rows, double least) {
  const auto count = static_cast<double>(rows.rows());
  const Index directions = rows.cols() - 1;
  const double largest = rows.col(directions).cwiseAbs().maxCoeff();
  if (rows.rows() > rows.cols()) {  // a rotation leaves the other rows empty
    Matrix triangle = Matrix::Zero(rows.cols(), rows.cols());
    numeric::absorb_rows(view(triangle), view(rows));
    rows = std::move(triangle);
  }
  Matrix axes = Matrix::Zero(rows.rows(), rows.rows());
  if (directions > 0) numeric::multiply_by_transpose(view(rows.leftCols(directions)), view(axes));
  const Eigen::ArrayXd variances = as_vector(numeric::eigenvectors(view(axes))).cwiseMax(0);
  const Eigen::ArrayXd squares = (axes.transpose() * rows.col(directions)).cwiseAbs2();
  std::optional<double> noise;
  double best = infinity;
  for (double trial = largest; trial > std::max(least, 1e-4 * largest); trial /= 1.3) {
    const Eigen::ArrayXd widening = 1 + variances / square(trial);
    const double cost = count * std::log(trial) + (widening.log() + squares / square(trial) / widening).sum() / 2;
    if (cost < best) std::tie(best, noise) = std::pair(cost, trial);
  }
  return noise;
}

std::size_t first_size(const StepSetting& setting, const Snapshot& snapshot) {
  const auto points = static_cast<std::size_t>(std::min<Index>(snapshot.size(), 1000));
  const bool has_formula = std::ssize(snapshot.readings) < setting.components();
  if (setting.region.axes.size() == 2)
    return std::max<std::size_t>(has_formula ? 39 : 27, static_cast<std::size_t>(1.3 * std::sqrt(points)));
  const std::size_t nodes = std::max<std::size_t>(has_formula ? 1025 : 257, 2 * points + 1);
  return setting.region.axes.empty() ? 1 : setting.boxes.empty() ? nodes : nodes / 3;
}

}  // namespace

std::vector<Index> wall_nodes(const integrate::Region& region, const integrate::Wall& wall, const Matrix& nodes) {
  const Interval& range = region.axes[wall.axis];
  std::vector<Index> on;
  for (Index i = 0; i < nodes.rows(); ++i) {
    if (std::abs(nodes(i, static_cast<Index>(wall.axis)) - (wall.is_high ? range.high : range.low)) <
        1e-11 * range.width())
      on.push_back(i);
  }
  return on;
}

Matrix at_nodes(Discretisation& space, const Matrix& states) {
  return by_components(states, space.size(), space.nodes().rows(),
                       [&](const Matrix& parts) { return space.read(parts, space.nodes()); });
}

Matrix from_nodes(Discretisation& space, const Matrix& values) {
  return by_components(values, space.nodes().rows(), space.size(),
                       [&](const Matrix& own) { return space.from_values(own); });
}

Matrix compact_root(Matrix covariance, const Vector& mean, Index components) {
  const Index height = mean.size() / components;
  Vector sizes(mean.size());
  for (Index c = 0; c < components; ++c) {
    const auto own = Eigen::seqN(c * height, height);
    sizes(own).setConstant(
        std::max({spread_of(mean(own)), std::sqrt(covariance.diagonal()(own).cwiseAbs().maxCoeff()), 1e-150}));
  }
  covariance = sizes.cwiseInverse().asDiagonal() * covariance * sizes.cwiseInverse().asDiagonal();
  const Matrix root = numeric::semidefinite_root(std::move(covariance));
  Index kept = 0;
  while (kept < std::min(root.cols(), most_directions) &&
         root.col(kept).cwiseAbs().maxCoeff() > std::max(2e-7, 1e-3 * root.col(0).cwiseAbs().maxCoeff()))
    ++kept;
  return sizes.asDiagonal() * root.leftCols(kept);
}

Matrix UncertainState::carried_to(Discretisation& other, const Matrix& columns) const {
  if (&other == space.get()) return columns;
  return by_components(columns, space->size(), other.size(),
                       [&](const Matrix& parts) { return other.from_values(space->read(parts, other.nodes())); });
}

void UncertainState::move_to(std::shared_ptr<Discretisation> other, std::size_t other_size) {
  mean = carried_to(*other, mean);
  root = carried_to(*other, root);
  space = std::move(other);
  size = other_size;
}

bool UncertainState::assimilate(const Readings& readings) {
  const auto own = Eigen::seqN(static_cast<Index>(readings.field) * space->size(), space->size());
  const Vector misfits = readings.value - space->read(mean(own), readings.points);
  const Matrix seen =
      root.cols() > 0 ? space->read(root(own, Eigen::indexing::all), readings.points) : Matrix(readings.size(), 0);
  const double least = 1e-7 * std::max(mean(own).cwiseAbs().maxCoeff(), readings.value.cwiseAbs().maxCoeff()) + 1e-150;
  Matrix rows(readings.size(), root.cols() + 1);
  rows << seen, misfits;
  double& noise = noises[static_cast<Index>(readings.field)];
  const double earlier_noise = noise;
  const bool is_stated = readings.noise.size() > 0;
  if (!is_stated && readings.size() >= 5) noise = likeliest_noise(rows, least).value_or(noise);
  // With rows scaled to unit noise, the triangle of [I 0; seen misfits] holds the update and the evidence.
  const Vector deviations = is_stated ? readings.noise : Vector::Constant(readings.size(), noise);
  rows = deviations.cwiseMax(least).cwiseInverse().asDiagonal() * rows;
  Matrix triangle = Matrix::Identity(rows.cols(), rows.cols());
  triangle(root.cols(), root.cols()) = 0;
  numeric::absorb_rows(view(triangle), view(rows));
  numeric::solve(numeric::Triangle::lower, view(triangle.topLeftCorner(root.cols(), root.cols())).transposed(),
                 view(root).transposed());
  mean += root * triangle.col(root.cols()).head(root.cols());
  const auto count = static_cast<double>(readings.size());
  // Noise that has grown much is no noise if it is smooth, or as large as the signal.
  if (noise > 3 * std::max(earlier_noise, 10 * least) && readings.points.cols() > 0) {
    const Vector left = readings.value - space->read(mean(own), readings.points);
    const double roughness = (left.tail(left.size() - 1) - left.head(left.size() - 1)).squaredNorm() / 2;
    if (roughness < 0.3 * left.squaredNorm() || noise > 1.5 * spread_of(readings.value)) return false;
  }
  return square(triangle(root.cols(), root.cols())) < 9 * count + 16;
}

UncertainState first_state(const StepSetting& setting, const Snapshot& snapshot) {
  UncertainState state{
      snapshot.time, first_size(setting, snapshot), nullptr, {}, {}, Vector::Zero(setting.components())};
  state.space = discretise(setting.evolution, setting.region, setting.boxes, state.size);
  const Matrix& nodes = state.space->nodes();
  Vector mean(setting.components() * nodes.rows());
  std::vector<Index> observed;
  for (Index c = 0; c < setting.components(); ++c) {
    const auto stated = setting.evolution.initial_value(c);
    if (snapshot.find(c) == nullptr && (!stated || stated->second != snapshot.time))
      fail(
          "{0} has neither data nor an initial condition at t = {1:.6g}; add a column {0}, or '{0} = 0 at t = {1:.6g}'",
          setting.evolution.components[c].text(), snapshot.time);
    if (snapshot.find(c) == nullptr)
      mean.segment(c * nodes.rows(), nodes.rows()) =
          integrate::InitialState({stated->first}, snapshot.time, setting.region, 1).values(nodes);
    for (Index i = 0; i < nodes.rows() && snapshot.find(c) != nullptr; ++i) observed.push_back(c * nodes.rows() + i);
  }
  Vector values(observed.size());
  Matrix covariance = Matrix::Zero(values.size(), values.size());
  if (nodes.cols() > 0) std::tie(values, covariance) = regression(setting, snapshot, nodes, state.noises);
  for (Index i = 0; i < values.size() && nodes.cols() == 0;
       ++i) {  // one number a component, which may be measured several times
    const Readings& own = snapshot.readings[i];
    const auto count = static_cast<double>(own.size());
    const double noise =
        own.noise.size() > 0 ? own.noise.mean() : spread_of(own.value) * std::sqrt(count / std::max(1.0, count - 1));
    std::tie(values[i], covariance(i, i), state.noises[static_cast<Index>(own.field)]) =
        std::tuple(own.value.mean(), square(noise) / count, noise);
  }
  mean(observed) = values;
  const Matrix directions = compact_root(covariance, values, std::ssize(snapshot.readings));
  Matrix root = Matrix::Zero(mean.size(), directions.cols());
  root(observed, Eigen::indexing::all) = directions;
  state.mean = from_nodes(*state.space, mean);
  state.root = from_nodes(*state.space, root);
  return state;
}

}  // namespace backsolve::physics
