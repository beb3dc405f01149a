#pragma once

#include <backsolve/learned/options.hpp>

namespace backsolve::learned {

/// The training set as (item, value), read on demand, in units in which g = H f + noise.
struct Pairs {
  Variable data;
  std::optional<Variable> truth;
  std::optional<Variable> labels;
  bool is_made = false;
  double unit = 1;                         ///< Of a difference in the input's own units.
  std::optional<ExcessRadiance> radiance;  ///< Of the infrared chain.

  [[nodiscard]] std::size_t count() const { return data.rows(); }
};

/// Settles the problem's operator, shapes and units, and fails unless data and truth fit them.
Pairs open_pairs(const TrainOptions& options, Problem& problem, Report& report);

/// Sparse f with the problem's operator and noise, of which there are as many as any training needs.
Pairs make_pairs(const TrainOptions& options, const Problem& problem, Report& report);

/// The pairs in chunks, of which some, evenly spread, are held out.
struct Split {
  Split(const Pairs& pairs, const Problem& problem, std::optional<double> share);

  struct Chunk {
    std::size_t first;
    std::size_t count;
  };
  std::vector<Chunk> training;
  std::vector<Chunk> held_out;
  std::size_t held_count = 0;

  /// The rows of some chunks from all over the training set, with about so many values of f.
  [[nodiscard]] Array sample(const Variable& variable, std::size_t values) const;

 private:
  std::size_t item_size_;
};

}  // namespace backsolve::learned
