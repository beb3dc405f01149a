#pragma once

#include <backsolve/vibration/envelope.hpp>

namespace backsolve::vibration {

/// `elements=8,ball=6,pitch=32` with `angle=15` in degrees where wanted: BPFO, BPFI, BSF, 2xBSF and FTF.
Orders parse_bearing(std::string_view text);
/// `BPFO=3.245,BPFI=4.755`.
Orders parse_orders(std::string_view text);

/// A row for each of the machine's lines: how far it stands out, and what that means. Bearing faults are sought in the
/// envelope's spectrum, and the blades' passing in the signal's own.
Dataset fault_table(const Signal& signal, const Envelope& envelope, const Machine& machine, Report& report);

}  // namespace backsolve::vibration
