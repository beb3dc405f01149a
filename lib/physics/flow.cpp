#include <backsolve/integrate/spectral_model.hpp>
#include <backsolve/physics/flow.hpp>

#include <bit>

namespace backsolve::physics {
namespace {

using integrate::Discretisation;

constexpr std::size_t most_modes = 1400;
constexpr std::size_t most_nodes = 2500;
constexpr double most_steps = 4096;  // between two snapshots
constexpr double most_window_steps = 300'000;
constexpr double tangent_tolerance = 3e-4;
/// Rows are gathered before they are absorbed, since each absorption costs as much as several rows.
constexpr Index gathered_rows = 64;

/// Powers of two, so that the tangents' steps begin, end and have their middles on the state's.
std::size_t step_count(double interval, double longest) {
  return std::bit_ceil(static_cast<std::size_t>(std::max(1.0, std::ceil(interval / longest - 1e-6))));
}

double difference(const std::optional<Vector>& a, const std::optional<Vector>& b) {
  return a && b ? (*a - *b).norm() / std::sqrt(static_cast<double>(a->size())) : infinity;
}

}  // namespace

void Estimate::resize(const Sizes& new_sizes) {
  const Estimate old = *this;
  sizes = new_sizes;
  weights.setZero(first(sizes.size()));
  for (std::size_t field = 0; field < sizes.size(); ++field) {
    const Index kept = std::min(sizes[field], old.sizes[field]);
    weights.segment(first(field), kept) = old.series(field).head(kept);
  }
}

integrate::PeriodicBox time_box(Snapshots window) {
  const double span = window.back().time - window.front().time;
  return {window.front().time, 1.3 * span, 0.3 * span};
}

Discretisation& Flow::space(std::size_t size, const Estimate& estimate) {
  std::unique_ptr<Discretisation>& found = spaces_[size];
  if (!found)
    found = discretise(setting_.evolution, setting_.region,
                       setting_.on_mesh ? std::vector<integrate::PeriodicBox>() : std::vector{setting_.box}, size);
  integrate::Drive drive{.lambda = estimate.lambda, .limits_growth = true};
  if (!setting_.evolution.inputs.empty()) {
    drive.inputs = [this, &estimate](double time) { return inputs(estimate, time); };
    drive.input_slopes = [this, &estimate](double time) { return input_slopes(estimate, time); };
  }
  found->set_drive(drive);
  return *found;
}

Vector Flow::inputs(const Estimate& estimate, double time) const {
  Vector values(setting_.evolution.inputs.size());
  const integrate::Complex turn = time_box_.phasor(time);
  for (std::size_t field = setting_.components(); field < estimate.sizes.size(); ++field) {
    const auto series = estimate.series(field);
    integrate::Complex sum = 0;  // by Horner's rule
    for (Index w = series.size() - 1; w > 0; w -= 2) sum = (sum + integrate::Complex(series[w - 1], -series[w])) * turn;
    values[static_cast<Index>(field - setting_.components())] =
        setting_.scales[field].mean + setting_.scales[field].spread * (series[0] + sum.real());
  }
  return values;
}

Matrix Flow::input_slopes(const Estimate& estimate, double time) const {
  Matrix slopes = Matrix::Zero(std::ssize(setting_.evolution.inputs), estimate.weights.size() + estimate.lambda.size());
  for (std::size_t field = setting_.components(); field < estimate.sizes.size(); ++field) {
    slopes.block(static_cast<Index>(field - setting_.components()), estimate.first(field), 1, estimate.sizes[field]) =
        setting_.scales[field].spread * time_box_.basis({&time, 1}, estimate.sizes[field]);
  }
  return slopes;
}

Vector Flow::initial_state(Discretisation& space, const Estimate& estimate) const {
  Matrix parts(space.size(), setting_.components());
  for (std::size_t c = 0; c < setting_.components(); ++c) {
    Vector weights = setting_.scales[c].spread * estimate.series(c);
    weights[0] += setting_.scales[c].mean;
    parts.col(static_cast<Index>(c)) = space.from_series(setting_.box, weights);
  }
  return parts.reshaped();
}

Matrix Flow::initial_tangents(Discretisation& space, const Estimate& estimate) const {
  Matrix tangents = Matrix::Zero(space.size() * static_cast<Index>(setting_.components()),
                                 estimate.weights.size() + estimate.lambda.size());
  for (std::size_t c = 0; c < setting_.components(); ++c) {
    const Index count = estimate.sizes[c];
    tangents.block(static_cast<Index>(c) * space.size(), estimate.first(c), space.size(), count) =
        space.from_series(setting_.box, setting_.scales[c].spread * Matrix::Identity(count, count));
  }
  return tangents;
}

bool Flow::predict(const Estimate& estimate, const Resolution& resolution, Snapshots wanted, bool with_slopes,
                   const Visit& visit) {
  Discretisation& own = space(resolution.size, estimate);
  Vector state = initial_state(own, estimate);
  Matrix tangents = with_slopes ? initial_tangents(own, estimate) : Matrix();
  const auto sizes_of_columns = [&] {
    Eigen::ArrayXd sum = Eigen::ArrayXd::Zero(estimate.first(setting_.components()));
    for (std::size_t c = 0; c < setting_.components(); ++c)
      sum += tangents.block(static_cast<Index>(c) * own.size(), 0, own.size(), sum.size())
                 .colwise()
                 .squaredNorm()
                 .transpose()
                 .array() /
             square(setting_.scales[c].spread);
    return sum;
  };
  const Eigen::ArrayXd first_sizes = with_slopes ? sizes_of_columns() : Eigen::ArrayXd();
  if (with_slopes) amplification_ = 1;
  double time = window_.front().time;
  for (const Snapshot& snapshot : wanted) {
    if (const double interval = snapshot.time - time; interval > 0) {
      const integrate::TangentRun run{tangents, step_count(interval, resolution.tangent_step)};
      const std::size_t steps =
          std::max(step_count(interval, resolution.step), with_slopes ? (setting_.on_mesh ? 1 : 2) * run.steps : 1);
      if (!own.advance(state, time, interval, steps, with_slopes ? &run : nullptr)) return false;
      if (with_slopes)
        amplification_ = std::max(amplification_, std::sqrt((sizes_of_columns() / (first_sizes + 1e-3)).maxCoeff()));
      time = snapshot.time;
    }
    for (const Readings& readings : snapshot.readings) {
      Matrix slopes;
      if (readings.field < setting_.components()) {
        const Index top = static_cast<Index>(readings.field) * own.size();
        if (with_slopes) slopes = own.read(tangents.middleRows(top, own.size()), readings.points);
        visit(snapshot, readings, own.read(state.segment(top, own.size()), readings.points), slopes);
      } else {
        const auto input = static_cast<Index>(readings.field - setting_.components());
        if (with_slopes) slopes = input_slopes(estimate, time).row(input);
        visit(snapshot, readings, inputs(estimate, time).segment(input, 1), slopes);
      }
    }
  }
  return true;
}

Vector Flow::weights_of(const Readings& readings, const Estimate& estimate) const {
  return readings.weight /
         (setting_.scales[readings.field].spread * estimate.noise_shares[static_cast<Index>(readings.field)]);
}

std::optional<Vector> Flow::residuals(const Estimate& estimate, const Resolution& resolution) {
  std::vector<double> all;
  bool is_bounded = true;
  const auto add = [&](const Snapshot& /*snapshot*/, const Readings& readings, const Vector& values,
                       Matrix& /*slopes*/) {
    is_bounded &= ((readings.value - values).array().abs() < 1e6 * setting_.scales[readings.field].spread).all();
    std::ranges::copy(Vector((readings.value - values).cwiseProduct(weights_of(readings, estimate))),
                      std::back_inserter(all));
  };
  return predict(estimate, resolution, window_, false, add) && is_bounded ? std::optional(as_vector(all))
                                                                          : std::nullopt;
}

LinearModel Flow::linearise(const Estimate& estimate, const Vector& residuals, const Resolution& resolution) {
  LinearModel linear(estimate.sizes, estimate.lambda.size());
  const Index width = linear.factor.cols();
  std::map<std::size_t, std::pair<LinearModel, Matrix>> fields;  // with the rows that wait
  Index done = 0;
  const bool is_finite = predict(
      estimate, resolution, window_, true,
      [&](const Snapshot& /*snapshot*/, const Readings& readings, const Vector& /*values*/, Matrix& slopes) {
        auto& [model, waiting] = fields.try_emplace(readings.field, linear, Matrix(0, width)).first->second;
        waiting.conservativeResize(waiting.rows() + readings.size(), width);
        auto rows = waiting.bottomRows(readings.size());
        rows.leftCols(width - 1) = weights_of(readings, estimate).asDiagonal() * slopes;
        rows.rightCols(1) = residuals.segment(done, readings.size()) + rows.leftCols(linear.weights) * estimate.weights;
        done += readings.size();
        if (waiting.rows() < gathered_rows) return;
        model.absorb(waiting);
        waiting.resize(0, width);
      });
  for (auto& [field, entry] : fields) entry.first.absorb(entry.second);
  if (fields.size() == 1) linear = std::move(fields.begin()->second.first);
  for (std::size_t field = 0; field < estimate.sizes.size() && fields.size() > 1; ++field) {
    linear.fields.push_back(fields.contains(field) ? fields.at(field).first : LinearModel({}, 0));
    Matrix rows = linear.fields.back().factor;
    if (fields.contains(field)) linear.absorb(rows);
  }
  linear.observations = done;
  if (!is_finite) linear.factor(0, 0) = missing;
  return linear;
}

double Flow::change(const Estimate& estimate) const {
  double squares = 0;
  for (const Readings& last : window_.back().readings) {
    if (last.field >= setting_.components() || last.points.cols() == 0) continue;
    const Scale& scale = setting_.scales[last.field];
    const Vector unmoved =
        setting_.box.basis(as_list(last.points.col(0)), estimate.sizes[last.field]) * estimate.series(last.field);
    squares += ((last.value.array() - scale.mean) / scale.spread - unmoved.array()).square().sum();
  }
  return std::sqrt(squares / static_cast<double>(window_.back().size()));
}

std::size_t Flow::efficient(std::size_t size) const {
  if (setting_.evolution.dimensions == 0) return 1;
  return setting_.on_mesh ? size : numeric::fast_fft_size(3 * size) / 3;  // the most modes that the same points serve
}

std::size_t Flow::least_size(const Estimate& estimate) const {
  const auto weights =
      static_cast<std::size_t>(std::ranges::max(std::span(estimate.sizes).first(setting_.components())));
  return efficient(setting_.on_mesh ? round_up(weights, 8) : (weights + 1) / 2);
}

double Flow::reach(const Estimate& estimate) {
  if (setting_.on_mesh) return 0;
  auto& spectral = static_cast<integrate::SpectralModel&>(space(least_size(estimate), estimate));
  spectral.split(integrate::as_modes(initial_state(spectral, estimate)), window_.front().time);
  for (std::size_t k = 1; k < spectral.modes(); ++k) {
    for (std::size_t first = 0; first < spectral.linear().size(); first += spectral.modes()) {
      if (std::abs(spectral.linear()[first + k] - spectral.linear()[first]) *
              (window_.back().time - window_.front().time) >
          1)
        return 1 / setting_.box.wavenumber(k);
    }
  }
  return 0;
}

bool Flow::is_ill_posed(const Estimate& estimate) {
  if (setting_.on_mesh) return false;
  auto& spectral = static_cast<integrate::SpectralModel&>(space(least_size(estimate), estimate));
  return spectral.split(integrate::as_modes(initial_state(spectral, estimate)), window_.front().time,
                        1 / (window_.back().time - window_.front().time));
}

std::optional<Vector> Flow::resolve(const Estimate& estimate, double tolerance, Resolution& resolution) {
  double interval = 0;
  for (std::size_t s = 1; s < window_.size(); ++s) interval = std::max(interval, window_[s].time - window_[s - 1].time);
  const double shortest =
      std::max(interval / most_steps, (window_.back().time - window_.front().time) / most_window_steps);
  resolution.size = efficient(std::max(resolution.size, least_size(estimate)));
  resolution.step = std::min(resolution.step, setting_.on_mesh ? interval : interval / 2);
  std::optional<Vector> present = residuals(estimate, resolution);
  for (int failures = 0;;) {
    Resolution finer = resolution;
    finer.step /= 2;
    std::optional<Vector> refined = residuals(estimate, finer);
    if (difference(present, refined) <= tolerance) {
      if (setting_.evolution.dimensions == 0) break;
      finer = {efficient(resolution.size * (setting_.on_mesh ? 6 : 5) / 4), resolution.step, resolution.tangent_step};
      refined = residuals(estimate, finer);
      if (difference(present, refined) <= tolerance) break;
    }
    // Implicit steps that keep failing are not short of stability.
    if (setting_.on_mesh && !refined && ++failures > 5) return std::nullopt;
    if (finer.size > (setting_.on_mesh ? most_nodes : most_modes) || finer.step < shortest) return std::nullopt;
    resolution = finer;
    present = std::move(refined);
  }
  resolution.tangent_step = std::min(resolution.tangent_step, interval);
  while (resolution.tangent_step > (setting_.on_mesh ? 1 : 2) * resolution.step &&
         difference(present, residuals(estimate, {resolution.size, resolution.tangent_step})) > tangent_tolerance) {
    resolution.tangent_step /= 2;
  }
  return present;
}

}  // namespace backsolve::physics
