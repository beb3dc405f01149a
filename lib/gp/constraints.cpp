#include <backsolve/core/error.hpp>
#include <backsolve/equation/domain.hpp>
#include <backsolve/gp/constraints.hpp>

namespace backsolve::gp {
namespace {

equation::Domain domain_of(const Layout& layout, const LinearSystem& system, const Data& data) {
  std::vector<Interval> seen(layout.inputs.size(), Interval::none());
  for (const Batch& batch : data) {
    for (std::size_t d = 0; d < seen.size() && batch.channel < layout.data_channels(); ++d) {
      for (const double value : batch.points.col(static_cast<Index>(d))) seen[d].include(value);
    }
  }
  return {system.problem, join(layout.inputs, ""), seen};
}

Matrix with_blank_known(Matrix points, const Layout& layout) {
  points.conservativeResizeLike(Matrix::Zero(points.rows(), points.cols() + std::ssize(layout.known)));
  return points;
}

/// The size of a constraint's residual at fresh points, beside that of its terms.
double relative_residual(const Posterior& posterior, const Model& model, const Functional& constraint,
                         const Matrix& points) {
  double terms = 0;
  for (const Term& term : constraint.form.terms)
    terms += posterior.marginals(*model.compile({{term}, 0}), points).mean.stableNorm();
  const Marginals whole = posterior.marginals(constraint, points);
  const Sites sites(constraint, points, model.parameters);
  // Terms that all vanish, as in u_xx = 0, leave the prior as the only measure.
  return whole.mean.stableNorm() /
         (terms + sites.offsets().stableNorm() + 1e-3 * std::sqrt(variances(model, sites).sum()));
}

void check_coefficients(const Trained& trained, const Matrix& errors, Report& report) {
  Names vague;
  for (Index p = 0; p < std::ssize(trained.model.parameters); ++p) {
    const Parameter& parameter = trained.model.parameters[p];
    if (parameter.role != Role::coefficient || parameter.fixed) continue;
    if (errors.size() == 0 ||
        errors.row(p).stableNorm() > (std::abs(parameter.value) > parameter.step / 2
                                          ? 0.45 * std::max(parameter.step, std::abs(parameter.value))
                                          : 1.5 * parameter.step))
      vague.push_back(parameter.name);
    if (!trained.converged && trained.rows <= 2000) report.doubt("the coefficients did not converge");
  }
  if (!vague.empty()) report.doubt(fmt::format("the data cannot determine {}", join(vague)));
}

void add_constraints(const Layout& layout, const LinearSystem& system, std::size_t points, Data& data) {
  const equation::Domain domain = domain_of(layout, system, data);
  const auto count = static_cast<Index>(points > 0                  ? points
                                        : layout.inputs.size() == 1 ? 120
                                        : layout.inputs.size() == 2 ? 450
                                                                    : 1000);
  Batch measured;
  for (const Batch& batch : data) measured.append(batch);
  std::vector<Index> complete;
  for (Index i = 0; i < measured.size() && std::ssize(complete) < count; ++i) {
    if (!measured.points.row(i).hasNaN()) complete.push_back(i);
  }
  if (complete.empty()) fail("no row has a value of {}", listing(layout.known));
  for (std::size_t c = 0; c < system.constraints.size(); ++c) {
    const auto& [form, text, condition] = system.constraints[c];
    if (condition && holds_known(form))
      fail("the condition '{}' holds a measured coefficient; give it as rows of data", printable(text));
    equation::Expressions unknowns;
    for (const equation::Unknown& unknown : system.problem.unknowns)
      unknowns.push_back(equation::Expression::leaf(equation::Kind::coefficient, unknown.name));
    const auto vanishes = [&](const equation::Expression& formula) { return without(formula, unknowns).number() == 0; };
    if (vanishes(form.offset) && std::ranges::all_of(form.terms, vanishes, &Term::coefficient))
      fail("every term of '{}' has an unknown factor, so only their ratios can be found; give one a value with 'let'",
           printable(text));
    // A measured coefficient is known at the data's rows alone.
    const Matrix places =
        holds_known(form) ? measured.rows(complete).points
                          : with_blank_known(condition ? domain.at(*condition, count) : domain.interior(count), layout);
    const Vector zeros = Vector::Zero(places.rows());
    data.push_back({layout.data_channels() + c,
                    places,
                    zeros,
                    zeros,
                    zeros,
                    {},
                    !system.problem.unknowns.empty() ||
                        !has_kind(form.offset, {equation::Kind::coordinate, equation::Kind::field})});
  }
}

}  // namespace

bool is_equation(const LinearSystem& system, const Layout& layout, const Batch& batch) {
  if (batch.channel >= layout.data_channels())
    return !system.constraints[batch.channel - layout.data_channels()].condition;
  return std::ranges::count(system.latent, batch.channel % layout.fields.size()) == 0;
}

double plain_error(const Layout& layout, const Batch& batch) {
  if (batch.channel >= layout.data_channels() || batch.size() < 8 || batch.is_given) return missing;
  Layout plain;
  plain.inputs = layout.inputs;
  plain.fields = {"alone"};
  Data own{batch.rows(0, std::min<Index>(batch.size(), 400))};
  own[0].channel = 0;
  Report quiet;
  return left_out_error(fit_regression(plain, own, {"se", {}}, quiet), own, 0);
}

Data with_constraints(const Layout& layout, Data data, std::size_t points) {
  const LinearSystem system(layout);
  for (Batch& batch : data) {
    batch.is_given = spread_of(batch.values) == 0 && (!is_equation(system, layout, batch) || batch.values[0] == 0);
    // A boundary at rest, measured with noise. Where coefficients are unknown, the rows are needed as they are.
    if (!is_equation(system, layout, batch) && system.problem.unknowns.empty() && data.size() > 1 &&
        batch.size() >= 16 && plain_error(layout, batch) > 0.9 * spread_of(batch.values))
      batch.is_given = true;
  }
  if (!system.constraints.empty()) add_constraints(layout, system, points, data);
  // With nothing else to learn from, a constant source is a sample after all.
  if (std::ranges::all_of(data, &Batch::is_given)) {
    for (Batch& batch : data) batch.is_given = !is_equation(system, layout, batch);
  }
  // Their part of the factor is then the same with and without the other rows.
  std::ranges::stable_partition(data, &Batch::is_given);
  return data;
}

void check_equation(const Trained& trained, const Data& data, const Matrix& errors, Report& report) {
  const Model& model = trained.model;
  const Layout& layout = model.layout;
  check_coefficients(trained, errors, report);
  const auto pins = [&](const Batch& batch) { return !is_equation(*model.system, layout, batch); };
  if (std::ranges::none_of(data, pins))
    report.doubt(fmt::format("{} has no data and no condition, so any solution without a forcing can be added to it",
                             layout.fields[model.system->latent[0]]));
  std::optional<Posterior> posterior;
  for (const Batch& batch : data) {
    if (batch.channel >= layout.data_channels()) {
      const LinearSystem::Constraint& constraint = model.system->constraints[batch.channel - layout.data_channels()];
      if (holds_known(constraint.form)) continue;
      if (!posterior) posterior.emplace(model, data);
      const Matrix fresh = with_blank_known(domain_of(layout, *model.system, data).interior(200, 1), layout);
      if (constraint.condition) {
        const Functional& condition = *model.channels[batch.channel].functional;
        const double miss = posterior->mean(condition, batch.points).cwiseAbs().mean();
        if (!(miss <= 0.02 * posterior->mean(condition, fresh).cwiseAbs().maxCoeff() +
                          1e-8 * std::sqrt(variances(model, Sites(condition, fresh, model.parameters)).minCoeff())))
          report.doubt(fmt::format("the fit misses the condition '{}' by {:.2g}; it may contradict the data",
                                   printable(constraint.text), miss));
        continue;
      }
      const double residual = relative_residual(*posterior, model, *model.channels[batch.channel].functional, fresh);
      report.note("'{}' holds to {:.1g} of its terms between its {}", printable(constraint.text), residual,
                  counted(batch.size(), "point"));
      if (!(residual <= 0.05))
        report.doubt(
            fmt::format("'{}' does not hold between its points: it does not suit the data, or needs more --points",
                        printable(constraint.text)));
    } else {
      const double without = plain_error(layout, batch);
      const double with = left_out_error(trained, data, batch.channel);
      if (with > (1.2 + 8 / std::sqrt(static_cast<double>(std::min<Index>(batch.size(), 400)))) * without &&
          with > 0.01 * spread_of(batch.values)) {
        report.doubt(fmt::format(
            "the equation does not explain {}: the leave-one-out error is {:.2g} with it and {:.2g} without",
            layout.fields[batch.channel % layout.fields.size()], with, without));
      }
    }
  }
}

}  // namespace backsolve::gp
