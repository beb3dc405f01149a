#pragma once

#include <backsolve/inverse/picture_model.hpp>

namespace backsolve::inverse {

struct LocalDetail {
  std::size_t restored = 0;     ///< Pixels that a rougher prior explains.
  std::size_t unexplained = 0;  ///< Pixels that none does: dead ones, or detail that the blur should have removed.
};

/// One weight for a whole picture smooths away a small hot spot on a plain wall, and leaves it in the residual. Around
/// pixels whose residual no noise explains, this blends in the posterior under weights 16, 256, ... times smaller,
/// until one fits. `mean` and `variance` are the model's own, the latter in units of the noise's.
template <class T>
LocalDetail restore_local_detail(PictureModel<T>& model, std::span<const T> g, double noise, const Random& random,
                                 std::span<T> mean, std::span<T> variance);

}  // namespace backsolve::inverse
