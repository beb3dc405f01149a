#include <backsolve/core/parallel.hpp>
#include <backsolve/equation/derivative.hpp>
#include <backsolve/integrate/mesh_model.hpp>

#include <atomic>
#include <numeric>

namespace backsolve::integrate {
namespace {

using equation::Expression;
using equation::Expressions;

constexpr double state_tolerance = 1e-11;
constexpr double tangent_tolerance = 1e-4;

Index stencil_width(const Evolution& evolution) {
  int order = 1;
  for (const Jet& jet : evolution.jets) order = std::max({order, jet.orders[0], jet.orders[1]});
  return (evolution.dimensions == 2 ? 5 : 7) + 2 * ((order + 1) / 2);
}

}  // namespace

MeshModel::MeshModel(const Evolution& evolution, const Region& region, std::size_t count)
    : evolution_(evolution), mesh_(region.axes, static_cast<Index>(count), stencil_width(evolution)) {
  Expressions formulas = evolution.rates;
  for (const Wall& wall : region.walls) formulas.push_back(wall.residual);
  formula_count_ = std::ssize(formulas);
  assign_formulas(region);
  build_patterns(formulas);
  Expressions sensitivities;
  for (const Expressions* scalars : {&evolution.coefficients, &evolution.inputs}) {
    for (const Expression& scalar : *scalars) {
      for (const Expression& formula : formulas) sensitivities.push_back(partial_derivative(formula, scalar));
    }
  }
  values_ = evolution.compile(formulas);
  sensitivities_ = evolution.compile(sensitivities);
  results_.resize(size(), std::max({formula_count_, slope_count_, std::ssize(sensitivities)}));
  require_memory(2 * 72 * static_cast<double>(mass_.size()) * static_cast<double>(pattern_.reach), "so fine a mesh");
}

Index MeshModel::row_of(Index node, std::size_t component) const { return state_rows_[component * size() + node]; }

void MeshModel::assign_formulas(const Region& region) {
  const Index components = std::ssize(evolution_.components);
  row_results_.resize(components * size());
  for (Index entry = 0; entry < components * size(); ++entry) {
    state_rows_.push_back(mesh_.band_position(entry % size()) * components + entry / size());
    row_results_[state_rows_.back()] = entry;
  }
  mass_.setOnes(components * size());
  for (std::size_t w = 0; w < region.walls.size(); ++w) {
    const Wall& wall = region.walls[w];
    // A second condition on one field at one end takes the next node.
    const auto depth = std::count_if(
        region.walls.begin(), region.walls.begin() + static_cast<std::ptrdiff_t>(w), [&](const Wall& other) {
          return other.axis == wall.axis && other.is_high == wall.is_high && other.component == wall.component;
        });
    for (Index node = 0; node < size(); ++node) {
      const Index row = row_of(node, wall.component);
      if (mesh_.depth(node, wall.axis, wall.is_high) != depth || mass_[row] == 0) continue;
      const Index stride = wall.axis == 0 ? 1 : static_cast<Index>(std::lround(std::sqrt(size())));
      mass_[row] = 0;
      row_results_[row] =
          (components + static_cast<Index>(w)) * size() + node + (wall.is_high ? depth : -depth) * stride;
    }
  }
}

void MeshModel::build_patterns(const Expressions& formulas) {
  std::vector<double> weights;
  differences_.starts = {0};
  for (const Jet& jet : evolution_.jets) {
    for (Index node = 0; node < size(); ++node) {
      const Stencil stencil = mesh_.stencil(nodes().row(node), jet.orders);
      for (const Index other : stencil.nodes) differences_.columns.push_back(row_of(other, jet.component));
      weights.insert(weights.end(), stencil.weights.begin(), stencil.weights.end());
      differences_.starts.push_back(std::ssize(weights));
    }
  }
  difference_weights_ = as_vector(weights);

  Expressions slopes;
  std::vector<std::vector<std::pair<Index, Index>>> uses(formulas.size());  // (jet, slope)
  for (std::size_t f = 0; f < formulas.size(); ++f) {
    for (Index j = 0; j < std::ssize(evolution_.jets); ++j) {
      const Expression slope = partial_derivative(formulas[f], evolution_.jets[j].leaf);
      if (slope.number() == 0) continue;
      uses[f].emplace_back(j, std::ssize(slopes));
      slopes.push_back(slope);
    }
  }
  slopes_ = evolution_.compile(slopes);
  slope_count_ = std::ssize(slopes);
  has_fixed_jacobian_ = evolution_.is_linear() && std::ranges::all_of(slopes, [](const Expression& slope) {
                          return find_parts(slope,
                                            [](const Expression& part) {
                                              return part.kind() == equation::Kind::coordinate && part.name() == "t";
                                            })
                              .empty();
                        });

  pattern_.starts = {0};
  for (Index row = 0; row < mass_.size(); ++row) {
    const Index node = row_results_[row] % size();
    for (const auto& [jet, slope] : uses[row_results_[row] / size()]) {
      for (Index e = differences_.starts[jet * size() + node]; e < differences_.starts[jet * size() + node + 1]; ++e) {
        const Index column = differences_.columns[e];
        const Index entry =
            std::find(pattern_.columns.begin() + pattern_.starts.back(), pattern_.columns.end(), column) -
            pattern_.columns.begin();
        if (entry == std::ssize(pattern_.columns)) pattern_.columns.push_back(column);
        contributions_.push_back({slope * size() + node, weights[e], entry});
        pattern_.reach = std::max<std::size_t>(pattern_.reach, std::abs(column - row));
      }
    }
    pattern_.starts.push_back(std::ssize(pattern_.columns));
  }
}

Matrix MeshModel::from_series(const PeriodicBox& box, const Parts& weights) {
  const std::vector<double> places = nodes().cols() > 0 ? as_list(nodes().col(0)) : std::vector{0.0};
  return numeric::product(numeric::view(box.basis(places, weights.rows())), numeric::view(weights));
}

Matrix MeshModel::read_grid(const Parts& parts, const Axes& axes) const {
  if (axes.size() < 2) return read(parts, grid_points(axes));
  const Matrix along_x = mesh_.interpolation(0, axes[0]);
  const Matrix along_y = mesh_.interpolation(1, axes[1]);
  Matrix values(along_x.rows() * along_y.rows(), parts.cols());
  for (Index k = 0; k < parts.cols(); ++k) {
    const Matrix plane = parts.col(k).reshaped(along_x.cols(), along_y.cols());
    const Matrix lines = numeric::product(numeric::view(along_x), numeric::view(plane));
    values.col(k) = numeric::product(numeric::view(lines), numeric::view(along_y).transposed()).reshaped();
  }
  return values;
}

Matrix MeshModel::read(const Parts& parts, const Matrix& points) const {
  Matrix values(points.rows(), parts.cols());
  for (Index i = 0; i < points.rows(); ++i) {
    const auto [near, weights] = mesh_.stencil(points.row(i));
    for (Index k = 0; k < parts.cols(); ++k) {
      values(i, k) = 0;
      for (std::size_t n = 0; n < near.size(); ++n) values(i, k) += weights[n] * parts(near[n], k);
    }
  }
  return values;
}

void MeshModel::set_drive(Drive drive) {
  drive_ = std::move(drive);
  is_stale_ = {true, true};
}

void MeshModel::evaluate(const equation::Evaluator& evaluator, Index count, const Rows& y, double time) {
  thread_local std::vector<const double*> arrays;
  thread_local std::vector<double*> results;
  thread_local std::vector<double> scalars;
  differences_.multiply(difference_weights_, y, jets_);
  arrays.clear();
  results.clear();
  for (Index j = 0; j < std::ssize(evolution_.jets); ++j) arrays.push_back(jets_.data() + j * size());
  for (Index d = 0; d < nodes().cols(); ++d) arrays.push_back(nodes().col(d).data());
  for (Index r = 0; r < count; ++r) results.push_back(results_.col(r).data());
  scalars.assign(drive_.lambda.begin(), drive_.lambda.end());
  if (drive_.inputs) std::ranges::copy(drive_.inputs(time), std::back_inserter(scalars));
  scalars.push_back(time);
  evaluator.run(arrays, scalars, size(), results);
}

void MeshModel::rate(const Rows& y, double time, Rows& out) {
  evaluate(*values_, formula_count_, y, time);
  out.resize(y.rows(), 1);
  for (Index row = 0; row < y.rows(); ++row) out(row, 0) = results_.data()[row_results_[row]];
}

Vector MeshModel::jacobian(const Rows& y, double time) {
  evaluate(*slopes_, slope_count_, y, time);
  Vector entries = Vector::Zero(std::ssize(pattern_.columns));
  for (const auto& [slope, weight, entry] : contributions_) entries[entry] += weight * results_.data()[slope];
  return entries;
}

Rows MeshModel::forcing(const Rows& y, double time, Index columns) {
  const Index coefficients = drive_.lambda.size();
  const Index scalars = coefficients + std::ssize(evolution_.inputs);
  if (scalars == 0) return {};
  evaluate(*sensitivities_, scalars * formula_count_, y, time);
  const Rows inputs = scalars > coefficients ? Rows(drive_.input_slopes(time)) : Rows();
  Rows out = Rows::Zero(y.rows(), columns);
  for (Index p = 0; p < scalars; ++p) {
    for (Index row = 0; row < y.rows(); ++row) {
      const double slope = results_.data()[p * formula_count_ * size() + row_results_[row]];
      if (p < coefficients) out(row, columns - coefficients + p) = slope;
      if (p >= coefficients && slope != 0) out.row(row) += slope * inputs.row(p - coefficients);
    }
  }
  return out;
}

const RadauStep* MeshModel::step(const Rows& y, double time, double length) {
  const auto suits = [&](std::size_t i) { return std::abs(schemes_.at(i).step() / length - 1) < 1e-11; };
  if (!suits(latest_)) latest_ = 1 - latest_;
  RadauStep& scheme = schemes_.at(latest_);
  const Index components = std::ssize(evolution_.components);
  const auto size_of = [&](const Rows& correction) {
    const auto largest = [&](const Rows& values) -> Vector {
      return Eigen::Map<const Matrix>(values.data(), components, size()).cwiseAbs().rowwise().maxCoeff();
    };
    return correction.allFinite() ? (largest(correction).array() /
                                     (state_tolerance * largest(y).cwiseMax(largest(stages_[2])).array() + 1e-300))
                                        .maxCoeff()
                                  : infinity;
  };
  for (bool is_fresh = is_stale_.at(latest_) || !suits(latest_);; is_fresh = true) {
    if (is_fresh && !scheme.prepare(pattern_, jacobian(y, time), mass_, length)) return nullptr;
    const int iterations = scheme.solve(
        y, stages_,
        [&](std::size_t s, const Rows& values, Rows& out) {
          rate(values, time + RadauStep::stage_times().at(s) * length, out);
        },
        has_fixed_jacobian_ ? nullptr : std::function<double(const Rows&)>(size_of));
    // In the plane, factors cost as much as many iterations.
    is_stale_.at(latest_) = iterations == 0 || iterations > (nodes().cols() == 2 ? 9 : 3);
    if (iterations > 0) return &scheme;
    if (is_fresh) return nullptr;
  }
}

bool MeshModel::step_tangents(const RadauStep& scheme, double time, Rows& tangents) {
  std::array<Vector, 3> jacobians;
  std::array<Rows, 3> forcings;
  for (std::size_t s = 0; s < 3; ++s) {
    const double at = time + RadauStep::stage_times().at(s) * scheme.step();
    jacobians.at(s) = has_fixed_jacobian_ && s > 0 ? jacobians[0] : jacobian(stages_.at(s), at);
    forcings.at(s) = forcing(stages_.at(s), at, tangents.cols());
  }
  std::atomic<bool> is_solved = true;
  parallel_ranges(tangents.cols(), tangents.size() < 8000 ? tangents.cols() : 4, [&](Range range) {
    const auto own = [&](auto& all) {
      return all.middleCols(static_cast<Index>(range.begin), static_cast<Index>(range.size()));
    };
    thread_local std::array<Rows, 3> stages;
    const auto size_of = [&](const Rows& correction) {
      Eigen::RowVectorXd moved = Eigen::RowVectorXd::Zero(correction.cols());
      Eigen::RowVectorXd whole = Eigen::RowVectorXd::Constant(correction.cols(), 1e-300);
      for (Index i = 0; i < correction.rows(); ++i) {
        moved += correction.row(i).cwiseAbs();
        whole += stages[2].row(i).cwiseAbs() + stages[0].row(i).cwiseAbs();
      }
      return moved.allFinite() ? moved.cwiseQuotient(whole).maxCoeff() / tangent_tolerance : infinity;
    };
    const auto linear_rate = [&](std::size_t s, const Rows& values, Rows& out) {
      pattern_.multiply(jacobians.at(s), values, out);
      if (forcings.at(s).size() > 0) out += own(forcings.at(s));
    };
    if (scheme.solve(own(tangents), stages, linear_rate,
                     has_fixed_jacobian_ ? nullptr : std::function<double(const Rows&)>(size_of)) == 0)
      is_solved = false;
    own(tangents) = stages[2];
  });
  return is_solved;
}

bool MeshModel::advance(Vector& state, double time, double interval, std::size_t steps, const TangentRun* tangents) {
  Rows y(state.size(), 1);
  y(state_rows_, 0) = state;
  Rows columns;
  if (tangents != nullptr) {
    columns.resize(state.size(), tangents->columns.cols());
    columns(state_rows_, Eigen::indexing::all) = tangents->columns;
  }
  const std::size_t together = tangents != nullptr ? steps / tangents->steps : steps;
  const double length = interval / static_cast<double>(steps);
  for (std::size_t n = 0; n < steps; ++n) {
    const double now = time + static_cast<double>(n) * length;
    if (columns.size() > 0 && n % together == 0) {
      const RadauStep* scheme = step(y, now, length * static_cast<double>(together));
      if (scheme == nullptr || !step_tangents(*scheme, now, columns)) return false;
    }
    if ((columns.size() == 0 || together > 1) && step(y, now, length) == nullptr) return false;
    y = stages_[2];
  }
  state = y.col(0)(state_rows_);
  if (tangents != nullptr) tangents->columns = columns(state_rows_, Eigen::indexing::all);
  return true;
}

}  // namespace backsolve::integrate
