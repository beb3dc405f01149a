#pragma once

#include <backsolve/core/simd.hpp>
#include <backsolve/nn/dual.hpp>
#include <backsolve/nn/tensor.hpp>

namespace backsolve::nn {

/// A formula on runs of values, one run for each argument.
struct RunFormula {
  std::function<void(const float* const* arguments, float* values, std::size_t count)> values;
  /// Writes `slopes` times each partial derivative.
  std::function<void(const float* const* arguments, const float* slopes, float* const* partials, std::size_t count)>
      partials;
};

Tensor map_runs(const RunFormula& formula, const std::vector<Tensor>& arguments);

template <class Formula, std::size_t... k>
RunFormula on_runs(const Formula& formula, std::index_sequence<k...> /*positions*/) {
  const auto values = [formula](const float* const* arguments, float* out, std::size_t count) {
    with_widest_vectors([&](auto /*width*/) {
      const std::array in{arguments[k]...};
      const Formula local = formula;
      float* const result = out;
      const std::size_t end = count;
#pragma GCC ivdep
      for (std::size_t i = 0; i < end; ++i) result[i] = local(in[k][i]...);
    });
  };
  const auto partials = [formula](const float* const* arguments, const float* slopes, float* const* out,
                                  std::size_t count) {
    with_widest_vectors([&](auto /*width*/) {
      using Number = dual::Dual<sizeof...(k)>;
      const std::array in{arguments[k]...};
      const std::array results{out[k]...};
      const Formula local = formula;
      const float* const factors = slopes;
      const std::size_t end = count;
#pragma GCC ivdep
      for (std::size_t i = 0; i < end; ++i) {
        const Number y = local(Number(in[k][i], [](std::size_t by) { return by == k ? 1.0F : 0.0F; })...);
        ((results[k][i] = factors[i] * y.by[k]), ...);
      }
    });
  };
  return {values, partials};
}

/// `formula` of the arguments, value by value; see `dual`. An argument may have a single item, which serves for all,
/// and a single value in each item, likewise.
template <class Formula, class... Tensors>
Tensor map(const Formula& formula, const Tensors&... arguments) {
  return map_runs(on_runs(formula, std::index_sequence_for<Tensors...>()), {arguments...});
}

}  // namespace backsolve::nn
