#include <backsolve/pinn/sizes.hpp>

namespace backsolve::pinn {

using equation::Kind;

double mean_size(const Eigen::Ref<const Vector>& values) {
  const auto count = static_cast<double>(values.array().isFinite().count());
  return 2 * count < static_cast<double>(values.size())
             ? infinity
             : values.array().isFinite().select(values.cwiseAbs(), 0).sum() / count;
}

Vector Sizes::weights() const {
  const auto usable_or = [](const Vector& own, const Vector& other) -> Vector {
    return (own.array() > 0 && own.array() < infinity).select(own, other);
  };
  return usable_or(residuals, usable_or(values, Vector::Ones(values.size())));
}

Sizes sizes_of(const Formulas& formulas, const Layout& layout, const Solution& solution, const Matrix& points) {
  const Matrix values = formulas.at(solution, points, true);
  const Index count = formulas.size();
  Sizes sizes{Vector::Zero(count), Vector::Zero(count), Vector::Constant(solution.coefficients.size(), infinity),
              Vector(count)};
  std::vector<std::ptrdiff_t> orders(count, 1);
  for (Index k = 0; k < count; ++k) sizes.values[k] = mean_size(values.col(k));
  for (Index e = 0; e < std::ssize(formulas.slopes()); ++e) {
    const auto& [k, by] = formulas.slopes()[e];
    if (by.kind() != Kind::field) continue;
    double term = mean_size(values.col(count + e)) *
                  solution.fields().scales[static_cast<Index>(index_of(layout.fields(), by.name()))];
    for (const char letter : by.axes()) term *= solution.fields().inputs[layout.letters.find(letter)].rate();
    sizes.residuals[k] = std::hypot(sizes.residuals[k], term);
    const auto in_time = std::ranges::count(by.axes(), 't');
    const auto order = in_time > 0 ? 100 * in_time : std::ssize(by.axes());
    if (order > orders[k]) std::tie(orders[k], sizes.leading[k]) = std::pair(order, 0);
    if (order == orders[k]) sizes.leading[k] = std::hypot(sizes.leading[k], term);
  }
  const equation::Expressions coefficients = layout.coefficients();
  for (Index e = 0; e < std::ssize(formulas.slopes()); ++e) {
    const auto& [k, by] = formulas.slopes()[e];
    if (by.kind() != Kind::coefficient) continue;
    double& least = sizes.coefficients[std::ranges::find(coefficients, by) - coefficients.begin()];
    if (const double change = sizes.residuals[k] / mean_size(values.col(count + e)); change > 0)
      least = std::min(least, change);
  }
  return sizes;
}

}  // namespace backsolve::pinn
