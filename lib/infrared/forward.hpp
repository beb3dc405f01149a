#pragma once

#include <backsolve/core/report.hpp>
#include <backsolve/infrared/scene.hpp>
#include <backsolve/inverse/psf.hpp>

namespace backsolve::infrared {

struct ForwardOptions {
  SceneOptions scene;
  std::optional<inverse::Psf> psf;
  inverse::Boundary boundary = inverse::Boundary::reflect;
  std::size_t decimation = 1;
  double noise = 0;  ///< In kelvin at 30 °C.
  std::uint64_t seed = 0;
};

/// What a camera records of a scene of true temperatures: radiometry, blur, decimation, then noise. The result's model
/// holds the first three.
Dataset simulate_camera(const Dataset& scene, const ForwardOptions& options, Report& report);

}  // namespace backsolve::infrared
