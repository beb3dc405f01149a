#pragma once

#include <backsolve/gp/search.hpp>
#include <backsolve/integrate/region.hpp>
#include <backsolve/physics/snapshots.hpp>

#include <numeric>

namespace backsolve::physics {

/// Readings through a plain Gaussian process, with no equation.
class Smoother {
 public:
  /// The readings' coordinates are called `inputs`. Where there are more than `most`, a random share is used.
  Smoother(const Readings& readings, const Names& inputs, const gp::SearchOptions& options, Index most = 400);

  /// The mean of a derivative.
  [[nodiscard]] Vector at(const gp::Orders& orders, const Matrix& points) const;

  gp::Data data;
  gp::Trained trained;
  double error;  ///< Of leaving one out.

 private:
  std::shared_ptr<const gp::Posterior> posterior_;
};

/// x, or x and y.
Names space_names(std::size_t dimensions);

/// `base` on the region's bounded axes, times a periodic kernel of the right period on the others.
gp::SearchOptions kernel_in(const integrate::Region& region, const std::string& base);

/// Readings as rows of a channel. Their `_std` is the noise if `is_absolute`, and else only weighs them.
gp::Batch batch_of(const Readings& readings, std::size_t channel, bool is_absolute);

}  // namespace backsolve::physics
