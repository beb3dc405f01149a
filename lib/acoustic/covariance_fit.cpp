#include <backsolve/acoustic/methods.hpp>
#include <backsolve/inverse/active_set.hpp>

#include <numeric>

/// The powers q >= 0 that minimise ‖C − Σ q·a·aᴴ‖², over the entries of C that count. Each round maps the residual to
/// find the points that would gain most, and solves exactly on those and the ones in use.
namespace backsolve::acoustic {
namespace {

constexpr std::size_t new_points = 24;
constexpr std::size_t points_considered = 400;
/// Beside the strongest source: 25 dB. Without the diagonal, sources all over the grid would add up to nothing, and
/// could be invented. Those that this penalty picks are then fitted without it.
constexpr double faintest = 0.003;

/// A point's a·aᴴ, of length one.
struct Pattern {
  std::size_t point;
  ChannelVector a;
  double length = 1;
  double fit = 0;  ///< Its inner product with C.
};

double inner_product(const Pattern& first, const Pattern& second, bool without_diagonal) {
  std::complex<double> sum = 0;
  double diagonal = 0;
  for (std::size_t m = 0; m < first.a.size(); ++m) {
    const std::complex<double> term = std::conj(first.a[m]) * second.a[m];
    sum += term;
    diagonal += std::norm(term);
  }
  return (std::norm(sum) - (without_diagonal ? diagonal : 0)) / (first.length * second.length);
}

class Fit {
 public:
  explicit Fit(const Line& line)
      : line_(line),
        is_hollow_(line.beamformer.diagonal_removed),
        energies_(vector_energies(line.beamformer, Role::source, line.points)) {}

  /// By how much the misfit falls with each point's pattern, nearly.
  [[nodiscard]] std::vector<float> slopes() const {
    std::vector<std::complex<float>> residual(line_.matrix.begin(), line_.matrix.end());
    for (std::size_t k = 0; k < used_.size(); ++k)
      add_outer_product(-set_.solution()[k] / used_[k].length, used_[k].a, residual);
    std::vector<float> map = quadratic_map(line_, Role::source, residual);
    const auto factor = static_cast<float>(std::sqrt(line_.beamformer.gain()));
    for (std::size_t i = 0; i < map.size(); ++i) map[i] /= factor * energies_[i];
    for (const Pattern& pattern : used_) map[pattern.point] = 0;
    return map;
  }

  /// Adds the steepest points above `least`, but not each one's neighbours too. False if there is none.
  bool widen(const std::vector<float>& slopes, double least) {
    std::vector<std::size_t> order;
    for (std::size_t i = 0; i < slopes.size(); ++i) {
      if (slopes[i] > least) order.push_back(i);
    }
    const std::size_t considered = std::min(points_considered, order.size());
    std::ranges::partial_sort(order, order.begin() + static_cast<std::ptrdiff_t>(considered), std::greater(),
                              [&](std::size_t i) { return slopes[i]; });
    const std::size_t old = used_.size();
    for (std::size_t k = 0; k < considered && used_.size() < old + new_points; ++k) {
      Pattern pattern{order[k],
                      steering_vector(line_.beamformer, Role::source, line_.points[order[k]], line_.frequency)};
      pattern.length = std::sqrt(inner_product(pattern, pattern, is_hollow_));
      if (std::ranges::any_of(std::span(used_).subspan(old),
                              [&](const Pattern& other) { return inner_product(pattern, other, is_hollow_) > 0.8; }))
        continue;
      const ChannelVector heard = hermitian_product(line_.matrix, pattern.a, is_hollow_);
      for (std::size_t m = 0; m < heard.size(); ++m)
        pattern.fit += (std::conj(pattern.a[m]) * heard[m]).real() / pattern.length;
      used_.push_back(pattern);
      std::vector<double> products(used_.size());
      std::ranges::transform(used_, products.begin(),
                             [&](const Pattern& other) { return inner_product(pattern, other, is_hollow_); });
      set_.add(products);
    }
    return used_.size() > old;
  }

  void solve(double penalty, double tolerance) {
    std::vector<double> linear(used_.size());
    std::ranges::transform(used_, linear.begin(), [&](const Pattern& pattern) { return pattern.fit - penalty; });
    set_.solve(linear, tolerance);
    std::vector<Pattern> kept;
    for (const std::size_t position : set_.drop_zeros()) kept.push_back(std::move(used_[position]));
    used_ = std::move(kept);
  }

  void write(std::span<float> map) const {
    for (std::size_t k = 0; k < used_.size(); ++k)
      map[used_[k].point] = static_cast<float>(set_.solution()[k] / used_[k].length);
  }

 private:
  const Line& line_;
  bool is_hollow_;
  std::vector<float> energies_;
  std::vector<Pattern> used_;
  inverse::ActiveSet set_;
};

}  // namespace

void fit_covariance(const Line& line, const MethodOptions& options, std::span<float> map) {
  Fit fit(line);
  std::vector<float> slopes = fit.slopes();
  const double steepest = std::ranges::max(slopes);
  if (!(steepest > 0)) return;
  for (std::size_t round = 0; round < options.iterations.value_or(100) && fit.widen(slopes, 1.02 * faintest * steepest);
       ++round) {
    fit.solve(faintest * steepest, 1e-7 * steepest);
    slopes = fit.slopes();
  }
  fit.solve(0, 1e-7 * steepest);
  fit.write(map);
}

}  // namespace backsolve::acoustic
