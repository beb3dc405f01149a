#include <backsolve/core/number.hpp>
#include <backsolve/core/parallel.hpp>
#include <backsolve/core/simd.hpp>
#include <backsolve/numeric/band_matrix.hpp>

#include <cmath>

namespace backsolve::numeric {
namespace {

/// The kernels keep `group` rows of `packs` registers each in flight.
constexpr std::size_t group = 4;
constexpr std::size_t packs = 2;
constexpr std::size_t most_lanes = packs * 16;

/// `group` rows of the vertical product at the columns from x: each source row is loaded once for all of them.
template <class P, class T>
[[gnu::always_inline]] inline void mix_rows(std::span<const T* const> sources, const T* weights, std::size_t x, T* out,
                                            std::size_t out_stride) {
  constexpr std::size_t lanes = sizeof(P) / sizeof(T);
  P sums[group][packs] = {};
  for (const T* source : sources) {
    for (std::size_t p = 0; p < packs; ++p) {
      P value;
      load(value, source + x + p * lanes);
      for (std::size_t r = 0; r < group; ++r) sums[r][p] += weights[r] * value;
    }
    weights += group;
  }
  for (std::size_t r = 0; r < group; ++r) {
    for (std::size_t p = 0; p < packs; ++p) store(sums[r][p], out + r * out_stride + x + p * lanes);
  }
}

/// The horizontal product of `group` padded rows at the columns from x: each weight is loaded once for all of them.
template <class P, class T>
[[gnu::always_inline]] inline void mix_columns(const BandMatrix<T>& matrix, const T* rows, std::size_t stride,
                                               std::size_t x, T* out, std::size_t out_stride, bool add) {
  constexpr std::size_t lanes = sizeof(P) / sizeof(T);
  P sums[group][packs] = {};
  for (std::size_t r = 0; r < group && add; ++r) {
    for (std::size_t p = 0; p < packs; ++p) load(sums[r][p], out + r * out_stride + p * lanes);
  }
  const T* weights = matrix.diagonal(0) + x;
  for (std::size_t d = 0; d < matrix.width(); ++d, weights += matrix.stride()) {
    for (std::size_t p = 0; p < packs; ++p) {
      P weight;
      load(weight, weights + p * lanes);
      for (std::size_t r = 0; r < group; ++r) {
        P value;
        load(value, rows + r * stride + x + d + p * lanes);
        sums[r][p] += weight * value;
      }
    }
  }
  for (std::size_t r = 0; r < group; ++r) {
    for (std::size_t p = 0; p < packs; ++p) store(sums[r][p], out + r * out_stride + p * lanes);
  }
}

/// One thread's pass over groups of output rows.
template <class T>
class SeparablePass {
 public:
  SeparablePass(const BandMatrix<T>& vertical, const BandMatrix<T>& horizontal)
      : vertical_(vertical),
        horizontal_(horizontal),
        lead_((horizontal.columns() - horizontal.column_at(0)) % horizontal.columns()),
        origin_(round_up(lead_, most_lanes)),
        stride_(round_up(origin_ + std::max(horizontal.rows(), horizontal.columns()) + horizontal.width(), most_lanes) +
                most_lanes),
        rows_(group * stride_),
        sources_(vertical.width() + group - 1),
        weights_(sources_.size() * group) {}

  template <class P>
  [[gnu::always_inline]] void run(const T* in, T* out, std::size_t top, bool add) {
    mix_vertically<P>(in, top);
    wrap_around();
    constexpr std::size_t step = packs * sizeof(P) / sizeof(T);
    const std::size_t width = horizontal_.rows();
    const std::size_t height = std::min(group, vertical_.rows() - top);
    for (std::size_t x = 0; x < width; x += step) {
      T* target = out + top * width + x;
      if (height == group && x + step <= width) {
        mix_columns<P>(horizontal_, &rows_[origin_ - lead_], stride_, x, target, width, add);
        continue;
      }
      std::array<T, group * step> corner;
      mix_columns<P>(horizontal_, &rows_[origin_ - lead_], stride_, x, corner.data(), step, false);
      for (std::size_t r = 0; r < height; ++r) {
        for (std::size_t i = 0; i < std::min(step, width - x); ++i) {
          target[r * width + i] = corner[r * step + i] + (add ? target[r * width + i] : 0);
        }
      }
    }
  }

 private:
  template <class P>
  [[gnu::always_inline]] void mix_vertically(const T* in, std::size_t top) {
    const std::size_t width = horizontal_.columns();
    for (std::size_t j = 0, y = vertical_.column_at(top); j < sources_.size(); ++j, ++y) {
      if (y == vertical_.columns()) y = 0;
      sources_[j] = in + y * width;
    }
    for (std::size_t d = 0; d < vertical_.width(); ++d) {
      for (std::size_t r = 0; r < group; ++r) weights_[(d + r) * group + r] = vertical_.diagonal(d)[top + r];
    }
    constexpr std::size_t step = packs * sizeof(P) / sizeof(T);
    for (std::size_t x = 0; x < width && width >= step; x += step) {
      mix_rows<P, T>(sources_, weights_.data(), std::min(x, width - step), &rows_[origin_], stride_);
    }
    for (std::size_t i = 0; i < group * width && width < step; ++i) {
      T sum = 0;
      for (std::size_t j = 0; j < sources_.size(); ++j) sum += weights_[j * group + i % group] * sources_[j][i / group];
      rows_[i % group * stride_ + origin_ + i / group] = sum;
    }
  }

  /// Continues each row periodically on both sides. Under other boundary rules these values meet zero weights.
  [[gnu::always_inline]] void wrap_around() {
    const std::size_t width = horizontal_.columns();
    const std::size_t end = horizontal_.rows() + horizontal_.width() - 1 - std::min(lead_, horizontal_.width() - 1);
    for (std::size_t r = 0; r < group; ++r) {
      T* row = &rows_[r * stride_ + origin_];
      std::copy_n(row + width - lead_, lead_, row - lead_);
      for (std::size_t x = width; x < end; ++x) row[x] = row[x - width];
    }
  }

  const BandMatrix<T>& vertical_;
  const BandMatrix<T>& horizontal_;
  std::size_t lead_;    // columns that the first output needs before column 0
  std::size_t origin_;  // of column 0 in each of `rows_`
  std::size_t stride_;
  Buffer<T> rows_;
  std::vector<const T*> sources_;
  Buffer<T> weights_;  // (source, group)
};

}  // namespace

template <class T>
BandMatrix<T>::BandMatrix(std::size_t rows, std::size_t columns, const std::vector<Entry>& entries)
    : rows_(rows), columns_(columns), stride_(round_up(rows, most_lanes) + most_lanes / 2) {
  std::ptrdiff_t last = 0;
  for (const Entry& entry : entries) {
    first_ = std::min(first_, entry.offset);
    last = std::max(last, entry.offset);
  }
  width_ = static_cast<std::size_t>(last - first_) + 1;
  weights_.resize(width_ * stride_);
  for (const Entry& entry : entries) {
    weights_[static_cast<std::size_t>(entry.offset - first_) * stride_ + entry.row] += static_cast<T>(entry.weight);
  }
}

template <class T>
std::size_t BandMatrix<T>::column_at(std::size_t position) const {
  const auto period = static_cast<std::ptrdiff_t>(columns_);
  return static_cast<std::size_t>(((static_cast<std::ptrdiff_t>(position) + first_) % period + period) % period);
}

template <class T>
auto BandMatrix<T>::entries() const -> std::vector<Entry> {
  std::vector<Entry> all;
  all.reserve(rows_ * width_);
  for (std::size_t row = 0; row < rows_; ++row) {
    for (std::size_t d = 0; d < width_; ++d) {
      if (diagonal(d)[row] != 0) all.push_back({row, first_ + static_cast<std::ptrdiff_t>(d), diagonal(d)[row]});
    }
  }
  return all;
}

template <class T>
BandMatrix<T> BandMatrix<T>::transposed() const {
  std::vector<Entry> all = entries();
  for (Entry& entry : all) {
    entry = {column_at(entry.row + static_cast<std::size_t>(entry.offset - first_)), -entry.offset, entry.weight};
  }
  return {columns_, rows_, all};
}

template <class T>
BandMatrix<T> BandMatrix<T>::normal() const {
  const std::size_t span = 2 * width_ - 1;
  std::vector<Entry> products(columns_ * span);
  for (std::size_t i = 0; i < products.size(); ++i) {
    products[i] = {i / span, static_cast<std::ptrdiff_t>(i % span) - static_cast<std::ptrdiff_t>(width_ - 1), 0};
  }
  for (std::size_t row = 0; row < rows_; ++row) {
    for (std::size_t d = 0; d < width_; ++d) {
      Entry* sums = &products[column_at(row + d) * span + width_ - 1 - d];
      for (std::size_t e = 0; e < width_; ++e) sums[e].weight += double{diagonal(d)[row]} * diagonal(e)[row];
    }
  }
  return {columns_, columns_, products};
}

template <class T>
double BandMatrix<T>::norm_squared_bound() const {
  const auto largest_row_sum = [](const BandMatrix& matrix) {
    std::vector<double> sums(matrix.rows_);
    for (const Entry& entry : matrix.entries()) sums[entry.row] += std::abs(entry.weight);
    return std::ranges::max(sums);
  };
  return largest_row_sum(*this) * largest_row_sum(transposed());
}

template <class T>
void apply_separable(const BandMatrix<T>& vertical, const BandMatrix<T>& horizontal, std::span<const T> in,
                     std::span<T> out, bool add) {
  const std::size_t grain = round_up(ceil_div(element_grain / 2, horizontal.rows()), group);
  parallel_ranges(vertical.rows(), grain, [&](Range range) {
    SeparablePass<T> pass(vertical, horizontal);
    with_widest_vectors([&](auto width) {
      for (std::size_t top = range.begin; top < range.end; top += group) {
        pass.template run<Pack<T, decltype(width)>>(in.data(), out.data(), top, add);
      }
    });
  });
}

template class BandMatrix<float>;
template class BandMatrix<double>;
template void apply_separable(const BandMatrix<float>&, const BandMatrix<float>&, std::span<const float>,
                              std::span<float>, bool);
template void apply_separable(const BandMatrix<double>&, const BandMatrix<double>&, std::span<const double>,
                              std::span<double>, bool);

}  // namespace backsolve::numeric
