#pragma once

#include <backsolve/core/dataset.hpp>
#include <backsolve/core/report.hpp>
#include <backsolve/equation/tokens.hpp>
#include <backsolve/nn/surroundings.hpp>
#include <backsolve/pinn/options.hpp>

namespace backsolve::pinn {

/// A model of the problem and the data. Without a problem it is a plain fit.
Dataset train(const std::vector<equation::Source>& sources, const std::vector<Dataset>& data,
              const TrainOptions& options, const nn::Surroundings& surroundings, Report& report);

}  // namespace backsolve::pinn
