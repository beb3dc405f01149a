#include <backsolve/inverse/bad_pixels.hpp>
#include <backsolve/inverse/detector.hpp>
#include <backsolve/inverse/edge_correction.hpp>
#include <backsolve/inverse/hole_correction.hpp>
#include <backsolve/inverse/imaging.hpp>
#include <backsolve/inverse/picture_model.hpp>
#include <backsolve/inverse/picture_variance.hpp>
#include <backsolve/inverse/variational.hpp>
#include <backsolve/numeric/vector_math.hpp>

namespace backsolve::inverse {

Optics with_quick_frame(Optics optics) {
  optics.spare = {};
  const Extent frame = optics.frame();
  if (optics.boundary != Boundary::unknown || frame.size() <= most_dense_unknowns) return optics;
  const auto spare = [](std::size_t length, std::size_t scene) {
    return length > scene ? numeric::smooth_fft_size(length) - length : 0;
  };
  optics.spare = {spare(frame.rows, optics.scene.rows), spare(frame.columns, optics.scene.columns)};
  return optics;
}

template <class T>
struct PictureModel<T>::Inverse {
  explicit Inverse(const PictureModel& model)
      : filter(model.prior().frame(), model.prior().frame(),
               model.prior().periodic() ? numeric::Basis::fourier : numeric::Basis::cosine),
        data_power(power_response(model.forward(), filter.frequencies(), filter.basis())),
        prior_power(data_power.size()),
        gains(data_power.size()) {
    model.prior().add_power_response(filter.frequencies(), prior_power);
    if (model.optics().boundary == Boundary::unknown) edges.emplace(model.optics(), model.prior().derivative());
  }

  numeric::SpectralFilter<T> filter;
  Buffer<T> data_power;
  Buffer<T> prior_power;
  Buffer<T> gains;
  std::optional<EdgeCorrection<T>> edges;
  std::optional<HoleCorrection<T>> holes;
};

template <class T>
PictureModel<T>::PictureModel(const Optics& optics, Derivative derivative)
    : GaussianModel<T>(imaging_operator<T>(optics), derivative, optics.frame(), optics.boundary == Boundary::periodic),
      optics_(optics),
      unseen_(unseen_pixels(optics)) {}

template <class T>
PictureModel<T>::~PictureModel() = default;

template <class T>
void PictureModel<T>::set_missing(const Indices& pixels) {
  Indices seen;
  std::ranges::set_difference(pixels, unseen_, std::back_inserter(seen));
  if (seen == this->forward().missing_rows()) return;
  this->set_missing_rows(std::move(seen));
  if (inverse_) inverse_->holes.reset();
  adapted_ = false;
  last_variances_.weight = 0;
}

template <class T>
auto PictureModel<T>::inverse() const -> Inverse& {
  if (!inverse_) inverse_ = std::make_unique<Inverse>(*this);
  Inverse& parts = *inverse_;
  if (std::exchange(adapted_, true)) return parts;
  numeric::for_each_element(
      parts.gains.size(),
      [gain = parts.gains.data(), data = parts.data_power.data(), prior = parts.prior_power.data(),
       weight = static_cast<T>(this->weight())](std::size_t i) { gain[i] = 1 / (data[i] + weight * prior[i]); });
  if (parts.edges) parts.edges->set_weight(this->weight());
  if (!parts.holes && !this->forward().missing_rows().empty())
    parts.holes.emplace(this->forward(), this->prior(), optics_.window());
  if (parts.holes) parts.holes->set_weight(this->weight());
  return parts;
}

template <class T>
void PictureModel<T>::prepare() {
  parallel_ranges(2, 1, [this](Range tasks) {
    if (tasks.begin == 0) analyser_.emplace(optics_, this->prior().derivative());
    if (tasks.end == 2) inverse_ = std::make_unique<Inverse>(*this);
  });
}

template <class T>
std::unique_ptr<PictureModel<T>> PictureModel<T>::miniature(Extent scene) const {
  Optics smaller = optics_;
  smaller.scene = scene;
  auto model = std::make_unique<PictureModel>(smaller, this->prior().derivative());
  model->set_weight(this->weight());
  model->inverse_ = std::make_unique<Inverse>(*model);
  if (inverse().edges) model->inverse_->edges->borrow(*inverse().edges);
  return model;
}

template <class T>
void PictureModel<T>::precondition(std::span<const T> r, std::span<T> z) const {
  const Inverse& parts = inverse();
  parts.filter.apply(parts.gains, r, z);
  if (parts.edges) parts.edges->add(r, z);
  if (parts.holes) parts.holes->add(r, z);
}

template <class T>
void PictureModel<T>::draw_preconditioned(const Random& random, std::span<T> z) const {
  const Inverse& parts = inverse();
  Buffer<T> roots(parts.gains.size());
  numeric::for_each_element(
      roots.size(), [root = roots.data(), gain = parts.gains.data()](std::size_t i) { root[i] = std::sqrt(gain[i]); });
  Buffer<T> noise(z.size());
  fill_normal<T>(random.child(0), noise);
  parts.filter.apply(roots, noise, z);
  if (parts.edges) parts.edges->add_draw(random.child(1), z);
  if (parts.holes) parts.holes->add_draw(random.child(2), z);
}

template <class T>
Scales PictureModel<T>::estimate(std::span<const T> g, const KnownScales& known, const Random& random, std::span<T> f) {
  if (!analyser_) analyser_.emplace(optics_, this->prior().derivative());
  const Extent picture = optics_.picture();
  const Indices& lost = this->forward().missing_rows();
  const auto analyse = [&](std::span<const T> values) {
    statistics_ = analyser_->analyse(values, known);
    this->set_weight(statistics_.scales.weight);
  };
  if (lost.empty() && optics_.shifts.empty()) {
    analyse(g);
    spread_over_frame(optics_, g, f);
    return statistics_.scales;
  }
  // The spectrum needs a whole picture. Gaps are first filled from their neighbours, and then by the model.
  Buffer<T> filled(g.begin(), g.begin() + picture.size());
  Indices gaps;
  std::ranges::merge(lost, unseen_, std::back_inserter(gaps));
  std::erase_if(gaps, [&](std::size_t pixel) { return pixel >= picture.size(); });
  fill_from_neighbours<T>(picture, gaps, filled);
  analyse(filled);
  spread_over_frame<T>(optics_, filled, f);
  if (!optics_.shifts.empty() || 10 * lost.size() > picture.size()) {
    const Scales start = statistics_.scales;
    statistics_.scales = settle_scales<T>(*this, g, known, start, random, f);
    if (!known.noise && optics_.shifts.empty() && statistics_.scales.noise < least_noise_share * start.noise)
      statistics_.scales = settle_scales<T>(*this, g, {start.noise, known.prior}, start, random, f);
    statistics_.noise_floor = statistics_.scales.noise;
    return statistics_.scales;
  }
  Buffer<T> predicted(g.size());
  std::vector<double> noise(gaps.size());
  random.fill_normal(0, noise);
  for (int round = 0; round < 2 && !known.complete(); ++round) {
    this->solve_mean(g, f, {3 * statistics_.scales.noise, 1e-4});
    this->forward().whole().apply(f, predicted);
    for (std::size_t k = 0; k < gaps.size(); ++k)
      filled[gaps[k]] = predicted[gaps[k]] + static_cast<T>(statistics_.scales.noise * noise[k]);
    analyse(filled);
  }
  return statistics_.scales;
}

template <class T>
std::size_t PictureModel<T>::reach() const {
  const Inverse& parts = inverse();
  // The share of the frequencies that the data determine.
  const double share = numeric::dot(parts.gains, parts.data_power) / static_cast<double>(parts.gains.size());
  const double spacing = optics_.scene.rows == 1 ? 1 / share : 1 / std::sqrt(share);
  const Extent kernel = optics_.kernel().extent;
  return static_cast<std::size_t>(std::min(3 * spacing, 1e6)) + std::max(kernel.rows, kernel.columns) / 2 +
         optics_.decimation;
}

template <class T>
Exactness PictureModel<T>::find_variances(const Random& random, std::span<T> diagonal) {
  const bool is_whole = this->forward().missing_rows().empty();
  const bool is_mirrored = optics_.frame() == optics_.scene && optics_.kernel().is_symmetric();
  if (is_whole && optics_.decimation == 1 && optics_.shifts.empty() && (is_mirrored || this->prior().periodic())) {
    filter_variances<T>(inverse().filter, inverse().gains, optics_.scene, diagonal);
    return Exactness::exact;
  }
  if (this->size() <= most_dense_unknowns && std::is_same_v<T, double>) {
    this->dense_variances(diagonal);
    return Exactness::exact;
  }
  if (is_whole) {
    probe_variances(*this, diagonal);
    return Exactness::probed;
  }
  if (!whole_) whole_ = std::make_unique<PictureModel>(optics_, this->prior().derivative());
  whole_->set_weight(this->weight());
  whole_->variances(random, diagonal);
  return add_missing_variances<T>(*this, *whole_, random, diagonal);
}

template <class T>
Exactness PictureModel<T>::variances(const Random& random, std::span<T> diagonal) {
  auto& [weight, exactness, values] = last_variances_;
  values.resize(diagonal.size());
  if (std::exchange(weight, this->weight()) != this->weight()) exactness = find_variances(random, values);
  std::ranges::copy(values, diagonal.begin());
  return exactness;
}

template class PictureModel<float>;
template class PictureModel<double>;

}  // namespace backsolve::inverse
