#include <backsolve/equation/derivative.hpp>
#include <backsolve/physics/first_guess.hpp>

namespace backsolve::physics {
namespace {

using integrate::Modes;

/// Coefficients in which the rate is linear, jointly.
std::vector<Index> linear_coefficients(const integrate::Evolution& evolution) {
  std::vector<Index> linear;
  equation::Expressions chosen;
  for (std::size_t p = 0; p < evolution.coefficients.size(); ++p) {
    const equation::Expression& coefficient = evolution.coefficients[p];
    chosen.push_back(coefficient);
    const equation::Expression slope = partial_derivative(evolution.rates[0], coefficient);
    const auto is_chosen = [&](const equation::Expression& part) { return std::ranges::count(chosen, part) > 0; };
    if (slope.number() != 0 && find_parts(slope, is_chosen).empty()) {
      linear.push_back(static_cast<Index>(p));
    } else {
      chosen.pop_back();
    }
  }
  return linear;
}

class RateMatch {
 public:
  RateMatch(const FlowSetting& setting, std::span<const Snapshot> window, const Vector& before, const Vector& after)
      : setting_(setting),
        model_(setting.evolution, setting.box, static_cast<std::size_t>(std::max(before.size(), after.size()) + 1) / 2),
        linear_(linear_coefficients(setting.evolution)),
        time_((window.front().time + window.back().time) / 2) {
    const Flow flow(setting, window);
    middle_ = flow.initial_state(before, model_.modes());
    rate_ = flow.initial_state(after, model_.modes());
    for (std::size_t k = 0; k < middle_.size(); ++k) {
      const integrate::Complex change = rate_[k] - middle_[k];
      middle_[k] += change / 2.0;
      rate_[k] = change / (window.back().time - window.front().time);
    }
    // Derivatives of a smoothed snapshot are worst near its ends.
    const std::vector<double>& x = window.front().x;
    for (std::size_t i = x.size() / 16; i < x.size() - x.size() / 16; i += 1 + x.size() / 400) points_.push_back(x[i]);
  }

  [[nodiscard]] const std::vector<Index>& linear() const { return linear_; }

  /// Sets the linear coefficients for the others as they are, and returns the squared mismatch.
  double complete(Vector& lambda) {
    for (const Index p : linear_) lambda[p] = 0;
    model_.set_coefficients(as_span(lambda));
    model_.split(middle_, time_);
    Modes mismatch(middle_.size());
    model_.remainder(middle_.data(), time_, mismatch.data());
    for (std::size_t k = 0; k < mismatch.size(); ++k)
      mismatch[k] = rate_[k] - mismatch[k] - model_.linear()[k] * middle_[k];
    Vector residual = at_points(mismatch);
    const auto forcings = model_.linearise(middle_, time_).forcings;
    Matrix columns(residual.size(), std::ssize(linear_));
    for (Index c = 0; c < columns.cols(); ++c)
      columns.col(c) = at_points(forcings[static_cast<std::size_t>(linear_[static_cast<std::size_t>(c)])]);
    if (!columns.allFinite() || !residual.allFinite()) return infinity;
    if (linear_.empty()) return residual.squaredNorm();
    const Vector scales = columns.colwise().stableNorm().cwiseMax(1e-150).cwiseInverse();
    const Matrix scaled = columns * scales.asDiagonal();
    const Matrix normal =
        scaled.transpose().lazyProduct(scaled) + 1e-10 * Matrix::Identity(scales.size(), scales.size());
    const Vector values = scales.cwiseProduct(normal.householderQr().solve(scaled.transpose() * residual));
    for (Index c = 0; c < values.size(); ++c) {
      const Index p = linear_[static_cast<std::size_t>(c)];
      lambda[p] = bounded(p, values[c]);
      residual -= lambda[p] * columns.col(c);
    }
    return residual.squaredNorm();
  }

  [[nodiscard]] double bounded(Index p, double value) const { return setting_.bounded(p, value); }

 private:
  [[nodiscard]] Vector at_points(const Modes& modes) const {
    const std::vector<double> values = setting_.box.evaluate(modes, points_);
    return Eigen::Map<const Vector>(values.data(), std::ssize(values));
  }

  const FlowSetting& setting_;
  integrate::SpectralModel model_;
  std::vector<Index> linear_;
  double time_;
  Modes middle_;
  Modes rate_;
  std::vector<double> points_;
};

/// Tries each value for coefficient p, and keeps the best. A value must win clearly, so that a coefficient that makes
/// no difference stays where it is.
void search(RateMatch& match, Index p, const std::vector<double>& values, Vector& best, double& least) {
  for (const double value : values) {
    Vector trial = best;
    trial[p] = match.bounded(p, value);
    const double mismatch = match.complete(trial);
    if (!(mismatch < least * (1 - 1e-6))) continue;
    least = mismatch;
    best = trial;
  }
}

}  // namespace

std::vector<Vector> first_guesses(const FlowSetting& setting, const std::vector<equation::Unknown>& unknowns,
                                  std::span<const Snapshot> window, const Vector& before, const Vector& after) {
  RateMatch match(setting, window, before, after);
  Vector matched(std::ssize(unknowns));
  std::vector<Index> searched;
  for (Index p = 0; p < matched.size(); ++p) {
    const std::optional<double>& guess = unknowns[static_cast<std::size_t>(p)].guess;
    matched[p] = match.bounded(p, guess.value_or(1));
    if (!guess && std::ranges::count(match.linear(), p) == 0) searched.push_back(p);
  }
  std::vector<double> magnitudes;
  for (int third = 0; third <= 72; ++third) {
    const double size = std::pow(10.0, third / 3.0);
    magnitudes.insert(magnitudes.end(), {size, 1 / size, -size, -1 / size});
  }
  double least = match.complete(matched);
  for (std::size_t sweep = 0; sweep < std::min<std::size_t>(searched.size(), 3); ++sweep) {
    for (const Index p : searched) {
      search(match, p, magnitudes, matched, least);
      for (const double factor : {1.5, 1.2, 1.1, 1.05, 1.02})
        search(match, p, {matched[p] * factor, matched[p] / factor}, matched, least);
    }
  }

  std::vector<Vector> guesses;
  const auto add = [&](double multiple, bool with_users) {
    Vector guess = matched;
    for (const Index p : match.linear()) {
      const std::optional<double>& own = unknowns[static_cast<std::size_t>(p)].guess;
      guess[p] = match.bounded(p, with_users && own ? *own : multiple * matched[p]);
    }
    if (std::ranges::count(guesses, guess) == 0) guesses.push_back(guess);
  };
  add(1, true);
  for (const double multiple : {1, 0, 3, 10}) add(multiple, false);
  return guesses;
}

}  // namespace backsolve::physics
