#pragma once

#include <backsolve/gp/search.hpp>
#include <backsolve/nn/perceptron.hpp>

namespace backsolve::gp {

inline std::size_t feature_count(const Layout& layout) { return layout.inputs.size() == 1 ? 1 : 2; }

/// A network of the standardised inputs. The kernels see its outputs beside the inputs themselves, so the warp needs to
/// learn only what a smooth process cannot: where the jumps and kinks are.
struct Warp {
  nn::Perceptron network;
  Vector centres;
  Vector rates;  ///< One over each input's spread, or zero.

  [[nodiscard]] Matrix standardised(const Matrix& points) const {
    return (points.rowwise() - centres.transpose()) * rates.asDiagonal();
  }
  /// The points, and then the features.
  [[nodiscard]] Matrix operator()(const Matrix& points) const;
  [[nodiscard]] Data operator()(Data data) const;
  /// (points, features): their slopes along one input.
  [[nodiscard]] Matrix slopes(const Matrix& points, Index input) const;
};

/// The cost of a model on warped data, as a function of its free parameters followed by the network's weights.
class DeepCost {
 public:
  DeepCost(Model start, Warp start_warp, const Data& data, double jitter);

  [[nodiscard]] Vector start() const;
  numeric::Expansion operator()(const Vector& x, double needed);

  Model model;
  Warp warp;
  FreeParameters free;

 private:
  Data data_;
  Matrix inputs_;
  Likelihood likelihood_;
};

struct DeepFit {
  Trained trained;
  Warp warp;
};

/// Trains a network with these hidden layers together with the kernels, from several starts, and keeps the best.
/// Without any, it tries one layer of several widths.
DeepFit fit_deep(Layout layout, const Data& data, const std::vector<Index>& hidden, const SearchOptions& options,
                 Report& report);

}  // namespace backsolve::gp
