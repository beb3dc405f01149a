#include <backsolve/core/error.hpp>
#include <backsolve/learned/comparison.hpp>
#include <backsolve/learned/losses.hpp>
#include <backsolve/learned/preparation.hpp>
#include <backsolve/learned/structures.hpp>

#include <numeric>

namespace backsolve::learned {
namespace {

using nn::Batch;
using nn::Pass;

constexpr std::size_t long_run = 400;

/// With weights as they start. Those among `weights` that are not learned are kept, or made for the next call.
double untrained_score(nn::Weights& weights, const nn::ItemScore& score, const Batch& batch) {
  std::erase_if(weights.blocks, [](const auto& entry) { return entry.second.pace > 0; });
  Pass first(weights, 0);
  score(first, nn::items_of(batch, 0, 1));
  return nn::mean_score(weights, score, batch);
}

std::string compare_unrolled(const Model& model, const Batch& held_out, double comparison_operations,
                             const std::function<double(double)>& decibels, Attributes& figures) {
  nn::Weights fixed;
  Network fista = model;
  fista.design.structure = Structure::momentum;
  const auto some = [&](double operations_of_item) {
    return nn::items_of(held_out, 0,
                        std::clamp<std::size_t>(static_cast<std::size_t>(comparison_operations / operations_of_item), 1,
                                                nn::item_count(held_out)));
  };
  const auto unknowns = static_cast<double>(held_out.at("truth").layout().item_size());
  const double layer = model.problem.has_matrix()
                           ? 4 * static_cast<double>(model.problem.matrix.size()) + 100 * unknowns
                           : 400 * unknowns;
  std::string text;
  for (const std::size_t layers : {model.design.layers, long_run}) {
    const double operations = layer * static_cast<double>(layers);
    if (!text.empty() && (layers <= model.design.layers || 30 * operations > comparison_operations)) break;
    fista.design.layers = layers;
    fista.starting.lambda = best_lambda(fista, fixed, some(30 * operations));
    const Batch tested = some(2 * operations);
    const double error = untrained_score(fixed, error_of(fista), tested) * held_out.at("truth").mean_square() /
                         tested.at("truth").mean_square();
    if (text.empty()) figures["classical_error_db"] = decibels(error);
    text += text.empty() ? fmt::format("FISTA at its best lambda {:.1f} dB after as many iterations", decibels(error))
                         : fmt::format(", and {:.1f} dB after {}", decibels(error), layers);
  }
  return text;
}

/// Of the classes that occur.
double mean_overlap(const Tensor& chances, const Tensor& classes) {
  const std::size_t count = chances.layout().channels;
  std::vector<double> both(count);
  std::vector<double> either(count);
  for (std::size_t i = 0; i < classes.size(); ++i) {
    const std::span<const float> own = chances.values().subspan(i * count, count);
    const auto found = static_cast<std::size_t>(std::ranges::max_element(own) - own.begin());
    const auto right = static_cast<std::size_t>(classes.data()[i]);
    ++either[right];
    ++(found == right ? both[right] : either[found]);
  }
  std::vector<double> overlaps;
  for (std::size_t c = 0; c < count; ++c) {
    if (either[c] > 0) overlaps.push_back(both[c] / either[c]);
  }
  return std::reduce(overlaps.begin(), overlaps.end()) / static_cast<double>(overlaps.size());
}

void compare_chain(Model& model, const ExcessRadiance& radiance, const Batch& held_out, Report& report) {
  const auto [coldest, warmest] = std::ranges::minmax(held_out.at("data").values());
  model.levels = {coldest, warmest};
  const Batch batch = nn::items_of(
      held_out, 0,
      std::clamp<std::size_t>((1U << 20U) / model.problem.optics.scene.size(), 1, nn::item_count(held_out)));
  Pass pass(model.weights);
  const ChainResult result = infrared_chain(pass, model, batch.at("data"), batch.at("start"));
  const auto temperatures = [&](const Tensor& excess, double emissivity) {
    const auto variable = [&](const Tensor& values) {
      return Variable::of("", {"pixel"}, Array::of((values * nn::number(model.problem.scale / emissivity)).values()));
    };
    Report unused;
    return radiance.temperatures(variable(excess), variable(result.black_body_std), unused)[0].numbers();
  };
  const std::vector<double> truth = temperatures(batch.at("black_body"), 1);
  const auto error = [&](const std::vector<double>& found) {
    // A pixel without a temperature counts as one at absolute zero.
    return radiance.scale.kelvin.scale *
           std::sqrt(
               std::inner_product(found.begin(), found.end(), truth.begin(), 0.0, std::plus(),
                                  [](double a, double b) { return square(std::isnan(a) ? zero_celsius : a - b); }) /
               static_cast<double>(truth.size()));
  };
  double single = infinity;
  const auto [low, high] = std::ranges::minmax(model.problem.emissivities);
  for (int k = 0; k <= 12; ++k)
    single = std::min(single, error(temperatures(batch.at("start"), std::lerp(low, high, k / 12.0))));
  const Tensor misses = (result.black_body - batch.at("black_body")) / result.black_body_std;
  const double cover =
      static_cast<double>(std::ranges::count_if(misses.values(), [](float z) { return std::abs(z) < 2; })) /
      static_cast<double>(misses.size());
  const double overlap = mean_overlap(result.chances, batch.at("classes"));
  const double own = error(temperatures(result.black_body, 1));
  model.results.attributes.insert(
      {{"mean_iou", overlap}, {"temperature_error", own}, {"single_emissivity_error", single}});
  report.note(
      "held out: mean IoU {:.3f}; temperature error {:.3g} K, and {:.3g} K with the best single emissivity; {:.1f} % "
      "within two standard deviations",
      overlap, own, single, 100 * cover);
}

}  // namespace

double best_lambda(Network network, nn::Weights& fixed, const Batch& batch) {
  Pass pass(fixed);
  const Tensor pull = back_project(pass, network.problem, batch.at("data"));
  const double largest = 2 * std::abs(std::ranges::max(pull.values(), {}, [](float value) { return std::abs(value); }));
  std::pair best{largest, infinity};
  for (int halvings = 2; halvings < 24; ++halvings) {
    network.starting.lambda = std::ldexp(largest, -halvings);
    const double error = untrained_score(fixed, error_of(network), batch);
    if (error > 0.999 * best.second && halvings > 4) break;
    if (error < best.second) best = {network.starting.lambda, error};
  }
  return best.first;
}

double best_caution(Network network, nn::Weights& fixed, const Batch& batch) {
  std::pair best{0.0, infinity};
  for (const double caution : {0.0, 0.02, 0.2, 1.0, 4.0, 16.0, 64.0}) {
    network.starting.caution = caution;
    const double error = untrained_score(fixed, error_of(network), batch);
    if (error > best.second && best.second < 0.5 * batch.at("truth").mean_square()) break;
    if (error < best.second) best = {caution, error};
  }
  return best.first;
}

void compare(Model& model, const Pairs& pairs, const Batch& held_out, Report& report) {
  const nn::ItemScore misfit = [&](Pass& pass, const Batch& batch) {
    return inner_misfits(pass, model.problem, batch.at("data"), estimate(pass, model, batch));
  };
  model.usual_misfit = quantile(nn::item_scores(model.weights, misfit, held_out), 0.95);
  Attributes& figures = model.results.attributes;
  figures["weight_count"] = static_cast<std::int64_t>(model.weights.learned_count());
  if (!pairs.truth) {
    report.note("held out: loss {:.5g}, from {:.5g} at the start", std::ranges::min(model.curve.validation),
                model.curve.validation[0]);
    return;
  }
  if (pairs.radiance) return compare_chain(model, *pairs.radiance, held_out, report);
  const Tensor& truth = held_out.at("truth");
  const auto decibels =
      [signal = (model.starting.centre.empty() ? truth : truth - model.starting.centre).mean_square()](double error) {
        return 10 * std::log10(error / signal);
      };
  const double error = decibels(nn::mean_score(model.weights, error_of(model), held_out));
  const double start = decibels(model.start_error);
  figures.insert({{"validation_error_db", error}, {"start_error_db", start}});
  std::string classical;
  if (is_unrolled(model.design.structure)) {
    classical =
        compare_unrolled(model, held_out, std::clamp(0.01 * nn::operations_done(), 3e9, 3e10), decibels, figures);
  } else {
    nn::Weights fixed = model.weights;
    const double gaussian = decibels(untrained_score(fixed, gaussian_error_of(model), held_out));
    figures["classical_error_db"] = gaussian;
    classical = fmt::format("the Gaussian posterior mean {:.2f} dB", gaussian);
  }
  report.note("held out: error {:.2f} dB, from {:.2f} dB at the start; {}", error, start, classical);
}

}  // namespace backsolve::learned
