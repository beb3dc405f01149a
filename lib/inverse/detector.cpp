#include <backsolve/core/number.hpp>
#include <backsolve/inverse/detector.hpp>
#include <backsolve/inverse/separable_filter.hpp>
#include <backsolve/numeric/vector_math.hpp>

#include <cmath>
#include <numeric>

namespace backsolve::inverse {
namespace {

/// What the pixels along one axis take from the scene.
struct Footprint {
  std::ptrdiff_t factor;
  std::ptrdiff_t length;     // of the scene
  std::ptrdiff_t first = 0;  // of the taps of pixel 0
  std::vector<double> taps;

  Footprint(std::size_t decimation, std::size_t scene, double shift)
      : factor(static_cast<std::ptrdiff_t>(decimation)), length(static_cast<std::ptrdiff_t>(scene)) {
    constexpr int lobes = 3;
    const double position = shift * static_cast<double>(factor);
    std::vector<double> interpolator{1};
    first = std::lround(position);
    if (std::abs(position - std::round(position)) > 1e-3) {
      first = std::lround(std::floor(position)) - lobes + 1;
      interpolator.clear();
      for (int k = 0; k < 2 * lobes; ++k) {
        const double angle = pi * (static_cast<double>(first + k) - position);
        interpolator.push_back(std::sin(angle) * std::sin(angle / lobes) / square(angle));
      }
    }
    const double total = std::reduce(interpolator.begin(), interpolator.end()) * static_cast<double>(factor);
    taps.resize(interpolator.size() + decimation - 1);
    for (std::size_t k = 0; k < interpolator.size() * decimation; ++k)
      taps[k / decimation + k % decimation] += interpolator[k / decimation] / total;
  }

  [[nodiscard]] bool is_inside(std::ptrdiff_t pixel) const {
    return first + pixel * factor >= 0 && first + pixel * factor + std::ssize(taps) <= length;
  }

  template <class T>
  [[nodiscard]] Eigen::SparseMatrix<T, Eigen::RowMajor> matrix() const {
    Eigen::SparseMatrix<T, Eigen::RowMajor> result(length / factor, length);
    for (std::ptrdiff_t pixel = 0; pixel < result.rows(); ++pixel) {
      result.startVec(pixel);
      for (std::ptrdiff_t k = 0; k < std::ssize(taps) && is_inside(pixel); ++k)
        result.insertBack(pixel, first + pixel * factor + k) = static_cast<T>(taps[k]);
    }
    result.finalize();
    return result;
  }
};

std::vector<Shift> shifts_of(const Optics& optics) {
  return optics.shifts.empty() ? std::vector<Shift>(1) : optics.shifts;
}

/// out += matrix · in, for rows of this width.
template <class T>
void add_mixed_rows(const Eigen::SparseMatrix<T, Eigen::RowMajor>& matrix, const T* in, T* out, std::size_t width) {
  parallel_ranges(matrix.rows(), ceil_div(element_grain, width), [&](Range range) {
    with_widest_vectors([&](auto /*width*/) {
      for (std::size_t y = range.begin; y < range.end; ++y) {
        for (typename Eigen::SparseMatrix<T, Eigen::RowMajor>::InnerIterator tap(matrix, y); tap; ++tap) {
          const T weight = tap.value();
          const T* source = in + tap.col() * width;
          for (std::size_t x = 0; x < width; ++x) out[y * width + x] += weight * source[x];
        }
      }
    });
  });
}

/// out = in · matrixᵀ, for so many rows. Eight rows share the reading of each tap.
template <class T>
void mix_columns(const Eigen::SparseMatrix<T, Eigen::RowMajor>& matrix, const T* in, T* out, std::size_t rows) {
  constexpr Eigen::Index group = 8;
  using Rows = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  using Column = Eigen::Matrix<T, group, 1>;
  parallel_ranges(rows, round_up(ceil_div(element_grain, matrix.cols()), group), [&](Range range) {
    Eigen::Matrix<T, group, Eigen::Dynamic> source = Rows::Zero(group, matrix.cols());
    for (std::size_t top = range.begin; top < range.end; top += group) {
      const Eigen::Index height = std::min<Eigen::Index>(group, range.end - top);
      source.topRows(height) = Eigen::Map<const Rows>(in + top * matrix.cols(), height, matrix.cols());
      for (Eigen::Index x = 0; x < matrix.rows(); ++x) {
        Column sum = Column::Zero();
        for (typename Eigen::SparseMatrix<T, Eigen::RowMajor>::InnerIterator tap(matrix, x); tap; ++tap)
          sum += tap.value() * source.col(tap.col());
        for (Eigen::Index r = 0; r < height; ++r) out[(top + r) * matrix.rows() + x] = sum[r];
      }
    }
  });
}

}  // namespace

template <class T>
Detector<T>::Detector(OperatorPointer<T> blur, const Optics& optics)
    : LinearOperator<T>(blur->input_shape(), {optics.views() * optics.picture().rows, optics.picture().columns}),
      blur_(std::move(blur)),
      factor_(optics.decimation),
      shifted_(!optics.shifts.empty()),
      fine_(optics.scene.size()),
      half_(optics.picture().rows * optics.scene.columns) {
  for (const Shift& shift : shifts_of(optics)) {
    const Sparse down = Footprint(factor_, optics.scene.rows, shift.y).matrix<T>();
    const Sparse across = Footprint(factor_, optics.scene.columns, shift.x).matrix<T>();
    views_.push_back({down, across, down.transpose(), across.transpose()});
  }
}

template <class T>
void Detector<T>::apply(std::span<const T> f, std::span<T> g) const {
  blur_->apply(f, fine_);
  for (std::size_t v = 0; v < views_.size(); ++v) {
    const View& view = views_[v];
    std::ranges::fill(half_, 0);
    add_mixed_rows(view.down, fine_.data(), half_.data(), view.across.cols());
    mix_columns(view.across, half_.data(), &g[v * g.size() / views_.size()], view.down.rows());
  }
}

template <class T>
void Detector<T>::adjoint(std::span<const T> g, std::span<T> f) const {
  std::ranges::fill(fine_, 0);
  for (std::size_t v = 0; v < views_.size(); ++v) {
    const View& view = views_[v];
    mix_columns(view.across_transposed, &g[v * g.size() / views_.size()], half_.data(), view.down.rows());
    add_mixed_rows(view.down_transposed, half_.data(), fine_.data(), view.across.cols());
  }
  blur_->adjoint(fine_, f);
}

template <class T>
double Detector<T>::norm_squared() const {
  constexpr double ripple = 1.12;  // of the interpolator's squared gain, on both axes
  return (shifted_ ? ripple : 1) * static_cast<double>(views_.size()) * blur_->norm_squared() /
         static_cast<double>(square(factor_));
}

template <class T>
void Detector<T>::add_power_response(const numeric::Frequencies& frequencies, std::span<T> sum) const {
  Buffer<T> blur(sum.size());
  Buffer<T> box(sum.size());
  blur_->add_power_response(frequencies, blur);
  const std::vector<double> mean(factor_, 1 / static_cast<double>(factor_));
  SeparableFilter<T>({mean, mean}, {1, 1}, Boundary::unknown).add_power_response(frequencies, box);
  const T density = static_cast<T>(views_.size()) / static_cast<T>(square(factor_));
  for (std::size_t i = 0; i < sum.size(); ++i) sum[i] += density * blur[i] * box[i];
}

template class Detector<float>;
template class Detector<double>;

Indices unseen_pixels(const Optics& optics) {
  Indices unseen;
  const Extent picture = optics.picture();
  for (std::size_t v = 0; v < optics.shifts.size(); ++v) {
    const Footprint down(optics.decimation, optics.scene.rows, optics.shifts[v].y);
    const Footprint across(optics.decimation, optics.scene.columns, optics.shifts[v].x);
    for (std::size_t i = 0; i < picture.size(); ++i) {
      if (!down.is_inside(i / picture.columns) || !across.is_inside(i % picture.columns))
        unseen.push_back(v * picture.size() + i);
    }
  }
  return unseen;
}

}  // namespace backsolve::inverse
