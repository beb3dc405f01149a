#pragma once

#include <backsolve/pinn/model.hpp>

namespace backsolve::pinn {

/// (points, arguments): those of an unknown function, for each of its uses in turn.
Matrix arguments_at(const Layout& layout, const Solution& solution, const std::string& function, const Matrix& points);

/// Where the data says something of a learned function: near arguments that it takes at the data.
class Support {
 public:
  Support(const Matrix& arguments, const std::vector<nn::InputRange>& ranges);

  /// 1 for each row that is supported.
  [[nodiscard]] std::vector<std::uint8_t> marks(const Matrix& arguments) const;

 private:
  Vector rates_;
  Matrix points_;  // (arguments, points), in units of the ranges
  Vector low_;
  Vector high_;
  double reach_ = 0;
};

}  // namespace backsolve::pinn
