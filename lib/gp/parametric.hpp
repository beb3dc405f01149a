#pragma once

#include <backsolve/gp/fit.hpp>

/// The rows of a table distilled into inducing points, by one process or by several ranks.
namespace backsolve::gp {

inline constexpr Index usual_inducing = 512;

/// The size of the sample on which the hyperparameters are trained.
Index bound_rows(Index inducing);
void require_room_for_inducing(const Layout& layout, std::size_t count);

/// One pass over the whole table. It adds the leave-one-out error of the `sample` to the `figures`.
void absorb_table(StoredModel& stored, const Dataset& table, const Data& constraints, const Data& sample,
                  const Team& team, Attributes& figures, Report& report);

/// From an exact fit to part of the `sample`: chooses the points, trains on the bound, and absorbs the table.
void distil(StoredModel& stored, Trained trained, const Dataset& table, const Data& sample, const FitOptions& options,
            Attributes& figures, Report& report);

}  // namespace backsolve::gp
