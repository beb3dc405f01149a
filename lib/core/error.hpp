#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <stdexcept>
#include <string>
#include <utility>

namespace backsolve {

enum class ExitStatus : std::uint8_t { done = 0, bad_input = 1, bad_usage = 2, undetermined = 3, differs = 4 };

/// A failure that the user can act on. The message names the place, the cause and the cure.
class Error : public std::runtime_error {
 public:
  Error(ExitStatus status, const std::string& message, bool placed = false)
      : std::runtime_error(message), status_(status), placed_(placed) {}

  [[nodiscard]] ExitStatus status() const { return status_; }

  /// The same error led by a file's or option's name, unless it already names one.
  [[nodiscard]] Error at(const std::string& place) const {
    return placed_ || place.empty() ? *this : Error(status_, place + ": " + what(), true);
  }

 private:
  ExitStatus status_;
  bool placed_;
};

template <class... Args>
[[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) {
  throw Error(ExitStatus::bad_input, fmt::format(format, std::forward<Args>(args)...));
}

/// For options that are missing or contradict each other: no file is at fault.
template <class... Args>
[[noreturn]] void fail_usage(fmt::format_string<Args...> format, Args&&... args) {
  throw Error(ExitStatus::bad_usage, fmt::format(format, std::forward<Args>(args)...), true);
}

/// For a fault of a typed problem, which is not the input file's.
template <class... Args>
[[noreturn]] void refuse(fmt::format_string<Args...> format, Args&&... args) {
  throw Error(ExitStatus::bad_input, fmt::format(format, std::forward<Args>(args)...), true);
}

/// Runs `action`; an error that rises through it gains `place`.
template <class Action>
decltype(auto) at_place(const std::string& place, const Action& action) {
  try {
    return action();
  } catch (const Error& error) {
    throw error.at(place);
  }
}

}  // namespace backsolve
