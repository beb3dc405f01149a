#include <backsolve/core/error.hpp>
#include <backsolve/integrate/initial_state.hpp>
#include <backsolve/numeric/fft.hpp>

#include <algorithm>
#include <numeric>

namespace backsolve::integrate {

using equation::Expression;
using equation::Kind;

InitialState::InitialState(const equation::Expressions& formulas, double time, const PeriodicBox& box, double tolerance)
    : formulas_(formulas, {Expression::leaf(Kind::coordinate, "x")}, {Expression::leaf(Kind::coordinate, "t")}),
      components_(formulas.size()),
      time_(time),
      box_(box) {
  // Grids of 2ⁿ and of 3·2ⁿ points in turn, so that their errors at a jump differ.
  for (const std::size_t count : {2048, 6144, 65536, 393216, 2097152, 6291456}) {
    const numeric::RealFft<double> fft(count);
    std::vector<Modes> finer;
    error_ = spectra_.empty() ? infinity : 0;
    for (const Buffer<double>& component : values(box.formula_positions(count))) {
      Modes& modes = finer.emplace_back(count / 2 + 1);
      fft.forward(component.data(), modes.data());
      modes.resize(std::min<std::size_t>(count / 2, 32768));
      for (Complex& mode : modes) mode /= static_cast<double>(count);
      const auto [low, high] = std::ranges::minmax(component);
      for (std::size_t k = 0; !spectra_.empty() && high > low && k < spectra_[0].size(); ++k) {
        error_ = std::max(error_, std::abs(modes[k] - spectra_[finer.size() - 1][k]) / (high - low));
      }
    }
    spectra_ = std::move(finer);
    if (error_ < tolerance / 2) break;
  }
}

std::vector<Buffer<double>> InitialState::values(std::vector<double> positions) const {
  for (double& x : positions) x -= box_.length * std::floor((x - box_.origin) / box_.length);
  std::vector<Buffer<double>> all(components_, Buffer<double>(positions.size()));
  std::vector<double*> results(components_);
  std::ranges::transform(all, results.begin(), [](Buffer<double>& component) { return component.data(); });
  formulas_.run(std::array<const double*, 1>{positions.data()}, {&time_, 1}, positions.size(), results);
  for (const Buffer<double>& component : all) {
    const auto bad = std::ranges::find_if_not(component, [](double value) { return std::isfinite(value); });
    if (bad != component.end())
      fail("an initial condition is not finite at x = {:.6g}",
           positions[static_cast<std::size_t>(bad - component.begin())]);
  }
  return all;
}

Modes InitialState::state(std::size_t modes) const {
  Modes all(components_ * modes);
  for (std::size_t c = 0; c < components_; ++c)
    std::copy_n(spectra_[c].begin(), std::min(modes, spectra_[c].size()), &all[c * modes]);
  return all;
}

bool InitialState::fits_in(std::size_t modes) const {
  return std::ranges::all_of(spectra_, [&](const Modes& spectrum) {
    const auto power_from = [&](std::size_t first) {
      const auto rest = std::span(spectrum).subspan(std::min(first, spectrum.size()));
      return std::accumulate(rest.begin(), rest.end(), 0.0,
                             [](double sum, Complex mode) { return sum + std::norm(mode); });
    };
    return power_from(modes) <= 0.01 * power_from(1) + 1e-26 * std::norm(spectrum[0]);
  });
}

}  // namespace backsolve::integrate
