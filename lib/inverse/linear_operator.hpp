#pragma once

#include <backsolve/core/array.hpp>
#include <backsolve/core/memory.hpp>
#include <backsolve/numeric/spectral_filter.hpp>

#include <memory>
#include <span>

namespace backsolve::inverse {

/// H in g = H f + noise, for T float or double. Solvers see nothing else of a forward model. An operator may keep work
/// space, so give each thread its own. Inputs and outputs must not overlap.
template <class T>
class LinearOperator {
 public:
  LinearOperator(Shape input, Shape output) : input_(std::move(input)), output_(std::move(output)) {}
  LinearOperator(const LinearOperator&) = delete;
  LinearOperator& operator=(const LinearOperator&) = delete;
  virtual ~LinearOperator() = default;

  [[nodiscard]] const Shape& input_shape() const { return input_; }
  [[nodiscard]] const Shape& output_shape() const { return output_; }
  [[nodiscard]] std::size_t input_size() const { return element_count(input_); }
  [[nodiscard]] std::size_t output_size() const { return element_count(output_); }

  virtual void apply(std::span<const T> f, std::span<T> g) const = 0;
  virtual void adjoint(std::span<const T> g, std::span<T> f) const = 0;

  // The rest follows from those two. Operators override what they can do faster.

  /// HᵀH f.
  virtual void normal(std::span<const T> f, std::span<T> result) const;

  /// The chosen columns of H, one after the other.
  virtual void columns(std::span<const std::size_t> indices, std::span<T> result) const;

  /// An upper bound on ‖HᵀH‖.
  [[nodiscard]] virtual double norm_squared() const;

  /// Adds the factor by which HᵀH scales each wave, away from the borders, to `sum` (horizontal, vertical). It serves
  /// to precondition and to weigh priors, so an operator that is no convolution answers with its norm.
  virtual void add_power_response(const numeric::Frequencies& frequencies, std::span<T> sum) const;

 private:
  Shape input_;
  Shape output_;
  mutable Buffer<T> between_;
};

template <class T>
using OperatorPointer = std::unique_ptr<const LinearOperator<T>>;

/// `add_power_response` as an array. A cosine is waves in both diagonal directions, and gets their mean.
template <class T>
Buffer<T> power_response(const LinearOperator<T>& filter, numeric::Frequencies frequencies, numeric::Basis basis);

/// ‖g − H f‖².
template <class T>
double misfit(const LinearOperator<T>& forward, std::span<const T> f, std::span<const T> g);

}  // namespace backsolve::inverse
