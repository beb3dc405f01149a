#include <backsolve/core/error.hpp>
#include <backsolve/infrared/radiance_scale.hpp>
#include <backsolve/inverse/imaging.hpp>
#include <backsolve/restore/optics_choice.hpp>

namespace backsolve::restore {
namespace {

/// The level at which the camera or the stored type ends.
double own_saturation(const Variable& picture) {
  const double of_type = visit_type(picture.type, []<class T>() {
    if constexpr (std::is_integral_v<T>) return static_cast<double>(std::numeric_limits<T>::max());
    return infinity;
  });
  return picture.attributes.number("saturation").value_or(of_type);
}

inverse::PixelRules pixel_rules(const Variable& picture, const OperatorOptions& options, const Pictures& pictures) {
  inverse::PixelRules rules{options.saturation.value_or(options.trusts_pixels ? infinity : own_saturation(picture)),
                            {},
                            !options.trusts_pixels && !pictures.is_sound};
  // A level that is typed as the file prints it must still be reached.
  if (std::isfinite(rules.saturation))
    rules.saturation = pictures.level(rules.saturation - 2e-7 * std::abs(rules.saturation));
  if (!options.dead) return rules;
  const Extent extent = pictures.optics.picture();
  if (frame_extent(*options.dead) != extent || options.dead->size() != extent.size())
    fail("the map of dead pixels is {}, and the picture {}", describe(options.dead->shape), describe(extent.shape()));
  const std::vector<double> marks = options.dead->numbers();
  for (std::size_t i = 0; i < marks.size(); ++i) {
    if (marks[i] != 0) rules.dead.push_back(i);
  }
  return rules;
}

std::string describe_problem(const Variable& picture, const Pictures& pictures) {
  const inverse::Optics& optics = pictures.optics;
  std::string text =
      describe(picture.shape) +
      (pictures.is_radiance ? " as radiance" : (picture.units().empty() ? "" : " in " + printable(picture.units())));
  if (optics.decimation > 1 || !optics.shifts.empty()) text += " to " + describe(optics.scene.shape());
  if (!optics.psf)
    return text +
           (optics.decimation > 1 ? ", with no blur but the pixels' own" : ", only denoised, as no blur is known");
  return text + fmt::format(", point-spread function of {}, {} boundary", describe(optics.psf->extent.shape()),
                            choice_name(optics.boundary, inverse::boundary_names));
}

/// Errors in the settings behind true temperatures are common to all pixels, and no restoration averages them away.
void carry_spread(const Dataset& input, const Variable& picture, Dataset& result, Report& report) {
  const Variable* given = input.find(std_name(picture.name));
  if (given == nullptr) return;
  Variable* own = result.find(given->name);
  if (own == nullptr || own->shape != given->shape ||
      infrared::quantity_of(input, picture) != infrared::Quantity::true_temperature) {
    report.note(
        "the input's {} is not used, and is no part of the result; deconvolve before irinvert to keep error bars",
        printable(given->name));
    return;
  }
  *own = own->mapped(own->type, [given = *given](std::size_t first, const Array& slab) {
    std::vector<double> spreads = slab.numbers();
    std::ranges::transform(spreads, given.read(first, slab.shape()[0]).numbers(), spreads.begin(),
                           [](double a, double b) { return std::isnan(b) ? a : std::hypot(a, b); });
    return Array::of(spreads, slab.shape()).as(slab.type());
  });
  report.note("the input's {} is added to the result's", printable(given->name));
}

/// The map belongs to the scene, and follows it onto finer pixels.
void update_emissivity_map(const Variable& scene, const inverse::Optics& optics, Dataset& result) {
  Stage* radiometry = result.stage("radiometry");
  Variable* map = radiometry != nullptr ? radiometry->find("emissivity_map") : nullptr;
  if (map == nullptr || scene.rank() < 2 || map->rank() < 2) return;
  const std::size_t frames = map->rank() - 2;  // a map for each frame has that axis first
  for (std::size_t axis = 0; axis < 2; ++axis) {
    Indices nearest(optics.scene.shape()[axis]);
    for (std::size_t i = 0; i < nearest.size(); ++i)
      nearest[i] = (2 * i + 1) * map->shape.at(frames + axis) / (2 * nearest.size());
    *map = take(*map, frames + axis, nearest);
    map->axes.at(frames + axis) = scene.axes[scene.rank() - 2 + axis];
  }
}

}  // namespace

Dataset deconvolve_pictures(const Dataset& input, const OperatorOptions& options, const Estimator& estimator,
                            Report& report) {
  const Variable picture = input.main();
  const std::optional<infrared::RadianceScale> scale = infrared::RadianceScale::of(input, picture);
  Pictures pictures;
  pictures.optics = stated_optics(input, frame_extent(picture), options);
  pictures.type = floating_type(picture.type);
  pictures.is_sound = input.stage("beamformer") != nullptr;
  pictures.is_radiance = scale.has_value();
  if (scale) {
    pictures.level = std::bind_front(&infrared::RadianceScale::radiance, *scale);
    pictures.unit = scale->kelvin.scale;
  }
  pictures.rules = pixel_rules(picture, options, pictures);
  Variable frames = as_stack(scale ? scale->radiances(picture) : picture, 2);
  complete_optics(frames, options, pictures, report);
  const inverse::Optics& optics = pictures.optics;
  (void)optics.kernel();  // fails if it is larger than the scene
  report.note("{}", describe_problem(picture, pictures));

  Variable scene = picture;
  scene.shape = inverse::with_extent(picture, optics.scene);
  scene.attributes.erase("saturation");
  if (!optics.shifts.empty()) {
    frames = frames.reshaped({"frame", "pixel"}, {1, frames.size()});
    scene.axes.erase(scene.axes.begin());
    scene.shape.erase(scene.shape.begin());
  }
  Solutions solutions = solve_items(frames, optics.scene.size(), estimator.for_pictures(pictures), report);
  if (scale) {
    solutions.arrays = scale->temperatures(solutions.arrays, report);
    for (Variable& figure : solutions.figures) {
      if (figure.name.ends_with("_std") && pictures.unit != 1) figure = scale->differences(figure);
    }
  }

  Dataset result = input.derived(scene);
  put_solutions(solutions, scene, scene.rank() / 3, result);
  carry_spread(input, picture, result, report);
  inverse::resample_coordinates(input, 1 / static_cast<double>(optics.decimation), result);
  inverse::Optics::remove_from_model(result);
  if (pictures.is_sound) result.model.clear();
  update_emissivity_map(scene, optics, result);
  return result;
}

}  // namespace backsolve::restore
