#include <backsolve/core/parallel.hpp>
#include <backsolve/integrate/tangents.hpp>

namespace backsolve::integrate {
namespace {

constexpr Complex i_unit{0, 1};

/// One thread's means of applying the variable part of the tangent equation.
class VaryingPart {
 public:
  VaryingPart(const numeric::ComplexFft<double>& fft, std::size_t points, const std::vector<Modes>& symbols,
              const Modes& scale)
      : fft_(fft), symbols_(symbols), scale_(scale), padded_(points), values_(points), sum_(points) {}

  void apply(const std::vector<Buffer<double>>& slopes, const Complex* __restrict delta, Complex* __restrict out) {
    const std::size_t size = scale_.size();
    if (slopes.empty()) {
      std::fill_n(out, size, 0);
      return;
    }
    const std::size_t positive = (size + 1) / 2;
    const std::size_t points = padded_.size();
    with_widest_vectors([&, padded = padded_.data(), values = values_.data(), sum = sum_.data()](auto /*width*/) {
      for (std::size_t j = 0; j < slopes.size(); ++j) {
        const Complex* symbol = symbols_[j].data();
        for (std::size_t k = 0; k < positive; ++k) padded[k] = symbol[k] * delta[k];
        for (std::size_t k = positive; k < size; ++k) padded[points - size + k] = symbol[k] * delta[k];
        fft_.backward(padded, values);
        const double* slope = slopes[j].data();
        if (j == 0) {
          for (std::size_t n = 0; n < points; ++n) sum[n] = slope[n] * values[n];
        } else {
          for (std::size_t n = 0; n < points; ++n) sum[n] += slope[n] * values[n];
        }
      }
      fft_.forward(sum, values);
      const Complex* scale = scale_.data();
      for (std::size_t k = 0; k < positive; ++k) out[k] = scale[k] * values[k];
      for (std::size_t k = positive; k < size; ++k) out[k] = scale[k] * values[points - size + k];
    });
  }

 private:
  const numeric::ComplexFft<double>& fft_;
  const std::vector<Modes>& symbols_;
  const Modes& scale_;
  Modes padded_;
  Modes values_;
  Modes sum_;
};

}  // namespace

Modes modes_of_weights(std::span<const double> weights, std::size_t modes) {
  Modes result(modes);
  result[0] = weights[0];
  for (std::size_t k = 1; k < modes && 2 * k < weights.size(); ++k)
    result[k] = {weights[2 * k - 1] / 2, -weights[2 * k] / 2};
  return result;
}

void weights_of_modes(std::span<const Complex> modes, std::span<double> weights) {
  weights[0] = modes[0].real();
  for (std::size_t k = 1; k < modes.size(); ++k) {
    weights[2 * k - 1] = 2 * modes[k].real();
    weights[2 * k] = -2 * modes[k].imag();
  }
}

Tangents::Tangents(const SpectralModel& model, std::size_t weights)
    : model_(model),
      weights_(weights),
      columns_(weights + model.evolution().coefficients.size()),
      fft_(model.points()),
      pairs_(ceil_div(columns_, 2), Modes(weight_count(model.modes()))),
      sizes_(columns_ - weights) {
  for (std::size_t column = 0; column < weights; ++column) {
    const std::size_t k = (column + 1) / 2;
    const Complex part = column % 2 == 0 ? 1 : i_unit;
    const Complex mode = column == 0 ? 1 : (column % 2 == 1 ? 0.5 : -0.5 * i_unit);
    Modes& pair = pairs_[column / 2];
    pair[k] += part * mode;
    if (k > 0) pair[pair.size() - k] += part * std::conj(mode);
  }
}

Modes Tangents::both_signs(const Modes& modes) const {
  Modes result = modes;
  for (std::size_t k = model_.modes() - 1; k > 0; --k) result.push_back(std::conj(modes[k]));
  return result;
}

void Tangents::advance(std::span<const SpectralModel::Linearisation> path, double step) {
  const Etdrk4 scheme(both_signs(model_.linear()), step);
  std::vector<Modes> symbols;
  for (const std::size_t jet : model_.evolution().varying_jets) symbols.push_back(both_signs(model_.symbol(jet)));
  Modes scale = both_signs(model_.inverse_mass());
  for (Complex& value : scale) value /= static_cast<double>(model_.points());
  for (std::size_t p = 0; p < sizes_.size(); ++p) {
    double largest = 0;
    for (const SpectralModel::Linearisation& node : path) {
      for (const Complex mode : node.forcings[p]) largest = std::max(largest, std::norm(mode));
    }
    if (sizes_[p] == 0 && largest > 0) sizes_[p] = 1 / (step * std::sqrt(largest));
  }

  parallel_ranges(pairs_.size(), 4, [&](Range range) {
    VaryingPart varying(fft_, model_.points(), symbols, scale);
    Etdrk4::Stages stages;
    for (std::size_t start = 0; start + 2 < path.size(); start += 2) {
      for (std::size_t pair = range.begin; pair < range.end; ++pair) {
        scheme.advance(pairs_[pair], stages, [&](int node, const Complex* delta, Complex* out) {
          const SpectralModel::Linearisation& here = path[start + static_cast<std::size_t>(node)];
          varying.apply(here.slopes, delta, out);
          for (std::size_t column = std::max(2 * pair, weights_); column < std::min(2 * pair + 2, columns_); ++column) {
            const Complex part = (column % 2 == 0 ? 1 : i_unit) * sizes_[column - weights_];
            const Modes forcing = both_signs(here.forcings[column - weights_]);
            for (std::size_t k = 0; k < forcing.size(); ++k) out[k] += part * forcing[k];
          }
        });
      }
    }
  });
}

void Tangents::copy_to(numeric::MatrixView<double> matrix) const {
  Modes own(model_.modes());
  for (std::size_t column = 0; column < columns_; ++column) {
    const Modes& pair = pairs_[column / 2];
    const double size = column < weights_ ? 1 : sizes_[column - weights_];
    const Complex part = (column % 2 == 0 ? 0.5 : -0.5 * i_unit) * (size > 0 ? 1 / size : 0);
    for (std::size_t k = 0; k < own.size(); ++k)
      own[k] = part * pair[k] + std::conj(part * pair[k == 0 ? 0 : pair.size() - k]);
    weights_of_modes(own, {matrix.data + column * matrix.stride, matrix.rows});
  }
}

}  // namespace backsolve::integrate
