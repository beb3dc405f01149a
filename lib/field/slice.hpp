#pragma once

#include <backsolve/core/dataset.hpp>
#include <backsolve/core/number.hpp>

#include <optional>

namespace backsolve::field {

/// Positions along an axis as Python writes them: `start:stop:step` from 0, without the stop, and negative from the
/// end. A single position drops the axis.
struct Slice {
  std::string axis;
  std::optional<double> start;
  std::optional<double> stop;
  std::size_t step = 1;
  bool single = false;
};
std::vector<Slice> parse_slices(std::string_view text);

/// Values of a coordinate or of a table's column, both ends included. One value takes the nearest.
struct Selection {
  std::string name;
  Interval range;
};
std::vector<Selection> parse_selections(std::string_view text);

// Both keep the model true: its variables are cut too, a crop makes the blur's boundary unknown, and thinning a
// picture drops its blur and decimation.
Dataset slice(Dataset dataset, const Slice& cut_at);
Dataset select(Dataset dataset, const Selection& selection);

/// `count` random rows of the dataset as a table, or as many for each value of the column `group`.
Dataset sample(const Dataset& dataset, std::size_t count, const std::string& group, std::uint64_t seed);

}  // namespace backsolve::field
