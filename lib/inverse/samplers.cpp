#include <backsolve/inverse/samplers.hpp>
#include <backsolve/numeric/vector_math.hpp>

namespace backsolve::inverse {
namespace {

using numeric::add_scaled;

/// A draw of χ² with so many degrees of freedom, from two on (Marsaglia and Tsang, 2000).
double chi_squared(Random& random, std::size_t degrees) {
  const double shape = std::max(static_cast<double>(degrees) / 2, 1.0) - 1.0 / 3;
  for (;;) {
    const double normal = random.normal();
    const double cube = std::pow(1 + normal / std::sqrt(9 * shape), 3);
    if (cube > 0 && std::log(random.uniform()) < square(normal) / 2 + shape * (1 - cube + std::log(cube)))
      return 2 * shape * cube;
  }
}

template <class T>
class Chain {
 public:
  Chain(GaussianModel<T>& model, std::span<const T> g, std::span<const T> mean, const Scales& scales,
        const SamplerOptions& options, const Random& random)
      : model_(model),
        g_(g),
        mean_(mean),
        scales_(scales),
        options_(options),
        streams_(random),
        scalars_(random.child(0)),
        f_(mean.begin(), mean.end()),
        deviation_(f_.size()),
        work_(f_.size()),
        pull_(f_.size()) {
    // Chains start further apart than the posterior is wide, so that R-hat can tell whether they have met.
    std::size_t warm_up = 0;
    if (options.sampler == Sampler::gibbs && !options.known.complete()) {
      const double factor = std::exp(3 * scalars_.normal() / std::sqrt(static_cast<double>(model.observed())));
      if (!options.known.noise) scales_.noise *= factor;
      scales_.weight *= options.known.noise ? 1 / std::pow(factor, 4) : std::pow(factor, options.known.prior ? 2 : 4);
      warm_up = options.draws / chain_count / 4;
    }
    model.set_weight(scales_.weight);
    if (options.sampler == Sampler::langevin) {
      start_langevin();
      warm_up = 5;
    }
    for (std::size_t draw = 0; draw < warm_up; ++draw) advance();
  }

  std::span<const T> advance() {
    if (options_.sampler == Sampler::gibbs) {
      step_gibbs();
      return f_;
    }
    if (options_.sampler == Sampler::perturbation) draw_deviation({0.3, 1e-3});
    for (std::size_t step = 0; step < steps_a_draw_; ++step) step_langevin();
    std::ranges::copy(mean_, f_.begin());
    add_scaled<T>(scales_.noise, deviation_, f_);
    return f_;
  }

  [[nodiscard]] const Scales& scales() const { return scales_; }

 private:
  Random next_stream() { return streams_.child(++used_); }

  void draw_deviation(const typename GaussianModel<T>::Tolerance& tolerance) {
    model_.draw_perturbation(next_stream(), work_);
    std::ranges::fill(deviation_, 0);
    model_.solve(work_, deviation_,
                 {std::min(tolerance.absolute, tolerance.relative * std::sqrt(static_cast<double>(f_.size()))), 0});
  }

  /// The step suits the fastest direction, and a draw is kept each time that the slowest has moved on.
  void start_langevin() {
    draw_deviation({0.01, 1e-4});
    const Interval rates = model_.solver().spectrum();
    step_ = std::min(2 / (rates.low + rates.high), 1.7 / rates.high);
    steps_a_draw_ = static_cast<std::size_t>(std::clamp(1 / (step_ * rates.low), 2.0, 100.0));
    for (T& value : deviation_) value *= 2;
    kick_.resize(f_.size());
    model_.draw_preconditioned(next_stream(), kick_);
  }

  void step_langevin() {
    model_.multiply(deviation_, work_);
    model_.precondition(work_, pull_);
    add_scaled<T>(-step_, pull_, deviation_);
    add_scaled<T>(std::sqrt(step_ / 2), kick_, deviation_);
    model_.draw_preconditioned(next_stream(), kick_);
    add_scaled<T>(std::sqrt(step_ / 2), kick_, deviation_);
  }

  void step_gibbs() {
    model_.forward().adjoint(g_, pull_);
    model_.draw_perturbation(next_stream(), work_);
    add_scaled<T>(scales_.noise, work_, pull_);
    model_.solve(pull_, f_, {scales_.noise * std::min(0.3, 1e-3 * std::sqrt(static_cast<double>(f_.size()))), 0});
    details_.resize(model_.prior().output_size());
    model_.prior().apply(f_, details_);
    const double noise = options_.known.noise.value_or(
        std::sqrt(misfit<T>(model_.forward(), f_, g_) / chi_squared(scalars_, model_.observed())));
    const double prior = options_.known.prior.value_or(
        std::sqrt(numeric::dot(details_, details_) / chi_squared(scalars_, f_.size() - model_.prior().nullity())));
    if (noise > 0 && prior > 0) scales_ = {noise, square(noise / prior)};
    model_.set_weight(scales_.weight);
  }

  GaussianModel<T>& model_;
  std::span<const T> g_;
  std::span<const T> mean_;
  Scales scales_;
  const SamplerOptions& options_;
  Random streams_;
  Random scalars_;
  std::uint64_t used_ = 0;
  double step_ = 0;
  std::size_t steps_a_draw_ = 0;
  Buffer<T> f_;
  Buffer<T> deviation_;  // (f − mean) / σ
  Buffer<T> work_;
  Buffer<T> pull_;
  Buffer<T> kick_;
  Buffer<T> details_;
};

/// The last two traces are those of the scales.
ChainDiagnostics worst_of(const std::vector<Matrix>& traces) {
  std::vector<double> sizes;
  std::vector<double> ratios;
  for (const Matrix& trace : traces) {
    const ChainDiagnostics one = diagnose(trace);
    sizes.push_back(one.effective_samples);
    ratios.push_back(one.r_hat);
  }
  const std::size_t last = traces.size() - 1;
  return {std::min({quantile(sizes, 0.05), sizes[last], sizes[last - 1]}),
          std::max({quantile(ratios, 0.95), ratios[last], ratios[last - 1]})};
}

}  // namespace

template <class T>
SampleSummary<T> sample_posterior(GaussianModel<T>& model, std::span<const T> g, std::span<const T> mean,
                                  const Scales& scales, const SamplerOptions& options, const Random& random,
                                  const std::function<void(std::size_t, std::span<const T>)>& visit) {
  const std::size_t length = 2 * std::max<std::size_t>(2, ceil_div(options.draws, 2 * chain_count));
  const numeric::Window& window = options.watched;
  Indices watched =
      random.child(chain_count).subset(window.extent.size(), std::min<std::size_t>(window.extent.size(), 256));
  for (std::size_t& point : watched)
    point = (window.top + point / window.extent.columns) * model.prior().frame().columns + window.left +
            point % window.extent.columns;
  require_memory(8.0 * static_cast<double>(watched.size() + 2) * chain_count * static_cast<double>(length),
                 "the traces of so many samples");
  std::vector<Matrix> traces(watched.size() + 2, Matrix::Zero(length, chain_count));
  SampleSummary<T> summary{Buffer<T>(mean.begin(), mean.end()), Buffer<T>(mean.size()), scales, 0, {}};
  for (std::size_t c = 0; c < chain_count; ++c) {
    Chain<T> chain(model, g, mean, scales, options, random.child(c));
    for (std::size_t draw = 0; draw < length; ++draw) {
      const std::span<const T> f = chain.advance();
      visit(summary.draws++, f);
      numeric::for_each_element(f.size(),
                                [value = f.data(), centre = summary.mean.data(), squares = summary.variance.data(),
                                 share = T{1} / static_cast<T>(summary.draws)](std::size_t i) {
                                  const T step = value[i] - centre[i];  // Welford's update
                                  centre[i] += share * step;
                                  squares[i] += (1 - share) * step * step;
                                });
      for (std::size_t k = 0; k < watched.size(); ++k) traces[k](draw, c) = f[watched[k]];
      if (!options.known.noise) traces[watched.size()](draw, c) = chain.scales().noise - scales.noise;
      if (!options.known.prior) traces.back()(draw, c) = chain.scales().prior() - scales.prior();
    }
  }
  for (T& value : summary.variance) value /= static_cast<T>(summary.draws - 1);
  const double noise = scales.noise + traces[watched.size()].mean();
  if (noise > 0) summary.scales = {noise, square(noise / (scales.prior() + traces.back().mean())), scales.determined};
  summary.diagnostics = worst_of(traces);
  return summary;
}

template SampleSummary<float> sample_posterior(GaussianModel<float>&, std::span<const float>, std::span<const float>,
                                               const Scales&, const SamplerOptions&, const Random&,
                                               const std::function<void(std::size_t, std::span<const float>)>&);
template SampleSummary<double> sample_posterior(GaussianModel<double>&, std::span<const double>,
                                                std::span<const double>, const Scales&, const SamplerOptions&,
                                                const Random&,
                                                const std::function<void(std::size_t, std::span<const double>)>&);

}  // namespace backsolve::inverse
