#pragma once

#include <backsolve/core/dataset.hpp>
#include <backsolve/core/report.hpp>

#include <functional>
#include <span>

namespace backsolve::restore {

/// How the solution of one frame, sample or frequency went.
struct Outcome {
  std::vector<std::pair<std::string, double>> figures;  ///< The summary gives the range of each over all items.
  Names remarks = {};                                   ///< Each is said once.
  Names doubts = {};

  void add(const Outcome& more);
  /// NaN if there is none.
  [[nodiscard]] double figure(const std::string& name) const;
};

/// Solves item `index` from its data `g`, and fills the arrays of its job.
using ItemSolver = std::function<Outcome(std::size_t index, const Array& g, std::span<const Array> results)>;

/// An estimator, set up for one operator.
struct ItemJob {
  std::string title;
  Type type;
  std::function<ItemSolver()> make_solver;  ///< One is made for each thread.
  /// Each item has f. It may also have a standard deviation, and then samples.
  bool has_std = false;
  std::size_t samples = 0;
  Names stored = {};  ///< Figures that become variables.
};

struct Solutions {
  std::vector<Variable> arrays;   ///< f, its standard deviation and its samples, each as (item, values).
  std::vector<Variable> figures;  ///< (item)
};

/// The solutions, of `size` values each, for the rows of `data`. Threads take an item each where there are enough.
Solutions solve_items(const Variable& data, std::size_t size, const ItemJob& job, Report& report);

/// Makes `result` hold the solutions, with f as `like` is but for its type and values. Its first `item_rank` axes, none
/// or one, count the items.
void put_solutions(const Solutions& solutions, const Variable& like, std::size_t item_rank, Dataset& result);

}  // namespace backsolve::restore
