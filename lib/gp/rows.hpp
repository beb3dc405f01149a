#pragma once

#include <backsolve/core/team.hpp>
#include <backsolve/gp/batch.hpp>
#include <backsolve/gp/columns.hpp>

namespace backsolve::gp {

/// Visits a table's observations a slab at a time. An empty cell of a field is not observed. Returns how many rows were
/// left out for an empty input or level. A rank of a team gets its share of each slab.
std::size_t for_each_slab(const Dataset& table, const Layout& layout, const std::function<void(const Data&)>& visit,
                          Report& report, const Team& team = {});

struct Sample {
  Data data;  ///< In random order.
  Index population = 0;
  std::size_t incomplete = 0;
};

/// Up to `most` observations of each channel, drawn evenly in one pass.
Sample draw_sample(const Dataset& table, const Layout& layout, Index most, std::uint64_t seed, Report& report);

}  // namespace backsolve::gp
