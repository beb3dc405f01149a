#include <backsolve/gp/assembly.hpp>

namespace backsolve::gp {
namespace {

void fill(const Block& block, View out) {
  (block.prior.wave_origin.empty() ? fill_by_pairs : fill_by_waves)(block, out);
}

void add(const Block& block, const SlopeSums& sums) {
  (block.prior.wave_origin.empty() ? add_slopes_by_pairs : add_slopes_by_waves)(block, sums);
}

/// Calls `visit(rows, columns, top, left)` for the blocks of the lower triangle.
template <class Visit>
void for_each_block(SiteList list, const Visit& visit) {
  for (std::size_t a = 0, top = 0; a < list.size(); top += list[a++].size()) {
    for (std::size_t b = 0, left = 0; b <= a; left += list[b++].size()) visit(list[a], list[b], top, left);
  }
}

}  // namespace

void fill_covariance(const Prior& prior, const Sites& rows, const Sites& columns, View out) {
  fill({prior, rows, &columns}, out);
}

void add_slopes(const Prior& prior, const Sites& rows, const Sites& columns, const SlopeSums& sums) {
  add({prior, rows, &columns}, sums);
}

Vector variances(const Prior& prior, const Sites& sites) {
  Vector out(sites.size());
  fill({prior, sites, nullptr}, numeric::view(out));
  return out;
}

void add_variance_slopes(const Prior& prior, const Sites& sites, const Vector& weights, Vector& gradient) {
  add({prior, sites, nullptr}, {.weights = numeric::view(weights), .gradient = gradient.data()});
}

void fill_joint_covariance(const Prior& prior, SiteList list, View out) {
  for_each_block(list, [&](const Sites& rows, const Sites& columns, std::size_t top, std::size_t left) {
    fill_covariance(prior, rows, columns, out.block(top, left, rows.size(), columns.size()));
  });
}

void add_joint_slopes(const Prior& prior, SiteList list, ConstView weights, Vector& gradient, const double* values,
                      View products, bool is_one_sided) {
  for_each_block(list, [&](const Sites& rows, const Sites& columns, std::size_t top, std::size_t left) {
    SlopeSums sums{weights.block(top, left, rows.size(), columns.size()), gradient.data()};
    if (values != nullptr) {
      sums.is_one_sided = is_one_sided;
      sums.column_values = values + left;
      sums.row_products = products.block(top, 0, rows.size(), products.columns);
      sums.row_values = values + top;
      sums.column_products = products.block(left, 0, columns.size(), products.columns);
    }
    add_slopes(prior, rows, columns, sums);
  });
}

Matrix cross_covariance(const Prior& prior, const Sites& rows, SiteList columns) {
  Matrix out(rows.size(), total_size(columns));
  Index left = 0;
  for (const Sites& part : columns) {
    fill_covariance(prior, rows, part, numeric::view(out.middleCols(left, part.size())));
    left += part.size();
  }
  return out;
}

}  // namespace backsolve::gp
