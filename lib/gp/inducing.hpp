#pragma once

#include <backsolve/gp/batch.hpp>
#include <backsolve/gp/model.hpp>

namespace backsolve::gp {

/// The inputs Z of a hypothetical data set: places where one of the processes is observed.
struct InducingPoints {
  Matrix points;
  std::vector<std::size_t> processes;
};

/// The processes at Z, u = L w with standard normal w. A functional is then φ·w and a remainder, with φ = L⁻¹ k(Z, x).
class InducingBasis {
 public:
  InducingBasis(const Model& model, const InducingPoints& inducing);
  InducingBasis(const InducingBasis&) = delete;
  InducingBasis& operator=(const InducingBasis&) = delete;
  ~InducingBasis() = default;

  /// (sites, M): the φ.
  [[nodiscard]] Matrix features(const Model& model, const Sites& rows) const;

  /// The share that is added to the diagonal of k(Z, Z).
  static constexpr double jitter = 1e-10;

  std::vector<Sites> sites;
  bool is_valid = false;
  Matrix factor;   ///< L
  Matrix inverse;  ///< L⁻¹

 private:
  std::vector<std::shared_ptr<const Functional>> functionals_;
};

/// Adds points of the data to Z, until each process has `most`, or until what Z leaves of its variance is below
/// `negligible` times the noise's everywhere. A point's chance is in proportion to the variance left there (randomly
/// pivoted Cholesky), which follows the data without chasing its outliers. True if some process still wants more.
bool add_inducing_points(const Model& model, const Data& data, Index most, double negligible, Random random,
                         InducingPoints& inducing);

/// The rows where Z leaves more variance than their noise has.
Data beyond_reach(const Model& model, const InducingPoints& inducing, const Data& data);

/// The bound's noise variance holds, besides the true one, twice the mean variance that Z leaves: once as misfit and
/// once as penalty. This converts each free noise in one direction or the other.
enum class Remainder : std::uint8_t { into_noise, out_of_noise };
void move_remainder(Remainder way, Model& model, const InducingPoints& inducing, const Data& data);

/// All that a parametric process keeps of its rows. The talk's Kalman update of (m, S) is a sum over rows in this form:
/// w has the precision I + Σ φφᵀ/λ, and that times its mean is Σ φ r/λ.
struct Summary {
  InducingPoints inducing;
  Matrix information;  ///< Σ φφᵀ/λ, in the lower triangle.
  Vector pull;         ///< Σ φ r/λ
  double rows = 0;

  /// Makes room for points added to Z. The first columns of L stay as they were, and so do the old sums.
  void widen();
  /// Takes rows in, a mini-batch at a time.
  void absorb(const Model& model, const InducingBasis& basis, const Data& data);
  /// The lower factor of w's precision, and w's mean.
  [[nodiscard]] std::pair<Matrix, Vector> solve() const;
  /// The root mean square error of rows that were absorbed, were each left out.
  [[nodiscard]] double left_out_error(const Model& model, const InducingBasis& basis, const Batch& batch) const;
};

/// Rows whose features fill about a megabyte.
Index mini_batch_rows(Index inducing);

}  // namespace backsolve::gp
