#include <backsolve/integrate/etdrk4.hpp>

namespace backsolve::integrate {
namespace {

/// φ₀ = eᶻ to φ₃, where φ_{n+1} = (φ_n − 1/n!) / z. That cancels for small z, so there the series gives φ₃.
std::array<Complex, 4> phi_functions(Complex z) {
  if (std::norm(z) > 0.25) {
    const Complex inverse = 1.0 / z;
    const Complex phi0 = std::exp(z);
    const Complex phi1 = (phi0 - 1.0) * inverse;
    const Complex phi2 = (phi1 - 1.0) * inverse;
    return {phi0, phi1, phi2, (phi2 - 0.5) * inverse};
  }
  Complex sum = 1;
  for (int n = 16; n > 3; --n) sum = 1.0 + sum * z * (1.0 / n);
  const Complex phi3 = sum / 6.0;
  const Complex phi2 = 0.5 + z * phi3;
  const Complex phi1 = 1.0 + z * phi2;
  return {1.0 + z * phi1, phi1, phi2, phi3};
}

}  // namespace

Etdrk4::Etdrk4(std::span<const Complex> linear, double step) {
  for (Modes& weight : weights_) weight.resize(linear.size());
  for (std::size_t k = 0; k < linear.size(); ++k) {
    const auto half = phi_functions(linear[k] * (step / 2));
    const auto whole = phi_functions(linear[k] * step);
    weights_[half_decay][k] = half[0];
    weights_[half_first][k] = step / 2 * half[1];
    weights_[half_second][k] = step * half[2];
    weights_[decay][k] = whole[0];
    weights_[first][k] = step * whole[1];
    weights_[second][k] = 2 * step * whole[2];
    weights_[middle][k] = step * (2.0 * whole[2] - 4.0 * whole[3]);
    weights_[last][k] = step * (4.0 * whole[3] - whole[2]);
  }
}

}  // namespace backsolve::integrate
