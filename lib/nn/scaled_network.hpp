#pragma once

#include <backsolve/core/number.hpp>
#include <backsolve/nn/perceptron.hpp>

namespace backsolve::nn {

/// An input is mapped from its range to [-1, 1]. A periodic one enters as its cosine and sine.
struct InputRange : Interval {
  bool periodic = false;
  /// If finite, it lies below the range, and the map is of the logarithm of the distance from it.
  double origin = -infinity;

  [[nodiscard]] bool is_logarithmic() const { return origin > -infinity; }
  /// The mean slope of the mapped input, or of the angle.
  [[nodiscard]] double rate() const { return (periodic ? 2 * pi : 2) / width(); }
  /// How far a value is along the range, from 0 to 1, as the network sees it; and the inverse.
  [[nodiscard]] double share_of(double value) const;
  [[nodiscard]] double value_at(double share) const;
  /// The slope of `value_at`, over the width.
  [[nodiscard]] double stretch_at(double value) const;
};

/// A perceptron between physical units: an output is offset + scale · the last layer's value.
struct ScaledNetwork {
  /// The weights and offsets start at zero, and the scales at one.
  ScaledNetwork(std::vector<InputRange> input_ranges, std::vector<Index> hidden, Index outputs);

  [[nodiscard]] std::vector<Index> hidden() const { return {layers.widths().begin() + 1, layers.widths().end() - 1}; }
  [[nodiscard]] Index size() const { return layers.weights.size(); }

  /// Glorot's weights, but each unit of the first layer switches at a random place within the ranges, and the more
  /// sharply the more units there are to share them. The outputs start near their offsets.
  void randomise(Random& random);

  // These leave the function as it is.

  /// Adds random units, which nothing reads yet.
  void widen(Index width, Random& random);
  /// For an input that is not periodic.
  void remap(std::size_t input, const Interval& range);

  std::vector<InputRange> inputs;
  Vector offsets;
  Vector scales;
  Perceptron layers;
};

}  // namespace backsolve::nn
