#pragma once

#include <backsolve/inverse/gaussian_model.hpp>

namespace backsolve::inverse {

/// A stored matrix and a prior along its columns, with the basis V in which both are diagonal: VᵀHᵀH V = diag(data) and
/// VᵀDᵀD V = diag(prior). Every weight and every right side then costs a product with V.
struct Diagonalised {
  Diagonalised(const Array& values, Derivative kind, Extent unknowns);

  Array matrix;
  Derivative derivative;
  Extent frame;
  double usual_weight;  ///< The one at which both have the same trace.
  Matrix basis;
  Vector data;
  Vector prior;
};

/// The exact posterior under a stored matrix. Its scales are the likeliest.
class MatrixModel final : public GaussianModel<double> {
 public:
  explicit MatrixModel(std::shared_ptr<const Diagonalised> problem);

  void precondition(std::span<const double> r, std::span<double> z) const override;
  void draw_preconditioned(const Random& random, std::span<double> z) const override;
  Scales estimate(std::span<const double> g, const KnownScales& known, const Random& random,
                  std::span<double> f) override;
  Exactness variances(const Random& random, std::span<double> diagonal) override;

 private:
  void adapt() override;
  /// Vᵀx, and V c.
  [[nodiscard]] Vector analyse(std::span<const double> x) const;
  void synthesise(const Vector& coefficients, std::span<double> x) const;

  std::shared_ptr<const Diagonalised> problem_;
  Vector gains_;
};

}  // namespace backsolve::inverse
