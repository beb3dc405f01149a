#include <backsolve/pinn/loss.hpp>

#include "gradient_check.hpp"

using namespace backsolve;
using namespace backsolve::pinn;
using namespace backsolve::testing;
using equation::Expression;
using equation::Kind;

namespace {

/// In t, x, y and z, of which t is logarithmic and y periodic.
Layout layout_of(const std::string& text) {
  return {network_problem({{"", text}}, {}), text, {"t", "x", "y", "z"}, "txyz", {}, {}};
}

Solution random_solution(const Layout& layout) {
  const std::vector<nn::InputRange> ranges{{{0, 2}, false, -0.5}, {{-1, 3}}, {{1, 8}, true}, {{0, 1}}};
  const Vector coefficients = Vector::LinSpaced(std::ssize(layout.problem.unknowns), 0.3, 0.8);
  Solution solution{{{ranges, {5, 7, 3}, std::ssize(layout.fields())}}, coefficients, coefficients / 2};
  for (const auto& [name, arguments] : layout.problem.unknown_functions)
    solution.networks.emplace_back(std::vector(arguments.size(), nn::InputRange{{-2, 3}}), std::vector<Index>{4, 2}, 1);
  for (nn::ScaledNetwork& network : solution.networks) {
    network.layers.weights = 0.5 * random_matrix(network.size(), 1, 3);
    network.offsets.setLinSpaced(0.2, 0.5);
    network.scales.setLinSpaced(1.5, 0.7);
  }
  return solution;
}

Matrix random_points(Index count) { return 0.5 + 0.4 * random_matrix(count, 4, 4).array().tanh(); }

}  // namespace

TEST_CASE("Formulas::at: a field is its network, and each derivative the slope of the one before", "[vector]") {
  const Layout layout = layout_of("u_t = 0");
  const Solution solution = random_solution(layout);
  const Matrix points = random_points(37);
  const auto at = [&](const std::string& axes, const Matrix& places) -> Vector {
    return Formulas({Expression::leaf(Kind::field, "u", axes)}, layout).at(solution, places);
  };
  Matrix features(points.rows(), 5);
  const Eigen::ArrayXd angles = 2 * pi * (points.col(2).array() - 4.5) / 7;
  features << 2 * (2 * points.col(0).array() + 1).log() / std::log(5) - 1, (points.col(1).array() - 1) / 2,
      angles.cos(), angles.sin(), 2 * points.col(3).array() - 1;
  const nn::ScaledNetwork& network = solution.fields();
  const Vector plain = network.offsets[0] + network.scales[0] * network.layers.forward(features).back().array();
  CHECK(largest_difference(at("", points), plain) < 1e-14);

  for (const std::string axes :
       {"t", "tt", "tttt", "xx", "xxx", "xxxx", "y", "yy", "yyyy", "xxyy", "txyz", "zzt", "xxxxxx"}) {
    INFO(axes);
    const Eigen::RowVectorXd step = 1e-4 * Vector::Unit(4, static_cast<Index>(layout.letters.find(axes.back())));
    const auto lower = [&](double steps) {
      return at(axes.substr(0, axes.size() - 1), points.rowwise() + steps * step);
    };
    const Vector differences = (8 * (lower(1) - lower(-1)) - (lower(2) - lower(-2))) / 12e-4;
    CHECK(largest_difference(at(axes, points), differences) < 1e-8 * differences.cwiseAbs().maxCoeff());
  }
}

TEST_CASE("Loss: its gradient and its Jacobian agree with differences of the residuals", "[vector]") {
  for (const char* text : {"u_t + a*u*u_x = exp(b*t)*u_xx", "u_xxxx + 2*u_xxyy + u_yyyy = sin(u_z)/a",
                           "complex h; i*h_t + a*h_yy + abs(h)^2*h = 0", "u_tt = v*p_x; v_t = u_xy; u_x + v_y = z",
                           "unknown k(u), f(t, u); u_t = D(k(u)*u_x, x) + a*f(t, u)",
                           "unknown g(u), w(x); u_t = g(a*w(x) + u_x) - g(u)"}) {
    INFO(text);
    const Layout layout = layout_of(text);
    const Solution solution = random_solution(layout);
    const Formulas formulas(layout.residuals(), layout);
    const auto rows = [&](Index count, bool in_the_mean) {
      return Rows{&formulas, random_points(count), random_matrix(count, formulas.size(), 5),
                  random_matrix(count, formulas.size(), 6), in_the_mean};
    };
    nn::Budget budget({}, infinity);
    Loss loss(solution, {rows(3, false), rows(40, true), rows(555, false)}, budget);
    loss.decay.setConstant(0.1);
    const Vector x = solution.variables();
    CHECK(gradient_error([&](const Vector& at, double /*needed*/) { return loss.expand(at); }, x, 1e-4) < 1e-8);

    Matrix jacobian(loss.size(), x.size());
    for (Index j = 0; j < x.size(); ++j)
      jacobian.col(j) = (loss.residuals(x + 1e-5 * Vector::Unit(x.size(), j)) -
                         loss.residuals(x - 1e-5 * Vector::Unit(x.size(), j))) /
                        2e-5;
    Matrix expected = numeric::product(numeric::view(jacobian).transposed(), numeric::view(jacobian));
    const double size = expected.maxCoeff();
    numeric::UpperMatrix gram(x.size());
    REQUIRE(loss.add_gram(x, gram));
    for (Index j = 0; j < x.size(); ++j) {
      for (Index i = 0; i < x.size(); ++i) expected(i, j) -= gram.view()(std::min(i, j), std::max(i, j));
    }
    CHECK(expected.cwiseAbs().maxCoeff() < 1e-7 * size);
  }
}

TEST_CASE("ScaledNetwork: widening it and mapping an input anew leave its function alone") {
  const Layout layout = layout_of("u_t = v_x");
  Solution solution = random_solution(layout);
  const Formulas formulas(layout.residuals(), layout);
  const Vector before = formulas.at(solution, random_points(9));
  Random random(0, "test");
  solution.fields().widen(9, random);
  solution.fields().remap(0, {0.05, 1});
  solution.fields().remap(3, {-2, 0.5});
  CHECK(solution.fields().hidden() == std::vector<Index>{9, 9, 9});
  CHECK(largest_difference(Vector(formulas.at(solution, random_points(9))), before) < 1e-13);
}
