#include <backsolve/core/error.hpp>
#include <backsolve/core/table.hpp>
#include <backsolve/gp/bound.hpp>
#include <backsolve/gp/constraints.hpp>
#include <backsolve/gp/fit.hpp>
#include <backsolve/gp/parametric.hpp>
#include <backsolve/gp/rows.hpp>

namespace backsolve::gp {
namespace {

/// An exact step on this many rows takes 10¹² operations and 800 MB.
constexpr Index most_exact_rows = 10'000;
/// A parametric model starts from an exact fit to so many rows.
constexpr Index pilot_rows = 1500;

void require_known_keys(Layout layout, const FitOptions& options) {
  layout.kernels.assign(layout.levels.size(), options.search.kernel.empty() ? "se" : options.search.kernel);
  layout.features = options.deep ? feature_count(layout) : 0;
  Model model(layout);
  const Names unused = fix(model.parameters, options.search.fixed);
  Names names;
  for (const Parameter& parameter : model.parameters) names.push_back(parameter.name);
  if (!unused.empty())
    fail_usage("--fix: '{}' names no parameter{}; there are: {}", printable(unused[0]),
               options.search.kernel.empty() ? " without a --kernel" : "", listing(names));
  for (const auto& [key, value] : options.search.fixed) {
    if (options.search.kernel.empty() && contains(split(key, '.'), "se"))
      fail_usage("--fix: '{}' needs --kernel se", printable(key));
  }
}

Sample read_sample(const Dataset& table, const Layout& layout, Index most, std::uint64_t seed, Report& report) {
  Sample sample = draw_sample(table, layout, most, seed, report);
  if (sample.incomplete > 0) report.note("{} with an empty input left out", counted(sample.incomplete, "row"));
  if (sample.data.empty()) fail("no row has both its inputs and a value of {}", listing(layout.fields));
  return sample;
}

/// Without copies, and in the order that a search wants.
Data for_training(Data data, const Layout& layout, const FitOptions& options, bool is_exact, Report& report) {
  Layout simplest = layout;
  simplest.kernels.assign(layout.levels.size(), "se");
  Model model(simplest);
  fix(model.parameters, options.search.fixed);
  const Index before = total_size(data);
  for (Batch& batch : data) {
    if (!model.find(Role::noise, batch.channel).fixed) batch = without_copies(batch);
    if (layout.problem.empty()) batch = with_clusters_first(batch, std::ssize(layout.inputs));
  }
  if (total_size(data) < before && is_exact)
    report.note("{} repeat another exactly, and count once", counted(before - total_size(data), "row"));
  for (std::size_t level = 0; level < layout.levels.size() && layout.problem.empty(); ++level) {
    if (find_batch(data, level) == nullptr)
      fail("no row has both its inputs and a value at the level '{}'", printable(layout.levels[level]));
  }
  return layout.problem.empty() ? data : with_constraints(layout, data, options.points);
}

/// The exact fit, and the data as its kernels see it.
Trained fit_exactly(const Layout& layout, Data& data, const FitOptions& options, std::optional<Warp>& warp,
                    Report& report) {
  require_memory(8 * square(static_cast<double>(total_size(data))), "exact inference (--inducing needs far less)");
  if (!layout.problem.empty()) return fit_equation(layout, data, options.search, report);
  if (!options.deep)
    return layout.levels.size() > 1 ? fit_levels(layout, data, options.search, report)
                                    : fit_regression(layout, data, options.search, report);
  DeepFit deep = fit_deep(layout, data, options.hidden, options.search, report);
  warp = deep.warp;
  data = deep.warp(data);
  return std::move(deep.trained);
}

Dataset described(const StoredModel& stored, const Attributes& figures, Report& report) {
  const Model& model = stored.model;
  const Layout& layout = model.layout;
  Names ignored;
  Names lines;
  for (std::size_t p = 0; p < model.parameters.size(); ++p) {
    const Parameter& parameter = model.parameters[p];
    const double error = standard_error(stored, p);
    if (std::isinf(parameter.value)) {
      if (const std::string name = layout.kernel_inputs()[parameter.input]; !contains(ignored, name))
        ignored.push_back(name);
    } else if (!(parameter.role == Role::noise && parameter.fixed && parameter.value == 0)) {
      lines.push_back(fmt::format("  {} = {:.{}g}{}", printable(parameter.name), parameter.value,
                                  parameter.is_positive() && parameter.role != Role::period ? 4 : 7,
                                  error > 0    ? fmt::format(" +- {:.2g}", error)
                                  : error == 0 ? " (fixed)"
                                               : ""));
    }
  }
  if (!ignored.empty()) report.note("constant, and so ignored: {}", listing(ignored));
  report.note("{} from {}; kernel {}", listing(layout.fields), listing(layout.inputs),
              printable(join(layout.kernels, ", then "), 200));
  for (const std::string& line : lines) report.note("{}", line);
  report.note("leave-one-out error {:.4g}{}", figures.required_number("leave_one_out_error"),
              figures.contains("log_evidence")
                  ? fmt::format("; log evidence {:.2f}", figures.required_number("log_evidence"))
                  : "");
  Dataset file = as_dataset(stored);
  file.attributes.insert(figures.begin(), figures.end());
  return file;
}

}  // namespace

Dataset fit(const Dataset& input, const FitOptions& options, Report& report) {
  if (options.exact && options.inducing > 0) fail_usage("--exact and --inducing contradict each other");
  if (options.deep && !options.columns.problem.empty()) fail_usage("--deep does not combine with an equation");
  require_memory(8 * square(static_cast<double>(options.points)), "--points");
  const Dataset table = as_measured_table(input);
  const Layout layout = choose_layout(table, options.columns, report);
  require_room_for_inducing(layout, options.inducing);
  require_known_keys(layout, options);
  const auto rows = static_cast<Index>(table_rows(table));
  if (options.exact)
    require_memory(8 * square(static_cast<double>(rows)), "exact inference (--inducing needs far less)");
  const Index wanted =
      options.exact ? rows : bound_rows(std::max(usual_inducing, static_cast<Index>(options.inducing)));
  const Sample sample = read_sample(table, layout, wanted, options.search.seed, report);
  if (layout.problem.empty() && std::ranges::all_of(sample.data, [&](const Batch& batch) {
        return (batch.points.rowwise() - sample.data[0].points.row(0)).isZero(0);
      }))
    fail("all the rows have the same inputs, which leaves nothing to fit");
  const bool is_too_large =
      sample.population > most_exact_rows || !fits_in_memory(12 * square(static_cast<double>(sample.population)));
  const bool is_exact = options.exact || (options.inducing == 0 && !is_too_large);
  if (is_exact && options.team.size > 1)
    fail_usage("exact inference runs in one process; add --inducing, or leave out --mpi");
  if (!is_exact && options.inducing == 0)
    report.note(
        "{} rows are too many for exact inference, so the process is parametric; --inducing or --exact overrides that",
        sample.population);

  const Data all = for_training(sample.data, layout, options, is_exact, report);
  Data data = is_exact ? all : first_rows(all, layout.problem.empty() ? pilot_rows : 2 * pilot_rows);
  std::optional<Warp> warp;
  const Trained trained = fit_exactly(layout, data, options, warp, report);
  StoredModel stored{trained.model, parameter_errors(trained, data), warp};
  if (!layout.problem.empty()) check_equation(trained, data, stored.errors.root, report);
  Attributes figures;
  if (is_exact) {
    std::size_t best = layout.data_channels() - layout.fields.size();
    while (find_batch(data, best) == nullptr) best = (best + 1) % layout.data_channels();
    figures = {
        {"leave_one_out_error", left_out_error(trained, data, best)},
        {"log_evidence", trained.log_evidence},
        {"log_likelihood", FreeParameters(trained.model.parameters).penalty(trained.model.parameters) - trained.cost}};
    report.note("exact inference on {}", counted(total_size(data), "observation"));
    stored.data = std::move(data);
  } else {
    distil(stored, trained, table, warp ? (*warp)(all) : all, options, figures, report);
  }
  return described(stored, figures, report);
}

Dataset update(StoredModel stored, const Dataset& input, const FitOptions& options, Report& report) {
  const auto& [inputs, targets, fidelity, problem] = options.columns;
  if (!inputs.empty() || !targets.empty() || !fidelity.empty() || !problem.empty() || !options.search.kernel.empty() ||
      !options.search.fixed.empty() || options.deep || options.exact || options.points > 0)
    fail_usage(
        "--update takes the columns, the kernel and the parameters from its model; only --inducing goes with it");
  if (!stored.summary)
    fail_usage(
        "--update needs a model made with --inducing; for an exact one, fit all the rows again: field-convert OLD NEW "
        "| gp-fit");
  const Dataset table = as_measured_table(input);
  Layout layout = stored.model.layout;
  layout.features = 0;
  Data sample = read_sample(table, layout, 8192, options.search.seed, report).data;
  if (stored.warp) sample = (*stored.warp)(sample);
  // New ground is where Z leaves more variance than the noise has.
  InducingPoints& inducing = stored.summary->inducing;
  const Index most = options.inducing > 0 ? static_cast<Index>(options.inducing)
                                          : std::max(2 * usual_inducing, inducing.points.rows());
  require_room_for_inducing(layout, most);
  if (const Data strange = beyond_reach(stored.model, inducing, sample); !strange.empty())
    add_inducing_points(stored.model, strange, most, 0.01, Random(options.search.seed, "inducing"), inducing);
  Attributes figures;
  absorb_table(stored, table, {}, sample, options.team, figures, report);
  if (const double error = figures.required_number("leave_one_out_error");
      error > 3 * stored.usual_error && error > 0.01 * spread_of(sample.back().values))
    report.doubt(
        fmt::format("the new rows do not suit the model: their error is {:.2g}, and the earlier rows' was {:.2g}; fit "
                    "all of them anew",
                    error, stored.usual_error));
  return described(stored, figures, report);
}

}  // namespace backsolve::gp
