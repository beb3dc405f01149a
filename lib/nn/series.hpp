#pragma once

#include <backsolve/core/text.hpp>

#include <vector>

namespace backsolve::nn {

/// The terms of a Taylor series in several variables that some derivatives need, and the rules to combine them.
///
/// A term has a letter for each derivative, in order, with 'a' for the first variable. Its coefficient is the
/// derivative over its `factorial`, so a product of series is a convolution of coefficients.
class Series {
 public:
  /// These terms and all that divide them, the lower orders first.
  explicit Series(const Names& wanted);

  [[nodiscard]] const Names& terms() const { return terms_; }
  [[nodiscard]] std::size_t size() const { return terms_.size(); }
  [[nodiscard]] static double factorial(const std::string& term);

  /// A term of a result is Σ factor · a[left] · b[right].
  struct Product {
    std::size_t left;
    std::size_t right;
    double factor;
  };
  using Rule = std::vector<std::vector<Product>>;

  Rule chain;                  ///< f(z), from z and the lower terms of f'(z). The constant term has none.
  Rule squares;                ///< -y², from y and y.
  Rule adjoint;                ///< The slopes by z, from those by the product z·s, and s.
  std::vector<Product> inner;  ///< The sum of the products of like terms.

 private:
  Names terms_;
};

}  // namespace backsolve::nn
