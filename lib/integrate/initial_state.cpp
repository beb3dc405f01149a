#include <backsolve/integrate/initial_state.hpp>
#include <backsolve/integrate/resolution.hpp>
#include <backsolve/numeric/fft.hpp>

#include <algorithm>
#include <numeric>

namespace backsolve::integrate {
namespace {

/// Whether so many modes hold nearly all of the variance.
bool fits_in(const Modes& spectrum, std::size_t modes) {
  const auto power_from = [&](std::size_t first) {
    const auto rest = std::span(spectrum).subspan(std::min(first, spectrum.size()));
    return std::accumulate(rest.begin(), rest.end(), 0.0,
                           [](double sum, Complex mode) { return sum + std::norm(mode); });
  };
  return power_from(modes) <= 0.01 * power_from(1) + 1e-26 * std::norm(spectrum[0]);
}

}  // namespace

InitialState::InitialState(const equation::Expressions& formulas, double time, const Region& region, double tolerance)
    : formulas_(formulas), components_(std::ssize(formulas)), time_(time), region_(region) {
  if (region.is_periodic() && region.axes.size() == 1) find_spectra(tolerance);
}

void InitialState::find_spectra(double tolerance) {
  // Grids of 2ⁿ and of 3·2ⁿ points in turn, so that their errors at a jump differ.
  for (const std::size_t count : {2048, 6144, 65536, 393216, 2097152, 6291456}) {
    const numeric::RealFft<double> fft(count);
    std::vector<Modes> finer;
    error_ = spectra_.empty() ? infinity : 0;
    const Matrix all = values(as_vector(boxes_of(region_)[0].formula_positions(count)));
    for (const auto column : all.colwise()) {
      const Buffer<double> component(column.begin(), column.end());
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

Matrix InitialState::values(const Matrix& points) const {
  Matrix all = region_.evaluate(formulas_, points, time_);
  for (Index i = 0; i < all.rows(); ++i) {
    if (!all.row(i).allFinite())
      fail("an initial condition is not finite{}",
           points.cols() > 0 ? fmt::format(" at x = {:.6g}", points(i, 0)) : "");
  }
  return all;
}

std::optional<Vector> InitialState::state(Discretisation& space, bool forced) const {
  if (!spectra_.empty()) {
    const std::size_t modes = space.size() / 2;
    Matrix parts = Matrix::Zero(space.size(), components_);
    for (Index c = 0; c < components_; ++c) {
      if (!forced && !fits_in(spectra_[c], modes)) return std::nullopt;
      std::copy_n(spectra_[c].begin(), std::min(modes, spectra_[c].size()),
                  reinterpret_cast<Complex*>(parts.col(c).data()));
    }
    return parts.reshaped();
  }
  if (!forced && !resolves(space, region_, [&](const Matrix& points) { return values(points); })) return std::nullopt;
  return space.from_values(values(space.nodes())).reshaped();
}

}  // namespace backsolve::integrate
