#pragma once

#include <backsolve/core/grid.hpp>
#include <backsolve/core/report.hpp>
#include <backsolve/integrate/output_grid.hpp>
#include <backsolve/physics/snapshots.hpp>
#include <backsolve/physics/spectral_prior.hpp>

namespace backsolve::physics {

enum class IdentifyScheme : std::uint8_t { flow, midpoint, backward_euler };
inline const Names identify_scheme_names{"flow", "midpoint", "backward-euler"};

struct IdentifyOptions {
  std::optional<IdentifyScheme> scheme;  ///< Default: the first of them that the problem allows.
  std::string experiment;
  bool smooth = false;  ///< Whether to give the fields too,
  Grid grid;            ///< and where.
};

/// The table parameter, estimate, std for the unknown coefficients of evolution equations, and on request the fields.
/// Each dataset is an experiment.
Dataset identify(const std::vector<Dataset>& data, const std::vector<equation::Source>& sources,
                 const IdentifyOptions& options, Report& report);

// Its parts.

struct Identification {
  Knowledge knowledge;
  Vector step_errors;  ///< What the time stepping may add to each coefficient's error.
  double noise = 0;    ///< With the equation and without, beside the fields' spread.
  double plain_noise = 0;
  std::string fault;
  std::string method;  ///< For the summary.
  Dataset fields;
};

Identification identify_by_flow(const integrate::Evolution& stated, const Record& observed,
                                const IdentifyOptions& options, Report& report);
Identification identify_by_pairs(const integrate::Evolution& evolution, const Record& record, IdentifyScheme scheme,
                                 const IdentifyOptions& options, Report& report);

}  // namespace backsolve::physics
