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

Matrix PeriodicBox::basis(std::span<const double> points, Index weights) const {
  require_memory(24.0 * static_cast<double>(points.size()) * static_cast<double>(weights),
                 "a snapshot of so many points (thin it with field-convert --sample)");
  Matrix all(points.size(), weights);
  all.col(0).setOnes();
  for (Index i = 0; i < all.rows() && weights > 1; ++i) {
    const Complex turn = phasor(points[i]);
    all.block<1, 2>(i, 1) << turn.real(), turn.imag();
  }
  for (Index c = 3; c < weights; c += 2) {
    all.col(c) = all.col(c - 2).cwiseProduct(all.col(1)) - all.col(c - 1).cwiseProduct(all.col(2));
    all.col(c + 1) = all.col(c - 1).cwiseProduct(all.col(1)) + all.col(c - 2).cwiseProduct(all.col(2));
  }
  return all;
}

Matrix PeriodicBox::mode_basis(std::span<const double> points, std::size_t modes) const {
  const Matrix series = basis(points, weight_count(modes));
  Matrix all(series.rows(), 2 * modes);
  all.col(0).setOnes();
  all.col(1).setZero();
  for (Index w = 1; w < series.cols(); ++w) all.col(w + 1) = (w % 2 == 1 ? 2 : -2) * series.col(w);
  return all;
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
