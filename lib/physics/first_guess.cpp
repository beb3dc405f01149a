#include <backsolve/equation/derivative.hpp>
#include <backsolve/physics/first_guess.hpp>

namespace backsolve::physics {
namespace {

using equation::Expression;
using equation::Expressions;
using equation::Kind;
using integrate::Jet;

/// Of a column of a sample's points.
Expression coordinate(Index column) {
  return Expression::leaf(Kind::coordinate, column == 0 ? "t" : integrate::axis_name(column - 1));
}

bool is_order(const integrate::Evolution& evolution, Index p) {
  return std::ranges::any_of(evolution.jets,
                             [&](const Jet& jet) { return holds(jet.fractional_order, {evolution.coefficients[p]}); });
}

/// The values of coefficient p at which a sine of this argument has about as many waves as the points can show.
std::vector<double> frequencies(const integrate::Evolution& evolution, const Expression& argument, const Matrix& points,
                                Vector lambda, Index p) {
  Expressions coordinates;
  std::vector<const double*> columns;
  for (Index d = 0; d < points.cols(); ++d) {
    coordinates.push_back(coordinate(d));
    columns.push_back(points.col(d).data());
  }
  const equation::Evaluator evaluator({argument}, coordinates, evolution.coefficients);
  std::vector<double> values;
  Vector phases(points.rows());
  for (int step = -2400; step <= 2400; ++step) {
    lambda[p] = std::pow(10.0, step / 200.0);
    evaluator.run(columns, as_list(lambda), points.rows(), std::array{phases.data()});
    if (spread_of(phases) > 0.1 && spread_of(phases) < 0.3 * static_cast<double>(points.rows()))
      values.push_back(lambda[p]);
  }
  return values;
}

/// The values worth trying for a coefficient that does not enter linearly.
std::vector<double> trial_values(const integrate::Evolution& evolution, const Matrix& points, const Vector& lambda,
                                 Index p) {
  if (is_order(evolution, p)) return as_list(Vector::LinSpaced(15, 0.5, 4));
  const auto is_wave = [&](const Expression& part) {
    return part.kind() == Kind::function && (part.name() == "sin" || part.name() == "cos") &&
           holds(part, {evolution.coefficients[p]}) && !has_kind(part, {Kind::field});
  };
  for (const Expression& rate : evolution.rates) {
    const Expressions waves = find_parts(rate, is_wave);
    if (waves.empty() || points.rows() == 0 || !has_kind(waves[0], {Kind::coordinate})) continue;
    const Expression& argument = waves[0].operands()[0];
    const auto slope = partial_derivative(argument, evolution.coefficients[p]).number();
    return slope ? as_list(Vector::LinSpaced(15, -1.5, 1.5) / *slope)
                 : frequencies(evolution, argument, points, lambda, p);
  }
  std::vector<double> magnitudes;
  for (int third = 0; third <= 72; ++third) {
    const double size = std::pow(10.0, third / 3.0);
    magnitudes.insert(magnitudes.end(), {size, 1 / size, -size, -1 / size});
  }
  return magnitudes;
}

/// The equations' residuals on a sample, each in units of its rate.
class RateMatch {
 public:
  RateMatch(const integrate::Evolution& evolution, const FieldSample& sample)
      : evolution_(evolution), sample_(sample), bounds_(coefficient_bounds(evolution)) {
    Expressions symbols;
    const auto add = [&](const Expression& symbol, const std::optional<Vector>& values) {
      symbols.push_back(symbol);
      arrays_.push_back(values.value_or(Vector::Zero(sample.points.rows())));
    };
    for (const Jet& jet : evolution.jets)
      add(jet.leaf, sample.values(jet, 0, jet.fractional_order.number().value_or(1)));
    for (const Jet& jet : evolution.mass_jets) add(jet.leaf, sample.values(jet, 1, 0));
    for (std::size_t i = 0; i < evolution.inputs.size(); ++i)
      add(evolution.inputs[i], sample.values({0, evolution.components.size() + i}, 0, 0));
    for (Index d = 0; d < sample.points.cols(); ++d) add(coordinate(d), sample.points.col(d));
    Expressions formulas;
    for (std::size_t c = 0; c < evolution.rates.size(); ++c) {
      const std::optional<Vector> rate = sample.values({0, c}, 1, 0);
      if (!rate || rate->isZero(0) || !holds(evolution.rates[c], evolution.coefficients)) continue;
      add(Expression::leaf(Kind::field, fmt::format("rate {}", c)), rate);
      Expression residual = symbols.back() - evolution.rates[c];
      for (std::size_t j = 0; j < evolution.mass_jets.size(); ++j)
        residual =
            residual +
            (evolution.mass_jets[j].component == c ? evolution.mass_factors[j] * evolution.mass_jets[j].leaf : 0);
      formulas.push_back(residual / rate->stableNorm());
    }
    equations_ = std::ssize(formulas);
    for (const Expression& coefficient : evolution.coefficients) {
      for (Index e = 0; e < equations_; ++e) formulas.push_back(evolution.slope(formulas[e], coefficient));
    }
    find_linear(formulas);
    evaluator_.emplace(formulas, symbols, evolution.coefficients);
  }

  [[nodiscard]] const std::vector<Index>& linear() const { return linear_; }
  [[nodiscard]] double bounded(Index p, double value) const {
    return std::clamp(value, bounds_[p].low, bounds_[p].high);
  }

  /// (equation and point, 1 + λ): the residuals and their slopes.
  Matrix evaluate(const Vector& lambda) {
    for (std::size_t j = 0; j < evolution_.jets.size(); ++j) {
      const Jet& jet = evolution_.jets[j];
      if (jet.fractional_order.number()) continue;
      const double order = evaluate_scalars(equation::Evaluator({jet.fractional_order}, {}, evolution_.coefficients), 1,
                                            as_list(lambda))[0];
      arrays_[j] = sample_.values(jet, 0, order).value_or(arrays_[j]);
    }
    const Index rows = sample_.points.rows();
    Matrix all(equations_ * rows, 1 + lambda.size());
    std::vector<const double*> arrays;
    std::vector<double*> results;
    std::ranges::transform(arrays_, std::back_inserter(arrays), [](const Vector& array) { return array.data(); });
    for (Index first = 0; first < all.size(); first += rows) results.push_back(all.data() + first);
    evaluator_->run(arrays, as_list(lambda), rows, results);
    return all;
  }

  /// Sets the linear coefficients for the others as they are, and returns the squared mismatch.
  double complete(Vector& lambda) {
    lambda(linear_).setZero();
    const Matrix all = evaluate(lambda);
    const Matrix columns = all.rightCols(lambda.size())(Eigen::indexing::all, linear_);
    if (!columns.allFinite() || !all.col(0).allFinite()) return infinity;
    if (linear_.empty() || all.rows() == 0) return all.col(0).squaredNorm();
    const Vector scales = columns.colwise().stableNorm().cwiseMax(1e-150).cwiseInverse();
    const Matrix scaled = columns * scales.asDiagonal();
    Matrix normal = scaled.transpose().lazyProduct(scaled) + 1e-10 * Matrix::Identity(scales.size(), scales.size());
    Vector values = -scaled.transpose() * all.col(0);
    if (!numeric::cholesky(numeric::view(normal))) return infinity;
    numeric::solve_from_factor(numeric::view(normal), numeric::view(values));
    for (Index c = 0; c < values.size(); ++c) lambda[linear_[c]] = bounded(linear_[c], scales[c] * values[c]);
    return (all.col(0) + columns * lambda(linear_)).squaredNorm();
  }

 private:
  /// The coefficients in which the residuals are linear, jointly.
  void find_linear(const Expressions& formulas) {
    Expressions chosen;
    for (Index p = 0; p < std::ssize(evolution_.coefficients); ++p) {
      chosen.push_back(evolution_.coefficients[p]);
      const auto slopes = std::span(formulas).subspan((1 + p) * equations_, equations_);
      const bool is_linear = !is_order(evolution_, p) && std::ranges::none_of(slopes, [&](const Expression& slope) {
        return holds(slope, chosen);
      });
      if (is_linear) linear_.push_back(p);
      if (!is_linear) chosen.pop_back();
    }
  }

  const integrate::Evolution& evolution_;
  const FieldSample& sample_;
  std::vector<Interval> bounds_;
  std::vector<Vector> arrays_;
  Index equations_ = 0;
  std::vector<Index> linear_;
  std::optional<equation::Evaluator> evaluator_;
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

WindowSmoother::WindowSmoother(const integrate::Evolution& evolution, Snapshots window)
    : evolution_(evolution), is_pair_(window.size() == 2) {
  for (std::size_t field = 0; field < evolution.components.size() + evolution.inputs.size(); ++field) {
    const Readings all = in_space_and_time(window, field);
    Names inputs = space_names(all.points.cols() - 1);
    inputs.insert(inputs.begin(), "t");
    fields.emplace_back();
    if (all.size() >= 4)
      fields.back().emplace(all, inputs, gp::SearchOptions{"se", {}}, inputs.size() == 1 ? 300 : 400);
  }
}

std::optional<Vector> WindowSmoother::at(const Jet& jet, int in_time, const Matrix& points) const {
  std::size_t field = jet.component;
  for (; !fields[field] && field < evolution_.components.size() && !evolution_.components[field].axes().empty();
       --field)
    ++in_time;
  if (!fields[field]) return std::nullopt;
  gp::Orders orders{in_time, jet.orders[0], jet.orders[1]};
  orders.resize(fields[field]->trained.model.inputs());
  const auto along = [&](const gp::Orders& which) {
    return fields[field]->at(which, points.leftCols(std::ssize(which)));
  };
  if (jet.fraction == Jet::Fraction::none) return along(orders);
  // Only its size is wanted of a fractional derivative: between those of the field and of its curvature.
  const Vector plain = along(orders);
  orders[1] += 2;
  const Vector curved = along(orders);
  return -curved *
         std::pow(spread_of(plain) / (spread_of(curved) + 1e-300), 1 - jet.fractional_order.number().value_or(1.5) / 2);
}

FieldSample WindowSmoother::sample() const {
  const auto first = std::ranges::find_if(fields, [](const auto& field) { return field.has_value(); });
  Matrix points = first != fields.end() ? (*first)->data[0].points : Matrix(0, 1 + evolution_.dimensions);
  if (points.cols() != 1 + static_cast<Index>(evolution_.dimensions))
    points.resize(0, 1 + static_cast<Index>(evolution_.dimensions));
  // Derivatives are worst near the edges.
  for (Index d = 0; d < points.cols() && points.rows() > 0; ++d) {
    const double middle = std::midpoint(points.col(d).minCoeff(), points.col(d).maxCoeff());
    points.col(d) = middle + (points.col(d).array() - middle) * (d == 0 && is_pair_ ? 0 : 0.85);
  }
  return {points, [this, points](const Jet& jet, int in_time, double /*order*/) { return at(jet, in_time, points); }};
}

std::vector<Interval> coefficient_bounds(const integrate::Evolution& evolution) {
  std::vector<Interval> bounds;
  for (const equation::Unknown& unknown : evolution.problem.unknowns) {
    const bool is_fraction = is_order(evolution, std::ssize(bounds));
    bounds.push_back(is_fraction ? Interval{std::max(unknown.bounds.low, 0.01), std::min(unknown.bounds.high, 12.0)}
                                 : unknown.bounds);
  }
  return bounds;
}

FirstGuesses first_guesses(const integrate::Evolution& evolution, const FieldSample& sample) {
  const std::vector<equation::Unknown>& unknowns = evolution.problem.unknowns;
  RateMatch match(evolution, sample);
  Vector matched(std::ssize(unknowns));
  std::vector<Index> searched;
  for (Index p = 0; p < matched.size(); ++p) {
    matched[p] = match.bounded(p, unknowns[p].guess.value_or(is_order(evolution, p) ? 1.5 : 1));
    if (!unknowns[p].guess && std::ranges::count(match.linear(), p) == 0) searched.push_back(p);
  }
  double least = match.complete(matched);
  for (std::size_t sweep = 0; sweep < std::min<std::size_t>(searched.size(), 3); ++sweep) {
    for (const Index p : searched) {
      search(match, p, trial_values(evolution, sample.points, matched, p), matched, least);
      for (const double factor : {1.5, 1.2, 1.1, 1.05, 1.02})
        search(match, p, {matched[p] * factor, matched[p] / factor}, matched, least);
    }
  }

  FirstGuesses guesses{{}, match.evaluate(matched).rightCols(matched.size()).colwise().norm().cwiseInverse()};
  const auto add = [&](double multiple, bool with_users) {
    Vector guess = matched;
    for (const Index p : match.linear())
      guess[p] = match.bounded(p, with_users && unknowns[p].guess ? *unknowns[p].guess : multiple * matched[p]);
    if (std::ranges::count(guesses.lambdas, guess) == 0) guesses.lambdas.push_back(guess);
  };
  add(1, true);
  for (const double multiple : {1, 0, 3, 10}) add(multiple, false);
  return guesses;
}

}  // namespace backsolve::physics
