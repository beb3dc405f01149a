#include <backsolve/core/table.hpp>
#include <backsolve/equation/coefficients.hpp>

namespace backsolve::equation {

Dataset Estimates::table() const {
  Dataset columns;
  add_column(columns, "parameter", names);
  add_column(columns, "estimate", as_list(values));
  add_column(columns, "std", as_list(errors));
  columns.attributes["main"] = "estimate";
  return columns;
}

void Estimates::check_separation(const Vector& alone, Report& report) const {
  Names tangled;
  Names loose;  // noise alone gives a perfect trade a finite error
  for (Index p = 0; p < values.size(); ++p) {
    if (!(errors[p] < 1e5 * alone[p]) || alone[p] > 1e90) tangled.push_back(names[p]);
    if (errors[p] > std::max(100 * alone[p], 0.3 * std::abs(values[p]))) loose.push_back(names[p]);
  }
  if (tangled.empty() && loose.size() > 1) tangled = loose;
  if (tangled.size() > 1)
    report.doubt(fmt::format("the data cannot tell {} apart; give one of them a value with 'let'", join(tangled)));
  if (tangled.size() == 1) report.doubt(fmt::format("the data cannot determine {}", tangled[0]));
}

}  // namespace backsolve::equation
