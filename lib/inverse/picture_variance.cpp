#include <backsolve/inverse/picture_variance.hpp>
#include <backsolve/numeric/paired_transforms.hpp>
#include <backsolve/numeric/vector_math.hpp>

#include <map>

namespace backsolve::inverse {
namespace {

/// From lines of gains g[k] to Σ g[k] c_k(i)² for the orthonormal cosines c_k. Each square is a constant
/// plus a cosine of twice the frequency, and past the highest frequency that folds back with the other sign.
template <class T>
void sum_squared_cosines(std::span<const T> gains, std::size_t length, std::span<T> sums, std::size_t line_step,
                         std::size_t point_step) {
  parallel_ranges(gains.size() / length, 64, [&](Range range) {
    const numeric::CosinePair<T> transform(length);
    Buffer<T> pair(2 * length);
    for (std::size_t first = range.begin; first < range.end; first += 2) {
      const std::size_t count = std::min<std::size_t>(2, range.end - first);
      std::ranges::fill(pair, 0);
      for (std::size_t j = 0; j < count; ++j) {
        const T* own = &gains[(first + j) * length];
        pair[j * length] = static_cast<T>(numeric::sum_of(length, [own](std::size_t k) { return own[k]; }));
        for (std::size_t k = 1; 2 * k < length; ++k) pair[j * length + 2 * k] = (own[k] - own[length - k]) / 2;
      }
      transform.backward(pair.data(), &pair[length]);
      for (std::size_t j = 0; j < count; ++j) {
        for (std::size_t i = 0; i < length; ++i)
          sums[(first + j) * line_step + i * point_step] = pair[j * length + i] / static_cast<T>(length);
      }
    }
  });
}

/// One axis of the miniature. Positions are counted within the scene.
struct ProbedAxis {
  std::size_t period;
  std::size_t length;  // of the miniature's scene
  std::size_t middle;
  Indices depths;  // from an edge, at which it is probed

  ProbedAxis(std::size_t scene, std::size_t frame, std::size_t decimation, std::size_t reach)
      : period(std::min(scene, decimation)),
        length(std::min(scene, round_up(numeric::fast_fft_size(4 * reach + frame - scene) + scene - frame, period) +
                                   scene % period)),
        middle((length - period) / 2 / period * period) {
    for (std::size_t depth = 0; depth < std::min(reach, middle); depth += 1 + depth / 4) depths.push_back(depth);
  }

  [[nodiscard]] std::size_t from_edge(std::size_t depth, bool far) const { return far ? length - 1 - depth : depth; }

  /// For each position of the real scene, the excess that its nearer edge causes: linear between the probes.
  [[nodiscard]] std::vector<double> profile(std::size_t scene, const std::function<double(std::size_t)>& excess) const {
    std::vector<double> values(scene);
    for (std::size_t k = 0; k < 2 * depths.size(); ++k) {
      const bool far = k % 2 == 1;
      const std::size_t from = depths[k / 2];
      const bool is_last = k / 2 + 1 == depths.size();
      const std::size_t to = is_last ? std::min(from + 1 + from / 4, scene / 2) : depths[k / 2 + 1];
      for (std::size_t depth = from; depth < to; ++depth) {
        values[far ? scene - 1 - depth : depth] =
            std::lerp(excess(from_edge(from, far)), is_last ? 0 : excess(from_edge(to, far)),
                      static_cast<double>(depth - from) / static_cast<double>(to - from));
      }
    }
    return values;
  }
};

using Point = std::pair<std::size_t, std::size_t>;

/// The variance at each point. Those of one group are solved for together, and so must be far apart.
template <class T>
std::map<Point, double> probe(const PictureModel<T>& like, Extent scene,
                              const std::vector<std::vector<Point>>& groups) {
  std::vector<std::vector<double>> found(groups.size());
  parallel_ranges(groups.size(), 1, [&](Range range) {
    const std::unique_ptr<PictureModel<T>> miniature = like.miniature(scene);
    PictureModel<T>& model = *miniature;
    const auto index = [window = model.optics().window(), width = model.prior().frame().columns](Point point) {
      return (window.top + point.first) * width + window.left + point.second;
    };
    for (std::size_t k = range.begin; k < range.end; ++k) {
      Buffer<T> units(model.size());
      Buffer<T> columns(model.size());
      for (const Point& point : groups[k]) units[index(point)] = 1;
      model.solve(units, columns, {0, 0.05});  // the variance errs by the square of this
      for (const Point& point : groups[k]) found[k].push_back(columns[index(point)]);
    }
  });
  std::map<Point, double> variances;
  for (std::size_t k = 0; k < groups.size(); ++k) {
    for (std::size_t i = 0; i < groups[k].size(); ++i) variances[groups[k][i]] = found[k][i];
  }
  return variances;
}

/// Groups of missing pixels, each of which has them more than `apart` from each other; none if that takes over `most`.
std::vector<Indices> scattered_groups(const Indices& pixels, Extent picture, std::size_t apart, std::size_t most) {
  std::vector<Indices> groups;
  std::vector<std::uint64_t> taken(picture.size());  // a bit for each group that is near
  for (const std::size_t pixel : pixels) {
    const std::size_t y = pixel % picture.size() / picture.columns;
    const std::size_t x = pixel % picture.columns;
    const auto group = static_cast<std::size_t>(std::countr_one(taken[pixel % picture.size()]));
    if (group == most) return {};
    groups.resize(std::max(groups.size(), group + 1));
    groups[group].push_back(pixel);
    for (std::size_t row = y - std::min(y, apart); row < std::min(y + apart + 1, picture.rows); ++row) {
      for (std::size_t column = x - std::min(x, apart); column < std::min(x + apart + 1, picture.columns); ++column)
        taken[row * picture.columns + column] |= std::uint64_t{1} << group;
    }
  }
  return groups;
}

}  // namespace

template <class T>
void filter_variances(const numeric::SpectralFilter<T>& filter, std::span<const T> gains, Extent frame,
                      std::span<T> diagonal) {
  if (filter.basis() == numeric::Basis::fourier) {
    Buffer<T> unit(frame.size());
    unit[0] = 1;
    filter.apply(gains, unit, diagonal);
    std::ranges::fill(diagonal, T{diagonal[0]});
    return;
  }
  Buffer<T> by_row(frame.size());  // (row, horizontal frequency)
  sum_squared_cosines<T>(gains, frame.rows, by_row, 1, frame.columns);
  sum_squared_cosines<T>(by_row, frame.columns, diagonal, frame.columns, 1);
}

template <class T>
void probe_variances(const PictureModel<T>& model, std::span<T> diagonal) {
  const Optics& optics = model.optics();
  double farthest = 0;
  for (const Shift& shift : optics.shifts)
    farthest = std::max({farthest, std::abs(shift.x) + 1, std::abs(shift.y) + 1});
  const std::size_t reach = model.reach() + static_cast<std::size_t>(farthest * static_cast<double>(optics.decimation));
  const ProbedAxis down(optics.scene.rows, optics.frame().rows, optics.decimation, reach);
  const ProbedAxis across(optics.scene.columns, optics.frame().columns, optics.decimation, reach);

  std::vector<std::vector<Point>> groups;
  const bool has_room = std::min(down.length, across.length) >= 4 * reach && optics.boundary != Boundary::periodic;
  const auto add_far_apart = [&](const std::vector<Point>& points) {
    for (std::size_t i = 0; i < points.size(); ++i)
      (i > 0 && has_room ? groups.back() : groups.emplace_back()).push_back(points[i]);
  };
  for (std::size_t k = 0; k < std::max(down.depths.size(), across.depths.size()); ++k) {
    std::vector<Point> points;
    for (const bool far : {false, true}) {
      if (k < down.depths.size()) points.emplace_back(down.from_edge(down.depths[k], far), across.middle);
      if (k < across.depths.size()) points.emplace_back(down.middle, across.from_edge(across.depths[k], far));
    }
    add_far_apart(points);
  }
  const std::vector<Point> corners{
      {0, 0}, {0, across.length - 1}, {down.length - 1, 0}, {down.length - 1, across.length - 1}};
  add_far_apart(corners);
  for (std::size_t k = 0; k < down.period * across.period; ++k)
    groups.push_back({{down.middle + k / across.period, across.middle + k % across.period}});
  const std::map<Point, double> probed = probe(model, {down.length, across.length}, groups);

  // The logarithm of the variance over that of the same point of a pixel in the middle.
  const auto inner = [&](std::size_t y, std::size_t x) {
    return probed.at({down.middle + y % down.period, across.middle + x % across.period});
  };
  const auto excess = [&](std::size_t y, std::size_t x) { return std::log(probed.at({y, x}) / inner(y, x)); };
  const std::vector<double> by_row =
      down.profile(optics.scene.rows, [&](std::size_t y) { return excess(y, across.middle); });
  const std::vector<double> by_column =
      across.profile(optics.scene.columns, [&](std::size_t x) { return excess(down.middle, x); });
  // Near a corner the two add up, but for a term in their product that makes the corner itself right.
  std::array<double, 4> overlap{};
  for (std::size_t c = 0; c < 4; ++c) {
    const double a = c < 2 ? by_row.front() : by_row.back();
    const double b = c % 2 == 0 ? by_column.front() : by_column.back();
    if (std::min(std::abs(a), std::abs(b)) > 0.05)
      overlap.at(c) = (excess(corners[c].first, corners[c].second) - a - b) / (a * b);
  }

  const numeric::Window window = optics.window();
  const std::size_t width = optics.frame().columns;
  std::vector<const T*> plain_rows(down.period);  // the first row of each phase that no edge affects
  for (std::size_t y = 0; y < by_row.size(); ++y) {
    T* row = &diagonal[(window.top + y) * width + window.left];
    const T*& plain = plain_rows[y % down.period];
    if (by_row[y] == 0 && plain != nullptr) {
      std::copy_n(plain, by_column.size(), row);
      continue;
    }
    for (std::size_t x = 0; x < by_column.size(); ++x) {
      const double both = overlap.at((2 * y < by_row.size() ? 0 : 2) + (2 * x < by_column.size() ? 0 : 1));
      row[x] = static_cast<T>(inner(y, x) * std::exp(by_row[y] + by_column[x] + both * by_row[y] * by_column[x]));
    }
    if (by_row[y] == 0) plain = row;
  }
}

template <class T>
Exactness add_missing_variances(PictureModel<T>& model, PictureModel<T>& whole, const Random& random,
                                std::span<T> diagonal) {
  constexpr std::size_t draws = 48;
  const Indices& lost = model.forward().missing_rows();
  const std::vector<Indices> groups =
      scattered_groups(lost, model.optics().picture(), model.reach() / model.optics().decimation, 32);
  Buffer<T> pixels(model.forward().output_size());
  Buffer<T> b(model.size());
  Buffer<T> without(model.size());
  Buffer<T> with(model.size());
  const auto solve = [&](PictureModel<T>& system, Buffer<T>& x, const typename PictureModel<T>::Tolerance& tolerance) {
    std::ranges::fill(x, 0);
    system.solve(b, x, tolerance);
  };
  Random signs = random.child(draws);
  Buffer<T> excess(model.size());
  for (const Indices& group : groups) {
    std::ranges::fill(pixels, 0);
    for (const std::size_t pixel : group) pixels[pixel] = signs.uniform() < 0.5 ? -1 : 1;
    whole.forward().adjoint(pixels, b);
    solve(model, without, {0.03, 0});
    solve(whole, with, {0.03, 0});
    numeric::add_product<T>(1, without, with, excess);
  }
  // If e ~ N(0, A⁻¹) and w is white, A₀⁻¹U (Uᵀe + w) has the covariance A⁻¹ − A₀⁻¹.
  Buffer<T> seen(pixels.size());
  for (std::size_t draw = 0; draw < draws && groups.empty(); ++draw) {
    model.draw_perturbation(random.child(draw), b);
    solve(model, without, {1, 0});
    whole.forward().apply(without, seen);
    for (const std::size_t pixel : lost) pixels[pixel] = seen[pixel] + static_cast<T>(signs.normal());
    whole.forward().adjoint(pixels, b);
    solve(whole, with, {0.3, 0});
    numeric::add_product<T>(1 / static_cast<double>(draws), with, with, excess);
  }
  for (std::size_t i = 0; i < excess.size(); ++i) diagonal[i] += std::max(excess[i], T{0});
  return groups.empty() ? Exactness::sampled : Exactness::probed;
}

template void filter_variances(const numeric::SpectralFilter<float>&, std::span<const float>, Extent, std::span<float>);
template void filter_variances(const numeric::SpectralFilter<double>&, std::span<const double>, Extent,
                               std::span<double>);
template void probe_variances(const PictureModel<float>&, std::span<float>);
template void probe_variances(const PictureModel<double>&, std::span<double>);
template Exactness add_missing_variances(PictureModel<float>&, PictureModel<float>&, const Random&, std::span<float>);
template Exactness add_missing_variances(PictureModel<double>&, PictureModel<double>&, const Random&,
                                         std::span<double>);

}  // namespace backsolve::inverse
