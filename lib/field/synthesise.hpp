#pragma once

#include <backsolve/core/dataset.hpp>
#include <backsolve/core/frames.hpp>

#include <cstdint>

namespace backsolve::field {

enum class SceneKind : std::uint8_t { thermal, spikes, pairs, machinery };
inline const Names scene_names{"thermal", "spikes", "pairs", "machinery"};

struct SynthesisOptions {
  SceneKind kind = SceneKind::thermal;
  std::optional<Extent> size;        ///< Of a picture; for pairs, of the matrix.
  std::optional<std::size_t> count;  ///< Frames or pairs.
  std::optional<double> density;     ///< The share of entries that are not zero.
  double noise = 0;                  ///< In g, for pairs.
  std::uint64_t seed = 0;
};

/// Each frame or pair depends only on the seed and its own number, and is made when it is read.
Dataset synthesise(const SynthesisOptions& options);

}  // namespace backsolve::field
