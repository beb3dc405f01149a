#pragma once

#include <backsolve/equation/evaluator.hpp>
#include <backsolve/gp/jet.hpp>
#include <backsolve/gp/parameters.hpp>

namespace backsolve::gp {

/// An operator with the symbol (iω)^order along one input, or |ω|^order over some.
struct Fractional {
  std::vector<std::size_t> inputs;
  bool is_laplacian = false;
  equation::Expression order;
};

/// A coefficient times a derivative of one process.
struct Term {
  std::size_t process = 0;
  Orders orders;  ///< One for each input.
  std::vector<Fractional> fractional = {};
  equation::Expression coefficient = 1;
};

/// What can be observed or predicted at a point: a sum of terms of independent processes, and an offset. A value, a
/// derivative, a level of fidelity, an equation and a time step are all of this form.
struct LinearForm {
  std::vector<Term> terms;
  equation::Expression offset;
};

LinearForm scaled(LinearForm form, const equation::Expression& factor);
/// Whether two terms are the same whole derivative of one process. A sum joins those.
bool is_alike(const Term& a, const Term& b);
LinearForm operator+(LinearForm a, const LinearForm& b);

/// A linear form, compiled. Its formulas may hold parameters, as coefficients of their names, and `columns`.
class Functional {
 public:
  /// `columns` stand for those of the points: the inputs, then any known quantities.
  Functional(LinearForm linear_form, const equation::Expressions& columns, const Parameters& parameters);

  /// The formulas are the terms' coefficients, the offset, and the terms' fractional orders.
  [[nodiscard]] Index offset_formula() const { return static_cast<Index>(form.terms.size()); }

  /// A slope that is not zero. They follow the formulas among the values.
  struct FormulaSlope {
    Index formula;
    std::size_t parameter;
    Index column;
  };

  /// (points, formulas and slopes)
  [[nodiscard]] Matrix values(const Matrix& points, const Parameters& parameters) const;

  LinearForm form;
  std::vector<FormulaSlope> slopes;

 private:
  std::vector<std::size_t> used_;
  Index width_ = 0;
  std::optional<equation::Evaluator> evaluator_;
};

/// A functional at some points, under the present parameters. The functional must outlive it.
struct Sites {
  Sites(const Functional& what, Matrix where, const Parameters& parameters)
      : functional(&what), points(std::move(where)), values(what.values(points, parameters)) {}

  [[nodiscard]] Index size() const { return points.rows(); }
  [[nodiscard]] const std::vector<Term>& terms() const { return functional->form.terms; }
  [[nodiscard]] auto offsets() const { return values.col(functional->offset_formula()); }
  /// (points, parameters)
  [[nodiscard]] Matrix offset_slopes(std::size_t parameters) const;

  const Functional* functional;
  Matrix points;  ///< (points, columns)
  Matrix values;
};

using SiteList = std::span<const Sites>;
Index total_size(SiteList list);

/// The derivative along an input, whose symbol in the formulas is `coordinate`.
LinearForm differentiate(const LinearForm& form, std::size_t input, const equation::Expression& coordinate);

}  // namespace backsolve::gp
