#pragma once

#include <backsolve/core/dataset.hpp>

namespace backsolve::nn {

/// The outside world, as a long training needs it. Each part may be empty.
struct Surroundings {
  std::function<bool()> is_interrupted;
  std::function<void(const Dataset&)> save;  ///< Takes a checkpoint, which is a model.
  std::optional<Dataset> earlier;            ///< A model to continue from.
  std::string earlier_name;
  bool must_resume = false;  ///< If not, a model of another task is passed over.
};

}  // namespace backsolve::nn
