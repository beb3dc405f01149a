#include <backsolve/acoustic/methods.hpp>
#include <backsolve/acoustic/steering_matrix.hpp>

#include <numeric>

/// DAMAS (Brooks and Humphreys, 2006): Gauss-Seidel sweeps on A q = b with q >= 0, where b is the unclipped map and A
/// the point-spread that made it. The sweeps keep b − A q, and go from the loudest point down. Few points then ever
/// leave zero, and only their columns of A are made.
namespace backsolve::acoustic {
namespace {

constexpr std::size_t bytes_of_columns = 600'000'000;
/// Shares of the map's maximum: a residual that is not worth a source, and a change that is not worth a sweep.
constexpr float faintest = 1e-3F;
constexpr float settled = 1e-5F;

class Columns {
 public:
  explicit Columns(const Line& line)
      : line_(line),
        steering_(line.beamformer, line.points, line.frequency),
        columns_(line.points.size()),
        room_(bytes_of_columns / sizeof(float) / line.points.size() /
              (thread_count() == 1 ? default_thread_count() : 1)) {}

  /// It holds until the next call.
  std::span<const float> at(std::size_t point) {
    if (!columns_[point].empty()) return columns_[point];
    std::vector<float>& column = room_ > 0 ? columns_[point] : spare_;
    room_ -= room_ > 0 ? 1 : 0;
    column.assign(columns_.size(), 0);
    steering_.add_map(steering_vector(line_.beamformer, Role::source, line_.points[point], line_.frequency), 1, column);
    return column;
  }

 private:
  const Line& line_;
  SteeringMatrix steering_;
  std::vector<std::vector<float>> columns_;
  std::vector<float> spare_;
  std::size_t room_;
};

}  // namespace

void damas(const Line& line, const MethodOptions& options, std::span<float> map) {
  std::vector<float> residual = quadratic_map(line, Role::focus, line.matrix);
  const float largest = std::ranges::max(residual);
  std::vector<std::size_t> order(map.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](std::size_t point) { return residual[point]; });
  Columns columns(line);
  for (std::size_t sweep = 0; sweep < options.iterations.value_or(200) && largest > 0; ++sweep) {
    float most_change = 0;
    for (const std::size_t point : order) {
      if (map[point] == 0 && residual[point] < faintest * largest) continue;
      const std::span<const float> column = columns.at(point);
      const float change = std::max(-map[point], residual[point] / column[point]);
      map[point] += change;
      most_change = std::max(most_change, std::abs(change));
      with_widest_vectors([change, count = map.size(), in = column.data(), out = residual.data()](auto /*width*/) {
        for (std::size_t i = 0; i < count; ++i) out[i] -= change * in[i];
      });
    }
    if (most_change < settled * largest) break;
  }
}

}  // namespace backsolve::acoustic
