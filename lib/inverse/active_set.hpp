#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace backsolve::inverse {

/// Minimises ½ xᵀQx − cᵀx over x >= 0, exactly, by the method of Lawson and Hanson. The Cholesky factor of the
/// positive variables' part of Q is updated as they come and go, and kept when variables are added or c changes.
class ActiveSet {
 public:
  /// Adds a variable at zero. `products` is its row of Q, up to and including the diagonal.
  void add(std::span<const double> products);

  /// A variable enters while its slope is above `tolerance`.
  void solve(std::span<const double> linear, double tolerance);

  /// Forgets the variables at zero; returns the old positions of the others, in order.
  std::vector<std::size_t> drop_zeros();

  [[nodiscard]] const std::vector<double>& solution() const { return solution_; }

 private:
  void enter(std::size_t variable);
  void leave(std::size_t position);
  [[nodiscard]] std::vector<double> unconstrained(std::span<const double> linear) const;
  /// Moves towards the minimum over the positive variables, dropping those that reach zero on the way.
  void descend(std::span<const double> linear);

  std::vector<std::vector<double>> gram_;
  std::vector<double> solution_;
  std::vector<std::size_t> positive_;
  std::vector<std::vector<double>> factor_;  // the rows of the lower triangle
};

}  // namespace backsolve::inverse
