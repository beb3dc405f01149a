#include <backsolve/core/number.hpp>
#include <backsolve/inverse/admm.hpp>
#include <backsolve/inverse/fista.hpp>
#include <backsolve/inverse/imaging.hpp>
#include <backsolve/inverse/picture_model.hpp>
#include <backsolve/numeric/vector_math.hpp>
#include <backsolve/restore/picture_solver.hpp>
#include <backsolve/restore/prepared_picture.hpp>

namespace backsolve::restore {
namespace {

using inverse::Prior;

// Beside the picture's spread.
/// Data with less noise is treated as having this much: beyond, the solution only creeps.
constexpr double least_noise = 3e-4;
/// Rounded to single precision, HᵀH has eigenvalues near −1e-7, which a weaker prior does not hold in check.
constexpr double least_single_lambda = 2e-5;

template <class T>
ItemSolver make_solver(const Pictures& pictures, const Method& method);

template <class T>
class PictureSolver {
 public:
  PictureSolver(const Pictures& pictures, const Method& method)
      : pictures_(pictures),
        optics_(pictures_.optics),
        method_(method),
        prior_(*method.prior),
        forward_(inverse::imaging_operator<T>(optics_)),
        gaussian_(inverse::with_quick_frame(optics_),
                  prior_ == Prior::total_variation ? inverse::Derivative::gradient : inverse::Derivative::laplacian),
        f_(forward_.input_size()) {
    if (!is_pointwise(prior_))
      filters_.emplace(prior_, optics_.frame(), optics_.boundary == inverse::Boundary::periodic);
    if (!filters_ || method.solver != Solver::admm) return;
    admm_.emplace(forward_, *filters_, optics_.window());
    if (optics_.frame() != optics_.scene) gaussian_.prepare();
  }

  Outcome solve(std::size_t index, const Array& picture, std::span<const Array> results) {
    const Outcome found = picture_.prepare(picture, pictures_, gaussian_.unseen(), filters_.has_value());
    if (picture_.is_empty()) return empty_frame(results);
    const double scale = picture_.scale;
    inverse::PictureStatistics statistics = start(index);
    forward_.set_missing(picture_.missing_pixels);
    statistics.noise_floor = std::max(statistics.noise_floor, least_noise);
    Fit fit;
    fit.lambda = method_.lambda ? *method_.lambda / scale : automatic_lambda(statistics);
    if (std::is_same_v<T, float> && filters_ && fit.lambda < least_single_lambda && !method_.precision) {
      if (!in_double_) in_double_ = make_solver<double>(pictures_, method_);
      return in_double_(index, picture, results);
    }
    fit.summary = minimise(fit.lambda, statistics.noise_floor);
    if (!method_.lambda && filters_) keep_lone_spots(index, statistics, fit);
    fit.misfit = scale * std::sqrt(inverse::misfit<T>(forward_, f_, picture_.g) /
                                   static_cast<double>(picture_.g.size() - picture_.missing_pixels.size()));
    fit.lambda *= scale;
    const bool is_free = std::isinf(method_.bounds.low) && std::isinf(method_.bounds.high);
    const bool is_far_off = !(fit.misfit <= 2 * picture_.spread + 1e-3 * scale);
    if (is_free && is_far_off) fit.summary.termination = inverse::Termination::diverged;
    copy_window<T>(f_, optics_.frame().columns, optics_.window(), picture_.offset, scale, results[0]);
    if (!is_free) keep_bounds(results[0]);
    Outcome outcome = method_.outcome(fit);
    outcome.add(found);
    if (is_far_off && !is_free)
      outcome.doubts.emplace_back(
          "the picture lies far outside --bounds, which are in its own unit: counts, for a camera's file");
    if (statistics.sharper_than_blur && !method_.lambda) outcome.remarks.emplace_back(sharper_remark);
    return outcome;
  }

 private:
  /// Sets the first f. The Gaussian model gives the noise and the roughness where they are needed, and fills margins
  /// and gaps far sooner than the proximal methods would.
  inverse::PictureStatistics start(std::size_t index) {
    const bool starts_smooth = (admm_ && optics_.frame() != optics_.scene) || !picture_.missing_pixels.empty() ||
                               !optics_.shifts.empty() || optics_.decimation > 1;
    inverse::PictureStatistics statistics;
    if (starts_smooth || !method_.lambda || (!method_.iterations && !method_.tolerance)) {
      smooth_.resize(gaussian_.size());
      picture_.estimate(gaussian_, {}, Random(0, "noise level").child(index), smooth_);
      statistics = gaussian_.statistics();
    }
    if (!filters_) {
      std::ranges::fill(f_, 0);
    } else if (starts_smooth) {
      if (std::is_same_v<T, float>)
        gaussian_.set_weight(std::clamp(gaussian_.weight(), inverse::single_weights.low, inverse::single_weights.high));
      gaussian_.solve_mean(picture_.g, smooth_, {3 * statistics.noise_floor, 1e-5, 200});
      const Extent frame = optics_.frame();
      for (std::size_t y = 0; y < frame.rows; ++y)
        std::copy_n(&smooth_[y * gaussian_.prior().frame().columns], frame.columns, &f_[y * frame.columns]);
    } else {
      inverse::spread_over_frame<T>(optics_, picture_.g, f_);
    }
    return statistics;
  }

  /// A filter prior is a Laplace law on details of the size σ / √weight, whence λ ∝ σ·√weight; the factors did best on
  /// real thermal pictures. For l1, the threshold is twice the noise that reaches an entry through Hᵀ.
  [[nodiscard]] double automatic_lambda(const inverse::PictureStatistics& statistics) {
    if (prior_ == Prior::non_negative) return 0;
    if (column_norm_ == 0) {
      Buffer<T> column(forward_.output_size());
      const Extent frame = optics_.frame();
      const std::size_t centre = frame.rows / 2 * frame.columns + frame.columns / 2;
      forward_.whole().columns({&centre, 1}, column);
      column_norm_ = std::sqrt(numeric::dot(column, column));
    }
    if (!filters_) return 4 * statistics.noise_floor * column_norm_;
    const auto [factor, least] = prior_ == Prior::hessian
                                     ? std::pair(1.5, 0.3)
                                     : (prior_ == Prior::wavelet ? std::pair(4.5, 0.8) : std::pair(2.2, 1.1));
    // With little or no blur, a few strong edges make the weight far too small for all the rest.
    const double by_roughness = factor * std::sqrt(std::clamp(statistics.scales.weight, 0x1p-18, 0x1p12));
    return statistics.noise_floor * std::max(by_roughness, least * std::pow(column_norm_, 4));
  }

  inverse::Summary minimise(double lambda, double noise) {
    const Buffer<T>& g = picture_.g;
    if (method_.solver == Solver::working_set) {
      Method fixed = method_;
      fixed.lambda = lambda;
      return solve_sparse<T>(forward_, g, fixed, f_).summary;
    }
    const Interval bounds{(method_.bounds.low - picture_.offset) / picture_.scale,
                          (method_.bounds.high - picture_.offset) / picture_.scale};
    // The picture has a spread near 1. Steps far below its noise change nothing that is real.
    if (admm_)
      return admm_->solve(g, lambda, method_.stopping({1200, std::clamp(0.02 * noise, 1e-4, 1e-3), 520, noise}), f_,
                          bounds);
    inverse::FistaOptions<T> options{prior_,
                                     filters_ ? &*filters_ : nullptr,
                                     lambda,
                                     forward_.norm_squared(),
                                     method_.solver == Solver::fista,
                                     method_.stopping({50000, filters_ ? 2e-5 : std::clamp(1e-4 * noise, 1e-6, 1e-5)}),
                                     0,
                                     bounds};
    const bool regularised_by_stopping = lambda == 0 && !method_.iterations && !method_.tolerance;
    if (regularised_by_stopping)
      options.enough_misfit = square(noise) * static_cast<double>(g.size() - picture_.missing_pixels.size());
    return inverse::fista<T>(forward_, g, options, f_);
  }

  /// On a plain wall the automatic λ is so large that it can erase a small hot spot. If it has left a glaring residual,
  /// the picture is solved again with one that takes only some standard deviations of the noise off any peak.
  void keep_lone_spots(std::size_t index, inverse::PictureStatistics statistics, Fit& fit) {
    const double gentle = square(2 * std::max(1.0, 0.28 / column_norm_));  // 0.28 / norm is a Gaussian's width
    if (statistics.scales.weight <= gentle) return;
    Buffer<T> fitted(picture_.g.size());
    forward_.apply(f_, fitted);
    if (std::ranges::equal(fitted, picture_.g, [&](T a, T b) { return std::abs(a - b) < 7 * statistics.noise_floor; }))
      return;
    start(index);
    statistics.scales.weight = gentle;
    fit.lambda = automatic_lambda(statistics);
    fit.summary = minimise(fit.lambda, statistics.noise_floor);
  }

  /// Scaling back rounds, and can carry a value past its bound.
  void keep_bounds(const Array& scene) const {
    const auto clamp = [&]<class Stored>(std::span<Stored> values) {
      std::ranges::transform(values, values.begin(), inverse::Clamp<Stored>(method_.bounds));
    };
    scene.type() == Type::float32 ? clamp(scene.values<float>()) : clamp(scene.values<double>());
  }

  Pictures pictures_;
  const inverse::Optics& optics_;
  Method method_;
  Prior prior_;
  inverse::MaskedOperator<T> forward_;
  inverse::PictureModel<T> gaussian_;
  PreparedPicture<T> picture_;
  Buffer<T> f_;
  Buffer<T> smooth_;  // the Gaussian model's f
  std::optional<inverse::FilterPrior<T>> filters_;
  std::optional<inverse::Admm<T>> admm_;
  double column_norm_ = 0;
  ItemSolver in_double_;
};

template <class T>
ItemSolver make_solver(const Pictures& pictures, const Method& method) {
  return std::bind_front(&PictureSolver<T>::solve, std::make_shared<PictureSolver<T>>(pictures, method));
}

}  // namespace

ItemSolver picture_solver(const Pictures& pictures, const Method& method) {
  const Type type = method.precision == Precision::double_precision ? Type::float64 : Type::float32;
  const Extent scene = pictures.optics.scene;
  const double arrays = method.prior == Prior::wavelet ? 34 : 26;
  require_memory(arrays * static_cast<double>(element_size(type)) * static_cast<double>(scene.rows) *
                     static_cast<double>(scene.columns),
                 "deconvolving a picture of " + describe(scene.shape()));
  return type == Type::float32 ? make_solver<float>(pictures, method) : make_solver<double>(pictures, method);
}

}  // namespace backsolve::restore
