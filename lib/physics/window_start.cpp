#include <backsolve/physics/window_start.hpp>

namespace backsolve::physics {
namespace {

using integrate::Jet;

/// A window with inputs is as long as their series can be kept this short.
constexpr Index most_input_weights = 130;
constexpr std::size_t longest_driven_window = 2000;

/// Sparse snapshots as if they were taken at one time.
Snapshot merged(Snapshots snapshots, std::size_t fields) {
  Snapshot all{std::midpoint(snapshots.front().time, snapshots.back().time), {}};
  for (std::size_t field = 0; field < fields; ++field) {
    Readings readings = in_space_and_time(snapshots, field);
    if (readings.size() == 0) continue;
    readings.points = readings.points.rightCols(1).eval();
    std::vector<Index> order(readings.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](Index i) { return readings.points(i, 0); });
    all.readings.push_back(readings.rows(order));
  }
  return all;
}

/// An input's readings over time. For an unknown wall, those of its field at that end stand in.
Readings input_readings(const FlowSetting& setting, Snapshots window, std::size_t field) {
  const std::size_t first_wall = setting.scales.size() - setting.open_walls.size();
  if (field < first_wall) return in_space_and_time(window, field);
  const integrate::Wall& wall = setting.open_walls[field - first_wall];
  const Readings all = in_space_and_time(window, wall.component);
  const Interval& range = setting.region.axes[0];
  std::vector<Index> near;
  for (Index i = 0; i < all.size() && wall.residual.axes().empty(); ++i) {
    if (std::abs(all.points(i, 1) - (wall.is_high ? range.high : range.low)) < 0.02 * range.width()) near.push_back(i);
  }
  Readings readings = all.rows(near);
  readings.field = field;
  if (near.size() >= 4) return readings;
  return {field, Vector::LinSpaced(8, window.front().time, window.back().time),
          Vector::Constant(8, setting.scales[field].mean), Vector::Ones(8)};
}

}  // namespace

std::size_t enough_snapshots(Snapshots snapshots, Index points, std::size_t least) {
  std::size_t count = 0;
  for (Index sum = 0; count < snapshots.size() && (count < least || sum < points); ++count)
    sum += snapshots[count].size();
  return count;
}

bool starts_from_ends(const FlowSetting& setting) {
  return !setting.on_mesh && std::ranges::all_of(setting.scales, [](const Scale& scale) { return scale.points > 0; });
}

std::size_t opening_length(const FlowSetting& setting, Snapshots rest) {
  if (starts_from_ends(setting)) {
    const Index few = fewest_points * static_cast<Index>(setting.components());
    return enough_snapshots(rest, (rest[0].size() < few ? 12 : 4) * few, 2);
  }
  std::size_t length = enough_snapshots(rest, 5 * fewest_points, 2 * setting.components() + 2);
  if (!setting.evolution.inputs.empty()) {
    const auto is_too_long = [&](std::size_t count) {
      for (std::size_t field = setting.components(); field < setting.scales.size(); ++field) {
        const Readings readings = input_readings(setting, rest.first(count), field);
        if (readings.size() >= 4 &&
            fit_plain(readings, setting.scales[field], time_box(rest.first(count)), 3e-3).weights.size() >
                most_input_weights)
          return true;
      }
      return false;
    };
    for (length = std::min(rest.size(), std::max<std::size_t>(length, 100));
         length < std::min(rest.size(), longest_driven_window);) {
      if (is_too_long(std::min(rest.size(), 2 * length))) break;
      length = std::min(rest.size(), 2 * length);
    }
    return 4 * rest.size() < 5 * length ? rest.size() : length;
  }
  // Densely sampled fields must have moved, or the window says nothing of λ.
  const auto has_moved = [&](std::size_t field) {
    return setting.scales[field].points < 4 ||
           spread_of(in_space_and_time(rest.first(length), field).value) > 0.6 * setting.scales[field].spread;
  };
  for (std::size_t field = 0; field < setting.components(); ++field) {
    while (length < std::min<std::size_t>(rest.size(), 3000) && !has_moved(field))
      length = std::min(rest.size(), 3 * length / 2 + 1);
  }
  return length;
}

Readings across(const FlowSetting& setting, std::size_t field) {
  if (setting.region.axes.empty()) return {field, Matrix(1, 0), Vector::Zero(1), Vector::Ones(1)};
  constexpr Index count = 100;
  return {field, Vector::LinSpaced(count, setting.region.axes[0].low, setting.region.axes[0].high), Vector::Zero(count),
          Vector::Ones(count)};
}

WindowStart::WindowStart(const FlowSetting& setting, Snapshots window, const Snapshot& hidden)
    : plain_errors(Vector::Constant(std::ssize(setting.scales), missing)), setting_(setting), hidden_(hidden) {
  fit.prior.noise = 0.01;
  if (starts_from_ends(setting)) {
    const Index few = fewest_points * static_cast<Index>(setting.components());
    const Index smoothed = window[0].size() < few ? 4 * few : 1;
    const std::size_t front = std::min(enough_snapshots(window, smoothed, 1), window.size() - 1);
    ends_ = {merged(window.first(front), setting.components()),
             merged(window.last(std::min(front, window.size() - front)), setting.components())};
  } else {
    smoother_.emplace(setting.evolution, window);
    ends_[0] = window[0];
  }
  for (std::size_t field = 0; field < setting.scales.size(); ++field) {
    const Readings* own = ends_[0].find(field);
    if (field >= setting.components()) {
      add_series(input_readings(setting, window, field), time_box(window), 1e-3);
    } else if (own != nullptr && (!smoother_ || (own->points.cols() > 0 && own->size() >= fewest_points))) {
      add_series(*own, setting.box, least_noise);
      fit.prior.noise = std::max(fit.prior.noise, plain_errors[static_cast<Index>(field)] = series_.back().prior.noise);
    } else {
      Readings readings = across(setting, field);
      Matrix points(readings.size(), 1 + readings.points.cols());
      points << Vector::Constant(readings.size(), window[0].time), readings.points;
      const auto smoothed = smoother_ ? smoother_->at({0, field}, 0, points) : std::nullopt;
      readings.value = smoothed                        ? *smoothed
                       : hidden.find(field) != nullptr ? hidden.find(field)->value
                                                       : Vector::Constant(readings.size(), setting.scales[field].mean);
      add_series(readings, setting.box, 0.03);
    }
    if (smoother_ && smoother_->fields[field]) {
      plain_errors[static_cast<Index>(field)] = smoother_->fields[field]->error / setting.scales[field].spread;
      fit.prior.noise = std::max(fit.prior.noise, std::min(0.3, plain_errors[static_cast<Index>(field)]));
    }
  }
  fit.estimate.weights.resize(fit.estimate.first(series_.size()));
  for (std::size_t field = 0; field < series_.size(); ++field)
    fit.estimate.weights.segment(fit.estimate.first(field), fit.estimate.sizes[field]) = series_[field].weights;
  fit.estimate.noise_shares.setOnes(std::ssize(series_));
}

void WindowStart::add_series(const Readings& readings, const integrate::PeriodicBox& box, double noise_floor) {
  const Scale& scale = setting_.scales[readings.field];
  series_.push_back(readings.points.cols() > 0 ? fit_plain(readings, scale, box, noise_floor) : PlainFit());
  if (readings.points.cols() == 0) {
    series_.back().prior.spectra.emplace_back();
    series_.back().weights = (readings.value.array() - scale.mean) / scale.spread;
  }
  // A series that looks flat must still be free to move.
  Spectrum spectrum = series_.back().prior.spectra[0];
  if (spectrum.log_variance(2) < std::log(1e-4)) spectrum = {2, std::log(1e-3), 2, 1};
  fit.prior.spectra.push_back(spectrum);
  fit.estimate.sizes.push_back(series_.back().weights.size());
}

FieldSample WindowStart::sample_of_ends() const {
  // Derivatives of a smoothed snapshot are worst near its ends.
  const Matrix& all = ends_[0].readings[0].points;
  const Vector x = all(Eigen::seq(all.rows() / 16, all.rows() - all.rows() / 16 - 1, 1 + all.rows() / 400), 0);
  Matrix points(x.size(), 2);
  points << Vector::Constant(x.size(), std::midpoint(ends_[0].time, ends_[1].time)), x;
  std::vector<Vector> after;
  for (std::size_t c = 0; c < series_.size(); ++c) {
    const Readings* own = ends_[1].find(c);
    after.push_back(own != nullptr
                        ? fit_plain(*own, setting_.scales[c], setting_.box, least_noise, series_[c].prior).weights
                        : series_[c].weights);
  }
  return {
      points, [this, after, places = as_list(x)](const Jet& jet, int in_time, double order) -> std::optional<Vector> {
        const Scale& scale = setting_.scales[jet.component];
        const double rate = 1 / (ends_[1].time - ends_[0].time);
        integrate::Modes modes((std::max(after[jet.component].size(), series_[jet.component].weights.size()) + 1) / 2);
        for (const auto& [weights, factor] : {std::pair(&series_[jet.component].weights, in_time == 0 ? 0.5 : -rate),
                                              std::pair(&after[jet.component], in_time == 0 ? 0.5 : rate)}) {
          modes[0] += factor * (scale.mean + scale.spread * (*weights)[0]);
          for (Index w = 2; w < weights->size(); w += 2)
            modes[w / 2] += factor * scale.spread / 2 * integrate::Complex((*weights)[w - 1], -(*weights)[w]);
        }
        for (std::size_t k = 0; k < modes.size(); ++k) modes[k] *= jet.symbol(setting_.box.wavenumber(k), 0, order);
        return as_vector(setting_.box.evaluate(modes, places));
      }};
}

std::vector<Vector> WindowStart::guesses() const {
  if (!smoother_) return first_guesses(setting_.evolution, sample_of_ends()).lambdas;
  // A field that is not observed is taken to stay at its first mean.
  FieldSample sample = smoother_->sample();

  double hidden_rate = 0;
  sample.values = [&, known = sample.values](const Jet& jet, int in_time, double order) -> std::optional<Vector> {
    if (auto values = known(jet, in_time, order); values || (in_time + jet.orders[0] > 0 && hidden_rate == 0))
      return values;

    const Readings* own = hidden_.find(jet.component);
    const Scale& scale = setting_.scales[jet.component];
    if (jet.orders[0] > 0)
      return Vector::Constant(sample.points.rows(),
                              scale.spread * std::pow(2 / spread_of(sample.points.col(1)), jet.orders[0]));
    return Vector::Constant(sample.points.rows(), in_time > 0      ? hidden_rate * scale.spread
                                                  : own != nullptr ? own->value.mean()
                                                                   : scale.mean);
  };
  std::vector<Vector> all = first_guesses(setting_.evolution, sample).lambdas;
  if (!setting_.has_hidden_field() || sample.points.rows() == 0) return all;

  // That match may mean little. Further guesses give each term about the size of its rate.
  hidden_rate = 1 / spread_of(sample.points.col(0));
  const Vector scales = first_guesses(setting_.evolution, sample).scales;
  Random random(0, "guesses");
  for (int i = 0; i < (setting_.evolution.dimensions == 0 ? 24 : 4); ++i) {
    Vector guess = all[0];
    for (Index p = 0; p < guess.size(); ++p) {
      const double factor =
          std::exp(i == 0 ? 0 : random.uniform(-1.5, 2)) * (i > 12 && random.uniform() < 0.3 ? -1 : 1);
      if (std::isfinite(scales[p])) guess[p] = setting_.bounded(p, factor * scales[p]);
    }
    all.insert(i == 0 ? all.begin() + 1 : all.end(), guess);
  }
  return all;
}

}  // namespace backsolve::physics
