#include <backsolve/inverse/roughness.hpp>
#include <backsolve/numeric/vector_math.hpp>

#include <cmath>

namespace backsolve::inverse {

template <class T>
Roughness<T>::Roughness(Derivative derivative, Extent frame, bool periodic)
    : LinearOperator<T>(frame.shape(), {derivative == Derivative::gradient ? 2U : 1U, frame.rows, frame.columns}),
      derivative_(derivative),
      frame_(frame),
      periodic_(periodic) {
  if (derivative == Derivative::gradient) gradient_.emplace(Prior::total_variation, frame, periodic);
}

template <class T>
void Roughness<T>::laplacian(std::span<const T> in, T weight, bool add, std::span<T> out) const {
  const std::size_t width = frame_.columns;
  parallel_ranges(frame_.rows, ceil_div(element_grain, width), [&](Range range) {
    with_widest_vectors([&, weight, width](auto /*width*/) {
      for (std::size_t y = range.begin; y < range.end; ++y) {
        const T* row = &in[y * width];
        const T* above = &in[neighbour(y, false, frame_.rows, periodic_) * width];
        const T* below = &in[neighbour(y, true, frame_.rows, periodic_) * width];
        T* target = &out[y * width];
        if (!add) std::fill_n(target, width, T{0});
        // Differences first, so that a large smooth part costs no precision.
        const auto update = [=](std::size_t x, std::size_t left, std::size_t right) {
          target[x] +=
              weight * (((row[x] - above[x]) + (row[x] - below[x])) + ((row[x] - row[left]) + (row[x] - row[right])));
        };
#pragma omp simd
        for (std::size_t x = 1; x < width - 1; ++x) update(x, x - 1, x + 1);
        for (std::size_t x = 0; x < width; x += std::max<std::size_t>(1, width - 1))
          update(x, neighbour(x, false, width, periodic_), neighbour(x, true, width, periodic_));
      }
    });
  });
}

template <class T>
void Roughness<T>::apply(std::span<const T> f, std::span<T> g) const {
  if (gradient_) return gradient_->analyse(f, g);
  if (derivative_ == Derivative::laplacian) return laplacian(f, 1, false, g);
  std::ranges::copy(f, g.begin());
}

template <class T>
void Roughness<T>::adjoint(std::span<const T> g, std::span<T> f) const {
  if (!gradient_) return apply(g, f);
  std::ranges::fill(f, 0);
  gradient_->add_adjoint(g, f);
}

template <class T>
void Roughness<T>::add_normal(std::span<const T> f, T weight, std::span<T> result) const {
  if (derivative_ == Derivative::identity) {
    numeric::for_each_element(f.size(),
                              [=, in = f.data(), out = result.data()](std::size_t i) { out[i] += weight * in[i]; });
    return;
  }
  if (gradient_) return laplacian(f, weight, true, result);
  between_.resize(f.size());
  laplacian(f, 1, false, between_);
  laplacian(between_, weight, true, result);
}

template <class T>
void Roughness<T>::add_power_response(const numeric::Frequencies& frequencies, std::span<T> sum) const {
  const auto curvature = [](double omega) { return static_cast<T>(square(2 * std::sin(omega / 2))); };
  Buffer<T> vertical(frequencies.vertical.size());
  std::ranges::transform(frequencies.vertical, vertical.begin(), curvature);
  T* out = sum.data();
  for (const double omega : frequencies.horizontal) {
    const T across = curvature(omega);
    for (const T down : vertical) {
      const T once = derivative_ == Derivative::identity ? 1 : across + down;
      *out++ += derivative_ == Derivative::laplacian ? once * once : once;
    }
  }
}

template class Roughness<float>;
template class Roughness<double>;

}  // namespace backsolve::inverse
