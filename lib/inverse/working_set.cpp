#include <backsolve/core/number.hpp>
#include <backsolve/inverse/working_set.hpp>
#include <backsolve/numeric/dense.hpp>
#include <backsolve/numeric/vector_math.hpp>

namespace backsolve::inverse {

using Rows = numeric::MatrixView<double>;

template <class T>
WorkingSet<T>::WorkingSet(const LinearOperator<T>& forward, std::span<const T> g, bool non_negative)
    : forward_(&forward),
      non_negative_(non_negative),
      data_(g.begin(), g.end()),
      residual_(data_),
      slopes_(forward.input_size()) {
  forward.adjoint(g, slopes_);
  for (const T slope : slopes_) largest_slope_ = std::max(largest_slope_, double{std::abs(slope)});
}

template <class T>
std::vector<std::size_t> WorkingSet<T>::candidates(double least_slope) const {
  Buffer<T> pull = slopes_;
  if (!non_negative_) std::ranges::transform(pull, pull.begin(), [](T slope) { return std::abs(slope); });
  for (const std::size_t index : indices_) pull[index] = 0;
  // On a grid, neighbours have nearly the same column: take only the best of each neighbourhood.
  const Shape& grid = forward_->input_shape();
  const auto is_summit = [&](std::size_t i) {
    for (std::size_t axis = grid.size(), stride = 1; axis-- > 0 && grid.size() > 1; stride *= grid[axis]) {
      const std::size_t at = i / stride % grid[axis];
      if ((at > 0 && pull[i - stride] > pull[i]) || (at + 1 < grid[axis] && pull[i + stride] > pull[i])) return false;
    }
    return true;
  };
  std::vector<std::size_t> found;
  for (std::size_t i = 0; i < pull.size(); ++i) {
    if (pull[i] > least_slope && is_summit(i)) found.push_back(i);
  }
  std::ranges::stable_sort(found, std::greater<>(), [&](std::size_t i) { return pull[i]; });
  found.resize(std::min(found.size(), std::max<std::size_t>(16, indices_.size() / 2)));
  return found;
}

template <class T>
void WorkingSet<T>::add_columns(const std::vector<std::size_t>& indices) {
  const std::size_t length = data_.size();
  const std::size_t old = indices_.size();
  const std::size_t all = old + indices.size();
  require_memory(16.0 * static_cast<double>(all * (length + all)), "the working set (try --solver fista)");
  Buffer<T> made(indices.size() * length);
  forward_->columns(indices, made);
  columns_.resize(all * length);
  for (std::size_t k = 0; k < indices.size(); ++k) {
    indices_.push_back(indices[k]);
    signs_.push_back(slopes_[indices[k]] < 0 ? -1 : 1);
    const std::span column(&columns_[(old + k) * length], length);
    std::transform(&made[k * length], &made[k * length] + length, column.begin(),
                   [sign = signs_.back()](T value) { return sign * value; });
    projections_.push_back(numeric::dot(column, data_));
  }
  std::vector<double> products(indices.size() * all);
  numeric::multiply(Rows{&columns_[old * length], indices.size(), length},
                    Rows{columns_.data(), all, length}.transposed(), Rows{products.data(), indices.size(), all});
  for (std::size_t k = 0; k < indices.size(); ++k) small_.add({&products[k * all], old + k + 1});
}

template <class T>
void WorkingSet<T>::refit(double lambda, double tolerance) {
  std::vector<double> linear = projections_;
  for (double& value : linear) value -= lambda / 2;
  small_.solve(linear, tolerance);
  const std::size_t length = data_.size();
  const std::vector<std::size_t> kept = small_.drop_zeros();
  for (std::size_t k = 0; k < kept.size(); ++k) {
    if (kept[k] == k) continue;
    indices_[k] = indices_[kept[k]];
    signs_[k] = signs_[kept[k]];
    projections_[k] = projections_[kept[k]];
    std::copy_n(&columns_[kept[k] * length], length, &columns_[k * length]);
  }
  indices_.resize(kept.size());
  signs_.resize(kept.size());
  projections_.resize(kept.size());

  residual_ = data_;
  if (!kept.empty()) {
    numeric::multiply(Rows{columns_.data(), kept.size(), length}.transposed(),
                      {small_.solution().data(), kept.size(), 1}, Rows{residual_.data(), length, 1}, -1, 1);
  }
  forward_->adjoint(Buffer<T>(residual_.begin(), residual_.end()), slopes_);
}

template <class T>
Summary WorkingSet<T>::solve(double lambda, const Stopping& stopping) {
  const double tolerance = std::max<double>(stopping.tolerance, 8 * std::numeric_limits<T>::epsilon()) * largest_slope_;
  if (!indices_.empty()) refit(lambda, tolerance / 2);
  for (std::size_t round = 0; round < stopping.iterations; ++round) {
    const std::vector<std::size_t> entering = candidates(lambda / 2 + tolerance);
    if (entering.empty()) return {Termination::converged, round};
    const std::vector<std::size_t> before = indices_;
    add_columns(entering);
    refit(lambda, tolerance / 2);
    if (indices_ == before) return {Termination::converged, round + 1};  // their slopes were rounding errors
  }
  return {Termination::iteration_limit, stopping.iterations};
}

template <class T>
void WorkingSet<T>::copy_solution(std::span<T> f) const {
  std::ranges::fill(f, 0);
  for (std::size_t k = 0; k < indices_.size(); ++k) f[indices_[k]] = static_cast<T>(signs_[k] * small_.solution()[k]);
}

template <class T>
double WorkingSet<T>::cross_validate() {
  const auto rows = static_cast<double>(data_.size());
  const double floor = std::max<double>(1e-8, 100 * std::numeric_limits<T>::epsilon());
  const auto score = [&] {
    return numeric::dot(residual_, residual_) / square(1 - static_cast<double>(indices_.size()) / rows);
  };
  double best_lambda = 2 * largest_slope_;
  double best_score = score();
  WorkingSet best = *this;
  int rises = 0;
  for (double share = 0.7; share > floor && rises < 4; share *= 0.7) {
    const double lambda = 2 * share * largest_slope_;
    solve(lambda, {1000, 1e-3 * share});
    // Near as many entries as data, the score is the ratio of two small and noisy numbers. If it has not turned up by
    // then, the data shows no noise.
    if (static_cast<double>(indices_.size()) > 0.9 * rows) {
      if (rises < 2) return 2 * floor * largest_slope_;
      break;
    }
    rises = score() < best_score ? 0 : rises + 1;
    if (rises > 0) continue;
    best_score = score();
    best_lambda = lambda;
    best = *this;
  }
  *this = std::move(best);
  return best_lambda;
}

template class WorkingSet<float>;
template class WorkingSet<double>;

}  // namespace backsolve::inverse
