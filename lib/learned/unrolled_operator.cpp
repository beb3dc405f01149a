#include <backsolve/inverse/dense_operator.hpp>
#include <backsolve/inverse/imaging.hpp>
#include <backsolve/inverse/picture_model.hpp>
#include <backsolve/learned/singular.hpp>
#include <backsolve/learned/unrolled_operator.hpp>

namespace backsolve::learned {

using nn::Layout;

struct UnrolledOperator::Imaging {
  inverse::Optics optics;
  inverse::OperatorPointer<float> forward = inverse::imaging_operator<float>(optics);
};

UnrolledOperator::UnrolledOperator(nn::Pass& pass, const Network& network, const Tensor& g, bool in_waves)
    : pass_(pass), problem_(network.problem), matrix_(problem_.matrix), data_(g) {
  if (problem_.has_matrix()) {
    unknowns_ = Layout::vectors(g.layout().items, matrix_.layout().channels);
    if (!in_waves) return;
    const auto& singular = network.starting.singular;
    power_ = pass.fixed("power", [&] {  // Waves in which f is far below the noise would only cost time.
      const Starting& f = network.starting;
      const Vector& all = singular().power;
      const double least = 0.01 * square(problem_.noise) / (f.density * (f.variance + square(f.mean)));
      return as_tensor(all.tail(std::max<Index>(1, (all.array() > least).count())).transpose());
    });
    const std::size_t rank = power_.size();
    power_ = power_.reshaped(Layout::vectors(1, rank));
    data_ = product(g, pass.weight("rotation", Layout::matrix(g.layout().channels, rank), 0,
                                   [&] { return as_tensor(singular().rotation.rightCols(rank)); }));
    matrix_ = pass.weight("rotated", Layout::matrix(rank, unknowns_.channels), 0,
                          [&] { return as_tensor(singular().rotated.bottomRows(rank)); });
    return;
  }
  const Extent picture = g.layout().extent;
  imaging_ = &pass.kept("imaging " + describe(picture.shape()), [&] {
    const inverse::Optics optics{problem_.optics.psf, problem_.optics.boundary, 1, picture};
    return std::make_shared<Imaging>(Imaging{in_waves ? inverse::with_quick_frame(optics) : optics});
  });
  unknowns_ = {g.layout().items, imaging_->optics.frame()};
  if (!in_waves) return;
  power_ = pass.kept("power " + describe(picture.shape()), [&] {
    const numeric::SpectralFilter<float>& filter = wave_filter(pass, problem_, unknowns_.extent);
    const Buffer<float> power = inverse::power_response(*imaging_->forward, filter.frequencies(), filter.basis());
    return std::make_shared<Tensor>(Layout::vectors(1, power.size()), Array::of(power));
  });
}

Tensor UnrolledOperator::result(const Tensor& f) const {
  return imaging_ != nullptr ? crop(f, imaging_->optics.window()) : f;
}

Tensor UnrolledOperator::safe_step() const {
  return pass_.weight("safe_step", {}, 0, [&] {
    if (imaging_ != nullptr) return nn::number(1 / imaging_->forward->norm_squared());
    const Array values = Array::of(matrix_.values(), {matrix_.layout().pixels(), matrix_.layout().channels});
    return nn::number(1 / inverse::DenseOperator<float>(values).norm_squared());
  });
}

Tensor UnrolledOperator::apply(const Tensor& f) const {
  return imaging_ != nullptr ? through(*imaging_->forward, f) : product(f, matrix_, true);
}

Tensor UnrolledOperator::adjoint(const Tensor& residual) const {
  return imaging_ != nullptr ? through_adjoint(*imaging_->forward, residual) : product(residual, matrix_);
}

double UnrolledOperator::seen_share() const {
  return imaging_ != nullptr ? 1 : static_cast<double>(power_.size()) / static_cast<double>(unknowns_.channels);
}

Tensor UnrolledOperator::correction(const Tensor& residual, const Tensor& gains) const {
  if (imaging_ == nullptr) return adjoint(residual * gains);
  return scale_waves(adjoint(residual), gains, wave_filter(pass_, problem_, unknowns_.extent));
}

Tensor UnrolledOperator::own_shares(const Tensor& gains) const {
  if (imaging_ != nullptr) return item_means(gains * power_);
  return product(gains, pass_.kept("squares", [&] { return std::make_shared<Tensor>(matrix_ * matrix_); }));
}

}  // namespace backsolve::learned
