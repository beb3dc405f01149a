#pragma once

#include <backsolve/core/number.hpp>

#include <chrono>
#include <functional>
#include <optional>

namespace backsolve::nn {

/// When a training run must end. Without a limit in time it has one in arithmetic, so that its result repeats.
class Budget {
 public:
  Budget(std::optional<double> max_seconds, double max_operations, std::function<bool()> is_interrupted = {})
      : seconds_(max_seconds), limit_(max_operations), is_interrupted_(std::move(is_interrupted)) {}

  [[nodiscard]] double elapsed() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }
  [[nodiscard]] bool is_timed() const { return seconds_.has_value(); }
  [[nodiscard]] bool is_interrupted() const { return is_interrupted_ && is_interrupted_(); }
  [[nodiscard]] double share_used() const { return seconds_ ? elapsed() / *seconds_ : operations / limit_; }
  [[nodiscard]] bool is_spent() const {
    return reserve > -infinity && (share_used() + reserve >= 1 || is_interrupted());
  }

  /// Keeps back what so many operations will take, at the speed so far, but no more than half.
  void set_aside(double needed) { reserve = std::min(0.5, least_reserve + needed * share_used() / (operations + 1)); }

  static constexpr double least_reserve = 0.02;
  double operations = 0;
  double reserve = least_reserve;  ///< The share that later steps need. At minus infinity, nothing stops this one.

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
  std::optional<double> seconds_;
  double limit_;
  std::function<bool()> is_interrupted_;
};

}  // namespace backsolve::nn
