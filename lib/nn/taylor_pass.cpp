#include <backsolve/core/simd.hpp>
#include <backsolve/nn/taylor_pass.hpp>
#include <backsolve/numeric/column_products.hpp>
#include <backsolve/numeric/elementary.hpp>

namespace backsolve::nn {
namespace {

using numeric::MatrixView;

template <class P>
constexpr std::size_t lanes = sizeof(P) / sizeof(double);

/// Unit j of `out` = Σ weights(i, j) · unit i of `in`, for units of `length` numbers.
template <class P>
[[gnu::always_inline]] inline void mix(MatrixView<const double> weights, const double* in, double* out,
                                       std::size_t length) {
  constexpr std::size_t height = sizeof(P) == 64 ? 4 : 2;
  const std::size_t down = weights.by_columns ? 1 : weights.stride;
  for (std::size_t first = 0; first < length; first += 4 * lanes<P>) {
    for (std::size_t top = 0; top < weights.columns; top += height) {
      std::size_t units[height];  // the last tile repeats a unit
      const double* columns[height];
      for (std::size_t j = 0; j < height; ++j) {
        units[j] = std::min(top + j, weights.columns - 1);
        columns[j] = &weights(0, units[j]);
      }
      P sums[height][4] = {};
      for (std::size_t i = 0; i < weights.rows; ++i) {
        for (std::size_t p = 0; p < 4; ++p) {
          P x;
          load(x, in + i * length + first + p * lanes<P>);
          for (std::size_t j = 0; j < height; ++j) sums[j][p] += columns[j][i * down] * x;
        }
      }
#pragma GCC unroll 4
      for (std::size_t j = 0; j < height; ++j) {
#pragma GCC unroll 4
        for (std::size_t p = 0; p < 4; ++p) store(sums[j][p], out + units[j] * length + first + p * lanes<P>);
      }
    }
  }
}

/// out = keep · out + Σ factor · a[left] · b[right], for each point.
template <class P>
[[gnu::always_inline]] inline void combine(std::span<const Series::Product> products, const double* a, const double* b,
                                           double* out, bool keep = false) {
  for (std::size_t first = 0; first < batch_size; first += 4 * lanes<P>) {
    P sums[4] = {};
    for (std::size_t p = 0; p < 4 && keep; ++p) load(sums[p], out + first + p * lanes<P>);
    for (const Series::Product& product : products) {
      for (std::size_t p = 0; p < 4; ++p) {
        P x;
        P y;
        load(x, a + product.left * batch_size + first + p * lanes<P>);
        load(y, b + product.right * batch_size + first + p * lanes<P>);
        sums[p] += product.factor * x * y;
      }
    }
#pragma GCC unroll 4
    for (std::size_t p = 0; p < 4; ++p) store(sums[p], out + first + p * lanes<P>);
  }
}

/// The series of y = tanh(z), and of its slope s = 1 - y², for one unit.
template <class P>
[[gnu::always_inline]] inline void activate(const Series& series, const double* z, double* y, double* s) {
#pragma omp simd
  for (std::size_t i = 0; i < batch_size; ++i) {
    const double small = numeric::decay(std::min(2 * std::abs(z[i]), 50.0));
    const double inverse = 1 / (1 + small);
    y[i] = std::copysign((1 - small) * inverse, z[i]);
    s[i] = 4 * small * inverse * inverse;
  }
  for (std::size_t t = 1; t < series.size(); ++t) {
    combine<P>(series.chain[t], z, s, y + t * batch_size);
    combine<P>(series.squares[t], y, y, s + t * batch_size);
  }
}

using Lanes = Eigen::Map<Eigen::Array<double, batch_size, 1>>;
using ConstLanes = Eigen::Map<const Eigen::Array<double, batch_size, 1>>;

/// The terms are the cosine's. The sine's lie `to_sine` further on.
void encode_angle(const InputRange& range, const double* input, const std::vector<double*>& terms,
                  std::size_t to_sine) {
  with_widest_vectors([range, input, to_sine, cosine = terms[0]](auto /*width*/) {
#pragma omp simd
    for (std::size_t i = 0; i < batch_size; ++i) {
      const double half_turns = 2 * numeric::fraction((input[i] - range.low) / range.width() - 0.5);
      const double size = std::abs(half_turns);
      cosine[i] = numeric::sine_of_half_turns(0.5 - size);
      cosine[to_sine + i] = std::copysign(numeric::sine_of_half_turns(std::min(size, 1 - size)), half_turns);
    }
  });
  for (std::size_t n = 1; n < terms.size(); ++n) {
    const double factor = range.rate() / static_cast<double>(n);
    Lanes(terms.at(n)) = -factor * Lanes(terms[n - 1] + to_sine);
    Lanes(terms[n] + to_sine) = factor * Lanes(terms[n - 1]);
  }
}

void encode_logarithm(const InputRange& range, const double* input, const std::vector<double*>& terms) {
  const double gain = range.rate() * (range.low - range.origin) / range.stretch_at(range.low);
  const Eigen::Array<double, batch_size, 1> distances = ConstLanes(input).max(range.low) - range.origin;
  Lanes(terms.front()) = gain * (distances / (range.low - range.origin)).log() - 1;
  if (terms.size() > 1) Lanes(terms.at(1)) = gain / distances;
  for (std::size_t n = 2; n < terms.size(); ++n)
    Lanes(terms.at(n)) = (1 / static_cast<double>(n) - 1) * Lanes(terms[n - 1]) / distances;
}

}  // namespace

void TaylorPass::encode(std::span<const double* const> inputs) {
  const std::size_t size = unit_size();
  double* unit = values_[0].data();
  std::fill_n(unit, static_cast<std::size_t>(network_->layers.widths()[0]) * size, 0);
  for (std::size_t d = 0; d < inputs.size(); ++d) {
    const InputRange& range = network_->inputs[d];
    std::vector<double*> terms{unit};  // in this input alone, by order
    for (std::string term(1, static_cast<char>('a' + d)); contains(series_->terms(), term); term += term[0])
      terms.push_back(unit + index_of(series_->terms(), term) * batch_size);
    if (range.periodic) {
      encode_angle(range, inputs[d], terms, size);
    } else if (range.is_logarithmic()) {
      encode_logarithm(range, inputs[d], terms);
    } else {
      Lanes(terms.front()) = (ConstLanes(inputs[d]) - range.low) * range.rate() - 1;
      if (terms.size() > 1) Lanes(terms[1]).setConstant(range.rate());
    }
    unit += (range.periodic ? 2 : 1) * size;
  }
}

void TaylorPass::forward(const ScaledNetwork& network, const Series& series, std::span<const double* const> inputs) {
  network_ = &network;
  series_ = &series;
  const std::vector<Index>& widths = network.layers.widths();
  const std::size_t size = unit_size();
  const auto reserve = [&](Buffer<double>& buffer, std::size_t units) {
    if (buffer.size() < units * size) buffer.resize(units * size);
  };
  values_.resize(std::max(values_.size(), widths.size()));
  slopes_.resize(values_.size());
  for (std::size_t l = 0; l < widths.size(); ++l) {
    const auto units = static_cast<std::size_t>(widths[l]);
    for (Buffer<double>* buffer : {&values_[l], &slopes_[l], &sums_, &spare_}) reserve(*buffer, units + 1);
    std::fill_n(&values_[l][units * size], size, 0);
    std::fill_n(&values_[l][units * size], batch_size, 1);
  }
  encode(inputs);
  with_widest_vectors([&](auto vector_width) {
    using P = Pack<double, decltype(vector_width)>;
    for (std::size_t l = 0; l + 1 < widths.size(); ++l) {
      const bool is_last = l + 2 == widths.size();
      mix<P>(numeric::view(network.layers.layer(l)), values_[l].data(), (is_last ? values_[l + 1] : sums_).data(),
             size);
      for (std::size_t at = 0; at < static_cast<std::size_t>(widths[l + 1]) * size && !is_last; at += size)
        activate<P>(series, &sums_[at], &values_[l + 1][at], &slopes_[l + 1][at]);
    }
  });
}

double TaylorPass::output_factor(Index output, std::size_t term) const {
  return network_->scales[output] * Series::factorial(series_->terms()[term]);
}

void TaylorPass::read(Index output, std::size_t term, double* values) const {
  const double* own = &values_[network_->layers.layers()][output * unit_size() + term * batch_size];
  const double factor = output_factor(output, term);
  const double offset = term == 0 ? network_->offsets[output] : 0;
  for (std::size_t i = 0; i < batch_size; ++i) values[i] = offset + factor * own[i];
}

void TaylorPass::clear_seeds() { std::fill_n(sums_.begin(), network_->offsets.size() * unit_size(), 0); }

void TaylorPass::add_seed(Index output, std::size_t term, const double* factors) {
  double* own = &sums_[output * unit_size() + term * batch_size];
  const double factor = output_factor(output, term);
  for (std::size_t i = 0; i < batch_size; ++i) own[i] += factor * factors[i];
}

void TaylorPass::add_slopes(MatrixView<double> rows) {
  const std::size_t size = unit_size();
  std::size_t column = rows.columns;
  for (std::size_t l = network_->layers.layers(); l-- > 0;) {
    const MatrixView<const double> weights = numeric::view(network_->layers.layer(l));
    column -= weights.rows * weights.columns;
    double* out = &rows(0, column);
    if (rows.rows == 1) {
      numeric::add_column_products({values_[l].data(), size, weights.rows, size, true},
                                   {sums_.data(), size, weights.columns, size, true},
                                   {out, weights.rows, weights.columns, weights.rows, true});
    }
    with_widest_vectors([&](auto vector_width) {
      using P = Pack<double, decltype(vector_width)>;
      for (std::size_t j = 0; j < weights.columns && rows.rows > 1; ++j) {
        for (std::size_t i = 0; i < weights.rows; ++i, out += rows.stride)
          combine<P>(series_->inner, &values_[l][i * size], &sums_[j * size], out, true);
      }
      if (l == 0) return;
      mix<P>(weights.block(0, 0, weights.rows - 1, weights.columns).transposed(), sums_.data(), spare_.data(), size);
      for (std::size_t at = 0; at < (weights.rows - 1) * size; at += size) {
        for (std::size_t t = 0; t < series_->size(); ++t)
          combine<P>(series_->adjoint[t], &spare_[at], &slopes_[l][at], &sums_[at + t * batch_size]);
      }
    });
  }
}

}  // namespace backsolve::nn
