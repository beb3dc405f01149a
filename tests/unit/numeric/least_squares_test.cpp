#include <backsolve/numeric/adam.hpp>
#include <backsolve/numeric/least_squares.hpp>

#include <Eigen/Cholesky>

#include "gradient_check.hpp"

using namespace backsolve;
using namespace backsolve::numeric;
using namespace backsolve::testing;

namespace {

/// Rosenbrock's valley, with its minimum at (1, 1).
struct Valley final : LeastSquares {
  explicit Valley(double depth) : steepness(depth) {
    decay.setZero(2);
    low.setConstant(2, -infinity);
    high = -low;
  }
  [[nodiscard]] Matrix jacobian(const Vector& x) const {
    Matrix rows = Matrix::Zero(column_grain, 2);
    rows.topRows(2) << -2 * steepness * x[0], steepness, -1, 0;
    return rows;
  }
  Vector residuals(const Vector& x) override { return Eigen::Vector2d(steepness * (x[1] - x[0] * x[0]), 1 - x[0]); }
  Vector pull_back(const Vector& x, const Vector& w) override { return jacobian(x).topRows(2).transpose() * w; }
  bool add_gram(const Vector& x, UpperMatrix& sum) override {
    sum.add_gram(view(jacobian(x)));
    return true;
  }

  double steepness;
};

Vector descend(Valley& valley, int steps) {
  Vector x = Eigen::Vector2d(-1.2, 1);
  Vector r = valley.residuals(x);
  LevenbergMarquardt marquardt;
  while (steps-- > 0 && marquardt.step(valley, x, r)) {
  }
  return x;
}

}  // namespace

TEST_CASE("UpperMatrix: solves normal equations of any size as Eigen does", "[vector]") {
  for (const Index size : {1, 5, 32, 67, 301}) {
    INFO(size);
    const Matrix rows = random_matrix(1048, size, 1);
    const Vector shift = Vector::LinSpaced(size, 1, 2);
    const Vector right = random_matrix(size, 1, 2);
    UpperMatrix gram(size);
    UpperMatrix factor(size);
    gram.add_gram(view(rows));
    gram.set_zero();
    gram.add_gram(view(rows.topRows(8)));
    gram.add_gram(view(rows.bottomRows(1040)));
    REQUIRE(factor.factor(gram, shift));
    const Vector expected = (rows.transpose() * rows + Matrix(shift.asDiagonal())).llt().solve(right);
    CHECK(largest_difference(factor.solve(right), expected) < 1e-15);
    CHECK_FALSE(factor.factor(gram, -1e4 * Vector::Unit(size, size - 1)));
    CHECK_FALSE(factor.factor(gram, missing * shift));
  }
}

TEST_CASE("LevenbergMarquardt: follows a narrow curved valley in few steps, and keeps to bounds") {
  Valley valley(1000);
  CHECK(largest_difference(descend(valley, 25), Vector::Ones(2).eval()) < 1e-9);
  valley.high[0] = 0.5;
  CHECK(largest_difference(descend(valley, 40), Eigen::Vector2d(0.5, 0.25)) < 1e-9);
}

TEST_CASE("Adam: its first step has the length of its rate, and it finds a minimum") {
  Valley valley(2);
  Vector x = Vector::Constant(2, -1);
  Adam<double> adam;
  const auto step = [&] { adam.step({x.data(), 2}, as_list(valley.expand(x).gradient), 0.01); };
  step();
  CHECK(largest_difference(x, Eigen::Vector2d(-0.99, -0.99)) < 1e-12);
  for (int i = 0; i < 3000; ++i) step();
  CHECK(largest_difference(x, Vector::Ones(2).eval()) < 0.01);
}
