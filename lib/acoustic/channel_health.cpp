#include <backsolve/acoustic/channel_health.hpp>
#include <backsolve/core/error.hpp>
#include <backsolve/core/memory.hpp>
#include <backsolve/core/number.hpp>
#include <backsolve/core/parallel.hpp>
#include <backsolve/core/simd.hpp>

#include <cmath>

namespace backsolve::acoustic {
namespace {

/// Of the median channel's power: 25 dB.
constexpr double dead_share = 0.003;
/// Shares of the samples that stay at the peak. Below the second, clipping changes no level noticeably.
constexpr double clipped_share = 5e-5;
constexpr double harmful_share = 1e-3;

}  // namespace

void ChannelHealth::add(const float* samples, std::size_t rows) {
  const std::size_t channels = tallies_.size();
  Buffer<float> work(4 * channels);
  with_widest_vectors([=, sums = work.data()](auto /*width*/) {
    float* squares = sums + channels;
    float* peaks = squares + channels;
    float* held = peaks + channels;
    for (std::size_t t = 1; t < rows; ++t) {
      const float* row = samples + t * channels;
      const float* before = row - channels;
#pragma omp simd
      for (std::size_t m = 0; m < channels; ++m) {
        const float change = row[m] - samples[m];
        const float size = std::abs(row[m]);
        const float count = held[m] + (size == peaks[m] ? 1.0F : 0.0F) * (row[m] == before[m] ? 1.0F : 0.0F);
        sums[m] += change;
        squares[m] += change * change;
        held[m] = size > peaks[m] ? 0 : count;
        peaks[m] = size > peaks[m] ? size : peaks[m];
      }
    }
  });
  const std::scoped_lock guard(lock_);
  rows_ += static_cast<double>(rows);
  for (std::size_t m = 0; m < channels; ++m) {
    Tally& tally = tallies_[m];
    const float peak = work[2 * channels + m];
    tally.energy += work[channels + m] - square(double{work[m]}) / static_cast<double>(rows);
    if (peak > tally.peak) tally = {tally.energy, peak, 0};
    if (peak == tally.peak) tally.held += work[3 * channels + m];
  }
}

void ChannelHealth::add(const Variable& recording) {
  constexpr std::size_t part = 1024;
  checked_finite(recording).for_each_slab([&](std::size_t /*first*/, const Array& slab) {
    const Array floats = slab.as(Type::float32);
    const std::size_t rows = slab.shape()[0];
    parallel_tasks(ceil_div(rows, part), [&](std::size_t k) {
      add(floats.values<float>().data() + k * part * tallies_.size(), std::min(part, rows - k * part));
    });
  });
}

void ChannelHealth::add_powers(std::span<const double> powers) {
  for (std::size_t m = 0; m < powers.size(); ++m) tallies_[m].energy += powers[m];
  ++rows_;
}

Indices ChannelHealth::usable(std::span<const double> gains, const Indices& numbers, bool keeps_all,
                              Report& report) const {
  std::vector<double> powers(tallies_.size());
  for (std::size_t m = 0; m < powers.size(); ++m) powers[m] = std::max(0.0, tallies_[m].energy) * square(gains[m]);
  // With most channels dead, the median would be one of them.
  const double usual = quantile(powers, 0.7);
  const auto is_dead = [&](std::size_t m) { return powers[m] <= dead_share * usual; };
  const auto is_clipped = [&](std::size_t m, double share) {
    return !is_dead(m) && tallies_[m].held > std::max(3.0, share * rows_);
  };
  const auto where = [&](const auto& holds) {
    Names found;
    for (std::size_t m = 0; m < powers.size(); ++m) {
      if (holds(m)) found.push_back(std::to_string(numbers[m]));
    }
    return found;
  };
  const auto named = [](const Names& found) { return (found.size() == 1 ? "channel " : "channels ") + listing(found); };
  const Names dead = where(is_dead);
  const Names spoiled = where([&](std::size_t m) { return is_clipped(m, harmful_share); });
  const Names touched =
      where([&](std::size_t m) { return is_clipped(m, clipped_share) && !is_clipped(m, harmful_share); });
  const bool drops_dead = !keeps_all && dead.size() + 2 <= powers.size();
  const bool drops_spoiled = !keeps_all && 3 * spoiled.size() <= powers.size() - dead.size();
  if (dead.size() == powers.size()) {
    report.note("all channels are silent");
  } else if (!dead.empty()) {
    report.note("dead{}: {}", drops_dead ? ", and left out" : "", named(dead));
    if (!drops_dead && !keeps_all) report.doubt("fewer than two channels are alive");
  }
  if (!spoiled.empty()) report.note("clipped{}: {}", drops_spoiled ? ", and left out" : "", named(spoiled));
  if (!spoiled.empty() && !drops_spoiled && !keeps_all)
    report.doubt("too many channels are clipped to leave them out, so levels read low; --trust-channels accepts that");
  if (!touched.empty()) report.note("clipped now and then: {}", named(touched));
  Indices kept;
  for (std::size_t m = 0; m < powers.size(); ++m) {
    if (!(drops_dead && is_dead(m)) && !(drops_spoiled && is_clipped(m, harmful_share))) kept.push_back(m);
  }
  return kept;
}

}  // namespace backsolve::acoustic
