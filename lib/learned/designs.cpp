#include <backsolve/core/error.hpp>
#include <backsolve/core/memory.hpp>
#include <backsolve/core/parallel.hpp>
#include <backsolve/learned/designs.hpp>
#include <backsolve/learned/singular.hpp>
#include <backsolve/nn/layers.hpp>

namespace backsolve::learned {
namespace {

/// Beyond this, a design is tried only if it is named.
constexpr double most_tried_weights = 3e7;

bool has_levels(Structure structure) {
  return structure >= Structure::encoder_decoder || structure == Structure::wavelet;
}
bool is_stack(Structure structure) { return structure == Structure::feed_forward || structure == Structure::residual; }
bool is_for_pictures(Structure structure) {
  return structure == Structure::fourier || structure == Structure::wavelet || structure == Structure::infrared;
}

Design usual_design(Structure structure, bool dense) {
  if (is_unrolled(structure)) return {structure, 16, 7, dense};
  if (is_linear_form(structure)) return {structure, 1, 15, dense};
  if (structure == Structure::fourier) return {structure, 1, 16};
  if (structure == Structure::wavelet) return {structure, 3};
  if (is_stack(structure)) return dense ? Design{structure, 1, 128, true} : Design{structure, 6, 32};
  return dense ? Design{structure, 2, 256, true} : Design{structure, 3, 32};
}

/// Near enough to refuse a design that is far too large.
double weight_count(const Design& design, const Problem& problem) {
  const auto n = static_cast<double>(element_count(problem.result_shape));
  const auto m = problem.has_matrix() ? static_cast<double>(element_count(problem.data_shape)) : n;
  const auto layers = static_cast<double>(design.layers);
  const auto width = static_cast<double>(design.width);
  if (is_unrolled(design.structure) && design.structure != Structure::shared && design.structure != Structure::free)
    return layers;
  if (!design.dense)
    return (is_stack(design.structure) ? 45 : (design.structure >= Structure::encoder_decoder ? 900 : 1)) * layers *
           width * width;
  if (is_unrolled(design.structure)) return n * (m + n * (design.structure == Structure::free ? layers : 1));
  if (is_linear_form(design.structure)) return 2 * square(std::max(m, n));
  return 2 * layers * (is_stack(design.structure) ? n * (2 * n + width) : width * (n + width));
}

Design design_of(Structure structure, const TrainOptions& options, const Problem& problem) {
  Design design = usual_design(structure, options.dense || problem.has_matrix());
  design.layers = options.layers.value_or(design.layers);
  if (structure == Structure::fourier &&
      !problem.has_matrix())  // knots closer than the waves of the training would not all learn
    design.width = std::clamp<std::size_t>(std::ranges::min(problem.result_shape) / 2, 2, design.width);
  design.width = options.width.value_or(design.width);
  return design;
}

void check_design(const Design& design, const TrainOptions& options, const Problem& problem) {
  const Structure structure = design.structure;
  const std::string& name = choice_name(structure, structure_names);
  if (is_for_pictures(structure) && (problem.has_matrix() || options.dense))
    fail_usage("--structure {} works on pictures, with --psf and without --dense", name);
  if (options.layers && (is_linear_form(structure) || structure == Structure::fourier))
    fail_usage("--structure {} has one layer", name);
  if (const std::string fault = design_fault(design); !fault.empty()) fail_usage("{}", fault);
  if (problem.has_matrix() && options.prior.value_or(inverse::Derivative::identity) != inverse::Derivative::identity)
    fail_usage("with a matrix, the networks start from --prior identity");
  require_memory(4 * (5 + static_cast<double>(thread_count())) * weight_count(design, problem),
                 "the weights of this network");
}

}  // namespace

std::string design_fault(const Design& design) {
  const Structure structure = design.structure;
  if (const std::size_t most = has_levels(structure) ? most_levels : most_layers; design.layers > most)
    return fmt::format("--layers may be up to {} for --structure {}", most, choice_name(structure, structure_names));
  const bool has_channels = !design.dense && (is_stack(structure) || structure >= Structure::encoder_decoder);
  if (design.width > (design.dense ? most_width : 512) || (has_channels && design.width % nn::channel_grain != 0) ||
      (structure == Structure::fourier && design.width < 2))
    return fmt::format("--width may be from 2 to 512, or to {} if dense, and channels come in multiples of {}",
                       most_width, nn::channel_grain);
  return "";
}

void check_options(const TrainOptions& options) {
  if (!options.data && (options.truth || !options.is_unrolled)) fail_usage("--truth needs the data g as the input");
  if (options.truth && (options.density || options.snr))
    fail_usage("--density and --snr describe pairs that it makes itself, without --truth");
  if (options.density >= 1.0 || options.validation >= 1.0) fail_usage("--density and --validation are shares, below 1");
  if (options.iterations && options.epochs) fail_usage("give --iterations or --epochs, not both");
  if (options.epochs && options.is_unrolled && !options.truth)
    fail_usage("pairs that it makes itself have no --epochs; use --iterations");
  if (options.structure == Structure::infrared) {
    if (!options.truth || !options.labels)
      fail_usage(
          "--structure infrared needs true temperatures as --truth, and --labels; field-synth --kind machinery makes "
          "both");
  } else if (!options.emissivities.empty() || options.camera.is_given()) {
    fail_usage("--labels, --emissivity, --apparent, --units and --reflected are for --structure infrared");
  }
}

std::vector<Design> candidate_designs(const TrainOptions& options, const Problem& problem) {
  std::vector<Design> designs;
  if (options.structure || !options.is_unrolled) {
    designs = {design_of(options.structure.value_or(problem.has_matrix() ? Structure::a : Structure::encoder_decoder),
                         options, problem)};
  } else {
    const bool is_large = problem.has_matrix() &&
                          std::min(problem.matrix.layout().pixels(), problem.matrix.layout().channels) > most_singular;
    for (std::size_t k = 0; k < unrolled_structures; ++k) {
      const Design design = design_of(static_cast<Structure>(k), options, problem);
      if (weight_count(design, problem) <= most_tried_weights && !(is_large && design.structure >= Structure::analytic))
        designs.push_back(design);
    }
  }
  for (const Design& design : designs) check_design(design, options, problem);
  return designs;
}

std::string describe_design(const Design& design) {
  const Structure structure = design.structure;
  std::string text = choice_name(structure, structure_names);
  if (!is_unrolled(structure) && !is_for_pictures(structure))
    text = (design.dense ? "dense " : "convolutional ") + text;
  if (is_linear_form(structure) || structure == Structure::fourier) return text;
  return text + " of " + counted(design.layers, has_levels(structure) ? "level" : "layer");
}

}  // namespace backsolve::learned
