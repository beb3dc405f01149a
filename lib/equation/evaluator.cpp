#include <backsolve/core/error.hpp>
#include <backsolve/core/memory.hpp>
#include <backsolve/core/simd.hpp>
#include <backsolve/equation/evaluator.hpp>
#include <backsolve/equation/functions.hpp>

#include <algorithm>

namespace backsolve::equation {
namespace {

constexpr std::size_t block = 128;

template <Kind kind>
[[gnu::always_inline]] inline void combine(const double* a, const double* b, double* __restrict out,
                                           std::size_t count) {
  for (std::size_t i = 0; i < count; ++i) out[i] = evaluate_operation(kind, a[i], b[i]);
}

/// A small whole power as products, which are exact for negative bases and far quicker.
std::optional<Expression> as_products(const Expression& formula) {
  const double exponent = formula.kind() == Kind::power ? formula.operands()[1].number().value_or(0.5) : 0.5;
  if (exponent != std::round(exponent) || std::abs(exponent) > 16) return std::nullopt;
  const Expression& base = formula.operands()[0];
  if (exponent < 0) return 1 / pow(base, -exponent);
  return pow(base, std::floor(exponent / 2)) * pow(base, std::ceil(exponent / 2));
}

}  // namespace

Evaluator::Evaluator(const Expressions& formulas, const Expressions& arrays, const Expressions& scalars)
    : read_(arrays.size()) {
  for (const Expression& formula : formulas) results_.push_back(compile(formula, arrays, scalars));
  known_.clear();
}

std::size_t Evaluator::compile(const Expression& formula, const Expressions& arrays, const Expressions& scalars) {
  if (const auto found = known_.find(formula.text()); found != known_.end()) return found->second;
  const auto position = [&](const Expressions& list) {
    return static_cast<std::size_t>(std::ranges::find(list, formula) - list.begin());
  };
  Step step;
  if (position(arrays) < arrays.size()) {
    step = {Origin::array, formula.kind(), false, position(arrays)};
    read_[step.a] = true;
  } else if (position(scalars) < scalars.size()) {
    step = {Origin::scalar, formula.kind(), true, position(scalars)};
  } else if (const auto number = formula.number()) {
    step.value = *number;
  } else if (const auto products = as_products(formula)) {
    return compile(*products, arrays, scalars);
  } else if (formula.kind() >= Kind::add && formula.kind() <= Kind::function) {
    const std::size_t a = compile(formula.operands().front(), arrays, scalars);
    const std::size_t b = compile(formula.operands().back(), arrays, scalars);
    step = {Origin::operation, formula.kind(), steps_[a].uniform && steps_[b].uniform, a, b};
    if (formula.kind() == Kind::function) step.function = find_function(formula.name())->evaluate;
  } else {
    fail("'{}' has no value here", printable(formula.text()));
  }
  steps_.push_back(step);
  return known_[formula.text()] = steps_.size() - 1;
}

void Evaluator::run(std::span<const double* const> arrays, std::span<const double> scalars, std::size_t count,
                    std::span<double* const> results) const {
  thread_local Buffer<double> storage;
  thread_local std::vector<const double*> places;
  storage.resize(std::max(storage.size(), steps_.size() * block));
  places.resize(steps_.size());
  with_widest_vectors([&, registers = storage.data(), values = places.data()](auto /*width*/) {
    for (std::size_t first = 0; first < count; first += block) {
      const std::size_t length = std::min(block, count - first);
      for (std::size_t s = 0; s < steps_.size(); ++s) {
        const Step& step = steps_[s];
        if (step.uniform && first > 0) continue;
        double* out = registers + s * block;
        values[s] = step.origin == Origin::array ? arrays[step.a] + first : out;
        if (step.origin == Origin::scalar || step.origin == Origin::number)
          out[0] = step.origin == Origin::scalar ? scalars[step.a] : step.value;
        if (step.origin == Origin::operation) {
          const std::size_t n = step.uniform ? 1 : length;
          if (step.kind == Kind::add) combine<Kind::add>(values[step.a], values[step.b], out, n);
          if (step.kind == Kind::multiply) combine<Kind::multiply>(values[step.a], values[step.b], out, n);
          if (step.kind == Kind::divide) combine<Kind::divide>(values[step.a], values[step.b], out, n);
          if (step.kind == Kind::power) combine<Kind::power>(values[step.a], values[step.b], out, n);
          if (step.kind == Kind::function) std::transform(values[step.a], values[step.a] + n, out, step.function);
        }
        if (step.uniform) std::fill_n(out, length, double{out[0]});
      }
      for (std::size_t r = 0; r < results_.size(); ++r) std::copy_n(values[results_[r]], length, results[r] + first);
    }
  });
}

std::vector<double> evaluate_scalars(const Evaluator& evaluator, std::size_t formulas,
                                     std::span<const double> scalars) {
  std::vector<double> values(formulas);
  std::vector<double*> places;
  places.reserve(formulas);
  for (double& value : values) places.push_back(&value);
  evaluator.run({}, scalars, 1, places);
  return values;
}

}  // namespace backsolve::equation
