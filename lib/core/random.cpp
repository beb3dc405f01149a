#include <backsolve/core/number.hpp>
#include <backsolve/core/random.hpp>

#include <cmath>
#include <numeric>
#include <set>

namespace backsolve {
namespace {

std::uint64_t mix(std::uint64_t key, std::uint64_t index) {
  std::uint64_t z = key + (index + 1) * 0x9E3779B97F4A7C15ULL;
  z = (z ^ (z >> 30U)) * 0xBF58476D1CE4E5B9ULL;
  z = (z ^ (z >> 27U)) * 0x94D049BB133111EBULL;
  return z ^ (z >> 31U);
}

}  // namespace

Random::Random(std::uint64_t seed, std::string_view purpose) : key_(mix(0, seed)) {
  for (const char c : purpose) key_ = mix(key_, static_cast<unsigned char>(c));
}

Random Random::child(std::uint64_t index) const { return {mix(~key_, index), ""}; }

double Random::unit(std::uint64_t index) const {
  return (static_cast<double>(mix(key_, index) >> 12U) + 0.5) * 0x1p-52;
}

void Random::fill_normal(std::uint64_t first, std::span<double> values) const {
  // Box-Muller: the uniform pair (2n, 2n + 1) gives the normal pair of the same numbers.
  const std::uint64_t end = first + values.size();
  for (std::uint64_t even = first - first % 2; even < end; even += 2) {
    const double radius = std::sqrt(-2 * std::log(unit(even)));
    const auto angle = static_cast<float>(2 * pi * unit(even + 1));
    if (even >= first) values[even - first] = radius * std::cos(angle);
    if (even + 1 < end) values[even + 1 - first] = radius * std::sin(angle);
  }
}

double Random::uniform(double low, double high) { return low + (high - low) * unit(position_++); }

double Random::normal() {
  double value = 0;
  position_ = round_up(position_, 2) + 2;
  fill_normal(position_ - 2, {&value, 1});
  return value;
}

std::size_t Random::pick(std::span<const double> weights) {
  double left = uniform(0, std::reduce(weights.begin(), weights.end()));
  std::size_t chosen = 0;
  for (std::size_t i = 0; i < weights.size() && left >= 0; left -= weights[i++]) {
    if (weights[i] > 0) chosen = i;
  }
  return chosen;
}

std::vector<std::size_t> Random::subset(std::size_t population, std::size_t count) {
  std::set<std::size_t> chosen;  // Floyd's algorithm
  for (std::size_t top = population - count; top < population; ++top) {
    if (!chosen.insert(static_cast<std::size_t>(uniform(0, static_cast<double>(top + 1)))).second) {
      chosen.insert(top);
    }
  }
  return {chosen.begin(), chosen.end()};
}

}  // namespace backsolve
