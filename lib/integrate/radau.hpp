#pragma once

#include <backsolve/numeric/band_lu.hpp>
#include <backsolve/numeric/matrix.hpp>

#include <array>
#include <functional>

namespace backsolve::integrate {

/// Several vectors side by side in each row.
using Rows = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

/// A square sparse matrix, by rows.
struct SparsePattern {
  std::vector<Index> starts;
  std::vector<Index> columns;
  std::size_t reach = 0;  ///< From the diagonal.

  /// out = matrix · in
  void multiply(const Vector& entries, const Rows& in, Rows& out) const;
};

/// A step of the Radau IIA scheme, which has three stages and the order five, for M y' = f(y, t). M is diagonal, with a
/// zero for each equation that is a condition. The scheme is stable however stiff f is.
class RadauStep {
 public:
  /// The stages' times, in steps.
  static const std::array<double, 3>& stage_times();

  /// Factors Newton's matrices for a Jacobian, which may be that of an earlier state. False if they are singular.
  bool prepare(const SparsePattern& pattern, const Vector& jacobian, const Vector& mass, double step);
  [[nodiscard]] double step() const { return step_; }

  /// Solves for the stages of each column of `y`, where `rate(stage, values, out)` gives f. It stops when
  /// `size_of(correction)` is below one, or once if that is empty. Returns the iterations, or 0 if they diverge.
  int solve(const Rows& y, std::array<Rows, 3>& stages,
            const std::function<void(std::size_t, const Rows&, Rows&)>& rate,
            const std::function<double(const Rows&)>& size_of) const;

 private:
  double step_ = 0;
  Vector mass_;
  Vector row_scales_;
  numeric::BandLu<double> real_;
  numeric::BandLu<std::complex<double>> complex_;
};

}  // namespace backsolve::integrate
