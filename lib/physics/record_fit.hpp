#pragma once

#include <backsolve/physics/window_fit.hpp>

namespace backsolve::physics {

struct RecordFit {
  struct Window {
    Snapshots snapshots;
    Knowledge known;  ///< Before it.
    WindowFit fit;
  };

  Knowledge knowledge;  ///< Of λ, from all windows.
  std::vector<Window> windows;
  double noise = 0;        ///< Beside each field's spread.
  double plain_noise = 0;  ///< The same without the equation, where each window opens.
  double reach =
      0;  ///< How far the flow carries or spreads things within a window, or the record if windows fell short.
  std::string fault;  ///< Why the fit does not explain the data; empty if it does.
};

/// Fits the first snapshots from several starts if need be, then takes in three times as many at each stage. A window
/// ends where one trajectory stops explaining the data, as under chaos or inflow at open ends, and with its experiment.
/// The next one has a state of its own, and what the earlier ones learnt of λ as its prior.
RecordFit fit_record(const FlowSetting& setting, const Record& record, const Report& report);

}  // namespace backsolve::physics
