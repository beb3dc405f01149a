#pragma once

#include <backsolve/gp/covariance.hpp>
#include <backsolve/gp/linear_system.hpp>

#include <memory>

namespace backsolve::gp {

/// One kind of observation: a field at a level of fidelity, or a constraint.
struct Channel {
  std::shared_ptr<const Functional> functional;
  std::optional<std::size_t> noise;  ///< The parameter that is its standard deviation; a constraint has none.
};

/// Each latent field is g₁ + mean₁ at the lowest level, and ρ (the level below, less its mean) + g + mean at each of
/// the others, with a process g of its own.
struct Model : Prior {
  explicit Model(const Layout& model_layout) : Model(model_layout, std::make_shared<LinearSystem>(model_layout)) {}
  /// With forms of the caller's own making.
  Model(Layout model_layout, std::shared_ptr<const LinearSystem> forms);

  /// The channel that observes a process's own field and level.
  [[nodiscard]] std::size_t channel_of(std::size_t process) const;
  [[nodiscard]] std::size_t level_of(std::size_t process) const { return process / system->latent.size(); }
  [[nodiscard]] Index inputs() const { return static_cast<Index>(layout.inputs.size() + layout.features); }
  [[nodiscard]] double noise(std::size_t channel) const {
    return channels[channel].noise ? parameters[*channels[channel].noise].value : 0;
  }
  /// The first parameter of this role and owner.
  [[nodiscard]] Parameter& find(Role role, std::size_t owner);

  /// Fails if the kernels lack a derivative that the form takes. The columns are the system's, unless given.
  [[nodiscard]] std::shared_ptr<const Functional> compile(LinearForm form,
                                                          const equation::Expressions& columns = {}) const;

  Layout layout;
  std::shared_ptr<const LinearSystem> system;
  std::vector<Channel> channels;
};

}  // namespace backsolve::gp
