#include <backsolve/core/error.hpp>
#include <backsolve/core/take.hpp>
#include <backsolve/inverse/imaging.hpp>
#include <backsolve/learned/apply.hpp>
#include <backsolve/learned/designs.hpp>
#include <backsolve/learned/inference.hpp>
#include <backsolve/learned/preparation.hpp>
#include <backsolve/nn/layers.hpp>
#include <backsolve/restore/optics_choice.hpp>

namespace backsolve::learned {
namespace {

/// Operators that differ by more than this share are not the same.
constexpr double operator_tolerance = 0.02;

double relative_difference(const nn::Tensor& a, const nn::Tensor& b) {
  return std::sqrt((a - b).mean_square() / b.mean_square());
}

void rename_result(Dataset& result, Variable f, const Problem& problem) {
  result.remove(result.main().name);
  f.name = "f";
  if (f.units().empty()) f.attributes.set_text("units", problem.result_units);
  result.put_main(std::move(f));
}

Dataset apply_to_map(const Model& model, const Dataset& input, Report& report) {
  const Problem& problem = model.problem;
  const BeamMap map(input);
  if (map.maps.grid != problem.data_shape)
    fail("its grid is {}, and the model's {}", describe(map.maps.grid), describe(problem.data_shape));
  const std::size_t size = map.maps.points.size();
  const Indices sources{0, size / 3, size - 1};
  const Array trained = Array::of(problem.matrix.values(), {size, size}).take(1, sources).transposed();
  const nn::Layout layout{trained.size()};
  if (!(relative_difference({layout, map.point_spreads(sources)},
                            nn::Tensor(layout, trained) * nn::number(problem.gain)) < operator_tolerance))
    fail(
        "its point-spread is not the one that the model was trained for; the frequency, the array, the grid and the "
        "steering must be the same");
  const Variable power = input.main();
  Variable f = estimate_vectors(model, map.unclipped, Type::float32, report).reshaped(power.axes, power.shape);
  f.attributes = map.maps.source_attributes(power);
  Dataset result = input.derived(f);
  result.model.clear();
  return result;
}

Dataset apply_to_vectors(const Model& model, const Dataset& input, Report& report) {
  const Problem& problem = model.problem;
  const Variable data = input.main();
  const std::size_t size = element_count(problem.data_shape);
  const bool is_stack = data.rank() > 1 && data.row_size() == size;
  Shape item(data.shape.begin() + (is_stack ? 1 : 0), data.shape.end());
  std::erase(item, 1);
  const bool is_rearranged = item.size() > 1 && problem.data_shape.size() > 1 && item != problem.data_shape;
  if (!is_real(data.type) || data.size() == 0 || (!is_stack && data.size() != size) || is_rearranged)
    fail("'{}' is {}, and the model takes {} real values, or samples x {}", printable(data.name), describe(data.shape),
         describe(problem.data_shape), describe(problem.data_shape));
  const Variable* matrix = input.find("H");
  if (matrix != nullptr && matrix->shape == Shape{size, element_count(problem.result_shape)} && is_real(matrix->type) &&
      relative_difference({problem.matrix.layout(), matrix->read()}, problem.matrix * nn::number(problem.gain)) >
          operator_tolerance)
    report.doubt("the input's own H is not the operator that the model was trained for");
  Names axes = problem.result_axes;
  Shape shape = problem.result_shape;
  if (is_stack) axes.insert(axes.begin(), contains(axes, data.axes[0]) ? "sample" : data.axes[0]);
  if (is_stack) shape.insert(shape.begin(), data.rows());
  const Variable rows = checked_finite(data).reshaped({"sample", "value"}, {data.size() / size, size});
  Variable f = estimate_vectors(model, rows, floating_type(data.type), report).reshaped(axes, shape);
  f.attributes.set_text("units",
                        problem.result_units.empty() && problem.is_sound ? data.units() : problem.result_units);
  Dataset result = input.derived(f);
  result.model.clear();
  return result;
}

/// Both in the middle of one frame.
double psf_difference(const inverse::Psf& a, const inverse::Psf& b) {
  const Extent frame{std::max(a.extent.rows, b.extent.rows), std::max(a.extent.columns, b.extent.columns)};
  const auto framed = [&](const inverse::Psf& psf) {
    nn::Tensor plane = nn::Tensor::filled({1, frame}, 0);
    float* corner = plane.data() + (frame.rows / 2 - psf.extent.rows / 2) * frame.columns + frame.columns / 2 -
                    psf.extent.columns / 2;
    for (std::size_t i = 0; i < psf.values.size(); ++i)
      corner[i / psf.extent.columns * frame.columns + i % psf.extent.columns] = static_cast<float>(psf.values[i]);
    return plane;
  };
  return relative_difference(framed(a), framed(b));
}

/// The model's operator, once it is sure that the input has no other. The input's own boundary holds.
restore::OperatorOptions operator_for(const Model& model, const Dataset& input) {
  const inverse::Optics& trained = model.problem.optics;
  const Variable main = input.main();
  const Extent extent = frame_extent(main);
  if (model.design.dense ? extent != trained.picture() : (extent.rows == 1) != model.problem.is_signals())
    fail("'{}' is {}, and the model takes {}", printable(main.name), describe(main.shape),
         model.design.dense ? describe(model.problem.data_shape) : "pictures");
  const inverse::Optics own = inverse::Optics::of(input, extent);
  if (own.psf && psf_difference(*own.psf, trained.psf.value_or(inverse::Psf{})) > operator_tolerance)
    fail("its point-spread function is not the one that the model was trained for; train a model for this one");
  if ((own.psf || own.decimation > 1) && own.decimation != trained.decimation)
    fail("its pixels are decimated by {}, and those of the model's training by {}", own.decimation, trained.decimation);
  restore::OperatorOptions options;
  options.psf = trained.psf;
  options.boundary = own.psf ? own.boundary : trained.boundary;
  options.upsample = trained.decimation;
  // Spikes are dead pixels only in a camera's pictures.
  options.trusts_pixels =
      is_unrolled(model.design.structure) || (input.stage("radiometry") == nullptr && !model.problem.is_radiance);
  return options;
}

class NetworkEstimator final : public restore::Estimator {
 public:
  NetworkEstimator(const Model& model, std::size_t frames) : model_(model), frames_(frames) {}
  [[nodiscard]] restore::ItemJob for_pictures(const restore::Pictures& pictures) const override {
    return picture_job(model_, pictures, frames_);
  }

 private:
  const Model& model_;
  std::size_t frames_;
};

Dataset apply_to_pictures(const Model& model, Dataset input, Report& report) {
  const Problem& problem = model.problem;
  const Variable given = input.main();
  Variable main = given;
  if (problem.is_signals()) {
    if (given.rank() == 0 || given.rank() > 2 || given.size() == 0)
      fail("'{}' is {}, and the model takes signals, or samples x values", printable(given.name),
           describe(given.shape));
    main = given.reshaped({"sample", "row", given.axes.back()},
                          {given.size() / given.shape.back(), 1, given.shape.back()});
  }
  // Temperatures are taken as they were in training: as radiance, or as plain numbers.
  const bool is_marked = infrared::RadianceScale::of(input, main).has_value();
  if (is_marked != problem.is_radiance) main.attributes["quantity"] = problem.is_radiance ? "apparent" : "number";
  if (main.units().empty()) main.attributes.set_text("units", problem.data_units);
  input.put_main(main);
  Dataset result = restore::deconvolve_pictures(input, operator_for(model, input),
                                                NetworkEstimator(model, as_stack(main, 2).rows()), report);
  Variable f = result.main();
  if (is_marked != problem.is_radiance) f.attributes.set_text("quantity", given.attributes.text("quantity"));
  rename_result(result, problem.is_signals() ? f.reshaped(given.axes, given.shape) : f, problem);
  return result;
}

/// (item, pixel) from the chances (item, class × pixel).
Variable likeliest_labels(const Variable& chances, const std::vector<double>& labels) {
  const std::size_t pixels = chances.shape[1] / labels.size();
  return {"labels", chances.axes, {chances.rows(), pixels}, Type::int32, {}, [=](std::size_t first, std::size_t count) {
            const Array slab = chances.read(first, count);
            Array found(Type::int32, {count, pixels});
            const std::span<std::int32_t> out = found.values<std::int32_t>();
            const std::span<const float> all = slab.values<float>();
            for (std::size_t i = 0; i < out.size(); ++i) {
              const float* own = &all[i / pixels * labels.size() * pixels + i % pixels];
              std::size_t best = 0;
              for (std::size_t c = 1; c < labels.size(); ++c) best = own[c * pixels] > own[best * pixels] ? c : best;
              out[i] = static_cast<std::int32_t>(labels[best]);
            }
            return found;
          }};
}

Dataset apply_chain(const Model& model, const Dataset& input, const CameraOptions& camera, Report& report) {
  const ExcessRadiance radiance(input, camera, report);
  const Variable apparent = radiance.apparent.main();
  restore::Pictures pictures{
      restore::stated_optics(input, frame_extent(apparent), operator_for(model, input)), {}, Type::float32};
  (void)pictures.optics.kernel();  // fails if it is larger than the scene
  const std::vector<double>& labels = model.problem.labels;
  const std::vector<Variable> found =
      restore::solve_items(as_stack(radiance.values, 2), pictures.optics.scene.size(),
                           picture_job(model, pictures, as_stack(apparent, 2).rows()), report)
          .arrays;

  Variable scene = apparent;
  scene.shape = inverse::with_extent(apparent, pictures.optics.scene);
  Dataset result = radiance.apparent.derived(scene);
  restore::put_solutions({radiance.temperatures(found[0], found[1], report), {}}, scene, scene.rank() / 3, result);
  Names axes = scene.axes;
  Shape shape = scene.shape;
  result.put(likeliest_labels(found[2], labels).reshaped(axes, shape));
  axes.insert(axes.end() - 2, "class");
  shape.insert(shape.end() - 2, labels.size());
  Variable chances = found[2].reshaped(axes, shape);
  chances.name = "probability";
  result.put(chances);
  result.put(Variable::coordinate("class", labels));
  result.put(Variable::of("class_emissivity", {"class"}, Array::of(model.problem.emissivities)));
  inverse::resample_coordinates(input, 1 / static_cast<double>(pictures.optics.decimation), result);
  result.model.clear();
  report.note(
      "it knows only the materials and shapes of its training; on other scenes its labels, temperatures and error bars "
      "may all be wrong");
  return result;
}

}  // namespace

Variable estimate_rows(const Model& model, const Variable& rows, Type type, Report& report) {
  if (model.problem.has_matrix()) return estimate_vectors(model, rows, type, report);
  restore::Pictures pictures = Preparation(model).pictures();
  pictures.type = type;
  return restore::solve_items(rows, pictures.optics.scene.size(), picture_job(model, pictures, rows.rows()), report)
      .arrays[0];
}

Dataset apply(const Model& model, const Dataset& input, const CameraOptions& camera, Report& report) {
  report.note("{}", describe_design(model.design));
  if (model.design.structure == Structure::infrared) return apply_chain(model, input, camera, report);
  if (camera.is_given()) fail_usage("--apparent, --units and --reflected are for a model of the infrared chain");
  const Problem& problem = model.problem;
  if (problem.is_sound && input.stage("beamformer") != nullptr) return apply_to_map(model, input, report);
  const Dataset converted = in_units(input, problem.data_units, "the model's data were", report);
  return problem.has_matrix() ? apply_to_vectors(model, converted, report)
                              : apply_to_pictures(model, converted, report);
}

}  // namespace backsolve::learned
