#include "nn/slopes.hpp"

using namespace backsolve;
using namespace backsolve::nn;
using namespace backsolve::testing;

namespace {

using Inputs = std::vector<Tensor>;

double layer_error(const std::vector<Layout>& layouts, const std::function<Tensor(const Inputs&)>& layer,
                   double mean = 0) {
  Weights weights;
  for (std::size_t k = 0; k < layouts.size(); ++k)
    weights.blocks[std::to_string(k)] = {random_tensor(layouts[k], k, mean == 0 ? 1 : 0.1, mean), 1};
  const auto network = [&](Pass& pass) {
    Inputs inputs;
    inputs.reserve(layouts.size());
    for (std::size_t k = 0; k < layouts.size(); ++k) inputs.push_back(pass.filled(std::to_string(k), layouts[k], 1, 0));
    return layer(inputs);
  };
  return slope_error(weights, network, 0.003);
}

/// A pixel's channel, or zero beyond the borders.
float at(const Tensor& x, std::size_t item, std::size_t row, std::size_t column, std::size_t channel) {
  const Layout& layout = x.layout();
  if (row >= layout.extent.rows || column >= layout.extent.columns) return 0;
  return x.item(item)[(row * layout.extent.columns + column) * layout.channels + channel];
}

}  // namespace

TEST_CASE("convolve: it equals the sums over its taps, at any extent", "[vector]") {
  for (const Extent extent : {Extent{1, 1}, Extent{1, 9}, Extent{4, 4}, Extent{7, 5}, Extent{22, 31}}) {
    const Tensor x = random_tensor({2, extent, 16}, 1);
    const Tensor taps = random_tensor({9, {1, 16}, 48}, 2, 0.1);
    const Tensor addend = random_tensor({2, extent, 48}, 3);
    const Tensor y = convolve(x, convolution_kernel(taps), true, addend);
    double worst = 0;
    for (std::size_t i = 0; i < y.size(); ++i) {
      const std::size_t pixel = i / 48 % extent.size();
      double sum = addend.data()[i];
      for (std::size_t t = 0; t < 9 * 16; ++t)
        sum += taps.data()[t * 48 + i % 48] * at(x, i / 48 / extent.size(), pixel / extent.columns + t / 48 - 1,
                                                 pixel % extent.columns + t / 16 % 3 - 1, t % 16);
      worst = std::max(worst, std::abs(std::max(sum, 0.0) - y.data()[i]));
    }
    CHECK(worst < 5e-5);
  }
}

TEST_CASE("unfold and correlate: they take the neighbours that they name") {
  const Tensor x = random_tensor({1, {5, 7}, 1}, 1);
  const Tensor squares = unfold(x, 4, 2);
  REQUIRE(squares.layout() == Layout{1, {3, 4}, 16});
  for (std::size_t i = 0; i < squares.size(); ++i)
    CHECK(squares.data()[i] == at(x, 0, i / 64 * 2 + i % 16 / 4 - 1, i / 16 % 4 * 2 + i % 4 - 1, 0));
  const Tensor taps = random_tensor({1, {3, 3}}, 2);
  CHECK((correlate(x, taps) - product(unfold(x, 3, 1), taps.reshaped(Layout::matrix(9, 1)))).mean_square() < 1e-12);
}

TEST_CASE("product: small, large and sparse factors give the plain sums", "[vector]") {
  for (const auto& [rows, inner, columns] : {std::array<std::size_t, 3>{29, 32, 48}, {3, 7, 5}, {37, 250, 203}}) {
    for (const bool transposed : {false, true}) {
      const Tensor x = soft_threshold(random_tensor(Layout::vectors(rows, inner), 1), number(1.2), false);
      const Tensor matrix =
          random_tensor(transposed ? Layout::matrix(columns, inner) : Layout::matrix(inner, columns), 2);
      const Tensor expected(Layout::vectors(rows, columns));
      numeric::multiply(x.matrix(), transposed ? matrix.matrix().transposed() : matrix.matrix(), expected.matrix());
      CHECK((product(x, matrix, transposed) - expected).mean_square() < 1e-10);
      const auto sparse_product = [&](const Inputs& in) {
        const Tensor mask = soft_threshold(random_tensor(expected.layout(), 3), number(1.2), false);
        return product(in[0] * x, in[1], transposed) * mask;
      };
      CHECK(layer_error({x.layout(), matrix.layout()}, sparse_product) < 5e-3);
    }
  }
}

TEST_CASE("layers: each passes the gradient checker", "[vector]") {
  const Layout picture{2, {5, 7}, 1};
  const Layout features{3, {9, 14}, 16};
  const Layout taps{9, {1, 16}, 32};
  const Layout row = Layout::vectors(1, 600);
  const Layout rows = Layout::vectors(3, 600);
  constexpr double smooth = 5e-3;
  constexpr double kinked = 2e-2;
  CHECK(layer_error(
            {rows, row, {3}, {}},
            [](const Inputs& in) { return add_product(in[0] - in[3], in[1], exponential(in[2])) / in[0]; },
            1) < smooth);
  CHECK(layer_error({rows}, [](const Inputs& in) { return mean_squares(in[0]) * item_means(in[0]); }) < smooth);
  for (const bool non_negative : {false, true}) {
    CHECK(layer_error({rows, {3}}, [=](const Inputs& in) {
            return soft_threshold(in[0], exponential(in[1]), non_negative);
          }) < kinked);
    // Twice the kinks, and slopes of both signs that partly cancel.
    CHECK(layer_error({rows, {3}, {}}, [=](const Inputs& in) {
            return firm_threshold(in[0], exponential(in[1]), number(1) + exponential(in[2]), non_negative);
          }) < 3 * kinked);
  }
  CHECK(layer_error({features, taps},
                    [](const Inputs& in) { return convolve(in[0], convolution_kernel(in[1]), false); }) < smooth);
  CHECK(layer_error({features, taps, {3, features.extent, 32}}, [](const Inputs& in) {
          return convolve(in[0], convolution_kernel(in[1] * number(0.1)), true, in[2]);
        }) < kinked);
  CHECK(layer_error({picture, picture}, [](const Inputs& in) { return unfold(join_channels(in), 4, 2); }) < smooth);
  CHECK(layer_error({{2, {3, 4}, 32}}, [](const Inputs& in) { return fold(in[0], {5, 7}, 4, 2); }) < smooth);
  CHECK(layer_error({picture, {1, {3, 5}}}, [](const Inputs& in) { return correlate(in[0], in[1]); }) < smooth);
  CHECK(layer_error({{1, {1, 3}, 4}}, [](const Inputs& in) {
          return cross_entropy(in[0], {{1, {1, 3}}, Array::of(std::array{0.0, 3.0, 1.0})});
        }) < smooth);
  for (const numeric::Basis basis : {numeric::Basis::cosine, numeric::Basis::fourier}) {
    const numeric::SpectralFilter<float> filter({5, 7}, {5, 7}, basis);
    const Layout gains = Layout::vectors(2, filter.frequencies().size());
    CHECK(layer_error({picture, gains}, [&](const Inputs& in) { return scale_waves(in[0], in[1], filter); }) < smooth);
  }
}
