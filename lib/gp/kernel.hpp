#pragma once

#include <backsolve/gp/jet.hpp>
#include <backsolve/gp/parameters.hpp>

namespace backsolve::gp {

/// With r² = Σ (x - x')²/length² and p = Σ (x - centre)(x' - centre)/length² over its inputs, a kernel is its
/// amplitude squared times:
enum class KernelKind : std::uint8_t {
  se,        ///< exp(-r²/2)
  matern12,  ///< exp(-r)
  matern32,  ///< (1 + z) exp(-z), z = √3 r
  matern52,  ///< (1 + z + z²/3) exp(-z), z = √5 r
  rq,        ///< (1 + r²/(2 shape))^-shape
  periodic,  ///< exp(-2 Σ sin²(π (x - x')/period)/length²)
  linear,    ///< p
  nn,        ///< (2/π) asin(2 q(x, x') / √((1 + 2 q(x, x))(1 + 2 q(x', x')))), q = bias² + p
  sum,
  product,
};
inline const Names kernel_names{"se", "matern12", "matern32", "matern52", "rq", "periodic", "linear", "nn"};

/// A tree of sums and products. Its numbers are indices of parameters.
struct Kernel {
  KernelKind kind = KernelKind::se;
  std::vector<Kernel> parts;
  std::optional<std::size_t> amplitude;  ///< A product has one, in its first factor.
  std::size_t shape = 0;                 ///< rq's, or nn's bias.
  struct Axis {
    std::size_t input;
    std::size_t length;
    std::size_t second;  ///< The period or the centre.
  };
  std::vector<Axis> axes;

  [[nodiscard]] std::vector<const Kernel*> leaves() const;
  [[nodiscard]] bool is_stationary() const;
  /// The highest order of derivative that the process has.
  [[nodiscard]] std::size_t smoothness() const;
};

/// `se + se(x)*periodic(t)`, where an input is its name or `#2` for the second, and no brackets mean all inputs.
/// Appends the parameters, with names such as `PREFIXse2.length.x`.
Kernel parse_kernel(std::string_view text, const Names& inputs, const std::string& prefix, std::size_t process,
                    Parameters& parameters);

/// `base` on some inputs, times a periodic kernel on the others.
std::string with_periodic_inputs(const std::string& base, const Names& bounded, const Names& periodic);

/// How to write an input inside a kernel's brackets.
std::string kernel_input(const Names& inputs, std::size_t index);

/// The arguments of a kernel. Of D inputs, x is the variables 0 to D - 1 of the jets, and x' the next D.
struct Pairs {
  const double* x;  ///< Input d of point i is x[d * stride + i].
  std::size_t stride;
  const double* other;  ///< The one x' of all pairs, or null if each x is paired with itself.
  std::size_t inputs;
};

Varied evaluate(const Kernel& kernel, const Parameters& parameters, const Pairs& pairs, Jets& jets);

}  // namespace backsolve::gp
