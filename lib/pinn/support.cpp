#include <backsolve/core/parallel.hpp>
#include <backsolve/pinn/formulas.hpp>
#include <backsolve/pinn/support.hpp>

namespace backsolve::pinn {
namespace {

constexpr double least_reach = 0.04;  // of each range
constexpr double overhang = 0.01;

}  // namespace

Matrix arguments_at(const Layout& layout, const Solution& solution, const std::string& function, const Matrix& points) {
  const equation::Expressions calls = layout.calls(function);
  Matrix all(points.rows() * std::ssize(calls), calls[0].operands().size());
  for (Index c = 0; c < std::ssize(calls); ++c)
    all.middleRows(c * points.rows(), points.rows()) = Formulas(calls[c].operands(), layout).at(solution, points);
  return all;
}

Support::Support(const Matrix& arguments, const std::vector<nn::InputRange>& ranges) : rates_(ranges.size()) {
  std::ranges::transform(ranges, rates_.begin(), [](const Interval& range) { return 1 / range.width(); });
  points_ = rates_.asDiagonal() * arguments.transpose();
  low_ = points_.rowwise().minCoeff().array() - overhang;
  high_ = points_.rowwise().maxCoeff().array() + overhang;
  // Sparse data still supports the gaps that are usual in it.
  std::vector<double> gaps;
  for (Index i = 0; i < points_.cols(); i += 1 + points_.cols() / 300) {
    const Vector distances = (points_.colwise() - points_.col(i)).colwise().norm();
    const double nearest = (distances.array() > 1e-9).select(distances, infinity).minCoeff();
    if (nearest < infinity) gaps.push_back(nearest);
  }
  reach_ = std::max(least_reach, gaps.empty() ? 0 : quantile(gaps, 0.9));
}

std::vector<std::uint8_t> Support::marks(const Matrix& arguments) const {
  std::vector<std::uint8_t> all(arguments.rows());
  parallel_ranges(all.size(), 256, [&](Range range) {
    Index last = 0;  // neighbouring rows usually have the same support
    for (std::size_t i = range.begin; i < range.end; ++i) {
      const Vector point = arguments.row(static_cast<Index>(i)).transpose().cwiseProduct(rates_);
      if (!(point.array() >= low_.array() && point.array() <= high_.array()).all()) continue;
      for (Index tried = 0; tried < points_.cols() && all[i] == 0; ++tried) {
        all[i] = (points_.col(last) - point).squaredNorm() <= square(reach_) ? 1 : 0;
        if (all[i] == 0) last = last + 1 < points_.cols() ? last + 1 : 0;
      }
    }
  });
  return all;
}

}  // namespace backsolve::pinn
