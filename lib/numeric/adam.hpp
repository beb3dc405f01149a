#pragma once

#include <backsolve/core/memory.hpp>

#include <span>

namespace backsolve::numeric {

/// The method of Kingma and Ba: each variable moves by about `rate`, along its mean gradient over the root of its mean
/// square. In single precision, entries of the gradient count from about 1e-8 on.
template <class T>
class Adam {
 public:
  /// The gradient is multiplied by `scale`. With another number of variables, it starts afresh.
  void step(std::span<T> x, std::span<const T> gradient, double rate, double scale = 1);

 private:
  Buffer<T> mean_;  // both are free of the bias of their start at zero
  Buffer<T> square_;
  double steps_ = 0;
};

}  // namespace backsolve::numeric
