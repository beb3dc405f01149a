#pragma once

#include <backsolve/core/frames.hpp>
#include <backsolve/core/memory.hpp>

#include <string>
#include <vector>

namespace backsolve::inverse {

struct BlurWidth {
  double sigma = 0;  ///< In the picture's pixels.
  double error = 0;
  std::string refusal;  ///< Why the pictures cannot tell, if they cannot.
};

/// The width of the Gaussian that blurred these pictures. A scene with edges has a spectrum near ω⁻³, so theirs is
/// fitted by c·ω⁻ᵖ·exp(−σ²ω²) + noise, with p about 3. Any softness of the scene's own edges counts as blur.
BlurWidth estimate_blur_width(const std::vector<Buffer<double>>& pictures, Extent picture);

}  // namespace backsolve::inverse
