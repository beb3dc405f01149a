#include <backsolve/physics/flow.hpp>

#include "testing.hpp"

using namespace backsolve;
using namespace backsolve::physics;
using namespace backsolve::testing;

TEST_CASE("Flow::linearise: agrees with differences of the residuals", "[vector]") {
  Record record{{}, 0, 2, 0.5, {0, 5}};
  for (const double time : {0.0, 0.1, 0.3}) {
    Snapshot& snapshot = record.snapshots.emplace_back();
    snapshot.time = time;
    for (int i = 0; i < 120; ++i) snapshot.x.push_back(i / 24.0);
    snapshot.value.assign(120, 2);
    snapshot.weight.assign(120, 1.5);
  }
  for (const char* text :
       {"u_t + a*u*u_x = b*u_xx", "u_t = D(a*u*u_x, x) + sin(x + t)/b", "u_t + u*u_x = a*u_xxt - b*fraclap(u, 1.5)"}) {
    CAPTURE(text);
    const integrate::CompiledEvolution evolution(equation::parse_problem({{"", text}}, {{}, true}));
    const FlowSetting setting{evolution, record, {0, 2 * pi, 1}, {}};
    Flow flow(setting, record.snapshots);
    const Buffer<double> weights = noise(7, 1);
    const Estimate estimate{0.3 * Eigen::Map<const Vector>(weights.data(), 7), Eigen::Vector2d(0.3, 0.4)};
    const Resolution resolution{32, 0.001, 0.002};
    const Vector residuals = flow.residuals(estimate, resolution).value_or(Vector());
    REQUIRE(residuals.size() == 360);

    Matrix rows(360, 10);
    for (Eigen::Index column = 0; column < 9; ++column) {
      const auto moved = [&](double step) {
        Estimate other = estimate;
        (column < 7 ? other.weights[column] : other.lambda[column - 7]) += step;
        return flow.residuals(other, resolution).value_or(residuals);
      };
      rows.col(column) = (moved(-1e-5) - moved(1e-5)) / 2e-5;
    }
    rows.col(9) = residuals + rows.leftCols(7) * estimate.weights;
    const Matrix factor = flow.linearise(estimate, residuals, resolution).factor;
    const Matrix expected = rows.transpose() * rows;
    CHECK((factor.transpose() * factor - expected).norm() < 1e-6 * expected.norm());
  }
}

TEST_CASE("Posterior: has the evidence of the dense Gaussian, and fit_prior finds the noise") {
  const SpectralPrior truth = SpectralPrior::squared_exponential(3, 0.05);
  Snapshot snapshot;
  Random random(2, "points");
  for (int i = 0; i < 300; ++i) snapshot.x.push_back(random.uniform());
  snapshot.weight.assign(300, 1);
  const Matrix basis = basis_at(snapshot, {}, 20);
  const Matrix spread = basis * truth.deviations(39).asDiagonal();
  const Buffer<double> draws = noise(339, 3);
  const Vector y =
      spread * Eigen::Map<const Vector>(draws.data(), 39) + 0.05 * Eigen::Map<const Vector>(&draws[39], 300);
  Matrix rows(300, 40);
  rows << basis, y;
  LinearModel model(39, 0);
  model.absorb(rows);
  model.observations = 300;

  const Eigen::HouseholderQR<Matrix> dense(spread * spread.transpose() + 0.0025 * Matrix::Identity(300, 300));
  CHECK(std::abs(Posterior(model, truth, {}).log_evidence() + (dense.logAbsDeterminant() + y.dot(dense.solve(y))) / 2) <
        0.01);
  SpectralPrior fitted = SpectralPrior::squared_exponential(5, 0.3);
  CHECK(fit_prior(model, {}, 1e-6, 30, fitted).log_evidence() > Posterior(model, truth, {}).log_evidence() - 0.3);
  CHECK(std::abs(fitted.noise / 0.05 - 1) < 0.12);
}
