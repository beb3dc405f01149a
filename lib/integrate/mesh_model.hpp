#pragma once

#include <backsolve/integrate/discretisation.hpp>
#include <backsolve/integrate/mesh.hpp>
#include <backsolve/integrate/radau.hpp>

namespace backsolve::integrate {

/// An evolution by finite differences of order eight (six in the plane) and implicit steps: for walls, for measured
/// inputs, and for ordinary differential equations. A part of a state is the values at the nodes.
class MeshModel final : public Discretisation {
 public:
  MeshModel(const Evolution& evolution, const Region& region, std::size_t count);

  [[nodiscard]] Index size() const override { return mesh_.nodes().rows(); }
  [[nodiscard]] const Matrix& nodes() const override { return mesh_.nodes(); }
  [[nodiscard]] Matrix from_values(const Parts& values) override { return values; }
  [[nodiscard]] Matrix from_series(const PeriodicBox& box, const Parts& weights) override;
  [[nodiscard]] Matrix read(const Parts& parts, const Matrix& points) const override;
  [[nodiscard]] Matrix read_grid(const Parts& parts, const Axes& axes) const override;
  void set_drive(Drive drive) override;
  bool advance(Vector& state, double time, double interval, std::size_t steps, const TangentRun* tangents) override;

 private:
  /// A formula's slope by a jet, and where its products with a stencil go in the Jacobian.
  struct Contribution {
    Index slope;  // in `results_`
    double weight;
    Index entry;
  };

  [[nodiscard]] Index row_of(Index node, std::size_t component) const;
  void assign_formulas(const Region& region);
  void build_patterns(const equation::Expressions& formulas);

  /// Runs an evaluator at a state in band order, into the first `count` columns of `results_`.
  void evaluate(const equation::Evaluator& evaluator, Index count, const Rows& y, double time);
  void rate(const Rows& y, double time, Rows& out);
  Vector jacobian(const Rows& y, double time);
  /// (rows, columns of the tangents): the slope of the rate through λ and the inputs.
  Rows forcing(const Rows& y, double time, Index columns);
  /// Leaves the stages in `stages_`, and returns the factors that were used; null on failure.
  const RadauStep* step(const Rows& y, double time, double length);
  bool step_tangents(const RadauStep& scheme, double time, Rows& tangents);

  const Evolution& evolution_;
  Mesh mesh_;
  Index formula_count_ = 0;         // the rates, then the walls
  std::vector<Index> state_rows_;   // for each entry of a state, its row in band order
  std::vector<Index> row_results_;  // for each row, its place among the formulas' values
  Vector mass_;
  std::optional<equation::Evaluator> values_;
  std::optional<equation::Evaluator> slopes_;
  std::optional<equation::Evaluator> sensitivities_;  // (λ and inputs, formula)
  Index slope_count_ = 0;
  bool has_fixed_jacobian_ = false;
  SparsePattern differences_;  // from a state to (jet, node)
  Vector difference_weights_;
  SparsePattern pattern_;
  std::vector<Contribution> contributions_;

  Drive drive_;
  Rows jets_;
  Matrix results_;
  std::array<Rows, 3> stages_;
  std::array<RadauStep, 2> schemes_;  // a step and its half take turns
  std::array<bool, 2> is_stale_{};
  std::size_t latest_ = 0;
};

}  // namespace backsolve::integrate
