#include <backsolve/core/error.hpp>
#include <backsolve/restore/deconvolve.hpp>

namespace backsolve::restore {

ItemJob Estimator::for_matrix(const Array& /*matrix*/) const { fail("this method takes no matrix"); }

ItemJob Estimator::for_sound(const std::shared_ptr<const SoundMaps>& /*maps*/) const {
  fail("it is a map from beamform, which this method does not take");
}

Dataset deconvolve(const Dataset& input, const OperatorOptions& options, const Estimator& estimator, Report& report) {
  const bool has_psf = options.psf || options.finds_psf;
  const bool is_of_pictures = options.boundary || options.upsample || options.finds_shifts || !options.shifts.empty() ||
                              options.saturation || options.dead;
  if (options.matrix) {
    if (has_psf || is_of_pictures)
      fail_usage(
          "--matrix is the whole operator, so --psf, --boundary and the other options for pictures do not apply");
    return solve_with_matrix(input, *options.matrix, estimator, report);
  }
  const bool is_source_map =
      input.stage("beamformer") != nullptr || input.main().attributes.text("quantity").ends_with("_power");
  if (is_source_map && !has_psf) {
    if (is_of_pictures)
      fail_usage("--boundary and the other options for pictures apply to a --psf, not to an array's own point-spread");
    return deconvolve_source_maps(input, estimator, report);
  }
  return deconvolve_pictures(input, options, estimator, report);
}

}  // namespace backsolve::restore
