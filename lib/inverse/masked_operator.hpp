#pragma once

#include <backsolve/core/take.hpp>
#include <backsolve/inverse/linear_operator.hpp>

namespace backsolve::inverse {

/// Another operator with some of its rows set to zero: the measurements that are missing.
template <class T>
class MaskedOperator final : public LinearOperator<T> {
 public:
  explicit MaskedOperator(OperatorPointer<T> whole)
      : LinearOperator<T>(whole->input_shape(), whole->output_shape()), whole_(std::move(whole)) {}

  void set_missing(Indices rows) { missing_ = std::move(rows); }
  [[nodiscard]] const Indices& missing_rows() const { return missing_; }
  [[nodiscard]] const LinearOperator<T>& whole() const { return *whole_; }

  void clear_missing(std::span<T> g) const {
    for (const std::size_t row : missing_) g[row] = 0;
  }

  void apply(std::span<const T> f, std::span<T> g) const override {
    whole_->apply(f, g);
    clear_missing(g);
  }

  void adjoint(std::span<const T> g, std::span<T> f) const override {
    if (missing_.empty()) return whole_->adjoint(g, f);
    kept_.assign(g.begin(), g.end());
    clear_missing(kept_);
    whole_->adjoint(kept_, f);
  }

  void normal(std::span<const T> f, std::span<T> result) const override {
    if (missing_.empty()) return whole_->normal(f, result);
    kept_.resize(this->output_size());
    apply(f, kept_);
    whole_->adjoint(kept_, result);
  }

  [[nodiscard]] double norm_squared() const override { return whole_->norm_squared(); }
  void add_power_response(const numeric::Frequencies& frequencies, std::span<T> sum) const override {
    whole_->add_power_response(frequencies, sum);
  }

 private:
  OperatorPointer<T> whole_;
  Indices missing_;
  mutable Buffer<T> kept_;
};

}  // namespace backsolve::inverse
