#include <backsolve/equation/derivative.hpp>
#include <backsolve/pinn/data_term.hpp>

namespace backsolve::pinn {
namespace {

using equation::Expression;
using equation::Expressions;
using equation::Kind;

/// Whether a formula is a function of a call's arguments. It is if they hold every coordinate, or else if it stays as
/// it is when all other leaves change.
bool follows_from(const Expression& formula, const Expression& call, const Layout& layout) {
  const Expressions& arguments = call.operands();
  if (std::ranges::all_of(layout.coordinates(),
                          [&](const Expression& each) { return std::ranges::count(arguments, each) > 0; }))
    return true;
  const auto value = [&](std::uint64_t draw) {
    return substitute(formula,
                      [&](const Expression& part) -> std::optional<Expression> {
                        if (part.number() || (!part.operands().empty() && part.kind() != Kind::call))
                          return std::nullopt;
                        const bool is_held = part.kind() == Kind::coefficient || part == call || holds(call, {part});
                        return Random(is_held ? 0 : draw, part.text()).uniform(0.2, 0.9);
                      })
        .number()
        .value_or(missing);
  };
  return std::abs(value(1) - value(2)) <= 1e-10 * std::abs(value(1));
}

/// For each of the first rows, the nearest other one.
std::vector<Index> nearest_neighbours(const Matrix& all) {
  Matrix points = all.topRows(std::min<Index>(all.rows(), 4000));
  for (auto column : points.colwise()) column /= spread_of(column) + 1e-300;
  std::vector<Index> nearest(std::min<Index>(points.rows(), 500));
  Vector distances(points.rows());
  for (Index i = 0; i < std::ssize(nearest); ++i) {
    distances.setZero();
    for (const auto column : points.colwise()) distances.array() += (column.array() - column[i]).square();
    distances[i] = infinity;
    distances.minCoeff(&nearest[i]);
  }
  return nearest;
}

}  // namespace

DataTerm::DataTerm(const Task& task, bool with_physics)
    : task_(task),
      holds_out_(!with_physics &&
                 std::ranges::all_of(task.data, [](const Observed& each) { return each.values.size() >= 80; })),
      field_weights_(Vector::Ones(std::ssize(task.data))) {
  const Layout& layout = task.layout;
  for (const Observed& each : task.data)
    fields_.emplace_back(Expressions{Expression::leaf(Kind::field, layout.fields()[each.field])}, layout);
  for (const Observed& each : task.data) neighbours_.push_back(nearest_neighbours(each.points));
  const Names functions = with_physics ? layout.functions() : Names();
  for (std::size_t n = 0; n < functions.size(); ++n) {
    for (const Expression& coefficient : layout.coefficients()) {
      // It imitates the coefficient if it does so wherever either of them stands.
      std::optional<Pair> pair;
      bool imitates = true;
      for (const Expression& residual : layout.residuals()) {
        const Expression by_coefficient = partial_derivative(residual, coefficient);
        bool is_matched = by_coefficient.number() == 0;
        for (const Expression& call : layout.calls(functions[n])) {
          const Expression by_call = partial_derivative(residual, call);
          if (by_call.number() == 0) continue;
          is_matched = by_coefficient.number() != 0 && follows_from(by_coefficient / by_call, call, layout);
          if (is_matched && !pair)
            pair = {{{call}, layout}, {{by_call, by_coefficient}, layout}, n + 1, coefficient.name()};
        }
        imitates &= is_matched;
      }
      if (imitates && pair) pairs_.push_back(*pair);
    }
  }
}

std::vector<Rows> DataTerm::measurements(const Solution& solution, Index count) const {
  return rows_of(holds_out_ ? Part::trained : Part::all, solution, count);
}

std::vector<Rows> DataTerm::trial_rows(const Solution& solution, Index count) const {
  return rows_of(holds_out_ ? Part::held_out : Part::all, solution, count);
}

std::vector<Rows> DataTerm::rows_of(Part part, const Solution& solution, Index count) const {
  std::vector<Rows> all;
  const double share = std::min(1.0, static_cast<double>(count) / static_cast<double>(task_.data_rows()));
  double total = 0;
  for (std::size_t g = 0; g < fields_.size(); ++g) {
    const Observed& own = task_.data[g];
    const Index size = own.values.size();
    const Index used = std::min(size, std::max<Index>(1000, std::lround(share * static_cast<double>(size))));
    const Index held = part == Part::all ? 0 : std::min<Index>(size / 8, 500);
    const auto rows = part == Part::held_out ? Eigen::seqN(0, held) : Eigen::seqN(held, used - held);
    total += static_cast<double>(rows.size());
    all.push_back({&fields_[g], own.points(rows, Eigen::indexing::all),
                   own.weights(rows) * (field_weights_[static_cast<Index>(g)] / solution.fields().scales[own.field]),
                   own.values(rows)});
  }
  for (Rows& rows : all) rows.weights /= std::sqrt(total);
  return all;
}

std::vector<Rows> DataTerm::orthogonality(const Solution& solution) const {
  std::vector<Rows> all;
  for (const Pair& pair : pairs_) {
    const Matrix points = task_.data_points(2000);
    Matrix factors = pair.factors.at(solution, points);
    factors = factors.array().isFinite().select(factors, 0);
    const double size = factors.colwise().norm().prod() / std::sqrt(static_cast<double>(points.rows()));
    if (size > 0)
      all.push_back({&pair.function, points,
                     factors.rowwise().prod() / (size * solution.networks[pair.network].scales[0]),
                     Matrix::Zero(points.rows(), 1), true});
  }
  return all;
}

Names DataTerm::orthogonal_pairs() const {
  Names names;
  for (const Pair& pair : pairs_)
    names.push_back(fmt::format("{} to the term of {}", task_.layout.functions()[pair.network - 1], pair.coefficient));
  return names;
}

Vector DataTerm::misfits(const Solution& solution, Index count) const {
  const std::vector<Rows> rows = rows_of(Part::all, solution, count);
  Vector all(rows.size());
  for (Index g = 0; g < all.size(); ++g) {
    const Index used = rows[g].points.rows();
    const Vector misses =
        (fields_[g].at(solution, rows[g].points) - rows[g].targets).cwiseProduct(task_.data[g].weights.head(used));
    all[g] = misses.norm() / std::sqrt(static_cast<double>(used)) / solution.fields().scales[task_.data[g].field];
  }
  return all;
}

double DataTerm::correlation(const Solution& solution) const {
  double largest = 0;
  for (std::size_t g = 0; g < fields_.size(); ++g) {
    const Observed& own = task_.data[g];
    const Index count = std::ssize(neighbours_[g]);
    const auto misses = [&](const auto& rows) -> Vector {
      return (fields_[g].at(solution, own.points(rows, Eigen::indexing::all)) - own.values(rows))
          .cwiseProduct(own.weights(rows))
          .normalized();
    };
    largest = std::max(
        largest, misses(Eigen::seqN(0, count)).dot(misses(neighbours_[g])) - 2 / std::sqrt(static_cast<double>(count)));
  }
  return largest;
}

void DataTerm::weigh_by(const Vector& misfits) {
  // A field with few rows can be fitted closely by chance, and must not take over.
  for (Index g = 0; g < misfits.size() && misfits.maxCoeff() > 0; ++g) {
    const double doubt = std::max(1e-3, 10 / static_cast<double>(task_.data[g].values.size() + 9));
    field_weights_[g] = std::sqrt(1 + square(doubt)) / std::hypot(misfits[g] / misfits.maxCoeff(), doubt);
  }
}

}  // namespace backsolve::pinn
