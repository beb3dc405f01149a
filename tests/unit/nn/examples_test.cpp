#include <backsolve/nn/examples.hpp>

#include <numeric>
#include <set>

#include "testing.hpp"

using namespace backsolve;
using namespace backsolve::nn;

TEST_CASE("Examples: a set beyond its room is drawn from whole, and never held whole") {
  std::size_t loads = 0;
  const auto load = [&](std::size_t chunk) {
    ++loads;
    return Batch{{"data", Tensor::filled(Layout::vectors(10, 25), static_cast<float>(chunk))}};
  };
  Examples examples(100, load, 12000, 0);
  std::set<float> seen;
  for (std::uint64_t step = 0; step < 60; ++step) {
    examples.prepare(50);
    const Batch batch = examples.draw(Random(step, "test"), 0, 50);
    const std::set<float> own(batch.at("data").values().begin(), batch.at("data").values().end());
    CHECK(own.size() <= 12);
    seen.insert(own.begin(), own.end());
  }
  CHECK(seen.size() == 100);
  CHECK(loads == 150);
}

TEST_CASE("Examples: all pictures of an example get the same patch and turn") {
  const Tensor ramp({1, {9, 12}});
  std::iota(ramp.values().begin(), ramp.values().end(), 0);
  Examples examples(1, [&](std::size_t) { return Batch{{"a", ramp}, {"b", ramp}}; }, 1e6, 0);
  examples.variation = {{4, 4}, true, true};
  examples.prepare(1);
  const Batch batch = examples.draw(Random(0, "test"), 0, 200);
  CHECK(std::ranges::equal(batch.at("a").values(), batch.at("b").values()));
  std::set<std::pair<float, float>> steps;
  for (std::size_t i = 0; i < 200; ++i) {
    const std::span<float> patch = batch.at("a").item(i);
    steps.emplace(patch[1] - patch[0], patch[4] - patch[0]);
  }
  CHECK(steps.size() == 8);
  CHECK(std::ranges::min(batch.at("a").values()) == 0);
  CHECK(std::ranges::max(batch.at("a").values()) == 107);
}
