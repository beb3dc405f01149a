#pragma once

#include <backsolve/gp/functional.hpp>
#include <backsolve/gp/kernel.hpp>

namespace backsolve::gp {

using View = numeric::MatrixView<double>;
using ConstView = numeric::MatrixView<const double>;

/// Independent Gaussian processes of zero mean over the same inputs.
struct Prior {
  Parameters parameters;
  std::vector<Kernel> processes;
  /// With fractional operators, each process is a sum of waves, whose phases count from here; otherwise it is empty.
  std::vector<double> wave_origin;
};

/// Sums over the slope K' of a block of the covariance by each parameter that is not fixed. No slope is ever stored.
/// The matrices are stored by columns, and any may be left out.
struct SlopeSums {
  ConstView weights = {};  ///< gradient += Σ weights ∘ K'
  double* gradient = nullptr;
  const double* column_values = nullptr;  ///< row_products (rows, parameters) += K' column_values
  View row_products = {};
  const double* row_values = nullptr;  ///< column_products (columns, parameters) += K'ᵀ row_values
  View column_products = {};
  /// In the products, a parameter of the functionals then acts only on the side that is not summed over. With α as the
  /// values, that is the slope of the prediction while the processes are held at their posterior mean.
  bool is_one_sided = false;
};

/// The covariance between functionals of the processes. Where `rows` and `columns` are the same object, only the lower
/// triangle is written or read; the diagonal then counts half in the gradient, and once in the two products together.
void fill_covariance(const Prior& prior, const Sites& rows, const Sites& columns, View out);
void add_slopes(const Prior& prior, const Sites& rows, const Sites& columns, const SlopeSums& sums);

/// The diagonal alone, and gradient += Σ weights ∘ its slope.
Vector variances(const Prior& prior, const Sites& sites);
void add_variance_slopes(const Prior& prior, const Sites& sites, const Vector& weights, Vector& gradient);

/// out (columns, inputs) += the slope of Σ weights ∘ K by the points of `columns`, whose coefficients must be constant.
void add_point_slopes(const Prior& prior, const Sites& rows, const Sites& columns, ConstView weights, View out);

// The same over lists of sites, one after the other.

/// The lower triangle of the covariance of all with all.
void fill_joint_covariance(const Prior& prior, SiteList list, View out);
/// gradient += ½ Σ weights ∘ K', from the lower triangle of the weights, and products += K' values, if there are any.
void add_joint_slopes(const Prior& prior, SiteList list, ConstView weights, Vector& gradient,
                      const double* values = nullptr, View products = {}, bool is_one_sided = false);
/// (rows, all of the columns)
Matrix cross_covariance(const Prior& prior, const Sites& rows, SiteList columns);

/// How many length scales apart two points may lie in a sum of waves over so many inputs.
double wave_reach(std::size_t inputs);

}  // namespace backsolve::gp
