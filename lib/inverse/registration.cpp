#include <backsolve/core/number.hpp>
#include <backsolve/inverse/registration.hpp>
#include <backsolve/inverse/separable_filter.hpp>
#include <backsolve/inverse/taper.hpp>
#include <backsolve/numeric/fft.hpp>

#include <Eigen/Dense>

#include <numeric>

namespace backsolve::inverse {
namespace {

constexpr int reach = 5;  // of the smoothing, in pixels

Shift whole_shift(const Buffer<double>& first, const Buffer<double>& frame, Extent picture) {
  const numeric::RealFft<double> fft(picture.columns, picture.rows);
  Buffer<std::complex<double>> a(picture.rows * (picture.columns / 2 + 1));
  Buffer<std::complex<double>> b(a.size());
  fft.forward(tapered(first, picture).data(), a.data());
  fft.forward(tapered(frame, picture).data(), b.data());
  // Half-way to phase correlation: a sharp peak, in which frequencies that hold only noise still count for little.
  for (std::size_t i = 0; i < a.size(); ++i) a[i] *= std::conj(b[i]) / std::sqrt(std::abs(a[i] * b[i]) + 1e-200);
  Buffer<double> correlation(picture.size());
  fft.backward(a.data(), correlation.data());
  const auto peak = static_cast<std::size_t>(std::ranges::max_element(correlation) - correlation.begin());
  const auto nearest = [](std::size_t at, std::size_t length) {
    return std::remainder(static_cast<double>(at), static_cast<double>(length));
  };
  return {nearest(peak % picture.columns, picture.columns), nearest(peak / picture.columns, picture.rows)};
}

/// The kernel that reads the smoothed picture, or its slope, at `ahead` of each pixel.
std::vector<double> gaussian_taps(double ahead, bool slope) {
  std::vector<double> taps;
  for (int k = -reach; k <= reach; ++k)
    taps.push_back((slope ? -(k + ahead) : 1) * std::exp(-square(k + ahead) / 2) / std::sqrt(2 * pi));
  return taps;
}

Buffer<double> smoothed(const Buffer<double>& values, Extent picture, Shift ahead, bool across, bool down) {
  Buffer<double> result(values.size());
  SeparableFilter<double>({gaussian_taps(ahead.y, down), gaussian_taps(ahead.x, across)}, picture, Boundary::reflect)
      .apply(values, result);
  return result;
}

}  // namespace

Registration register_frames(const Buffer<double>& first, const Buffer<double>& frame, Extent picture) {
  Registration found{whole_shift(first, frame, picture), infinity};
  const Buffer<double> target = smoothed(frame, picture, {}, false, false);
  const std::array<Buffer<double>, 2> target_slopes{smoothed(frame, picture, {}, true, false),
                                                    smoothed(frame, picture, {}, false, true)};
  const auto rows = static_cast<long>(picture.rows);
  const auto columns = static_cast<long>(picture.columns);
  for (int iteration = 0; iteration < 30; ++iteration) {
    const long right = std::lround(found.shift.x);
    const long down = std::lround(found.shift.y);
    const Shift part{found.shift.x - static_cast<double>(right), found.shift.y - static_cast<double>(down)};
    const Buffer<double> value = smoothed(first, picture, part, false, false);
    const std::array<Buffer<double>, 2> slopes{smoothed(first, picture, part, true, false),
                                               smoothed(first, picture, part, false, true)};
    // The products of one frame's slopes with the other's hold no noise on average.
    Eigen::Matrix2d common = Eigen::Matrix2d::Zero();
    Eigen::Vector2d pull = Eigen::Vector2d::Zero();
    double squares = 0;
    double differences = 0;
    double count = 0;
    for (long y = reach + std::max(0L, -down); y < rows - reach - std::max(0L, down); ++y) {
      for (long x = reach + std::max(0L, -right); x < columns - reach - std::max(0L, right); ++x) {
        const long own = y * columns + x;
        const long other = own + down * columns + right;
        const Eigen::Vector2d a(slopes[0][other], slopes[1][other]);
        const Eigen::Vector2d b(target_slopes[0][own], target_slopes[1][own]);
        common += (a * b.transpose() + b * a.transpose()) / 2;
        pull += (a + b) / 2 * (target[own] - value[other]);
        squares += square(target[own] - value[other]);
        differences += (a - b).squaredNorm();
        ++count;
      }
    }
    const double weakest = common.trace() / 2 - std::hypot((common(0, 0) - common(1, 1)) / 2, common(0, 1));
    if (!(weakest > 0) || 4 * count < static_cast<double>((rows - 2 * reach) * (columns - 2 * reach)))
      return {found.shift, infinity};
    const Eigen::Vector2d step = (common.inverse() * pull).cwiseMax(-1).cwiseMin(1);
    constexpr double correlated_pixels = 4 * pi;
    found = {{found.shift.x + step[0], found.shift.y + step[1]},
             std::sqrt(correlated_pixels * squares / count * (weakest + differences / 4)) / weakest};
    if (step.norm() < 1e-4) break;
  }
  return found;
}

}  // namespace backsolve::inverse
