#include <backsolve/gp/priors.hpp>

#include <numeric>

namespace backsolve::gp {
namespace {

/// The channel's own batch, then those of its field at the other levels.
std::vector<const Batch*> related(const Layout& layout, const Data& data, std::size_t channel) {
  std::vector<const Batch*> batches;
  for (const Batch& batch : data) {
    if (batch.channel >= layout.data_channels() ||
        batch.channel % layout.fields.size() != channel % layout.fields.size())
      continue;
    batches.insert(batch.channel == channel ? batches.begin() : batches.end(), &batch);
  }
  return batches;
}

Vector input_values(const Data& data, std::size_t input) {
  Vector all(total_size(data));
  Index top = 0;
  for (const Batch& batch : data) {
    all.segment(top, batch.size()) = batch.points.col(static_cast<Index>(input));
    top += batch.size();
  }
  return all;
}

void hold(Parameter& parameter, double value) {
  if (!parameter.fixed) parameter.value = value;
  parameter.fixed = true;
}

void set_kernel_priors(Model& model, const Kernel& leaf, const std::vector<Vector>& inputs) {
  Parameters& parameters = model.parameters;
  const auto varying =
      std::ranges::count_if(leaf.axes, [&](const Kernel::Axis& axis) { return spread_of(inputs[axis.input]) > 0; });
  for (const auto& [input, length, second] : leaf.axes) {
    const Vector& values = inputs[input];
    const double spread = spread_of(values);
    if (spread == 0) {
      hold(parameters[length], model.layout.problem.empty() ? infinity : 1);  // the input is ignored
    } else if (leaf.kind != KernelKind::periodic) {
      // One far value must not set the scale for all the others.
      const double middle = quantile(as_list(values), 0.9) - quantile(as_list(values), 0.1);
      centre_on(parameters[length],
                (middle > 0 ? std::min(spread, 2 * middle) : spread) * std::sqrt(static_cast<double>(varying)), 2.5);
    }
    if (leaf.kind == KernelKind::periodic && spread == 0) hold(parameters[second], 1);
    if (leaf.kind == KernelKind::periodic) centre_on(parameters[second], spread, 3);
    if (!leaf.is_stationary()) hold(parameters[second], values.mean());
    if (model.wave_origin.empty()) continue;
    model.wave_origin[input] = std::midpoint(values.minCoeff(), values.maxCoeff());
    parameters[length].bounds.low = 1.5 * (values.maxCoeff() - values.minCoeff()) / wave_reach(inputs.size());
    parameters[length].set(parameters[length].value);
  }
}

}  // namespace

void centre_on(Parameter& parameter, double typical, double width) {
  parameter.typical = typical;
  parameter.width = width;
  parameter.bounds = {1e-7 * typical, 1e7 * typical};
  parameter.set(typical);
}

void centre_on(Parameter& parameter, double typical, double width, double step) {
  parameter.typical = typical;
  parameter.width = width;
  parameter.step = step;
  parameter.set(typical);
}

double channel_spread(const Layout& layout, const Data& data, std::size_t channel) {
  for (const Batch* batch : related(layout, data, channel)) {
    if (const double spread = std::max(spread_of(batch->values), std::sqrt(batch->known.minCoeff()));
        spread > 0 && !batch->is_given)
      return spread;
  }
  return 0;
}

double channel_mean(const Layout& layout, const Data& data, std::size_t channel) {
  const std::vector<const Batch*> batches = related(layout, data, channel);
  return batches.empty() ? 0 : batches[0]->values.mean();
}

Model starting_model(const Layout& layout, const Data& data, const NamePairs& fixed, const Data& extent) {
  Model model(layout);
  fix(model.parameters, fixed);
  set_priors(model, data, extent);
  return model;
}

void set_priors(Model& model, const Data& data, const Data& extent) {
  const Layout& layout = model.layout;
  const auto size_of = [&](std::size_t channel) {
    for (const double size : {channel_spread(layout, data, channel), std::abs(channel_mean(layout, data, channel))}) {
      if (size > 0) return size;
    }
    return 1.0;
  };
  for (Parameter& parameter : model.parameters) {
    // A function near a polynomial needs long lengths and a large amplitude together, and is no surprise.
    if (parameter.role == Role::length || parameter.role == Role::amplitude) parameter.wider_above = 2.5;
    if (parameter.role == Role::shape) centre_on(parameter, 1, 2);
    if (parameter.role == Role::rho) centre_on(parameter, 1, 1.5, 1);
    if (parameter.role == Role::coefficient) centre_on(parameter, parameter.value, 1e3, 1);
    if (parameter.role == Role::amplitude || parameter.role == Role::mean) {
      const std::size_t channel = model.channel_of(parameter.owner);
      const double size = size_of(channel);
      if (parameter.role == Role::mean) centre_on(parameter, channel_mean(layout, data, channel), 5 * size, size);
      if (parameter.role == Role::amplitude)
        centre_on(parameter, model.level_of(parameter.owner) > 0 ? 0.3 * size : size, 2.5);
    }
    if (parameter.role != Role::noise) continue;
    // The prior hardly pulls, so that clean data is interpolated. The start is high, where the cost is smooth.
    centre_on(parameter, 1e-3 * size_of(parameter.owner), 6);
    parameter.set(0.1 * size_of(parameter.owner));
    const Batch* batch = find_batch(data, parameter.owner);
    if (batch == nullptr || batch->learned.isZero(0))
      hold(parameter, batch == nullptr ? 0 : std::sqrt(batch->known.mean()));
    if (batch != nullptr && batch->is_given) hold(parameter, spread_of(batch->values));
  }
  std::vector<Vector> inputs(model.inputs());
  for (std::size_t d = 0; d < inputs.size(); ++d) inputs[d] = input_values(extent.empty() ? data : extent, d);
  for (const Kernel& process : model.processes) {
    for (const Kernel* leaf : process.leaves()) set_kernel_priors(model, *leaf, inputs);
  }
}

}  // namespace backsolve::gp
