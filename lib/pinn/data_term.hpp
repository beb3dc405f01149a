#pragma once

#include <backsolve/pinn/loss.hpp>
#include <backsolve/pinn/task.hpp>

namespace backsolve::pinn {

/// The rows of the loss that lie at the data.
class DataTerm {
 public:
  /// Without `with_physics` there are the measurements alone, and if they are many, some are held out to judge by.
  DataTerm(const Task& task, bool with_physics);

  /// A group for each observed field, from the first `count` of all their rows. The sum of squares is a mean, in which
  /// each field counts by its noise, and the noisiest in units of its scale.
  [[nodiscard]] std::vector<Rows> measurements(const Solution& solution, Index count) const;

  /// The same for the rows to judge a solution by.
  [[nodiscard]] std::vector<Rows> trial_rows(const Solution& solution, Index count) const;
  [[nodiscard]] bool holds_out() const { return holds_out_; }

  /// Keeps each unknown function orthogonal, over the data, to the terms with a coefficient that it could imitate.
  [[nodiscard]] std::vector<Rows> orthogonality(const Solution& solution) const;
  /// "g to the term of a", for each.
  [[nodiscard]] Names orthogonal_pairs() const;
  [[nodiscard]] bool is_set_by_orthogonality(const std::string& coefficient) const {
    return std::ranges::count(pairs_, coefficient, &Pair::coefficient) > 0;
  }

  /// For each observed field, the root mean square of what the solution leaves, over the field's scale.
  [[nodiscard]] Vector misfits(const Solution& solution, Index count) const;
  /// Between what the solution leaves of a measurement and of its nearest neighbour, less two standard errors: the
  /// largest among the fields. Noise has none.
  [[nodiscard]] double correlation(const Solution& solution) const;
  /// Takes these as the fields' noise.
  void weigh_by(const Vector& misfits);

 private:
  struct Pair {
    Formulas function;  // g
    Formulas factors;   // the slopes of a statement by g and by the coefficient
    std::size_t network;
    std::string coefficient;
  };

  enum class Part : std::uint8_t { all, trained, held_out };
  [[nodiscard]] std::vector<Rows> rows_of(Part part, const Solution& solution, Index count) const;

  const Task& task_;
  bool holds_out_;
  std::vector<Formulas> fields_;
  std::vector<std::vector<Index>> neighbours_;  // of each field's first rows
  Vector field_weights_;
  std::vector<Pair> pairs_;
};

}  // namespace backsolve::pinn
