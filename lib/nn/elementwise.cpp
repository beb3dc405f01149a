#include <backsolve/core/number.hpp>
#include <backsolve/core/parallel.hpp>
#include <backsolve/nn/elementwise.hpp>
#include <backsolve/nn/layers.hpp>

#include <algorithm>
#include <stdexcept>

namespace backsolve::nn {
namespace {

constexpr std::size_t run_length = 512;
constexpr std::size_t most_arguments = 6;
constexpr double operations_per_value = 8;

struct Scratch {
  alignas(64) std::array<std::array<float, run_length>, most_arguments> runs;
};

/// The result as rows that are cut into runs, and where each argument's values for a run lie.
class Broadcast {
 public:
  explicit Broadcast(const std::vector<Tensor>& arguments) : arguments_(arguments), layout_(arguments[0].layout()) {
    std::size_t items = 1;
    for (const Tensor& each : arguments) {
      if (each.layout().item_size() > layout_.item_size()) layout_ = each.layout();
      items = std::max(items, each.layout().items);
    }
    layout_.items = items;
    const bool is_one_row = std::ranges::all_of(
        arguments, [&](const Tensor& each) { return each.size() == 1 || each.size() == layout_.size(); });
    width_ = is_one_row ? layout_.size() : layout_.item_size();
    for (std::size_t k = 0; k < arguments.size(); ++k) {
      const Layout& own = arguments[k].layout();
      if ((own.items != 1 && own.items != items) || (own.item_size() != 1 && own.item_size() != layout_.item_size()))
        throw std::logic_error("arguments of a formula that do not fit together");
      is_scalar_.at(k) = (is_one_row ? own.size() : own.item_size()) == 1;
      row_step_.at(k) = own.items == 1 ? 0 : own.item_size();
    }
  }

  struct Run {
    std::size_t row;
    std::size_t first;
    std::size_t count;
    std::size_t position;  // in the result
  };

  [[nodiscard]] const Layout& layout() const { return layout_; }
  [[nodiscard]] std::size_t runs() const { return layout_.size() / width_ * ceil_div(width_, run_length); }
  [[nodiscard]] bool is_scalar(std::size_t k) const { return is_scalar_[k]; }
  [[nodiscard]] std::size_t position(std::size_t k, const Run& run) const {
    return run.row * row_step_[k] + (is_scalar_[k] ? 0 : run.first);
  }

  /// Calls `visit(run, arguments)` for some of the runs.
  template <class Visit>
  void for_runs(std::size_t begin, std::size_t end, const Visit& visit) const {
    Scratch repeated;
    std::array<const float*, most_arguments> in{};
    std::array<const float*, most_arguments> filled_from{};
    const std::size_t in_row = ceil_div(width_, run_length);
    for (std::size_t index = begin; index < end; ++index) {
      const std::size_t row = index / in_row;
      const std::size_t first = index % in_row * run_length;
      const Run run{row, first, std::min(run_length, width_ - first), row * width_ + first};
      for (std::size_t k = 0; k < arguments_.size(); ++k) {
        const float* source = arguments_[k].data() + position(k, run);
        in[k] = is_scalar_[k] ? repeated.runs[k].data() : source;
        if (!is_scalar_[k] || std::exchange(filled_from[k], source) == source) continue;
        with_widest_vectors([target = repeated.runs[k].data(), count = std::min(run_length, width_),
                             value = *source](auto /*width*/) { std::fill_n(target, count, value); });
      }
      visit(run, in.data());
    }
  }

 private:
  const std::vector<Tensor>& arguments_;
  Layout layout_;
  std::size_t width_;
  std::array<bool, most_arguments> is_scalar_{};
  std::array<std::size_t, most_arguments> row_step_{};
};

float sum_of_run(const float* values, std::size_t count) {
  float total = 0;
  with_widest_vectors([&](auto /*width*/) {
    using Eight = Pack<float, VectorWidth<32>>;
    std::array<Eight, 2> sums{};
    std::size_t i = 0;
    for (; i + 16 <= count; i += 16) {
      for (std::size_t k = 0; k < 2; ++k) {
        Eight part;
        load(part, values + i + 8 * k);
        sums[k] += part;
      }
    }
    float rest = 0;
    for (; i < count; ++i) rest += values[i];
    const Eight all = sums[0] + sums[1];
    total = rest + ((all[0] + all[4]) + (all[1] + all[5])) + ((all[2] + all[6]) + (all[3] + all[7]));
  });
  return total;
}

void add_run(const float* values, float* sums, std::size_t count) {
  with_widest_vectors([=](auto /*width*/) {
#pragma omp simd
    for (std::size_t i = 0; i < count; ++i) sums[i] += values[i];
  });
}

void map_backward(const RunFormula& formula, const std::vector<Tensor>& arguments, const Tensor& slopes) {
  const Broadcast broadcast(arguments);
  Scratch scratch;
  std::array<float*, most_arguments> partials{};
  std::array<float*, most_arguments> sums{};
  for (std::size_t k = 0; k < arguments.size(); ++k) {
    partials[k] = scratch.runs[k].data();
    if (arguments[k].learns()) sums[k] = arguments[k].slopes().data();
  }
  broadcast.for_runs(0, broadcast.runs(), [&](const Broadcast::Run& run, const float* const* in) {
    formula.partials(in, slopes.data() + run.position, partials.data(), run.count);
    for (std::size_t k = 0; k < arguments.size(); ++k) {
      if (sums[k] == nullptr) continue;
      float* target = sums[k] + broadcast.position(k, run);
      if (broadcast.is_scalar(k)) *target += sum_of_run(partials[k], run.count);
      if (!broadcast.is_scalar(k)) add_run(partials[k], target, run.count);
    }
  });
}

}  // namespace

Tensor map_runs(const RunFormula& formula, const std::vector<Tensor>& arguments) {
  const Broadcast broadcast(arguments);
  Tensor result(broadcast.layout());
  parallel_ranges(broadcast.runs(), 4 * element_grain / run_length, [&](Range range) {
    broadcast.for_runs(range.begin, range.end, [&](const Broadcast::Run& run, const float* const* in) {
      formula.values(in, result.data() + run.position, run.count);
    });
  });
  result.record(arguments, operations_per_value * static_cast<double>(result.size() * arguments.size()),
                [=](const Tensor& slopes) { map_backward(formula, arguments, slopes); });
  return result;
}

Tensor item_means(const Tensor& x) {
  const std::size_t size = x.layout().item_size();
  Tensor means({x.layout().items});
  for (std::size_t i = 0; i < means.size(); ++i) {
    double sum = 0;
    for (std::size_t first = 0; first < size; first += run_length)
      sum += sum_of_run(x.data() + i * size + first, std::min(run_length, size - first));
    means.data()[i] = static_cast<float>(sum / static_cast<double>(size));
  }
  means.record({&x, 1}, operations_per_value * static_cast<double>(x.size()), [=](const Tensor& slopes) {
    with_widest_vectors([&, sums = x.slopes().data(), count = size](auto /*width*/) {
      for (std::size_t i = 0; i < slopes.size(); ++i) {
        const float share = slopes.data()[i] / static_cast<float>(count);
        for (std::size_t j = 0; j < count; ++j) sums[i * count + j] += share;
      }
    });
  });
  return means;
}

Tensor operator+(const Tensor& a, const Tensor& b) { return map(std::plus(), a, b); }
Tensor operator-(const Tensor& a, const Tensor& b) { return map(std::minus(), a, b); }
Tensor operator*(const Tensor& a, const Tensor& b) { return map(std::multiplies(), a, b); }
Tensor operator/(const Tensor& a, const Tensor& b) { return map(std::divides(), a, b); }
Tensor number(double value) { return Tensor::filled({}, static_cast<float>(value)); }

Tensor add_product(const Tensor& sum, const Tensor& a, const Tensor& b) {
  return map([](auto s, auto x, auto y) { return s + x * y; }, sum, a, b);
}

Tensor exponential(const Tensor& x) {
  return map([](auto value) { return dual::exp(value); }, x);
}

Tensor mean_squares(const Tensor& x) {
  return item_means(map([](auto value) { return value * value; }, x));
}

Tensor soft_threshold(const Tensor& x, const Tensor& threshold, bool non_negative) {
  using namespace dual;
  if (non_negative) return map([](auto v, auto t) { return larger(v - t, 0.0F); }, x, threshold);
  return map([](auto v, auto t) { return v - smaller(larger(v, -t), t); }, x, threshold);
}

Tensor firm_threshold(const Tensor& x, const Tensor& threshold, const Tensor& steepness, bool non_negative) {
  using namespace dual;
  const float negatives = non_negative ? 0 : 1;
  return map(
      [=](auto v, auto t, auto s) {
        return larger(smaller(v, s * (v - t)), 0.0F) - negatives * larger(smaller(-v, s * (-v - t)), 0.0F);
      },
      x, threshold, steepness);
}

}  // namespace backsolve::nn
