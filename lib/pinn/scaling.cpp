#include <backsolve/equation/complex.hpp>
#include <backsolve/pinn/posedness.hpp>
#include <backsolve/pinn/scaling.hpp>

namespace backsolve::pinn {
namespace {

using equation::Kind;

constexpr Index probe_count = 96;
constexpr int decades = 90;  // that are scanned, on either side of one
constexpr int silent_decades = 70;
constexpr int real_decades = 40;  // past these, a quantity balances only a silenced term

/// A number of the solution whose size is sought.
struct Quantity {
  double* value;
  bool is_field;
};

class Balance {
 public:
  Balance(const Task& task, Solution& solution)
      : layout_(task.layout), solution_(solution), collocation_(layout_, solution, nullptr) {
    for (const Group& group : collocation_.groups)
      points_.push_back(group.place || task.data.empty()
                            ? collocation_.sample(group, (group.place ? 4 : 1) * probe_count)
                            : task.data_points(probe_count));
  }

  /// For each statement, all its terms together.
  [[nodiscard]] Vector weights() const {
    std::vector<double> all;
    for (std::size_t g = 0; g < points_.size(); ++g) {
      const Sizes sizes = sizes_of(collocation_.groups[g].formulas, layout_, solution_, points_[g]);
      // A condition may be all but zero except in a narrow pulse.
      const Vector peaks =
          collocation_.groups[g].formulas.at(solution_, points_[g]).cwiseAbs().colwise().maxCoeff() / 3;
      const Vector values =
          collocation_.groups[g].place && peaks.allFinite() ? peaks.cwiseMax(sizes.values) : sizes.values;
      for (const double each : (sizes.residuals + values).eval()) all.push_back(std::isfinite(each) ? each : infinity);
    }
    return as_vector(all);
  }

  /// (statements, powers of ten)
  [[nodiscard]] Matrix scan(double& value) const {
    Matrix all(weights().size(), 2 * decades + 1);
    for (Index k = 0; k < all.cols(); ++k) {
      value = std::pow(10, k - decades);
      all.col(k) = weights();
    }
    return all;
  }

  /// Sets a value to the end of its range at which its terms vanish: large for a divisor.
  void silence(double& value) const {
    const Matrix all = scan(value);
    value = std::pow(
        10, (all.col(0).array() > 10 * all.col(real_decades).array()).any() ? silent_decades : -silent_decades);
  }

  /// The values at which each statement is twice as heavy as without the quantity's terms.
  [[nodiscard]] std::vector<std::pair<Index, double>> knees(double& value) const {
    const double before = value;
    const Matrix all = scan(value);
    std::vector<std::pair<Index, double>> found;
    for (Index s = 0; s < all.rows(); ++s) {
      const bool rises = all(s, 0) <= all(s, all.cols() - 1);
      const auto at = [&](Index k) { return all(s, rises ? k : all.cols() - 1 - k); };
      Index k = 0;
      while (k < all.cols() && !(at(k) > 2 * at(0))) ++k;
      if (std::abs(k - decades) > real_decades) continue;
      const double beyond = std::isfinite(at(k)) ? std::min(1.0, std::log10(at(k) / at(0) - 1)) : 0.5;
      found.emplace_back(s, std::pow(10, (rises ? 1 : -1) * (static_cast<double>(k - decades) - beyond)));
    }
    value = before;
    return found;
  }

 private:
  const Layout& layout_;
  Solution& solution_;
  Collocation collocation_;
  std::vector<Matrix> points_;
};

}  // namespace

void share_between_parts(const Layout& layout, Vector& sizes) {
  for (const std::string& name : layout.problem.complex_fields) {
    auto parts = sizes.segment(static_cast<Index>(index_of(layout.fields(), equation::real_name(name))), 2);
    parts.setConstant(parts.maxCoeff());
  }
}

Index usual_points(const Layout& layout, const Solution& solution) {
  const Index equations = std::max<Index>(1, std::ssize(layout.problem.equations));
  return std::clamp<Index>(3 * solution.size() / (2 * equations), 128, 4000);
}

void bound_coefficients(const Layout& layout, const Solution& solution, numeric::LeastSquares& loss) {
  const Index first = solution.start_of(solution.networks.size());
  for (Index p = 0; p < solution.coefficients.size(); ++p) {
    loss.low[first + p] = layout.problem.unknowns[p].bounds.low / solution.coefficient_scales[p];
    loss.high[first + p] = layout.problem.unknowns[p].bounds.high / solution.coefficient_scales[p];
  }
}

void rescale(nn::ScaledNetwork& network, Index output, double scale) {
  network.layers.layer(network.layers.layers() - 1, network.layers.weights).col(output) *=
      network.scales[output] / scale;
  network.scales[output] = scale;
}

void scale_from_values(const Task& task, Solution& solution) {
  const Layout& layout = task.layout;
  nn::ScaledNetwork& fields = solution.fields();
  fields.scales.setZero();
  // At fields of zero, a condition that is linear in one of them is slope · (u − value).
  const Collocation collocation(layout, solution, nullptr);
  Vector sums = Vector::Zero(fields.offsets.size());
  Vector counts = sums;
  for (const Group& group : collocation.groups) {
    if (!group.place) continue;
    const Matrix values = group.formulas.at(solution, collocation.sample(group, probe_count), true);
    for (Index e = 0; e < std::ssize(group.formulas.slopes()); ++e) {
      const auto& [k, by] = group.formulas.slopes()[e];
      const double value = -(values.col(k).array() / values.col(group.formulas.size() + e).array()).mean();
      if (by.kind() != Kind::field || !by.axes().empty() || !std::isfinite(value) ||
          has_kind(group.place->residual, {Kind::coefficient, Kind::call}))
        continue;
      const auto f = static_cast<Index>(index_of(layout.fields(), by.name()));
      const double weight = group.place->place.contains('t') ? 1 : 1e-30;  // a first state says more than a wall
      sums[f] += weight * value;
      counts[f] += weight;
    }
  }
  fields.offsets = (counts.array() > 0).select(sums.cwiseQuotient(counts), 0);
  for (const Observed& each : task.data) {
    fields.offsets[each.field] = each.values.mean();
    const double spread = spread_of(each.values);
    fields.scales[each.field] = spread > 0 ? 1.5 * spread : each.values[0] != 0 ? std::abs(each.values[0]) : 1;
  }
  share_between_parts(layout, solution.fields().scales);
}

void scale_by_balance(const Task& task, Solution& solution) {
  const Layout& layout = task.layout;
  const Balance balance(task, solution);
  std::vector<Quantity> open;
  for (double& scale : solution.fields().scales) {
    if (scale == 0) open.push_back({&scale, true});
  }
  for (Index p = 0; p < solution.coefficients.size(); ++p) {
    const equation::Unknown& unknown = layout.problem.unknowns[p];
    solution.coefficients[p] = unknown.guess.value_or(1);
    if (!unknown.guess) open.push_back({&solution.coefficients[p], false});
  }
  for (std::size_t n = 1; n < solution.networks.size(); ++n) {
    solution.networks[n].scales[0] = 0;
    open.push_back({solution.networks[n].offsets.data(), false});
    *open.back().value = 1;
  }
  for (const Quantity& each : open) {
    if (!each.is_field) balance.silence(*each.value);
  }

  // All that can be told from what is known are told together; if none can, the first is set to one.
  const Index equations = std::ssize(layout.problem.equations);
  while (!open.empty()) {
    std::vector<double> found(open.size());
    for (std::size_t q = 0; q < open.size(); ++q) {
      double by_conditions = 0;
      for (const auto& [statement, knee] : balance.knees(*open[q].value)) {
        found[q] = open[q].is_field || found[q] == 0 ? std::max(found[q], knee) : std::min(found[q], knee);
        if (statement >= equations && open[q].is_field) by_conditions = std::max(by_conditions, knee);
      }
      if (by_conditions > 1e-3 * found[q]) found[q] = by_conditions;
    }
    if (std::ranges::max(found) == 0) found[0] = 1;
    for (std::size_t q = open.size(); q-- > 0;) {
      if (found[q] == 0) continue;
      *open[q].value = found[q];
      open.erase(open.begin() + static_cast<std::ptrdiff_t>(q));
    }
  }
  share_between_parts(layout, solution.fields().scales);
  for (Index p = 0; p < solution.coefficients.size(); ++p) {
    const auto [low, high] = layout.problem.unknowns[p].bounds;
    double& value = solution.coefficients[p];
    solution.coefficient_scales[p] = value != 0 ? std::abs(value) : 1;
    const double margin = std::min(solution.coefficient_scales[p], (high - low) / 2);
    if (value < low || value > high) value = value < low ? low + margin : high - margin;
  }
  for (std::size_t n = 1; n < solution.networks.size(); ++n) solution.networks[n].scales = solution.networks[n].offsets;
}

}  // namespace backsolve::pinn
