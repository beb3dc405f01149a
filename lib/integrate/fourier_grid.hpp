#pragma once

#include <backsolve/integrate/periodic_box.hpp>
#include <backsolve/numeric/fft.hpp>

namespace backsolve::integrate {

/// The modes of a real function on one or two periods, and half again as many points as they need, on which products
/// do not alias. The modes are 0 to n − 1 along x, which runs fastest, and 0 to n − 1 then −(n − 1) to −1 along y.
class FourierGrid {
 public:
  FourierGrid(std::vector<PeriodicBox> periods, std::size_t n);

  [[nodiscard]] std::size_t modes() const { return columns_ * rows_; }
  [[nodiscard]] std::size_t points() const { return positions.rows(); }

  /// The values of the function whose modes are `symbol` times `modes`.
  void to_points(const Modes& symbol, const Complex* modes, double* out);
  void to_modes(const double* values, Complex* out);
  /// The values on any grid in the plane, with x running fastest.
  [[nodiscard]] Vector on_plane(const Complex* modes, const std::vector<double>& x, const std::vector<double>& y) const;

  std::vector<PeriodicBox> boxes;
  Matrix wavenumbers;  ///< (modes, 2)
  Matrix positions;    ///< (points, axes), as formulas see them.

 private:
  /// Where a row of modes begins in the transform.
  [[nodiscard]] std::size_t spectrum_row(std::size_t row) const;

  std::size_t columns_;
  std::size_t rows_;
  std::size_t side_;
  numeric::RealFft<double> fft_;
  Modes spectrum_;
};

}  // namespace backsolve::integrate
