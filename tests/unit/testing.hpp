#pragma once

// Debian has Catch2 version 2, and conda-forge version 3.
#if __has_include(<catch2/catch_test_macros.hpp>)
#include <catch2/catch_session.hpp>
#include <catch2/catch_test_macros.hpp>
#else
#include <catch2/catch.hpp>
#endif

#include <backsolve/core/error.hpp>
#include <backsolve/core/memory.hpp>
#include <backsolve/core/number.hpp>
#include <backsolve/core/random.hpp>

#include <algorithm>
#include <cmath>
#include <complex>

namespace backsolve::testing {

template <class T = double>
Buffer<T> noise(std::size_t count, std::uint64_t seed) {
  std::vector<double> values(count);
  Random(seed, "test").fill_normal(0, values);
  return {values.begin(), values.end()};
}

template <class A, class B>
double largest_difference(const A& a, const B& b) {
  double largest = a.size() == b.size() ? 0 : infinity;
  for (std::size_t i = 0; i < std::min<std::size_t>(a.size(), b.size()); ++i) {
    const double difference = std::abs(std::complex<double>(a[i]) - std::complex<double>(b[i]));
    largest = std::isnan(difference) ? infinity : std::max(largest, difference);
  }
  return largest;
}

/// The message of the error that `action` raises.
template <class Action>
std::string error_of(const Action& action) {
  try {
    static_cast<void>(action());
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

inline bool mentions(const std::string& message, const std::string& words) {
  UNSCOPED_INFO(message);
  return message.find(words) != std::string::npos;
}

}  // namespace backsolve::testing
