#pragma once

#include <backsolve/core/dataset.hpp>
#include <backsolve/equation/measurements.hpp>
#include <backsolve/integrate/evolution.hpp>
#include <backsolve/numeric/matrix.hpp>

#include <span>
#include <vector>

namespace backsolve::physics {

/// The observations of one field at one time, in the order of x. The fields are an evolution's components, and then its
/// inputs.
struct Readings {
  std::size_t field = 0;
  Matrix points;  ///< (rows, dimensions)
  Vector value;
  Vector weight;      ///< The typical noise over each point's own: 1 unless the data has a `_std`.
  Vector noise = {};  ///< That `_std`, if it has.

  [[nodiscard]] Index size() const { return value.size(); }
  [[nodiscard]] Readings rows(const std::vector<Index>& indices) const;
};

struct Snapshot {
  double time = 0;
  std::vector<Readings> readings;

  [[nodiscard]] Index size() const;
  [[nodiscard]] const Readings* find(std::size_t field) const;
};

using Snapshots = std::span<const Snapshot>;

struct Scale {
  double mean = 0;
  double spread = 0;  ///< The standard deviation of all values.
  Index points = 0;
};

struct Record {
  std::vector<std::vector<Snapshot>> experiments;  ///< Each in the order of time.
  std::vector<Scale> scales;                       ///< For each field.
  std::vector<Interval> ranges;                    ///< In space.
  Index points = 0;
};

struct RecordOptions {
  std::string experiment;      ///< The column that tells experiments apart. Default: `experiment`, if there is one.
  std::optional<double> time;  ///< Of a table without a column t.
  /// Shared by all that is read with these options.
  std::shared_ptr<equation::KnownUnits> units = std::make_shared<equation::KnownUnits>();
};

/// 1 if the data varies in an x that the problem does not claim, and else 0.
std::size_t dimensions_in(const Dataset& data, const equation::Problem& problem);

/// The observations in tables with a column for each coordinate and field, or on grids with those coordinates. Each
/// dataset is an experiment of its own. Names match in any letter case where that is unambiguous, and an empty cell is
/// not observed.
Record read_record(const std::vector<Dataset>& data, const integrate::Evolution& evolution,
                   const RecordOptions& options = {});

/// All the readings of a field, with their time as a first coordinate.
Readings in_space_and_time(Snapshots snapshots, std::size_t field);

}  // namespace backsolve::physics
