#include <backsolve/gp/bound.hpp>
#include <backsolve/gp/constraints.hpp>
#include <backsolve/gp/deep.hpp>
#include <backsolve/gp/priors.hpp>

#include "gradient_check.hpp"

using namespace backsolve;
using namespace backsolve::gp;
using testing::gradient_error;
using testing::random_matrix;

namespace {

const Names all_kernels{"se",
                        "matern12",
                        "matern32",
                        "matern52",
                        "rq",
                        "periodic",
                        "linear",
                        "nn",
                        "se + se(x)*periodic(y)",
                        "nn*(matern52 + linear(y))"};

Layout layout_of(const std::string& kernel, const std::string& problem = "", const Names& levels = {""}) {
  Layout layout;
  layout.inputs = {"x", "y"};
  layout.fields = {"u"};
  if (!problem.empty()) layout = layout_for({{"", problem}}, {"x", "y", "u", "f"});
  layout.levels = levels;
  layout.kernels.assign(levels.size(), kernel);
  return layout;
}

/// Random rows in every channel, every third of them with a known noise.
Data random_rows(const Layout& layout, Index rows) {
  Data data;
  for (std::size_t c = 0; c < layout.data_channels(); ++c) {
    data.push_back({c, random_matrix(rows, std::ssize(layout.inputs), c), random_matrix(rows, 1, 50 + c),
                    Vector::Zero(rows), Vector::Ones(rows)});
    data.back().known(Eigen::seq(0, rows - 1, 3)).setConstant(0.3);
    data.back().learned(Eigen::seq(0, rows - 1, 3)).setZero();
  }
  return data;
}

/// Away from the middle of the priors, with enough noise for differences to be accurate.
Model model_for(const Layout& layout, const Data& data) {
  Model model = starting_model(layout, data, {});
  Random random(1, "values");
  for (Parameter& parameter : model.parameters) parameter.set(random.uniform(0.7, 1.5));
  return model;
}

double likelihood_gradient_error(const Layout& layout, const Data& data) {
  Model model = model_for(layout, data);
  const FreeParameters free(model.parameters);
  return gradient_error(
      [&](const Vector& x, double needed) {
        free.move(x, model.parameters);
        return free.with_prior(Likelihood(1e-3)(model, data, needed), model.parameters);
      },
      Vector::Zero(free.size()), 3e-4);
}

Matrix covariance_of(const Model& model, const LinearForm& a, const Matrix& rows, const LinearForm& b,
                     const Matrix& columns) {
  const auto left = model.compile(a);
  const auto right = model.compile(b);
  const std::array list{Sites(*right, columns, model.parameters)};
  return cross_covariance(model, Sites(*left, rows, model.parameters), list);
}

}  // namespace

TEST_CASE("Likelihood: gradients of every kernel", "[vector]") {
  for (const std::string& kernel : all_kernels) {
    INFO(kernel);
    const Layout layout = layout_of(kernel);
    CHECK(likelihood_gradient_error(layout, random_rows(layout, kernel == "se" ? 300 : 30)) < 1e-7);
  }
}

TEST_CASE("Likelihood: gradients of levels and equations") {
  const Layout levels = layout_of("matern32", "", {"a", "b", "c"});
  Data vague = random_rows(levels, 12);
  vague[2].vague = random_matrix(12, 2, 9);
  CHECK(likelihood_gradient_error(levels, vague) < 1e-7);
  for (const std::string kernel : {"se", "matern52", "rq", "nn", "se(x)*periodic(y) + linear"}) {
    INFO(kernel);
    const Layout layout = layout_of(kernel, "D((a + b*sin(x))*u_x, x) + u_xy/c - a*u + b^2*x = f", {"low", "high"});
    CHECK(likelihood_gradient_error(layout, random_rows(layout, 9)) < 1e-7);
  }
  for (const std::string problem :
       {"D(u, x, a) - b*u = f", "u_y + b*x*fraclap(u_x, a) = f", "D(u, x, a)*b + D(u, y, 1.5*a) = f"}) {
    INFO(problem);
    const Layout layout = layout_of("se", problem);
    CHECK(likelihood_gradient_error(layout, random_rows(layout, 6)) < 1e-7);
  }
  const Layout constrained = layout_of("se", "u_y = a*u_xx + b; u_x + c*u = y at x = 0");
  CHECK(likelihood_gradient_error(constrained, with_constraints(constrained, random_rows(constrained, 12), 16)) < 1e-7);
}

TEST_CASE("covariance: each derivative is the difference of the one before, and the diagonal is the variance",
          "[vector]") {
  const Matrix points = random_matrix(11, 2, 1);
  const Matrix others = random_matrix(5, 2, 2);
  for (const std::string& kernel : all_kernels) {
    INFO(kernel);
    const Layout layout = layout_of(kernel);
    const Model model = model_for(layout, random_rows(layout, 9));
    LinearForm form{{{0, {0, 0}}}, 0};
    for (std::size_t order = 1; order <= std::min<std::size_t>(4, model.processes[0].smoothness()); ++order) {
      const LinearForm next = differentiate(form, order % 3 == 0 ? 1 : 0, model.system->columns[0]);
      const Eigen::RowVector2d step = 1e-5 * Eigen::RowVector2d::Unit(order % 3 == 0 ? 1 : 0);
      const Matrix exact = covariance_of(model, next, points, next, others);
      const Matrix by_rows = covariance_of(model, form, points.rowwise() + step, next, others) -
                             covariance_of(model, form, points.rowwise() - step, next, others);
      const Matrix by_columns = covariance_of(model, next, points, form, others.rowwise() + step) -
                                covariance_of(model, next, points, form, others.rowwise() - step);
      CHECK((by_rows / 2e-5 - exact).norm() <= 1e-6 * exact.norm());
      CHECK((by_columns / 2e-5 - exact).norm() <= 1e-6 * exact.norm());
      form = next;
      const Vector own = variances(model, Sites(*model.compile(form), points, model.parameters));
      CHECK((covariance_of(model, form, points, form, points.array() + 1e-9).diagonal() - own).norm() <=
            1e-6 * own.norm());
    }
  }
}

TEST_CASE("covariance: waves give what pairs give for whole orders") {
  const Layout fractional = layout_of("se", "let a = 2; fraclap(u, a) + D(D(u, x, 0.4), x, 0.6) = f");
  const Layout whole = layout_of("se", "-u_xx - u_yy + u_x = f");
  const Data data = random_rows(whole, 10);
  const double value = Likelihood()(model_for(whole, data), data, -infinity).value;
  CHECK(std::abs(Likelihood()(model_for(fractional, data), data, -infinity).value - value) < 1e-8);
}

TEST_CASE("DeepCost: gradient by the kernels and the network") {
  Layout layout = layout_of("matern52", "", {"a", "b"});
  const Data data = random_rows(layout, 10);
  layout.features = 2;
  Warp warp{nn::Perceptron({2, 3, 4, 2}), Vector::Zero(2), Vector::Ones(2)};
  warp.network.weights = random_matrix(warp.network.weights.size(), 1, 3);
  DeepCost cost(model_for(layout, warp(data)), warp, data, 1e-4);
  CHECK(gradient_error(std::ref(cost), cost.start()) < 1e-7);
}

TEST_CASE("Bound: gradient, and equality with the likelihood when Z is the data", "[vector]") {
  for (const std::string kernel : {"se", "matern32 + nn"}) {
    const Layout layout = layout_of(kernel, "", {"a", "b"});
    const Data data = random_rows(layout, 600);
    Model model = model_for(layout, data);
    const FreeParameters free(model.parameters);
    Vector start = Vector::Zero(free.size() + 14);
    start.tail(14) = random_matrix(14, 1, 7);
    Bound bound(data, 512);
    CHECK(gradient_error(
              [&](const Vector& x, double /*needed*/) {
                free.move(x, model.parameters);
                Matrix by_points;
                numeric::Expansion cost = free.with_prior(
                    bound(model, {x.tail(14).reshaped(7, 2), {0, 0, 0, 0, 1, 1, 1}}, by_points), model.parameters);
                cost.gradient.conservativeResize(x.size());
                cost.gradient.tail(14) = by_points.reshaped();
                return cost;
              },
              start, 1e-4) < 1e-6);
  }
  const Layout layout = layout_of("matern32");
  const Data data = random_rows(layout, 25);
  const Model model = model_for(layout, data);
  Matrix unused;
  const double bound = Bound(data, 25)(model, {data[0].points, std::vector<std::size_t>(25)}, unused).value;
  CHECK(std::abs(bound - Likelihood()(model, data, -infinity).value) < 1e-7);
}
