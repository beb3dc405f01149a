#pragma once

#include <backsolve/nn/budget.hpp>
#include <backsolve/numeric/least_squares.hpp>
#include <backsolve/pinn/formulas.hpp>

namespace backsolve::pinn {

/// The residuals weights · (formulas − targets) at some points. Both are (points, formulas).
struct Rows {
  const Formulas* formulas = nullptr;
  Matrix points;
  Matrix weights;
  Matrix targets;
  bool in_the_mean = false;  ///< Each formula's residuals all become their mean.
};

/// Rows as a function of a solution's variables, with no decay and no bounds.
class Loss final : public numeric::LeastSquares {
 public:
  Loss(Solution start, std::vector<Rows> rows, nn::Budget& budget);

  [[nodiscard]] Vector residuals(const Vector& x) override;
  [[nodiscard]] Vector pull_back(const Vector& x, const Vector& w) override;
  bool add_gram(const Vector& x, numeric::UpperMatrix& sum) override;

  [[nodiscard]] Index size() const { return starts_.back(); }
  [[nodiscard]] Index start_of(std::size_t group) const { return starts_[group]; }
  /// The part (points, formulas) of the residuals that one group of rows gives.
  [[nodiscard]] Eigen::Map<Matrix> part(std::size_t group, Vector& residuals) const;

 private:
  struct Piece {
    std::size_t group;
    Index first;
    Index count;
  };
  /// Calls `body(piece, batch, thread)` on all threads, once the batch has run.
  template <class Body>
  void for_each(std::span<const Piece> pieces, bool with_slopes, const Body& body);

  Solution solution_;
  std::vector<Rows> rows_;
  std::vector<Index> starts_;
  std::vector<Piece> pieces_;
  double pass_operations_ = 0;
  nn::Budget& budget_;
};

}  // namespace backsolve::pinn
