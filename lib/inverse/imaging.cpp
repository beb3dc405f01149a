#include <backsolve/core/number.hpp>
#include <backsolve/inverse/detector.hpp>
#include <backsolve/inverse/fourier_blur.hpp>
#include <backsolve/inverse/imaging.hpp>
#include <backsolve/inverse/separable_filter.hpp>

#include <cmath>

namespace backsolve::inverse {
namespace {

/// Past this many taps on both axes together, two transforms beat the direct sums.
constexpr std::size_t most_direct_taps = 100;

/// Zeros in front of a kernel lengthen an unknown boundary's frame at its end.
Psf with_spare(const Psf& psf, Extent spare) {
  const Extent extent{psf.extent.rows + spare.rows, psf.extent.columns + spare.columns};
  Psf padded{extent, std::vector<double>(extent.size())};
  for (std::size_t i = 0; i < psf.values.size(); ++i)
    padded.values[(spare.rows + i / psf.extent.columns) * extent.columns + spare.columns + i % psf.extent.columns] =
        psf.values[i];
  return padded;
}

}  // namespace

template <class T>
OperatorPointer<T> imaging_operator(const Optics& optics) {
  const Psf kernel = optics.kernel();
  const Psf padded = with_spare(kernel, optics.spare);
  const auto factors = padded.factors();
  OperatorPointer<T> blur;
  if (factors && kernel.extent.rows + kernel.extent.columns <= most_direct_taps) {
    blur = std::make_unique<SeparableFilter<T>>(*factors, optics.scene, optics.boundary);
  } else {
    blur = std::make_unique<FourierBlur<T>>(padded, optics.scene, optics.boundary);
  }
  if (optics.decimation == 1 && optics.shifts.empty()) return blur;
  return std::make_unique<Detector<T>>(std::move(blur), optics);
}

template <class T>
void spread_over_frame(const Optics& optics, std::span<const T> g, std::span<T> f) {
  const Extent picture = optics.picture();
  const Extent frame = optics.frame();
  const numeric::Window window = optics.window();
  const auto nearest = [&](std::size_t at, std::size_t margin, std::size_t length) {
    return std::min((at - std::min(at, margin)) / optics.decimation, length - 1);
  };
  std::vector<std::size_t> columns(frame.columns);
  for (std::size_t x = 0; x < frame.columns; ++x) columns[x] = nearest(x, window.left, picture.columns);
  for (std::size_t y = 0; y < frame.rows; ++y) {
    const T* row = &g[nearest(y, window.top, picture.rows) * picture.columns];
    for (std::size_t x = 0; x < frame.columns; ++x) f[y * frame.columns + x] = row[columns[x]];
  }
}

template void spread_over_frame(const Optics&, std::span<const float>, std::span<float>);
template void spread_over_frame(const Optics&, std::span<const double>, std::span<double>);
template OperatorPointer<float> imaging_operator(const Optics&);
template OperatorPointer<double> imaging_operator(const Optics&);

Shape with_extent(const Variable& variable, Extent extent) {
  Shape shape = variable.shape;
  shape.back() = extent.columns;
  if (shape.size() > 1) shape[shape.size() - 2] = extent.rows;
  return shape;
}

void resample_coordinates(const Dataset& source, double ratio, Dataset& result) {
  const Variable picture = result.main();
  for (std::size_t axis = 0; axis < picture.rank(); ++axis) {
    const Variable* coordinate = source.coordinate(picture.axes[axis]);
    if (!is_picture_axis(picture, axis) || coordinate == nullptr || coordinate->size() < 2 || ratio == 1) continue;
    const std::vector<double> old = coordinate->numbers();
    std::vector<double> centres(picture.shape[axis]);
    for (std::size_t i = 0; i < centres.size(); ++i) {
      const double position = (static_cast<double>(i) + 0.5) * ratio - 0.5;
      const auto below = static_cast<std::size_t>(std::clamp(position, 0.0, static_cast<double>(old.size() - 2)));
      centres[i] = std::lerp(old[below], old[below + 1], position - static_cast<double>(below));
    }
    result.put(Variable::coordinate(coordinate->name, centres, coordinate->units()));
  }
}

}  // namespace backsolve::inverse
