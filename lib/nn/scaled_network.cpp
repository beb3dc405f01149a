#include <backsolve/nn/scaled_network.hpp>

#include <span>

namespace backsolve::nn {
namespace {

Index feature_count(std::span<const InputRange> inputs) {
  return std::ssize(inputs) + std::ranges::count(inputs, true, &InputRange::periodic);
}

std::vector<Index> all_widths(Index features, std::vector<Index> hidden, Index outputs) {
  hidden.insert(hidden.begin(), features);
  hidden.push_back(outputs);
  return hidden;
}

}  // namespace

double InputRange::share_of(double value) const {
  if (!is_logarithmic()) return (value - low) / width();
  return std::log((value - origin) / (low - origin)) / std::log1p(width() / (low - origin));
}

double InputRange::value_at(double share) const {
  if (!is_logarithmic()) return std::lerp(low, high, share);
  return low + (low - origin) * std::expm1(share * std::log1p(width() / (low - origin)));
}

double InputRange::stretch_at(double value) const {
  return is_logarithmic() ? (value - origin) * std::log1p(width() / (low - origin)) / width() : 1;
}

ScaledNetwork::ScaledNetwork(std::vector<InputRange> input_ranges, std::vector<Index> hidden, Index outputs)
    : inputs(std::move(input_ranges)),
      offsets(Vector::Zero(outputs)),
      scales(Vector::Ones(outputs)),
      layers(all_widths(feature_count(inputs), std::move(hidden), outputs)) {}

void ScaledNetwork::randomise(Random& random) {
  layers.initialise(random);
  layers.layer(layers.layers() - 1, layers.weights) *= 0.3;
  auto first = layers.layer(0, layers.weights);
  const Index features = first.rows() - 1;
  const double sharpness =
      0.35 * std::pow(std::min<Index>(first.cols(), 40), 1 / static_cast<double>(inputs.size())) / std::sqrt(features);
  for (Index unit = 0; unit < first.cols(); ++unit) {
    for (Index i = 0; i < features; ++i) {
      first(i, unit) = sharpness * random.normal();
      first(features, unit) -= first(i, unit) * random.uniform(-1, 1);
    }
  }
}

void ScaledNetwork::widen(Index width, Random& random) {
  ScaledNetwork blank(inputs, std::vector(hidden().size(), width), offsets.size());
  blank.randomise(random);
  Perceptron& wider = blank.layers;
  for (std::size_t i = 0; i < layers.layers(); ++i) {
    const auto old = layers.layer(i);
    auto grown = wider.layer(i, wider.weights);
    grown.leftCols(old.cols()).setZero();
    grown.topLeftCorner(old.rows() - 1, old.cols()) = old.topRows(old.rows() - 1);
    grown.bottomLeftCorner(1, old.cols()) = old.bottomRows(1);
  }
  layers = wider;
}

void ScaledNetwork::remap(std::size_t input, const Interval& range) {
  InputRange& own = inputs[input];
  auto first = layers.layer(0, layers.weights);
  auto row = first.row(feature_count(std::span(inputs).first(input)));
  const Interval shares{own.share_of(range.low), own.share_of(range.high)};
  first.bottomRows(1) += row * (shares.low + shares.high - 1);
  row *= shares.width();
  static_cast<Interval&>(own) = range;
}

}  // namespace backsolve::nn
