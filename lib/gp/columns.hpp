#pragma once

#include <backsolve/core/dataset.hpp>
#include <backsolve/core/report.hpp>
#include <backsolve/equation/tokens.hpp>
#include <backsolve/gp/layout.hpp>
#include <backsolve/numeric/stored_arrays.hpp>

/// Which column of a table is what.
namespace backsolve::gp {

struct ColumnOptions {
  Names inputs;   ///< Default: all other columns.
  Names targets;  ///< One, or one for each level. Default: the last column.
  std::string fidelity;
  std::vector<equation::Source> problem;
};

/// The layout without its kernels.
Layout choose_layout(const Dataset& table, const ColumnOptions& options, Report& report);

/// The column for one of a layout's names, in any letter case that no other of its names claims; or null.
const Variable* find_column(const Dataset& table, const std::string& name, const Layout& layout);

/// The same, where it must exist and hold numbers. `role` is "an input" or the like.
const Variable& number_column(const Dataset& table, const std::string& name, const Layout& layout,
                              const std::string& role);

/// The number of rows.
std::size_t table_rows(const Dataset& table);

}  // namespace backsolve::gp
