#include <backsolve/core/error.hpp>
#include <backsolve/core/parallel.hpp>
#include <backsolve/learned/calibration.hpp>
#include <backsolve/learned/comparison.hpp>
#include <backsolve/learned/covariances.hpp>
#include <backsolve/learned/designs.hpp>
#include <backsolve/learned/losses.hpp>
#include <backsolve/learned/preparation.hpp>
#include <backsolve/learned/train.hpp>

namespace backsolve::learned {
namespace {

constexpr double usual_operations = 6e12;
constexpr double usual_rate = 0.01;
constexpr double bytes_of_examples = 6e8;
constexpr double bytes_of_made_examples = 3e7;
/// Of the budget, for each design that is tried.
constexpr double trial_share = 0.04;
constexpr double close = 2;
/// No training has made up so large a factor in the loss.
constexpr double hopeless = 1000;

class Course {
 public:
  Course(const TrainOptions& options, const nn::Surroundings& surroundings, Report& report)
      : options_(options),
        surroundings_(surroundings),
        report_(report),
        clock_(options.max_seconds, options.iterations || options.epochs ? infinity : usual_operations),
        pairs_(open_pairs(options, network_.problem, report)),
        designs_(candidate_designs(options, network_.problem)),
        split_(pairs_, network_.problem, options.validation) {
    network_.design = designs_[0];
    if (pairs_.labels) find_classes(options, pairs_, split_, network_.problem, report);
    calibration_ = calibrate(options, pairs_, split_, network_, report);
    preparation_.emplace(network_);
    examples_.emplace(
        split_.training.size(), [this](std::size_t chunk) { return load(split_.training[chunk]); },
        pairs_.is_made ? bytes_of_made_examples : bytes_of_examples, options.seed);
    choose_variation();
    std::vector<nn::Batch> held;
    held.reserve(split_.held_out.size());
    for (const Split::Chunk& chunk : split_.held_out) held.push_back(load(chunk));
    held_out_ = nn::concatenate(held);
    describe_pairs();
  }

  Dataset run() {
    std::optional<Model> earlier = resumed();
    Model model = earlier ? *earlier : best_start();
    const nn::TrainingSummary summary = teach(model, 1 - clock_.share_used(), true);
    model.share_done =
        surroundings_.is_interrupted && surroundings_.is_interrupted() ? std::min(summary.share_done, 0.99) : 1;
    report_.note("{}, {}; {}{}", describe_design(model.design), counted(model.weights.learned_count(), "weight"),
                 counted(static_cast<std::size_t>(model.curve.steps.back()), "step"),
                 summary.ending == nn::Ending::stalled ? ", when it had stalled" : "");
    judge(model, summary);
    compare(model, pairs_, held_out_, report_);
    if (!pairs_.truth) add_covariances(model, pairs_, split_, report_);
    return as_dataset(model);
  }

 private:
  nn::Batch load(const Split::Chunk& chunk) {
    const auto rows = [&](const std::optional<Variable>& variable) {
      return variable ? std::optional(variable->read(chunk.first, chunk.count)) : std::nullopt;
    };
    const Array data = pairs_.data.read(chunk.first, chunk.count);
    return (*preparation_)(data, rows(pairs_.truth), rows(pairs_.labels));
  }

  void choose_variation() {
    const Problem& problem = network_.problem;
    if (problem.has_matrix()) return;
    const Extent scene = problem.optics.scene;
    const inverse::Psf psf = problem.optics.kernel();
    const auto side = [](std::size_t length, std::size_t taps, std::size_t usual) {
      const std::size_t patch = round_up(std::max(usual, 2 * taps), 16);
      return 2 * length <= 3 * patch ? length : patch;
    };
    nn::Variation& variation = examples_->variation;
    variation.patch = network_.design.dense
                          ? scene
                          : Extent{side(scene.rows, psf.extent.rows, 64),
                                   side(scene.columns, psf.extent.columns, scene.rows == 1 ? 1024 : 64)};
    variation.mirrors = !network_.design.dense && calibration_.is_explained && psf.is_symmetric() && scene.rows > 1;
    const Array taps = Array::of(psf.values, psf.extent.shape());
    variation.transposes = variation.mirrors && variation.patch.rows == variation.patch.columns &&
                           psf.extent.rows == psf.extent.columns &&
                           std::ranges::equal(taps.transposed().numbers(), psf.values,
                                              [](double a, double b) { return std::abs(a - b) < 1e-7; });
  }

  void describe_pairs() const {
    const Problem& problem = network_.problem;
    if (pairs_.is_made) return;
    report_.note("{} of {}, of which {} are held out; noise {:.3g}",
                 counted(pairs_.count(), pairs_.truth ? "pair" : "sample"), describe(problem.data_shape),
                 split_.held_count, problem.noise * problem.scale / pairs_.unit);
    if (!options_.is_unrolled)
      report_.note("the Gaussian estimate has the {} prior with --prior-std {:.4g}",
                   choice_name(problem.prior, inverse::derivative_names),
                   problem.noise / std::sqrt(problem.weight) * problem.scale / problem.gain / pairs_.unit);
  }

  /// Runs the network once, which makes the weights that it lacks and tells their paces.
  void complete(Model& model) {
    const bool is_whitened = model.design.dense && is_linear_form(model.design.structure);
    const nn::Batch sample = examples_->sample(is_whitened ? 1U << 22U : 1U << 16U);
    const std::size_t wanted =
        is_whitened ? nn::item_count(sample) : ceil_div(1U << 16U, result_layout(model.problem).size());
    const nn::Batch some = nn::items_of(sample, 0, std::min(wanted, nn::item_count(sample)));
    if (model.weights.blocks.empty() && model.design.structure <= Structure::momentum)
      model.starting.lambda =
          options_.lambda ? *options_.lambda / (model.problem.scale * model.problem.gain) : tuned_lambda(model, some);
    if (model.weights.blocks.empty() &&
        (model.design.structure == Structure::analytic || model.design.structure == Structure::vamp))
      model.starting.caution = best_caution(model, fixed_, some);
    nn::Pass first(model.weights, options_.seed);
    loss_of(model, pairs_.truth.has_value())(first, some);
  }

  double tuned_lambda(Network network, const nn::Batch& sample) {
    if (network.design.structure != Structure::momentum) network.design.structure = Structure::steps;
    double& lambda = lambdas_[network.design.structure];
    if (lambda == 0) lambda = best_lambda(network, fixed_, sample);
    return lambda;
  }

  std::optional<Model> resumed() {
    if (!surroundings_.earlier) return std::nullopt;
    const std::string name = printable(surroundings_.earlier_name, 400);
    const bool is_ours =
        surroundings_.must_resume || surroundings_.earlier->attributes.text("model_kind") == model_kind;
    Model model = is_ours ? at_place(name, [&] { return read_model(*surroundings_.earlier); }) : Model();
    const bool is_open = surroundings_.must_resume && !options_.structure && !options_.layers && !options_.width &&
                         !options_.dense && is_unrolled(model.design.structure) == options_.is_unrolled &&
                         (model.design.structure == Structure::infrared) == pairs_.labels.has_value();
    const char* cause =
        model.digest != calibration_.digest
            ? "other data, or another operator"
            : (is_open || std::ranges::count(designs_, model.design) > 0 ? nullptr : "another structure");
    if (cause != nullptr) {
      if (surroundings_.must_resume) fail_usage("--resume: {} was trained with {}", name, cause);
      report_.note("{} was trained with {}, so the training starts afresh", name, cause);
      return std::nullopt;
    }
    report_.note("the training continues from {}", name);
    model.starting = network_.starting;
    if (model.share_done >= 1) model.share_done = 0;
    share_done_ = model.share_done;
    network_.design = model.design;
    choose_variation();
    at_place(name, [&] { complete(model); });
    return model;
  }

  /// The design that validates best after a short training.
  Model best_start() {
    std::vector<std::pair<double, Model>> starts;
    for (const Design& design : designs_) {
      Model model;
      static_cast<Network&>(model) = network_;
      model.design = design;
      model.digest = calibration_.digest;
      complete(model);
      if (pairs_.truth)
        model.start_error = std::fmin(nn::mean_score(model.weights, error_of(model), held_out_), infinity);
      starts.emplace_back(model.start_error, model);
    }
    const double least = std::ranges::min_element(starts, {}, &std::pair<double, Model>::first)->first;
    std::erase_if(starts, [&](const auto& start) { return start.first > hopeless * least; });
    if (starts.size() == 1) return starts[0].second;
    const double blank = network_.problem.is_sound ? 1 : held_out_.at("truth").mean_square();
    // All get a short training, and the best two a longer one if they are close.
    for (const double share : {trial_share, 3 * trial_share}) {
      Names results;
      for (auto& [loss, model] : starts) {
        loss = teach(model, share, false).loss;
        results.push_back(fmt::format("{} {:.1f}", choice_name(model.design.structure, structure_names),
                                      10 * std::log10(loss / blank)));
      }
      report_.note("losses in dB after a {} training: {}", share == trial_share ? "short" : "longer", join(results));
      std::ranges::stable_sort(starts, {}, &std::pair<double, Model>::first);
      starts.resize(2);
      if (starts[1].first > close * starts[0].first) break;
    }
    return starts[0].second;
  }

  [[nodiscard]] nn::TrainingOptions training_options(const Model& model, double share, bool is_final) const {
    const std::size_t patch = examples_->variation.patch.size();
    // A few numbers for each layer need few examples, and more steps.
    const std::size_t vectors = model.weights.learned_count() > 50 * model.design.layers
                                    ? 128
                                    : (model.problem.matrix.size() > 1'000'000 ? 32 : 64);
    const std::size_t usual =
        model.design.dense ? vectors : std::clamp<std::size_t>((options_.is_unrolled ? 16384 : 32768) / patch, 2, 128);
    nn::TrainingOptions own{options_.batch.value_or(round_up(usual, thread_count())),
                            options_.learning_rate.value_or(usual_rate),
                            !options_.learning_rate,
                            options_.iterations,
                            share_done_,
                            options_.seed};
    if (options_.epochs) {
      const double patches =
          model.design.dense ? 1 : static_cast<double>(model.problem.optics.scene.size()) / static_cast<double>(patch);
      own.steps = static_cast<std::size_t>(std::min(
          1e15, std::ceil(*options_.epochs * patches * static_cast<double>(pairs_.count() - split_.held_count) /
                          static_cast<double>(own.batch))));
    }
    if (own.steps && designs_.size() > 1 && share_done_ == 0 && !surroundings_.must_resume) {
      const auto trial = static_cast<std::size_t>(share * static_cast<double>(*own.steps));
      own.steps = is_final
                      ? *own.steps - static_cast<std::size_t>(model.curve.steps.empty() ? 0 : model.curve.steps.back())
                      : trial;
    }
    const double layers =
        static_cast<double>(model.design.layers) *
        (options_.is_unrolled ? 12 : 0.75 * static_cast<double>(model.design.dense ? 8 : model.design.width));
    require_memory(4 * static_cast<double>(own.batch) *
                       static_cast<double>(model.design.dense ? result_layout(model.problem).size() : patch) *
                       (20 + layers),
                   "a batch of this size");
    return own;
  }

  nn::TrainingSummary teach(Model& model, double share, bool is_final) {
    share = std::max(share, 1e-3);
    const bool is_counted = options_.iterations || options_.epochs;
    nn::Budget budget(options_.max_seconds ? std::optional(share * *options_.max_seconds) : std::nullopt,
                      is_counted ? infinity : share * usual_operations, surroundings_.is_interrupted);
    // What lies beyond a patch is unknown, whatever lies beyond its picture.
    Network on_patches = model;
    if (!model.problem.has_matrix() && examples_->variation.patch != model.problem.optics.scene)
      on_patches.problem.optics.boundary = inverse::Boundary::unknown;
    nn::Lesson lesson{loss_of(on_patches, pairs_.truth.has_value()), loss_of(model, pairs_.truth.has_value()),
                      &*examples_, held_out_};
    double next_save = 5;
    lesson.after_check = [&](const nn::Weights& best, double share_done) {
      const double whole = is_final ? share_done : 0;
      report_.progress(static_cast<std::size_t>(1000 * whole), 1000,
                       fmt::format("validation loss {:.3g}", model.curve.validation.back()));
      report_.detail("{}, step {}: training loss {:.4g}, validation loss {:.4g}",
                     choice_name(model.design.structure, structure_names), model.curve.steps.back(),
                     model.curve.training.back(), model.curve.validation.back());
      if (!is_final || !surroundings_.save || budget.elapsed() < next_save) return;
      next_save = std::min(2 * budget.elapsed(), budget.elapsed() + 45);
      Model saved = model;
      saved.weights = best;
      saved.share_done = std::min(share_done, 0.99);
      surroundings_.save(as_dataset(saved));
    };
    const nn::TrainingSummary summary =
        nn::train(model.weights, lesson, training_options(model, share, is_final), budget, model.curve);
    clock_.operations += budget.operations;
    return summary;
  }

  void judge(const Model& model, const nn::TrainingSummary& summary) {
    const std::vector<double>& losses = model.curve.validation;
    const bool has_gained = summary.loss < losses[0];
    if (summary.ending == nn::Ending::diverged || !std::isfinite(summary.loss) ||
        (options_.learning_rate && !has_gained && losses.back() > 1.5 * losses[0])) {
      report_.doubt(fmt::format(
          "the training diverged, and the model is the best before that; lower --learning-rate, which was {:g}",
          options_.learning_rate.value_or(usual_rate)));
    } else if (losses.size() > 1 && !has_gained) {
      report_.note("{}, so the model is its classical start",
                   pairs_.truth ? "no step lowered the held-out error" : "the start already has the least loss");
    }
    if (summary.setbacks > 0)
      report_.note("the training diverged {}, and went on with a lower rate", counted(summary.setbacks, "time"));
  }

  const TrainOptions& options_;
  const nn::Surroundings& surroundings_;
  Report& report_;
  nn::Budget clock_;
  Network network_;
  Pairs pairs_;
  std::vector<Design> designs_;
  Split split_;
  Calibration calibration_;
  std::optional<Preparation> preparation_;
  std::optional<nn::Examples> examples_;
  nn::Batch held_out_;
  std::map<Structure, double> lambdas_;
  nn::Weights fixed_;
  double share_done_ = 0;
};

}  // namespace

Dataset train(const TrainOptions& options, const nn::Surroundings& surroundings, Report& report) {
  check_options(options);
  return Course(options, surroundings, report).run();
}

}  // namespace backsolve::learned
