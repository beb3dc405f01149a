#pragma once

#include <backsolve/core/random.hpp>
#include <backsolve/numeric/matrix.hpp>

namespace backsolve::gp {

/// Observations of one channel. A row's noise variance is `known`, plus the channel's where `learned` is 1.
struct Batch {
  std::size_t channel = 0;
  Matrix points;  ///< (rows, inputs and known columns)
  Vector values;
  Vector known;
  Vector learned;
  /// (rows, any): directions along which the values may move with a standard normal factor. They integrate a mean or a
  /// ρ out of the likelihood, so that a few rows cannot be explained away by them.
  Matrix vague = {};
  /// Rows that are all alike, as of an equation without a source or a boundary at rest, say what the fields are and are
  /// no sample of them: the likeliest process would be one that never moves. The likelihood is conditional on them.
  bool is_given = false;

  [[nodiscard]] Index size() const { return values.size(); }
  [[nodiscard]] Vector variances(double noise) const { return known + noise * noise * learned; }
  [[nodiscard]] Batch rows(const std::vector<Index>& indices) const;
  [[nodiscard]] Batch rows(Index first, Index count) const;
  void append(const Batch& more);
};

/// At most one batch for each channel, and none that is empty.
using Data = std::vector<Batch>;

Index total_size(const Data& data);
const Batch* find_batch(const Data& data, std::size_t channel);

/// The first rows of each batch, `count` in all, shared as evenly as their sizes allow.
Data first_rows(const Data& data, Index count);

/// Reorders rows that are in random order. In few dimensions every second one then comes from a few tight clusters, so
/// that the first rows show the finest scale of the data as well as its whole extent.
Batch with_clusters_first(const Batch& batch, Index inputs);

/// Rows that are alike in inputs and value are one measurement copied, which would pass for the absence of noise. They
/// count once, unless other values at the same place, or many of them beside such places, show that they are rounded
/// replicates.
Batch without_copies(const Batch& batch);

}  // namespace backsolve::gp
