#include <backsolve/core/error.hpp>
#include <backsolve/core/table.hpp>
#include <backsolve/physics/identify.hpp>
#include <backsolve/physics/record_fit.hpp>

namespace backsolve::physics {
namespace {

/// Boxes for open ends, as multiples of the data's span.
constexpr std::array box_sizes{1.25, 2.0, 4.0};
/// In units of the flow's reach: what happens at one end must not be felt through the gap at the other.
constexpr double needed_gap = 6;

integrate::PeriodicBox open_box(const Record& record, double size) {
  const double span = record.range.high - record.range.low;
  return {record.range.low, size * span, (size - 1) * span};
}

void require_identifiable_form(const equation::Problem& problem, const integrate::Evolution& evolution) {
  const auto refuse = [](const std::string& cause) { throw Error(ExitStatus::bad_input, cause, true); };
  if (evolution.components.size() > 1)
    refuse("the problem is outside this method, which takes one field with one derivative in time");
  if (problem.unknowns.empty())
    refuse("the equation has no unknown coefficient; leave a name without a value, as in u_t = a*u_xx");
  for (const equation::Expression& coefficient : evolution.coefficients) {
    if (find_parts(problem.equations[0].residual, [&](const equation::Expression& part) {
          return part == coefficient;
        }).empty()) {
      refuse(fmt::format("the unknown {} is not in the equation", coefficient.name()));
    }
  }
}

/// The period of a snapshot that fills an even grid, were it periodic.
std::optional<double> grid_period(const Snapshot& snapshot) {
  const std::size_t count = snapshot.x.size();
  if (count < 16) return std::nullopt;
  const double step = (snapshot.x.back() - snapshot.x.front()) / static_cast<double>(count - 1);
  for (std::size_t i = 0; i < count; ++i) {
    if (std::abs(snapshot.x[i] - snapshot.x[0] - static_cast<double>(i) * step) > 1e-3 * step) return std::nullopt;
  }
  return step * static_cast<double>(snapshot.value.front() == snapshot.value.back() ? count - 1 : count);
}

/// The declared period; or the grid's, if the snapshots join up across its ends; or a box with a gap.
integrate::PeriodicBox choose_box(const equation::Problem& problem, const Record& record) {
  const auto declared = problem.ranges.find('x');
  if (declared != problem.ranges.end() && declared->second.periodic)
    return {declared->second.low, declared->second.high - declared->second.low};
  const integrate::PeriodicBox open = open_box(record, box_sizes[0]);
  const std::vector<Snapshot>& all = record.snapshots;
  const std::optional<double> period = grid_period(all.front());
  if (!period || all.size() < 3 || all.front().x != all.back().x) return open;
  const integrate::PeriodicBox closed{record.range.low, *period};
  for (const Snapshot* snapshot : {&all.back(), &all[all.size() / 2], &all.front()}) {
    // A field that is flat at both ends fits either box, and the closed one is the simpler.
    const double allowance = 0.05 * static_cast<double>(snapshot->x.size());
    if (fit_plain(*snapshot, record, closed, negligible_misfit).log_evidence + allowance <
        fit_plain(*snapshot, record, open, negligible_misfit).log_evidence)
      return open;
  }
  return closed;
}

/// Whether the field stays at one value near both ends, within the noise, so that nothing flows in.
bool has_quiet_ends(const Record& record, double noise) {
  const double band = 0.05 * (record.range.high - record.range.low);
  std::vector<double> values;
  for (const Snapshot& snapshot : record.snapshots) {
    for (std::size_t i = 0; i < snapshot.x.size(); ++i) {
      const bool outermost = i < 2 || i + 2 >= snapshot.x.size();
      if (outermost || snapshot.x[i] < record.range.low + band || snapshot.x[i] > record.range.high - band)
        values.push_back(snapshot.value[i]);
    }
  }
  return quantile(values, 0.99) - quantile(values, 0.01) < (6 * noise + 1e-3) * record.spread;
}

/// Names the coefficients that trade off against each other perfectly, or that have no effect.
void check_separation(const equation::Problem& problem, const Matrix& root, const Vector& errors, Report& report) {
  Names tangled;
  for (Index p = 0; p < root.cols(); ++p) {
    const double alone = 1 / root.col(p).stableNorm();  // the error, were all the others known
    if (!(errors[p] < 1e5 * alone) || alone > 1e90)
      tangled.push_back(problem.unknowns[static_cast<std::size_t>(p)].name);
  }
  if (tangled.size() > 1)
    report.doubt(fmt::format("the data cannot tell {} apart; give one of them a value with 'let'", join(tangled)));
  if (tangled.size() == 1) report.doubt(fmt::format("the data cannot determine {}", tangled[0]));
}

}  // namespace

Dataset identify(const Dataset& data, const std::vector<equation::Source>& sources, Report& report) {
  const equation::Problem problem = equation::parse_problem(sources, {data.names(), true});
  const integrate::CompiledEvolution evolution(problem);
  require_identifiable_form(problem, evolution);
  const Record record = read_record(data, evolution.components[0].name(), problem);
  if (record.snapshots.size() < 2)
    fail("all the data is at t = {}; a rate needs two times or more", record.snapshots[0].time);
  if (record.points < problem.unknowns.size() + 10) fail("{} are too few", counted(record.points, "observation"));
  if (record.range.low == record.range.high) fail("all the data is at one x");
  if (!(record.spread > 1e-14 * std::abs(record.mean)))
    fail("the field is constant, which tells nothing of any coefficient");

  FlowSetting setting{evolution, record, choose_box(problem, record), {}};
  for (const equation::Unknown& unknown : problem.unknowns) setting.bounds.push_back(unknown.bounds);
  RecordFit fit = fit_record(setting, problem.unknowns, report);
  for (const double size : std::span(box_sizes).subspan(1)) {
    // A poor fit may also have underestimated the reach.
    if (setting.box.gap == 0 || needed_gap * fit.reach * (fit.fault.empty() ? 1 : 3) < setting.box.gap) break;
    if (fit.fault.empty() && has_quiet_ends(record, fit.noise)) break;
    setting.box = open_box(record, size);
    report.detail("again, in a box of {} times the data's span", size);
    RecordFit wider = fit_record(setting, problem.unknowns, report);
    if (!fit.fault.empty() || (wider.fault.empty() && wider.noise < 1.5 * fit.noise)) fit = std::move(wider);
  }
  if (!problem.conditions.empty()) report.note("the problem's conditions are not used");
  const Vector errors = standard_errors(fit.knowledge.root);
  check_separation(problem, fit.knowledge.root, errors, report);
  if (!fit.fault.empty() && report.status().empty()) {
    report.doubt(fit.fault);
    if (setting.box.gap > 0)
      report.note("the ends are left open; if x is periodic, say so with 'x in [A, B] periodic'");
  }

  report.note("{} in {}, {}, {}; noise {:.3g}, which is {:.2g} % of the field's spread",
              counted(record.points, "point"), counted(record.snapshots.size(), "snapshot"),
              counted(fit.windows, "window"),
              setting.box.gap > 0 ? "open ends" : fmt::format("period {:.7g}", setting.box.length),
              fit.noise * record.spread, 100 * fit.noise);
  Names names;
  for (Index p = 0; p < errors.size(); ++p) {
    names.push_back(problem.unknowns[static_cast<std::size_t>(p)].name);
    report.note("{} = {:.7g} +- {:.2g}", names.back(), fit.knowledge.mean[p], errors[p]);
  }
  Dataset table;
  add_column(table, "parameter", names);
  add_column(table, "estimate", std::vector(fit.knowledge.mean.begin(), fit.knowledge.mean.end()));
  add_column(table, "std", std::vector(errors.begin(), errors.end()));
  table.attributes = {
      {"main", "estimate"}, {"equation", problem.equations[0].text}, {"noise_std", fit.noise * record.spread}};
  return table;
}

}  // namespace backsolve::physics
