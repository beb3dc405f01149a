#include <backsolve/core/error.hpp>
#include <backsolve/gp/model.hpp>

#include <numeric>

namespace backsolve::gp {
namespace {

using equation::Expression;
using equation::Kind;

constexpr std::size_t most_fractional_inputs = 3;

std::string prefix(const Layout& layout, std::size_t field, std::size_t level) {
  return (layout.problem.empty() ? "" : layout.fields[field] + ".") +
         (layout.levels[level].empty() ? "" : layout.levels[level] + ".");
}

/// A form in the latent fields as one in the processes, at one level.
LinearForm at_level(const LinearForm& form, std::size_t level, const Model& model) {
  const std::vector<std::size_t>& latent = model.system->latent;
  LinearForm result{{}, form.offset};
  for (const Term& term : form.terms) {
    const auto symbol = [&](const char* name, std::size_t of_level) {
      return Expression::leaf(Kind::coefficient, prefix(model.layout, latent[term.process], of_level) + name);
    };
    if (term.fractional.empty() && std::ranges::max(term.orders) == 0)
      result.offset = result.offset + term.coefficient * symbol("mean", level);
    if (model.layout.stands_on_known)
      result.offset = result.offset + symbol("rho", level) * model.system->columns.back();
    Expression factor = term.coefficient;
    for (std::size_t below = level + 1; below-- > 0;) {
      result.terms.push_back({below * latent.size() + term.process, term.orders, term.fractional, factor});
      if (below > 0) factor = factor * symbol("rho", below);
    }
  }
  return result;
}

void add_unknowns(const LinearSystem& system, Parameters& parameters) {
  for (const equation::Unknown& unknown : system.problem.unknowns) {
    Interval bounds = unknown.bounds;
    if (contains(system.orders, unknown.name)) bounds = {std::max(bounds.low, 0.0), std::min(bounds.high, 12.0)};
    add(parameters,
        {.name = unknown.name, .role = Role::coefficient, .value = unknown.guess.value_or(0), .bounds = bounds});
  }
}

void set_known_periods(const Layout& layout, const equation::Problem& problem, Parameters& parameters) {
  for (Parameter& parameter : parameters) {
    if (parameter.role != Role::period || layout.problem.empty()) continue;
    const auto range = problem.ranges.find(layout.inputs[parameter.input][0]);
    if (range == problem.ranges.end() || !range->second.periodic) continue;
    parameter.value = range->second.width();
    parameter.fixed = true;
  }
}

}  // namespace

Model::Model(Layout model_layout, std::shared_ptr<const LinearSystem> forms)
    : layout(std::move(model_layout)), system(std::move(forms)) {
  add_unknowns(*system, parameters);
  std::vector<std::size_t> noises;
  for (std::size_t level = 0; level < layout.levels.size(); ++level) {
    for (const std::size_t field : system->latent) {
      const std::string stem = prefix(layout, field, level);
      const std::size_t process = processes.size();
      if (level > 0 || layout.stands_on_known)
        add(parameters, {.name = stem + "rho", .role = Role::rho, .owner = process});
      add(parameters, {.name = stem + "mean", .role = Role::mean, .owner = process});
      processes.push_back(parse_kernel(layout.kernels[level], layout.kernel_inputs(), stem, process, parameters));
    }
    for (std::size_t field = 0; field < layout.fields.size(); ++field)
      noises.push_back(add(
          parameters, {.name = prefix(layout, field, level) + "noise", .role = Role::noise, .owner = noises.size()}));
  }
  set_known_periods(layout, system->problem, parameters);
  if (system->is_fractional) {
    if (layout.inputs.size() > most_fractional_inputs)
      fail_usage("a fractional equation has up to {} coordinates", most_fractional_inputs);
    for (const Kernel& kernel : processes) {
      if (kernel.kind != KernelKind::se || kernel.axes.size() != layout.inputs.size())
        fail_usage("a fractional equation needs the kernel se, over all inputs");
    }
    wave_origin.resize(layout.inputs.size());
  }

  for (std::size_t level = 0; level < layout.levels.size(); ++level) {
    for (const LinearForm& form : system->fields)
      channels.push_back({compile(at_level(form, level, *this)), noises[channels.size()]});
  }
  for (const LinearSystem::Constraint& constraint : system->constraints) {
    channels.push_back({compile(at_level(constraint.form, layout.levels.size() - 1, *this)), std::nullopt});
  }
}

std::size_t Model::channel_of(std::size_t process) const {
  return layout.channel(system->latent[process % system->latent.size()], level_of(process));
}

Parameter& Model::find(Role role, std::size_t owner) {
  const auto found =
      std::ranges::find_if(parameters, [&](const Parameter& each) { return each.role == role && each.owner == owner; });
  if (found == parameters.end()) throw std::logic_error("no such parameter");
  return *found;
}

std::shared_ptr<const Functional> Model::compile(LinearForm form, const equation::Expressions& columns) const {
  for (const Term& term : form.terms) {
    for (const Kernel* leaf : processes[term.process].leaves()) {
      std::size_t order = 0;
      for (const Kernel::Axis& axis : leaf->axes) order += term.orders[axis.input];
      if (order <= leaf->smoothness()) continue;
      fail_usage("the kernel {} has no derivative of order {}; fit with a smoother one, such as --kernel {}",
                 choice_name(leaf->kind, kernel_names), order, order <= 2 ? "matern52" : "se");
    }
  }
  return std::make_shared<Functional>(std::move(form), columns.empty() ? system->columns : columns, parameters);
}

}  // namespace backsolve::gp
