#include <backsolve/acoustic/point_spread.hpp>
#include <backsolve/acoustic/uniform_spread.hpp>
#include <backsolve/core/error.hpp>
#include <backsolve/inverse/dense_operator.hpp>
#include <backsolve/inverse/fista.hpp>
#include <backsolve/inverse/working_set.hpp>
#include <backsolve/restore/picture_solver.hpp>
#include <backsolve/restore/proximal.hpp>

namespace backsolve::restore {
namespace {

using inverse::Prior;

constexpr double steps_in_beam = 8;
/// Beside the strongest: 25 dB. Without the diagonal, sources spread evenly add up to no map at all, so plain least
/// squares would add any amount of them for the slightest gain. A small penalty keeps them out.
constexpr double faintest_source = 0.003;

template <class T>
ItemSolver matrix_solver(const Array& matrix, const Method& method) {
  return [forward = std::make_shared<inverse::DenseOperator<T>>(matrix), method](std::size_t, const Array& g,
                                                                                 std::span<const Array> results) {
    return method.outcome(
        solve_sparse<T>(*forward, g.as(type_of<T>()).template values<T>(), method, results[0].values<T>()));
  };
}

Fit solve_map(const SoundMaps& maps, double frequency, const Method& method, std::span<const float> given,
              std::span<float> sources) {
  std::ranges::fill(sources, 0);
  if (std::isnan(frequency)) return {{inverse::Termination::converged}};
  // Squares of powers in Pa² would underflow single precision.
  const float scale = std::max(std::numeric_limits<float>::min(),
                               std::abs(std::ranges::max(given, {}, [](float value) { return std::abs(value); })));
  Buffer<float> g(given.size());
  std::ranges::transform(given, g.begin(), [=](float value) { return value / scale; });
  // Only the working set is indifferent to the conditioning of a finer grid.
  const bool exact = method.solver == Solver::working_set;
  const acoustic::FinerGrid places(
      maps.points, maps.grid,
      exact && !method.as_convolution ? maps.beam_at_1kHz * 1000 / frequency / steps_in_beam : infinity);
  inverse::OperatorPointer<float> chosen;
  if (method.as_convolution)
    chosen = std::make_unique<acoustic::UniformSpread>(maps.beamformer, maps.points, maps.grid, frequency);
  if (!chosen)
    chosen = std::make_unique<acoustic::PointSpread>(maps.beamformer, places, maps.points, maps.grid, frequency);
  const inverse::LinearOperator<float>& spread = *chosen;
  Buffer<float> f(spread.input_size());
  inverse::WorkingSet<float> working_set(spread, g, method.prior == Prior::non_negative);
  Fit fit;
  fit.lambda = method.lambda ? *method.lambda / scale : faintest_source * working_set.lambda_of_zero();
  if (exact) {
    fit.summary = working_set.solve(fit.lambda, method.stopping({2000, 1e-5}));
    if (!method.lambda) working_set.remove_bias();
    working_set.copy_solution(f);
  } else {
    fit.summary = inverse::fista<float>(spread, g,
                                        {method.prior.value_or(Prior::non_negative),
                                         nullptr,
                                         fit.lambda,
                                         spread.norm_squared(),
                                         method.solver == Solver::fista,
                                         method.stopping({20000, 1e-5}),
                                         0,
                                         {method.bounds.low / scale, method.bounds.high / scale}},
                                        f);
  }
  fit.misfit = scale * std::sqrt(inverse::misfit<float>(spread, f, g) / static_cast<double>(g.size()));
  fit.lambda *= scale;
  places.gather(f, sources);
  for (float& value : sources) value *= scale;
  return fit;
}

}  // namespace

ItemJob ProximalEstimator::for_pictures(const Pictures& pictures) const {
  if (method_.as_convolution) fail_usage("--convolution is for a map from beamform, without --psf");
  Method method = method_.settled(pictures.is_sound ? Prior::non_negative : Prior::hessian, Solver::fista);
  for (double* bound : {&method.bounds.low, &method.bounds.high}) {
    if (std::isfinite(*bound) && !std::isnan(pictures.level(*bound))) *bound = pictures.level(*bound);
  }
  // Spikes and plateaus are what sparse scenes are made of.
  Pictures own = pictures;
  own.rules.detects = own.rules.detects && !is_pointwise(*method.prior);
  return {method.title(), method.precision == Precision::double_precision ? Type::float64 : pictures.type,
          [=] { return picture_solver(own, method); }};
}

ItemJob ProximalEstimator::for_matrix(const Array& matrix) const {
  if (method_.as_convolution) fail_usage("--convolution is for a map from beamform, without --matrix");
  const Method method = method_.settled(Prior::l1, Solver::working_set);
  if (!is_pointwise(*method.prior)) fail_usage("with --matrix, f is no picture: the priors are l1 and non-negative");
  const Array values = matrix.as(method.precision == Precision::single ? Type::float32 : Type::float64);
  return {method.title(), values.type(), [=] {
            return values.type() == Type::float32 ? matrix_solver<float>(values, method)
                                                  : matrix_solver<double>(values, method);
          }};
}

ItemJob ProximalEstimator::for_sound(const std::shared_ptr<const SoundMaps>& maps) const {
  const Method method = method_.settled(Prior::non_negative, Solver::working_set);
  if (!is_pointwise(*method.prior)) fail_usage("for a source map the priors are non-negative and l1");
  if (method.precision == Precision::double_precision) fail_usage("source maps are deconvolved in single precision");
  ItemSolver solver = [=](std::size_t index, const Array& map, std::span<const Array> results) {
    return method.outcome(
        solve_map(*maps, maps->lines[index], method, map.values<float>(), results[0].values<float>()));
  };
  return {.title = method.title(), .type = Type::float32, .make_solver = [=] { return solver; }, .stored = {"misfit"}};
}

}  // namespace backsolve::restore
