#include <backsolve/integrate/discretisation.hpp>
#include <backsolve/integrate/mesh.hpp>

namespace backsolve::integrate {
namespace {

/// The derivative at zero of each Lagrange polynomial on these places, by multiplying out its first terms.
std::vector<double> lagrange_weights(const std::vector<double>& places, int order) {
  std::vector<double> weights;
  std::vector<double> terms(order + 1);
  for (const double own : places) {
    std::ranges::fill(terms, 0);
    terms[0] = std::tgamma(order + 1);
    for (const double other : places) {
      for (int k = order; k >= 0 && other != own; --k)
        terms[k] = ((k > 0 ? terms[k - 1] : 0) - other * terms[k]) / (own - other);
    }
    weights.push_back(terms[order]);
  }
  return weights;
}

}  // namespace

Mesh::Mesh(std::vector<equation::CoordinateRange> ranges, Index count, Index width)
    : ranges_(std::move(ranges)), count_(count), width_(std::min(width, count)) {
  // The map of Kosloff and Tal-Ezer, from Chebyshev's nodes towards even ones.
  const double evenness = 1 / std::cosh(1.5 * static_cast<double>(width_) / static_cast<double>(count));
  for (const equation::CoordinateRange& range : ranges_) {
    std::vector<double>& line = lines_.emplace_back(count);
    for (Index i = 0; i < count; ++i) {
      const double crowded =
          std::asin(evenness * std::sin(pi * (static_cast<double>(i) / static_cast<double>(count - 1) - 0.5))) /
          std::asin(evenness);
      line[i] = std::lerp(range.low, range.high,
                          range.periodic ? static_cast<double>(i) / static_cast<double>(count) : (1 + crowded) / 2);
    }
  }
  nodes_ = Discretisation::grid_points(lines_);
}

Stencil Mesh::line_stencil(std::size_t axis, double position, int order) const {
  const equation::CoordinateRange& range = ranges_[axis];
  const std::vector<double>& line = lines_[axis];
  if (range.periodic) position -= range.width() * std::floor((position - range.low) / range.width());
  Index nearest = std::min<Index>(std::ranges::lower_bound(line, position) - line.begin(), count_ - 1);
  if (nearest > 0 && position - line[nearest - 1] < line[nearest] - position) --nearest;
  if (order == 0 && position == line[nearest]) return {{nearest}, {1}};
  const Index first =
      range.periodic ? nearest - width_ / 2 : std::clamp<Index>(nearest - width_ / 2, 0, count_ - width_);
  Stencil stencil;
  std::vector<double> places;
  for (Index i = first; i < first + width_; ++i) {
    stencil.nodes.push_back((i + count_) % count_);
    places.push_back(line[stencil.nodes.back()] - position +
                     (i < 0         ? -range.width()
                      : i >= count_ ? range.width()
                                    : 0));
  }
  stencil.weights = lagrange_weights(places, order);
  return stencil;
}

Matrix Mesh::interpolation(std::size_t axis, const std::vector<double>& positions) const {
  Matrix all = Matrix::Zero(std::ssize(positions), count_);
  for (Index i = 0; i < all.rows(); ++i) {
    const auto [near, weights] = line_stencil(axis, positions[i], 0);
    for (std::size_t n = 0; n < near.size(); ++n) all(i, near[n]) += weights[n];
  }
  return all;
}

Stencil Mesh::stencil(const Eigen::RowVectorXd& point, std::array<int, 2> orders) const {
  if (ranges_.empty()) return {{0}, {1}};
  Stencil along_x = line_stencil(0, point[0], orders[0]);
  if (ranges_.size() == 1) return along_x;
  const Stencil along_y = line_stencil(1, point[1], orders[1]);
  Stencil both;
  for (std::size_t j = 0; j < along_y.nodes.size(); ++j) {
    for (std::size_t i = 0; i < along_x.nodes.size(); ++i) {
      both.nodes.push_back(along_y.nodes[j] * count_ + along_x.nodes[i]);
      both.weights.push_back(along_y.weights[j] * along_x.weights[i]);
    }
  }
  return both;
}

Index Mesh::depth(Index node, std::size_t axis, bool is_high) const {
  const Index index = axis == 0 ? node % count_ : node / count_;
  return is_high ? count_ - 1 - index : index;
}

Index Mesh::band_position(Index node) const {
  if (ranges_.empty()) return 0;
  // The last axis sets the band. If it is periodic, it is walked from both ends in turn.
  const Index stride = ranges_.size() == 1 ? 1 : count_;
  const Index last = node / stride;
  return (!ranges_.back().periodic ? last
          : 2 * last < count_      ? 2 * last
                                   : 2 * (count_ - last) - 1) *
             stride +
         node % stride;
}

}  // namespace backsolve::integrate
