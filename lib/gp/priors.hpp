#pragma once

#include <backsolve/gp/batch.hpp>
#include <backsolve/gp/model.hpp>

/// Weak priors and first values, in proportion to the data, so that no result depends on the units.
namespace backsolve::gp {

/// The model of a layout with the user's fixed values, and with the others at the middle of their priors. The inputs of
/// `extent`, if it has any, set the scale of the lengths.
Model starting_model(const Layout& layout, const Data& data, const NamePairs& fixed, const Data& extent = {});

void set_priors(Model& model, const Data& data, const Data& extent = {});

/// Moves the middle of a positive parameter's prior, its value and its bounds.
void centre_on(Parameter& parameter, double typical, double width);

/// The same for a mean, a ρ or a coefficient, whose large change is `step`.
void centre_on(Parameter& parameter, double typical, double width, double step);

/// The size of a channel's variation; that of the same field at another level if it shows none; or else zero.
double channel_spread(const Layout& layout, const Data& data, std::size_t channel);

/// A channel's mean, or that of the same field at another level, or zero.
double channel_mean(const Layout& layout, const Data& data, std::size_t channel);

}  // namespace backsolve::gp
