#pragma once

#include <backsolve/gp/inducing.hpp>
#include <backsolve/gp/training.hpp>

namespace backsolve::gp {

/// The variational bound on the negative log likelihood of a parametric process (Titsias): that of the rows under
/// ΦΦᵀ + Λ, plus half the variance that Z leaves, in units of the noise. Unlike the talk's objective it depends on the
/// noise, and so can learn it.
class Bound {
 public:
  /// Every row must have some noise.
  Bound(const Data& data, Index inducing);

  /// With slopes by all parameters; those by Z go to `by_points`.
  numeric::Expansion operator()(const Model& model, const InducingPoints& inducing, Matrix& by_points);

 private:
  Data batches_;
  std::vector<Matrix> features_;
};

/// Fewer rows than this leave a level of fidelity as the exact fit had it.
inline constexpr Index scarce_rows = 100;

/// Trains the free parameters of a fit to fewer rows on the bound, and Z with them if `moves_points`.
void train_on_bound(Trained& trained, InducingPoints& inducing, const Data& data, bool moves_points, Report& report);

}  // namespace backsolve::gp
