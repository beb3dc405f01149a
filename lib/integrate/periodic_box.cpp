#include <backsolve/integrate/periodic_box.hpp>

namespace backsolve::integrate {

std::vector<double> PeriodicBox::formula_positions(std::size_t count) const {
  std::vector<double> positions(count);
  for (std::size_t i = 0; i < count; ++i) {
    const double offset = length * static_cast<double>(i) / static_cast<double>(count);
    positions[i] = origin + offset;
    if (offset <= length - gap) continue;
    const double s = (offset - (length - gap)) / gap;
    positions[i] -= length / (1 + std::exp(1.5 / s - 1.5 / (1 - s)));  // a step with no kink in any derivative
  }
  return positions;
}

std::vector<double> PeriodicBox::evaluate(std::span<const Complex> modes, std::span<const double> points) const {
  constexpr std::size_t batch = 32;
  std::vector<double> values(points.size());
  with_widest_vectors([&](auto /*width*/) {
    for (std::size_t first = 0; first < points.size(); first += batch) {
      const std::size_t count = std::min(batch, points.size() - first);
      std::array<std::array<double, batch>, 4> work{};
      auto& [cosine, sine, real, imaginary] = work;
      for (std::size_t i = 0; i < count; ++i) {
        const Complex turn = phasor(points[first + i]);
        cosine[i] = turn.real();
        sine[i] = turn.imag();
      }
      for (std::size_t k = modes.size(); k-- > 0;) {  // Horner's rule
        for (std::size_t i = 0; i < batch; ++i) {
          const double next = real[i] * cosine[i] - imaginary[i] * sine[i] + modes[k].real();
          imaginary[i] = real[i] * sine[i] + imaginary[i] * cosine[i] + modes[k].imag();
          real[i] = next;
        }
      }
      for (std::size_t i = 0; i < count; ++i) values[first + i] = 2 * real[i] - modes[0].real();
    }
  });
  return values;
}

}  // namespace backsolve::integrate
