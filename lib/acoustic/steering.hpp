#pragma once

#include <backsolve/acoustic/geometry.hpp>
#include <backsolve/core/memory.hpp>
#include <backsolve/numeric/vector_math.hpp>

#include <cstdint>
#include <span>

namespace backsolve::acoustic {

/// With r_m the `travel` from a point to microphone m and r_0 from it to the origin, a source there that is heard at
/// unit level at the origin reaches the M microphones as a_m = (r_0 / r_m)·exp(−ik(r_m − r_0)). The forms weigh that as
/// h.
enum class Steering : std::uint8_t {
  classic,        ///< a_m / (M·|a_m|)
  inverse,        ///< 1 / (M·conj(a_m))
  true_level,     ///< a / aᴴa
  true_location,  ///< a / √(M·aᴴa)
};
inline const Names steering_names{"classic", "inverse", "true-level", "true-location"};

struct Beamformer {
  MicrophoneArray array;
  Steering steering = Steering::true_level;
  bool diagonal_removed = true;

  [[nodiscard]] std::size_t channels() const { return array.microphones.size(); }
  /// M / (M − 1) makes up for the removed diagonal.
  [[nodiscard]] double gain() const {
    return diagonal_removed ? static_cast<double>(channels()) / static_cast<double>(channels() - 1) : 1;
  }
};

/// Which vector of a point: h or a.
enum class Role : std::uint8_t { focus, source };

/// The vectors of a few points, as real arrays (microphone, point) for vector code across the points. They are cheaper
/// to make on the spot than to fetch from memory.
class SteeringTile {
 public:
  /// Rows from the last microphone up to `rows`, and unused points, are zero.
  SteeringTile(const Beamformer& beamformer, Role role, std::size_t rows, std::size_t width);

  /// Takes up to `width` points. Fails if one lies on a microphone or at the origin.
  void place(std::span<const Point> points);

  /// The real parts into `real`, and the imaginary ones into `imaginary`. Call it inside `with_widest_vectors`.
  [[gnu::always_inline]] void vectors(double frequency, float* __restrict real, float* __restrict imaginary) const {
    const auto turns_per_metre = static_cast<float>(-frequency / beamformer_.array.sound_speed);
    const float* paths = paths_.data();
    const float* sizes = sizes_.data();
    for (std::size_t i = 0, count = sizes_.size(); i < count; ++i) {
      float cosine = 0;
      float sine = 0;
      numeric::unit_phasor(turns_per_metre * paths[i], cosine, sine);
      real[i] = sizes[i] * cosine;
      imaginary[i] = sizes[i] * sine;
    }
  }

  /// The vectors' magnitudes.
  [[nodiscard]] const Buffer<float>& sizes() const { return sizes_; }

 private:
  const Beamformer& beamformer_;
  Role role_;
  std::size_t width_;
  Buffer<float> paths_;  // r_m − r_0
  Buffer<float> sizes_;
};

/// A value for each microphone.
using ChannelVector = std::vector<std::complex<double>>;

ChannelVector steering_vector(const Beamformer& beamformer, Role role, const Point& point, double frequency);
/// vᴴv for each point, which is the same at all frequencies.
std::vector<float> vector_energies(const Beamformer& beamformer, Role role, std::span<const Point> points);

// For Hermitian matrices (m, n) of which the lower triangle counts.
/// matrix += factor · v·vᴴ.
void add_outer_product(double factor, const ChannelVector& v, std::span<std::complex<float>> matrix);
ChannelVector hermitian_product(std::span<const std::complex<float>> matrix, const ChannelVector& v,
                                bool without_diagonal);

}  // namespace backsolve::acoustic
