#include <backsolve/core/error.hpp>
#include <backsolve/core/memory.hpp>
#include <backsolve/core/number.hpp>
#include <backsolve/core/parallel.hpp>
#include <backsolve/core/random.hpp>
#include <backsolve/field/synthesise.hpp>
#include <backsolve/field/thermal_scenes.hpp>
#include <backsolve/numeric/vector_math.hpp>

#include <cmath>

namespace backsolve::field {
namespace {

template <class T>
void scatter(Random& random, double density, const std::function<double()>& amplitude, std::span<T> values) {
  for (T& value : values) value = static_cast<T>(random.uniform() < density ? amplitude() : 0);
}

Dataset pictures(const SynthesisOptions& options) {
  const Extent extent = options.size.value_or(Extent{240, 320});
  const SceneKind kind = options.kind;
  const auto readers = joint_readers(2, [=](std::size_t first, std::size_t count) {
    const Array slab(Type::float32, {count, extent.rows, extent.columns});
    const Array labels(Type::uint8, slab.shape());
    parallel_tasks(count, [&](std::size_t i) {
      Random random = Random(options.seed, "scene").child(first + i);
      const auto picture = slab.rows(i, 1).values<float>();
      if (kind == SceneKind::thermal) return paint_thermal(random, extent, picture);
      if (kind == SceneKind::machinery)
        return paint_machinery(random, extent, picture, labels.rows(i, 1).values<std::uint8_t>());
      scatter(random, options.density.value_or(0.005), [&] { return random.uniform(0.2, 1); }, picture);
    });
    return std::vector{slab, labels};
  });
  const auto stack = [&](const std::string& name, Type type, const SlabReader& reader) {
    const Variable frames{
        name, {"frame", "y", "x"}, {options.count.value_or(1), extent.rows, extent.columns}, type, {}, reader};
    return options.count ? frames : frames.reshaped({"y", "x"}, extent.shape());
  };
  Variable scene = stack(kind == SceneKind::spikes ? "f" : "temperature", Type::float32, readers[0]);
  if (kind != SceneKind::spikes) scene.attributes = {{"units", "degC"}, {"quantity", "true"}};
  Dataset dataset;
  dataset.put_main(scene);
  if (kind != SceneKind::machinery) return dataset;
  dataset.put(stack("labels", Type::uint8, readers[1]));
  dataset.put(stack("emissivity_map", Type::float32, [labels = readers[1]](std::size_t first, std::size_t count) {
    const Array own = labels(first, count);
    Array map(Type::float32, own.shape());
    std::ranges::transform(own.values<std::uint8_t>(), map.values<float>().begin(),
                           [](std::uint8_t label) { return machinery_emissivities.at(label); });
    return map;
  }));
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
  if (options.density && (options.kind == SceneKind::thermal || options.kind == SceneKind::machinery))
    fail_usage("--density applies to spikes and pairs");
  if (options.noise > 0 && options.kind != SceneKind::pairs)
    fail_usage("--noise applies to pairs; irforward and field-convert add it to pictures");
  if (options.size)
    require_memory(8 * static_cast<double>(options.size->rows) * static_cast<double>(options.size->columns), "--size");
  return options.kind == SceneKind::pairs ? pairs(options) : pictures(options);
}

}  // namespace backsolve::field
