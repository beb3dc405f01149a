#pragma once

#include <backsolve/gp/training.hpp>

/// From no starting values to a trained exact model.
namespace backsolve::gp {

struct SearchOptions {
  std::string kernel;  ///< If empty, it is chosen by evidence.
  NamePairs fixed;
  std::uint64_t seed = 0;
  Data extent = {};  ///< The rows of all levels, when one is fitted alone.
  /// Changes the priors of each starting model.
  std::function<void(Model&)> adjust = {};
};

/// One field at one level.
Trained fit_regression(Layout layout, const Data& data, const SearchOptions& options, Report& report);

/// One field at several levels. Each level is first fitted alone, on top of the one below; then all together.
Trained fit_levels(const Layout& layout, const Data& data, SearchOptions options, Report& report);

/// Linear equations, at any number of levels. The data includes the constraints.
Trained fit_equation(Layout layout, const Data& data, const SearchOptions& options, Report& report);

/// The model with `se` for the Matérn kernel that the evidence chose at its lowest level, as a start for training.
Model smoothed(const Trained& trained);

/// Variations of a model that are worth training: other lengths, noises, periods and shares of a sum's terms.
std::vector<Model> promising_starts(const Model& model, const Data& data, const Data& first, std::uint64_t seed);

}  // namespace backsolve::gp
