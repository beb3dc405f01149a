#pragma once

#include <backsolve/numeric/plane_transform.hpp>

#include <cstdint>
#include <vector>

namespace backsolve::numeric {

enum class Basis : std::uint8_t {
  fourier,  ///< for periodic pictures
  cosine,   ///< for pictures that are mirrored at their borders
};

/// The angular frequencies of a basis along each axis, in radians a pixel.
struct Frequencies {
  std::vector<double> vertical;
  std::vector<double> horizontal;
  [[nodiscard]] std::size_t size() const { return vertical.size() * horizontal.size(); }
};

/// Multiplies each Fourier or cosine coefficient of a picture by a real gain. Gains and coefficients are laid out as
/// (horizontal, vertical).
template <class T>
class SpectralFilter {
 public:
  /// A picture that is smaller than the plane is padded with zeros, and cropped afterwards.
  SpectralFilter(Extent picture, Extent plane, Basis basis);

  [[nodiscard]] Basis basis() const { return basis_; }
  [[nodiscard]] const Frequencies& frequencies() const { return frequencies_; }
  void apply(std::span<const T> gains, std::span<const T> in, std::span<T> out) const;

  /// The orthonormal coefficients in the cosine basis.
  [[nodiscard]] Buffer<T> cosine_coefficients(std::span<const T> in) const;

 private:
  Window window_;
  Basis basis_;
  PlaneTransform<T> transform_;
  Frequencies frequencies_;
  Buffer<T> twiddle_cos_;  // of half each vertical frequency
  Buffer<T> twiddle_sin_;
};

}  // namespace backsolve::numeric
