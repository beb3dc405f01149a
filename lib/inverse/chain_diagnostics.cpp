#include <backsolve/core/number.hpp>
#include <backsolve/inverse/chain_diagnostics.hpp>

namespace backsolve::inverse {

ChainDiagnostics diagnose(const Matrix& chains) {
  const Index length = chains.rows() / 2;
  Matrix halves(length, 2 * chains.cols());
  halves << chains.topRows(length), chains.bottomRows(length);
  const auto count = static_cast<double>(halves.size());
  const auto parts = static_cast<double>(halves.cols());
  const Eigen::RowVectorXd means = halves.colwise().mean();
  halves.rowwise() -= means;
  const double within = halves.squaredNorm() / (count - parts);
  const double overall = halves.squaredNorm() / count + square(spread_of(means.transpose())) * parts / (parts - 1);
  if (!(within > 0)) return {count, 1};
  const auto correlation = [&](Index lag) {
    const double covariance = halves.topRows(length - lag).cwiseProduct(halves.bottomRows(length - lag)).sum() / count;
    return lag == 0 ? 1 : 1 - (within - covariance) / overall;
  };
  double time = -1;
  double pair = infinity;
  for (Index lag = 0; lag + 1 < length; lag += 2) {
    pair = std::min(pair, correlation(lag) + correlation(lag + 1));
    if (pair <= 0) break;
    time += 2 * pair;
  }
  return {count / std::max(time, 1.0), std::sqrt(overall / within)};
}

}  // namespace backsolve::inverse
