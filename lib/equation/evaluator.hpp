#pragma once

#include <backsolve/equation/expression.hpp>

#include <map>
#include <span>

namespace backsolve::equation {

/// Real formulas compiled to a list of vector operations, in which a part that they share is computed once.
class Evaluator {
 public:
  /// The formulas may use `arrays`, which have a value per point, and `scalars`, which have one for all. Either may be
  /// a whole part, such as a fractional derivative.
  Evaluator(const Expressions& formulas, const Expressions& arrays, const Expressions& scalars);

  /// Fills `count` values of each result. Any number of threads may share an evaluator.
  void run(std::span<const double* const> arrays, std::span<const double> scalars, std::size_t count,
           std::span<double* const> results) const;

  /// Whether an array is needed at all.
  [[nodiscard]] bool reads(std::size_t array) const { return read_[array]; }

 private:
  enum class Origin : std::uint8_t { array, scalar, number, operation };
  struct Step {
    Origin origin = Origin::number;
    Kind kind = Kind::number;
    bool uniform = true;  // the same at every point
    std::size_t a = 0;    // the steps of the operands, or the index of an input
    std::size_t b = 0;
    double value = 0;
    double (*function)(double) = nullptr;
  };

  std::size_t compile(const Expression& formula, const Expressions& arrays, const Expressions& scalars);

  std::vector<Step> steps_;
  std::map<std::string, std::size_t> known_;
  std::vector<std::size_t> results_;
  std::vector<bool> read_;
};

/// The values of formulas that hold only `scalars`.
std::vector<double> evaluate_scalars(const Evaluator& evaluator, std::size_t formulas, std::span<const double> scalars);

}  // namespace backsolve::equation
