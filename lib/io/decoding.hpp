#pragma once

#include <string>

namespace backsolve::io {

/// Marks the time in which a format's library works on a file. Those of HDF5 and MATLAB can crash on damaged bytes, or
/// loop for ever, and nothing but a signal ends that.
class Decoding {
 public:
  /// `place` names the file, and must outlive this.
  explicit Decoding(const std::string& place);
  Decoding(const Decoding&) = delete;
  Decoding& operator=(const Decoding&) = delete;
  ~Decoding();

  /// The library's next step may take so much of the processor's time. Zero lifts the limit.
  static void limit_seconds(double seconds);

  /// From now on, either ends the process with status 1 and a message that names the file. Without this call no signal
  /// is handled and no timer set, as a program that links the library expects.
  static void report_faults_as(const std::string& tool);

 private:
  const char* outer_place_;
};

}  // namespace backsolve::io
