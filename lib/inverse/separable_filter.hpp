#pragma once

#include <backsolve/inverse/linear_operator.hpp>
#include <backsolve/inverse/psf.hpp>
#include <backsolve/numeric/band_matrix.hpp>

namespace backsolve::inverse {

/// Convolution with the outer product of two kernels, each centred at floor(n / 2), applied directly.
template <class T>
class SeparableFilter final : public LinearOperator<T> {
 public:
  /// `picture` is the extent of the result.
  SeparableFilter(Psf::Factors kernels, Extent picture, Boundary boundary);

  void apply(std::span<const T> f, std::span<T> g) const override { forward_.apply(f, g, false); }
  void adjoint(std::span<const T> g, std::span<T> f) const override { backward_.apply(g, f, false); }
  void add_adjoint(std::span<const T> g, std::span<T> f) const { backward_.apply(g, f, true); }
  void normal(std::span<const T> f, std::span<T> result) const override;
  [[nodiscard]] double norm_squared() const override;
  void add_power_response(const numeric::Frequencies& frequencies, std::span<T> sum) const override;

 private:
  struct Axes {
    numeric::BandMatrix<T> vertical;
    numeric::BandMatrix<T> horizontal;
    void apply(std::span<const T> in, std::span<T> out, bool add) const {
      numeric::apply_separable(vertical, horizontal, in, out, add);
    }
  };

  Psf::Factors kernels_;
  Axes forward_;
  Axes backward_;
  mutable std::optional<Axes> normal_;
};

/// The extent of f for a picture and a kernel under a boundary rule.
Extent source_extent(Extent picture, Extent kernel, Boundary boundary);

/// The index in [0, length) that `position` mirrors.
std::size_t reflected(std::ptrdiff_t position, std::size_t length);

}  // namespace backsolve::inverse
