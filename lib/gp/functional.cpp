#include <backsolve/equation/derivative.hpp>
#include <backsolve/gp/functional.hpp>

namespace backsolve::gp {

using equation::Expression;
using equation::Expressions;
using equation::Kind;

Functional::Functional(LinearForm linear_form, const Expressions& columns, const Parameters& parameters)
    : form(std::move(linear_form)) {
  Expressions formulas;
  for (const Term& term : form.terms) formulas.push_back(term.coefficient);
  formulas.push_back(form.offset);
  for (const Term& term : form.terms) {
    for (const Fractional& part : term.fractional) formulas.push_back(part.order);
  }
  Expressions scalars;
  for (std::size_t f = 0, count = formulas.size(); f < count; ++f) {
    for (const Expression& part :
         find_parts(formulas[f], [](const Expression& each) { return each.kind() == Kind::coefficient; })) {
      const std::size_t parameter = std::ranges::find(parameters, part.name(), &Parameter::name) - parameters.begin();
      if (parameter == parameters.size()) throw std::logic_error("no parameter " + part.name());
      if (std::ranges::count(used_, parameter) == 0) {
        used_.push_back(parameter);
        scalars.push_back(part);
      }
      slopes.push_back({static_cast<Index>(f), parameter, static_cast<Index>(formulas.size())});
      formulas.push_back(partial_derivative(formulas[f], part) * (parameters[parameter].is_positive() ? part : 1));
    }
  }
  width_ = static_cast<Index>(formulas.size());
  evaluator_.emplace(formulas, columns, scalars);
}

Matrix Functional::values(const Matrix& points, const Parameters& parameters) const {
  Matrix out(points.rows(), width_);
  std::vector<const double*> columns(points.cols());
  std::vector<double> scalars(used_.size());
  std::vector<double*> results(width_);
  for (Index c = 0; c < points.cols(); ++c) columns[c] = points.col(c).data();
  for (std::size_t p = 0; p < used_.size(); ++p) scalars[p] = parameters[used_[p]].value;
  for (Index c = 0; c < width_; ++c) results[c] = out.col(c).data();
  evaluator_->run(columns, scalars, points.rows(), results);
  return out;
}

Matrix Sites::offset_slopes(std::size_t parameters) const {
  Matrix out = Matrix::Zero(size(), static_cast<Index>(parameters));
  for (const auto& [formula, parameter, column] : functional->slopes) {
    if (formula == functional->offset_formula()) out.col(static_cast<Index>(parameter)) = values.col(column);
  }
  return out;
}

Index total_size(SiteList list) {
  Index total = 0;
  for (const Sites& sites : list) total += sites.size();
  return total;
}

LinearForm scaled(LinearForm form, const Expression& factor) {
  for (Term& term : form.terms) term.coefficient = factor * term.coefficient;
  form.offset = factor * form.offset;
  return form;
}

bool is_alike(const Term& a, const Term& b) {
  return a.process == b.process && a.orders == b.orders && a.fractional.empty() && b.fractional.empty();
}

LinearForm operator+(LinearForm a, const LinearForm& b) {
  for (const Term& term : b.terms) {
    const auto same = std::ranges::find_if(a.terms, [&](const Term& other) { return is_alike(term, other); });
    if (same == a.terms.end())
      a.terms.push_back(term);
    else
      same->coefficient = same->coefficient + term.coefficient;
  }
  std::erase_if(a.terms, [](const Term& term) { return term.coefficient.number() == 0; });
  a.offset = a.offset + b.offset;
  return a;
}

LinearForm differentiate(const LinearForm& form, std::size_t input, const Expression& coordinate) {
  LinearForm slope{{}, partial_derivative(form.offset, coordinate)};
  for (Term term : form.terms) {
    const Expression rate = partial_derivative(term.coefficient, coordinate);
    if (rate.number() != 0) slope.terms.push_back({term.process, term.orders, term.fractional, rate});
    ++term.orders[input];
    slope.terms.push_back(term);
  }
  return slope;
}

}  // namespace backsolve::gp
