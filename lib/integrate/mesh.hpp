#pragma once

#include <backsolve/equation/problem.hpp>
#include <backsolve/numeric/matrix.hpp>

#include <array>

namespace backsolve::integrate {

/// Weights on a few nodes.
struct Stencil {
  std::vector<Index> nodes;
  std::vector<double> weights;
};

/// Nodes on a line or a box, x running fastest, with polynomial interpolation of high order between them. Towards a
/// wall the nodes crowd as Chebyshev's do, over about one stencil, which keeps the one-sided formulas there stable.
class Mesh {
 public:
  /// A stencil has `width` nodes on each axis. Without axes there is one node.
  Mesh(std::vector<equation::CoordinateRange> ranges, Index count, Index width);

  [[nodiscard]] const Matrix& nodes() const { return nodes_; }
  /// For a derivative at a point.
  [[nodiscard]] Stencil stencil(const Eigen::RowVectorXd& point, std::array<int, 2> orders = {}) const;
  /// (positions, nodes of one axis): the weights that interpolate along it.
  [[nodiscard]] Matrix interpolation(std::size_t axis, const std::vector<double>& positions) const;
  /// How many nodes lie between one and an end of an axis.
  [[nodiscard]] Index depth(Index node, std::size_t axis, bool is_high) const;
  /// A place for each node such that neighbours stay near each other, also across the ends of a period.
  [[nodiscard]] Index band_position(Index node) const;

 private:
  [[nodiscard]] Stencil line_stencil(std::size_t axis, double position, int order) const;

  std::vector<equation::CoordinateRange> ranges_;
  Index count_;
  Index width_;
  std::vector<std::vector<double>> lines_;
  Matrix nodes_;
};

}  // namespace backsolve::integrate
