#include <backsolve/equation/coefficients.hpp>
#include <backsolve/physics/identify.hpp>

namespace backsolve::physics {
namespace {

void require_unknowns(const integrate::Evolution& evolution) {
  if (evolution.coefficients.empty())
    refuse("the equation has no unknown coefficient; leave a name without a value, as in u_t = a*u_xx");
  for (const equation::Expression& coefficient : evolution.coefficients) {
    const auto in_equation = [&](const equation::Equation& each) { return holds(each.residual, {coefficient}); };
    const auto holds_on_wall = [&](const equation::Condition& each) {
      return !each.place.contains('t') && in_equation(each);
    };
    if (std::ranges::none_of(evolution.problem.equations, in_equation) &&
        std::ranges::none_of(evolution.problem.conditions, holds_on_wall))
      refuse("the unknown {} is not in the equation; the first state is always estimated, and needs no name",
             coefficient.name());
  }
}

void require_information(const integrate::Evolution& evolution, const Record& record) {
  for (const Snapshots snapshots : record.experiments) {
    if (snapshots.size() < 2)
      fail("all the data{} is at t = {}; a rate needs two times or more",
           record.experiments.size() > 1 ? " of one experiment" : "", snapshots[0].time);
    for (std::size_t c = 0; c < evolution.components.size(); ++c) {
      if (record.scales[c].points == 0 && snapshots.size() < evolution.components[c].axes().size() + 2)
        fail("a derivative of order {} in time needs {} times or more", evolution.components[c].axes().size() + 1,
             evolution.components[c].axes().size() + 2);
    }
  }
  if (record.points <
      std::ssize(evolution.coefficients) + (evolution.dimensions > 0 ? 10 : 2 + std::ssize(evolution.components)))
    fail("{} are too few", counted(record.points, "observation"));
  for (std::size_t axis = 0; axis < evolution.dimensions; ++axis) {
    if (record.ranges[axis].width() == 0 && evolution.problem.conditions.empty())
      fail("all the data is at one {}", integrate::axis_name(axis));
  }
  if (std::ranges::none_of(std::span(record.scales).first(evolution.components.size()),
                           [](const Scale& scale) { return scale.spread > 1e-14 * std::abs(scale.mean); }))
    fail("the field is constant, which tells nothing of any coefficient");
}

}  // namespace

Dataset identify(const std::vector<Dataset>& data, const std::vector<equation::Source>& sources,
                 const IdentifyOptions& options, Report& report) {
  const equation::Problem problem = equation::parse_problem(sources, {data[0].names(), true});
  const integrate::Evolution evolution(problem, dimensions_in(data[0], problem));
  require_unknowns(evolution);
  const Record record = read_record(data, evolution, {options.experiment, {}});
  require_information(evolution, record);
  if (options.smooth && record.experiments.size() > 1) fail_usage("the fields are given for one experiment at a time");
  const IdentifyScheme scheme =
      options.scheme.value_or(evolution.dimensions < 2 ? IdentifyScheme::flow : IdentifyScheme::midpoint);
  Identification found = scheme == IdentifyScheme::flow ? identify_by_flow(evolution, record, options, report)
                                                        : identify_by_pairs(evolution, record, scheme, options, report);

  equation::Estimates estimates{{}, found.knowledge.mean, standard_errors(found.knowledge.root)};
  for (const equation::Unknown& unknown : problem.unknowns) estimates.names.push_back(unknown.name);
  estimates.check_separation(found.knowledge.root.colwise().stableNorm().cwiseInverse(), report);
  Vector& errors = estimates.errors;
  if (!found.fault.empty() && report.status().empty()) report.doubt(found.fault);
  if (found.step_errors.size() > 0) errors = (errors.cwiseAbs2() + found.step_errors.cwiseAbs2()).cwiseSqrt();
  std::size_t snapshots = 0;
  for (const Snapshots each : record.experiments) snapshots += each.size();
  report.note("{} in {}{}; {}", counted(record.points, "point"), counted(snapshots, "snapshot"),
              record.experiments.size() > 1 ? " of " + counted(record.experiments.size(), "experiment") : "",
              found.method);
  report.note(
      "the equation leaves {:.2g} % of the spread as noise{}", 100 * found.noise,
      std::isfinite(found.plain_noise) ? fmt::format(", and a fit without one {:.2g} %", 100 * found.plain_noise) : "");

  for (Index p = 0; p < errors.size(); ++p) {
    report.note(
        "{} = {:.7g} +- {:.2g}{}", estimates.names[p], estimates.values[p], errors[p],
        found.step_errors.size() > 0 ? fmt::format(", with {:.2g} for the time step", found.step_errors[p]) : "");
  }
  Dataset table = estimates.table();
  integrate::join_complex_fields(found.fields, problem.complex_fields);
  for (const Variable& variable : found.fields.variables) {
    if (table.find(variable.name) != nullptr) fail("a field must not be called '{}'", variable.name);
    table.put(variable);
  }
  Names equations;
  for (const equation::Equation& each : problem.equations) equations.push_back(each.text);
  const Scale& first = *std::ranges::find_if(record.scales, [](const Scale& scale) { return scale.points > 0; });
  table.attributes = {{"main", "estimate"},
                      {"equation", join(equations, "; ")},
                      {"scheme", choice_name(scheme, identify_scheme_names)},
                      {"noise_std", found.noise * first.spread},
                      {"plain_noise_std", found.plain_noise * first.spread}};
  return table;
}

}  // namespace backsolve::physics
