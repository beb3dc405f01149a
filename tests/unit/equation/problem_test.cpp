#include <backsolve/equation/derivative.hpp>
#include <backsolve/equation/evaluator.hpp>
#include <backsolve/equation/problem.hpp>

#include "testing.hpp"

using namespace backsolve;
using namespace backsolve::equation;
using namespace backsolve::testing;

namespace {

Problem parsed(const std::string& text, const Names& columns = {}) {
  return parse_problem({{"", text}}, {columns, true});
}

Names unknowns(const Problem& problem) {
  Names names;
  for (const Unknown& unknown : problem.unknowns) names.push_back(unknown.name);
  return names;
}

/// Of a formula in x.
double value(const std::string& formula, double x, const std::string& declarations = "") {
  const Expression right = -without(parsed(declarations + "; u_t = " + formula).equations[0].residual,
                                    {Expression::leaf(Kind::field, "u", "t")});
  return evaluate_scalars(Evaluator({right}, {}, {Expression::leaf(Kind::coordinate, "x")}), 1, {&x, 1})[0];
}

}  // namespace

TEST_CASE("parse_problem: operators bind as in mathematics", "[vector]") {
  CHECK(value("-x^2", 3) == -9);
  CHECK(value("2^x**2", 3) == 512);
  CHECK(value("x^-2", 2) == 0.25);
  CHECK(value("1 - x - 3", 2) == -4);
  CHECK(value("12/x/2*3", 3) == 6);
  CHECK(value("max(x, 1) + min(x, 1e1)", -2) == -1);
  CHECK(value("f(2*x) + g_x", 1, "let f(s) = s^2 + c; let c = 0.5; let g = x^3") == 7.5);
}

TEST_CASE("total_derivative: agrees with differences for every function") {
  for (const std::string name :
       {"sin", "cos", "tan", "asin",  "acos", "atan", "sinh", "cosh", "tanh", "sech", "asinh",        "atanh",
        "exp", "log", "ln",  "log10", "sqrt", "erf",  "erfc", "abs",  "x^",   "1/",   "acosh(1 + x)*"}) {
    CAPTURE(name);
    const std::string formula = name + "(x*x/(1 + x))";
    CHECK(std::abs(value("D(" + formula + ", x)", 0.8) -
                   (value(formula, 0.8 + 1e-6) - value(formula, 0.8 - 1e-6)) / 2e-6) < 1e-7);
  }
  CHECK(value("D(x^4, x, 3)", 2) == 48);
}

TEST_CASE("parse_problem: tells fields, coordinates and coefficients apart") {
  const Problem flow = parsed(
      "u_t + a*(u*u_x + v*u_y) = -p_x + nu*(u_xx + u_yy); v_t + a*(u*v_x + v*v_y) = -p_y + nu*(v_xx + v_yy); "
      "u_x + v_y = 0");
  CHECK(flow.fields == Names{"u", "p", "v"});
  CHECK(unknowns(flow) == Names{"a", "nu"});
  CHECK(unknowns(parsed("u_t = D*u_xx + k_1*u + c_p")) == Names{"D", "k_1", "c_p"});
  CHECK(unknowns(parsed("D(u, x, alpha) - u = f", {"x", "u", "f"})) == Names{"alpha"});
  CHECK(unknowns(parsed("u_t + fraclap(u, alpha) = 0")) == Names{"alpha"});
  CHECK(unknowns(parsed("H_t = a*H - b*H*L; L_t = d*H*L - c*L")) == Names{"a", "b", "d", "c"});
  CHECK(unknowns(parsed("th_tt = w2*sin(th) - c*th_t")) == Names{"w2", "c"});
  CHECK(unknowns(parsed("complex h; i*h_t + a*h_xx + b*abs(h)^2*h = 0")) == Names{"a", "b"});
  CHECK(unknowns(parsed("u_t = i*u_xx")) == Names{"i"});
  CHECK(unknowns(parsed("u_t = m*u_xx + u_m; m in [0, 1]")).empty());
  CHECK(parsed("x_t = s*(y - x); y_t = x*(r - z) - y; z_t = x*y - b*z").fields == Names{"x", "y", "z"});
  CHECK(parsed("input F; m*q_tt + c*q_t + k*q = F").fields == Names{"q"});
  CHECK(parsed("field q; u_t = q").fields == Names{"q", "u"});
  CHECK(parsed("u_xtx = 0").equations[0].residual == parsed("D(u_x, t, x) = 0").equations[0].residual);
}

TEST_CASE("parse_problem: reads every kind of statement") {
  const Problem problem = parsed(
      "u_t = D(k(x)*u_x, x) + a*u + g(t, u) + source  # a comment\n"
      "unknown k(x), g(t, u); unknown a in [0, 2]; unknown nu > 0; unknown e = 1e-5\n"
      "let source = sin(pi*x)*exp(-t)\n"
      "x in [0, 32*pi]; y in [-1, 1] periodic; inside x^2 + y^2 < 1; inside 0 < x\n"
      "u_x + 2*u = 1 at x = 0; u_t = 0 at t = 0; u = 0 at boundary; u = 0 at x = 0, y = 0.5");
  CHECK(problem.unknown_functions.at("g") == Names{"t", "u"});
  CHECK(problem.unknowns[0].bounds.high == 2);
  CHECK(problem.unknowns[1].bounds.low == 0);
  CHECK(problem.unknowns[2].guess == 1e-5);
  CHECK(problem.ranges.at('x').high == 32 * pi);
  CHECK(problem.ranges.at('y').periodic);
  CHECK(problem.regions.size() == 2);
  CHECK(problem.conditions[2].on_boundary);
  CHECK(problem.conditions[3].place == std::map<char, double>{{'x', 0}, {'y', 0.5}});
  const Expression by_slope =
      partial_derivative(problem.equations[0].residual, Expression::leaf(Kind::field, "u", "x"));
  CHECK(by_slope.text() == "(-1*k_a(x))");
}

TEST_CASE("parse_problem: a mistake gets its line, a caret and what was expected") {
  CHECK(error_of([] { return parse_problem({{"a.pde", "# title\nu_t = 2u"}}); }) ==
        "a.pde, line 2: expected an operator; did you mean 2*u?\n    u_t = 2u\n           ^");
  const auto mistake = [](const std::string& text) { return error_of([&] { return parse_problem({{"", text}}); }); };
  CHECK(mentions(mistake("u_t = (u"), "expected ')'"));
  CHECK(mentions(mistake("u_t = nu*u"), "'nu' has no value"));
  CHECK(mentions(mistake("u_t = sinn(u)"), "no function 'sinn'"));
  CHECK(mentions(mistake("u_t + u"), "expected '='"));
  CHECK(mentions(mistake("let a = b; let b = a; u_t = a"), "defined by itself"));
  CHECK(mentions(mistake("u_t = u; x in [1, 0]"), "must end above"));
  CHECK(mentions(mistake("u_t = " + std::string(5000, '(')), "nests more than"));
}
