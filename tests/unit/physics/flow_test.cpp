#include <backsolve/physics/flow.hpp>

#include "gradient_check.hpp"

using namespace backsolve;
using namespace backsolve::physics;
using namespace backsolve::testing;

TEST_CASE("Flow::linearise: agrees with differences of the residuals", "[vector]") {
  struct Case {
    const char* text;
    bool on_mesh;
  };
  for (const auto& [text, on_mesh] :
       std::to_array<Case>({{"u_t + a*u*u_x = b*u_xx", false},
                            {"u_t = D(a*u*u_x, x) + sin(x + t)/b", false},
                            {"u_t + u*u_x = a*u_xxt - b*fraclap(u, 1.5)", false},
                            {"u_t = -b*u*fraclap(u, 4*a) - D(u, x, a)", false},
                            {"complex h; i*h_t + a*h_xx + b*abs(h)^2*h/9 = 0", false},
                            {"u_tt + b*u_t = a*u_xx - sin(u)", false},
                            {"input F; u_t = a*u_xx - u*u_x + F; u_x = b*u^2 at x = 5; u = 2 + F/9 at x = 0", true},
                            {"input F; q_tt + a*q_t*q = F/b", true}})) {
    INFO(text);
    const integrate::Evolution evolution(equation::parse_problem({{"", text}}, {{}, true}));
    const integrate::Region region(evolution, {{0, 5}});
    const std::size_t fields = evolution.components.size() + evolution.inputs.size();
    std::vector<Snapshot> snapshots;
    Estimate estimate{{}, {}, Eigen::Vector2d(0.3, 0.4), Vector::LinSpaced(static_cast<Index>(fields), 1, 2)};
    for (const double time : {0.0, 0.1, 0.3}) snapshots.push_back({time, {}});
    for (std::size_t field = 0; field < fields; ++field) {
      const bool is_input = field >= evolution.components.size();
      const Index count = is_input || evolution.dimensions == 0 ? 1 : 70;
      estimate.sizes.push_back(is_input || count > 1 ? 7 : 1);
      for (Snapshot& snapshot : snapshots)
        snapshot.readings.push_back({field, count > 1 ? Matrix(Vector::LinSpaced(count, 0, 5)) : Matrix(1, 0),
                                     Vector::Constant(count, 2), Vector::Constant(count, 1.5)});
    }
    const Index weights = estimate.first(fields);
    estimate.weights = 0.3 * random_matrix(weights, 1, 1);
    const FlowSetting setting{evolution, region, std::vector<Scale>(fields, {2, 0.5, 1}), {0, 2 * pi, 1}, on_mesh};
    Flow flow(setting, snapshots);
    const Resolution resolution{evolution.dimensions > 0 ? 32U : 1U, 0.001, 0.002};
    const Vector residuals = flow.residuals(estimate, resolution).value_or(Vector());
    REQUIRE(residuals.size() == 3 * snapshots[0].size());

    Matrix rows(residuals.size(), weights + 3);
    for (Index column = 0; column < weights + 2; ++column) {
      const auto moved = [&](double step) {
        Estimate other = estimate;
        (column < weights ? other.weights[column] : other.lambda[column - weights]) += step;
        return flow.residuals(other, resolution).value_or(residuals);
      };
      rows.col(column) = (moved(-1e-5) - moved(1e-5)) / 2e-5;
    }
    rows.rightCols(1) = residuals + rows.leftCols(weights) * estimate.weights;
    const Matrix factor = flow.linearise(estimate, residuals, resolution).factor;
    const Matrix expected = rows.transpose() * rows;
    CHECK((factor.transpose() * factor - expected).norm() < (on_mesh ? 1e-4 : 1e-6) * expected.norm());
  }
}

TEST_CASE("Posterior: has the evidence of the dense Gaussian, and fit_prior finds the noise") {
  const SpectralPrior truth{{Spectrum::squared_exponential(3)}, 0.05};
  std::vector<double> x(300);
  Random random(2, "points");
  for (double& place : x) place = random.uniform();
  const Matrix basis = integrate::PeriodicBox().basis(x, 39);
  const Matrix spread = basis * truth.deviations({39}).asDiagonal();
  const Vector draws = random_matrix(339, 1, 3);
  const Vector y = spread * draws.head(39) + 0.05 * draws.tail(300);
  Matrix rows(300, 40);
  rows << basis, y;
  LinearModel model({39}, 0);
  model.absorb(rows);

  Matrix dense = spread * spread.transpose() + 0.0025 * Matrix::Identity(300, 300);
  REQUIRE(numeric::cholesky(numeric::view(dense)));
  const double expected =
      -dense.diagonal().array().log().sum() - dense.triangularView<Eigen::Lower>().solve(y).squaredNorm() / 2;
  CHECK(std::abs(Posterior(model, truth, {}).log_evidence() - expected) < 0.01);
  SpectralPrior fitted{{Spectrum::squared_exponential(5)}, 0.3};
  CHECK(fit_prior(model, {}, 1e-6, 30, fitted).log_evidence() > expected - 0.3);
  CHECK(std::abs(fitted.noise / 0.05 - 1) < 0.12);
}
