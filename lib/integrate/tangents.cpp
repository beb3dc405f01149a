#include <backsolve/core/parallel.hpp>
#include <backsolve/integrate/tangents.hpp>

namespace backsolve::integrate {
namespace {

constexpr Complex i_unit{0, 1};

/// out += factor times a real function, with each component's modes from −(n − 1) to n − 1 in the order of the
/// transform.
void add_both_signs(std::span<const Complex> modes, std::size_t n, Complex factor, Complex* out) {
  for (const Complex* own = modes.data(); own < modes.data() + modes.size(); own += n, out += 2 * n - 1) {
    for (std::size_t k = 0; k < n; ++k) out[k] += factor * own[k];
    for (std::size_t k = 1; k < n; ++k) out[2 * n - 1 - k] += factor * std::conj(own[k]);
  }
}

Modes both_signs(const Modes& modes, std::size_t n, double factor = 1) {
  Modes out(modes.size() / n * (2 * n - 1));
  add_both_signs(modes, n, factor, out.data());
  return out;
}

/// One thread's means of applying the variable part of the tangent equation.
class VaryingPart {
 public:
  VaryingPart(const SpectralModel& model, const std::vector<Modes>& symbols, const Modes& scale)
      : model_(model),
        symbols_(symbols),
        scale_(scale),
        padded_(model.points()),
        values_(model.points()),
        sums_(model.evolution().rates.size(), Modes(model.points())),
        is_used_(sums_.size()) {}

  void apply(const std::vector<Buffer<double>>& slopes, const Complex* __restrict delta, Complex* __restrict out) {
    const std::size_t positive = model_.modes();
    const std::size_t size = 2 * positive - 1;
    const std::size_t points = padded_.size();
    const numeric::ComplexFft<double>& fft = model_.complex_fft();
    std::ranges::fill(is_used_, 0);
    with_widest_vectors([&, padded = padded_.data(), values = values_.data()](auto /*width*/) {
      for (std::size_t v = 0; v < slopes.size(); ++v) {
        const auto [component, jet] = model_.couplings()[v];
        if (v == 0 || jet != model_.couplings()[v - 1].jet) {
          const Complex* symbol = symbols_[jet].data();
          const Complex* own = delta + model_.evolution().jets[jet].component * size;
          for (std::size_t k = 0; k < positive; ++k) padded[k] = symbol[k] * own[k];
          for (std::size_t k = positive; k < size; ++k) padded[points - size + k] = symbol[k] * own[k];
          fft.backward(padded, values);
        }
        const double* slope = slopes[v].data();
        Complex* sum = sums_[component].data();
        if (std::exchange(is_used_[component], 1) == 0) {
          for (std::size_t n = 0; n < points; ++n) sum[n] = slope[n] * values[n];
        } else {
          for (std::size_t n = 0; n < points; ++n) sum[n] += slope[n] * values[n];
        }
      }
      for (std::size_t c = 0; c < sums_.size(); ++c) {
        Complex* own = out + c * size;
        if (is_used_[c] == 0) std::fill_n(own, size, 0);
        if (is_used_[c] == 0) continue;
        fft.forward(sums_[c].data(), values);
        const Complex* scale = &scale_[c * size];
        for (std::size_t k = 0; k < positive; ++k) own[k] = scale[k] * values[k];
        for (std::size_t k = positive; k < size; ++k) own[k] = scale[k] * values[points - size + k];
      }
    });
  }

 private:
  const SpectralModel& model_;
  const std::vector<Modes>& symbols_;
  const Modes& scale_;
  Modes padded_;
  Modes values_;
  std::vector<Modes> sums_;
  std::vector<int> is_used_;
};

}  // namespace

void advance_tangents(const SpectralModel& model, std::span<const SpectralModel::Linearisation> path, double step,
                      Matrix& columns) {
  const std::size_t n = model.modes();
  const Etdrk4 scheme(both_signs(model.linear(), n), step);
  std::vector<Modes> symbols;
  symbols.reserve(model.evolution().jets.size());
  for (std::size_t jet = 0; jet < model.evolution().jets.size(); ++jet)
    symbols.push_back(both_signs(model.symbol(jet), n));
  const Modes scale = both_signs(model.inverse_mass(), n, 1 / static_cast<double>(model.points()));
  const Index first_forced = columns.cols() - std::ssize(path[0].forcings);
  const auto modes_of = [&](Index column) {
    return std::span(reinterpret_cast<Complex*>(columns.col(column).data()), model.linear().size());
  };

  parallel_ranges(ceil_div(columns.cols(), 2), 4, [&](Range range) {
    VaryingPart varying(model, symbols, scale);
    Etdrk4::Stages stages;
    Modes pair;
    for (auto first = static_cast<Index>(2 * range.begin); first < static_cast<Index>(2 * range.end); first += 2) {
      // A column can be 1e15 times its partner, so each travels at a size near 1.
      const Index count = std::min<Index>(2, columns.cols() - first);
      std::array<Complex, 2> factors{1, i_unit};
      pair.assign(scale.size(), 0);
      for (Index c = 0; c < count; ++c) {
        double size = columns.col(first + c).lpNorm<Eigen::Infinity>();
        for (const SpectralModel::Linearisation& node : path.first(first + c >= first_forced ? path.size() : 0)) {
          for (const Complex mode : node.forcings[first + c - first_forced])
            size = std::max(size, step * (std::abs(mode.real()) + std::abs(mode.imag())));
        }
        factors.at(c) *= size > 1e-150 ? 1 / size : 0;
        add_both_signs(modes_of(first + c), n, factors.at(c), pair.data());
      }
      for (std::size_t start = 0; start + 2 < path.size(); start += 2) {
        scheme.advance(pair, stages, [&](int node, const Complex* delta, Complex* out) {
          const SpectralModel::Linearisation& here = path[start + static_cast<std::size_t>(node)];
          varying.apply(here.slopes, delta, out);
          for (Index c = std::max<Index>(0, first_forced - first); c < count; ++c)
            add_both_signs(here.forcings[first + c - first_forced], n, factors.at(c), out);
        });
      }
      for (Index c = 0; c < count; ++c) {
        const Complex back = factors.at(c) == 0.0 ? 0 : (c == 0 ? 0.5 : -0.5 * i_unit) / std::abs(factors.at(c));
        Complex* out = modes_of(first + c).data();
        for (const Complex* own = pair.data(); own < pair.data() + pair.size(); own += 2 * n - 1, out += n) {
          out[0] = 2 * (back * own[0]).real();
          for (std::size_t k = 1; k < n; ++k) out[k] = back * own[k] + std::conj(back * own[2 * n - 1 - k]);
        }
      }
    }
  });
}

}  // namespace backsolve::integrate
