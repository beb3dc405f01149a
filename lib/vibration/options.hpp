#pragma once

#include <backsolve/core/dataset.hpp>
#include <backsolve/core/number.hpp>
#include <backsolve/numeric/welch.hpp>

namespace backsolve::vibration {

enum class Kind : std::uint8_t {
  density,
  amplitude,
  bands,
  spectrogram,
  scalogram,
  wavelet_bands,
  envelope,
  statistics,
  faults
};
inline const Names kind_names{"density",       "amplitude", "bands",      "spectrogram", "scalogram",
                              "wavelet-bands", "envelope",  "statistics", "faults"};

/// Lines in multiples of the shaft's frequency, with their names.
using Orders = std::vector<std::pair<std::string, double>>;

struct Machine {
  std::optional<double> shaft;  ///< In hertz.
  Orders faults;
  std::optional<std::size_t> blades;

  [[nodiscard]] bool has_lines() const { return !faults.empty() || blades; }
};

struct Options {
  std::optional<Kind> kind;
  std::optional<double> rate;
  std::string units;
  std::optional<std::size_t> channel;  ///< From 1.
  std::optional<Interval> seconds;
  std::optional<Interval> frequencies;

  std::optional<std::size_t> block;
  std::optional<double> overlap;
  std::optional<numeric::Taper> taper;

  std::optional<std::size_t> per_octave;  ///< Bands, or a scalogram's frequencies.
  bool is_a_weighted = false;
  std::optional<std::size_t> step;    ///< Samples in a column of a scalogram.
  std::optional<std::size_t> levels;  ///< Of the discrete wavelet.
  std::optional<Interval> band;       ///< Whose envelope is taken.
  Machine machine;
};

/// One channel.
struct Signal {
  Variable samples;  ///< (time), and finite.
  double rate = 0;
  double start = 0;
  std::string units;

  [[nodiscard]] std::size_t size() const { return samples.rows(); }
  /// Empty if it has none.
  [[nodiscard]] std::string square_units() const {
    return units.empty() ? "" : (units.find_first_of("/^ ") == std::string::npos ? units : "(" + units + ")") + "^2";
  }
};

}  // namespace backsolve::vibration
