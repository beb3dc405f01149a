#include <backsolve/core/parallel.hpp>
#include <backsolve/gp/periods.hpp>
#include <backsolve/gp/priors.hpp>
#include <backsolve/gp/search.hpp>

#include <map>

namespace backsolve::gp {
namespace {

/// From the smoothest to the roughest.
const Names plain_kernels{"se", "matern52", "matern32", "matern12"};
/// With more inputs than this, a period is only looked for if the kernel has one.
constexpr Index most_inputs_for_periods = 3;
constexpr std::size_t most_inputs_for_sums = 4;
/// So few rows cost little to try, and their likelihood has many maxima.
constexpr Index few_rows = 120;

void scale(Model& model, Role role, double factor) {
  for (Parameter& parameter : model.parameters) {
    if (parameter.role == role) parameter.set(parameter.value * factor);
  }
}

/// The `count` models of least cost.
std::vector<Model> cheapest(const std::vector<Model>& models, const Data& data, std::size_t count) {
  std::vector<std::pair<double, std::size_t>> costs(models.size());
  parallel_tasks(models.size(), [&](std::size_t i) {
    costs[i] = {Likelihood()(models[i], data, -infinity).value +
                    FreeParameters(models[i].parameters).penalty(models[i].parameters),
                i};
  });
  std::ranges::sort(costs);
  std::vector<Model> best;
  for (std::size_t i = 0; i < std::min(count, models.size()); ++i) best.push_back(models[costs[i].second]);
  return best;
}

/// The model at each of its likely periods.
std::vector<Model> with_periods(const Model& model, const Data& data) {
  const Batch& batch = *std::ranges::max_element(
      data, {}, [&](const Batch& each) { return model.channels[each.channel].noise ? each.size() : 0; });
  std::map<std::size_t, Periods> found;
  std::size_t most = 1;
  for (const Parameter& parameter : model.parameters) {
    if (parameter.role != Role::period || parameter.fixed || found.contains(parameter.input)) continue;
    found[parameter.input] = find_periods(batch.points.col(static_cast<Index>(parameter.input)), batch.values);
    most = std::max(most, found[parameter.input].guesses.size());
  }
  std::vector<Model> models(most, model);
  for (std::size_t i = 0; i < most; ++i) {
    std::map<std::size_t, std::size_t> uses;  // two periodic terms on one input start apart
    for (Parameter& parameter : models[i].parameters) {
      if (parameter.role != Role::period || parameter.fixed) continue;
      const std::vector<double>& guesses = found[parameter.input].guesses;
      parameter.set(guesses[(i + uses[parameter.input]++) % guesses.size()]);
      parameter.step = std::min(0.3, 0.1 * parameter.value / parameter.typical);  // a fraction of a cycle over the data
    }
  }
  return models;
}

/// Gives each kernel of a sum or product a length and an amplitude of its own.
Model shuffled(Model model, double shortest, Random& random) {
  for (const Kernel& process : model.processes) {
    for (const Kernel* leaf : process.leaves()) {
      const double factor = leaf->kind == KernelKind::periodic ? std::exp(random.uniform(-0.7, 0.7))
                                                               : 4 * std::pow(shortest, square(random.uniform()));
      for (const Kernel::Axis& axis : leaf->axes)
        model.parameters[axis.length].set(model.parameters[axis.length].value * factor);
      if (leaf->amplitude)
        model.parameters[*leaf->amplitude].set(model.parameters[*leaf->amplitude].value *
                                               std::pow(30, -square(random.uniform())));
    }
  }
  scale(model, Role::noise, std::pow(20, random.uniform(-1, 0.5)));
  return model;
}

/// The same values in a model whose kernel has the same shape. A smoother kernel starts with noise for what it cannot
/// follow.
Model like(Model model, const Trained& source) {
  for (std::size_t p = 0; p < model.parameters.size(); ++p) model.parameters[p].set(source.model.parameters[p].value);
  if (model.processes[0].smoothness() > source.model.processes[0].smoothness() && source.left_out_errors.size() > 0)
    model.find(Role::noise, 0).set(std::max(model.noise(0), spread_of(source.left_out_errors) / 2));
  return model;
}

}  // namespace

std::vector<Model> promising_starts(const Model& model, const Data& data, const Data& first, std::uint64_t seed) {
  // The spacing of the rows, as a share of the usual length.
  const double shortest =
      std::min(0.25, 2 * std::pow(static_cast<double>(total_size(data)), -1.0 / static_cast<double>(model.inputs())));
  const bool is_small = total_size(first) <= few_rows;
  const bool is_composite = !model.processes[0].parts.empty();
  std::vector<Model> starts;
  for (const Model& base : with_periods(model, data)) {
    Random random(seed, "starts");
    std::vector<Model> trials;
    for (int i = 0; i < 24 && is_composite; ++i) trials.push_back(shuffled(base, shortest, random));
    for (int halvings = is_small ? -4 : -1; std::ldexp(1.0, -halvings) >= shortest && !is_composite; ++halvings) {
      std::vector<Model> noises(is_small ? 3 : 2, base);
      for (std::size_t i = 0; i < noises.size(); ++i) {
        scale(noises[i], base.processes[0].kind == KernelKind::periodic ? Role::shape : Role::length,
              std::ldexp(1.0, -halvings));
        scale(noises[i], Role::amplitude, std::ldexp(1.0, std::max(0, -halvings)));
        scale(noises[i], Role::noise, std::array{4.0, 0.7, 0.01}.at(i));
      }
      std::ranges::move(noises, std::back_inserter(trials));
    }
    std::ranges::move(cheapest(trials, first, is_small ? 4 : is_composite ? 2 : 1), std::back_inserter(starts));
  }
  return starts;
}

Model smoothed(const Trained& trained) {
  Layout layout = trained.model.layout;
  layout.kernels[0].replace(0, plain_kernels[1].size(), plain_kernels[0]);
  Model model(layout);
  for (std::size_t p = 0; p < model.parameters.size(); ++p) {
    const std::string name = model.parameters[p].name;
    model.parameters[p] = trained.model.parameters[p];
    model.parameters[p].name = name;
  }
  return like(model, trained);
}

Trained fit_regression(Layout layout, const Data& data, const SearchOptions& options, Report& report) {
  const Data first = first_rows(data, first_stage(total_size(data)));
  const auto model_of = [&](const std::string& kernel) {
    layout.kernels = {kernel};
    Model model = starting_model(layout, data, options.fixed, options.extent);
    if (options.adjust) options.adjust(model);
    return model;
  };
  const auto search = [&](const std::string& kernel) {
    return train_all(promising_starts(model_of(kernel), data, first, options.seed), first);
  };
  // Many clean rows of a very smooth function are likeliest under an amplitude far below the function's own size, with
  // bands to match outside the data.
  const auto finish = [&](std::vector<Trained> field) {
    for (Trained& each : field) {
      const Kernel& kernel = each.model.processes[0];
      const double spread = spread_of(data[0].values);
      if (kernel.amplitude && kernel.is_stationary() && !layout.stands_on_known && each.model.noise(0) < 0.01 * spread)
        each.model.parameters[*kernel.amplitude].bounds.low = 0.7 * spread;
    }
    return grow(std::move(field), data, report);
  };
  if (!options.kernel.empty()) return finish(search(options.kernel));

  // Kernels that differ in smoothness alone have their best values near each other.
  std::vector<Trained> field;
  const auto add_family = [&](const std::string& addition, std::size_t members) {
    field.push_back(search(plain_kernels[1] + addition).front());
    std::vector<Model> starts;
    for (std::size_t k = 0; k < members; ++k) {
      if (k == 1) continue;
      const Model model = model_of(plain_kernels[k] + addition);
      starts.push_back(like(with_periods(model, data).front(), field.back()));
      // Only on smooth, clean data is that not so, where a Matérn kernel takes far longer lengths.
      if ((k == 0 || total_size(first) <= few_rows) && addition.empty())
        starts.push_back(promising_starts(model, data, first, options.seed).front());
      if (k == 0 && total_size(first) > few_rows && addition.empty()) starts = cheapest(starts, first, 1);
    }
    std::ranges::move(train_all(starts, first), std::back_inserter(field));
  };
  add_family("", plain_kernels.size());
  // A rough kernel may stand for a slow trend with fine detail on it.
  const bool is_rough =
      std::ranges::max_element(field, {}, &Trained::log_evidence)->model.processes[0].smoothness() <= 1;
  if (is_rough && total_size(first) > few_rows && layout.inputs.size() <= most_inputs_for_sums) add_family(" + se", 3);
  // Levels often differ by little more than a slope, which a few rows can show.
  if (layout.stands_on_known && total_size(first) <= few_rows) field.push_back(search("linear + se").front());
  for (Index d = 0; d < std::ssize(layout.inputs) && std::ssize(layout.inputs) <= most_inputs_for_periods; ++d) {
    if (find_periods(data[0].points.col(d), data[0].values).stands_out)
      add_family(layout.inputs.size() == 1 ? " + se*periodic"
                                           : fmt::format(" + se*periodic({})", kernel_input(layout.inputs, d)),
                 3);
  }
  return finish(std::move(field));
}

}  // namespace backsolve::gp
