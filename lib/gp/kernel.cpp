#include <backsolve/gp/kernel.hpp>
#include <backsolve/numeric/elementary.hpp>

namespace backsolve::gp {
namespace {

/// Every kernel is a function of one variable, applied to an inner jet that is simple to write down.
class Evaluation {
 public:
  Evaluation(const Parameters& parameters, const Pairs& pairs, Jets& jets)
      : parameters_(parameters), pairs_(pairs), jets_(jets) {}

  Varied of(const Kernel& kernel) {
    if (kernel.parts.empty()) {
      Varied value = leaf(kernel, kernel.amplitude ? square(parameters_[*kernel.amplitude].value) : 1);
      if (kernel.amplitude) slope(value, *kernel.amplitude, 2, value.value);
      return value;
    }
    Varied value = of(kernel.parts[0]);
    for (const Kernel& part : std::span(kernel.parts).subspan(1))
      value = kernel.kind == KernelKind::sum ? jets_.sum(std::move(value), of(part)) : jets_.product(value, of(part));
    return value;
  }

 private:
  Varied leaf(const Kernel& kernel, double variance) {
    if (kernel.kind == KernelKind::linear) return power(inner_product(kernel, 0, 1), 0, 1, variance);
    if (kernel.kind == KernelKind::nn) return arcsine(kernel, variance);
    const Varied s = kernel.kind == KernelKind::periodic ? chord_squared(kernel) : distance_squared(kernel);
    if (kernel.kind == KernelKind::rq) return rational(s, kernel.shape, variance);
    if (kernel.smoothness() <= 2) return matern(s, static_cast<int>(kernel.smoothness()), variance);
    const Derivatives f = jets_.derivatives();
    f[0] = jets_.lanes([variance, x = s.value[0]](std::size_t i) { return variance * numeric::decay(x[i] / 2); });
    for (std::size_t m = 1; m < f.size(); ++m) jets_.accumulate(f[m], -0.5, f[m - 1]);
    return jets_.apply(f, s);
  }

  void slope(Varied& of, std::size_t parameter, double factor, Jet jet) {
    if (!parameters_[parameter].fixed) jets_.add_slope(of, {parameter, factor, jet});
  }

  [[nodiscard]] const double* own(std::size_t input) const { return pairs_.x + input * pairs_.stride; }
  [[nodiscard]] std::size_t monomial(std::size_t side, std::size_t input) const {
    return jets_.monomials().of_variable(side * pairs_.inputs + input);
  }

  /// (x - x') * scale, on one input.
  Jet difference(std::size_t input, double scale) {
    const Jet jet = jets_.zero();
    jet[0] = pairs_.other == nullptr ? jets_.filled(0)
                                     : jets_.lanes([scale, x = own(input), y = pairs_.other[input]](std::size_t i) {
                                         return (x[i] - y) * scale;
                                       });
    for (const std::size_t side : {0, 1}) {
      if (monomial(side, input) != Monomials::absent)
        jet[monomial(side, input)] = jets_.filled(side == 0 ? scale : -scale);
    }
    return jet;
  }

  /// r². It takes most of the time of plain regression, and so is written out.
  Varied distance_squared(const Kernel& kernel) {
    Varied s = jets_.varied(jets_.zero());
    s.slopes.reserve(kernel.axes.size());
    double* total = s.value[0] = jets_.filled(0);
    const bool is_plain = s.value.size() == 1 && !jets_.with_slopes();
    for (const Kernel::Axis& axis : kernel.axes) {
      const double weight = 1 / square(parameters_[axis.length].value);
      const double* x = own(axis.input);
      if (is_plain && pairs_.other != nullptr)
        jets_.each([=, y = pairs_.other[axis.input]](std::size_t i) { total[i] += weight * square(x[i] - y); });
      if (is_plain) continue;
      const Jet part = jets_.zero();
      const double y = pairs_.other != nullptr ? pairs_.other[axis.input] : 0;
      const double apart = pairs_.other != nullptr ? weight : 0;
      part[0] = jets_.fresh();
      jets_.each([=, out = part[0]](std::size_t i) { total[i] += out[i] = apart * square(x[i] - y); });
      for (const std::size_t side : {0, 1}) {
        const std::size_t first = monomial(side, axis.input);
        if (first == Monomials::absent) continue;
        s.value[first] = part[first] = jets_.lanes(
            [=, factor = side == 0 ? 2 * apart : -2 * apart](std::size_t i) { return factor * (x[i] - y); });
        for (std::size_t other = 0; other <= side; ++other) {
          const std::size_t second = jets_.monomials().product(first, monomial(other, axis.input));
          if (second != Monomials::absent)
            s.value[second] = part[second] = jets_.filled(other == side ? weight : -2 * weight);
        }
      }
      if (jets_.with_slopes() && !parameters_[axis.length].fixed) s.slopes.push_back({axis.length, -2, part});
    }
    return s;
  }

  /// Σ 4 sin²(π (x - x')/period)/length²
  Varied chord_squared(const Kernel& kernel) {
    Varied s = jets_.varied(jets_.zero());
    for (const Kernel::Axis& axis : kernel.axes) {
      Varied turns = jets_.varied(difference(axis.input, 1 / parameters_[axis.second].value));
      slope(turns, axis.second, -1, turns.value);
      const double height = 4 / square(parameters_[axis.length].value);
      const Derivatives f = jets_.derivatives();
      const double* t = turns.value[0];
      f[0] = jets_.lanes(
          [=](std::size_t i) { return height * square(numeric::sine_of_half_turns(numeric::fraction(t[i]))); });
      if (f.size() > 1) {
        f[1] = jets_.lanes([=](std::size_t i) {
          const double rest = numeric::fraction(t[i]);
          return 2 * pi * height * numeric::sine_of_half_turns(rest) *
                 numeric::sine_of_half_turns(0.5 - std::abs(rest));
        });
      }
      if (f.size() > 2) f[2] = jets_.lanes([=, x = f[0]](std::size_t i) { return 2 * pi * pi * (height - 2 * x[i]); });
      for (std::size_t m = 3; m < f.size(); ++m) jets_.accumulate(f[m], -4 * pi * pi, f[m - 2]);
      Varied part = jets_.apply(f, turns);
      slope(part, axis.length, -2, part.value);
      s = jets_.sum(std::move(s), part);
    }
    return s;
  }

  /// p, between two sides, of which 0 is x and 1 is x'.
  Varied inner_product(const Kernel& kernel, std::size_t left, std::size_t right) {
    Varied p = jets_.varied(jets_.zero());
    for (const Kernel::Axis& axis : kernel.axes) {
      const double scale = 1 / parameters_[axis.length].value;
      const double centre = parameters_[axis.second].value;
      const auto scaled = [&](std::size_t side) {
        const Jet jet = jets_.zero();
        jet[0] = side == 1 && pairs_.other != nullptr
                     ? jets_.filled((pairs_.other[axis.input] - centre) * scale)
                     : jets_.lanes([=, x = own(axis.input)](std::size_t i) { return (x[i] - centre) * scale; });
        if (monomial(side, axis.input) != Monomials::absent) jet[monomial(side, axis.input)] = jets_.filled(scale);
        return jet;
      };
      Varied part = jets_.varied(jets_.product(scaled(left), scaled(right)));
      slope(part, axis.length, -2, part.value);
      p = jets_.sum(std::move(p), part);
    }
    return p;
  }

  /// factor * (shift + a)^exponent, for an exponent of 1 or -1/2.
  Varied power(const Varied& a, double shift, double exponent, double factor) {
    const Derivatives f = jets_.derivatives();
    const double* x = a.value[0];
    if (exponent == 1) {
      f[0] = jets_.lanes([=](std::size_t i) { return factor * (shift + x[i]); });
      if (f.size() > 1) f[1] = jets_.filled(factor);
      return jets_.apply(f, a);
    }
    f[0] = jets_.lanes([=](std::size_t i) { return factor / std::sqrt(shift + x[i]); });
    for (std::size_t m = 1; m < f.size(); ++m, --exponent)
      f[m] = jets_.lanes([=, last = f[m - 1]](std::size_t i) { return exponent * last[i] / (shift + x[i]); });
    return jets_.apply(f, a);
  }

  Varied arcsine(const Kernel& kernel, double variance) {
    Varied bias = jets_.varied(jets_.zero());
    bias.value[0] = jets_.filled(square(parameters_[kernel.shape].value));
    slope(bias, kernel.shape, 2, bias.value);
    const auto q = [&](std::size_t left, std::size_t right) {
      return jets_.sum(inner_product(kernel, left, right), bias);
    };
    const Varied z = jets_.product(jets_.product(q(0, 1), power(q(0, 0), 0.5, -0.5, 1)), power(q(1, 1), 0.5, -0.5, 1));
    const double height = variance * 2 / pi;
    const double* x = z.value[0];
    const Derivatives f = jets_.derivatives();
    f[0] = jets_.lanes([=](std::size_t i) { return height * std::asin(x[i]); });
    if (f.size() > 1) f[1] = jets_.lanes([=](std::size_t i) { return height / std::sqrt((1 - x[i]) * (1 + x[i])); });
    for (std::size_t m = 2; m < f.size(); ++m) {  // from (1 - z²) f'' = z f'
      f[m] = jets_.lanes([x, n = static_cast<double>(m - 2), last = f[m - 1], before = f[m - 2]](std::size_t i) {
        return ((2 * n + 1) * x[i] * last[i] + n * n * before[i]) / ((1 - x[i]) * (1 + x[i]));
      });
    }
    return jets_.apply(f, z);
  }

  /// Of order ν = n + 1/2. With z² = 2ν s and g(n) = zⁿ⁺¹ kₙ(z), the spherical Bessel function, each derivative by s
  /// takes g(n) to -ν g(n - 1). The floor under s keeps those finite that only ever multiply zero at x = x'.
  Varied matern(const Varied& s, int n, double variance) {
    const double order = n + 0.5;
    const double* z = jets_.lanes([=, x = s.value[0]](std::size_t i) { return std::sqrt(2 * order * x[i] + 1e-40); });
    const double* decayed = jets_.lanes([=](std::size_t i) { return numeric::decay(z[i]); });
    const Derivatives f = jets_.derivatives();
    double factor = n == 2 ? variance / 3 : variance;
    for (std::size_t m = 0; m < f.size(); ++m, --n, factor *= -order) {
      if (n >= 0) {
        const auto c = std::to_array<std::array<double, 3>>({{1, 0, 0}, {1, 1, 0}, {3, 3, 1}}).at(n);
        f[m] = jets_.lanes([=](std::size_t i) { return factor * (c[0] + z[i] * (c[1] + c[2] * z[i])) * decayed[i]; });
      } else if (n == -1) {
        f[m] = jets_.lanes([=](std::size_t i) { return factor * decayed[i] / z[i]; });
      } else {
        f[m] = jets_.lanes([=, last = f[m - 1], before = f[m - 2]](std::size_t i) {
          return order * (order * before[i] + (2 * n + 3) * last[i]) / square(z[i]);
        });
      }
    }
    return jets_.apply(f, s);
  }

  Varied rational(const Varied& s, std::size_t parameter, double variance) {
    const double shape = parameters_[parameter].value;
    const double* excess = jets_.lanes([=, x = s.value[0]](std::size_t i) { return x[i] / (2 * shape); });
    const double* logarithm = jets_.lanes([=](std::size_t i) { return std::log1p(excess[i]); });
    const Derivatives f = jets_.derivatives();
    const Derivatives by_shape = jets_.derivatives();
    f[0] = jets_.lanes([=](std::size_t i) { return variance * numeric::decay(shape * logarithm[i]); });
    double constant = 0;  // the slope of the logarithm of what each derivative is multiplied by
    for (std::size_t m = 0; m + 1 < f.size(); ++m) {
      const double exponent = shape + static_cast<double>(m);
      f[m + 1] =
          jets_.lanes([=, last = f[m]](std::size_t i) { return -exponent / (2 * shape) * last[i] / (1 + excess[i]); });
      by_shape[m] = jets_.lanes([=, value = f[m]](std::size_t i) {
        return value[i] * (constant - shape * logarithm[i] + exponent * excess[i] / (1 + excess[i]));
      });
      constant += shape / exponent - 1;
    }
    Varied value = jets_.apply(f, s);
    if (jets_.with_slopes()) slope(value, parameter, 1, jets_.compose(by_shape, s.value));
    return value;
  }

  const Parameters& parameters_;
  const Pairs& pairs_;
  Jets& jets_;
};

}  // namespace

Varied evaluate(const Kernel& kernel, const Parameters& parameters, const Pairs& pairs, Jets& jets) {
  return Evaluation(parameters, pairs, jets).of(kernel);
}

}  // namespace backsolve::gp
