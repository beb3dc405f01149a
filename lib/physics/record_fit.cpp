#include <backsolve/core/error.hpp>
#include <backsolve/physics/first_guess.hpp>
#include <backsolve/physics/record_fit.hpp>

namespace backsolve::physics {
namespace {

using Snapshots = std::span<const Snapshot>;

/// Enough to smooth a state from.
constexpr std::size_t fewest_points = 12;
/// Past this growth of small changes, a longer window is slower and no safer than a new one.
constexpr double most_amplification = 30;
/// The gap imitates what flows in at open ends only so well, as a share of the change between snapshots.
constexpr double open_end_misfit = 0.01;

/// The snapshots from the front that together have `points`, at least `least` of them.
std::size_t enough_snapshots(Snapshots snapshots, std::size_t points, std::size_t least) {
  std::size_t count = 0;
  for (std::size_t sum = 0; count < snapshots.size() && (count < least || sum < points); ++count)
    sum += snapshots[count].x.size();
  return count;
}

/// Sparse snapshots as if they were taken at one time.
Snapshot merged(Snapshots snapshots) {
  std::vector<std::array<double, 3>> rows;
  for (const Snapshot& snapshot : snapshots) {
    for (std::size_t i = 0; i < snapshot.x.size(); ++i)
      rows.push_back({snapshot.x[i], snapshot.value[i], snapshot.weight[i]});
  }
  std::ranges::sort(rows);
  Snapshot all;
  all.time = (snapshots.front().time + snapshots.back().time) / 2;
  for (const auto& [x, value, weight] : rows) {
    all.x.push_back(x);
    all.value.push_back(value);
    all.weight.push_back(weight);
  }
  return all;
}

/// How the residuals of neighbouring points go together. A wrong equation leaves smooth residuals; a right one leaves
/// them white, or alternating where it overfits. Zero unless it is clearly more than chance.
double residual_correlation(Snapshots window, const Vector& residuals) {
  double products = 0;
  double pairs = 0;
  Index first = 0;
  for (const Snapshot& snapshot : window) {
    const Index count = std::ssize(snapshot.x);
    products += residuals.segment(first, count - 1).dot(residuals.segment(first + 1, count - 1));
    pairs += static_cast<double>(count - 1);
    first += count;
  }
  const double correlation =
      pairs > 0 ? products / pairs / (residuals.squaredNorm() / static_cast<double>(residuals.size())) : 0;
  return correlation > 0.15 && correlation * std::sqrt(pairs) > 3.5 ? std::min(correlation, 0.99) : 0;
}

class RecordFitter {
 public:
  RecordFitter(const FlowSetting& setting, const std::vector<equation::Unknown>& unknowns, const Report& report)
      : setting_(setting), unknowns_(unknowns), report_(report) {
    result_.knowledge = {Vector::Zero(std::ssize(unknowns)), Matrix::Zero(std::ssize(unknowns), std::ssize(unknowns))};
  }

  RecordFit run() {
    const Snapshots all = setting_.record.snapshots;
    double squares = 0;
    double points = 0;
    for (Snapshots rest = all; rest.size() >= 2 && result_.fault.empty();) {
      std::size_t length = enough_snapshots(rest, 4 * fewest_points, 2);
      WindowFit fit = open_window(rest.first(length));
      // A short window may say too little of λ to keep it sensible.
      for (int retry = 0;
           retry < 3 && !result_.fault.empty() && length < rest.size() && (fit.ill_posed || fit.residuals.size() < 150);
           ++retry) {
        length = std::min(3 * length, rest.size());
        fit = open_window(rest.first(length));
      }
      if (result_.fault.empty()) grow_window(rest, length, fit);
      if (fit.root.size() == 0 && result_.windows == 0)
        fail("the equation cannot be integrated from this data: its solution overflows or is not real");
      if (fit.root.size() == 0) break;
      // Correlated residuals carry less information than their number says.
      const double correlation =
          fit.prior.noise > negligible_misfit ? residual_correlation(rest.first(length), fit.residuals) : 0;
      fit.root *= std::sqrt((1 - correlation) / (1 + correlation));
      check_agreement(fit);
      result_.knowledge = {result_.fault.empty()
                               ? marginal_estimate(setting_, rest.first(length), result_.knowledge, fit)
                               : fit.estimate.lambda,
                           fit.root};
      ++result_.windows;
      result_.reach = std::max(result_.reach, Flow(setting_, rest.first(length)).reach(fit.estimate));
      squares += square(fit.prior.noise) * static_cast<double>(fit.residuals.size());
      points += static_cast<double>(fit.residuals.size());
      rest = rest.subspan(length);
      report_.progress(all.size() - rest.size(), all.size());
    }
    result_.noise = std::sqrt(squares / points);
    return result_;
  }

 private:
  /// Why a fit does not explain its snapshots, or nothing. A pattern may be `tolerated` up to that share of the change
  /// that the equation does explain.
  [[nodiscard]] static std::string fault_of(Snapshots window, const WindowFit& fit, double tolerated) {
    if (fit.root.size() == 0) return "the equation's solution overflows";
    if (fit.prior.noise > std::max(negligible_misfit, tolerated * fit.change) &&
        residual_correlation(window, fit.residuals) > 0) {
      return fmt::format(
          "the equation does not explain the data: it leaves a pattern of {:.2g} % of the field's spread",
          100 * fit.prior.noise);
    }
    if (fit.ill_posed)
      return "the best fit makes the equation ill-posed, as negative diffusion does; a term may be wrong, or "
             "too weak to see";
    return fit.converged ? "" : "the fit did not converge";
  }

  WindowFit open_window(Snapshots window) {
    const std::size_t smoothed = window[0].x.size() < fewest_points ? std::max(fewest_points, window.size() / 4) : 1;
    const std::size_t front = std::min(enough_snapshots(window, smoothed, 1), window.size() - 1);
    const std::array ends{merged(window.first(front)), merged(window.last(std::min(front, window.size() - front)))};
    const PlainFit before = fit_plain(ends[0], setting_.record, setting_.box);
    WindowFit start;
    start.estimate = {before.weights, result_.knowledge.mean};
    start.prior = before.prior;
    start.prior.noise = std::max(before.prior.noise, 0.01);
    std::vector guesses{result_.knowledge.mean};
    if (result_.windows == 0) {
      guesses = first_guesses(setting_, unknowns_, ends, before.weights,
                              fit_plain(ends[1], setting_.record, setting_.box, least_noise, before.prior).weights);
    }

    WindowFit best;
    for (std::size_t tried = 0; tried < guesses.size(); ++tried) {
      start.estimate.lambda = guesses[tried];
      const WindowFit fit = fit_window(setting_, window, result_.knowledge, start, report_);
      const std::string fault = fault_of(window, fit, setting_.box.gap > 0 ? open_end_misfit : 0);
      report_.detail("start {}: log evidence {:.1f}{}{}", tried + 1, fit.log_evidence, fault.empty() ? "" : "; ",
                     fault);
      const bool same_again =
          tried > 0 && best.root.size() > 0 && (best.root * (fit.estimate.lambda - best.estimate.lambda)).norm() < 5;
      if (tried == 0 ||
          std::pair(fault.empty(), fit.log_evidence) > std::pair(result_.fault.empty(), best.log_evidence)) {
        best = fit;
        result_.fault = fault;
      }
      // Much noise can hide that a fit is a poor local one, so it gets a rival.
      if (same_again || (result_.fault.empty() && (tried > 0 || best.prior.noise < 0.02))) break;
    }
    return best;
  }

  void grow_window(Snapshots rest, std::size_t& length, WindowFit& fit) {
    while (length < std::min(rest.size(), longest_) && fit.amplification < most_amplification) {
      // Once λ is known, the state alone needs fewer stages.
      std::size_t wanted = std::min({(result_.windows == 0 ? 3 : 9) * length, rest.size(), longest_});
      if (wanted + 1 == rest.size()) wanted = rest.size();  // a snapshot alone would tell nothing
      report_.detail("snapshots from t = {:.6g} to {:.6g}", rest[0].time, rest[wanted - 1].time);
      const WindowFit longer = fit_window(setting_, rest.first(wanted), result_.knowledge, fit, report_);
      const double chance = 1.05 + 3 / std::sqrt(static_cast<double>(fit.residuals.size()));  // in the noise's estimate
      if (fault_of(rest.first(wanted), longer, 0).empty() &&
          longer.prior.noise < std::max(chance * fit.prior.noise, negligible_misfit)) {
        fit = longer;
        length = wanted;
      } else {
        // Perhaps the ends were felt. A longer window is wanted, and so is a box that would allow it.
        result_.reach = std::max(result_.reach, Flow(setting_, rest).reach(fit.estimate));
        longest_ = wanted > 2 * length ? (length + wanted) / 2 : length;
      }
    }
    if (fit.amplification >= most_amplification) longest_ = length;
  }

  /// A right equation has the same coefficients in every window.
  void check_agreement(const WindowFit& fit) {
    if (result_.windows == 0 || fit.prior.noise <= negligible_misfit || !result_.fault.empty()) return;
    const double shift = (result_.knowledge.root * (fit.estimate.lambda - result_.knowledge.mean)).norm();
    if (shift > 6 + std::sqrt(static_cast<double>(unknowns_.size()))) {
      result_.fault = "the equation does not explain the data: its coefficients change along the record";
    }
  }

  const FlowSetting& setting_;
  const std::vector<equation::Unknown>& unknowns_;
  const Report& report_;
  RecordFit result_;
  std::size_t longest_ = std::numeric_limits<std::size_t>::max();  // snapshots in a window
};

}  // namespace

RecordFit fit_record(const FlowSetting& setting, const std::vector<equation::Unknown>& unknowns, const Report& report) {
  return RecordFitter(setting, unknowns, report).run();
}

}  // namespace backsolve::physics
