#include <backsolve/integrate/discretisation.hpp>
#include <backsolve/integrate/fourier_grid.hpp>

namespace backsolve::integrate {

FourierGrid::FourierGrid(std::vector<PeriodicBox> periods, std::size_t n)
    : boxes(std::move(periods)),
      columns_(n),
      rows_(boxes.size() == 1 ? 1 : 2 * n - 1),
      side_(numeric::fast_fft_size(3 * n - (boxes.size() == 1 ? 0 : 2))),
      fft_(side_, boxes.size() == 1 ? 1 : side_),
      spectrum_((side_ / 2 + 1) * (boxes.size() == 1 ? 1 : side_)) {
  Discretisation::Axes axes;
  for (const PeriodicBox& box : boxes) axes.push_back(box.formula_positions(side_));
  positions = Discretisation::grid_points(axes);
  wavenumbers.resize(static_cast<Index>(modes()), 2);
  for (std::size_t mode = 0; mode < modes(); ++mode) {
    const std::size_t row = mode / columns_;
    const double along_y = row < columns_ ? boxes.back().wavenumber(row) : -boxes.back().wavenumber(rows_ - row);
    wavenumbers.row(static_cast<Index>(mode)) << boxes[0].wavenumber(mode % columns_), along_y;
  }
}

std::size_t FourierGrid::spectrum_row(std::size_t row) const {
  return (row < columns_ ? row : side_ - (rows_ - row)) * (side_ / 2 + 1);
}

void FourierGrid::to_points(const Modes& symbol, const Complex* modes, double* out) {
  std::fill(&spectrum_[columns_], &spectrum_.back() + 1, 0);
  with_widest_vectors([&](auto /*width*/) {
    for (std::size_t row = 0; row < rows_; ++row) {
      const Complex* factors = &symbol[row * columns_];
      std::transform(factors, factors + columns_, modes + row * columns_, &spectrum_[spectrum_row(row)],
                     std::multiplies<>());
    }
  });
  fft_.backward(spectrum_.data(), out);
}

void FourierGrid::to_modes(const double* values, Complex* out) {
  fft_.forward(values, spectrum_.data());
  const double scale = 1 / static_cast<double>(points());
  for (std::size_t row = 0; row < rows_; ++row) {
    const Complex* own = &spectrum_[spectrum_row(row)];
    for (std::size_t k = 0; k < columns_; ++k) out[row * columns_ + k] = scale * own[k];
  }
}

Vector FourierGrid::on_plane(const Complex* modes, const std::vector<double>& x, const std::vector<double>& y) const {
  // Along y first, for each mode in x. Complex numbers are pairs of rows, so that both sums are real products.
  const auto pairs = static_cast<Index>(2 * columns_);
  const Eigen::Map<const Matrix> parts(reinterpret_cast<const double*>(modes), pairs, static_cast<Index>(rows_));
  Matrix turned(pairs, rows_);
  turned(Eigen::seq(0, pairs - 1, 2), Eigen::indexing::all) = -parts(Eigen::seq(1, pairs - 1, 2), Eigen::indexing::all);
  turned(Eigen::seq(1, pairs - 1, 2), Eigen::indexing::all) = parts(Eigen::seq(0, pairs - 1, 2), Eigen::indexing::all);
  const Matrix angles = Matrix::NullaryExpr(static_cast<Index>(rows_), std::ssize(y), [&](Index row, Index j) {
    return wavenumbers(row * static_cast<Index>(columns_), 1) * (y[j] - boxes[1].origin);
  });
  Matrix lines = numeric::product(numeric::view(parts), numeric::view(Matrix(angles.array().cos())));
  numeric::multiply(numeric::view(turned), numeric::view(Matrix(angles.array().sin())), numeric::view(lines), 1, 1);
  return numeric::product(numeric::view(boxes[0].mode_basis(x, columns_)), numeric::view(lines)).reshaped();
}

}  // namespace backsolve::integrate
