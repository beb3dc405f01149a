#include <backsolve/core/memory.hpp>
#include <backsolve/core/number.hpp>
#include <backsolve/core/parallel.hpp>
#include <backsolve/core/simd.hpp>
#include <backsolve/nn/layers.hpp>
#include <backsolve/numeric/small_product.hpp>
#include <backsolve/numeric/vector_math.hpp>

#include <array>
#include <stdexcept>

/// Winograd's minimal filtering (Lavin and Gray, 2016). A tile of 4 × 4 results is Aᵀ[(G w Gᵀ) ⊙ (Bᵀx B)]A, for the
/// 6 × 6 pixels x around it. Summed over channels, each of the 36 products is one of matrices, and together they have a
/// quarter of the multiplications. The way back is the transpose of each step.
namespace backsolve::nn {
namespace {

template <std::size_t rows, std::size_t columns>
using Table = std::array<std::array<float, columns>, rows>;

// At the points 0, ±1, ±2 and infinity.
constexpr Table<6, 6> spread_input{{{4, 0, -5, 0, 1, 0},
                                    {0, -4, -4, 1, 1, 0},
                                    {0, 4, -4, -1, 1, 0},
                                    {0, -2, -1, 2, 1, 0},
                                    {0, 2, -1, -2, 1, 0},
                                    {0, 4, 0, -5, 0, 1}}};
constexpr Table<6, 3> spread_taps{{{1.0F / 4, 0, 0},
                                   {-1.0F / 6, -1.0F / 6, -1.0F / 6},
                                   {-1.0F / 6, 1.0F / 6, -1.0F / 6},
                                   {1.0F / 24, 1.0F / 12, 1.0F / 6},
                                   {1.0F / 24, -1.0F / 12, 1.0F / 6},
                                   {0, 0, 1}}};
constexpr Table<4, 6> gather_result{
    {{1, 1, 1, 1, 1, 0}, {0, 1, -1, 2, -2, 0}, {0, 1, 1, 4, 4, 0}, {0, 1, -1, 8, -8, 1}}};

template <std::size_t rows, std::size_t columns>
constexpr Table<columns, rows> transposed(const Table<rows, columns>& table) {
  Table<columns, rows> result{};
  for (std::size_t i = 0; i < rows * columns; ++i) result[i % columns][i / columns] = table[i / columns][i % columns];
  return result;
}
constexpr auto gather_input = transposed(spread_input);
constexpr auto gather_taps = transposed(spread_taps);
constexpr auto spread_result = transposed(gather_result);

constexpr std::size_t products = 36;
constexpr std::size_t tile_side = 4;

/// M x, in which the compiler drops the zeros of M.
template <const auto& table, class P>
[[gnu::always_inline]] inline void combine(const P* in, P* out) {
  constexpr std::size_t from = table[0].size();
  constexpr std::size_t to = table.size();
#pragma GCC unroll 6
  for (std::size_t i = 0; i < to; ++i) {
    bool is_first = true;
#pragma GCC unroll 6
    for (std::size_t back = 1; back <= from; ++back) {
      const std::size_t j = from - back;
      if (table[i][j] == 0) continue;
      out[i] = is_first ? table[i][j] * in[j] : out[i] + table[i][j] * in[j];
      is_first = false;
    }
  }
}

/// M X Mᵀ for each of `channels`, through `read(row, column, channel, pack)` and `write(row, column, channel, pack)`.
template <const auto& table, class Read, class Write>
void transform(std::size_t channels, const Read& reader, const Write& writer) {
  with_widest_vectors([&](auto width) {
    using P = Pack<float, decltype(width)>;
    constexpr std::size_t from = table[0].size();
    constexpr std::size_t to = table.size();
    const Read read = reader;
    const Write write = writer;
    for (std::size_t c = 0, end = channels; c < end; c += sizeof(P) / sizeof(float)) {
      P half[from][to];
#pragma GCC unroll 6
      for (std::size_t i = 0; i < from; ++i) {
        P row[from];
#pragma GCC unroll 6
        for (std::size_t j = 0; j < from; ++j) read(i, j, c, row[j]);
        combine<table>(row, half[i]);
      }
#pragma GCC unroll 6
      for (std::size_t j = 0; j < to; ++j) {
        P column[from];
        P result[to] = {};
#pragma GCC unroll 6
        for (std::size_t i = 0; i < from; ++i) column[i] = half[i][j];
        combine<table>(column, result);
#pragma GCC unroll 6
        for (std::size_t i = 0; i < to; ++i) write(i, j, c, result[i]);
      }
    }
  });
}

/// A square of runs of channels, with constant steps between them.
struct Square {
  float* corner;
  std::size_t down;
  std::size_t across;

  [[nodiscard]] float* at(std::size_t i, std::size_t j, std::size_t c) const {
    return corner + i * down + j * across + c;
  }
  [[nodiscard]] auto reader() const {
    return [*this](std::size_t i, std::size_t j, std::size_t c, auto& pack) { load(pack, at(i, j, c)); };
  }
  [[nodiscard]] auto writer() const {
    return [*this](std::size_t i, std::size_t j, std::size_t c, const auto& pack) { store(pack, at(i, j, c)); };
  }
  [[nodiscard]] auto adder() const {
    return [*this](std::size_t i, std::size_t j, std::size_t c, const auto& pack) {
      auto sum = pack;
      load(sum, at(i, j, c));
      sum += pack;
      store(sum, at(i, j, c));
    };
  }
};

/// The tiles of a tensor, each with a rim. One that crosses a border passes through a copy.
class Tiles {
 public:
  Tiles(Tensor pictures, std::size_t rim)
      : pictures_(std::move(pictures)),
        rim_(rim),
        grid_{ceil_div(pictures_.layout().extent.rows, tile_side),
              ceil_div(pictures_.layout().extent.columns, tile_side)},
        copy_(products * pictures_.layout().channels) {}

  [[nodiscard]] std::size_t count() const { return pictures_.layout().items * grid_.size(); }

  /// With zeros beyond the borders, if it is to be read.
  Square open(std::size_t tile, bool reads) {
    const Layout& layout = pictures_.layout();
    const std::size_t side = tile_side + 2 * rim_;
    const std::size_t top = tile % grid_.size() / grid_.columns * tile_side;
    const std::size_t left = tile % grid_.columns * tile_side;
    const Extent skipped{top == 0 ? rim_ : 0, left == 0 ? rim_ : 0};
    const Extent first{top + skipped.rows - rim_, left + skipped.columns - rim_};
    inside_ = {std::min(side - skipped.rows, layout.extent.rows - first.rows),
               std::min(side - skipped.columns, layout.extent.columns - first.columns)};
    const Square item{pictures_.data() + tile / grid_.size() * layout.item_size(),
                      layout.extent.columns * layout.channels, layout.channels};
    own_ = {item.at(first.rows, first.columns, 0), item.down, item.across};
    if (inside_ == Extent{side, side}) {
      inside_ = {};
      return own_;
    }
    const Square copy{copy_.data(), side * layout.channels, layout.channels};
    copied_ = {copy.at(skipped.rows, skipped.columns, 0), copy.down, copy.across};
    if (reads) std::fill_n(copy_.begin(), side * copy.down, 0);
    if (reads) move(own_, copied_);
    return copy;
  }

  /// Completes writing to the tile that was opened last.
  void close() const { move(copied_, own_); }

 private:
  void move(const Square& from, const Square& to) const {
    for (std::size_t i = 0; i < inside_.rows; ++i)
      std::copy_n(from.at(i, 0, 0), inside_.columns * from.across, to.at(i, 0, 0));
  }

  Tensor pictures_;
  std::size_t rim_;
  Extent grid_;
  Buffer<float> copy_;
  Extent inside_;
  Square own_{};
  Square copied_{};
};

/// The 36 matrices (tile, channel) of as many tiles as stay in the cache.
class Spectra {
 public:
  static constexpr std::size_t tiles = 24;

  // The gap keeps the matrices from sharing the same lines of the cache.
  explicit Spectra(std::size_t channels)
      : channels_(channels), step_(tiles * channels + 16), values_({products * step_}) {}

  [[nodiscard]] Square of_tile(std::size_t tile) const { return {values_.data() + tile * channels_, 6 * step_, step_}; }
  [[nodiscard]] numeric::MatrixView<float> matrix(std::size_t index, std::size_t count) const {
    return {values_.data() + index * step_, count, channels_};
  }

  template <const auto& table>
  void fill(Tiles& source, std::size_t first, std::size_t count) const {
    for (std::size_t t = 0; t < count; ++t)
      transform<table>(channels_, source.open(first + t, true).reader(), of_tile(t).writer());
  }

  void become_products(const Spectra& source, const Tensor& kernel, std::size_t count) const {
    for (std::size_t k = 0; k < products; ++k)
      numeric::multiply_small(source.matrix(k, count), kernel.items(k, 1).matrix(), matrix(k, count), false);
  }

 private:
  std::size_t channels_;
  std::size_t step_;
  Tensor values_;
};

Square square_of_items(const Tensor& tensor, std::size_t side) {
  return {tensor.data(), side * tensor.layout().item_size(), tensor.layout().item_size()};
}

Tensor with_channels_swapped(const Tensor& kernel) {
  Tensor swapped({products, {1, kernel.layout().channels}, kernel.layout().extent.size()});
  for (std::size_t k = 0; k < products; ++k)
    numeric::copy_by_rows(kernel.items(k, 1).matrix().transposed(), swapped.items(k, 1).matrix());
  return swapped;
}

void convolve_forward(const Tensor& x, const Tensor& kernel, const Tensor& addend, bool rectified, const Tensor& y) {
  const std::size_t channels = y.layout().channels;
  const Tensor zeros = Tensor::filled({channels}, 0);
  parallel_ranges(Tiles(y, 0).count(), Spectra::tiles, [&](Range range) {
    Tiles inputs(x, 1);
    Tiles addends(addend, 0);
    Tiles results(y, 0);
    const Spectra before(x.layout().channels);
    const Spectra after(channels);
    for (std::size_t first = range.begin; first < range.end; first += Spectra::tiles) {
      const std::size_t count = std::min(Spectra::tiles, range.end - first);
      before.fill<spread_input>(inputs, first, count);
      after.become_products(before, kernel, count);
      for (std::size_t t = 0; t < count; ++t) {
        const auto write = [added = addend.empty() ? Square{zeros.data(), 0, 0} : addends.open(first + t, true),
                            target = results.open(first + t, false),
                            rectified](std::size_t i, std::size_t j, std::size_t c, const auto& pack) {
          auto sum = pack;
          load(sum, added.at(i, j, c));
          sum += pack;
          const decltype(sum) zero = {};
          if (rectified) sum = sum > zero ? sum : zero;
          store(sum, target.at(i, j, c));
        };
        transform<gather_result>(channels, after.of_tile(t).reader(), write);
        results.close();
      }
    }
  });
}

void convolve_backward(const Tensor& x, const Tensor& kernel, const Tensor& slopes) {
  const Tensor swapped = x.learns() ? with_channels_swapped(kernel) : Tensor();
  Tiles inputs(x, 1);
  Tiles input_slopes(x.learns() ? x.slopes() : x, 1);
  Tiles result_slopes(slopes, 0);
  const Spectra before(x.layout().channels);
  const Spectra after(slopes.layout().channels);
  for (std::size_t first = 0; first < inputs.count(); first += Spectra::tiles) {
    const std::size_t count = std::min(Spectra::tiles, inputs.count() - first);
    after.fill<spread_result>(result_slopes, first, count);
    if (kernel.learns()) {
      before.fill<spread_input>(inputs, first, count);
      const Tensor sums = kernel.slopes();
      for (std::size_t k = 0; k < products; ++k)
        numeric::multiply_small(before.matrix(k, count).transposed(), after.matrix(k, count), sums.items(k, 1).matrix(),
                                true);
    }
    if (!x.learns()) continue;
    before.become_products(after, swapped, count);
    for (std::size_t t = 0; t < count; ++t) {
      transform<gather_input>(x.layout().channels, before.of_tile(t).reader(),
                              input_slopes.open(first + t, true).adder());
      input_slopes.close();
    }
  }
}

}  // namespace

Tensor convolution_kernel(const Tensor& taps) {
  const Layout layout = taps.layout();
  if (layout.items != 9 || layout.channels % channel_grain != 0 || layout.extent.size() % channel_grain != 0)
    throw std::logic_error("taps that are no convolution's");
  Tensor kernel({products, layout.extent, layout.channels});
  transform<spread_taps>(layout.item_size(), square_of_items(taps, 3).reader(), square_of_items(kernel, 6).writer());
  kernel.record({&taps, 1}, 30 * static_cast<double>(kernel.size()), [=](const Tensor& slopes) {
    transform<gather_taps>(layout.item_size(), square_of_items(slopes, 6).reader(),
                           square_of_items(taps.slopes(), 3).adder());
  });
  return kernel;
}

Tensor convolve(const Tensor& x, const Tensor& kernel, bool rectified, const Tensor& addend) {
  Tensor y({x.layout().items, x.layout().extent, kernel.layout().channels});
  convolve_forward(x, kernel, addend, rectified, y);
  const auto operations = static_cast<double>(Tiles(y, 0).count() * 3 * kernel.size());
  y.record(std::array{x, kernel, addend}, operations, [=, results = y](const Tensor& slopes) {
    if (rectified) {
      numeric::for_each_element(slopes.size(), [values = results.data(), out = slopes.data()](std::size_t i) {
        out[i] *= values[i] > 0 ? 1.0F : 0.0F;
      });
    }
    if (addend.learns()) numeric::add_scaled<float>(1, slopes.values(), addend.slopes().values());
    convolve_backward(x, kernel, slopes);
  });
  return y;
}

}  // namespace backsolve::nn
