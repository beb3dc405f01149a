#include <backsolve/core/error.hpp>
#include <backsolve/core/memory.hpp>
#include <backsolve/core/number.hpp>
#include <backsolve/core/parallel.hpp>
#include <backsolve/core/random.hpp>
#include <backsolve/field/synthesise.hpp>
#include <backsolve/numeric/vector_math.hpp>

#include <cmath>

namespace backsolve::field {
namespace {

/// A warm or cool object: a box with round corners, which may be a disc, a plate or a wire.
struct Part {
  double x;
  double y;
  double half_length;
  double half_width;
  double corner;
  double edge;  // the width over which it fades, in pixels
  double angle;
  double rise;  // in kelvin

  void paint(Extent extent, std::span<float> picture) const {
    const double reach = std::hypot(half_length, half_width) + 3 * edge;
    const auto within = [&](double position, std::size_t length) {
      return static_cast<std::size_t>(std::clamp(position, 0.0, static_cast<double>(length)));
    };
    const std::complex<double> turn = std::polar(1.0, -angle);
    for (std::size_t row = within(y - reach, extent.rows); row < within(y + reach + 1, extent.rows); ++row) {
      for (std::size_t column = within(x - reach, extent.columns); column < within(x + reach + 1, extent.columns);
           ++column) {
        const std::complex<double> local =
            turn * std::complex(static_cast<double>(column) - x, static_cast<double>(row) - y);
        const double along = std::abs(local.real()) - half_length + corner;
        const double across = std::abs(local.imag()) - half_width + corner;
        if (across - corner > 3 * edge) continue;
        const double outside = std::sqrt(square(std::max(along, 0.0)) + square(std::max(across, 0.0))) +
                               std::min(std::max(along, across), 0.0) - corner;
        if (outside > 3 * edge) continue;
        picture[row * extent.columns + column] +=
            static_cast<float>(outside < -3 * edge ? rise : rise * std::erfc(outside / edge) / 2);
      }
    }
  }
};

void paint_thermal(Random random, Extent extent, std::span<float> picture) {
  const auto height = static_cast<double>(extent.rows);
  const auto width = static_cast<double>(extent.columns);
  const double side = std::min(height, width);
  const std::array room{random.uniform(18, 24), random.uniform(-3, 3) / width, random.uniform(-4, 0) / height};
  for (std::size_t row = 0; row < extent.rows; ++row) {
    for (std::size_t column = 0; column < extent.columns; ++column) {
      picture[row * extent.columns + column] =
          static_cast<float>(room[0] + room[1] * static_cast<double>(column) + room[2] * static_cast<double>(row));
    }
  }
  const auto add = [&](int count, Interval length, double aspect, double roundness, double softness, Interval rise) {
    for (int i = 0; i < count; ++i) {
      const double half_length = side * random.uniform(length.low, length.high);
      const double half_width = std::max(0.7, aspect * half_length);
      Part{random.uniform(0, width),
           random.uniform(0, height),
           half_length,
           half_width,
           roundness * half_width,
           1 + softness * half_width,
           random.uniform(0, pi),
           random.uniform(rise.low, rise.high)}
          .paint(extent, picture);
    }
  };
  add(4, {0.15, 0.35}, 0.6, 0.2, 0.02, {-6, 12});  // casings
  add(3, {0.05, 0.12}, 1, 1, 0.6, {5, 15});        // warm patches
  add(2, {0.3, 0.6}, 0.04, 1, 0.2, {8, 20});       // pipes
  add(3, {0.15, 0.4}, 0.005, 1, 0, {10, 25});      // wires
  add(8, {0.006, 0.02}, 1, 1, 0.2, {15, 40});      // hot spots
}

template <class T>
void scatter(Random& random, double density, const std::function<double()>& amplitude, std::span<T> values) {
  for (T& value : values) value = static_cast<T>(random.uniform() < density ? amplitude() : 0);
}

Dataset pictures(const SynthesisOptions& options) {
  const Extent extent = options.size.value_or(Extent{240, 320});
  const bool thermal = options.kind == SceneKind::thermal;
  const auto frames = [=](std::size_t first, std::size_t count) {
    const Array slab(Type::float32, {count, extent.rows, extent.columns});
    parallel_tasks(count, [&](std::size_t i) {
      Random random = Random(options.seed, "scene").child(first + i);
      const auto picture = slab.rows(i, 1).values<float>();
      if (thermal) return paint_thermal(random, extent, picture);
      scatter(random, options.density.value_or(0.005), [&] { return random.uniform(0.2, 1); }, picture);
    });
    return std::vector{slab};
  };
  Variable scene{thermal ? "temperature" : "f",
                 {"frame", "y", "x"},
                 {options.count.value_or(1), extent.rows, extent.columns},
                 Type::float32,
                 {},
                 joint_readers(1, frames)[0]};
  if (thermal) scene.attributes = {{"units", "degC"}, {"quantity", "true"}};
  Dataset dataset;
  dataset.put_main(options.count ? scene : scene.reshaped({"y", "x"}, extent.shape()));
  return dataset;
}

Dataset pairs(const SynthesisOptions& options) {
  const Extent size = options.size.value_or(Extent{250, 500});
  const Array by_column(Type::float64, {size.columns, size.rows});
  Random(options.seed, "matrix").fill_normal(0, by_column.values<double>());
  for (std::size_t j = 0; j < size.columns; ++j) {
    const auto column = by_column.values<double>().subspan(j * size.rows, size.rows);
    const double norm = std::sqrt(numeric::dot(column, column));
    for (double& value : column) value /= norm;
  }
  const Array matrix = by_column.transposed();
  const auto readers = joint_readers(2, [=](std::size_t first, std::size_t count) {
    const Array g(Type::float64, {count, size.rows});
    const Array f(Type::float64, {count, size.columns});
    parallel_tasks(count, [&](std::size_t i) {
      Random random = Random(options.seed, "pair").child(first + i);
      const auto sparse = f.rows(i, 1).values<double>();
      scatter(random, options.density.value_or(0.1), [&] { return random.normal(); }, sparse);
      for (std::size_t m = 0; m < size.rows; ++m) {
        g.values<double>()[i * size.rows + m] =
            numeric::dot(sparse, matrix.rows(m, 1).values<double>()) + options.noise * random.normal();
      }
    });
    return std::vector{g, f};
  });
  const std::size_t count = options.count.value_or(100);
  Dataset dataset;
  dataset.put_main({"g", {"sample", "measurement"}, {count, size.rows}, Type::float64, {}, readers[0]});
  dataset.put({"f", {"sample", "element"}, {count, size.columns}, Type::float64, {}, readers[1]});
  dataset.put(Variable::of("H", {"measurement", "element"}, matrix));
  return dataset;
}

}  // namespace

Dataset synthesise(const SynthesisOptions& options) {
  if (options.density > 1.0) fail_usage("--density is a share, at most 1");
  if (options.density && options.kind == SceneKind::thermal) fail_usage("--density applies to spikes and pairs");
  if (options.noise > 0 && options.kind != SceneKind::pairs)
    fail_usage("--noise applies to pairs; irforward and field-convert add it to pictures");
  if (options.size)
    require_memory(8 * static_cast<double>(options.size->rows) * static_cast<double>(options.size->columns), "--size");
  return options.kind == SceneKind::pairs ? pairs(options) : pictures(options);
}

}  // namespace backsolve::field
