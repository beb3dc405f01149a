#include <backsolve/core/error.hpp>
#include <backsolve/inverse/dense_operator.hpp>
#include <backsolve/inverse/local_detail.hpp>
#include <backsolve/inverse/matrix_model.hpp>
#include <backsolve/inverse/picture_model.hpp>
#include <backsolve/numeric/vector_math.hpp>
#include <backsolve/restore/bayes.hpp>
#include <backsolve/restore/prepared_picture.hpp>

#include <numeric>

namespace backsolve::restore {
namespace {

using inverse::Derivative;
using inverse::single_weights;

/// Up to this many unknowns a matrix is diagonalised, in some tens of seconds at most.
constexpr std::size_t most_diagonalised = 5000;

Random stream_of(const BayesOptions& options, std::size_t item) {
  return Random(options.seed, "posterior").child(item);
}

template <class T>
class PosteriorOfPictures {
 public:
  PosteriorOfPictures(const Pictures& pictures, const BayesOptions& options)
      : pictures_(pictures),
        options_(options),
        model_(inverse::with_quick_frame(pictures.optics), *options.prior),
        f_(model_.size()) {
    model_.prepare();
  }

  Outcome solve(std::size_t index, const Array& picture, std::span<const Array> results) {
    // The identity prior is about zero only where the user gives its width, and zero is no absolute zero.
    const bool centred = options_.prior != Derivative::identity || !options_.known.prior || pictures_.is_radiance;
    const Outcome found = picture_.prepare(picture, pictures_, model_.unseen(), centred);
    if (picture_.is_empty()) return empty_frame(results);
    const Placement placement{model_.optics().window(), picture_.offset, picture_.scale};
    const Random random = stream_of(options_, index);
    const inverse::Scales scales = picture_.estimate(model_, placement.scaled(options_.known), random.child(0), f_);
    if constexpr (std::is_same_v<T, float>) {
      if (scales.weight < single_weights.low || scales.weight > single_weights.high) {
        if (!in_double_) in_double_ = std::make_unique<PosteriorOfPictures<double>>(pictures_, options_);
        return in_double_->solve(index, picture, results);
      }
    }
    BayesOptions options = options_;
    // Heavy tails can explain any noise as small edges, so it is read off the spectrum instead.
    if (options.heavy_tails && !options.known.noise && scales.noise > 0)
      options.known.noise = picture_.scale * std::max(scales.noise, model_.statistics().noise_floor);
    inverse::LocalDetail detail;
    const auto refine = [&](std::span<T> mean, std::span<T> variance) {
      if (options.inference != Inference::automatic || options.known.prior || scales.noise == 0) return;
      detail = inverse::restore_local_detail<T>(model_, picture_.g, scales.noise, random.child(3), mean, variance);
    };
    Outcome outcome =
        summarise_posterior<T>(model_, picture_.g, scales, options, random, placement, f_, results, refine);
    outcome.add(found);
    outcome.add({{{"sharp pixels", static_cast<double>(detail.restored)},
                  {"unexplained pixels", static_cast<double>(detail.unexplained)}}});
    if (detail.unexplained > 0 && !model_.statistics().sharper_than_blur)
      outcome.remarks.emplace_back(
          "no scene behind this blur gives the unexplained pixels, which are smoothed over and get wide error bars; "
          "narrow --psf, or mark "
          "them with --dead");
    if (model_.statistics().sharper_than_blur) outcome.remarks.emplace_back(sharper_remark);
    return outcome;
  }

 private:
  Pictures pictures_;
  BayesOptions options_;
  inverse::PictureModel<T> model_;
  PreparedPicture<T> picture_;
  Buffer<T> f_;
  std::unique_ptr<PosteriorOfPictures<double>> in_double_;
};

template <class T>
ItemSolver picture_solver(const Pictures& pictures, const BayesOptions& options) {
  const inverse::Optics& optics = pictures.optics;
  require_memory((24 * static_cast<double>(optics.scene.size()) +
                  5 * static_cast<double>(optics.views() * optics.picture().size())) *
                     sizeof(T),
                 "the posterior of a picture of " + describe(optics.scene.shape()));
  return std::bind_front(&PosteriorOfPictures<T>::solve, std::make_shared<PosteriorOfPictures<T>>(pictures, options));
}

/// For an operator that is no picture's.
template <class T>
Outcome solve_plainly(inverse::GaussianModel<T>& model, const BayesOptions& options, std::size_t index,
                      const Array& data, std::span<const Array> results) {
  const std::vector<double> values = data.numbers();
  const double largest = std::abs(std::ranges::max(values, {}, [](double value) { return std::abs(value); }));
  const Placement placement{{model.prior().frame()}, 0, nearest_power_of_two(largest)};
  Buffer<T> g(values.size());
  std::ranges::transform(values, g.begin(), [&](double value) { return static_cast<T>(value / placement.scale); });
  Buffer<T> f(model.size());
  const Random random = stream_of(options, index);
  const inverse::Scales scales = model.estimate(g, placement.scaled(options.known), random.child(0), f);
  return summarise_posterior<T>(model, g, scales, options, random, placement, f, results);
}

Outcome solve_map(const SoundMaps& maps, const BayesOptions& options, std::size_t index, const Array& map,
                  std::span<const Array> results) {
  if (std::isnan(maps.lines[index])) {
    for (const Array& result : results) std::ranges::fill(result.values<float>(), 0);
    return {};
  }
  const std::size_t size = maps.points.size();
  const Extent frame{size / maps.grid.back(), maps.grid.back()};
  Indices all(size);
  std::iota(all.begin(), all.end(), 0);
  const Array columns = maps.point_spreads(index, all);
  inverse::MatrixModel model(std::make_shared<inverse::Diagonalised>(columns.transposed(), *options.prior, frame));
  return solve_plainly(model, options, index, map, results);
}

ItemJob job_of(const BayesOptions& options, Type type, std::function<ItemSolver()> make_solver) {
  const std::string method =
      options.inference == Inference::automatic ? "" : ", " + choice_name(options.inference, inference_names);
  Names stored{"noise_std", "prior_std"};
  if (options.is_sampler()) stored.insert(stored.end(), {"effective_samples", "r_hat"});
  return {fmt::format("{}{} prior{}", options.heavy_tails ? "heavy-tailed " : "",
                      choice_name(*options.prior, inverse::derivative_names), method),
          type,
          std::move(make_solver),
          true,
          options.kept_samples,
          stored};
}

BayesOptions with_prior(BayesOptions options, Derivative usual) {
  options.prior = options.prior.value_or(usual);
  return options;
}

}  // namespace

BayesEstimator::BayesEstimator(const BayesOptions& options) : options_(options) {
  if (options.inference == Inference::automatic && options.heavy_tails) options_.inference = Inference::variational;
  if (options_.inference == Inference::automatic && (options.samples || options.kept_samples > 0))
    options_.inference = Inference::perturbation;
  if (options.heavy_tails && options_.inference != Inference::variational)
    fail_usage("--heavy-tails needs --method variational");
  if (!options_.is_sampler() && (options.kept_samples > 0 || (options.samples && !options.heavy_tails)))
    fail_usage("--method {} draws no samples; use perturbation, langevin or gibbs",
               choice_name(options_.inference, inference_names));
  if (options.samples && options.kept_samples > *options.samples) fail_usage("--keep-samples is more than --samples");
}

ItemJob BayesEstimator::for_pictures(const Pictures& pictures) const {
  BayesOptions options = with_prior(options_, options_.heavy_tails ? Derivative::gradient : Derivative::laplacian);
  options.known = Placement{{}, 0, 1 / pictures.unit}.scaled(options.known);
  const std::size_t size = pictures.optics.frame().size();
  const bool in_double =
      size <= (pictures.type == Type::float64 ? 70000 : 5000) || options.inference == Inference::exact;
  return job_of(options, pictures.type, [=] {
    return in_double ? picture_solver<double>(pictures, options) : picture_solver<float>(pictures, options);
  });
}

ItemJob BayesEstimator::for_matrix(const Array& matrix) const {
  const BayesOptions options = with_prior(options_, Derivative::identity);
  const Array values = matrix.as(Type::float64);
  const Extent frame{1, matrix.shape()[1]};
  const bool is_exact = frame.size() <= most_diagonalised || options.inference == Inference::exact;
  const auto problem =
      is_exact ? std::make_shared<const inverse::Diagonalised>(values, *options.prior, frame) : nullptr;
  return job_of(options, Type::float64, [=]() -> ItemSolver {
    const std::shared_ptr<inverse::GaussianModel<double>> model =
        is_exact ? std::make_shared<inverse::MatrixModel>(problem)
                 : std::make_shared<inverse::GaussianModel<double>>(
                       std::make_unique<inverse::DenseOperator<double>>(values), *options.prior, frame, false);
    return [=](std::size_t index, const Array& g, std::span<const Array> results) {
      return solve_plainly(*model, options, index, g, results);
    };
  });
}

ItemJob BayesEstimator::for_sound(const std::shared_ptr<const SoundMaps>& maps) const {
  const BayesOptions options = with_prior(options_, Derivative::identity);
  if (maps->points.size() > most_diagonalised && options.inference != Inference::exact)
    fail(
        "the map has {} points, and its posterior takes minutes a line beyond {}; use a coarser grid, deconv-ista, or "
        "--method exact",
        maps->points.size(), most_diagonalised);
  require_memory(48 * square(static_cast<double>(maps->points.size())), "the posterior of this map");
  ItemSolver solver = [=](std::size_t index, const Array& map, std::span<const Array> results) {
    return solve_map(*maps, options, index, map, results);
  };
  ItemJob job = job_of(options, Type::float32, [=] { return solver; });
  job.stored.resize(2);  // those that add up over the lines of a band
  return job;
}

}  // namespace backsolve::restore
