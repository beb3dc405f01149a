#pragma once

#include <backsolve/core/dataset.hpp>
#include <backsolve/equation/problem.hpp>
#include <backsolve/gp/functional.hpp>
#include <backsolve/gp/layout.hpp>

namespace backsolve::gp {

/// Linear equations as forms in the latent fields, which are numbered as processes.
///
/// A field that stands in one equation alone, without a derivative, is a forcing, which that equation defines. An
/// equation without one is a constraint, as is each condition: a form that is observed to be zero.
struct LinearSystem {
  LinearSystem() = default;
  /// Plain regression if the layout has no problem.
  explicit LinearSystem(const Layout& layout);

  struct Constraint {
    LinearForm form;
    std::string text;
    std::optional<equation::Condition> condition;
  };

  equation::Problem problem;
  equation::Expressions columns;    ///< A symbol for each input and known column.
  std::vector<std::size_t> latent;  ///< Among the layout's fields.
  std::vector<LinearForm> fields;
  std::vector<Constraint> constraints;
  Names orders;  ///< The unknowns in the order of a fractional derivative.
  bool is_fractional = false;
};

/// Whether the form needs one of the known columns.
bool holds_known(const LinearForm& form);

/// The inputs, fields and known columns of a problem, given the names of the data's columns.
Layout layout_for(const std::vector<equation::Source>& sources, const Names& columns);

}  // namespace backsolve::gp
