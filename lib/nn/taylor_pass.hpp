#pragma once

#include <backsolve/core/memory.hpp>
#include <backsolve/nn/scaled_network.hpp>
#include <backsolve/nn/series.hpp>

#include <span>

namespace backsolve::nn {

/// The points that pass through a network together, side by side in the vector registers.
inline constexpr std::size_t batch_size = 32;

/// A network's outputs and their derivatives at one batch of points, and the slopes of those by its weights.
///
/// Taylor series in the inputs are carried forward through the layers, and one sweep back gives each point's row of a
/// Jacobian. It is one thread's work space; the network and the series must outlive the calls that follow `forward`.
class TaylorPass {
 public:
  /// `inputs` has `batch_size` values for each of the network's, in physical units.
  void forward(const ScaledNetwork& network, const Series& series, std::span<const double* const> inputs);
  /// One derivative of one output.
  void read(Index output, std::size_t term, double* values) const;

  /// Each point's quantity is a sum of its derivatives, which `add_seed` gives with their factors.
  void clear_seeds();
  void add_seed(Index output, std::size_t term, const double* factors);

  /// rows (batch_size, weights), stored by columns, += the slopes of each point's quantity. If it has a single row,
  /// that takes their sum.
  void add_slopes(numeric::MatrixView<double> rows);

 private:
  /// The series of one unit is (term, point).
  [[nodiscard]] std::size_t unit_size() const { return series_->size() * batch_size; }
  [[nodiscard]] double output_factor(Index output, std::size_t term) const;
  void encode(std::span<const double* const> inputs);

  const ScaledNetwork* network_ = nullptr;
  const Series* series_ = nullptr;
  std::vector<Buffer<double>> values_;  // what enters each layer, with a last unit of ones; then the outputs
  std::vector<Buffer<double>> slopes_;  // of tanh, after each hidden layer
  Buffer<double> sums_;                 // before tanh; on the way back, the slopes by them
  Buffer<double> spare_;
};

}  // namespace backsolve::nn
