#include <backsolve/core/error.hpp>
#include <backsolve/core/number.hpp>
#include <backsolve/core/text.hpp>
#include <backsolve/nn/perceptron.hpp>

namespace backsolve::nn {

using numeric::view;

Perceptron::Perceptron(std::vector<Index> widths) : widths_(std::move(widths)), starts_{0} {
  for (std::size_t i = 0; i < layers(); ++i) starts_.push_back(starts_[i] + (widths_[i] + 1) * widths_[i + 1]);
  weights.setZero(starts_.back());
}

Eigen::Map<Matrix> Perceptron::layer(std::size_t index, Vector& all) const {
  return {all.data() + starts_[index], widths_[index] + 1, widths_[index + 1]};
}

Eigen::Map<const Matrix> Perceptron::layer(std::size_t index) const {
  return {weights.data() + starts_[index], widths_[index] + 1, widths_[index + 1]};
}

void Perceptron::initialise(Random& random) {
  for (std::size_t i = 0; i < layers(); ++i) {
    auto own = layer(i, weights);
    const double spread = std::sqrt(2.0 / static_cast<double>(widths_[i] + widths_[i + 1]));
    for (double& weight : own.reshaped()) weight = spread * random.normal();
    own.bottomRows(1).setZero();
  }
}

Perceptron::Activations Perceptron::forward(const Matrix& points) const {
  Activations values{points};
  for (std::size_t i = 0; i < layers(); ++i) {
    Matrix next = numeric::product(view(values.back()), view(layer(i).topRows(widths_[i])));
    next.rowwise() += layer(i).row(widths_[i]);
    if (i + 1 < layers()) next = next.array().tanh();
    values.push_back(std::move(next));
  }
  return values;
}

Perceptron::Slopes Perceptron::backward(const Activations& activations, Matrix by_outputs) const {
  Slopes slopes{Vector(weights.size()), std::move(by_outputs)};
  for (std::size_t i = layers(); i-- > 0;) {
    auto own = layer(i, slopes.weights);
    numeric::multiply(view(activations[i]).transposed(), view(slopes.points), view(own.topRows(widths_[i])));
    own.row(widths_[i]) = slopes.points.colwise().sum();
    slopes.points = numeric::product(view(slopes.points), view(layer(i).topRows(widths_[i])).transposed());
    if (i > 0) slopes.points.array() *= 1 - activations[i].array().square();
  }
  return slopes;
}

std::vector<Index> parse_widths(const std::string& text) {
  std::vector<Index> widths;
  for (const std::string& word : split(text, ','))
    widths.push_back(static_cast<Index>(std::min<std::size_t>(parse_count(word), 1025)));
  if (widths.size() > 16 || std::ranges::max(widths) > 1024) fail("a network has up to 16 hidden layers of 1024 units");
  return widths;
}

}  // namespace backsolve::nn
