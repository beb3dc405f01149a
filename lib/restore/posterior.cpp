#include <backsolve/inverse/samplers.hpp>
#include <backsolve/inverse/variational.hpp>
#include <backsolve/numeric/vector_math.hpp>
#include <backsolve/restore/posterior.hpp>
#include <backsolve/restore/prepared_picture.hpp>

namespace backsolve::restore {
namespace {

/// More for a small problem, where they are cheap. The draws of Gibbs' scales are far from independent.
std::size_t draws_for(const BayesOptions& options, std::size_t size) {
  const std::size_t usual = std::clamp<std::size_t>(8'000'000 / size, 100, 4000);
  return std::max(options.kept_samples,
                  options.samples.value_or(options.inference == Inference::gibbs ? 4 * usual : usual));
}

void judge_chains(const inverse::ChainDiagnostics& diagnostics, std::size_t draws, const BayesOptions& options,
                  Outcome& outcome) {
  outcome.figures.insert(outcome.figures.end(), {{"draws", static_cast<double>(draws)},
                                                 {"effective_samples", std::round(diagnostics.effective_samples)},
                                                 {"r_hat", diagnostics.r_hat}});
  // Short chains of independent draws scatter too.
  const double chance = 12 / static_cast<double>(draws);
  if (diagnostics.r_hat > (options.samples ? 1.5 : 1.2) + chance)
    outcome.doubts.emplace_back("the chains have not mixed, as R-hat shows; raise --samples");
}

}  // namespace

inverse::KnownScales Placement::scaled(const inverse::KnownScales& known) const {
  inverse::KnownScales result = known;
  if (result.noise) *result.noise /= scale;
  if (result.prior) *result.prior /= scale;
  return result;
}

template <class T>
Outcome summarise_posterior(inverse::GaussianModel<T>& model, std::span<const T> g, inverse::Scales scales,
                            const BayesOptions& options, const Random& random, const Placement& placement,
                            std::span<T> f, std::span<const Array> results, const Refinement<T>& refine) {
  const inverse::KnownScales known = placement.scaled(options.known);
  const std::size_t width = model.prior().frame().columns;
  const auto place = [&](std::span<const T> values, const Array& out) {
    copy_window(values, width, placement.window, placement.offset, placement.scale, out);
  };
  const bool is_small = std::is_same_v<T, double> && (model.size() <= 5000 || options.inference == Inference::exact);
  const double floor = 10 * std::numeric_limits<T>::epsilon();  // of an error beside the data, whose spread is near 1
  // Spread over a large picture, this error is about a tenth of a standard deviation at the worst corner.
  const double enough = is_small ? 1e-7 : std::max(0.3, 0.002 * std::sqrt(static_cast<double>(model.size())));
  const auto solve = [&] { model.solve_mean(g, f, {std::max(enough * scales.noise, floor), 0}); };
  Outcome outcome;
  const bool determined = scales.determined;
  if (options.heavy_tails) {
    solve();
    scales = inverse::settle_heavy_tails<T>(model, g, known, scales, random.child(1), f);
    if (inverse::has_dense_tails(model)) model.inverse_root();
  } else if (options.inference == Inference::variational || options.inference == Inference::gibbs) {
    scales = inverse::settle_scales<T>(model, g, known, scales, random.child(1), f);
  }
  solve();
  const std::size_t iterations = model.solver().iterations();

  Buffer<T> variance;
  double unit = scales.noise;
  if (options.is_sampler()) {
    const auto sampler =
        static_cast<inverse::Sampler>(static_cast<int>(options.inference) - static_cast<int>(Inference::perturbation));
    const std::size_t draws = draws_for(options, model.size());
    std::size_t kept = 0;
    const auto keep = [&](std::size_t draw, std::span<const T> values) {
      if (kept == options.kept_samples || draw < kept * draws / options.kept_samples) return;
      place(values, results[2].reshaped({options.kept_samples, results[0].size()}).rows(kept++, 1));
    };
    inverse::SampleSummary<T> summary = inverse::sample_posterior<T>(
        model, g, f, scales, {sampler, draws, known, placement.window}, random.child(2), keep);
    place(summary.mean, results[0]);
    variance = std::move(summary.variance);
    unit = 1;
    scales = summary.scales;
    judge_chains(summary.diagnostics, summary.draws, options, outcome);
  } else {
    variance.resize(f.size());
    if (options.heavy_tails) {
      if (inverse::has_dense_tails(model))
        model.dense_variances(variance);
      else
        model.sample_variances(options.samples.value_or(draws_for(options, 4 * model.size()) / 2), random.child(2),
                               variance);
      model.set_local_weights({});
    } else if (const auto exactness = model.variances(random.child(2), variance);
               exactness != inverse::Exactness::exact) {
      if (options.inference == Inference::exact) {
        model.dense_variances(variance);
      } else if (exactness == inverse::Exactness::sampled) {
        outcome.remarks.emplace_back("the standard deviation is sampled, and good to about a tenth");
      }
    }
    if (refine) refine(f, variance);
    place(f, results[0]);
  }
  numeric::for_each_element(variance.size(), [v = variance.data()](std::size_t i) { v[i] = std::sqrt(v[i]); });
  copy_window<T>(variance, width, placement.window, 0, unit * placement.scale, results[1]);

  outcome.figures.insert(outcome.figures.begin(), {{"noise_std", placement.scale * scales.noise},
                                                   {"prior_std", placement.scale * scales.prior()},
                                                   {"iterations", static_cast<double>(iterations)}});
  if (!(determined && scales.determined) && numeric::dot(g, g) > 0)
    outcome.doubts.emplace_back(known.noise ? "the data cannot tell how rough f is; give --prior-std"
                                            : "the data cannot tell the noise from f; give --noise-std");
  if (model.take_failure())
    outcome.doubts.emplace_back(
        "the linear equations did not converge; give a larger --noise-std or a smaller --prior-std");
  return outcome;
}

template Outcome summarise_posterior(inverse::GaussianModel<float>&, std::span<const float>, inverse::Scales,
                                     const BayesOptions&, const Random&, const Placement&, std::span<float>,
                                     std::span<const Array>, const Refinement<float>&);
template Outcome summarise_posterior(inverse::GaussianModel<double>&, std::span<const double>, inverse::Scales,
                                     const BayesOptions&, const Random&, const Placement&, std::span<double>,
                                     std::span<const Array>, const Refinement<double>&);

}  // namespace backsolve::restore
