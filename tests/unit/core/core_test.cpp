#include <backsolve/core/grid.hpp>
#include <backsolve/core/parallel.hpp>
#include <backsolve/core/take.hpp>
#include <backsolve/core/units.hpp>

#include <numeric>

#include "testing.hpp"

using namespace backsolve;
using namespace backsolve::testing;

TEST_CASE("parse_number: takes what people type, and nothing that is ambiguous") {
  CHECK(parse_number("+1.5e3") == 1500);
  CHECK(parse_number("\u22122.5") == -2.5);
  CHECK(parse_number("1.0D+02") == 100);
  for (const char* bad : {"0,5", "nan", "inf", "", "1 2", "0x10", "1e999", "+-1"})
    CHECK_THROWS_AS(parse_number(bad), Error);
}

TEST_CASE("parse_temperature: the three scales agree, and a bare number is refused") {
  for (const char* text : {"20C", "293.15K", "68F", "20 °C"}) CHECK(std::abs(parse_temperature(text) - 293.15) < 1e-12);
  CHECK(mentions(error_of([] { return parse_temperature("20"); }), "needs a unit"));
  CHECK(mentions(error_of([] { return parse_temperature("-300C"); }), "absolute zero"));
}

TEST_CASE("parse_grid: includes both ends, without rounding noise") {
  const std::vector<double> x = parse_grid("x=-0.5:0.5:0.01,z=1").axes[0].values();
  CHECK(x.size() == 101);
  CHECK(x[50] == 0);
  CHECK(x[80] == 0.3);
  CHECK(x.back() == 0.5);
  CHECK_THROWS_AS(parse_grid("x=0:1:-0.1"), Error);
}

TEST_CASE("Random: is standard normal, and the same however it is cut") {
  const Buffer<double> all = noise(200001, 7);
  std::vector<double> part(6);
  Random(7, "test").fill_normal(1001, part);
  CHECK(largest_difference(part, std::span(all).subspan(1001, 6)) == 0);
  const auto moment = [&](int order) {
    return std::accumulate(all.begin(), all.end(), 0.0,
                           [&](double sum, double x) { return sum + std::pow(x, order); }) /
           200001;
  };
  CHECK(std::abs(moment(1)) < 0.01);
  CHECK(std::abs(moment(2) - 1) < 0.015);
  CHECK(std::abs(moment(4) - 3) < 0.1);
}

TEST_CASE("Array::transposed: reverses all the axes") {
  std::vector<double> values(2 * 3 * 4 * 5);
  std::iota(values.begin(), values.end(), 0);
  const Array turned = Array::of(values, {2, 3, 4, 5}).transposed();
  CHECK(turned.shape() == Shape{5, 4, 3, 2});
  CHECK(turned.numbers()[((4 * 4 + 1) * 3 + 2) * 2 + 1] == ((1 * 3 + 2) * 4 + 1) * 5 + 4);
}

TEST_CASE("take: never asks its source for more than a slab") {
  std::size_t most = 0;
  const auto reader = [&](std::size_t first, std::size_t count) {
    most = std::max(most, count);
    Array slab(Type::float64, {count, 100000});
    std::iota(slab.values<double>().begin(), slab.values<double>().end(), first * 100000);
    return slab;
  };
  const Variable source{"v", {"a", "b"}, {40, 100000}, Type::float64, {}, reader};
  const std::vector<double> kept = take_evenly(take(source, 1, {3, 9}), 0, 1, 13, 3).numbers();
  CHECK(kept.size() == 26);
  CHECK(kept.back() == 37 * 100000 + 9);
  CHECK(most <= source.slab_rows());
}

TEST_CASE("parallel_ranges: an error in any thread reaches the caller") {
  const auto body = [](Range range) {
    if (range.end == 100) fail("the last range");
  };
  CHECK(error_of([&] { parallel_ranges(100, 1, body); }) == "the last range");
}
