#include <backsolve/core/parallel.hpp>
#include <backsolve/pinn/loss.hpp>

namespace backsolve::pinn {
namespace {

constexpr Index batch_size = nn::batch_size;
constexpr std::size_t rows_at_once = 512;  // of the Jacobian, for each four threads

}  // namespace

Loss::Loss(Solution start, std::vector<Rows> rows, nn::Budget& budget)
    : solution_(std::move(start)), rows_(std::move(rows)), starts_{0}, budget_(budget) {
  for (std::size_t g = 0; g < rows_.size(); ++g) {
    const Index count = rows_[g].points.rows();
    starts_.push_back(starts_[g] + rows_[g].weights.size());
    for (Index first = 0; first < count; first += batch_size)
      pieces_.push_back({g, first, std::min(batch_size, count - first)});
    pass_operations_ += static_cast<double>(count) * rows_[g].formulas->operations(solution_);
  }
  decay.setZero(solution_.size());
  low.setConstant(solution_.size(), -infinity);
  high = -low;
}

Eigen::Map<Matrix> Loss::part(std::size_t group, Vector& residuals) const {
  return {residuals.data() + starts_[group], rows_[group].weights.rows(), rows_[group].weights.cols()};
}

template <class Body>
void Loss::for_each(std::span<const Piece> pieces, bool with_slopes, const Body& body) {
  // Dealt in turn, since the groups differ in cost.
  const std::size_t threads = std::min(thread_count(), ceil_div(pieces.size(), 2));
  parallel_ranges(threads, 1, [&](Range range) {
    thread_local Formulas::Batch batch;
    for (std::size_t i = range.part; i < pieces.size(); i += threads) {
      const Rows& rows = rows_[pieces[i].group];
      batch.run(*rows.formulas, solution_, rows.points, pieces[i].first, with_slopes);
      body(pieces[i], batch, range.part);
    }
  });
}

Vector Loss::residuals(const Vector& x) {
  solution_.assign(x);
  budget_.operations += pass_operations_;
  Vector all(size());
  for_each(pieces_, false, [&](const Piece& piece, const Formulas::Batch& batch, std::size_t /*thread*/) {
    const Rows& rows = rows_[piece.group];
    auto own = part(piece.group, all);
    for (Index k = 0; k < own.cols(); ++k) {
      for (Index i = piece.first; i < piece.first + piece.count; ++i)
        own(i, k) = rows.weights(i, k) * (batch.result(k)[i - piece.first] - rows.targets(i, k));
    }
  });
  for (std::size_t g = 0; g < rows_.size(); ++g) {
    if (rows_[g].in_the_mean) part(g, all).rowwise() = part(g, all).colwise().mean().eval();
  }
  return all;
}

Vector Loss::pull_back(const Vector& x, const Vector& w) {
  solution_.assign(x);
  budget_.operations += 3 * pass_operations_;
  Vector pulls = w;
  for (std::size_t g = 0; g < rows_.size(); ++g) {
    if (rows_[g].in_the_mean) part(g, pulls).rowwise() = part(g, pulls).colwise().mean().eval();
    part(g, pulls).array() *= rows_[g].weights.array();
  }
  Matrix sums = Matrix::Zero(x.size() + 8, static_cast<Index>(thread_count()));  // a cache line apart
  for_each(pieces_, true, [&](const Piece& piece, Formulas::Batch& batch, std::size_t thread) {
    Matrix factors = Matrix::Zero(batch_size, rows_[piece.group].weights.cols());
    factors.topRows(piece.count) = part(piece.group, pulls).middleRows(piece.first, piece.count);
    if (!factors.isZero(0))
      batch.add_slopes(0, factors,
                       {&sums(0, static_cast<Index>(thread)), 1, static_cast<std::size_t>(x.size()), 1, true});
  });
  return sums.topRows(x.size()).rowwise().sum();
}

bool Loss::add_gram(const Vector& x, numeric::UpperMatrix& sum) {
  solution_.assign(x);
  const auto columns = static_cast<std::size_t>(x.size());
  std::vector<Piece> pieces = pieces_;
  std::erase_if(pieces, [&](const Piece& piece) { return rows_[piece.group].in_the_mean; });
  const auto height_of = [&](const Piece& piece) { return nn::batch_size * rows_[piece.group].weights.cols(); };
  std::size_t room = rows_at_once * ceil_div(thread_count(), 4);
  for (const Piece& piece : pieces) room = std::max(room, height_of(piece));
  const std::size_t stride = room + numeric::column_grain;
  thread_local Buffer<double> storage;
  storage.resize(std::max(storage.size(), stride * columns));
  const numeric::MatrixView<double> jacobian{storage.data(), room, columns, stride, true};

  for (std::size_t first = 0, end = 0; first < pieces.size(); first = end) {
    if (budget_.is_spent()) return false;
    std::vector<std::size_t> tops{0};
    for (; end < pieces.size() && tops.back() + height_of(pieces[end]) <= room; ++end)
      tops.push_back(tops.back() + height_of(pieces[end]));
    for_each(std::span(pieces).subspan(first, end - first), true,
             [&](const Piece& piece, Formulas::Batch& batch, std::size_t /*thread*/) {
               const Matrix& weights = rows_[piece.group].weights;
               Eigen::Matrix<double, batch_size, 1> factors = Vector::Zero(batch_size);
               for (Index k = 0; k < weights.cols(); ++k) {
                 const auto own =
                     jacobian.block(tops[&piece - &pieces[first]] + k * batch_size, 0, batch_size, columns);
                 for (std::size_t j = 0; j < columns; ++j) std::fill_n(&own(0, j), batch_size, 0);
                 factors.head(piece.count) = weights.col(k).segment(piece.first, piece.count);
                 batch.add_slopes(k, factors, own);
               }
             });
    sum.add_gram(jacobian.block(0, 0, tops.back(), columns));
    budget_.operations += static_cast<double>(tops.back() * columns * (columns + 100));
  }

  // n equal rows are one row of √n times the length.
  for (std::size_t g = 0; g < rows_.size(); ++g) {
    for (Index k = 0; k < rows_[g].weights.cols() && rows_[g].in_the_mean; ++k) {
      Vector choice = Vector::Zero(size());
      part(g, choice).col(k).setConstant(1 / std::sqrt(static_cast<double>(rows_[g].points.rows())));
      Matrix row = Matrix::Zero(numeric::column_grain, x.size());
      row.row(0) = pull_back(x, choice);
      sum.add_gram(numeric::view(row));
    }
  }
  return true;
}

}  // namespace backsolve::pinn
