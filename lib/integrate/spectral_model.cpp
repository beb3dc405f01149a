#include <backsolve/equation/derivative.hpp>
#include <backsolve/integrate/tangents.hpp>

#include <algorithm>

namespace backsolve::integrate {
namespace {

using equation::Expression;
using equation::Expressions;
using Coupling = SpectralModel::Coupling;

std::vector<Coupling> couplings_of(const Evolution& evolution) {
  std::vector<Coupling> all;
  for (std::size_t j = 0; j < evolution.jets.size(); ++j) {
    const Jet& jet = evolution.jets[j];
    for (std::size_t c = 0; c < evolution.rates.size(); ++c) {
      if ((c != jet.component || !jet.has_fixed_slope) &&
          partial_derivative(evolution.rates[c], jet.leaf).number() != 0)
        all.push_back({c, j});
    }
  }
  return all;
}

Expressions coupling_slopes(const Evolution& evolution, const std::vector<Coupling>& couplings) {
  Expressions slopes;
  for (const auto& [component, jet] : couplings)
    slopes.push_back(partial_derivative(evolution.rates[component], evolution.jets[jet].leaf));
  return slopes;
}

Expressions by_coefficients(const Evolution& evolution, const Expressions& formulas) {
  Expressions derivatives;
  for (const Expression& coefficient : evolution.coefficients) {
    for (const Expression& formula : formulas) derivatives.push_back(evolution.slope(formula, coefficient));
  }
  return derivatives;
}

Expressions constant_formulas(const Evolution& evolution) {
  Expressions formulas;
  for (const Jet& jet : evolution.jets) formulas.push_back(jet.fractional_order);
  for (const Jet& jet : evolution.jets)
    formulas.push_back(jet.has_fixed_slope ? partial_derivative(evolution.rates[jet.component], jet.leaf) : 0);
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

/// out += factor · values, mode by mode.
void add_scaled(const Modes& values, double factor, Complex* out) {
  for (std::size_t k = 0; k < values.size(); ++k) out[k] += factor * values[k];
}

}  // namespace

SpectralModel::SpectralModel(const Evolution& evolution, const std::vector<PeriodicBox>& boxes, std::size_t modes)
    : evolution_(evolution),
      grid_(boxes, modes),
      couplings_(couplings_of(evolution)),
      constants_formulas_(evolution.compile(constant_formulas(evolution))),
      remainders_(evolution.compile(remainder_formulas(evolution))),
      slopes_(evolution.compile(coupling_slopes(evolution, couplings_))),
      sensitivities_(evolution.compile(by_coefficients(evolution, evolution.rates))),
      frozen_(couplings_.size()),
      jet_values_(evolution.jets.size(), Buffer<double>(points())),
      results_(
          std::max(couplings_.size(), evolution.rates.size() * std::max<std::size_t>(1, evolution.coefficients.size())),
          Buffer<double>(points())) {
  for (const Jet& jet : evolution.jets) symbols_.push_back(symbol_of(jet, jet.fractional_order.number().value_or(0)));
  for (const Jet& jet : evolution.mass_jets) mass_symbols_.push_back(symbol_of(jet, 0));
}

Modes SpectralModel::symbol_of(const Jet& jet, double order) const {
  Modes symbol(modes());
  for (std::size_t k = 0; k < modes(); ++k)
    symbol[k] =
        jet.symbol(grid_.wavenumbers(static_cast<Index>(k), 0), grid_.wavenumbers(static_cast<Index>(k), 1), order);
  return symbol;
}

Matrix SpectralModel::from_values(const Parts& values) {
  Matrix parts(size(), values.cols());
  for (Index k = 0; k < values.cols(); ++k) {
    std::ranges::copy(values.col(k), results_[0].begin());
    grid_.to_modes(results_[0].data(), reinterpret_cast<Complex*>(parts.col(k).data()));
  }
  return parts;
}

Matrix SpectralModel::from_series(const PeriodicBox& /*box*/, const Parts& weights) {
  Matrix parts = Matrix::Zero(size(), weights.cols());
  parts.row(0) = weights.row(0);
  for (Index w = 1; w < std::min(weights.rows(), size() - 1); ++w)
    parts.row(w + 1) = (w % 2 == 1 ? 0.5 : -0.5) * weights.row(w);
  return parts;
}

Matrix SpectralModel::read(const Parts& parts, const Matrix& points) const {
  const std::vector<double> x = as_list(points.col(0));
  if (parts.cols() == 1)
    return as_vector(grid_.boxes[0].evaluate({reinterpret_cast<const Complex*>(parts.data()), modes()}, x));
  return numeric::product(numeric::view(grid_.boxes[0].mode_basis(x, modes())), numeric::view(parts));
}

Matrix SpectralModel::read_grid(const Parts& parts, const Axes& axes) const {
  if (axes.size() == 1) return read(parts, grid_points(axes));
  Matrix values(axes[0].size() * axes[1].size(), parts.cols());
  for (Index k = 0; k < parts.cols(); ++k)
    values.col(k) = grid_.on_plane(reinterpret_cast<const Complex*>(parts.col(k).data()), axes[0], axes[1]);
  return values;
}

void SpectralModel::set_drive(Drive drive) {
  limits_growth_ = drive.limits_growth;
  scalars_.assign(drive.lambda.begin(), drive.lambda.end());
  scalars_.push_back(0);
  const std::size_t jets = evolution_.jets.size();
  constants_ =
      evaluate_scalars(constants_formulas_, 2 * jets + evolution_.mass_jets.size() * scalars_.size(), scalars_);
  for (std::size_t j = 0; j < jets; ++j) {
    if (!evolution_.jets[j].fractional_order.number()) symbols_[j] = symbol_of(evolution_.jets[j], constants_[j]);
  }
  inverse_mass_.assign(evolution_.rates.size() * modes(), 1);
  for (std::size_t j = 0; j < evolution_.mass_jets.size(); ++j)
    add_scaled(mass_symbols_[j], constants_[2 * jets + j], &inverse_mass_[evolution_.mass_jets[j].component * modes()]);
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
    if (evaluator.reads(j))
      grid_.to_points(symbols_[j], state + evolution_.jets[j].component * modes(), jet_values_[j].data());
  }
  for (Index axis = 0; axis < nodes().cols(); ++axis) arrays.push_back(nodes().col(axis).data());
  for (std::size_t r = 0; r < count; ++r) results.push_back(results_[r].data());
  scalars_.back() = time;
  evaluator.run(arrays, scalars_, points(), results);
}

bool SpectralModel::split(const Complex* state, double time, double fastest_growth) {
  evaluate(slopes_, couplings_.size(), state, time);
  frozen_linear_.assign(inverse_mass_.size(), 0);
  for (std::size_t v = 0; v < couplings_.size(); ++v) {
    const auto [component, j] = couplings_[v];
    const Jet& jet = evolution_.jets[j];
    // With a pressure, L must be the same for both parts of the velocity, and so takes nothing that varies.
    frozen_[v] = 0;
    if (jet.component != component || evolution_.pressure) continue;
    // Explicit damping is stable under stronger implicit damping, so take the strongest. Else take the middle.
    const auto [low, high] = std::ranges::minmax(results_[v]);
    const bool damps =
        jet.orders[0] + jet.orders[1] + constants_[j] > 1 && (jet.orders[0] % 2 == 0 || jet.orders[1] == 0);
    const double direction = damps ? jet.symbol(1, 1, constants_[j]).real() : 0;
    frozen_[v] = direction == 0 ? (low + high) / 2 : (direction < 0 ? high : low);
    if (!std::isfinite(frozen_[v])) frozen_[v] = 0;
    add_scaled(symbols_[j], frozen_[v], &frozen_linear_[component * modes()]);
  }
  linear_ = frozen_linear_;
  const std::size_t jets = evolution_.jets.size();
  for (std::size_t j = 0; j < jets; ++j)
    add_scaled(symbols_[j], constants_[jets + j], &linear_[evolution_.jets[j].component * modes()]);
  std::ranges::transform(linear_, inverse_mass_, linear_.begin(), std::multiplies<>());
  if (const auto& pressure = evolution_.pressure) {
    for (std::size_t k = 0; k < modes(); ++k) {
      const std::size_t u = pressure->velocity[0] * modes() + k;
      const std::size_t v = pressure->velocity[1] * modes() + k;
      frozen_linear_[v] = (linear_[u] - linear_[v]) / inverse_mass_[v];
      linear_[v] = linear_[u];
    }
  }
  bool was_cut = false;
  for (Complex* own = linear_.data(); own < linear_.data() + linear_.size() && std::isfinite(fastest_growth);
       own += modes()) {
    const double limit = own[0].real() + fastest_growth;
    const bool unbounded = own[modes() - 1].real() > own[modes() - 2].real();
    for (std::size_t k = modes() - 1; unbounded && own[k].real() > limit; --k, was_cut = true) own[k].real(limit);
  }
  return was_cut;
}

Modes SpectralModel::project(Complex* modes_of_all) const {
  Complex* u = modes_of_all + evolution_.pressure->velocity[0] * modes();
  Complex* v = modes_of_all + evolution_.pressure->velocity[1] * modes();
  Modes potential(modes());
  for (std::size_t k = 1; k < modes(); ++k) {
    const double kx = grid_.wavenumbers(static_cast<Index>(k), 0);
    const double ky = grid_.wavenumbers(static_cast<Index>(k), 1);
    const Complex along = (kx * u[k] + ky * v[k]) / (kx * kx + ky * ky);
    u[k] -= kx * along;
    v[k] -= ky * along;
    potential[k] = Complex(0, -1) * along;
  }
  return potential;
}

void SpectralModel::remainder(const Complex* state, double time, Complex* out) {
  const std::size_t components = evolution_.rates.size();
  evaluate(remainders_, components, state, time);
  for (std::size_t c = 0; c < components; ++c) grid_.to_modes(results_[c].data(), out + c * modes());
  with_widest_vectors([&, mass = inverse_mass_.data(), frozen = frozen_linear_.data()](auto /*width*/) {
    for (std::size_t k = 0, size = inverse_mass_.size(); k < size; ++k)
      out[k] = (out[k] - frozen[k] * state[k]) * mass[k];
  });
  if (evolution_.pressure) potential_ = project(out);
}

Vector SpectralModel::pressure(const Vector& state, double time) {
  Modes rate(inverse_mass_.size());
  split(as_modes(state), time);
  remainder(as_modes(state), time, rate.data());
  const double factor = evaluate_scalars(evolution_.compile({evolution_.pressure->factor}), 1, scalars_)[0];
  return Eigen::Map<const Vector>(reinterpret_cast<const double*>(potential_.data()), size()) / -factor;
}

bool SpectralModel::advance(Vector& state, double time, double interval, std::size_t steps,
                            const TangentRun* tangents) {
  const std::span all(reinterpret_cast<Complex*>(state.data()), inverse_mass_.size());
  if (evolution_.pressure) project(all.data());
  const double step = interval / static_cast<double>(steps);
  split(all.data(), time, limits_growth_ ? 1 / interval : infinity);
  const Etdrk4 scheme(linear_, step);
  std::vector<Linearisation> path;
  if (tangents != nullptr) path.push_back(linearise(all.data(), time));
  for (std::size_t n = 0; n < steps && std::isfinite(state[0]); ++n) {
    const double now = time + static_cast<double>(n) * step;
    scheme.advance(all, stages_,
                   [&](int node, const Complex* u, Complex* out) { remainder(u, now + node * step / 2, out); });
    if (tangents != nullptr && (n + 1) % (steps / tangents->steps / 2) == 0)
      path.push_back(linearise(all.data(), now + step));
  }
  if (!state.allFinite()) return false;
  if (tangents != nullptr && !complex_fft_) complex_fft_.emplace(points());
  if (tangents != nullptr)
    advance_tangents(*this, path, interval / static_cast<double>(tangents->steps), tangents->columns);
  return true;
}

SpectralModel::Linearisation SpectralModel::linearise(const Complex* state, double time) {
  Linearisation result;
  evaluate(slopes_, couplings_.size(), state, time);
  for (std::size_t v = 0; v < couplings_.size(); ++v) {
    for (double& slope : result.slopes.emplace_back(results_[v])) slope -= frozen_[v];
  }
  const std::size_t masses = evolution_.mass_jets.size();
  const std::size_t components = evolution_.rates.size();
  Modes rate(masses > 0 ? inverse_mass_.size() : 0);
  if (masses > 0) remainder(state, time, rate.data());
  evaluate(sensitivities_, components * evolution_.coefficients.size(), state, time);
  for (std::size_t p = 0; p < evolution_.coefficients.size(); ++p) {
    Modes& forcing = result.forcings.emplace_back(inverse_mass_.size());
    for (std::size_t c = 0; c < components; ++c)
      grid_.to_modes(results_[p * components + c].data(), &forcing[c * modes()]);
    for (std::size_t j = 0; j < masses; ++j) {
      const double by_lambda = constants_[2 * evolution_.jets.size() + (1 + p) * masses + j];
      for (std::size_t k = 0, i = evolution_.mass_jets[j].component * modes(); k < modes(); ++k, ++i)
        forcing[i] -= by_lambda * mass_symbols_[j][k] * (linear_[i] * state[i] + rate[i]);
    }
    std::ranges::transform(forcing, inverse_mass_, forcing.begin(), std::multiplies<>());
  }
  return result;
}

}  // namespace backsolve::integrate
