#include <backsolve/core/parallel.hpp>
#include <backsolve/inverse/edge_correction.hpp>
#include <backsolve/inverse/gaussian_model.hpp>

namespace backsolve::inverse {
namespace {

/// The blur and the detector's square as one kernel, turned so that it weighs f from the top left corner on.
Matrix footprint(const Optics& optics) {
  const Psf psf = optics.kernel();
  const auto side = static_cast<Index>(optics.decimation);
  const Matrix blur =
      Eigen::Map<const Matrix>(psf.values.data(), psf.extent.columns, psf.extent.rows).transpose().reverse();
  Matrix both = Matrix::Zero(blur.rows() + side - 1, blur.cols() + side - 1);
  for (Index k = 0; k < side * side; ++k)
    both.block(k / side, k % side, blur.rows(), blur.cols()) += blur / static_cast<double>(side * side);
  return both;
}

/// The convolution with these taps from the centre outwards, on lines that are mirrored before the first.
Matrix mirrored_convolution(const Vector& taps, Index depth) {
  const auto tap = [&](Index lag) { return lag < taps.size() ? taps[lag] : 0.0; };
  return Matrix::NullaryExpr(depth, depth, [&](Index i, Index j) { return tap(std::abs(i - j)) + tap(i + j + 1); });
}

Vector prior_taps(Derivative derivative, double omega) {
  const double centre = 4 - 2 * std::cos(omega);
  if (derivative == Derivative::identity) return Vector::Ones(1);
  return derivative == Derivative::gradient ? as_vector({centre, -1}) : as_vector({square(centre) + 2, -2 * centre, 1});
}

}  // namespace

template <class T>
EdgeCorrection<T>::EdgeCorrection(const Optics& optics, Derivative derivative)
    : derivative_(derivative),
      density_(static_cast<double>(optics.views()) / static_cast<double>(square(optics.decimation))) {
  const Extent frame = optics.frame();
  const auto add_pair = [&](const Matrix& kernel, Index lines, Index length, Index pixels, Index inwards, Index along) {
    const Index beyond = lines - (pixels - 1) * static_cast<Index>(optics.decimation) - kernel.rows();
    for (const bool far : {false, true}) {
      const Index unseen = far ? beyond : 0;
      if (kernel.rows() + unseen == 1) continue;
      const Index overlap = 6;
      const Index depth = std::min(unseen + kernel.rows() + overlap, lines);
      const Buffer<T> strip(round_up(depth, 2) * length);
      edges_.push_back({far ? Matrix(kernel.colwise().reverse()) : kernel, unseen, depth, length,
                        far ? (lines - 1) * inwards : 0, far ? -inwards : inwards, along,
                        numeric::CosinePair<T>(length), strip, strip});
    }
  };
  const Matrix kernel = footprint(optics);
  add_pair(kernel, frame.rows, frame.columns, optics.picture().rows, frame.columns, 1);
  add_pair(kernel.transpose(), frame.columns, frame.rows, optics.picture().columns, 1, frame.columns);
}

template <class T>
auto EdgeCorrection<T>::bands_of(const Edge& edge, double weight) const -> std::vector<Band> {
  const Index taps = edge.kernel.rows();
  const double spacing = pi / static_cast<double>(edge.length);
  std::vector<Band> bands;
  for (Index first = 0, count = 0; first < edge.length; first += count) {
    const double width = std::max(2.5 / static_cast<double>(edge.depth), 0.05 * spacing * static_cast<double>(first));
    count = std::clamp<Index>(std::lround(width / spacing), 1, edge.length - first);
    const double omega = spacing * (static_cast<double>(2 * first + count - 1) / 2);
    const Vector angles = Vector::LinSpaced(edge.kernel.cols(), 0, omega * static_cast<double>(edge.kernel.cols() - 1));
    Matrix wave(taps, 2);
    wave << edge.kernel * angles.array().cos().matrix(), edge.kernel * angles.array().sin().matrix();
    const Matrix pixel = density_ * wave * wave.transpose();  // one line's part of HᵀH
    const Vector smoothness = weight * prior_taps(derivative_, omega);
    if (wave.rowwise().norm().sum() < std::sqrt(0.1 * (2 * smoothness.sum() - smoothness[0]) / density_)) continue;

    const Matrix prior = mirrored_convolution(smoothness, edge.depth);
    const Vector correlation = Vector::NullaryExpr(taps, [&](Index lag) { return pixel.diagonal(lag).sum(); });
    Matrix seen = prior;
    for (Index line = edge.unseen; line < edge.depth; ++line) {
      const Index inside = std::min(taps, edge.depth - line);
      seen.block(line, line, inside, inside) += pixel.topLeftCorner(inside, inside);
    }
    // With A v = μ A₀v, the difference of the inverses is Σ (1/μ − 1) v vᵀ.
    const auto basis = numeric::common_basis(seen, prior + mirrored_convolution(correlation, edge.depth));
    const Index rank = basis ? (basis->shares.array() < 0.85).count() : 0;
    if (rank == 0) continue;
    const Vector sizes = (basis->shares.head(rank).cwiseMax(1e-14).cwiseInverse().array() - 1) /
                         (2.0 * static_cast<double>(edge.length));
    bands.push_back(
        {first, count, (basis->vectors.leftCols(rank) * sizes.cwiseSqrt().asDiagonal()).template cast<T>()});
  }
  return bands;
}

template <class T>
void EdgeCorrection<T>::set_weight(double weight) {
  step_ = std::lround(2 * std::log2(weight));
  if (by_weight_.contains(step_)) return;
  std::vector<std::vector<Band>>& bands = by_weight_[step_];
  bands.resize(edges_.size());
  parallel_tasks(edges_.size(),
                 [&](std::size_t e) { bands[e] = bands_of(edges_[e], std::exp2(static_cast<double>(step_) / 2)); });
}

template <class T>
void EdgeCorrection<T>::borrow(const EdgeCorrection& larger) {
  step_ = larger.step_;
  std::vector<std::vector<Band>>& bands = by_weight_[step_] = larger.by_weight_.at(step_);
  for (std::size_t e = 0; e < edges_.size(); ++e) {
    const Index own = edges_[e].length;
    const Index theirs = larger.edges_[e].length;
    const auto first_from = [=](Index frequency) { return (frequency * own + theirs - 1) / theirs; };
    for (Band& band : bands[e]) {
      band = {first_from(band.first), first_from(band.first + band.count) - first_from(band.first),
              band.root * std::sqrt(static_cast<T>(theirs) / static_cast<T>(own))};
    }
    std::erase_if(bands[e], [](const Band& band) { return band.count == 0; });
  }
}

template <class T>
template <class Prepare, class Amplitudes>
void EdgeCorrection<T>::add_strips(const Prepare& prepare, const Amplitudes& amplitudes, std::span<T> z) const {
  parallel_ranges(edges_.size(), z.size() > element_grain ? 1 : 4, [&](Range range) {
    for (std::size_t e = range.begin; e < range.end; ++e) {
      const Edge& edge = edges_[e];
      prepare(edge);
      Eigen::Map<Block> changed(edge.lines.data(), edge.length, edge.depth);
      std::ranges::fill(edge.lines, 0);
      for (const Band& band : by_weight_.at(step_)[e])
        changed.middleRows(band.first, band.count).noalias() = amplitudes(e, band) * band.root.transpose();
      for (Index line = 0; line < edge.depth; line += 2)
        edge.transform.backward(&edge.lines[line * edge.length], &edge.lines[(line + 1) * edge.length]);
    }
  });
  for (const Edge& edge : edges_) {
    for (Index line = 0; line < edge.depth; ++line) {
      T* target = &z[edge.corner + line * edge.inwards];
      const T* source = &edge.lines[line * edge.length];
      for (Index i = 0; i < edge.length; ++i) target[i * edge.along] += source[i];
    }
  }
}

template <class T>
void EdgeCorrection<T>::add(std::span<const T> r, std::span<T> z) const {
  const auto analyse = [&](const Edge& edge) {
    const auto start = [&](Index line) { return &r[edge.corner + std::min(line, edge.depth - 1) * edge.inwards]; };
    for (Index line = 0; line < edge.depth; line += 2)
      edge.transform.forward(start(line), start(line + 1), edge.along, &edge.spectra[line * edge.length],
                             &edge.spectra[(line + 1) * edge.length]);
  };
  const auto project = [&](std::size_t e, const Band& band) -> Block {
    const Eigen::Map<const Block> spectra(edges_[e].spectra.data(), edges_[e].length, edges_[e].depth);
    return spectra.middleRows(band.first, band.count) * band.root;
  };
  add_strips(analyse, project, z);
}

template <class T>
void EdgeCorrection<T>::add_draw(const Random& random, std::span<T> z) const {
  const auto draw = [&](std::size_t e, const Band& band) {
    Block noise(band.count, band.root.cols());
    fill_normal<T>(random.child(e).child(band.first), {noise.data(), static_cast<std::size_t>(noise.size())});
    if (band.first == 0) noise.row(0) *= std::numbers::sqrt2_v<T>;  // the transform weighs the constant by half
    return noise;
  };
  add_strips([](const Edge& /*edge*/) {}, draw, z);
}

template class EdgeCorrection<float>;
template class EdgeCorrection<double>;

}  // namespace backsolve::inverse
