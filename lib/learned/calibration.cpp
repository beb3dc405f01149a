#include <backsolve/core/digest.hpp>
#include <backsolve/core/error.hpp>
#include <backsolve/inverse/imaging.hpp>
#include <backsolve/learned/calibration.hpp>
#include <backsolve/learned/preparation.hpp>
#include <backsolve/learned/singular.hpp>
#include <backsolve/learned/structures.hpp>
#include <backsolve/numeric/vector_math.hpp>
#include <backsolve/restore/posterior.hpp>

#include <numeric>
#include <set>

namespace backsolve::learned {
namespace {

using inverse::Derivative;

constexpr std::size_t sample_values = 1U << 19U;
constexpr std::size_t tuning_values = 1U << 16U;
constexpr double least_noise = 1e-7;
constexpr Interval weight_range{1e-9, 1e5};

double mean_of(std::span<const float> values) {
  return std::reduce(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

Tensor predicted(const Problem& problem, const Tensor& f) {
  if (problem.has_matrix()) return product(f, problem.matrix, true);
  return inner_part(problem, through(*inverse::imaging_operator<float>(within_scene(problem.optics)), f));
}

/// Some pairs, as they were read.
struct Sample {
  Sample(const Pairs& pairs, const Split& split, std::size_t values) : data(split.sample(pairs.data, values)) {
    if (pairs.truth) truth = split.sample(*pairs.truth, values);
    if (pairs.labels) labels = split.sample(*pairs.labels, values);
  }

  Array data;
  std::optional<Array> truth;
  std::optional<Array> labels;
};

/// Sets the scale, and returns each item's units.
std::vector<ItemUnits> settle_scale(const Array& data, Network& network) {
  Problem& problem = network.problem;
  std::vector<ItemUnits> units = plain_units(problem, data);
  double energy = 0;
  for (std::size_t i = 0; i < units.size(); ++i) {
    const std::span<const double> values = data.rows(i, 1).values<double>();
    if (starts_from_pictures(network))
      units[i].level = std::reduce(values.begin(), values.end()) / static_cast<double>(values.size());
    for (const double value : values) energy += square(value - units[i].level);
  }
  problem.scale = std::sqrt(energy / static_cast<double>(data.size()));
  if (!std::isnormal(problem.scale)) fail("the data are constant, or too large or small to square");
  for (ItemUnits& own : units) own.scale = problem.is_scale_free ? own.scale : problem.scale;
  return units;
}

/// Returns g − H f.
Tensor checked_residual(const Problem& problem, const Tensor& data, const Tensor& f) {
  const Tensor g = inner_part(problem, data);
  const Tensor fitted = predicted(problem, f);
  const double shared = numeric::dot(g.values(), fitted.values()) / static_cast<double>(g.size());
  const double offset = mean_of(g.values()) - mean_of(fitted.values());
  const double slope = shared / fitted.mean_square();
  const char* cure =
      problem.has_matrix()
          ? "check the order of the samples, their units and the matrix"
          : (problem.labels.empty() ? "check the order of the frames, their units and --psf"
                                    : "check the order of the frames, --emissivity, --reflected and --psf");
  if (!problem.has_matrix() && std::abs(offset) > 0.5 && square(offset) > 0.5 * (g - fitted).mean_square())
    fail("the pairs do not match: g is {:.4g} {} H f on average; {}", std::abs(offset) * problem.scale,
         offset > 0 ? "above" : "below", cure);
  if (!(shared > 0.15 * std::sqrt(g.mean_square() * fitted.mean_square())))
    fail("the pairs do not match: g is unrelated to H f; {}", cure);
  // A blur that the user has not named lowers the slope, and is the network's to learn.
  if (slope > 1.4 || slope < (problem.has_matrix() || problem.optics.psf ? 0.7 : 0.2))
    fail("the pairs do not match: g is about {:.3g} times H f; {}", slope, cure);
  return g - fitted;
}

void describe_sparsity(const TrainOptions& options, const Tensor& f, Network& network) {
  const double least = 0.01 * std::sqrt(f.mean_square());
  std::vector<float> present;
  std::ranges::copy_if(f.values(), std::back_inserter(present), [&](float value) { return std::abs(value) > least; });
  Starting& starting = network.starting;
  starting.density = std::min(0.95, static_cast<double>(present.size()) / static_cast<double>(f.size()));
  starting.mean = mean_of(present);
  const double power = numeric::dot(present, present) / static_cast<double>(present.size());
  starting.variance = std::max(power - square(starting.mean), 1e-3 * power);
  network.problem.is_non_negative = options.is_non_negative.value_or(std::ranges::min(f.values()) >= 0);
}

/// The likeliest scales for all samples together.
inverse::Scales matrix_scales(const Network& network, const Tensor& g, const inverse::KnownScales& known) {
  const Singular& h = network.starting.singular();
  Matrix data = as_matrix(g);
  data.rowwise() -= data.colwise().mean();
  const Vector energies = numeric::product(numeric::view(data), numeric::view(h.rotation)).colwise().squaredNorm();
  const auto samples = static_cast<double>(data.rows());
  std::vector<inverse::Pool> pools;
  pools.reserve(static_cast<std::size_t>(energies.size()));
  for (Index i = 0; i < energies.size(); ++i) pools.push_back({1 / h.power[i], samples, energies[i]});
  if (data.cols() > energies.size())
    pools.push_back({infinity, samples * static_cast<double>(data.cols() - energies.size()),
                     std::max(data.squaredNorm() - energies.sum(), 1e-14 * energies.sum())});
  return inverse::choose_scales(pools, known, inverse::Criterion::likelihood, {-30, 16});
}

/// The geometric means of what the pictures suggest.
inverse::Scales picture_scales(const Network& network, const Array& data, const inverse::KnownScales& known) {
  const std::unique_ptr<PictureStart> solver = PictureStart::make(network, Preparation(network).pictures());
  const std::size_t count = data.shape()[0];
  inverse::Scales mean;
  for (std::size_t i = 0; i < count; ++i) {
    const inverse::Scales own = solver->suggest(data.rows(i, 1), known);
    mean.noise *= std::pow(std::max(own.noise, least_noise), 1 / static_cast<double>(count));
    mean.weight *= std::pow(own.weight, 1 / static_cast<double>(count));
  }
  return mean;
}

double gaussian_error(const Network& network, const Sample& sample) {
  nn::Weights weights;
  nn::Pass pass(weights, 0);
  const nn::Batch batch = Preparation(network)(sample.data, sample.truth, sample.labels);
  return std::sqrt((gaussian_estimate(pass, network, batch) - batch.at("truth")).mean_square());
}

/// Walks to the weight with the least error against the truth, and returns that error.
double tune_weight(Network& network, const Sample& sample) {
  double& weight = network.problem.weight;
  double least = gaussian_error(network, sample);
  const auto improves = [&](double factor) {
    const double before = std::exchange(weight, std::clamp(weight * factor, weight_range.low, weight_range.high));
    const double error = gaussian_error(network, sample);
    if (error < 0.999 * least) return (least = error) >= 0;
    weight = before;
    return false;
  };
  for (const double factor : {4.0, 0.25}) {
    const double before = weight;
    while (improves(factor)) continue;
    if (weight != before) break;
  }
  if (!improves(2)) improves(0.5);
  return least;
}

void settle_pictures(const TrainOptions& options, const inverse::KnownScales& known, const Sample& sample,
                     Network& network) {
  // The linear structures start as deconv-bayes would have it. The others take the best input that they can get.
  const bool is_linear = is_linear_form(network.design.structure) || network.design.structure == Structure::fourier;
  const bool is_tuned = sample.truth && !known.prior && !is_linear;
  Network best = network;
  best.starting.error = infinity;
  for (const Derivative prior : {Derivative::laplacian, Derivative::gradient}) {
    Network trial = network;
    Problem& problem = trial.problem;
    problem.prior = options.prior.value_or(prior);
    problem.is_centred = problem.prior != Derivative::identity || !known.prior || problem.is_radiance;
    inverse::KnownScales stated = known;
    if (sample.truth && !is_linear) stated.noise = problem.noise;
    const inverse::Scales scales = picture_scales(trial, sample.data, stated);
    problem.noise = stated.noise.value_or(scales.noise);
    problem.weight = known.prior ? square(problem.noise / *known.prior)
                                 : std::clamp(scales.weight, weight_range.low, weight_range.high);
    trial.starting.error =
        is_tuned ? tune_weight(trial, sample) : (sample.truth ? gaussian_error(trial, sample) : 2 * problem.noise);
    if (!(trial.starting.error >= best.starting.error)) best = trial;
    if (options.prior || !is_tuned) break;
  }

  network = best;
}

/// The mean of the items, shrunk by as much as chance explains of it (James and Stein).
Tensor shrunk_mean(const Tensor& vectors) {
  const Tensor mean = as_tensor(as_matrix(vectors).colwise().mean()).as_vectors();
  const double chance = (vectors - mean).mean_square() / static_cast<double>(vectors.layout().items);
  return mean * nn::number(std::max(0.0, 1 - chance / mean.mean_square()));
}

void settle_matrix(const inverse::KnownScales& known, const Sample& sample, const Tensor& g, const Tensor& f,
                   Network& network) {
  Problem& problem = network.problem;
  if (!sample.truth) {
    const inverse::Scales scales = matrix_scales(network, g, known);
    problem.noise = std::max(scales.noise, least_noise);
    problem.weight = scales.weight;
    network.starting.error = 0.1 * scales.prior();
    Network of_mean = network;
    of_mean.problem.weight /= static_cast<double>(g.layout().items);
    nn::Weights weights;
    nn::Pass pass(weights, 0);
    network.starting.centre = classical_product(pass, of_mean, shrunk_mean(g));
    return;
  }
  // A prior that the user states is that of deconv-bayes, about zero.
  if (!known.prior) network.starting.centre = shrunk_mean(f);
  problem.weight = known.prior ? square(problem.noise / *known.prior)
                               : std::clamp(square(problem.noise) / (f - network.starting.centre).mean_square(),
                                            weight_range.low, weight_range.high);
  network.starting.error = gaussian_error(network, sample);
}

std::string digest_of(const TrainOptions& options, const Pairs& pairs, const Sample& sample, const Problem& problem) {
  Digest digest;
  digest.add(sample.data.values<double>());
  if (sample.truth) digest.add(sample.truth->values<double>());
  if (problem.has_matrix()) digest.add(std::array{problem.gain, problem.matrix.mean_square()});
  if (problem.optics.psf) digest.add(problem.optics.psf->values);
  digest.add(problem.emissivities);
  digest.add(std::array{static_cast<double>(pairs.count()), static_cast<double>(problem.optics.boundary),
                        options.known.noise.value_or(0), options.known.prior.value_or(0), options.lambda.value_or(0),
                        options.prior ? static_cast<double>(*options.prior) : -1, problem.is_non_negative ? 1.0 : 0.0});
  return digest.text();
}

/// g = Σ ε·H(the black-body radiance of a class), by least squares.
Vector fitted_emissivities(const Sample& sample, const Problem& problem) {
  const std::vector<ItemUnits> units(sample.data.shape()[0]);
  const Tensor g = inner_part(problem, to_network_units(sample.data, data_layout(problem), units));
  const Tensor black_body = to_network_units(*sample.truth, result_layout(problem), units);
  const Tensor classes = classes_of(problem, *sample.labels);
  Matrix columns(g.size(), problem.labels.size());
  for (Index c = 0; c < columns.cols(); ++c) {
    const Tensor own(black_body.layout());
    for (std::size_t i = 0; i < own.size(); ++i)
      own.data()[i] = classes.data()[i] == static_cast<float>(c) ? black_body.data()[i] : 0;
    const Tensor seen = predicted(problem, own);
    std::ranges::copy(seen.values(), columns.col(c).begin());
  }
  Matrix normal = numeric::product(numeric::view(columns).transposed(), numeric::view(columns));
  const Matrix data = as_matrix(g);
  Matrix fit = numeric::product(numeric::view(columns).transposed(), numeric::view(data));
  normal.diagonal().array() += 1e-12 * normal.trace() + 1e-30;
  numeric::cholesky(numeric::view(normal));
  numeric::solve_from_factor(numeric::view(normal), numeric::view(fit));
  return fit;
}

}  // namespace

void find_classes(const TrainOptions& options, const Pairs& pairs, const Split& split, Problem& problem,
                  Report& report) {
  std::set<double> labels;
  pairs.labels->for_each_slab([&](std::size_t /*first*/, const Array& slab) {
    double last = missing;
    for (const double label : slab.numbers()) {
      if (label == std::exchange(last, label)) continue;
      labels.insert(label);
      if (label != std::round(label) || std::abs(label) > 1e9 || labels.size() > most_classes)
        fail("the labels '{}' must be up to {} different whole numbers", printable(pairs.labels->name), most_classes);
    }
  });
  problem.labels = {labels.begin(), labels.end()};
  const Vector fitted = fitted_emissivities(Sample(pairs, split, sample_values), problem);
  Names listed;
  for (const auto& [label, emissivity] : options.emissivities) {
    if (!labels.contains(label)) fail("--emissivity names the label {:g}, which no pixel has", label);
  }
  for (const double label : labels) {
    const double own = fitted[std::ssize(listed)];
    const auto given = options.emissivities.find(label);
    if (given == options.emissivities.end() && !(own > 0.01 && own < 1.1))
      fail("the pairs give label {:g} an emissivity of {:.3g}; check that they match, or give it with --emissivity",
           label, own);
    problem.emissivities.push_back(given != options.emissivities.end() ? given->second : std::min(own, 1.0));
    listed.push_back(fmt::format("{:g}={:.3f}", label, problem.emissivities.back()));
  }
  report.note("emissivity by label: {}", join(listed));
}

Calibration calibrate(const TrainOptions& options, const Pairs& pairs, const Split& split, Network& network,
                      Report& report) {
  Problem& problem = network.problem;
  network.starting.singular = [matrix = problem.matrix,
                               kept = std::make_shared<std::optional<Singular>>()]() -> const Singular& {
    return *kept ? **kept : kept->emplace(matrix);
  };
  const Sample sample(pairs, split, sample_values);
  const std::vector<ItemUnits> units = settle_scale(sample.data, network);
  const Tensor g = to_network_units(sample.data, data_layout(problem), units);
  inverse::KnownScales known = restore::Placement{{}, 0, problem.scale / pairs.unit}.scaled(options.known);
  if (known.prior) *known.prior *= problem.gain;

  Calibration calibration;
  Tensor f;
  if (sample.truth) {
    Array truth = *sample.truth;
    if (sample.labels) {
      const Tensor classes = classes_of(problem, *sample.labels);
      truth = Array::of(truth.values<double>(), truth.shape());
      for (std::size_t i = 0; i < truth.size(); ++i)
        truth.values<double>()[i] *= problem.emissivities[static_cast<std::size_t>(classes.data()[i])];
    }
    f = to_network_units(truth, result_layout(problem), units, problem.gain);
    const Tensor residual =
        pairs.is_made ? inner_part(problem, g) - predicted(problem, f) : checked_residual(problem, g, f);
    problem.noise = known.noise.value_or(std::max(std::sqrt(residual.mean_square()), least_noise));
    const std::span<const float> values = residual.values();
    calibration.is_explained =
        std::abs(numeric::dot(values.subspan(1), values)) <= 0.2 * numeric::dot(values, values) || problem.noise < 1e-4;
    if (!calibration.is_explained && !problem.has_matrix())
      report.note(
          "g - H f is no white noise: the point-spread function may be another, which the network can partly learn");
  }
  if (options.is_unrolled) {
    if (!(f.mean_square() > 0)) fail("f is zero in all of {}; raise --density", counted(units.size(), "pair"));
    describe_sparsity(options, f, network);
  } else if (problem.has_matrix()) {
    settle_matrix(known, sample, g, f, network);
  } else {
    settle_pictures(options, known, Sample(pairs, split, tuning_values), network);
  }
  network.starting.error = std::max(network.starting.error, least_noise);
  calibration.digest = digest_of(options, pairs, sample, problem);
  return calibration;
}

}  // namespace backsolve::learned
