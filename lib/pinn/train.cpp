#include <backsolve/core/digest.hpp>
#include <backsolve/core/error.hpp>
#include <backsolve/pinn/inverse.hpp>
#include <backsolve/pinn/march.hpp>
#include <backsolve/pinn/start.hpp>
#include <backsolve/pinn/stored_model.hpp>
#include <backsolve/pinn/support.hpp>
#include <backsolve/pinn/train.hpp>
#include <backsolve/pinn/verdict.hpp>

namespace backsolve::pinn {
namespace {

constexpr double usual_operations = 4e12;
constexpr double usual_tolerance = 3e-7;
constexpr double timed_tolerance = 1e-11;

std::string digest_of(const Task& task) {
  Digest digest;
  for (const Observed& each : task.data) {
    digest.add(each.values);
    digest.add(each.points.reshaped());
  }
  return task.data.empty() ? "" : digest.text();
}

/// What keeps a stored training from being continued, or nothing.
std::string mismatch(const Model& stored, const Task& task, const TrainOptions& options) {
  const Layout& old = stored.layout;
  const Layout& now = task.layout;
  const auto ends = [](const auto& range) {
    return std::tuple(range.first, range.second.low, range.second.high, range.second.periodic);
  };
  const auto place = [](const equation::Condition& each) {
    return std::tuple(each.place, each.on_boundary, each.on_edge);
  };
  const auto bounds = [](const equation::Unknown& each) {
    return std::tuple(each.name, each.bounds.low, each.bounds.high, each.guess);
  };
  if (stored.data_digest != digest_of(task)) return "other data";
  if (old.residuals() != now.residuals() || old.problem.regions != now.problem.regions ||
      old.fields() != now.fields() ||
      !std::ranges::equal(old.problem.unknowns, now.problem.unknowns, {}, bounds, bounds) ||
      !std::ranges::equal(old.problem.ranges, now.problem.ranges, {}, ends, ends) ||
      !std::ranges::equal(old.problem.conditions, now.problem.conditions, {}, place, place))
    return "another problem";
  const std::vector<nn::ScaledNetwork>& networks = stored.windows[0].solution.networks;
  const bool has_other_functions =
      networks.size() > 1 && !options.function_layers.empty() && networks[1].hidden() != options.function_layers;
  return has_other_functions || (!options.layers.empty() && networks[0].hidden() != options.layers) ? "other layers"
                                                                                                    : "";
}

Model starting_model(Run& run, const nn::Surroundings& surroundings) {
  if (!surroundings.earlier) return first_model(run);
  const std::string name = printable(surroundings.earlier_name, 400);
  Model model = at_place(name, [&] { return read_model(*surroundings.earlier); });
  if (const std::string cause = mismatch(model, run.task, run.options); !cause.empty()) {
    if (surroundings.must_resume) fail_usage("--resume: {} was trained with {}", name, cause);
    run.report.note("{} was trained with {}, so the training starts afresh", name, cause);
    return first_model(run);
  }
  run.report.note("the training continues from {}", name);
  model.layout = run.task.layout;
  for (Window& window : model.windows) {
    window.points = static_cast<Index>(run.options.points.value_or(std::max<Index>(window.points, 1)));
    require_memory(1e3 * static_cast<double>(window.points), "the points of " + name);
  }
  return model;
}

}  // namespace

Dataset train(const std::vector<equation::Source>& sources, const std::vector<Dataset>& data,
              const TrainOptions& options, const nn::Surroundings& surroundings, Report& report) {
  nn::Budget budget(options.max_seconds, options.iterations ? infinity : usual_operations, surroundings.is_interrupted);
  const Task task =
      sources.empty() ? plain_task(data, options.inputs, options.targets) : problem_task(sources, data, report);
  if (options.windows.value_or(1) > 1 && !can_march(task))
    fail_usage("--windows needs a problem in t that has no data, and whose conditions in t are all at its start");
  require_memory(1e3 * static_cast<double>(options.points.value_or(0)), "--points");
  Run run{task, options, budget, report};
  Model model = starting_model(run, surroundings);
  model.data_digest = digest_of(task);

  const auto finished = [&] {
    model.support.clear();
    for (const std::string& function : task.layout.functions())
      model.support.push_back(arguments_at(task.layout, model.windows[0].solution, function, task.data_points(2000)));
    return as_dataset(model);
  };
  double next_save = 5;
  run.after_round = [&] {
    const double share = std::max(
        budget.share_used(),
        options.iterations ? static_cast<double>(run.iterations) / static_cast<double>(*options.iterations) : 0);
    report.progress(static_cast<std::size_t>(1000 * share), 1000,
                    fmt::format("misfit {:.1e}", total_misfit(model.windows)));
    if (!surroundings.save || budget.elapsed() < next_save) return;
    next_save = std::min(2 * budget.elapsed(), budget.elapsed() + 60);
    surroundings.save(finished());
  };
  const double tolerance = options.tolerance.value_or(options.max_seconds ? timed_tolerance : usual_tolerance);
  if (task.data.empty()) solve_forward(run, model.windows, tolerance);
  if (!task.data.empty()) solve_with_data(run, model, tolerance);
  give_verdict(run, model, tolerance);
  return finished();
}

}  // namespace backsolve::pinn
