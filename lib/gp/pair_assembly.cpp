#include <backsolve/core/parallel.hpp>
#include <backsolve/gp/assembly.hpp>
#include <backsolve/numeric/vector_math.hpp>

namespace backsolve::gp {
namespace {

/// Pairs times monomials that are worth a second thread.
constexpr Index parallel_work = 8000;

/// Where the covariance of a row's term with a column's term lies in the jet of their kernel.
struct Link {
  Index row_term;
  Index column_term;
  std::size_t monomial;
  double factor;
  double constant;  // times both coefficients; NaN unless they are numbers
};

/// What a block needs of one process: a list of links, or one for each input to differentiate the columns by.
struct Plan {
  const Kernel* kernel;
  std::vector<std::vector<Link>> links;
  std::optional<Monomials> monomials;
};

std::optional<Plan> plan_for(const Block& block, std::size_t process, bool by_points) {
  const std::vector<Term>& left = block.rows.terms();
  const std::vector<Term>& right = block.columns != nullptr ? block.columns->terms() : left;
  const std::size_t inputs = left.front().orders.size();
  Plan plan{&block.prior.processes[process], std::vector<std::vector<Link>>(by_points ? inputs : 1), {}};
  // A stationary kernel's derivative by x' is minus that by x, which halves the variables.
  const bool folds = plan.kernel->is_stationary();
  std::vector<Orders> wanted;
  for (std::size_t list = 0; list < plan.links.size(); ++list) {
    for (std::size_t a = 0; a < left.size(); ++a) {
      for (std::size_t b = 0; b < right.size(); ++b) {
        if (left[a].process != process || right[b].process != process) continue;
        Orders orders = left[a].orders;
        orders.resize(2 * inputs);
        double factor = 1;
        for (std::size_t d = 0; d < inputs; ++d) {
          const int order = right[b].orders[d] + (by_points && d == list ? 1 : 0);
          orders[folds ? d : inputs + d] += order;
          if (folds && order % 2 == 1) factor = -factor;
        }
        for (const int order : orders) {
          for (int k = 2; k <= order; ++k) factor *= k;
        }
        const double both =
            left[a].coefficient.number().value_or(missing) * right[b].coefficient.number().value_or(missing);
        plan.links[list].push_back(
            {static_cast<Index>(a), static_cast<Index>(b), wanted.size(), factor, factor * both});
        wanted.push_back(orders);
      }
    }
  }
  if (wanted.empty()) return std::nullopt;
  plan.monomials.emplace(wanted);
  for (std::vector<Link>& list : plan.links) {
    for (Link& link : list) link.monomial = plan.monomials->find(wanted[link.monomial]);
  }
  return plan;
}

/// A run of rows in one column, with the jet of one process's kernel there.
struct Tile {
  const Block& block;
  const Plan& plan;
  Jets& jets;
  const Varied& kernel;
  Index top;
  Index column;
  std::size_t thread;

  [[nodiscard]] const Sites& columns() const { return block.columns != nullptr ? *block.columns : block.rows; }

  /// sum += a link's part of the covariance, with these columns of the sites' values as the two coefficients.
  void add(Lanes& sum, const Link& link, Jet jet, Index row_value, Index column_value) const {
    if (jet[link.monomial] == nullptr) return;
    const double* left = &block.rows.values(top, row_value);
    if (block.columns != nullptr)
      return jets.accumulate(sum, link.factor * block.columns->values(column, column_value), jet[link.monomial], left);
    Lanes both = nullptr;
    jets.accumulate(both, 1, left, &block.rows.values(top, column_value));
    jets.accumulate(sum, link.factor, jet[link.monomial], both);
  }

  /// The covariance, as a factor and lanes, which are null if it is zero.
  [[nodiscard]] std::pair<double, const double*> combine(Jet jet, std::size_t list = 0) const {
    const std::vector<Link>& links = plan.links[list];
    if (links.size() == 1 && !std::isnan(links[0].constant)) return {links[0].constant, jet[links[0].monomial]};
    Lanes sum = nullptr;
    for (const Link& link : links) add(sum, link, jet, link.row_term, link.column_term);
    return {1, sum};
  }

  /// The slope by a parameter through the coefficients of the rows, or of the columns.
  [[nodiscard]] const double* through_coefficients(std::size_t parameter, bool of_rows) const {
    Lanes sum = nullptr;
    for (const auto& slope : (of_rows ? block.rows : columns()).functional->slopes) {
      for (const Link& link : plan.links[0]) {
        if (slope.parameter == parameter && slope.formula == (of_rows ? link.row_term : link.column_term))
          add(sum, link, kernel.value, of_rows ? slope.column : link.row_term,
              of_rows ? link.column_term : slope.column);
      }
    }
    return sum;
  }
};

enum class Wanted : std::uint8_t { values, slopes, point_slopes };

/// Visits the tiles of each process in turn. A column belongs to one thread.
void for_each_tile(const Block& block, Wanted wanted, const std::function<void(const Tile&)>& visit) {
  const Index rows = block.rows.size();
  const Index columns = block.columns != nullptr ? block.columns->size() : 1;
  if (rows == 0 || columns == 0) return;
  const std::size_t inputs = block.rows.terms().front().orders.size();
  for (std::size_t process = 0; process < block.prior.processes.size(); ++process) {
    const std::optional<Plan> plan = plan_for(block, process, wanted == Wanted::point_slopes);
    if (!plan) continue;
    const auto monomials = static_cast<Index>(plan->monomials->size());
    const Index height = monomials > 12 ? 128 : 256;  // so that a tile's lanes stay in the cache
    const Index threads =
        rows * columns * monomials < parallel_work ? 1 : std::min<Index>(columns, static_cast<Index>(thread_count()));
    parallel_ranges(threads, 1, [&](Range range) {
      thread_local Jets jets;
      std::vector<double> other(inputs);
      for (Index first = 0; first < rows; first += height) {
        const Index end = std::min(rows, first + height);
        for (auto j = static_cast<Index>(range.begin); j < (block.is_symmetric() ? end : columns); j += threads) {
          const Index top = block.is_symmetric() ? std::max(first, j) : first;
          for (std::size_t d = 0; d < inputs && block.columns != nullptr; ++d)
            other[d] = block.columns->points(j, static_cast<Index>(d));
          const Pairs pairs{block.rows.points.data() + top, static_cast<std::size_t>(rows),
                            block.columns != nullptr ? other.data() : nullptr, inputs};
          jets.begin(*plan->monomials, end - top, wanted == Wanted::slopes);
          visit(
              {block, *plan, jets, evaluate(*plan->kernel, block.prior.parameters, pairs, jets), top, j, range.begin});
        }
      }
    });
  }
}

/// The parameters that are not fixed among those of the terms' coefficients.
std::vector<std::size_t> coefficient_parameters(const Block& block) {
  std::vector<std::size_t> list;
  for (const Sites* sites : {&block.rows, block.columns}) {
    if (sites == nullptr) continue;
    for (const auto& [formula, parameter, column] : sites->functional->slopes) {
      const bool counts = formula < sites->functional->offset_formula() && !block.prior.parameters[parameter].fixed;
      if (counts && std::ranges::count(list, parameter) == 0) list.push_back(parameter);
    }
  }
  return list;
}

}  // namespace

void fill_by_pairs(const Block& block, View out) {
  const std::vector<Term>& others = block.columns != nullptr ? block.columns->terms() : block.rows.terms();
  std::size_t first_shared = SIZE_MAX;
  for (const Term& term : block.rows.terms()) {
    if (std::ranges::count(others, term.process, &Term::process) > 0)
      first_shared = std::min(first_shared, term.process);
  }
  for (std::size_t j = 0; j < out.columns && first_shared == SIZE_MAX; ++j) std::fill_n(&out(0, j), out.rows, 0.0);
  for_each_tile(block, Wanted::values, [&](const Tile& tile) {
    const auto [factor, lanes] = tile.combine(tile.kernel.value);
    double* place = &out(tile.top, tile.column);
    if (tile.plan.kernel != &block.prior.processes[first_shared]) {
      if (lanes != nullptr) tile.jets.accumulate(place, factor, lanes);
    } else if (lanes != nullptr) {
      tile.jets.each([place, weight = factor, values = lanes](std::size_t i) { place[i] = weight * values[i]; });
    } else {
      std::fill_n(place, tile.jets.count(), 0.0);
    }
  });
}

void add_slopes_by_pairs(const Block& block, const SlopeSums& sums) {
  const auto parameters = static_cast<Index>(block.prior.parameters.size());
  const std::vector<std::size_t> in_coefficients = coefficient_parameters(block);
  const Index line = static_cast<Index>(round_up(parameters, 16)) + 16;  // no two threads share a cache line
  Matrix gradients = Matrix::Zero(line, static_cast<Index>(thread_count()));
  std::vector<Matrix> row_products(thread_count());
  for_each_tile(block, Wanted::slopes, [&](const Tile& tile) {
    Matrix& products = row_products[tile.thread];
    if (sums.column_values != nullptr && products.size() == 0) products.setZero(block.rows.size(), parameters);
    const bool on_diagonal = block.is_symmetric() && tile.top == tile.column;
    const auto take = [&](std::size_t parameter, double factor, const double* slope, bool for_rows, bool for_columns) {
      if (slope == nullptr) return;
      const std::size_t count = tile.jets.count();
      if (sums.weights.data != nullptr) {
        const double* weights = &sums.weights(tile.top, tile.column);
        gradients(static_cast<Index>(parameter), static_cast<Index>(tile.thread)) +=
            factor * (numeric::short_dot(weights, slope, count) - (on_diagonal ? weights[0] * slope[0] / 2 : 0));
      }
      if (sums.column_values != nullptr && for_rows) {
        Lanes place = &products(tile.top, static_cast<Index>(parameter));
        tile.jets.accumulate(place, factor * sums.column_values[tile.column], slope);
      }
      if (sums.row_values != nullptr && for_columns) {
        const double* values = sums.row_values + tile.top;
        sums.column_products(tile.column, parameter) +=
            factor * (numeric::short_dot(values, slope, count) - (on_diagonal ? values[0] * slope[0] : 0));
      }
    };
    for (const Slope& slope : tile.kernel.slopes) {
      const auto [factor, lanes] = tile.combine(slope.jet);
      take(slope.parameter, slope.factor * factor, lanes, true, true);
    }
    for (const std::size_t parameter : in_coefficients) {
      take(parameter, 1, tile.through_coefficients(parameter, true), true, !sums.is_one_sided);
      take(parameter, 1, tile.through_coefficients(parameter, false), !sums.is_one_sided, true);
    }
  });
  for (Index p = 0; p < parameters; ++p) {
    if (sums.gradient != nullptr) sums.gradient[p] += gradients.row(p).sum();
    for (const Matrix& products : row_products) {
      if (products.size() > 0) Eigen::Map<Vector>(&sums.row_products(0, p), products.rows()) += products.col(p);
    }
  }
}

void add_point_slopes(const Prior& prior, const Sites& rows, const Sites& columns, ConstView weights, View out) {
  const std::optional<Sites> copy = &rows == &columns ? std::optional(columns) : std::nullopt;  // all pairs count
  for_each_tile({prior, rows, copy ? &*copy : &columns}, Wanted::point_slopes, [&](const Tile& tile) {
    for (std::size_t d = 0; d < tile.plan.links.size(); ++d) {
      const auto [factor, lanes] = tile.combine(tile.kernel.value, d);
      if (lanes != nullptr)
        out(tile.column, d) += factor * numeric::short_dot(&weights(tile.top, tile.column), lanes, tile.jets.count());
    }
  });
}

}  // namespace backsolve::gp
