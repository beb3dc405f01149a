#include <backsolve/inverse/blur_width.hpp>
#include <backsolve/inverse/taper.hpp>
#include <backsolve/numeric/minimise.hpp>
#include <backsolve/numeric/spectral_filter.hpp>

#include <Eigen/Dense>

namespace backsolve::inverse {
namespace {

struct Ring {
  double omega = 0;
  double count = 0;
  double power = 0;

  /// Of the logarithm of the power: a scene is no exact power law, however many coefficients there are.
  [[nodiscard]] double variance() const { return square(0.15) + 6 / count; }
};

std::vector<Ring> ring_spectrum(const std::vector<Buffer<double>>& pictures, Extent picture) {
  const numeric::SpectralFilter<double> transform(picture, picture, numeric::Basis::cosine);
  const numeric::Frequencies& frequencies = transform.frequencies();
  const double lowest =
      8 * pi / static_cast<double>(picture.rows > 1 ? std::min(picture.rows, picture.columns) : picture.columns);
  std::vector<Ring> rings(72);
  for (const Buffer<double>& values : pictures) {
    const Buffer<double> coefficients = transform.cosine_coefficients(tapered(values, picture));
    for (std::size_t i = 0; i < coefficients.size(); ++i) {
      const double omega =
          std::sqrt(square(frequencies.horizontal[i / picture.rows]) + square(frequencies.vertical[i % picture.rows]));
      if (omega < std::max(lowest, 0.04)) continue;
      Ring& ring = rings[static_cast<std::size_t>(32 * std::sqrt(omega))];
      ring = {ring.omega + omega, ring.count + 1, ring.power + square(coefficients[i])};
    }
  }
  std::erase_if(rings, [](const Ring& ring) { return ring.count < 4 || !(ring.power > 0); });
  for (Ring& ring : rings) ring = {ring.omega / ring.count, ring.count, ring.power / ring.count};
  return rings;
}

/// Half of χ² at x = (ln c, p, ln σ, ln noise).
numeric::Expansion misfit_at(const std::vector<Ring>& rings, double usual_exponent, const Vector& x) {
  const double exponent_variance = square(0.4);
  numeric::Expansion fit{square(x[1] - usual_exponent) / (2 * exponent_variance), Vector::Zero(4),
                         1e-6 * Matrix::Identity(4, 4)};
  fit.gradient[1] = (x[1] - usual_exponent) / exponent_variance;
  fit.curvature(1, 1) += 1 / exponent_variance;
  for (const Ring& ring : rings) {
    const double damping = square(std::exp(x[2]) * ring.omega);
    const double scene = std::exp(x[0] - x[1] * std::log(ring.omega) - damping);
    const double total = scene + std::exp(x[3]);
    const Vector slopes =
        Eigen::Vector4d(scene, -scene * std::log(ring.omega), -2 * damping * scene, total - scene) / total;
    const double residual = std::log(total / ring.power);
    fit.value += square(residual) / (2 * ring.variance());
    fit.gradient += residual / ring.variance() * slopes;
    fit.curvature += slopes * slopes.transpose() / ring.variance();
  }
  return fit;
}

}  // namespace

BlurWidth estimate_blur_width(const std::vector<Buffer<double>>& pictures, Extent picture) {
  const std::vector<Ring> rings = ring_spectrum(pictures, picture);
  if (rings.size() < 20) return {0, 0, "it is too small or too flat"};
  const double exponent = picture.rows > 1 ? 3 : 2;
  const double level = std::log(rings[0].power) + exponent * std::log(rings[0].omega);
  const double floor = std::log(rings.back().power);
  const numeric::MinimiseOptions options{as_vector({level - 30, -1, std::log(0.05), floor - 20}),
                                         as_vector({level + 30, 8, std::log(50), floor + 20})};
  numeric::Minimum best;
  for (const double sigma : {0.5, 1.0, 2.0, 4.0, 8.0}) {
    const numeric::Minimum found =
        numeric::minimise_by_scoring([&](const Vector& x, double /*needed*/) { return misfit_at(rings, exponent, x); },
                                     as_vector({level, exponent, std::log(sigma), floor}), options);
    if (found.value < best.value) best = found;
  }
  const numeric::Expansion fit = misfit_at(rings, exponent, best.x);
  const double scatter = 2 * fit.value / static_cast<double>(rings.size() - 3);
  BlurWidth width{std::exp(best.x[2]), 0, ""};
  width.error = width.sigma * std::sqrt(std::max(scatter, 1.0) * fit.curvature.inverse()(2, 2));
  // The scene must stand clear of the noise where the blur has taken two thirds of its power.
  const double clearance = best.x[0] + best.x[1] * best.x[2] - 1 - best.x[3];
  if (width.sigma < 0.48) {  // what the pixels alone make of a sharp edge
    width.refusal = "it shows no blur";
  } else if (clearance < 0 || !(width.error < 0.15 * width.sigma)) {
    width.refusal = "it has too little detail above its noise";
  } else if (scatter > 6 || width.sigma * rings[0].omega > 0.8 || width.sigma > 8) {
    width.refusal = "its spectrum is not that of sharp edges under a Gaussian";
  }
  return width;
}

}  // namespace backsolve::inverse
