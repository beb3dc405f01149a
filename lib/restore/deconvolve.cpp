#include <backsolve/core/error.hpp>
#include <backsolve/restore/deconvolve.hpp>

namespace backsolve::restore {

Dataset deconvolve(const Dataset& input, const DeconvolveOptions& options, Report& report) {
  if (options.matrix) {
    if (options.psf || options.boundary)
      fail_usage("--matrix is the whole operator, so --psf and --boundary do not apply");
    return solve_with_matrix(input, *options.matrix, options.method, report);
  }
  const bool is_source_map =
      input.stage("beamformer") != nullptr || input.main().attributes.text("quantity").ends_with("_power");
  if (is_source_map && !options.psf) {
    if (options.boundary) fail_usage("--boundary applies to a --psf, not to an array's own point-spread");
    return deconvolve_source_maps(input, options.method, report);
  }
  return deconvolve_pictures(input, options, report);
}

}  // namespace backsolve::restore
