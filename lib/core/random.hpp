#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace backsolve {

/// Counter-based random numbers (SplitMix64): the n-th value depends only on the seed, the stream's name and n. Data
/// is therefore the same however it is cut into slabs or spread over threads.
class Random {
 public:
  Random(std::uint64_t seed, std::string_view purpose);

  /// An independent stream, for one frame, source or block.
  [[nodiscard]] Random child(std::uint64_t index) const;

  /// Standard normal values number `first`, `first + 1`, ... Leaves the running position alone.
  void fill_normal(std::uint64_t first, std::span<double> values) const;

  // These advance the running position.
  double uniform(double low = 0, double high = 1);
  double normal();
  /// An index, with a chance in proportion to its weight.
  std::size_t pick(std::span<const double> weights);
  /// `count` different numbers below `population`, ascending.
  std::vector<std::size_t> subset(std::size_t population, std::size_t count);

 private:
  [[nodiscard]] double unit(std::uint64_t index) const;
  std::uint64_t key_;
  std::uint64_t position_ = 0;
};

}  // namespace backsolve
