#include <backsolve/core/parallel.hpp>
#include <backsolve/gp/constraints.hpp>
#include <backsolve/gp/priors.hpp>
#include <backsolve/gp/search.hpp>

#include <numeric>

namespace backsolve::gp {
namespace {

constexpr Index scanned_rows = 180;
constexpr Index searched_rows = 700;
constexpr int decades = 18;
/// While the coefficients are far off, exact rows are given this share of their variance as noise.
constexpr double scan_jitter = 1e-3;

/// Finds the orders of magnitude of an equation's coefficients and of its fields, by trying them all, one parameter at
/// a time. That needs no guess, and holds in any units.
class Scan {
 public:
  Scan(Model& model, const Data& data) : model_(model), data_(data) {}

  void run(bool knows_amplitudes) {
    for (Parameter& parameter : model_.parameters) {
      if (is_order(parameter) && parameter.value == 0) parameter.set(1);
    }
    for (Parameter& parameter : model_.parameters) {  // as in 1/tau
      if (parameter.role == Role::coefficient && parameter.value == 0 && divides_by_zero()) parameter.set(1);
    }
    for (int sweep = 0; sweep < 3; ++sweep) {
      const double before = cost();
      for (std::size_t process = 0; process < model_.system->latent.size(); ++process) {
        if (!knows_amplitudes || channel_spread(model_.layout, data_, model_.channel_of(process)) == 0)
          amplitude(process, sweep == 0 ? decades : 3);
      }
      for (Parameter& parameter : model_.parameters) {
        if (parameter.role == Role::coefficient && !parameter.fixed) coefficient(parameter);
      }
      if (sweep > 0 && before - cost() < 2) break;
    }
  }

 private:
  double cost() { return likelihood_(model_, data_, -infinity).value; }

  [[nodiscard]] bool is_order(const Parameter& parameter) const {
    return parameter.role == Role::coefficient && contains(model_.system->orders, parameter.name);
  }

  [[nodiscard]] bool divides_by_zero() const {
    return std::ranges::any_of(data_, [&](const Batch& batch) {
      return !model_.channels[batch.channel].functional->values(batch.points, model_.parameters).allFinite();
    });
  }

  /// Leaves the best of the trials applied, where each must gain `margin` on those before, and returns their costs.
  std::vector<double> try_all(const Data& rows, double margin, const std::vector<double>& trials, double present,
                              const std::function<void(double)>& apply) {
    double least = likelihood_(model_, rows, -infinity).value;
    std::vector<double> costs;
    for (const double trial : trials) {
      apply(trial);
      costs.push_back(likelihood_(model_, rows, -infinity).value);
      if (costs.back() < least - margin) std::tie(least, present) = std::pair(costs.back(), trial);
    }
    apply(present);
    return costs;
  }

  /// Scales a latent field at all levels, with the priors of its means.
  void amplitude(std::size_t field, int reach) {
    const Parameters start = model_.parameters;
    std::vector<double> factors{0.3, 3};
    for (int power = 1; power <= reach; ++power)
      factors.insert(factors.end(), {std::pow(10, power), std::pow(10, -power)});
    // Constraints only ever ask for more, so they decide only where the data does not.
    Data measured = data_;
    std::erase_if(measured, [](const Batch& batch) { return batch.is_given; });
    const auto holds_field = [&](const Batch& batch) {
      return std::ranges::count(model_.channels[batch.channel].functional->form.terms, field, &Term::process) > 0;
    };
    try_all(std::ranges::any_of(measured, holds_field) ? measured : data_, 0.3, factors, 1, [&](double factor) {
      for (std::size_t p = 0; p < start.size(); ++p) {
        Parameter& parameter = model_.parameters[p];
        const std::size_t channel =
            parameter.role == Role::noise ? parameter.owner : model_.channel_of(parameter.owner);
        if (channel % model_.layout.fields.size() != model_.system->latent[field]) continue;
        if (parameter.role == Role::amplitude) {
          centre_on(parameter, factor * start[p].value, start[p].width);
          // Exact rows have a jitter in proportion, and a far larger amplitude would serve to escape them.
          if (measured.size() < data_.size()) parameter.bounds.high = 200 * parameter.value;
        }
        if (parameter.role == Role::mean)
          centre_on(parameter, start[p].value, factor * start[p].width, factor * start[p].step);
        if (parameter.role != Role::noise || channel_spread(model_.layout, data_, channel) > 0) continue;
        centre_on(parameter, factor * start[p].typical, start[p].width);
        parameter.set(factor * start[p].value);
      }
    });
  }

  void coefficient(Parameter& parameter) {
    const auto apply = [&](double value) { parameter.set(value); };
    const auto allowed = [&](std::vector<double> trials) {
      std::erase_if(trials,
                    [&](double value) { return value < parameter.bounds.low || value > parameter.bounds.high; });
      return trials;
    };
    std::vector<double> trials;
    const double width = parameter.bounds.width();
    for (int i = 0; i < 30 && std::isfinite(width); ++i)
      trials.push_back(parameter.bounds.low + (i + 0.5) / 30 * (is_order(parameter) ? std::min(width, 4.5) : width));
    for (int power = -decades; power <= decades && !is_order(parameter); ++power)
      trials.insert(trials.end(), {std::pow(10, power), -std::pow(10, power)});
    trials = allowed(trials);
    const std::vector<double> costs = try_all(data_, 0.1, trials, parameter.value, apply);
    const double found = parameter.value;
    if (!is_order(parameter))
      try_all(data_, 0.1, allowed({0.2 * found, 0.35 * found, 0.6 * found, 1.7 * found, 3 * found, 5 * found}), found,
              apply);

    // A coefficient near zero gets its scale from the least value that the data can tell from it.
    double noticed = infinity;
    const double least = cost();
    for (std::size_t i = 0; i < trials.size(); ++i) {
      if (std::abs(trials[i]) > std::abs(parameter.value) && costs[i] > least + 5)
        noticed = std::min(noticed, std::abs(trials[i]));
    }
    double step = std::max(std::abs(parameter.value), std::isfinite(noticed) ? noticed / 10 : 0);
    step = is_order(parameter) ? 0.3 : std::min(step > 0 ? step : 1, width);
    centre_on(parameter, parameter.value, 1e3 * step, step);
  }

  Model& model_;
  const Data& data_;
  Likelihood likelihood_{scan_jitter};
};

/// The kernels worth trying: periodic where a coordinate is, and a rougher one where the derivatives allow it.
Names kernels_for(Layout layout) {
  layout.kernels.assign(layout.levels.size(), "se");
  const Model model(layout);
  if (model.system->is_fractional) return {"se"};
  std::array<Names, 2> axes;
  for (const std::string& input : layout.inputs) {
    const auto range = model.system->problem.ranges.find(input[0]);
    axes.at(range != model.system->problem.ranges.end() && range->second.periodic ? 1 : 0).push_back(input);
  }
  if (!axes[1].empty()) return {with_periodic_inputs("se", axes[0], axes[1])};
  bool is_low = true;
  for (const Channel& channel : model.channels) {
    for (const Term& term : channel.functional->form.terms)
      is_low &= std::reduce(term.orders.begin(), term.orders.end(), 0) <= 2;
  }
  const bool is_collocated =
      std::ranges::any_of(model.system->constraints, [](const auto& each) { return !each.condition; });
  return is_low && !is_collocated ? Names{"se", "matern52"} : Names{"se"};
}

/// The model with each latent field's kernel fitted to that field's own rows, where there are enough.
std::optional<Model> from_fields_alone(const Model& model, const Data& data, const Data& first, std::uint64_t seed) {
  const auto own_rows = [&](Data rows) {
    std::erase_if(rows, [&](const Batch& batch) {
      const bool is_latent = batch.channel < model.layout.data_channels() &&
                             std::ranges::count(model.system->latent, batch.channel % model.layout.fields.size()) > 0;
      return !is_latent || batch.size() < 8 || batch.is_given;
    });
    return rows;
  };
  const Data rows = own_rows(first);
  if (rows.empty()) return std::nullopt;
  Model fitted = train_all(promising_starts(model, own_rows(data), rows, seed), rows).front().model;
  for (std::size_t p = 0; p < model.parameters.size(); ++p) {
    Parameter& parameter = fitted.parameters[p];
    if (parameter.role == Role::noise) parameter.set(std::max(parameter.value, model.parameters[p].value / 3));
    if (parameter.role == Role::coefficient) parameter = model.parameters[p];
  }
  return fitted;
}

/// A field that has no data takes the middle of its mean's prior from the conditions, by least squares.
void centre_hidden_means(Model& model, const Data& data) {
  for (std::size_t p = 0; p < model.parameters.size(); ++p) {
    Parameter& mean = model.parameters[p];
    if (mean.role != Role::mean || find_batch(data, model.channel_of(mean.owner)) != nullptr) continue;
    double pull = 0;
    double weight = 0;
    for (const Batch& batch : data) {
      if (batch.channel < model.layout.data_channels() || is_equation(*model.system, model.layout, batch)) continue;
      const Sites sites(*model.channels[batch.channel].functional, batch.points, model.parameters);
      const Vector slopes = sites.offset_slopes(model.parameters.size()).col(static_cast<Index>(p));
      pull -= slopes.dot(sites.offsets());
      weight += slopes.squaredNorm();
    }
    if (std::isfinite(pull / weight)) centre_on(mean, mean.value + pull / weight, mean.width, mean.step);
  }
}

/// A few rows of a latent field are usually its boundary values, and too few to show a noise of their own.
void trust_boundary_rows(Model& model, const Data& data) {
  for (const Batch& batch : data) {
    if (!model.channels[batch.channel].noise || is_equation(*model.system, model.layout, batch) || batch.size() >= 8)
      continue;
    Parameter& noise = model.find(Role::noise, batch.channel);
    noise.width = 2;
    if (batch.size() <= 2) noise.set(noise.bounds.low);
    noise.fixed |= batch.size() <= 2;
  }
}

// Given an equation without a source, the likelihood hardly depends on the kernel, and a free mean or a short length
// would serve to bend the few solutions that are left. So the means are held, and the kernels stay near where they are.

void hold_means(Model& model) {
  for (Parameter& parameter : model.parameters) parameter.fixed |= parameter.role == Role::mean;
}

void tether(Model& model) {
  for (Parameter& parameter : model.parameters) {
    if (parameter.role != Role::length && parameter.role != Role::amplitude) continue;
    parameter.typical = parameter.value;
    parameter.width = 0.3;
    parameter.wider_above = parameter.role == Role::length ? 1 : 2;
  }
}

/// A handful of rows can be explained by ρ and a correction that is all but nothing, with error bars to match. The
/// correction of such a level is expected to be a smaller and smoother likeness of the level below.
void liken_scarce_levels(Model& model, const Data& data) {
  for (std::size_t process = model.system->latent.size(); process < model.processes.size(); ++process) {
    Index rows = 0;
    for (const Batch& batch : data)
      rows += batch.channel / model.layout.fields.size() == model.level_of(process) ? batch.size() : 0;
    if (rows >= 10) continue;
    const std::vector<const Kernel*> own = model.processes[process].leaves();
    const std::vector<const Kernel*> below = model.processes[process - model.system->latent.size()].leaves();
    const auto liken = [&](std::size_t parameter, std::size_t source, double factor) {
      model.parameters[parameter].wider_above = 1;
      centre_on(model.parameters[parameter], factor * model.parameters[source].value, 0.4);
    };
    for (std::size_t k = 0; k < own.size(); ++k) {
      if (own[k]->amplitude) liken(*own[k]->amplitude, *below[k]->amplitude, 0.5);
      for (std::size_t d = 0; d < own[k]->axes.size(); ++d)
        liken(own[k]->axes[d].length, below[k]->axes[d].length, 1.5);
    }
  }
}

}  // namespace

Trained fit_equation(Layout layout, const Data& data, const SearchOptions& options, Report& report) {
  const Data scanned = first_rows(data, scanned_rows);
  const Data searched = first_rows(data, searched_rows);
  const LinearSystem system(layout);
  const bool is_tethered = std::ranges::any_of(
      data, [&](const Batch& batch) { return batch.is_given && is_equation(system, layout, batch); });
  std::vector<double> plain_errors;
  for (const Batch& batch : data)
    plain_errors.push_back(is_equation(system, layout, batch) ? plain_error(layout, batch) : missing);
  std::vector<Model> starts;
  std::vector<bool> knows_amplitudes;
  for (const std::string& kernel : options.kernel.empty() ? kernels_for(layout) : Names{options.kernel}) {
    layout.kernels.assign(layout.levels.size(), kernel);
    Model model = starting_model(layout, data, options.fixed);
    centre_hidden_means(model, data);
    // Boundary values near zero would otherwise make a field of nothing likeliest, with all its forcing as noise.
    for (std::size_t b = 0; b < data.size(); ++b) {
      if (!model.channels[data[b].channel].noise || !is_equation(system, layout, data[b]) ||
          spread_of(data[b].values) == 0)
        continue;
      Parameter& noise = model.find(Role::noise, data[b].channel);
      noise.bounds.high =
          std::max(std::fmin(2 * plain_errors[b], spread_of(data[b].values) / (std::isnan(plain_errors[b]) ? 3 : 1)),
                   noise.value);
    }
    trust_boundary_rows(model, data);
    const auto fitted = from_fields_alone(model, data, scanned, options.seed);
    const auto add_start = [&](Model start, double factor, bool is_fitted) {
      for (const Kernel& process : start.processes) {
        for (const Kernel* leaf : process.leaves()) {
          for (const Kernel::Axis& axis : leaf->axes)
            start.parameters[axis.length].set(factor * start.parameters[axis.length].value);
        }
      }
      if (is_tethered) hold_means(start);
      starts.push_back(start);
      knows_amplitudes.push_back(is_fitted);
    };
    if (fitted) add_start(*fitted, 1, true);
    if (fitted && is_tethered) add_start(*fitted, 0.5, true);
    for (const double factor : {1.0, 0.4, 0.15}) {
      if (!fitted || !is_tethered) add_start(model, factor, false);
    }
  }
  parallel_tasks(starts.size(), [&](std::size_t i) {
    Scan(starts[i], scanned).run(knows_amplitudes[i]);
    if (is_tethered) tether(starts[i]);
  });

  // Exact data makes a narrow valley, which is entered by steps.
  std::vector<Trained> field = train_all(starts, scanned, {.jitter = 1e-4, .evaluations = 40});
  for (const double jitter : {1e-7, 1e-10, 0.0}) {
    starts.clear();
    for (const Trained& each : field) {
      const auto is_twin = [&](const Trained& other) {
        return other.model.layout.kernels == each.model.layout.kernels && std::abs(other.cost - each.cost) < 0.3;
      };
      const bool has_room = total_size(searched) <= scanned_rows || starts.size() < (jitter == 1e-7 ? 4U : 2U);
      if (has_room && std::none_of(std::as_const(field).data(), &each, is_twin)) starts.push_back(each.model);
    }
    for (Model& start : starts) liken_scarce_levels(start, data);
    field = train_all(starts, searched, {.jitter = jitter, .evaluations = jitter > 0 ? 30U : 120U});
  }
  return grow(std::move(field), data, report);
}

}  // namespace backsolve::gp
