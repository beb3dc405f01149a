#pragma once

#include <backsolve/core/random.hpp>
#include <backsolve/numeric/matrix.hpp>

namespace backsolve::nn {

/// Dense layers with tanh between them. Points are rows: a layer is z = a W + b.
class Perceptron {
 public:
  /// `widths` runs from the inputs to the outputs. The weights start at zero.
  explicit Perceptron(std::vector<Index> widths);

  [[nodiscard]] const std::vector<Index>& widths() const { return widths_; }
  [[nodiscard]] std::size_t layers() const { return widths_.size() - 1; }

  /// A layer's part of `weights`, or of a gradient: W, with b as its last row.
  [[nodiscard]] Eigen::Map<Matrix> layer(std::size_t index, Vector& all) const;
  [[nodiscard]] Eigen::Map<const Matrix> layer(std::size_t index) const;

  /// Glorot's normal weights, and no biases.
  void initialise(Random& random);

  /// The values of every layer, from the inputs to the outputs.
  using Activations = std::vector<Matrix>;
  [[nodiscard]] Activations forward(const Matrix& points) const;

  struct Slopes {
    Vector weights;
    Matrix points;
  };
  /// The slopes of a loss, from those by the outputs.
  [[nodiscard]] Slopes backward(const Activations& activations, Matrix by_outputs) const;

  Vector weights;

 private:
  std::vector<Index> widths_;
  std::vector<Index> starts_;
};

/// `8,8`: the widths of hidden layers.
std::vector<Index> parse_widths(const std::string& text);

}  // namespace backsolve::nn
