#pragma once

#include <backsolve/equation/evaluator.hpp>
#include <backsolve/nn/taylor_pass.hpp>
#include <backsolve/pinn/model.hpp>

namespace backsolve::pinn {

/// Formulas of the fields, unknown functions and coefficients, compiled to run on a solution's networks. Points are
/// rows with a column for each of the layout's inputs.
class Formulas {
 public:
  Formulas(const equation::Expressions& formulas, const Layout& layout);

  [[nodiscard]] Index size() const { return size_; }

  /// One formula's slope by a derivative of a field, a call or a coefficient. Those that vanish are not listed.
  struct Slope {
    Index formula;
    equation::Expression by;
  };
  [[nodiscard]] const std::vector<Slope>& slopes() const { return slopes_; }

  /// (points, formulas), and on request a further column for each slope.
  [[nodiscard]] Matrix at(const Solution& solution, const Matrix& points, bool with_slopes = false) const;

  /// Each point in its own window of time.
  [[nodiscard]] Matrix at(const std::vector<Window>& windows, const Matrix& points) const;

  /// About what one point costs, in operations of a matrix product.
  [[nodiscard]] double operations(const Solution& solution) const;

  /// One thread's work on `nn::batch_size` points at a time.
  class Batch {
   public:
    /// From row `first` on. Past the last row it repeats that.
    void run(const Formulas& formulas, const Solution& solution, const Matrix& points, Index first, bool with_slopes);
    /// A column of `at`.
    [[nodiscard]] const double* result(Index column) const { return results_[column]; }

    /// Each point's quantity is Σ factors(point, k) · formula `first + k`. Its slopes by the solution's variables are
    /// added to `rows` (point, variable), or their sum to a single row.
    void add_slopes(Index first, const Eigen::Ref<const Matrix>& factors, numeric::MatrixView<double> rows);

   private:
    const Formulas* formulas_ = nullptr;
    const Solution* solution_ = nullptr;
    std::vector<nn::TaylorPass> passes_;
    Buffer<double> storage_;
    std::vector<double*> symbols_;
    std::vector<double*> results_;
  };

 private:
  /// One network at one list of arguments.
  struct Site {
    std::size_t network;
    nn::Series series;
    equation::Evaluator arguments;
  };
  /// A derivative that a site gives.
  struct Reading {
    std::size_t site;
    Index output;
    std::size_t term;
  };

  Index size_;
  std::size_t coordinate_count_;
  std::size_t time_;
  std::vector<Site> sites_;        // each after those that its arguments need
  std::vector<Reading> readings_;  // the symbols are the coordinates, and then these
  std::vector<Slope> slopes_;
  std::vector<std::size_t> slope_sources_;  // a reading, or past those a coefficient
  equation::Evaluator values_;
  equation::Evaluator values_and_slopes_;
};

}  // namespace backsolve::pinn
