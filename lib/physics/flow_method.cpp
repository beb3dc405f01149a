#include <backsolve/physics/identify.hpp>
#include <backsolve/physics/record_fit.hpp>
#include <backsolve/physics/window_start.hpp>

#include <set>

namespace backsolve::physics {
namespace {

using equation::Expression;
using integrate::Evolution;
using integrate::PeriodicBox;
using integrate::Region;

/// Boxes for open ends, as multiples of the data's span.
constexpr std::array box_sizes{1.25, 2.0, 4.0};
/// In units of the flow's reach: what happens at one end must not be felt through the gap at the other.
constexpr double needed_gap = 6;
/// A stated first value counts as a reading with this much less noise.
constexpr double stated_weight = 30;

PeriodicBox open_box(const Interval& range, double size) {
  return {range.low, size * range.width(), (size - 1) * range.width()};
}

/// The period of readings that fill an even grid, were they periodic.
std::optional<double> grid_period(const Readings& readings) {
  const Index count = readings.size();
  if (count < 16) return std::nullopt;
  const auto x = readings.points.col(0);
  const double step = (x[count - 1] - x[0]) / static_cast<double>(count - 1);
  if (!((x - Vector::LinSpaced(count, x[0], x[count - 1])).cwiseAbs().maxCoeff() < 1e-3 * step)) return std::nullopt;
  return step * static_cast<double>(readings.value[0] == readings.value[count - 1] ? count - 1 : count);
}

/// The grid's period, if the snapshots join up across its ends; or a box with a gap.
PeriodicBox choose_box(const Record& record, double size) {
  const PeriodicBox open = open_box(record.ranges[0], size);
  const Snapshots all = record.experiments[0];
  const Readings& first = all.front().readings[0];
  const std::optional<double> period = grid_period(first);
  if (!period || all.size() < 3 || record.scales[first.field].spread == 0) return open;
  const PeriodicBox closed{record.ranges[0].low, *period};
  for (const Snapshot* snapshot : {&all.back(), &all[all.size() / 2], &all.front()}) {
    const Readings& own = snapshot->readings[0];
    if (own.size() != first.size() || own.points != first.points) return open;
    // A field that is flat at both ends fits either box, and the closed one is the simpler.
    const auto evidence = [&](const PeriodicBox& box) {
      return fit_plain(own, record.scales[own.field], box, negligible_misfit).log_evidence;
    };
    if (evidence(closed) + 0.05 * static_cast<double>(own.size()) < evidence(open)) return open;
  }
  return closed;
}

/// Whether each field stays at one value near both ends, within the noise, so that nothing flows in.
bool has_quiet_ends(const Record& record, double noise) {
  const Interval& range = record.ranges[0];
  std::vector<std::vector<double>> values(record.scales.size());
  for (const Snapshots snapshots : record.experiments) {
    for (const Snapshot& snapshot : snapshots) {
      for (const Readings& own : snapshot.readings) {
        for (Index i = 0; i < own.size(); ++i) {
          const bool outermost = i < 2 || i + 2 >= own.size();
          if (outermost || std::min(own.points(i, 0) - range.low, range.high - own.points(i, 0)) < 0.05 * range.width())
            values[own.field].push_back(own.value[i] / record.scales[own.field].spread);
        }
      }
    }
  }
  return std::ranges::all_of(values, [&](const std::vector<double>& own) {
    return own.empty() || quantile(own, 0.99) - quantile(own, 0.01) < 6 * noise + 1e-3;
  });
}

/// Whether the data is a long record of a few fixed sensors, at whose ends anything may happen.
bool has_stations(const Record& record) {
  std::set<double> places;
  for (const Snapshots snapshots : record.experiments) {
    if (snapshots.size() < 10) return false;
    for (const Snapshot& snapshot : snapshots) {
      for (const Readings& own : snapshot.readings)
        places.insert(own.points.data(), own.points.data() + own.points.size());
      if (places.size() > 40) return false;
    }
  }
  return true;
}

/// The problem with an unknown function of time for each open wall, which lies at the outermost sensor.
equation::Problem with_open_walls(const Evolution& evolution, const Region& region, const Record& record) {
  equation::Problem problem = evolution.problem;
  problem.complex_fields = {};
  equation::CoordinateRange range = region.axes[0];
  for (const bool is_high : {false, true}) {
    if (std::ranges::count(region.walls, is_high, &integrate::Wall::is_high) == 0)
      (is_high ? range.high : range.low) = is_high ? record.ranges[0].high : record.ranges[0].low;
  }
  if (range.periodic) return problem;
  problem.ranges['x'] = range;
  for (const integrate::Wall& wall : region.open_walls(evolution)) {
    const double place = wall.is_high ? range.high : range.low;
    problem.inputs.push_back(fmt::format("{} at x = {}", wall.residual.text(), place));
    problem.conditions.push_back(
        {{wall.residual - Expression::leaf(equation::Kind::field, problem.inputs.back()), problem.inputs.back()},
         {{'x', place}}});
  }
  return problem;
}

/// An ordinary equation's stated first values, as readings.
bool add_first_values(const Evolution& evolution, Record& record) {
  bool has_any = false;
  for (std::size_t c = 0; c < evolution.components.size() && evolution.dimensions == 0; ++c) {
    const auto stated = evolution.initial_value(c);
    if (!stated || !stated->first.number()) continue;
    for (std::vector<Snapshot>& snapshots : record.experiments) {
      auto place = std::ranges::lower_bound(snapshots, stated->second, {}, &Snapshot::time);
      if (place == snapshots.end() || place->time != stated->second)
        place = snapshots.insert(place, {stated->second, {}});
      std::erase_if(place->readings, [&](const Readings& each) { return each.field == c; });
      place->readings.push_back(
          {c, Matrix(1, 0), Vector::Constant(1, *stated->first.number()), Vector::Constant(1, stated_weight)});
    }
    if (record.scales[c].points == 0) record.scales[c].mean = *stated->first.number();
    has_any = true;
  }
  return has_any;
}

/// Gives a size to each field that the data gives none.
void complete_scales(FlowSetting& setting, const Record& record) {
  std::vector<Scale>& scales = setting.scales;
  const Scale usual = *std::ranges::max_element(std::span(scales).first(setting.components()), {}, &Scale::spread);
  std::optional<WindowSmoother> smoother;
  for (std::size_t field = 0; field < scales.size(); ++field) {
    const bool is_rate = field < setting.components() && !setting.evolution.components[field].axes().empty();
    if (scales[field].spread > 0) continue;
    if (is_rate && !smoother) {
      const Snapshots all = record.experiments[0];
      smoother.emplace(setting.evolution, all.first(enough_snapshots(all, 300, 4)));
    }
    const auto rates = is_rate ? smoother->sample().values({0, field}, 0, 0) : std::nullopt;
    const double span = record.experiments[0].back().time - record.experiments[0].front().time;
    scales[field].spread =
        is_rate ? std::max(rates ? rates->norm() / std::sqrt(static_cast<double>(rates->size())) : 0,
                           scales[field - 1].spread / span)
                : std::max(field < setting.components() ? usual.spread : 0, 0.1 * std::abs(scales[field].mean));
    if (scales[field].spread == 0) scales[field].spread = usual.spread;
    if (!is_rate && scales[field].points == 0 && !setting.evolution.initial_value(field))
      scales[field].mean = usual.mean;
  }
  for (const integrate::Wall& wall : setting.open_walls) {
    const Scale& own = scales[wall.component];
    scales.push_back(wall.residual.axes().empty() ? Scale{own.mean, own.spread}
                                                  : Scale{0, own.spread / setting.region.axes[0].width()});
  }
}

/// Counts and concentrations are noisier where they are larger. Weighs the readings by the power of the prediction that
/// the residuals clearly prefer, if there is one.
std::optional<double> weigh_by_size(const FlowSetting& setting, const RecordFit& fit, Record& record) {
  constexpr std::array powers{0.0, 0.5, 1.0};
  std::map<const Readings*, Vector> sizes;
  using Sums = std::vector<Eigen::Array33d>;  // for each field: (power; rows, squares, logarithms)
  Sums totals(setting.scales.size(), Eigen::Array33d::Zero());
  Eigen::Array3d costs(-3, 0, 0);
  bool is_possible = fit.noise > 10 * negligible_misfit;
  for (const RecordFit::Window& window : std::span(fit.windows).first(is_possible ? fit.windows.size() : 0)) {
    Sums sums(totals.size(), Eigen::Array33d::Zero());  // each window has a noise of its own
    const auto add = [&](const Snapshot& /*at*/, const Readings& own, const Vector& values, Matrix& /*slopes*/) {
      if (own.field >= setting.components() || own.weight[0] == stated_weight) return;
      is_possible &= own.value.minCoeff() >= 0 && own.noise.size() == 0;
      const Vector& size = sizes[&own] = values.cwiseAbs().array() + 0.02 * setting.scales[own.field].spread;
      for (Index k = 0; k < 3; ++k) {
        const Eigen::ArrayXd noise = size.array().pow(powers.at(k));
        sums[own.field].row(k) +=
            Eigen::Array3d(static_cast<double>(own.size()), ((own.value - values).array() / noise).square().sum(),
                           noise.log().sum())
                .transpose();
      }
    };
    is_possible = is_possible &&
                  Flow(setting, window.snapshots)
                      .predict(window.fit.estimate, window.fit.resolution, window.snapshots, false, add) &&
                  is_possible;
    for (std::size_t field = 0; field < sums.size(); ++field) {
      const Eigen::Array33d& own = sums[field];
      if (own(0, 0) > 0) costs += own.col(0) / 2 * own.col(1).log() + own.col(2);
      totals[field] += own;
    }
  }
  Index best = 0;
  costs.minCoeff(&best);
  if (!is_possible || best == 0) return std::nullopt;
  for (std::vector<Snapshot>& snapshots : record.experiments) {
    for (Snapshot& snapshot : snapshots) {
      for (Readings& own : snapshot.readings) {
        const Eigen::Array33d& sum = totals[own.field];
        const Vector size =
            sizes.contains(&own) ? sizes[&own] : Vector(own.value.array() + 0.02 * setting.scales[own.field].spread);
        if (sum(0, 0) > 0 && own.weight[0] != stated_weight)
          own.weight = std::exp(sum(best, 2) / sum(best, 0)) * size.array().pow(-powers.at(best));
      }
    }
  }
  return powers.at(best);
}

/// Each field and its `_std`, from the window that each time falls in or follows.
Dataset smoothed_fields(const FlowSetting& setting, const RecordFit& fit, Snapshots all, const Grid& wanted) {
  std::vector<double> times;
  for (const Snapshot& snapshot : all) times.push_back(snapshot.time);
  const integrate::OutputGrid grid(wanted, setting.region, times);
  if (grid.times.front() < times.front() || grid.times.back() > times.back())
    fail_usage("--grid: t must lie within the data, from {:.6g} to {:.6g}; pde-solve and ngp-step go beyond it",
               times.front(), times.back());
  Snapshot blank;
  for (std::size_t c = 0; c < setting.components(); ++c) {
    if (setting.evolution.components[c].axes().empty())
      blank.readings.push_back({c, integrate::Discretisation::grid_points(grid.axes), {}, {}});
  }
  std::vector<Matrix> results(2 * setting.components(),
                              Matrix::Constant(grid.points(), std::ssize(grid.times), missing));
  std::size_t done = 0;
  for (const RecordFit::Window& window : fit.windows) {
    const double end = &window == &fit.windows.back() ? infinity : (&window + 1)->snapshots.front().time;
    std::vector<Snapshot> own;
    const std::size_t first = done;
    for (; done < grid.times.size() && grid.times[done] < end; ++done)
      own.push_back({grid.times[done], blank.readings});
    Flow flow(setting, window.snapshots);
    const Posterior posterior(flow.linearise(window.fit.estimate, window.fit.residuals, window.fit.resolution),
                              window.fit.prior, {window.known.mean - window.fit.estimate.lambda, window.known.root});
    flow.predict(window.fit.estimate, window.fit.resolution, own, true,
                 [&](const Snapshot& at, const Readings& readings, const Vector& values, Matrix& slopes) {
                   const auto column = static_cast<Index>(first) + (&at - own.data());
                   results[2 * readings.field].col(column) = values;
                   results[2 * readings.field + 1].col(column) = posterior.variances(slopes).cwiseSqrt();
                 });
  }
  Dataset fields;
  for (const Readings& readings : blank.readings) {
    grid.put(fields, setting.evolution.components[readings.field].name(), results[2 * readings.field]);
    grid.put(fields, std_name(setting.evolution.components[readings.field].name()), results[2 * readings.field + 1]);
  }
  return fields;
}

/// Tries wider gaps while the ends may be felt through this one.
RecordFit fit_in_boxes(FlowSetting& setting, const Record& record, Report& report) {
  RecordFit fit = fit_record(setting, record, report);
  // Equal tails join up as a period does.
  if (!fit.fault.empty() && !setting.on_mesh && setting.box.gap == 0 && !setting.region.is_periodic()) {
    const PeriodicBox closed = std::exchange(setting.box, open_box(record.ranges[0], box_sizes[1]));
    RecordFit open = fit_record(setting, record, report);
    if (open.fault.empty()) fit = std::move(open);
    if (!fit.fault.empty()) setting.box = closed;
  }
  for (const double size : box_sizes) {
    if (setting.on_mesh || setting.box.gap == 0) break;
    if (size * record.ranges[0].width() <= 1.001 * setting.box.length) continue;
    // A poor fit may also have underestimated the reach, and the reach of coupled fields is not known.
    const bool is_unknown = !fit.fault.empty() && setting.components() > 1;
    if (!is_unknown && needed_gap * fit.reach * (fit.fault.empty() ? 1 : 3) < setting.box.gap) break;
    if (fit.fault.empty() && has_quiet_ends(record, fit.noise)) break;
    const PeriodicBox narrower = std::exchange(setting.box, open_box(record.ranges[0], size));
    report.detail("again, in a box of {} times the data's span", size);
    RecordFit wider = fit_record(setting, record, report);
    if (fit.fault.empty() && (!wider.fault.empty() || wider.noise >= 1.5 * fit.noise)) {
      setting.box = narrower;
      break;
    }
    fit = std::move(wider);
  }
  return fit;
}

}  // namespace

Identification identify_by_flow(const Evolution& stated, const Record& observed, const IdentifyOptions& options,
                                Report& report) {
  if (stated.dimensions == 2)
    integrate::out_of_reach("the scheme flow has one coordinate in space; leave out --scheme");
  Record record = observed;
  const Region given(stated, record.ranges);
  const bool has_open_walls = stated.dimensions == 1 && !given.open_walls(stated).empty();
  const bool on_mesh =
      stated.dimensions == 0 || !stated.inputs.empty() || !given.walls.empty() ||
      (has_open_walls && !stated.needs_waves() && stated.problem.complex_fields.empty() && has_stations(record) &&
       std::ranges::all_of(stated.jets, [](const integrate::Jet& jet) { return jet.orders[0] <= 2; }));
  if (on_mesh && stated.needs_waves())
    integrate::out_of_reach("a fractional derivative or a term such as u_xxt does not combine with walls or inputs");
  const Evolution evolution =
      on_mesh && stated.dimensions == 1 ? Evolution(with_open_walls(stated, given, record), 1) : stated;
  const Region region(evolution, record.ranges);
  if (on_mesh) region.require_walls(evolution);
  const bool uses_first_values = add_first_values(evolution, record);
  if (!uses_first_values && std::ranges::any_of(evolution.problem.conditions, [](const equation::Condition& each) {
        return each.place.contains('t');
      }))
    report.note("the first state is estimated, so the conditions at a time are not used");

  FlowSetting setting{evolution,
                      region,
                      record.scales,
                      {},
                      on_mesh,
                      coefficient_bounds(evolution),
                      on_mesh ? given.open_walls(stated) : std::vector<integrate::Wall>()};
  if (region.is_periodic()) {
    setting.box = boxes_of(region)[0];
  } else if (evolution.dimensions == 1) {
    const bool reaches_far = std::ranges::any_of(
        evolution.jets, [](const integrate::Jet& jet) { return jet.fraction != integrate::Jet::Fraction::none; });
    setting.box = on_mesh ? open_box(region.axes[0], 1.5) : choose_box(record, box_sizes.at(reaches_far ? 1 : 0));
  }
  complete_scales(setting, record);
  RecordFit fit = fit_in_boxes(setting, record, report);
  if (const auto power = weigh_by_size(setting, fit, record)) {
    report.note("the noise grows as the {}value, and the rows are weighed so", *power < 1 ? "root of the " : "");
    fit = fit_record(setting, record, report);
  }
  const bool is_open = !on_mesh && setting.box.gap > 0;
  if (!fit.fault.empty() && is_open)
    report.note("the ends are left open; if x is periodic, say so with 'x in [A, B] periodic'");

  if (fit.fault.starts_with("the equation") && setting.has_hidden_field())
    report.note("with a hidden field the search may miss the best fit; a guess helps, as in 'unknown {} = 2'",
                evolution.coefficients[0].name());

  const std::string ends =
      evolution.dimensions == 0 ? ""
      : is_open                 ? ", open ends"
      : setting.box.gap == 0
          ? fmt::format(", period {:.7g}", setting.box.length)
          : fmt::format(", {} stated and {} estimated", counted(given.walls.size(), "wall"), setting.open_walls.size());
  return {fit.knowledge,
          {},
          fit.noise,
          fit.plain_noise,
          fit.fault,
          "flow in " + counted(fit.windows.size(), "window") + ends,
          options.smooth ? smoothed_fields(setting, fit, record.experiments[0], options.grid) : Dataset()};
}

}  // namespace backsolve::physics
