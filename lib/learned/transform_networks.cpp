#include <backsolve/core/error.hpp>
#include <backsolve/inverse/separable_filter.hpp>
#include <backsolve/learned/structures.hpp>
#include <backsolve/numeric/wavelet.hpp>

namespace backsolve::learned {
namespace {

using nn::Layout;

/// (frequency, knot): linear interpolation between knots that are evenly spread from zero to Nyquist.
Tensor interpolation(const std::vector<double>& frequencies, std::size_t knots) {
  Tensor shares = Tensor::filled(Layout::matrix(frequencies.size(), knots), 0);
  for (std::size_t i = 0; i < frequencies.size(); ++i) {
    const double position = std::abs(std::remainder(frequencies[i], 2 * pi)) / pi * static_cast<double>(knots - 1);
    for (std::size_t k = 0; k < knots; ++k)
      shares.matrix()(i, k) = static_cast<float>(std::max(0.0, 1 - std::abs(position - static_cast<double>(k))));
  }
  return shares;
}

/// Of the normal values that most coefficients are taken for.
double usual_spread(const Tensor& coefficients) {
  std::vector<double> sizes(coefficients.size());
  std::ranges::transform(coefficients.values(), sizes.begin(), [](float value) { return std::abs(value); });
  return robust_spread(std::move(sizes));
}

}  // namespace

Tensor fourier_network(nn::Pass& pass, const Network& network, const Tensor& start) {
  const Extent extent = start.layout().extent;
  const numeric::SpectralFilter<float>& filter = wave_filter(pass, network.problem, extent);
  const std::size_t knots = network.design.width;
  const Tensor gains = pass.derived("gains " + describe(extent.shape()), [&] {
    // Long waves are strong and well known, so their gains move slowly, and a constant's stays at one.
    const Tensor freedom(Layout::matrix(knots, knots));
    for (std::size_t i = 0; i < freedom.size(); ++i)
      freedom.data()[i] = std::min(
          1.0F, static_cast<float>(9 * (square(i / knots) + square(i % knots))) / static_cast<float>(square(knots)));
    const Tensor mask = add_product(nn::number(1), freedom, pass.filled("mask", freedom.layout(), 2, 0));
    return product(product(interpolation(filter.frequencies().horizontal, knots), mask),
                   interpolation(filter.frequencies().vertical, knots), true);
  });
  return scale_waves(start, gains, filter);
}

/// The frame is tight, so taking away what the shrinkage removes is the inverse transform of what it leaves.
Tensor wavelet_network(nn::Pass& pass, const Network& network, const Tensor& start) {
  const Extent extent = start.layout().extent;
  const bool is_periodic = network.problem.optics.boundary == inverse::Boundary::periodic;
  const std::vector<numeric::WaveletLevel> levels = numeric::undecimated_wavelet(network.design.layers);
  Tensor f = start;
  for (std::size_t level = 0; level < levels.size(); ++level) {
    const auto& [smooth, detail] = levels[level];
    std::vector<inverse::Psf::Factors> bands{{smooth, detail}, {detail, smooth}, {detail, detail}};
    if (network.problem.is_signals()) bands.assign(1, {{1}, detail});
    for (std::size_t band = 0; band < bands.size(); ++band) {
      const std::string name = fmt::format("band_{}_{}", level, band);
      const Operator& filter = pass.kept(name + describe(extent.shape()), [&] {
        return std::make_shared<inverse::SeparableFilter<float>>(
            bands[band], extent, is_periodic ? inverse::Boundary::periodic : inverse::Boundary::inside);
      });
      const Tensor coefficients = through(filter, start);
      const Tensor threshold = pass.weight(name + "_threshold", {}, pace_of_logarithms, [&] {
        // At coarse levels most coefficients are signal, while the share of noise halves with each level.
        // A small picture has room for few filters, and so mostly zeros, which have no spread.
        const double spread = usual_spread(coefficients);
        const double of_noise = network.problem.noise * std::exp2(1.0 - static_cast<double>(level));
        return nn::number(std::log((spread > 0 ? std::min(spread, of_noise) : of_noise) + 1e-9));
      });
      const Tensor kept =
          firm_threshold(coefficients, exponential(threshold),
                         exponential(pass.filled(name + "_steepness", {}, pace_of_logarithms, 1e-3)), false);
      f = f + through_adjoint(filter, kept * pass.filled(name + "_gain", {}, 0.5, 1) - coefficients);
    }
  }
  return f;
}

}  // namespace backsolve::learned
