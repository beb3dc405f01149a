#pragma once

#include <backsolve/physics/first_guess.hpp>
#include <backsolve/physics/window_fit.hpp>

namespace backsolve::physics {

/// Enough to smooth a state from.
inline constexpr Index fewest_points = 12;

/// The snapshots from the front that together have `points`, at least `least` of them.
std::size_t enough_snapshots(Snapshots snapshots, Index points, std::size_t least);

/// Whether a window starts from its two ends, each smoothed in x; otherwise it is smoothed in space and time.
bool starts_from_ends(const FlowSetting& setting);

/// How many snapshots to begin a window with.
std::size_t opening_length(const FlowSetting& setting, Snapshots rest);

/// The data of a window without the equation, as a start for its fit.
class WindowStart {
 public:
  /// `hidden` has readings for each component that nothing else tells.
  WindowStart(const FlowSetting& setting, Snapshots window, const Snapshot& hidden);

  [[nodiscard]] std::vector<Vector> guesses() const;

  WindowFit fit;        ///< Without its λ.
  Vector plain_errors;  ///< For each field, beside its spread; NaN where it is not observed.

 private:
  void add_series(const Readings& readings, const integrate::PeriodicBox& box, double noise_floor);
  [[nodiscard]] FieldSample sample_of_ends() const;

  const FlowSetting& setting_;
  const Snapshot& hidden_;
  std::array<Snapshot, 2> ends_;
  std::vector<PlainFit> series_;
  std::optional<WindowSmoother> smoother_;
};

/// Even places in the region, without values.
Readings across(const FlowSetting& setting, std::size_t field);

}  // namespace backsolve::physics
