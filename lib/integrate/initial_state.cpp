#include <backsolve/integrate/initial_state.hpp>
#include <backsolve/numeric/fft.hpp>

#include <algorithm>
#include <numeric>

namespace backsolve::integrate {
namespace {

using equation::Expression;
using equation::Kind;

equation::Expressions coordinates_of(const Region& region) {
  equation::Expressions all;
  for (std::size_t axis = 0; axis < region.axes.size(); ++axis)
    all.push_back(Expression::leaf(Kind::coordinate, axis_name(axis)));
  return all;
}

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
    : formulas_(formulas, coordinates_of(region), {Expression::leaf(Kind::coordinate, "t")}),
      components_(std::ssize(formulas)),
      time_(time),
      region_(region) {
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

Matrix InitialState::values(Matrix points) const {
  std::vector<const double*> arrays;
  for (Index axis = 0; axis < points.cols(); ++axis) {
    const equation::CoordinateRange& range = region_.axes[axis];
    if (range.periodic)
      points.col(axis).array() -= range.width() * ((points.col(axis).array() - range.low) / range.width()).floor();
    arrays.push_back(points.col(axis).data());
  }
  Matrix all(points.rows(), components_);
  std::vector<double*> results;
  for (auto column : all.colwise()) results.push_back(column.data());
  formulas_.run(arrays, {&time_, 1}, points.rows(), results);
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
  const Matrix parts = space.from_values(values(space.nodes()));
  // A narrow peak may fall between the nodes of two coarse grids, which would then agree.
  Discretisation::Axes axes;
  const Index count = region_.axes.size() == 1 ? 5003 : 151;
  for (const equation::CoordinateRange& range : region_.axes)
    axes.push_back(as_list(Vector::LinSpaced(count, range.low, range.high)));
  const Matrix exact = values(Discretisation::grid_points(axes));
  const Matrix errors = space.read_grid(parts, axes) - exact;
  for (Index c = 0; c < components_ && !forced; ++c) {
    if (errors.col(c).norm() >
        0.2 * (exact.col(c).array() - exact.col(c).mean()).matrix().norm() + 1e-10 * exact.col(c).norm())
      return std::nullopt;
  }
  return parts.reshaped();
}

}  // namespace backsolve::integrate
