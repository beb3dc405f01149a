#include <backsolve/core/error.hpp>
#include <backsolve/learned/structures.hpp>
#include <backsolve/nn/elementwise.hpp>

/// The convolutional networks have no biases, so a picture with twice the contrast and noise gives twice the result.
/// They work on blocks of 2 × 2 pixels, which gives a wider view for the same arithmetic.
namespace backsolve::learned {
namespace {

using nn::Layout;
using nn::Pass;

constexpr double rectifier_gain = 1.41;
/// The channels that carry a block's four pixels through the rectifiers: their positive parts, then their negative
/// ones.
constexpr std::size_t carriers = 8;

/// Weights that sum `terms` values, and start by multiplying their size by `gain`. `adjust` may then change them.
Tensor summing_weights(Pass& pass, const std::string& name, Layout layout, double gain,
                       const std::function<void(const Tensor&)>& adjust = {}) {
  const double root = std::sqrt(static_cast<double>(layout.pixels()));
  return pass.weight(name, layout, (adjust ? 0.2 : 1) * pace_of_sums / root, [&] {
    Tensor weights = pass.random(name, layout, gain / root);
    if (adjust) adjust(weights);
    return weights;
  });
}

Tensor mix(Pass& pass, const std::string& name, const Tensor& x, std::size_t outputs, double gain) {
  return product(x, summing_weights(pass, name, Layout::matrix(x.layout().channels, outputs), gain));
}

Tensor kernel(Pass& pass, const std::string& name, std::size_t width, double gain,
              const std::function<void(const Tensor&)>& adjust = {}) {
  return pass.derived(
      name, [&] { return convolution_kernel(summing_weights(pass, name, {9, {1, width}, width}, gain, adjust)); });
}

Tensor rectify(const Tensor& x) { return soft_threshold(x, nn::number(0), true); }

Tensor residual_block(Pass& pass, const std::string& name, const Tensor& x) {
  const std::size_t width = x.layout().channels;
  return convolve(convolve(x, kernel(pass, name + "_first", width, rectifier_gain), true),
                  kernel(pass, name + "_second", width, 0.3), false, x);
}

/// From pictures to features of their blocks, and from features to pictures, which start at zero.
Tensor to_features(Pass& pass, const std::string& name, const std::vector<Tensor>& planes, std::size_t width) {
  return mix(pass, name, unfold(planes.size() == 1 ? planes[0] : join_channels(planes), 4, 2), width, 1);
}
Tensor to_picture(Pass& pass, const std::string& name, const Tensor& features, Extent extent) {
  return fold(mix(pass, name, features, 16, 0), extent, 4, 2);
}
Tensor to_correction(Pass& pass, const Network& network, const std::string& name, const Tensor& features,
                     Extent extent) {
  return to_picture(pass, name, features, extent) * pass.filled("start_error", {}, 0, network.starting.error / 2);
}

/// Each level halves the extent, passes the result on down, and adds what comes back (Ronneberger et al., 2015).
Tensor u_net(Pass& pass, const Design& design, std::size_t level, Tensor x) {
  const std::string name = fmt::format("level_{}", level);
  x = residual_block(pass, name + "_encoder", x);
  if (level + 1 == design.layers) return x;
  const std::size_t wider = round_up(design.width * (level + 3) / 2, nn::channel_grain);
  const Tensor below = u_net(pass, design, level + 1, mix(pass, name + "_down", unfold(x, 2, 2), wider, 1));
  x = x + fold(mix(pass, name + "_up", below, 4 * x.layout().channels, 0.5), x.layout().extent, 2, 2);
  return residual_block(pass, name + "_decoder", x);
}

/// Convolution, threshold, convolution.
Tensor threshold_stage(Pass& pass, const Network& network, const std::string& name, const std::vector<Tensor>& planes) {
  const Tensor threshold = exponential(pass.filled(name + "_threshold", {}, pace_of_logarithms, -1));
  const Tensor features = to_features(pass, name + "_analysis", planes, nn::channel_grain);
  return to_correction(pass, network, name + "_synthesis", features - soft_threshold(features, threshold, false),
                       planes[0].layout().extent);
}

/// Makes the first `count` columns of a matrix zero, but for one entry each.
void route(numeric::MatrixView<float> matrix, std::size_t count,
           const std::function<std::pair<std::size_t, float>(std::size_t)>& entry) {
  for (std::size_t j = 0; j < count; ++j) {
    for (std::size_t i = 0; i < matrix.rows; ++i) matrix(i, j) = 0;
    matrix(entry(j).first, j) = entry(j).second;
  }
}

/// Layers that start as the identity on the first `2 * size` channels.
Tensor carrying_layer(Pass& pass, const std::string& name, const Tensor& x, std::size_t width, std::size_t size,
                      const std::function<std::size_t(std::size_t)>& source) {
  return product(x,
                 summing_weights(pass, name, Layout::matrix(x.layout().channels, width), 1, [&](const Tensor& weights) {
                   route(weights.matrix(), 2 * size,
                         [&](std::size_t j) { return std::pair(source(j % size), j < size ? 1.0F : -1.0F); });
                 }));
}
Tensor joining_layer(Pass& pass, const std::string& name, const Tensor& x, std::size_t size) {
  return product(x,
                 summing_weights(pass, name, Layout::matrix(x.layout().channels, size), 0, [&](const Tensor& weights) {
                   for (std::size_t i = 0; i < 2 * size; ++i) weights.matrix()(i, i % size) = i < size ? 1 : -1;
                 }));
}

Tensor biased(Pass& pass, const std::string& name, const Tensor& x, double value, double pace) {
  return x + pass.filled(name + "_bias", Layout::vectors(1, x.layout().channels), pace, value);
}

}  // namespace

Tensor dense_network(Pass& pass, const Network& network, const Tensor& x) {
  const Design& design = network.design;
  const std::size_t size = x.layout().channels;
  const double error = network.starting.error;
  if (design.structure == Structure::encoder_decoder) {
    Tensor code = pass.standardised("input", x);
    for (std::size_t layer = 0; layer + 1 < 2 * design.layers; ++layer) {
      const std::string name = fmt::format("layer_{}", layer);
      const std::size_t width =
          std::max<std::size_t>(1, design.width >> std::min(layer, 2 * design.layers - 2 - layer));
      code = rectify(biased(pass, name, mix(pass, name, code, width, rectifier_gain), 0, 1));
    }
    return x + biased(pass, "output", mix(pass, "output", code, size, 0), 0, 1) *
                   pass.filled("start_error", {}, 0, error / 4);
  }
  const bool is_residual = design.structure == Structure::residual;
  Tensor f = x;
  for (std::size_t layer = 0; layer < design.layers; ++layer) {
    const std::string name = fmt::format("layer_{}", layer);
    Tensor hidden = carrying_layer(pass, name, f, 2 * size + design.width, size, std::identity());
    hidden = rectify(biased(pass, name, hidden, is_residual ? -error : 0, error));
    hidden =
        is_residual
            ? product(hidden, summing_weights(pass, name + "_output", Layout::matrix(hidden.layout().channels, size), 0,
                                              [](const Tensor&) {}))
            : joining_layer(pass, name + "_output", hidden, size);
    hidden = biased(pass, name + "_output", hidden, 0, error);
    // Each residual layer has its own skip: fed only the zeros that the one before starts with, it could never learn.
    f = is_residual ? f - hidden : hidden;
  }
  return f;
}

Tensor convolutional_stack(Pass& pass, const Network& network, const Tensor& g) {
  const Design& design = network.design;
  const Extent extent = g.layout().extent;
  const bool is_residual = design.structure == Structure::residual;
  const auto carry = [&](const Tensor& taps) {
    route(taps.matrix(), carriers, [&](std::size_t j) { return std::pair(4 * design.width + j, 1.0F); });
  };
  const auto own_pixel = [](std::size_t j) { return 5 + j / 2 * 4 + j % 2; };  // within its square of 4 × 4
  Tensor x =
      rectify(is_residual ? to_features(pass, "input", {pass.standardised("detail", high_pass(pass, g))}, design.width)
                          : carrying_layer(pass, "input", unfold(g, 4, 2), design.width, carriers / 2, own_pixel));
  for (std::size_t layer = 0; layer < design.layers; ++layer) {
    const std::string name = fmt::format("layer_{}", layer);
    x = convolve(x,
                 is_residual ? kernel(pass, name, design.width, rectifier_gain)
                             : kernel(pass, name, design.width, rectifier_gain, carry),
                 true);
  }
  if (is_residual) return g - to_correction(pass, network, "noise", x, extent);
  return fold(joining_layer(pass, "output", x, carriers / 2), extent, 2, 2);
}

Tensor encoder_decoder(Pass& pass, const Network& network, const Tensor& g, const Tensor& start) {
  const Tensor features = to_features(
      pass, "input", {pass.standardised("detail", high_pass(pass, start)), pass.standardised("sharpening", start - g)},
      network.design.width);
  return start + to_correction(pass, network, "output", u_net(pass, network.design, 0, features), g.layout().extent);
}

ChainResult infrared_chain(Pass& pass, const Network& network, const Tensor& g, const Tensor& start) {
  const Extent extent = g.layout().extent;
  ChainResult result;
  const Tensor residual = pass.standardised("residual", g - measure(pass, network.problem, start));
  const Tensor noise =
      threshold_stage(pass, network, "denoising", {residual, pass.standardised("data_detail", high_pass(pass, g))});
  result.denoised = g - noise * pass.filled("noise_share", {}, 0, network.problem.noise / network.starting.error);
  const Tensor sharpening = pass.standardised("sharpening", start - result.denoised);
  const Tensor sharp = start + threshold_stage(pass, network, "deconvolution",
                                               {sharpening, pass.standardised("start_detail", high_pass(pass, start))});

  // The level matters here, and a plane of ones gives the layers their biases.
  const Tensor features = u_net(pass, network.design, 0,
                                to_features(pass, "input",
                                            {pass.standardised("detail", high_pass(pass, sharp)), sharpening,
                                             pass.standardised("level", sharp), Tensor::filled(g.layout(), 1)},
                                            network.design.width));
  const std::vector<double>& emissivities = network.problem.emissivities;
  result.logits = fold(mix(pass, "classes", features, 4 * emissivities.size(), 0), extent, 2, 2);
  result.chances = softmax(result.logits);
  result.sharp = sharp + to_correction(pass, network, "output", features, extent);

  const Tensor gains = nn::number(1) / Tensor(Layout::matrix(emissivities.size(), 1), Array::of(emissivities));
  const Tensor mean_gain = product(result.chances, gains);
  const Tensor radiance = result.sharp.detached();
  result.black_body = radiance * mean_gain;
  using namespace nn::dual;
  result.black_body_std = map(
      [](auto own, auto gain, auto square_gain, auto log_spread, auto usual) {
        const auto blur = usual * exp(smaller(larger(log_spread, -8.0F), 8.0F));
        return sqrt(own * own * larger(square_gain - gain * gain, 0.0F) + square_gain * blur * blur);
      },
      radiance, mean_gain, product(result.chances, gains * gains), to_picture(pass, "spread", features, extent),
      pass.filled("start_error", {}, 0, 0));
  return result;
}

}  // namespace backsolve::learned
