#pragma once

#include <backsolve/core/naming.hpp>
#include <backsolve/core/number.hpp>
#include <backsolve/numeric/minimise.hpp>

namespace backsolve::gp {

/// Those up to `noise` are positive, and are trained as logarithms.
enum class Role : std::uint8_t { amplitude, length, period, shape, noise, centre, mean, rho, coefficient };

/// A hyperparameter or an equation's coefficient, in the user's units. Every slope in this folder is by its
/// `position`.
struct Parameter {
  std::string name;
  Role role = Role::shape;
  std::size_t owner = 0;  ///< The process; for a noise, the channel.
  std::size_t input = 0;  ///< For a length, a period or a centre.
  double value = 1;
  bool fixed = false;
  double typical = 1;      ///< The middle of the prior, which is Gaussian in the position.
  double width = 2;        ///< Its standard deviation.
  double wider_above = 1;  ///< By this factor, above the middle.
  double step = 1;         ///< A large but not absurd change of position.
  Interval bounds = {};

  [[nodiscard]] bool is_positive() const { return role <= Role::noise; }
  [[nodiscard]] bool is_in_functionals() const { return role >= Role::mean; }
  [[nodiscard]] double position_of(double number) const {
    return is_positive() ? std::log(std::max(number, 0.0)) : number;
  }
  [[nodiscard]] double position() const { return position_of(value); }
  /// The change of value for a unit change of position.
  [[nodiscard]] double rate() const { return is_positive() ? value : 1; }
  /// Leaves a fixed parameter alone.
  void set(double number) { value = fixed ? value : std::clamp(number, bounds.low, bounds.high); }
};

using Parameters = std::vector<Parameter>;

/// Appends, and returns the index.
std::size_t add(Parameters& parameters, Parameter parameter);

/// Fixes each parameter whose name holds the dotted parts of a key in their order: `length` and `se.x` both fit
/// `se.length.x`. Later keys win. Returns the keys that fit nothing.
Names fix(Parameters& parameters, const NamePairs& values);

/// Gives each parameter the value and the prior of its namesake in `source`, if it has one.
void inherit(Parameters& parameters, const Parameters& source);

/// The parameters that are not fixed, as the variables of a minimiser: their positions, in steps from where they are.
class FreeParameters {
 public:
  explicit FreeParameters(const Parameters& parameters);

  [[nodiscard]] Index size() const { return static_cast<Index>(indices.size()); }
  /// Bounds for these variables, and `unbounded` more behind them.
  [[nodiscard]] numeric::MinimiseOptions bounds(Index unbounded = 0) const;
  void move(const Vector& x, Parameters& parameters) const;

  /// Turns a negative log likelihood, with or without slopes by all positions, into the negative log posterior with
  /// slopes by the variables.
  [[nodiscard]] numeric::Expansion with_prior(numeric::Expansion likelihood, const Parameters& parameters) const;
  [[nodiscard]] double penalty(const Parameters& parameters) const;

  std::vector<std::size_t> indices;
  Vector steps;
  Vector precisions;  ///< Of the prior, in the variables.

 private:
  Parameters start_;
};

}  // namespace backsolve::gp
