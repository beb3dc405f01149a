#include <backsolve/core/error.hpp>
#include <backsolve/learned/structures.hpp>
#include <backsolve/learned/unrolled_operator.hpp>
#include <backsolve/nn/elementwise.hpp>

namespace backsolve::learned {
namespace {

using namespace nn::dual;
using nn::Layout;
using nn::number;
using nn::Pass;

/// A learned number for each layer, or one for all.
class ByLayer {
 public:
  explicit ByLayer(Tensor values) : values_(std::move(values)) {}
  ByLayer(Pass& pass, const std::string& name, std::size_t layers, double positive_start,
          double pace = pace_of_logarithms)
      : values_(exponential(pass.filled("log_" + name, {layers}, pace, std::log(positive_start)))) {}
  Tensor operator[](std::size_t layer) const { return values_.items(layer % values_.size(), 1); }

 private:
  Tensor values_;
};

/// FISTA's (tₖ − 1) / tₖ₊₁.
Tensor fista_momenta(std::size_t layers) {
  Tensor momenta = Tensor::filled({layers}, 0);
  double t = 1;
  for (std::size_t k = 1; k < layers; ++k) {
    const double next = (1 + std::sqrt(1 + 4 * t * t)) / 2;
    momenta.data()[k] = static_cast<float>((std::exchange(t, next) - 1) / next);
  }
  return momenta;
}

Tensor extrapolate(const Tensor& f, const Tensor& last, const Tensor& momentum) {
  return map([](auto now, auto before, auto share) { return now + share * (now - before); }, f, last, momentum);
}

/// W₀g − G f, where W₀ is Hᵀ and G is HᵀH, or where they start as those. For pictures, learned kernels are added to
/// them.
class Downhill {
 public:
  Downhill(Pass& pass, const Network& network, const UnrolledOperator& h)
      : pass_(pass),
        matrix_(network.problem.matrix),
        h_(h),
        learns_(network.design.structure == Structure::shared || network.design.structure == Structure::free),
        is_free_(network.design.structure == Structure::free) {
    if (!matrix_.empty()) {
      pace_ = learns_ ? 1 / std::sqrt(static_cast<double>(matrix_.layout().channels)) / 3 : 0;
      bias_ =
          product(h.data(), learns_ ? pass.weight("input", matrix_.layout(), pace_, [&] { return matrix_ * number(1); })
                                    : matrix_);
      return;
    }
    const std::size_t side = network.design.width | 1U;
    taps_ = {1, {network.problem.is_signals() ? 1 : side, side}};
    pace_ = 0.3 / static_cast<double>(taps_.size());
    bias_ = h.adjoint(h.data());
    if (learns_) bias_ = bias_ + correlate(bias_, pass.filled("input", taps_, pace_, 0));
  }

  /// W₀g, and G f.
  [[nodiscard]] const Tensor& bias() const { return bias_; }
  [[nodiscard]] Tensor normal(const Tensor& f, std::size_t layer) const {
    const std::string name = is_free_ ? fmt::format("normal_{}", layer) : "normal";
    const std::size_t size = f.layout().channels;
    // One product with a sparse f is far quicker than the two through H, unless HᵀH is much the larger matrix.
    if (!matrix_.empty() && (learns_ || size <= std::min<std::size_t>(4096, 4 * matrix_.layout().pixels()))) {
      return product(f, pass_.weight(name, Layout::matrix(size, size), pace_, [&] {
        Tensor normal(Layout::matrix(size, size));
        numeric::multiply(matrix_.matrix().transposed(), matrix_.matrix(), normal.matrix());
        return normal;
      }));
    }
    const Tensor plain = h_.adjoint(h_.apply(f));
    return learns_ ? plain + correlate(f, pass_.filled(name, taps_, pace_, 0)) : plain;
  }

 private:
  Pass& pass_;
  Tensor matrix_;
  const UnrolledOperator& h_;
  bool learns_;
  bool is_free_;
  Tensor bias_;

  Layout taps_;
  double pace_;
};

/// f ← S(y + α·Hᵀ(g − H y)) with the threshold αλ/2, where y is f, or goes on beyond it.
Tensor ista_layers(Pass& pass, const Network& network, const Tensor& g) {
  const UnrolledOperator h(pass, network, g, false);
  const Structure structure = network.design.structure;
  const std::size_t layers = network.design.layers;
  const std::size_t sets = structure == Structure::shared ? 1 : layers;
  const ByLayer steps(h.safe_step() * exponential(pass.filled("log_step", {sets}, pace_of_logarithms, 0)));
  const ByLayer thresholds(h.safe_step() * exponential(pass.filled("log_threshold", {sets}, pace_of_logarithms,
                                                                   std::log(network.starting.lambda / 2 + 1e-17))));
  std::optional<ByLayer> momenta;
  if (structure == Structure::momentum)
    momenta.emplace(pass.weight("momentum", {layers}, 1, [&] { return fista_momenta(layers); }));
  const Downhill downhill(pass, network, h);

  Tensor f = h.zero();
  Tensor last = f;
  for (std::size_t k = 0; k < layers; ++k) {
    const Tensor y = momenta && k > 0 ? extrapolate(f, last, (*momenta)[k]) : f;

    const auto descend = [lowest = network.problem.is_non_negative ? 1e30F : 0.0F](auto from, auto step, auto bias,
                                                                                   auto normal, auto threshold) {
      const auto v = from + step * (bias - normal);
      return v - smaller(larger(v, -threshold - lowest), threshold);
    };
    last =
        std::exchange(f, map(descend, y, steps[k], downhill.bias(), k == 0 ? y : downhill.normal(y, k), thresholds[k]));
  }
  return h.result(f);
}

/// ALISTA (Liu et al., 2019): Hᵀ gives way to a regularised inverse that leaves each entry's own error whole. As in
/// HyperLISTA (Chen et al., 2021), the threshold follows each item's error, and large entries are not shrunk.
Tensor analytic_layers(Pass& pass, const Network& network, const Tensor& g) {
  const UnrolledOperator h(pass, network, g, true);
  const std::size_t layers = network.design.layers;
  const double mean_power = item_means(h.power()).data()[0];
  const ByLayer weights(
      pass, "weight", layers,
      (network.starting.caution + 1e-3) * mean_power + square(network.problem.noise) / network.starting.variance,
      2 * pace_of_logarithms);
  const ByLayer steps(pass, "step", layers, 1.5);
  const ByLayer thresholds(pass, "threshold", layers, 1.2);
  const ByLayer steepnesses(pass, "steepness", layers, 1.2);
  const ByLayer momenta(pass.filled("momentum", {layers}, 1, 0.1));

  Tensor f = h.zero();
  Tensor last = f;
  for (std::size_t k = 0; k < layers; ++k) {
    const Tensor gains = number(1) / (h.power() + weights[k]);
    const Tensor factors = pass.derived(fmt::format("factors {} {}", k, h.power().size()), [&] {
      // An entry that H hardly sees is not lifted all the way.
      const Tensor shares = h.own_shares(gains);
      return map([](auto step, auto own, auto usual) { return step * smaller(usual, 0.6F) / (own + 0.02F * usual); },
                 steps[k], shares, item_means(shares));
    });
    const Tensor change = h.correction(k == 0 ? h.data() : h.residual(f), gains) * factors;
    const Tensor threshold =
        map([](auto power, auto share) { return share * sqrt(power + 1e-20F); }, mean_squares(change), thresholds[k]);
    last = std::exchange(f, firm_threshold(extrapolate(f, last, momenta[k]) + change, threshold, steepnesses[k],
                                           network.problem.is_non_negative));
  }
  return h.result(f);
}

/// The posterior of an entry that is zero or else normal, from its value r with white noise.
struct SparsePosterior {
  Tensor mean;
  Tensor slope;  ///< Each item's mean derivative by r, which is the mean variance over the noise's.

  SparsePosterior(const Tensor& r, const Tensor& noise, const Tensor& log_odds, const Tensor& centre,
                  const Tensor& variance) {
    const Tensor trust = map([](auto v, auto t) { return v / (v + t); }, variance, noise);
    const Tensor odds =
        map([](auto prior, auto v, auto t) { return prior - 0.5F * log(1.0F + v / t); }, log_odds, variance, noise);
    const Tensor chance = map([](auto x, auto prior, auto narrow, auto wide,
                                 auto mu) { return sigmoid(prior + narrow * x * x - wide * (x - mu) * (x - mu)); },
                              r, odds, number(0.5) / noise, number(0.5) / (variance + noise), centre);
    const Tensor value = map([](auto x, auto share, auto mu) { return mu + share * (x - mu); }, r, trust, centre);
    mean = chance * value;
    slope = item_means(
        map([](auto p, auto x, auto share, auto precision) { return p * (share + (1.0F - p) * x * x * precision); },
            chance, value, trust, number(1) / noise));
  }
};

/// Vector approximate message passing (Rangan, Schniter and Fletcher, 2019). A linear estimate and a denoiser take
/// turns. Each passes on only what it added, with the variance of that, so that the other sees nearly white errors.
Tensor vamp_layers(Pass& pass, const Network& network, const Tensor& g) {
  const UnrolledOperator h(pass, network, g, true);
  const std::size_t layers = network.design.layers;
  const Starting& prior = network.starting;
  const ByLayer noises(pass, "noise", layers, square(network.problem.noise) + 1e-13);
  const ByLayer variances(pass, "variance", layers, prior.variance);
  const ByLayer linear_doubts(pass, "linear_doubt", layers, 1);
  const ByLayer denoiser_doubts(pass, "denoiser_doubt", layers, 1, 1);
  const ByLayer steps(pass, "step", layers, 1, 0.5);
  const ByLayer log_odds(
      pass.filled("log_odds", {layers}, 2 * pace_of_logarithms, std::log(prior.density / (1 - prior.density))));
  const ByLayer centres(pass.filled("centre", {layers}, std::sqrt(prior.variance), prior.mean));
  // Theory asks for no damping, where H is random and so of a flat spectrum.
  const Tensor mean_power = item_means(h.power());
  const bool is_flat = network.problem.has_matrix() && h.power().mean_square() < 2.5 * mean_power.mean_square();
  const ByLayer dampings(pass, "damping", layers, is_flat ? 1 : 0.5, 1);
  const ByLayer cautions(pass, "caution", layers, (prior.caution + 1e-9) * mean_power.data()[0],
                         2 * pace_of_logarithms);
  const ByLayer memories(pass, "memory", layers, 1, 1);
  const auto seen = static_cast<float>(h.seen_share());

  Tensor r = h.zero() + pass.filled("mean", {}, 0, prior.density * prior.mean);
  Tensor r_variance = number(0);
  // An item that is stronger than those of the training has larger entries, and a prior that is too narrow would shrink
  // them.
  const Tensor excess = soft_threshold(mean_squares(g), number(1), true);
  for (std::size_t k = 0;; ++k) {
    const Tensor residual = h.residual(r);
    r_variance = map([](auto misfit, auto noise, auto power, auto expected,
                        auto doubt) { return doubt * larger(larger((misfit - noise) / power, expected), 1e-14F); },
                     mean_squares(residual), noises[k], mean_power, r_variance, linear_doubts[k]);
    const Tensor weight = noises[k] / r_variance + cautions[k];
    const Tensor gains = map([](auto power, auto ratio) { return 1.0F / (power + ratio); }, h.power(), weight);
    // The share of r's error that the linear estimate keeps.
    const Tensor kept = map([=](auto gain, auto ratio) { return smaller(seen * gain * ratio + (1 - seen), 0.999F); },
                            item_means(gains), weight);
    const Tensor noisy = add_product(r, h.correction(residual, gains), steps[k] / (number(1) - kept));
    const Tensor noise =
        map([](auto v, auto share, auto doubt) { return doubt * larger(v * share / (1.0F - share), 1e-14F); },
            r_variance, kept, denoiser_doubts[k]);

    const SparsePosterior posterior(
        noisy, noise, log_odds[k], centres[k],
        add_product(variances[k], excess, add_product(variances[k], centres[k], centres[k])));
    if (k + 1 == layers)
      return h.result(network.problem.is_non_negative ? soft_threshold(posterior.mean, number(0), true)
                                                      : posterior.mean);
    const Tensor beyond =
        map([](auto slope, auto memory) { return 1.0F / (1.0F - smaller(memory * slope, 0.9F)) - 1.0F; },
            posterior.slope, memories[k]);
    r = extrapolate(r, extrapolate(posterior.mean, noisy, beyond), number(0) - dampings[k]);
    r_variance = noise * beyond * number(0.5);
  }
}

}  // namespace

Tensor unrolled(Pass& pass, const Network& network, const Tensor& g) {
  if (network.design.structure == Structure::vamp) return vamp_layers(pass, network, g);
  if (network.design.structure == Structure::analytic) return analytic_layers(pass, network, g);
  return ista_layers(pass, network, g);
}

}  // namespace backsolve::learned
