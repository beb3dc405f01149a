#include <backsolve/physics/record_fit.hpp>
#include <backsolve/physics/window_start.hpp>

namespace backsolve::physics {
namespace {

/// Past this growth of small changes, a longer window is slower and no safer than a new one.
constexpr double most_amplification = 30;
/// The gap imitates what flows in at open ends only so well, as a share of the change between snapshots.
constexpr double open_end_misfit = 0.01;

/// How the residuals of neighbouring points go together: along x, or along time for a few fixed sensors. A wrong
/// equation leaves smooth residuals; a right one leaves them white, or alternating where it overfits. With the size
/// that chance gives it.
std::pair<double, double> residual_correlation(Snapshots window, const Vector& residuals) {
  double products = 0;
  double pairs = 0;
  Index first = 0;
  std::map<std::size_t, std::pair<const Readings*, Index>> earlier;
  for (const Snapshot& snapshot : window) {
    for (const Readings& readings : snapshot.readings) {
      const Index count = readings.size();
      const auto [before, place] = std::exchange(earlier[readings.field], {&readings, first});
      const bool is_fixed =
          count < fewest_points && before != nullptr && before->size() == count && before->points == readings.points;
      products += is_fixed ? residuals.segment(place, count).dot(residuals.segment(first, count))
                           : residuals.segment(first, count - 1).dot(residuals.segment(first + 1, count - 1));
      pairs += static_cast<double>(is_fixed ? count : count - 1);
      first += count;
    }
  }
  const double correlation =
      pairs > 0 ? products / pairs / (residuals.squaredNorm() / static_cast<double>(residuals.size())) : 0;
  return {std::min(correlation, 0.99), 1 / std::sqrt(pairs)};
}

bool has_pattern(Snapshots window, const Vector& residuals) {
  const auto [correlation, chance] = residual_correlation(window, residuals);
  return correlation > std::max(0.15, 3.5 * chance);
}

class RecordFitter {
 public:
  RecordFitter(const FlowSetting& setting, std::size_t least_opening, const Report& report)
      : setting_(setting), report_(report), least_opening_(least_opening) {
    const Index count = std::ssize(setting.evolution.coefficients);
    result_.knowledge = {Vector::Zero(count), Matrix::Zero(count, count)};
  }

  RecordFit run(const Record& record) {
    std::size_t done = 0;
    std::size_t total = 0;
    for (const Snapshots all : record.experiments) total += all.size();
    for (const Snapshots all : record.experiments) {
      hidden_ = {};
      longest_ = SIZE_MAX;
      // What is left over must be enough to fit a state to.
      for (Snapshots rest = all; rest.size() >= 2 && result_.fault.empty();) {
        const std::size_t length = add_window(rest);
        if (length == 0) break;
        rest = rest.subspan(length);
        report_.progress(done += length, total);
        if (rest.size() <= setting_.components() || enough_snapshots(rest, fewest_points, 1) == rest.size()) break;
        carry_hidden_fields(rest[0].time);
      }
    }
    double squares = 0;
    double points = 0;
    for (const RecordFit::Window& window : result_.windows) {
      squares += square(window.fit.prior.noise) * static_cast<double>(window.fit.residuals.size());
      points += static_cast<double>(window.fit.residuals.size());
    }
    result_.noise = std::sqrt(squares / points);
    result_.plain_noise = std::sqrt(result_.plain_noise / points);
    if (result_.fault.empty() && result_.windows.size() == 1) look_for_rival();
    return result_;
  }

 private:
  /// Returns its length, or 0 if nothing could be fitted.
  std::size_t add_window(Snapshots rest) {
    std::size_t length =
        std::max(opening_length(setting_, rest), std::min(rest.size(), std::exchange(least_opening_, 0)));
    WindowFit fit = open_window(rest.first(length));
    // A short window may say too little of λ to keep it sensible.
    for (int retry = 0;
         retry < 3 && !result_.fault.empty() && length < rest.size() && (fit.ill_posed || fit.residuals.size() < 150);
         ++retry) {
      length = std::min(3 * length, rest.size());
      fit = open_window(rest.first(length));
    }
    if (result_.fault.empty() && setting_.evolution.inputs.empty()) grow_window(rest, length, fit);
    if (fit.root.size() == 0 && result_.windows.empty())
      fail("the equation cannot be integrated from this data: its solution overflows or is not real");
    if (fit.root.size() == 0) return 0;
    const Snapshots window = rest.first(length);
    // Correlated residuals carry less information than their number says.
    const auto [found, chance] = residual_correlation(window, fit.residuals);
    const double correlation = fit.prior.noise > negligible_misfit ? std::max(0.0, found - chance) : 0;
    fit.root *= std::sqrt((1 - correlation) / (1 + correlation));
    check_agreement(fit);
    result_.windows.push_back({window, result_.knowledge, fit});
    result_.plain_noise += square(plain_noise_) * static_cast<double>(fit.residuals.size());
    result_.knowledge = {
        result_.fault.empty() ? marginal_estimate(setting_, window, result_.knowledge, fit) : fit.estimate.lambda,
        fit.root};
    result_.reach = std::max(result_.reach, Flow(setting_, window).reach(fit.estimate));
    return length;
  }

  /// The next window starts its unobserved fields from where this one takes them.
  void carry_hidden_fields(double time) {
    Snapshot next{time, {}};
    for (std::size_t c = 0; c < setting_.components(); ++c) {
      if (setting_.scales[c].points < 4 && setting_.evolution.components[c].axes().empty())
        next.readings.push_back(across(setting_, c));
    }
    hidden_ = {};
    const auto& [window, known, fit] = result_.windows.back();
    if (next.readings.empty()) return;
    Flow(setting_, window)
        .predict(fit.estimate, fit.resolution, {&next, 1}, false,
                 [&](const Snapshot& /*at*/, Readings readings, const Vector& values, Matrix& /*slopes*/) {
                   readings.value = values;
                   hidden_.readings.push_back(std::move(readings));
                 });
  }

  /// Why a fit does not explain its snapshots, or nothing. A pattern may be `tolerated` up to that share of the change
  /// that the equation does explain.
  [[nodiscard]] static std::string fault_of(Snapshots window, const WindowFit& fit, double tolerated) {
    if (fit.root.size() == 0) return "the equation's solution overflows";
    if (fit.prior.noise > std::max(negligible_misfit, tolerated * fit.change) && has_pattern(window, fit.residuals))
      return fmt::format(
          "the equation does not explain the data: it leaves a pattern of {:.2g} % of the field's spread",
          100 * fit.prior.noise);
    if (fit.ill_posed)
      return "the best fit makes the equation ill-posed, as negative diffusion does; a term may be wrong, or too weak "
             "to see";
    return fit.converged ? "" : "the fit did not converge";
  }

  /// Where the fields were smoothed in time too, an equation must do about as well as that.
  [[nodiscard]] std::string fault_beside(const WindowStart& start, const WindowFit& fit) const {
    for (Index field = 0; field < start.plain_errors.size() && !starts_from_ends(setting_); ++field) {
      const double own = fit.prior.noise * fit.estimate.noise_shares[field];
      if (own > std::max(50 * negligible_misfit, 2.5 * start.plain_errors[field]) &&
          std::isfinite(start.plain_errors[field]))
        return fmt::format(
            "the equation does not explain the data: it leaves {:.2g} % of a field's spread, and a fit without it "
            "{:.2g} %",
            100 * own, 100 * start.plain_errors[field]);
    }
    return "";
  }

  WindowFit open_window(Snapshots window) {
    WindowFit best;
    best_fault_ = "none tried";
    const bool has_hidden = hidden_.readings.empty() && setting_.has_hidden_field();
    // A field that nothing tells is tried at several sizes.
    for (const double multiple : {1.0, 0.1, 10.0}) {
      Snapshot hidden = hidden_;
      for (std::size_t c = 0; c < setting_.components() && hidden_.readings.empty(); ++c) {
        const Readings* stated = window[0].find(c);
        hidden.readings.push_back(across(setting_, c));
        hidden.readings.back().value.setConstant(stated != nullptr ? stated->value.mean()
                                                                   : multiple * setting_.scales[c].mean);
      }
      try_guesses(window, WindowStart(setting_, window, hidden), best);
      if (!has_hidden || best_fault_.empty()) break;
    }
    result_.fault = best_fault_;
    return best;
  }

  void try_guesses(Snapshots window, const WindowStart& start, WindowFit& best) {
    const std::vector<Vector> guesses = result_.windows.empty() ? start.guesses() : std::vector{result_.knowledge.mean};
    // As in the fit, a clean field counts as no more than so much cleaner than the others.
    const Eigen::ArrayXd own = start.plain_errors.array().log();
    const double floor = own.isFinite().select(own, -infinity).maxCoeff() - std::log(widest_shares);
    plain_noise_ =
        std::exp(own.isFinite().select(own.max(floor), 0).sum() / static_cast<double>(own.isFinite().count()));
    for (std::size_t tried = 0; tried < guesses.size(); ++tried) {
      WindowFit fit = start.fit;
      fit.estimate.lambda = guesses[tried];
      fit = fit_window(setting_, window, result_.knowledge, fit, report_);
      std::string fault = fault_of(window, fit, setting_.box.gap > 0 && !setting_.on_mesh ? open_end_misfit : 0);
      if (fault.empty()) fault = fault_beside(start, fit);
      report_.detail("start {}: log evidence {:.1f}{}{}", tried + 1, fit.log_evidence, fault.empty() ? "" : "; ",
                     fault);
      const bool same_again =
          tried > 0 && best.root.size() > 0 && (best.root * (fit.estimate.lambda - best.estimate.lambda)).norm() < 5;
      if (best.estimate.sizes.empty() ||
          std::pair(fault.empty(), fit.log_evidence) > std::pair(best_fault_.empty(), best.log_evidence)) {
        best = fit;
        best_fault_ = fault;
      }
      // Much noise can hide that a fit is a poor local one, so it gets a rival.
      if ((same_again && guesses.size() <= 5) ||
          (best_fault_.empty() && (tried > 0 || best.prior.noise < 0.02 || !starts_from_ends(setting_))))
        break;
    }
  }

  void grow_window(Snapshots rest, std::size_t& length, WindowFit& fit) {
    while (length < std::min(rest.size(), longest_) && fit.amplification < most_amplification) {
      // Once λ is known, the state alone needs fewer stages.
      std::size_t wanted = std::min({(result_.windows.empty() ? 3 : 9) * length, rest.size(), longest_});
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

  /// Where a field is hidden, quite other coefficients may fit as well: two rates in a chain can swap, for example.
  void look_for_rival() {
    const std::vector<equation::Unknown>& unknowns = setting_.evolution.problem.unknowns;
    if (setting_.evolution.dimensions > 0 || !setting_.has_hidden_field() ||
        std::ranges::any_of(unknowns, [](const equation::Unknown& each) { return each.guess.has_value(); }))
      return;
    const auto& [window, known, fit] = result_.windows[0];
    for (Index p = 0; p < fit.estimate.lambda.size(); ++p) {
      for (Index q = 0; q < p && fit.residuals.size() * std::ssize(unknowns) < 20000; ++q) {
        WindowFit rival = fit;
        Vector& lambda = rival.estimate.lambda;
        std::swap(lambda[p], lambda[q]);
        if (!(std::abs(std::log(lambda[p] / lambda[q])) < 5) || setting_.bounded(p, lambda[p]) != lambda[p] ||
            setting_.bounded(q, lambda[q]) != lambda[q])
          continue;
        rival.prior.noise = std::max(rival.prior.noise, 0.1);
        rival = fit_window(setting_, window, known, rival, report_);
        if (!rival.converged || (fit.root * (rival.estimate.lambda - fit.estimate.lambda)).norm() < 10 ||
            rival.residuals.squaredNorm() > fit.residuals.squaredNorm() + 4 * square(fit.prior.noise))
          continue;
        result_.fault =
            fmt::format("the data fits {} = {:.4g} and {} = {:.4g} as well; give one of them a guess or bounds",
                        unknowns[q].name, rival.estimate.lambda[q], unknowns[p].name, rival.estimate.lambda[p]);
        return;
      }
    }
  }

  /// A right equation has the same coefficients in every window.
  void check_agreement(const WindowFit& fit) {
    if (result_.windows.empty() || fit.prior.noise <= negligible_misfit || !result_.fault.empty()) return;
    const double shift = (result_.knowledge.root * (fit.estimate.lambda - result_.knowledge.mean)).norm();
    if (shift > 6 + std::sqrt(static_cast<double>(fit.root.rows())))
      result_.fault =
          "the equation does not explain the data: its coefficients change along the record, or between experiments";
  }

  const FlowSetting& setting_;
  const Report& report_;
  std::size_t least_opening_;  // snapshots in the first window
  RecordFit result_;
  double plain_noise_ = 0;  // in the window that is open

  Snapshot hidden_;
  std::string best_fault_;
  std::size_t longest_ = SIZE_MAX;  // snapshots in a window
};

}  // namespace

RecordFit fit_record(const FlowSetting& setting, const Record& record, const Report& report) {
  RecordFit fit = RecordFitter(setting, 0, report).run(record);
  // Wrong coefficients may fit a first window, and fail only later. Without space, longer ones are cheap to search.
  const std::size_t first = fit.windows[0].snapshots.size();
  for (const std::size_t factor : {2, 5}) {
    if (fit.fault.empty() || fit.windows.size() < 2 || setting.evolution.dimensions > 0 || factor * first > 3000) break;
    if (RecordFit other = RecordFitter(setting, factor * first, report).run(record); other.fault.empty())
      fit = std::move(other);
  }
  return fit;
}

}  // namespace backsolve::physics
