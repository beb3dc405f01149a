#include <backsolve/core/simd.hpp>
#include <backsolve/inverse/scales.hpp>
#include <backsolve/numeric/elementary.hpp>

#include <algorithm>

namespace backsolve::inverse {
namespace {

constexpr double fine_step = 0.125;
/// A difference in χ² that chance explains.
constexpr double insignificant = 4;

/// How a weight fares. Both scores are on the scale of χ².
struct Trial {
  double octave;
  double variance;
  double deviance;
  double prediction;
};

Trial try_weight(const std::vector<Pool>& pools, const KnownScales& known, Criterion criterion, double octave) {
  const double weight = std::exp2(octave);
  double count = 0;
  double freedom = 0;
  double residual = 0;
  double energy = 0;
  double volume = 0;
  with_widest_vectors([&, all = pools.data(), size = pools.size()](auto /*width*/) {
#pragma omp simd reduction(+ : count, freedom, residual, energy, volume)
    for (std::size_t i = 0; i < size; ++i) {
      const double removed = 1 / (1 + 1 / (weight * all[i].ratio));  // the share that is left in the residual
      count += all[i].count;
      freedom += removed * all[i].count;
      residual += square(removed) * all[i].energy;
      energy += removed * all[i].energy;
      volume -= all[i].count * numeric::logarithm(removed);
    }
  });
  constexpr double tiny = 1e-200;
  const double stated = known.noise ? square(*known.noise) : square(known.prior.value_or(0)) * weight;
  const double likeliest = stated > 0 ? stated : std::max(energy / count, tiny);
  const double deviance = count * std::log(likeliest) + energy / likeliest + volume;
  if (known.noise) return {octave, stated, deviance, residual / stated - 2 * freedom};
  if (known.prior || criterion == Criterion::likelihood) return {octave, likeliest, deviance, deviance};
  return {octave, residual / freedom, deviance, count * std::log(std::max(residual, tiny) / square(freedom))};
}

}  // namespace

Scales choose_scales(const std::vector<Pool>& pools, const KnownScales& known, Criterion criterion, Interval octaves) {
  if (known.complete()) return {*known.noise, square(*known.noise / *known.prior)};
  if (pools.empty()) return {known.noise.value_or(known.prior.value_or(0)), 1, false};
  const auto at = [&](double octave) {
    return try_weight(pools, known, criterion, std::clamp(octave, octaves.low, octaves.high));
  };
  std::vector<Trial> coarse;
  for (int octave = static_cast<int>(std::ceil(octaves.high)); octave >= octaves.low; --octave)
    coarse.push_back(at(octave));
  const auto best_by = [&](double Trial::* score) {
    Trial best = std::ranges::min(coarse, {}, score);
    for (const double step : {4 * fine_step, 2 * fine_step, fine_step})
      best = std::ranges::min({best, at(best.octave - step), at(best.octave + step)}, {}, score);
    return best;
  };
  Trial chosen = best_by(&Trial::deviance);
  const bool determined = std::ranges::max(coarse, {}, &Trial::deviance).deviance > chosen.deviance + insignificant;
  if (criterion == Criterion::prediction) {
    const Trial best = best_by(&Trial::prediction);
    while (chosen.prediction > best.prediction + insignificant && std::abs(best.octave - chosen.octave) > fine_step / 2)
      chosen = at(chosen.octave + std::copysign(fine_step, best.octave - chosen.octave));
  }
  // Where the data cannot tell the noise from none, the error bars must still allow for as much as may hide in them.
  if (determined && !known.noise && coarse.back().prediction < chosen.prediction + insignificant) {
    const double allowed = chosen.prediction + 1;
    while (chosen.octave < octaves.high && at(chosen.octave + fine_step).prediction < allowed)
      chosen = at(chosen.octave + fine_step);
  }
  return {std::sqrt(chosen.variance), std::exp2(chosen.octave), determined};
}

}  // namespace backsolve::inverse
