#include <backsolve/core/error.hpp>
#include <backsolve/vibration/faults.hpp>

#include <cmath>
#include <map>

namespace backsolve::vibration {

Orders parse_bearing(std::string_view text) {
  std::map<std::string, double> given{{"angle", 0}};
  for (const auto& [key, value] : split_assignments(text)) {
    if (!contains({"elements", "ball", "pitch", "angle"}, key))
      fail("'{}' is not one of elements, ball, pitch and angle", printable(key));
    given[key] = key == "elements" ? static_cast<double>(parse_count(value)) : parse_non_negative(value);
  }
  if (given.size() < 4 || !(given["ball"] > 0 && given["ball"] < given["pitch"]) || given["angle"] > 90)
    fail(
        "write elements=8,ball=6,pitch=32: the diameter of a ball or roller, and the larger one of the circle of their "
        "centres");
  const double ratio = given["ball"] / given["pitch"] * std::cos(given["angle"] * pi / 180);
  const double spin = given["pitch"] / (2 * given["ball"]) * (1 - square(ratio));
  // A flaw on a ball strikes both races in each turn.
  return {{"BPFO", given["elements"] / 2 * (1 - ratio)},
          {"BPFI", given["elements"] / 2 * (1 + ratio)},
          {"BSF", spin},
          {"2xBSF", 2 * spin},
          {"FTF", (1 - ratio) / 2}};
}

Orders parse_orders(std::string_view text) {
  Orders orders;
  for (const auto& [name, value] : split_assignments(text)) {
    if (value.empty()) fail("write NAME=ORDER, as in BPFO=3.245,BPFI=4.755");
    orders.emplace_back(name, parse_positive(value));
  }
  return orders;
}

}  // namespace backsolve::vibration
