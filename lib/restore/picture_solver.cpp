#include <backsolve/core/number.hpp>
#include <backsolve/inverse/admm.hpp>
#include <backsolve/inverse/fista.hpp>
#include <backsolve/inverse/imaging.hpp>
#include <backsolve/inverse/picture_statistics.hpp>
#include <backsolve/numeric/vector_math.hpp>
#include <backsolve/restore/picture_solver.hpp>

namespace backsolve::restore {
namespace {

using inverse::Prior;

// Beside the picture's spread.
/// Data with less noise is treated as having this much: beyond, the solution only creeps.
constexpr double least_noise = 3e-4;
/// Rounded to single precision, HᵀH has eigenvalues near −1e-7, which a weaker prior does not hold in check.
constexpr double least_single_lambda = 2e-5;

template <class T>
ItemSolver make_solver(const inverse::Optics& optics, const Method& method);

template <class T>
class PictureSolver {
 public:
  PictureSolver(const inverse::Optics& optics, const Method& method)
      : optics_(optics),
        method_(method),
        prior_(method.prior.value_or(Prior::hessian)),
        forward_(inverse::imaging_operator<T>(optics)),
        frame_{forward_->input_shape()[0], forward_->input_shape()[1]},
        top_((frame_.rows - optics.scene.rows) / 2),
        left_((frame_.columns - optics.scene.columns) / 2),
        f_(frame_.size()) {
    if (!is_pointwise(prior_)) filters_.emplace(prior_, frame_, optics.boundary == inverse::Boundary::periodic);
    if (filters_ && method.solver == Solver::admm)
      admm_.emplace(*forward_, *filters_, numeric::Window{optics.scene, top_, left_});
    if (!method.lambda || (!method.iterations && !method.tolerance)) analyser_.emplace(*forward_, optics);
  }

  Outcome solve(std::size_t index, const Array& picture, const Array& scene) {
    // Blur keeps constants and the filter priors ignore them, so the mean is set aside, to spare the precision.
    const std::vector<double> values = picture.numbers();
    const auto count = static_cast<double>(values.size());
    const double offset =
        filters_ ? numeric::sum_of(values.size(), [&](std::size_t i) { return values[i]; }) / count : 0;
    const double spread =
        std::sqrt(numeric::sum_of(values.size(), [&](std::size_t i) { return square(values[i] - offset); }) / count);
    const double scale = spread > 0 ? std::exp2(std::round(std::log2(spread))) : 1;
    Buffer<T> g(values.size());
    std::ranges::transform(values, g.begin(), [=](double value) { return static_cast<T>((value - offset) / scale); });

    inverse::PictureStatistics statistics = analyser_ ? analyser_->analyse(g) : inverse::PictureStatistics{};
    statistics.noise = std::max(statistics.noise, least_noise);
    Outcome outcome;
    outcome.lambda = method_.lambda ? *method_.lambda / scale : automatic_lambda(statistics);
    if (std::is_same_v<T, float> && filters_ && outcome.lambda < least_single_lambda && !method_.precision) {
      if (!in_double_) in_double_ = make_solver<double>(optics_, method_);
      return in_double_(index, picture, scene);
    }
    outcome.sharper_than_blur = statistics.sharper_than_blur && !method_.lambda;
    outcome.summary = minimise(g, outcome.lambda, statistics.noise);
    outcome.misfit = scale * std::sqrt(inverse::misfit<T>(*forward_, f_, g) / count);
    outcome.lambda *= scale;
    if (!(outcome.misfit <= 2 * spread + 1e-3 * scale)) outcome.summary.termination = inverse::Termination::diverged;

    if (scene.type() == Type::float32) {
      copy_scene(offset, scale, scene.values<float>().data());
    } else {
      copy_scene(offset, scale, scene.values<double>().data());
    }
    return outcome;
  }

 private:
  template <class Stored>
  void copy_scene(double offset, double scale, Stored* out) const {
    for (std::size_t y = 0; y < optics_.scene.rows; ++y) {
      const T* row = &f_[(top_ + y) * frame_.columns + left_];
      for (std::size_t x = 0; x < optics_.scene.columns; ++x) *out++ = static_cast<Stored>(offset + scale * row[x]);
    }
  }

  /// A filter prior is a Laplace law on details of the size σ / √weight, whence λ ∝ σ·√weight; the factors did best on
  /// real thermal pictures. For l1, the threshold is twice the noise that reaches an entry through Hᵀ.
  [[nodiscard]] double automatic_lambda(const inverse::PictureStatistics& statistics) const {
    if (prior_ == Prior::non_negative) return 0;
    if (filters_)
      return (prior_ == Prior::hessian ? 1.5 : 4.5) * statistics.noise * std::sqrt(statistics.laplacian_weight);
    Buffer<T> column(forward_->output_size());
    const std::size_t centre = frame_.rows / 2 * frame_.columns + frame_.columns / 2;
    forward_->columns({&centre, 1}, column);
    return 4 * statistics.noise * std::sqrt(numeric::dot(column, column));
  }

  /// The picture itself, spread over the scene and continued into the margins.
  void start_from(const Buffer<T>& g) {
    const Extent picture = optics_.picture();
    const auto nearest = [&](std::size_t at, std::size_t margin, std::size_t length) {
      return std::min((at - std::min(at, margin)) / optics_.decimation, length - 1);
    };
    std::vector<std::size_t> columns(frame_.columns);
    for (std::size_t x = 0; x < frame_.columns; ++x) columns[x] = nearest(x, left_, picture.columns);
    for (std::size_t y = 0; y < frame_.rows; ++y) {
      const T* row = &g[nearest(y, top_, picture.rows) * picture.columns];
      for (std::size_t x = 0; x < frame_.columns; ++x) f_[y * frame_.columns + x] = row[columns[x]];
    }
  }

  inverse::Summary minimise(const Buffer<T>& g, double lambda, double noise) {
    if (method_.solver == Solver::working_set) {
      Method fixed = method_;
      fixed.lambda = lambda;
      return solve_sparse<T>(*forward_, g, fixed, f_).summary;
    }
    if (filters_) {
      start_from(g);
    } else {
      std::ranges::fill(f_, 0);
    }
    // The picture has a spread near 1. Steps far below its noise change nothing that is real.
    if (admm_) return admm_->solve(g, lambda, method_.stopping({1200, std::clamp(0.02 * noise, 1e-4, 1e-3), 520}), f_);
    inverse::FistaOptions<T> options{prior_,
                                     filters_ ? &*filters_ : nullptr,
                                     lambda,
                                     forward_->norm_squared(),
                                     method_.solver == Solver::fista,
                                     method_.stopping({50000, filters_ ? 2e-5 : std::clamp(1e-4 * noise, 1e-6, 1e-5)})};
    const bool regularised_by_stopping = lambda == 0 && !method_.iterations && !method_.tolerance;
    if (regularised_by_stopping) options.enough_misfit = square(noise) * static_cast<double>(g.size());
    return inverse::fista<T>(*forward_, g, options, f_);
  }

  inverse::Optics optics_;
  Method method_;
  Prior prior_;
  inverse::OperatorPointer<T> forward_;
  Extent frame_;  // of f, with the margins of an unknown boundary
  std::size_t top_;
  std::size_t left_;
  Buffer<T> f_;
  std::optional<inverse::FilterPrior<T>> filters_;
  std::optional<inverse::Admm<T>> admm_;
  std::optional<inverse::PictureAnalyser<T>> analyser_;
  ItemSolver in_double_;
};

template <class T>
ItemSolver make_solver(const inverse::Optics& optics, const Method& method) {
  return std::bind_front(&PictureSolver<T>::solve, std::make_shared<PictureSolver<T>>(optics, method));
}

}  // namespace

ItemSolver picture_solver(const inverse::Optics& optics, const Method& method) {
  const Type type = method.precision == Precision::double_precision ? Type::float64 : Type::float32;
  const double arrays = method.prior == Prior::wavelet ? 32 : 24;
  require_memory(arrays * static_cast<double>(element_size(type)) * static_cast<double>(optics.scene.rows) *
                     static_cast<double>(optics.scene.columns),
                 "deconvolving a picture of " + describe(optics.scene.shape()));
  return type == Type::float32 ? make_solver<float>(optics, method) : make_solver<double>(optics, method);
}

}  // namespace backsolve::restore
