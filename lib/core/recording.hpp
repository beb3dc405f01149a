#pragma once

#include <backsolve/core/dataset.hpp>
#include <backsolve/core/number.hpp>

namespace backsolve {

/// Samples (time, channel) at even steps.
struct Recording {
  Variable samples;
  double rate = 0;
  double start = 0;       ///< The time of the first sample, from the start of the file.
  Names channel_units{};  ///< Only where a table's columns differ in them; the samples then have none.

  /// The main variable, or the columns of a table beside its times. The rate is the stated one, else the attribute
  /// `sample_freq`, else that of the times. A single row, or fewer rows than columns, is taken as (channel, time).
  static Recording of(const Dataset& file, std::optional<double> stated_rate);

  /// The part between these seconds.
  [[nodiscard]] Recording within(Interval seconds) const;
};

/// The axis of that name, or else the longer one.
std::size_t time_axis(const Variable& samples);

}  // namespace backsolve
