#include <backsolve/inverse/variational.hpp>
#include <backsolve/numeric/vector_math.hpp>

namespace backsolve::inverse {
namespace {

using numeric::dot;

/// Enough vectors of this size for a sum over all their elements to be good to about a per cent.
std::size_t probe_count(std::size_t size, std::size_t least) {
  return std::clamp<std::size_t>(40000 / size, least, 200);
}

}  // namespace

template <class T>
Scales settle_scales(GaussianModel<T>& model, std::span<const T> g, const KnownScales& known, Scales scales,
                     const Random& random, std::span<T> f) {
  if (known.complete()) scales = choose_scales({}, known, Criterion::likelihood, {});
  scales.noise = known.noise.value_or(scales.noise);
  model.set_weight(scales.weight);
  if (known.complete() || scales.noise == 0) return scales;
  const auto observed = static_cast<double>(model.observed());
  std::vector<Buffer<T>> solutions(probe_count(g.size(), 1), Buffer<T>(f.size()));
  Buffer<T> signs(g.size());
  Buffer<T> probe(f.size());
  Buffer<T> details(model.prior().output_size());
  const Interval sane{1e-6 * scales.weight, 1e6 * scales.weight};
  for (int round = 0; round < 100; ++round) {
    model.solve_mean(g, f, {scales.noise, 1e-5});
    // The number of measurements that the fit uses up is the trace of H A⁻¹Hᵀ (MacKay, 1992).
    double used = 0;
    for (std::size_t k = 0; k < solutions.size(); ++k) {
      fill_normal<T>(random.child(k), signs);
      for (T& sign : signs) sign = std::copysign(T{1}, sign);
      model.forward().adjoint(signs, probe);
      model.solve(probe, solutions[k], {std::sqrt(observed) / 400, 0});
      model.multiply(solutions[k], std::span(details).first(f.size()));
      used += (2 * dot(probe, solutions[k]) - dot(solutions[k], details)) / static_cast<double>(solutions.size());
    }
    model.prior().apply(f, details);
    const double noise =
        known.noise.value_or(std::sqrt(misfit<T>(model.forward(), f, g) / std::max(observed - used, 0.5)));
    const double prior = known.prior.value_or(
        std::sqrt(dot(details, details) / std::max(used - static_cast<double>(model.prior().nullity()), 0.5)));
    if (!(noise > 0 && prior > 0)) return scales;
    const double previous = scales.weight;
    scales = {noise, std::clamp(square(noise / prior), sane.low, sane.high)};
    model.set_weight(scales.weight);
    if (std::abs(std::log(scales.weight / previous)) < 0.01) return scales;
  }
  scales.determined = false;
  return scales;
}

template <class T>
Scales settle_heavy_tails(GaussianModel<T>& model, std::span<const T> g, const KnownScales& known, Scales scales,
                          const Random& random, std::span<T> f) {
  constexpr double degrees = 2;
  const bool is_dense = has_dense_tails(model);
  const double least_weight = is_dense ? 1e-6 : 1e-3;  // the solver slows down with their range
  constexpr int rounds = 25;
  constexpr std::size_t steps = 12;  // for each draw in a round, from where the last round left it
  const std::size_t size = f.size();
  std::vector<Buffer<T>> draws(is_dense ? size : probe_count(size, 4), Buffer<T>(size));
  const double share = is_dense ? 1 : 1 / static_cast<double>(draws.size());
  const double least_noise = 1e-4 * std::sqrt(dot(g, g) / static_cast<double>(g.size()));
  Buffer<T> perturbation(size);
  Buffer<T> details(model.prior().output_size());
  Buffer<T> expected(size);  // of ‖D f‖² at each point
  Buffer<T> weights(size, 1);
  const Buffer<T> nothing(g.size());
  const auto add_details = [&](std::span<const T> values, double factor) {
    model.prior().apply(values, details);
    for (std::size_t plane = 0; plane < details.size(); plane += size)
      numeric::add_product<T>(factor, {&details[plane], size}, {&details[plane], size}, expected);
  };
  for (int round = 0; round < rounds && scales.noise > 0; ++round) {
    if (is_dense) model.inverse_root();
    model.solve_mean(g, f, {(is_dense ? 1e-3 : 1) * scales.noise, 0, 2 * steps});
    std::ranges::fill(expected, 0);
    add_details(f, 1);
    const double roughness = dot(weights, expected);
    double used = 0;  // the trace of H A⁻¹Hᵀ
    for (std::size_t k = 0; k < draws.size(); ++k) {
      if (is_dense) {  // the rows of the root add up to the covariance exactly
        std::ranges::copy(model.inverse_root().row(static_cast<Index>(k)), draws[k].begin());
      } else {
        model.draw_perturbation(random.child(k), perturbation);
        model.solve(perturbation, draws[k], {1, 0, steps});
      }
      add_details(draws[k], share * square(scales.noise));
      used += share * misfit<T>(model.forward(), draws[k], nothing);
    }
    const double left = std::max(static_cast<double>(model.observed()) - used, 0.5);
    const double noise =
        known.noise.value_or(std::max(std::sqrt(misfit<T>(model.forward(), f, g) / left), least_noise));
    const double prior = known.prior.value_or(std::sqrt(roughness / used));
    if (!(noise > 0 && prior > 0)) break;
    for (std::size_t i = 0; i < size; ++i)
      weights[i] = static_cast<T>(std::max(least_weight, (degrees + 1) / (degrees + expected[i] / square(prior))));
    scales = {noise, square(noise / prior)};
    model.set_local_weights(weights);
    model.set_weight(scales.weight);
  }
  return scales;
}

template Scales settle_scales(GaussianModel<float>&, std::span<const float>, const KnownScales&, Scales, const Random&,
                              std::span<float>);
template Scales settle_scales(GaussianModel<double>&, std::span<const double>, const KnownScales&, Scales,
                              const Random&, std::span<double>);
template Scales settle_heavy_tails(GaussianModel<float>&, std::span<const float>, const KnownScales&, Scales,
                                   const Random&, std::span<float>);
template Scales settle_heavy_tails(GaussianModel<double>&, std::span<const double>, const KnownScales&, Scales,
                                   const Random&, std::span<double>);

}  // namespace backsolve::inverse
