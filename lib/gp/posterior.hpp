#pragma once

#include <backsolve/gp/inducing.hpp>
#include <backsolve/gp/likelihood.hpp>

namespace backsolve::gp {

struct Marginals {
  Vector mean;
  Vector variance;  ///< Never negative.
};

/// What is not known of the parameters, and how that widens a prediction.
struct ParameterErrors {
  /// (parameters, any): R, where RRᵀ is the covariance of their positions. It is carried into a prediction to first
  /// order.
  Matrix root = {};
  /// Parameters fitted to N rows make those rows look better than new ones. Variances grow by N/(N - P), for P of them.
  double inflation = 1;
};

/// The processes, given exact data or a summary.
class Posterior {
 public:
  Posterior(Model model, const Data& data, ParameterErrors errors = {}, double jitter = 0);
  Posterior(Model model, const Summary& summary, double inflation);

  /// Of an exact model.
  [[nodiscard]] Vector mean(const Functional& functional, const Matrix& points) const;
  [[nodiscard]] Marginals marginals(const Functional& functional, const Matrix& points) const;

  /// The mean of all the sites in turn, and their covariance. If the first of the data's values are themselves
  /// uncertain, by `data_root` times standard normal numbers, that is carried along.
  [[nodiscard]] std::pair<Vector, Matrix> joint(SiteList list, const Matrix& data_root = {}) const;

  [[nodiscard]] const Model& model() const { return model_; }

 private:
  /// The covariance is the prior's, less `explained` times its transpose, plus the same of `added`.
  struct Projection {
    Vector mean;
    Matrix explained;
    Matrix added;
  };
  [[nodiscard]] Projection project(const Sites& sites) const;

  Model model_;
  Factored exact_;
  ParameterErrors errors_;
  Matrix shifts_;  // L⁻¹ (K'α + offset') times the error root: how the parameters' errors move the weights
  std::optional<InducingBasis> basis_;
  Matrix inverse_root_;  // the inverse of the factor of w's precision
  Vector mean_;          // of w
};

}  // namespace backsolve::gp
