#pragma once

#include <backsolve/core/random.hpp>
#include <backsolve/inverse/roughness.hpp>
#include <backsolve/numeric/paired_transforms.hpp>

#include <Eigen/Core>

#include <map>

namespace backsolve::inverse {

/// What an unknown boundary adds to the inverse of A = HᵀH + λ DᵀD.
///
/// The cosine transform inverts A₀, in which the margins are observed too. That leaves A₀⁻¹A with eigenvalues down to
/// 1e-8, and conjugate gradients with hundreds of iterations. But along an edge the cosine transform still holds, so in
/// a strip there each frequency has its own small A and A₀. This adds A⁻¹ − A₀⁻¹ of each, which has a low rank. Only
/// the corners remain inexact.
template <class T>
class EdgeCorrection {
 public:
  EdgeCorrection(const Optics& optics, Derivative derivative);

  /// Weights within half an octave share their matrices.
  void set_weight(double weight);
  /// Takes the matrices, and the weight, of the same optics on a larger scene.
  void borrow(const EdgeCorrection& larger);
  /// z += C r.
  void add(std::span<const T> r, std::span<T> z) const;
  /// z += N(0, C).
  void add_draw(const Random& random, std::span<T> z) const;

 private:
  using Block = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic>;

  /// Neighbouring frequencies, which share the root R of C = R Rᵀ.
  struct Band {
    Eigen::Index first;
    Eigen::Index count;
    Block root;
  };

  struct Edge {
    Eigen::MatrixXd kernel;  // (inwards, along): what one pixel takes from f
    Eigen::Index unseen;     // lines before the outermost pixel's kernel begins
    Eigen::Index depth;
    Eigen::Index length;
    std::ptrdiff_t corner;  // the position in f of the strip's first point, and the steps from there
    std::ptrdiff_t inwards;
    std::ptrdiff_t along;
    numeric::CosinePair<T> transform;
    mutable Buffer<T> lines;  // (depth, length)
    mutable Buffer<T> spectra;
  };

  [[nodiscard]] std::vector<Band> bands_of(const Edge& edge, double weight) const;
  /// Adds to z the strips whose spectra are `amplitudes(edge, band)` times the band's root.
  template <class Prepare, class Amplitudes>
  void add_strips(const Prepare& prepare, const Amplitudes& amplitudes, std::span<T> z) const;

  Derivative derivative_;
  double density_;  // pixels for each point of f
  std::vector<Edge> edges_;
  std::map<long, std::vector<std::vector<Band>>> by_weight_;
  long step_ = 0;  // the key of the present weight
};

}  // namespace backsolve::inverse
