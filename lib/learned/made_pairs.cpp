#include <backsolve/core/error.hpp>
#include <backsolve/inverse/imaging.hpp>
#include <backsolve/learned/operator_layers.hpp>
#include <backsolve/learned/pairs.hpp>
#include <backsolve/numeric/vector_math.hpp>

namespace backsolve::learned {
namespace {

constexpr std::size_t made_values = std::size_t{1} << 29U;
constexpr double usual_sources = 4;

struct Recipe {
  double density;
  double snr;
  bool is_non_negative;
  Random random;

  /// Sizes above zero are spread evenly over 20 dB.
  void scatter(std::size_t pair, std::span<float> f) const {
    Random own = random.child(2 * pair);
    std::ranges::fill(f, 0);
    const auto gap = [&] { return std::floor(std::log1p(-own.uniform()) / std::log1p(-density)); };
    for (double at = gap(); at < static_cast<double>(f.size());
         at += 1 + gap())  // as a double, since a gap may be huge
      f[static_cast<std::size_t>(at)] =
          static_cast<float>(is_non_negative ? std::pow(10, own.uniform(-2, 0)) : own.normal());
  }

  void add_noise(std::size_t pair, const Tensor& g) const {
    std::vector<double> noise(g.size());
    random.child(2 * pair + 1).fill_normal(0, noise);
    const double spread = std::sqrt(g.mean_square()) * std::pow(10, -snr / 20);
    for (std::size_t i = 0; i < noise.size(); ++i) g.data()[i] += static_cast<float>(spread * noise[i]);
  }
};

}  // namespace

Pairs make_pairs(const TrainOptions& options, const Problem& problem, Report& report) {
  const std::size_t measurements = element_count(problem.data_shape);
  const std::size_t unknowns = element_count(problem.result_shape);
  const double usual_density = problem.is_sound ? usual_sources / static_cast<double>(unknowns)
                               : problem.has_matrix()
                                   ? 0.2 * static_cast<double>(measurements) / static_cast<double>(unknowns)
                                   : 0.005;
  const Recipe recipe{
      options.density.value_or(std::min(usual_density, 0.1)), options.snr.value_or(problem.is_sound ? 25 : 40),
      options.is_non_negative.value_or(problem.is_sound || !problem.has_matrix()), Random(options.seed, "made pairs")};
  report.note("it makes its own pairs: {:.3g} % of f {} zero, and noise {:g} dB below g", 100 * recipe.density,
              recipe.is_non_negative ? "above" : "not", recipe.snr);
  const std::shared_ptr<const Operator> imaging =
      problem.has_matrix() ? nullptr : inverse::imaging_operator<float>(problem.optics);
  const auto readers = joint_readers(2, [=](std::size_t first, std::size_t count) {
    const Tensor f(imaging ? nn::Layout{count, problem.optics.frame()} : nn::Layout::vectors(count, unknowns));
    parallel_tasks(count, [&](std::size_t i) { recipe.scatter(first + i, f.item(i)); });
    const Tensor g = imaging ? through(*imaging, f) : product(f, problem.matrix, true) * nn::number(problem.gain);
    parallel_tasks(count, [&](std::size_t i) { recipe.add_noise(first + i, g.items(i, 1)); });
    return std::vector{Array::of(g.values(), {count, measurements}),
                       Array::of((imaging ? crop(f, problem.optics.window()) : f).values(), {count, unknowns})};
  });
  const std::size_t count = made_values / std::max({measurements, unknowns, std::size_t{256}});
  Pairs pairs;
  pairs.data = {"g", {"sample", "value"}, {count, measurements}, Type::float32, {}, readers[0]};
  pairs.truth = {"f", {"sample", "value"}, {count, unknowns}, Type::float32, {}, readers[1]};
  pairs.is_made = true;
  return pairs;
}

}  // namespace backsolve::learned
