#pragma once

#include <backsolve/integrate/periodic_box.hpp>
#include <backsolve/integrate/region.hpp>
#include <backsolve/numeric/matrix.hpp>

#include <memory>

namespace backsolve::integrate {

/// What an evolution runs under.
struct Drive {
  Vector lambda = {};
  std::function<Vector(double)> inputs = {};
  /// (inputs, columns of the tangents)
  std::function<Matrix(double)> input_slopes = {};
  /// For trial coefficients: short waves that would grow without bound grow at most e-fold in one `advance`.
  bool limits_growth = false;
};

/// The derivatives of a state by anything, as columns. The last ones are by λ.
struct TangentRun {
  Matrix& columns;
  std::size_t steps;  ///< They need less accuracy than the state. Its steps must be an even multiple of these.
};

/// An evolution at one resolution in space. A state is a part of `size()` numbers for each component in turn.
class Discretisation {
 public:
  Discretisation() = default;
  Discretisation(const Discretisation&) = delete;
  Discretisation& operator=(const Discretisation&) = delete;
  virtual ~Discretisation() = default;

  using Parts = Eigen::Ref<const Matrix>;
  using Axes = std::vector<std::vector<double>>;

  [[nodiscard]] virtual Index size() const = 0;
  /// (nodes, dimensions)
  [[nodiscard]] virtual const Matrix& nodes() const = 0;

  /// Parts, from columns of values at the nodes.
  [[nodiscard]] virtual Matrix from_values(const Parts& values) = 0;
  /// Parts, from columns of the weights of a Fourier series in x.
  [[nodiscard]] virtual Matrix from_series(const PeriodicBox& box, const Parts& weights) = 0;
  /// (points, parts): their values.
  [[nodiscard]] virtual Matrix read(const Parts& parts, const Matrix& points) const = 0;
  /// The same on a grid, with x running fastest.
  [[nodiscard]] virtual Matrix read_grid(const Parts& parts, const Axes& axes) const {
    return read(parts, grid_points(axes));
  }
  /// The part of the pressure, for an evolution that has one.
  [[nodiscard]] virtual Vector pressure(const Vector& /*state*/, double /*time*/) { return {}; }

  virtual void set_drive(Drive drive) = 0;
  /// Equal steps. False if the state stops being finite or a step cannot be solved.
  virtual bool advance(Vector& state, double time, double interval, std::size_t steps, const TangentRun* tangents) = 0;

  static Matrix grid_points(const Axes& axes);
};

/// Fourier modes up to `size` − 1 on each axis if there are boxes, and else a mesh of `size` nodes an axis. The
/// evolution must outlive it.
std::unique_ptr<Discretisation> discretise(const Evolution& evolution, const Region& region,
                                           const std::vector<PeriodicBox>& boxes, std::size_t size);

/// The region's periods if it has one on every axis, and else none.
std::vector<PeriodicBox> boxes_of(const Region& region);

}  // namespace backsolve::integrate
