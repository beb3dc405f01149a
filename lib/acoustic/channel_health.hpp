#pragma once

#include <backsolve/core/report.hpp>
#include <backsolve/core/take.hpp>

#include <mutex>

namespace backsolve::acoustic {

/// Finds the channels of a recording that are dead or clipped.
class ChannelHealth {
 public:
  explicit ChannelHealth(std::size_t channels) : tallies_(channels) {}

  /// Takes in some rows (time, channel). Any thread may call it.
  void add(const float* samples, std::size_t rows);
  /// The same for a whole recording, which must be finite.
  void add(const Variable& recording);
  /// For cross-spectra, of which only the powers tell anything.
  void add_powers(std::span<const double> powers);

  /// The positions of those worth keeping, once `gains` have evened out their sensitivities. The others are reported by
  /// their `numbers`. If `keeps_all`, they are only reported.
  [[nodiscard]] Indices usable(std::span<const double> gains, const Indices& numbers, bool keeps_all,
                               Report& report) const;

 private:
  struct Tally {
    double energy = 0;  ///< About the mean of each part.
    float peak = 0;
    double held = 0;  ///< Samples that stay at the peak.
  };
  std::mutex lock_;
  std::vector<Tally> tallies_;
  double rows_ = 0;
};

}  // namespace backsolve::acoustic
