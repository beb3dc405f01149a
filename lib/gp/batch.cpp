#include <backsolve/core/number.hpp>
#include <backsolve/gp/batch.hpp>

#include <numeric>

namespace backsolve::gp {
namespace {

std::vector<Index> counting(Index count, Index first = 0) {
  std::vector<Index> indices(count);
  std::iota(indices.begin(), indices.end(), first);
  return indices;
}

}  // namespace

Batch Batch::rows(const std::vector<Index>& indices) const {
  return {channel,          points(indices, Eigen::indexing::all),
          values(indices),  known(indices),
          learned(indices), vague.size() > 0 ? Matrix(vague(indices, Eigen::indexing::all)) : Matrix(),
          is_given};
}

Batch Batch::rows(Index first, Index count) const { return rows(counting(count, first)); }

void Batch::append(const Batch& more) {
  const Index total = size() + more.size();
  points.conservativeResize(total, more.points.cols());
  points.bottomRows(more.size()) = more.points;
  for (Vector Batch::* member : {&Batch::values, &Batch::known, &Batch::learned}) {
    (this->*member).conservativeResize(total);
    (this->*member).tail(more.size()) = more.*member;
  }
}

Index total_size(const Data& data) {
  Index total = 0;
  for (const Batch& batch : data) total += batch.size();
  return total;
}

const Batch* find_batch(const Data& data, std::size_t channel) {
  const auto found = std::ranges::find(data, channel, &Batch::channel);
  return found == data.end() ? nullptr : &*found;
}

Data first_rows(const Data& data, Index count) {
  std::vector<Index> order = counting(std::ssize(data));
  std::ranges::stable_sort(order, {}, [&](Index i) { return data[i].size(); });
  Data fewer(data.size());
  for (Index left = std::ssize(data); const Index i : order) {
    fewer[i] = data[i].rows(0, std::clamp<Index>(count / left--, 1, data[i].size()));
    count -= fewer[i].size();
  }
  return fewer;
}

Batch with_clusters_first(const Batch& batch, Index inputs) {
  constexpr Index clusters = 6;
  if (inputs > 3 || batch.size() < 100 * clusters) return batch;
  Matrix scaled = batch.points.leftCols(inputs);
  for (auto column : scaled.colwise()) column /= spread_of(column) > 0 ? spread_of(column) : 1;
  Vector distances = Vector::Constant(batch.size(), infinity);
  for (Index c = 0; c < clusters; ++c)
    distances = distances.cwiseMin((scaled.rowwise() - scaled.row(c)).rowwise().squaredNorm());
  std::vector<Index> nearest = counting(batch.size());
  std::ranges::stable_sort(nearest, {}, [&](Index i) { return distances[i]; });
  std::vector<Index> order;
  std::vector<bool> taken(batch.size());
  for (Index i = 0; i < batch.size(); ++i) {
    for (const Index row : {i, nearest[i < 1000 ? i : 0]}) {
      if (!taken[row]) order.push_back(row);
      taken[row] = true;
    }
  }
  return batch.rows(order);
}

Batch without_copies(const Batch& batch) {
  if (batch.points.hasNaN()) return batch;
  std::vector<Index> order = counting(batch.size());
  std::ranges::stable_sort(order, [&](Index a, Index b) {
    for (Index d = 0; d < batch.points.cols(); ++d) {
      if (batch.points(a, d) != batch.points(b, d)) return batch.points(a, d) < batch.points(b, d);
    }
    return false;
  });
  const bool is_clean = std::ranges::adjacent_find(order, [&](Index a, Index b) {
                          return batch.points.row(a) == batch.points.row(b) && batch.values[a] != batch.values[b];
                        }) == order.end();
  std::vector<Index> kept;
  for (auto first = order.begin(), end = first; first != order.end(); first = end) {
    end = std::find_if(first, order.end(), [&](Index i) { return batch.points.row(i) != batch.points.row(*first); });
    const bool are_copies = (end - first <= 3 || is_clean) && std::all_of(first, end, [&](Index i) {
                              return batch.values[i] == batch.values[*first] && batch.learned[i] > 0;
                            });
    kept.insert(kept.end(), first, are_copies ? first + 1 : end);
  }
  std::ranges::sort(kept);
  return batch.rows(kept);
}

}  // namespace backsolve::gp
