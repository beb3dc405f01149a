#include <backsolve/core/number.hpp>
#include <backsolve/nn/layers.hpp>
#include <backsolve/numeric/vector_math.hpp>

namespace backsolve::nn {
namespace {

constexpr double operations_per_move = 20;

/// Adds the values of pictures to their places in the squares, or those to the pictures. If `replaces`, it copies them.
void exchange(const Tensor& pictures, const Tensor& squares, std::size_t side, std::size_t stride, bool to_squares,
              bool replaces = false) {
  const Layout in = pictures.layout();
  const Layout out = squares.layout();
  const std::size_t rim = (side - stride) / 2;
  const std::size_t width = in.extent.columns * in.channels;
  parallel_ranges(in.items * in.extent.rows, ceil_div(element_grain, width), [&](Range rows) {
    with_widest_vectors([=, all = pictures.data(), parts = squares.data()](auto /*width*/) {
      for (std::size_t row = rows.begin; row < rows.end; ++row) {
        const std::size_t y = row % in.extent.rows + rim;
        for (std::size_t dy = y % stride; dy < side && dy <= y; dy += stride) {
          if ((y - dy) / stride >= out.extent.rows) continue;
          float* square = parts + row / in.extent.rows * out.item_size() +
                          (y - dy) / stride * out.extent.columns * out.channels + dy * side * in.channels;
          for (std::size_t x = 0; x < out.extent.columns * stride; x += stride, square += out.channels) {
            const std::size_t skipped = rim - std::min(rim, x);
            const std::size_t count = (std::min(side, in.extent.columns + rim - x) - skipped) * in.channels;
            float* own = all + row * width + (x + skipped - rim) * in.channels;
            const float* from = to_squares ? own : square + skipped * in.channels;
            float* to = to_squares ? square + skipped * in.channels : own;
            if (replaces) {
              std::copy_n(from, count, to);
              continue;
            }
#pragma omp simd simdlen(8)
            for (std::size_t i = 0; i < count; ++i) to[i] += from[i];
          }
        }
      }
    });
  });
}

/// One picture inside a rim of zeros. A shift is then a single offset, and its rows, with the rims between them, are
/// one run.
struct Padded {
  Padded(Extent picture, Extent taps)
      : extent(picture),
        width(picture.columns + taps.columns - 1),
        corner(taps.rows / 2 * width + taps.columns / 2),
        length((picture.rows - 1) * width + picture.columns),
        values(length + 2 * corner) {
    for (std::size_t t = 0; t < taps.size(); ++t) offsets.push_back(t / taps.columns * width + t % taps.columns);
  }

  void take(std::span<const float> picture) {
    for (std::size_t y = 0; y < extent.rows; ++y)
      std::copy_n(&picture[y * extent.columns], extent.columns, &values[corner + y * width]);
  }

  void add_correlation(std::span<const float> taps, std::span<float> sums) const {
    Buffer<float> run(length);
    numeric::sum_blocks(length, [&](std::size_t begin, std::size_t end) {
      for (std::size_t t = 0; t < taps.size(); ++t) {
        const float tap = taps[t];
        const float* from = &values[offsets[t]];
        float* to = run.data();
#pragma omp simd
        for (std::size_t i = begin; i < end; ++i) to[i] += tap * from[i];
      }
      return std::array<double, 1>{};
    });
    for (std::size_t y = 0; y < extent.rows; ++y) {
      for (std::size_t x = 0; x < extent.columns; ++x) sums[y * extent.columns + x] += run[y * width + x];
    }
  }

  [[nodiscard]] std::span<const float> shifted(std::size_t offset) const { return {&values[offset], length}; }

  Extent extent;
  std::size_t width;
  std::size_t corner;
  std::size_t length;
  Buffer<float> values;
  std::vector<std::size_t> offsets;
};

}  // namespace

Tensor unfold(const Tensor& x, std::size_t side, std::size_t stride) {
  const Layout in = x.layout();
  const Layout out{
      in.items, {ceil_div(in.extent.rows, stride), ceil_div(in.extent.columns, stride)}, side * side * in.channels};
  Tensor squares = out.size() == in.size() && side == stride ? Tensor(out) : Tensor::filled(out, 0);
  exchange(x, squares, side, stride, true, side == stride);
  squares.record({&x, 1}, operations_per_move * static_cast<double>(squares.size()),
                 [=](const Tensor& slopes) { exchange(x.slopes(), slopes, side, stride, false); });
  return squares;
}

Tensor fold(const Tensor& squares, Extent extent, std::size_t side, std::size_t stride) {
  const Layout layout{squares.layout().items, extent, squares.layout().channels / (side * side)};
  Tensor x = side == stride ? Tensor(layout) : Tensor::filled(layout, 0);
  exchange(x, squares, side, stride, false, side == stride);
  x.record({&squares, 1}, operations_per_move * static_cast<double>(squares.size()),
           [=](const Tensor& slopes) { exchange(slopes, squares.slopes(), side, stride, true); });
  return x;
}

Tensor join_channels(const std::vector<Tensor>& planes) {
  const std::size_t count = planes.size();
  const std::size_t pixels = planes[0].size();
  Tensor joined({planes[0].layout().items, planes[0].layout().extent, count});
  for (std::size_t c = 0; c < count; ++c) {
    for (std::size_t i = 0; i < pixels; ++i) joined.data()[i * count + c] = planes[c].data()[i];
  }
  joined.record(planes, operations_per_move * static_cast<double>(joined.size()), [=](const Tensor& slopes) {
    for (std::size_t c = 0; c < count; ++c) {
      if (!planes[c].learns()) continue;
      float* sums = planes[c].slopes().data();
      for (std::size_t i = 0; i < pixels; ++i) sums[i] += slopes.data()[i * count + c];
    }
  });
  return joined;
}

Tensor correlate(const Tensor& x, const Tensor& taps) {
  Tensor y = Tensor::filled(x.layout(), 0);
  Padded padded(x.layout().extent, taps.layout().extent);
  for (std::size_t i = 0; i < x.layout().items; ++i) {
    padded.take(x.item(i));
    padded.add_correlation(taps.values(), y.item(i));
  }
  y.record(std::array{x, taps}, 6 * static_cast<double>(x.size() * taps.size()), [=](const Tensor& slopes) {
    Padded before(x.layout().extent, taps.layout().extent);
    Padded after = before;
    const std::vector<float> turned(taps.values().rbegin(), taps.values().rend());
    for (std::size_t i = 0; i < x.layout().items; ++i) {
      after.take(slopes.item(i));
      if (x.learns()) after.add_correlation(turned, x.slopes().item(i));
      if (!taps.learns()) continue;
      before.take(x.item(i));
      float* sums = taps.slopes().data();
      for (const std::size_t offset : before.offsets)
        *sums++ += static_cast<float>(numeric::dot(before.shifted(offset), after.shifted(after.corner)));
    }
  });
  return y;
}

}  // namespace backsolve::nn
