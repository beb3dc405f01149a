#pragma once

#include <backsolve/numeric/matrix.hpp>

namespace backsolve::numeric {

/// The method of Kingma and Ba: each variable moves by about `rate`, along its mean gradient over the root of its mean
/// square.
class Adam {
 public:
  void step(Vector& x, const Vector& gradient, double rate) {
    if (mean_.size() != x.size()) *this = Adam(x.size());
    ++steps_;
    mean_ += (gradient - mean_) * (short_share / (1 - std::pow(1 - short_share, steps_)));
    square_ += (gradient.cwiseAbs2() - square_) * (long_share / (1 - std::pow(1 - long_share, steps_)));
    x.array() -= rate * mean_.array() / (square_.array().sqrt() + 1e-30);
  }

  explicit Adam(Index size = 0) : mean_(Vector::Zero(size)), square_(mean_) {}

 private:
  static constexpr double short_share = 0.1;
  static constexpr double long_share = 0.002;
  Vector mean_;  // both are free of the bias of their start at zero
  Vector square_;
  double steps_ = 0;
};

}  // namespace backsolve::numeric
