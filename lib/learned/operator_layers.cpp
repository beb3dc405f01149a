#include <backsolve/core/error.hpp>
#include <backsolve/inverse/imaging.hpp>
#include <backsolve/inverse/separable_filter.hpp>
#include <backsolve/learned/operator_layers.hpp>

namespace backsolve::learned {
namespace {

using inverse::Boundary;

bool is_periodic(const Problem& problem) { return problem.optics.boundary == Boundary::periodic; }

Tensor through_operator(const Operator& forward, const Tensor& x, bool is_adjoint) {
  const nn::ItemMap apply = std::bind_front(&Operator::apply, &forward);
  const nn::ItemMap adjoint = std::bind_front(&Operator::adjoint, &forward);
  const Shape& shape = is_adjoint ? forward.input_shape() : forward.output_shape();
  const nn::Layout result{1, {element_count(shape) / shape.back(), shape.back()}};
  return nn::map_linearly(x, result, is_adjoint ? adjoint : apply, is_adjoint ? apply : adjoint);
}

}  // namespace

Tensor through(const Operator& forward, const Tensor& x) { return through_operator(forward, x, false); }
Tensor through_adjoint(const Operator& forward, const Tensor& y) { return through_operator(forward, y, true); }

const Operator& scene_blur(nn::Pass& pass, const Problem& problem, Extent extent) {
  return pass.kept("blur " + describe(extent.shape()), [&] {
    return inverse::imaging_operator<float>(within_scene({problem.optics.psf, problem.optics.boundary, 1, extent}));
  });
}

const Operator& roughness(nn::Pass& pass, const Problem& problem, inverse::Derivative derivative, Extent extent) {
  return pass.kept(choice_name(derivative, inverse::derivative_names) + describe(extent.shape()), [&] {
    return std::make_shared<inverse::Roughness<float>>(derivative, extent, is_periodic(problem));
  });
}

const numeric::SpectralFilter<float>& wave_filter(nn::Pass& pass, const Problem& problem, Extent extent) {
  return pass.kept("waves " + describe(extent.shape()), [&] {
    return std::make_shared<numeric::SpectralFilter<float>>(
        extent, extent, is_periodic(problem) ? numeric::Basis::fourier : numeric::Basis::cosine);
  });
}

Tensor measure(nn::Pass& pass, const Problem& problem, const Tensor& f) {
  return problem.has_matrix() ? product(f, problem.matrix, true)
                              : through(scene_blur(pass, problem, f.layout().extent), f);
}

Tensor back_project(nn::Pass& pass, const Problem& problem, const Tensor& g) {
  return problem.has_matrix() ? product(g, problem.matrix)
                              : through_adjoint(scene_blur(pass, problem, g.layout().extent), g);
}

Tensor inner_part(const Problem& problem, const Tensor& pictures) {
  if (problem.has_matrix()) return pictures;
  const Extent extent = pictures.layout().extent;
  const Extent taps = problem.optics.psf.value_or(inverse::Psf{}).extent;
  const Extent rim{std::min(taps.rows / 2, extent.rows / 3), std::min(taps.columns / 2, extent.columns / 3)};
  return crop(pictures, {{extent.rows - 2 * rim.rows, extent.columns - 2 * rim.columns}, rim.rows, rim.columns});
}

Tensor inner_misfits(nn::Pass& pass, const Problem& problem, const Tensor& g, const Tensor& f) {
  Tensor misfits = mean_squares(inner_part(problem, g - measure(pass, problem, f))).detached();
  for (float& value : misfits.values()) value = std::sqrt(value);
  return misfits;
}

Tensor crop(const Tensor& pictures, numeric::Window window) {
  if (window.extent == pictures.layout().extent) return pictures;
  const std::size_t width = pictures.layout().extent.columns;
  const std::size_t corner = window.top * width + window.left;
  const Extent part = window.extent;
  return nn::map_linearly(
      pictures, {1, part},
      [=](std::span<const float> whole, std::span<float> out) {
        for (std::size_t y = 0; y < part.rows; ++y)
          std::copy_n(&whole[corner + y * width], part.columns, &out[y * part.columns]);
      },
      [=](std::span<const float> in, std::span<float> whole) {
        std::ranges::fill(whole, 0);
        for (std::size_t y = 0; y < part.rows; ++y)
          std::copy_n(&in[y * part.columns], part.columns, &whole[corner + y * width]);
      });
}

Tensor high_pass(nn::Pass& pass, const Tensor& pictures) {
  const Extent extent = pictures.layout().extent;
  const Operator& smoother = pass.kept("smoother " + describe(extent.shape()), [&] {
    return std::make_shared<inverse::SeparableFilter<float>>(*inverse::Psf::gaussian(3).factors(), extent,
                                                             Boundary::reflect);
  });
  return pictures - through(smoother, pictures);
}

}  // namespace backsolve::learned
