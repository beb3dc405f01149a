#include <backsolve/core/digest.hpp>
#include <backsolve/core/error.hpp>
#include <backsolve/core/parallel.hpp>
#include <backsolve/gp/bound.hpp>
#include <backsolve/gp/parametric.hpp>
#include <backsolve/gp/rows.hpp>

namespace backsolve::gp {
namespace {

/// Inducing points are added until they leave this share of the noise variance, unless the user asks for more.
constexpr double negligible_share = 1e-4;

/// Sums of different bases would mean nothing.
void require_agreement(const StoredModel& stored, const Dataset& table, const Team& team) {
  Digest digest;
  digest.add(stored.summary->inducing.points.reshaped());
  digest.add(std::array{static_cast<double>(table_rows(table))});
  for (const Parameter& parameter : stored.model.parameters) digest.add(std::array{parameter.value});
  std::vector<double> marks(team.size);
  marks[team.rank] = static_cast<double>(std::hash<std::string>()(digest.text()) >> 12U);
  team.add_up(marks);
  if (std::ranges::count(marks, marks[0]) != std::ssize(marks))
    fail(
        "the ranks differ in their fit to the sample; give them the same file, options, threads and kind of processor");
}

void add_up(Summary& summary, const Team& team) {
  const Index size = summary.pull.size();
  Vector all(size * size + size + 1);
  all << summary.information.reshaped(), summary.pull, summary.rows;
  team.add_up({all.data(), static_cast<std::size_t>(all.size())});
  summary.information.reshaped() = all.head(size * size);
  summary.pull = all.segment(size * size, size);
  summary.rows = all[all.size() - 1];
}

}  // namespace

Index bound_rows(Index inducing) {
  return std::clamp<Index>(80 * inducing, 20'000,
                           std::max(40'000'000 / inducing, std::max<Index>(20'000, 4 * inducing)));
}

void require_room_for_inducing(const Layout& layout, std::size_t count) {
  const double points = static_cast<double>(count) * static_cast<double>(layout.levels.size());
  require_memory(8 * (14 + static_cast<double>(thread_count())) * square(points), "--inducing");
}

void absorb_table(StoredModel& stored, const Dataset& table, const Data& constraints, const Data& sample,
                  const Team& team, Attributes& figures, Report& report) {
  const Layout& layout = stored.model.layout;
  Summary& summary = *stored.summary;
  summary.widen();
  const InducingBasis basis(stored.model, summary.inducing);
  if (!basis.is_valid) fail("the covariance of the inducing points is not positive definite");
  require_agreement(stored, table, team);
  summary.absorb(stored.model, basis, constraints);
  if (team.rank > 0) {  // what is there so far must count once
    summary = {summary.inducing, {}, {}};
    summary.widen();
  }
  Layout plain = layout;
  plain.features = 0;
  for_each_slab(
      table, plain,
      [&](const Data& slab) { summary.absorb(stored.model, basis, stored.warp ? (*stored.warp)(slab) : slab); }, report,
      team);
  add_up(summary, team);
  const Batch& best = *std::ranges::max_element(
      sample, {}, [&](const Batch& batch) { return batch.channel < layout.data_channels() ? batch.channel + 1 : 0; });
  const Index count = std::min<Index>(best.size(), 4000);
  figures["leave_one_out_error"] = summary.left_out_error(stored.model, basis, best.rows(best.size() - count, count));
  report.note("parametric process: {:.0f} rows in {}", summary.rows, counted(summary.pull.size(), "inducing point"));
}

void distil(StoredModel& stored, Trained trained, const Dataset& table, const Data& sample, const FitOptions& options,
            Attributes& figures, Report& report) {
  const Layout layout = trained.model.layout;
  const Index most = options.inducing > 0 ? static_cast<Index>(options.inducing) : usual_inducing;
  Summary summary;
  const auto choose_points = [&] {
    summary.inducing = {};
    return add_inducing_points(trained.model, sample, most,
                               options.inducing > 0 || !layout.problem.empty() ? 0 : negligible_share,
                               Random(options.search.seed, "inducing"), summary.inducing);
  };
  bool wants_more = choose_points();
  // Too few points cannot hold a rough kernel's detail, and the smooth one makes better use of them.
  if (wants_more && options.search.kernel.empty() && layout.problem.empty() &&
      trained.model.processes[0].smoothness() <= 2) {
    trained = train(smoothed(trained), first_rows(sample, trained.rows), {.evaluations = 15});
    wants_more = choose_points();
  }
  if (!wants_more && options.inducing > 0) report.note("more inducing points would add nothing within rounding");
  const bool has_noise = std::ranges::all_of(
      sample, [&](const Batch& batch) { return batch.variances(trained.model.noise(batch.channel)).minCoeff() > 0; });
  // An equation keeps the coefficients of the exact fit, whose errors are known.
  if (layout.problem.empty() && has_noise) {
    if (sample.back().size() >= scarce_rows) stored.errors.inflation = 1;
    train_on_bound(trained, summary.inducing, first_rows(sample, bound_rows(summary.inducing.points.rows())),
                   wants_more, report);
    stored.errors.root = {};
  }
  stored.model = trained.model;
  stored.summary = std::move(summary);
  Data constraints = sample;
  std::erase_if(constraints, [&](const Batch& batch) { return batch.channel < layout.data_channels(); });
  absorb_table(stored, table, constraints, sample, options.team, figures, report);
}

}  // namespace backsolve::gp
