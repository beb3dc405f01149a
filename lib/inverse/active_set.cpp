#include <backsolve/core/number.hpp>
#include <backsolve/core/simd.hpp>
#include <backsolve/inverse/active_set.hpp>

#include <algorithm>
#include <cmath>

namespace backsolve::inverse {
namespace {

/// Added to the diagonal, relatively. A dependent column then gives a long step that ends when another one leaves.
constexpr double ridge = 1e-13;

[[gnu::always_inline]] inline double short_dot(const double* a, const double* b, std::size_t count) {
  double sum = 0;
#pragma omp simd reduction(+ : sum)
  for (std::size_t i = 0; i < count; ++i) sum += a[i] * b[i];
  return sum;
}

void solve_lower(const std::vector<std::vector<double>>& factor, std::vector<double>& values) {
  with_widest_vectors([&](auto /*width*/) {
    for (std::size_t i = 0; i < factor.size(); ++i) {
      values[i] = (values[i] - short_dot(factor[i].data(), values.data(), i)) / factor[i][i];
    }
  });
}

}  // namespace

void ActiveSet::add(std::span<const double> products) {
  for (std::size_t i = 0; i < gram_.size(); ++i) gram_[i].push_back(products[i]);
  gram_.emplace_back(products.begin(), products.end());
  solution_.push_back(0);
}

void ActiveSet::enter(std::size_t variable) {
  std::vector<double> row;
  row.reserve(positive_.size() + 1);
  for (const std::size_t other : positive_) row.push_back(gram_[variable][other]);
  solve_lower(factor_, row);
  const double diagonal = gram_[variable][variable];
  row.push_back(std::sqrt(std::max(diagonal - short_dot(row.data(), row.data(), row.size()), 0.0) + ridge * diagonal));
  factor_.push_back(std::move(row));
  positive_.push_back(variable);
}

void ActiveSet::leave(std::size_t position) {
  solution_[positive_[position]] = 0;
  positive_.erase(positive_.begin() + static_cast<std::ptrdiff_t>(position));
  factor_.erase(factor_.begin() + static_cast<std::ptrdiff_t>(position));
  // Each later row now has one entry past the diagonal; Givens rotations of neighbouring columns remove them.
  for (std::size_t i = position; i < factor_.size(); ++i) {
    const double length = std::sqrt(square(factor_[i][i]) + square(factor_[i][i + 1]));
    const double c = factor_[i][i] / length;
    const double s = factor_[i][i + 1] / length;
    for (std::size_t r = i; r < factor_.size(); ++r) {
      const double left = factor_[r][i];
      factor_[r][i] = c * left + s * factor_[r][i + 1];
      factor_[r][i + 1] = c * factor_[r][i + 1] - s * left;
    }
    factor_[i].pop_back();
  }
}

std::vector<double> ActiveSet::unconstrained(std::span<const double> linear) const {
  std::vector<double> values;
  values.reserve(positive_.size());
  for (const std::size_t variable : positive_) values.push_back(linear[variable]);
  solve_lower(factor_, values);
  with_widest_vectors([&](auto /*width*/) {
    for (std::size_t i = values.size(); i-- > 0;) {
      const double value = values[i] /= factor_[i][i];
      for (std::size_t j = 0; j < i; ++j) values[j] -= value * factor_[i][j];
    }
  });
  return values;
}

void ActiveSet::descend(std::span<const double> linear) {
  for (;;) {
    const std::vector<double> goal = unconstrained(linear);
    double share = 1;
    std::size_t blocking = goal.size();
    for (std::size_t i = 0; i < goal.size(); ++i) {
      const double now = solution_[positive_[i]];
      const double reach = now > 0 ? now / (now - goal[i]) : 0;
      if (goal[i] <= 0 && reach <= share) {
        share = reach;
        blocking = i;
      }
    }
    for (std::size_t i = 0; i < goal.size(); ++i) {
      solution_[positive_[i]] = std::max(0.0, std::lerp(solution_[positive_[i]], goal[i], share));
    }
    if (blocking == goal.size()) return;
    leave(blocking);
  }
}

void ActiveSet::solve(std::span<const double> linear, double tolerance) {
  descend(linear);
  std::vector<int> entries(solution_.size());  // rounding can make a variable enter and leave for ever
  for (;;) {
    std::size_t best = solution_.size();
    double best_gain = 0;
    std::vector<bool> inside(solution_.size());
    for (const std::size_t variable : positive_) inside[variable] = true;
    with_widest_vectors([&](auto /*width*/) {
      for (std::size_t j = 0; j < solution_.size(); ++j) {
        if (inside[j] || entries[j] >= 2) continue;
        const double slope = linear[j] - short_dot(gram_[j].data(), solution_.data(), solution_.size());
        if (slope <= tolerance || square(slope) <= best_gain * gram_[j][j]) continue;
        best_gain = square(slope) / gram_[j][j];
        best = j;
      }
    });
    if (best == solution_.size()) return;
    ++entries[best];
    enter(best);
    descend(linear);
  }
}

std::vector<std::size_t> ActiveSet::drop_zeros() {
  std::vector<std::size_t> kept = positive_;
  std::ranges::sort(kept);
  const auto compact = [&](auto& items) {
    for (std::size_t i = 0; i < kept.size(); ++i) std::swap(items[i], items[kept[i]]);
    items.resize(kept.size());
  };
  compact(gram_);
  for (std::vector<double>& row : gram_) compact(row);
  compact(solution_);
  for (std::size_t& variable : positive_)
    variable = static_cast<std::size_t>(std::ranges::lower_bound(kept, variable) - kept.begin());
  return kept;
}

}  // namespace backsolve::inverse
