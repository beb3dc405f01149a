#pragma once

#include <backsolve/gp/covariance.hpp>

/// The two ways to assemble a block of covariance, behind the functions of `covariance.hpp`.
namespace backsolve::gp {

/// Two lists of sites; without `columns`, each of the rows with itself, as one column.
struct Block {
  const Prior& prior;
  const Sites& rows;
  const Sites* columns;

  [[nodiscard]] bool is_symmetric() const { return &rows == columns; }
};

/// From the kernels' derivatives, pair by pair.
void fill_by_pairs(const Block& block, View out);
void add_slopes_by_pairs(const Block& block, const SlopeSums& sums);

/// From a quadrature of the spectrum, which a fractional operator multiplies by its symbol.
void fill_by_waves(const Block& block, View out);
void add_slopes_by_waves(const Block& block, const SlopeSums& sums);

}  // namespace backsolve::gp
