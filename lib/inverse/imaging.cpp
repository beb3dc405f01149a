#include <backsolve/core/number.hpp>
#include <backsolve/core/parallel.hpp>
#include <backsolve/inverse/fourier_blur.hpp>
#include <backsolve/inverse/imaging.hpp>
#include <backsolve/inverse/separable_filter.hpp>

#include <cmath>

namespace backsolve::inverse {
namespace {

/// Past this many taps on both axes together, two transforms beat the direct sums.
constexpr std::size_t most_direct_taps = 100;

template <class T>
OperatorPointer<T> blur_operator(const Psf& psf, Extent picture, Boundary boundary) {
  const auto factors = psf.factors();
  if (factors && psf.extent.rows + psf.extent.columns <= most_direct_taps) {
    return std::make_unique<SeparableFilter<T>>(*factors, picture, boundary);
  }
  return std::make_unique<FourierBlur<T>>(psf, picture, boundary);
}

/// The means over squares of another operator's result.
template <class T>
class Decimated final : public LinearOperator<T> {
 public:
  Decimated(OperatorPointer<T> inner, const Optics& optics)
      : LinearOperator<T>(inner->input_shape(), optics.picture().shape()),
        inner_(std::move(inner)),
        factor_(optics.decimation),
        share_(T{1} / static_cast<T>(square(factor_))),
        fine_(inner_->output_size()) {}

  void apply(std::span<const T> f, std::span<T> g) const override {
    inner_->apply(f, fine_);
    std::ranges::fill(g, 0);
    for_each_pixel([&](std::size_t fine, std::size_t coarse) { g[coarse] += share_ * fine_[fine]; });
  }

  void adjoint(std::span<const T> g, std::span<T> f) const override {
    std::ranges::fill(fine_, 0);
    for_each_pixel([&](std::size_t fine, std::size_t coarse) { fine_[fine] = share_ * g[coarse]; });
    inner_->adjoint(fine_, f);
  }

  [[nodiscard]] double norm_squared() const override { return share_ * inner_->norm_squared(); }

  /// Without the aliases that couple frequencies.
  void add_power_response(const numeric::Frequencies& frequencies, std::span<T> sum) const override {
    Buffer<T> blur(sum.size());
    Buffer<T> box(sum.size());
    inner_->add_power_response(frequencies, blur);
    const std::vector<double> mean(factor_, 1 / static_cast<double>(factor_));
    SeparableFilter<T>({mean, mean}, {1, 1}, Boundary::unknown).add_power_response(frequencies, box);
    for (std::size_t i = 0; i < sum.size(); ++i) sum[i] += share_ * blur[i] * box[i];
  }

 private:
  template <class Visit>
  void for_each_pixel(const Visit& visit) const {
    const std::size_t width = this->output_shape()[1];
    const std::size_t fine_width = inner_->output_shape()[1];
    parallel_ranges(this->output_shape()[0], ceil_div(element_grain, fine_width), [&](Range range) {
      for (std::size_t y = range.begin * factor_; y < range.end * factor_; ++y) {
        const std::size_t row = y / factor_ * width;
        for (std::size_t within = 0; within < factor_; ++within) {
          for (std::size_t x = 0; x < width; ++x) visit(y * fine_width + x * factor_ + within, row + x);
        }
      }
    });
  }

  OperatorPointer<T> inner_;
  std::size_t factor_;
  T share_;
  mutable Buffer<T> fine_;
};

}  // namespace

template <class T>
OperatorPointer<T> imaging_operator(const Optics& optics) {
  OperatorPointer<T> blur =
      blur_operator<T>(optics.psf.value_or(Psf{}).fitted_to(optics.scene), optics.scene, optics.boundary);
  if (optics.decimation == 1) return blur;
  return std::make_unique<Decimated<T>>(std::move(blur), optics);
}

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
