#include <backsolve/equation/derivative.hpp>
#include <backsolve/integrate/spectral_model.hpp>

#include <algorithm>

namespace backsolve::integrate {
namespace {

using equation::Expression;
using equation::Expressions;

std::vector<std::size_t> jets_where(const Evolution& evolution, bool fixed) {
  std::vector<std::size_t> chosen;
  for (std::size_t j = 0; j < evolution.jets.size(); ++j) {
    if (evolution.jets[j].has_fixed_slope == fixed) chosen.push_back(j);
  }
  return chosen;
}

Expressions own_slopes(const Evolution& evolution, const std::vector<std::size_t>& jets) {
  Expressions slopes;
  for (const std::size_t j : jets)
    slopes.push_back(partial_derivative(evolution.rates[evolution.jets[j].component], evolution.jets[j].leaf));
  return slopes;
}

Expressions by_coefficients(const Evolution& evolution, const Expressions& formulas) {
  Expressions derivatives;
  for (const Expression& coefficient : evolution.coefficients) {
    for (const Expression& formula : formulas) derivatives.push_back(partial_derivative(formula, coefficient));
  }
  return derivatives;
}

Expressions constant_formulas(const Evolution& evolution) {
  Expressions formulas = own_slopes(evolution, jets_where(evolution, true));
  for (const Expressions& more : {evolution.mass_factors, by_coefficients(evolution, evolution.mass_factors)}) {
    formulas.insert(formulas.end(), more.begin(), more.end());
  }
  return formulas;
}

Expressions remainder_formulas(const Evolution& evolution) {
  Expressions formulas;
  for (std::size_t c = 0; c < evolution.rates.size(); ++c) {
    // Fractional derivatives are jets of their own, so the field inside one must stay.
    formulas.push_back(substitute(evolution.rates[c], [&](const Expression& part) -> std::optional<Expression> {
      const auto jet = std::ranges::find(evolution.jets, part, &Jet::leaf);
      if (jet == evolution.jets.end()) return std::nullopt;
      return jet->has_fixed_slope && jet->component == c ? 0 : part;
    }));
  }
  return formulas;
}

std::vector<Modes> symbols_of(const std::vector<Jet>& jets, const PeriodicBox& box, std::size_t modes) {
  std::vector<Modes> symbols(jets.size(), Modes(modes));
  for (std::size_t j = 0; j < jets.size(); ++j) {
    for (std::size_t k = 0; k < modes; ++k) symbols[j][k] = jets[j].symbol(box.wavenumber(k));
  }
  return symbols;
}

/// out += factor · values, mode by mode.
void add_scaled(const Modes& values, double factor, Complex* out) {
  for (std::size_t k = 0; k < values.size(); ++k) out[k] += factor * values[k];
}

}  // namespace

CompiledEvolution::CompiledEvolution(const equation::Problem& problem)
    : Evolution(problem),
      fixed_jets(jets_where(*this, true)),
      varying_jets(jets_where(*this, false)),
      constants(compile(constant_formulas(*this))),
      remainders(compile(remainder_formulas(*this))),
      slopes(compile(own_slopes(*this, varying_jets))),
      sensitivities(compile(by_coefficients(*this, {rates.back()}))) {}

SpectralModel::SpectralModel(const CompiledEvolution& evolution, const PeriodicBox& box, std::size_t modes)
    : evolution_(&evolution),
      modes_(modes),
      positions_(box.formula_positions(numeric::fast_fft_size(3 * modes))),
      fft_(points()),
      symbols_(symbols_of(evolution.jets, box, modes)),
      mass_symbols_(symbols_of(evolution.mass_jets, box, modes)),
      frozen_(evolution.varying_jets.size()),
      spectrum_(points() / 2 + 1),
      jet_values_(evolution.jets.size(), Buffer<double>(points())),
      results_(std::max({evolution.rates.size(), evolution.jets.size(), evolution.coefficients.size()}),
               Buffer<double>(points())) {}

void SpectralModel::set_coefficients(std::span<const double> lambda) {
  const CompiledEvolution& evolution = *evolution_;
  scalars_.assign(lambda.begin(), lambda.end());
  scalars_.push_back(0);
  const std::size_t fixed = evolution.fixed_jets.size();
  constants_ =
      evaluate_scalars(evolution.constants, fixed + evolution.mass_jets.size() * (1 + lambda.size()), scalars_);
  inverse_mass_.assign(evolution.rates.size() * modes_, 1);
  for (std::size_t j = 0; j < evolution.mass_jets.size(); ++j) {
    add_scaled(mass_symbols_[j], constants_[fixed + j], &inverse_mass_[evolution.mass_jets[j].component * modes_]);
  }
  for (Complex& value : inverse_mass_) value = 1.0 / value;
}

void SpectralModel::evaluate(const equation::Evaluator& evaluator, std::size_t count, const Complex* state,
                             double time) {
  thread_local std::vector<const double*> arrays;
  thread_local std::vector<double*> results;
  arrays.clear();
  results.clear();
  for (std::size_t j = 0; j < jet_values_.size(); ++j) {
    arrays.push_back(jet_values_[j].data());
    if (!evaluator.reads(j)) continue;
    std::transform(symbols_[j].begin(), symbols_[j].end(), state + evolution_->jets[j].component * modes_,
                   spectrum_.begin(), std::multiplies<>());
    std::fill(&spectrum_[modes_], &spectrum_.back() + 1, 0);
    fft_.backward(spectrum_.data(), jet_values_[j].data());
  }
  arrays.push_back(positions_.data());
  for (std::size_t r = 0; r < count; ++r) results.push_back(results_[r].data());
  scalars_.back() = time;
  evaluator.run(arrays, scalars_, points(), results);
}

void SpectralModel::to_modes(const Buffer<double>& values, Complex* out) {
  fft_.forward(values.data(), spectrum_.data());
  const double scale = 1 / static_cast<double>(points());
  for (std::size_t k = 0; k < modes_; ++k) out[k] = scale * spectrum_[k];
}

std::size_t SpectralModel::split(std::span<const Complex> state, double time, double fastest_growth) {
  const CompiledEvolution& evolution = *evolution_;
  evaluate(evolution.slopes, frozen_.size(), state.data(), time);
  frozen_linear_.assign(state.size(), 0);
  for (std::size_t v = 0; v < frozen_.size(); ++v) {
    const std::size_t j = evolution.varying_jets[v];
    const Jet& jet = evolution.jets[j];
    // Explicit damping is stable under stronger implicit damping, so take the strongest. Else take the middle.
    const auto [low, high] = std::ranges::minmax(results_[v]);
    const double direction = jet.order + jet.even_order > 1 ? jet.symbol(1).real() : 0;
    frozen_[v] = direction == 0 ? (low + high) / 2 : (direction < 0 ? high : low);
    if (!std::isfinite(frozen_[v])) frozen_[v] = 0;
    add_scaled(symbols_[j], frozen_[v], &frozen_linear_[jet.component * modes_]);
  }
  linear_ = frozen_linear_;
  for (std::size_t f = 0; f < evolution.fixed_jets.size(); ++f) {
    const std::size_t j = evolution.fixed_jets[f];
    add_scaled(symbols_[j], constants_[f], &linear_[evolution.jets[j].component * modes_]);
  }
  std::ranges::transform(linear_, inverse_mass_, linear_.begin(), std::multiplies<>());
  const double limit = linear_[0].real() + fastest_growth;
  std::size_t first_cut = modes_;
  const bool unbounded = linear_[modes_ - 1].real() > linear_[modes_ - 2].real();
  while (unbounded && linear_[first_cut - 1].real() > limit) linear_[--first_cut].real(limit);
  return first_cut;
}

void SpectralModel::remainder(const Complex* state, double time, Complex* out) {
  const std::size_t components = evolution_->rates.size();
  evaluate(evolution_->remainders, components, state, time);
  for (std::size_t c = 0; c < components; ++c) to_modes(results_[c], out + c * modes_);
  with_widest_vectors([&, mass = inverse_mass_.data(), frozen = frozen_linear_.data()](auto /*width*/) {
    for (std::size_t k = 0, size = components * modes_; k < size; ++k)
      out[k] = (out[k] - frozen[k] * state[k]) * mass[k];
  });
}

void SpectralModel::advance(const Etdrk4& scheme, std::span<Complex> state, double time, double step) {
  scheme.advance(state, stages_,
                 [&](int node, const Complex* u, Complex* out) { remainder(u, time + node * step / 2, out); });
}

SpectralModel::Linearisation SpectralModel::linearise(std::span<const Complex> state, double time) {
  const CompiledEvolution& evolution = *evolution_;
  Linearisation result;
  evaluate(evolution.slopes, frozen_.size(), state.data(), time);
  for (std::size_t v = 0; v < frozen_.size(); ++v) {
    for (double& slope : result.slopes.emplace_back(results_[v])) slope -= frozen_[v];
  }
  const std::size_t masses = evolution.mass_jets.size();
  Modes rate(modes_);
  if (masses > 0) remainder(state.data(), time, rate.data());
  evaluate(evolution.sensitivities, evolution.coefficients.size(), state.data(), time);
  for (std::size_t p = 0; p < evolution.coefficients.size(); ++p) {
    Modes& forcing = result.forcings.emplace_back(modes_);
    to_modes(results_[p], forcing.data());
    for (std::size_t j = 0; j < masses; ++j) {
      const double by_lambda = constants_[evolution.fixed_jets.size() + (1 + p) * masses + j];
      for (std::size_t k = 0; k < modes_; ++k)
        forcing[k] -= by_lambda * mass_symbols_[j][k] * (linear_[k] * state[k] + rate[k]);
    }
    std::ranges::transform(forcing, inverse_mass_, forcing.begin(), std::multiplies<>());
  }
  return result;
}

}  // namespace backsolve::integrate
