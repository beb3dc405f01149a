#include <backsolve/core/error.hpp>
#include <backsolve/gp/parameters.hpp>

namespace backsolve::gp {
namespace {

bool fits(const std::string& key, const std::string& name) {
  const Names parts = split(name, '.');
  auto next = parts.begin();
  for (const std::string& wanted : split(key, '.')) {
    next = std::find(next, parts.end(), wanted);
    if (next++ == parts.end()) return false;
  }
  return true;
}

double distance(const Parameter& parameter) { return parameter.position() - parameter.position_of(parameter.typical); }

/// Of the prior, on the side where the parameter is.
double precision(const Parameter& parameter) {
  return 1 / square(parameter.width * (distance(parameter) > 0 ? parameter.wider_above : 1));
}

}  // namespace

std::size_t add(Parameters& parameters, Parameter parameter) {
  parameters.push_back(std::move(parameter));
  return parameters.size() - 1;
}

Names fix(Parameters& parameters, const NamePairs& values) {
  Names unused;
  for (const auto& [key, text] : values) {
    const double value = parse_number(text);
    // A whole name means that parameter alone: an equation's `rho` is not the fidelities'.
    const bool is_whole = std::ranges::count(parameters, key, &Parameter::name) > 0;
    bool used = false;
    for (Parameter& parameter : parameters) {
      if (is_whole ? parameter.name != key : !fits(key, parameter.name)) continue;
      if (parameter.is_positive() && (value < 0 || (value == 0 && parameter.role != Role::noise)))
        fail_usage("--fix: {} must be above zero", printable(parameter.name));
      parameter.value = value;
      parameter.fixed = used = true;
    }
    if (!used) unused.push_back(key);
  }
  return unused;
}

void inherit(Parameters& parameters, const Parameters& source) {
  for (Parameter& parameter : parameters) {
    const auto namesake = std::ranges::find(source, parameter.name, &Parameter::name);
    if (namesake == source.end()) continue;
    const std::size_t owner = parameter.owner;
    parameter = *namesake;
    parameter.owner = owner;
  }
}

FreeParameters::FreeParameters(const Parameters& parameters) {
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    if (parameters[i].fixed) continue;
    indices.push_back(i);
    start_.push_back(parameters[i]);
  }
  steps.resize(size());
  precisions.resize(size());
  for (Index i = 0; i < size(); ++i) {
    steps[i] = start_[i].step;
    precisions[i] = square(start_[i].step / start_[i].width) / start_[i].wider_above;
  }
}

numeric::MinimiseOptions FreeParameters::bounds(Index unbounded) const {
  numeric::MinimiseOptions options{Vector::Constant(size() + unbounded, -infinity),
                                   Vector::Constant(size() + unbounded, infinity)};
  for (Index i = 0; i < size(); ++i) {
    const Parameter& start = start_[i];
    options.low[i] = (start.position_of(start.bounds.low) - start.position()) / start.step;
    options.high[i] = (start.position_of(start.bounds.high) - start.position()) / start.step;
  }
  return options;
}

void FreeParameters::move(const Vector& x, Parameters& parameters) const {
  for (Index i = 0; i < size(); ++i) {
    const Parameter& start = start_[i];
    parameters[indices[i]].value =
        start.is_positive() ? start.value * std::exp(x[i] * start.step) : start.value + x[i] * start.step;
  }
}

double FreeParameters::penalty(const Parameters& parameters) const {
  double sum = 0;
  for (const std::size_t index : indices) sum += square(distance(parameters[index])) * precision(parameters[index]) / 2;
  return sum;
}

numeric::Expansion FreeParameters::with_prior(numeric::Expansion likelihood, const Parameters& parameters) const {
  numeric::Expansion posterior{likelihood.value + penalty(parameters), {}, {}};
  if (likelihood.gradient.size() == 0) return posterior;
  posterior.gradient = likelihood.gradient(indices).cwiseProduct(steps);
  const bool has_curvature = likelihood.curvature.size() > 0;
  if (has_curvature)
    posterior.curvature = steps.asDiagonal() * likelihood.curvature(indices, indices) * steps.asDiagonal();
  for (Index i = 0; i < size(); ++i) {
    const Parameter& parameter = parameters[indices[i]];
    posterior.gradient[i] += distance(parameter) * precision(parameter) * steps[i];
    if (has_curvature) posterior.curvature(i, i) += precision(parameter) * square(steps[i]);
  }
  return posterior;
}

}  // namespace backsolve::gp
