#include <backsolve/core/error.hpp>
#include <backsolve/inverse/imaging.hpp>
#include <backsolve/learned/learned_prior.hpp>
#include <backsolve/learned/preparation.hpp>
#include <backsolve/learned/singular.hpp>
#include <backsolve/numeric/conjugate_gradient.hpp>
#include <backsolve/numeric/stored_arrays.hpp>

/// With P and N for the covariances of f and of the noise, and S = H P Hᵀ + N, the posterior has the mean
/// f̄ + P HᵀS⁻¹(g − H f̄) and the covariance P − P HᵀS⁻¹H P.
namespace backsolve::learned {
namespace {

using numeric::product;
using numeric::view;

std::span<double> span_of(Vector& x) { return {x.data(), static_cast<std::size_t>(x.size())}; }

void write(const Vector& values, const Array& row) { row.assign(0, Array::of(as_list(values)).as(row.type())); }

/// From the mean square of the whitened g − H f̄, which is one for data like the training's.
Names doubts_of(double surprise) {
  return surprise < 12 ? Names{}
                       : Names{
                             "the data are far from what the learned prior expects; they may have another operator, "
                             "unit or noise"};
}

struct DensePosterior {
  DensePosterior(const Matrix& h, const Matrix& prior, const Matrix& noise) {
    const Matrix seen = product(view(h), view(prior));
    factor = product(view(seen), view(h).transposed()) + noise;
    factor.diagonal().array() += 1e-13 * factor.diagonal().maxCoeff();
    if (!numeric::cholesky(view(factor))) damaged("noise_covariance");
    gain = seen;
    numeric::solve_from_factor(view(factor), view(gain));
    covariance = prior - product(view(seen).transposed(), view(gain));
  }

  Matrix factor;  // of S
  Matrix gain;    // S⁻¹H P
  Matrix covariance;
};

struct PicturePrior {
  inverse::Optics optics;
  Vector mean;
  Covariance prior;
  Covariance noise;
  Vector spreads = {};
};

/// Each pixel's variance as if the whole scene had its own prior variance, and the noise were white.
Vector local_spreads(const PicturePrior& known) {
  const numeric::SpectralFilter<double> basis(known.optics.scene, known.optics.scene, numeric::Basis::cosine);
  const Buffer<double> power =
      inverse::power_response(*inverse::imaging_operator<double>(known.optics), basis.frequencies(), basis.basis());
  std::vector<double> sorted(power.begin(), power.end());
  std::ranges::sort(sorted);
  constexpr std::size_t levels = 128;
  Eigen::ArrayXd precisions(levels);
  for (std::size_t k = 0; k < levels; ++k)
    precisions[static_cast<Index>(k)] = sorted[(2 * k + 1) * sorted.size() / (2 * levels)];
  precisions /= known.noise.variances.mean();
  return known.prior.variances.unaryExpr(
      [&](double variance) { return std::sqrt((1 / variance + precisions).inverse().mean()); });
}

class PicturePosterior {
 public:
  explicit PicturePosterior(std::shared_ptr<const PicturePrior> known)
      : known_(std::move(known)),
        imaging_(inverse::imaging_operator<double>(known_->optics)),
        filter_(
            known_->optics.picture(), known_->optics.picture(),
            known_->optics.boundary == inverse::Boundary::periodic ? numeric::Basis::fourier : numeric::Basis::cosine),
        gains_(filter_.frequencies().size(), 1),
        solver_([this](std::span<const double> x, std::span<double> out) { multiply(x, out); },
                [this](std::span<const double> x, std::span<double> out) { filter_.apply(gains_, x, out); }) {
    if (known_->optics.decimation == 1)
      gains_ = inverse::power_response(*imaging_, filter_.frequencies(), filter_.basis());
    const double prior = known_->prior.variances.mean();
    const double noise = known_->noise.variances.mean();
    for (double& gain : gains_) gain = 1 / (prior * gain + noise);
  }

  restore::Outcome solve(std::size_t /*index*/, const Array& picture, std::span<const Array> results) {
    Vector innovation = as_vector(picture.numbers());
    if (!innovation.allFinite()) fail("a frame has missing pixels, which a learned prior does not fill in");
    innovation -= measured(known_->mean);
    Vector weights = Vector::Zero(innovation.size());
    const bool has_converged = solver_.solve(span_of(innovation), span_of(weights), {0, 1e-6});
    write(known_->mean + spread_back(weights), results[0]);
    write(known_->spreads, results[1]);
    return {{{"iterations", static_cast<double>(solver_.iterations())}},
            {},
            has_converged ? doubts_of(innovation.dot(weights) / static_cast<double>(weights.size()))
                          : Names{"the posterior mean did not converge"}};
  }

 private:
  [[nodiscard]] Vector measured(Vector f) const {
    Vector g(imaging_->output_size());
    imaging_->apply(span_of(f), span_of(g));
    return g;
  }
  /// P Hᵀx.
  [[nodiscard]] Vector spread_back(Vector x) const {
    Vector f(imaging_->input_size());
    imaging_->adjoint(span_of(x), span_of(f));
    return known_->prior.times(f);
  }
  void multiply(std::span<const double> in, std::span<double> out) const {
    const Vector x = Eigen::Map<const Vector>(in.data(), std::ssize(in));
    Eigen::Map<Vector>(out.data(), x.size()) = measured(spread_back(x)) + known_->noise.times(x);
  }

  std::shared_ptr<const PicturePrior> known_;
  inverse::OperatorPointer<double> imaging_;
  numeric::SpectralFilter<double> filter_;
  Buffer<double> gains_;
  numeric::ConjugateGradient<double> solver_;
};

}  // namespace

LearnedPrior::LearnedPrior(Dataset model) : file_(std::move(model)), problem_(read_model(file_).problem) {
  if (file_.find("prior_mean") == nullptr)
    fail("it has no covariances; net-train writes them when it trains without --truth");
  mean_ = get_matrix(file_, "prior_mean", -1, -1).transpose().reshaped();
  if (std::cmp_not_equal(mean_.size(), element_count(problem_.result_shape))) damaged("prior_mean");
}

Dataset LearnedPrior::deconvolve(const Dataset& input, restore::OperatorOptions options, Report& report) const {
  const std::string units = input.main().units();
  if (!units.empty() && !problem_.data_units.empty() && !problem_.is_radiance &&
      canonical_unit(units) != canonical_unit(problem_.data_units))
    fail("it is in {}, and the learned prior in {}", printable(units), printable(problem_.data_units));
  if (!options.matrix && !options.psf && !options.finds_psf && input.stage("blur") == nullptr) {
    options.psf = problem_.optics.psf;
    if (problem_.has_matrix()) options.matrix = file_.at("matrix");
    if (options.psf && !options.boundary) options.boundary = problem_.optics.boundary;
    if (problem_.optics.decimation > 1 && !options.upsample) options.upsample = problem_.optics.decimation;
  }
  return restore::deconvolve(input, options, *this, report);
}

restore::ItemJob LearnedPrior::for_matrix(const Array& matrix) const {
  if (!problem_.has_matrix() ||
      matrix.shape() != Shape{element_count(problem_.data_shape), element_count(problem_.result_shape)})
    fail("the matrix is {}, and the prior was learned for {} from {}", describe(matrix.shape()),
         describe(problem_.result_shape), describe(problem_.data_shape));
  const Matrix trained = as_matrix(problem_.matrix) * problem_.gain;
  const Index m = trained.rows();
  const Index n = trained.cols();
  require_memory(80 * square(static_cast<double>(std::max(m, n))), "a learned prior of this size");
  const double noise = square(problem_.noise * problem_.scale);
  const auto unresolved_of = [&](double variance, double samples) {
    return DensePosterior(trained, variance * Matrix::Identity(n, n), noise / samples * Matrix::Identity(m, m))
        .covariance;
  };
  // Where H sees nothing, the mean is unknown, and may be as large as it is elsewhere.
  const Matrix unresolved = unresolved_of(noise / problem_.weight / square(problem_.gain), 1) +
                            unresolved_of(mean_.squaredNorm() / static_cast<double>(std::min(m, n)),
                                          static_cast<double>(file_.attributes.required_count("covariance_samples")));
  const Matrix seen = product(view(trained), view(unresolved));
  const Matrix h = Eigen::Map<const Matrix>(matrix.numbers().data(), n, m).transpose();
  const auto posterior = std::make_shared<const DensePosterior>(
      h, get_matrix(file_, "prior_covariance", n, n) + unresolved,
      get_matrix(file_, "noise_covariance", m, m) + product(view(seen), view(trained).transposed()));
  restore::ItemSolver solver = [posterior, mean = mean_, expected = Vector(product(view(h), view(mean_)))](
                                   std::size_t, const Array& g, std::span<const Array> results) {
    Vector innovation = as_vector(g.numbers()) - expected;
    write(mean + product(view(posterior->gain).transposed(), view(innovation)), results[0]);
    write(posterior->covariance.diagonal().cwiseMax(0).cwiseSqrt(), results[1]);
    numeric::solve(numeric::Triangle::lower, view(posterior->factor), view(innovation));
    return restore::Outcome{{}, {}, doubts_of(innovation.squaredNorm() / static_cast<double>(innovation.size()))};
  };
  return {"learned prior", Type::float64, [=] { return solver; }, true};
}

restore::ItemJob LearnedPrior::for_pictures(const restore::Pictures& pictures) const {
  const inverse::Optics& optics = pictures.optics;
  if (problem_.has_matrix() || optics.scene != problem_.optics.scene || optics.picture() != problem_.optics.picture() ||
      !optics.shifts.empty())
    fail("its pictures are {}, and the prior was learned {} {}", describe(optics.picture().shape()),
         problem_.has_matrix() ? "with a matrix, from" : "from", describe(problem_.data_shape));
  if (pictures.is_radiance != problem_.is_radiance)
    fail("{} marked as temperatures, and the {} not", pictures.is_radiance ? "it is" : "the prior's data were",
         pictures.is_radiance ? "prior's data were" : "input is");
  const auto known = std::make_shared<PicturePrior>(
      PicturePrior{within_scene(optics), mean_, Covariance::read(file_, "prior", optics.scene.size()),
                   Covariance::read(file_, "noise", optics.picture().size())});

  known->prior.variances += Covariance::read(file_, "posterior", optics.scene.size()).variances;
  known->noise.variances = known->noise.variances.cwiseMax(square(problem_.noise * problem_.scale));
  known->spreads = local_spreads(*known);
  return {"learned prior", pictures.type,
          [=]() -> restore::ItemSolver {
            return std::bind_front(&PicturePosterior::solve, std::make_shared<PicturePosterior>(known));
          },
          true};
}

}  // namespace backsolve::learned
