#include <backsolve/nn/examples.hpp>

#include <algorithm>
#include <numeric>

namespace backsolve::nn {
namespace {

/// Loading an example once for so many uses costs little, and is nearly as good as fresh ones.
constexpr double uses = 2;
constexpr std::size_t first_chunks = 8;

std::size_t pick_below(Random& random, std::size_t limit) {
  return std::min(limit - 1, static_cast<std::size_t>(random.uniform(0, static_cast<double>(limit))));
}

/// A walk through a picture that yields a varied patch of it.
struct Walk {
  std::ptrdiff_t start = 0;
  std::ptrdiff_t down = 0;
  std::ptrdiff_t across = 1;

  Walk(Extent picture, const Variation& variation, Random& random) {
    const auto along = [&](std::size_t length, std::size_t part, std::size_t step) {
      // Some patches are pushed back from beyond the borders, which would hardly be seen otherwise.
      const std::size_t beyond = part / 4;
      const std::size_t first =
          std::clamp(pick_below(random, length - part + 1 + 2 * beyond), beyond, length - part + beyond) - beyond;
      const bool is_reversed = variation.mirrors && random.uniform() < 0.5;
      start += static_cast<std::ptrdiff_t>((first + (is_reversed ? part - 1 : 0)) * step);
      return static_cast<std::ptrdiff_t>(step) * (is_reversed ? -1 : 1);
    };
    down = along(picture.rows, variation.patch.rows, picture.columns);
    across = along(picture.columns, variation.patch.columns, 1);
    if (variation.transposes && random.uniform() < 0.5) std::swap(down, across);
  }

  void copy(const float* picture, Extent patch, float* out) const {
    const float* row = picture + start;
    for (std::ptrdiff_t y = 0; y < static_cast<std::ptrdiff_t>(patch.rows); ++y) {
      for (std::ptrdiff_t x = 0; x < static_cast<std::ptrdiff_t>(patch.columns); ++x)
        *out++ = row[y * down + x * across];
    }
  }
};

std::size_t largest_item(const Batch& batch) {
  std::size_t size = 0;
  for (const auto& [name, tensor] : batch) size = std::max(size, tensor.layout().item_size());
  return size;
}

}  // namespace

Examples::Examples(std::size_t chunks, Loader load, double bytes, std::uint64_t seed)
    : load_(std::move(load)), room_(bytes), order_(chunks) {
  std::iota(order_.begin(), order_.end(), 0);
  Random random(seed, "order of chunks");
  for (std::size_t i = chunks; i > 1; --i) std::swap(order_[i - 1], order_[pick_below(random, i)]);
}

bool Examples::load_next() {
  if (chunks_.size() == order_.size()) return false;
  chunks_.push_back(load_(order_[loaded_++ % order_.size()]));
  credit_ += uses * static_cast<double>(item_count(chunks_.back()));
  const auto bytes = static_cast<double>(item_count(chunks_.back()) * largest_item(chunks_.back()) * sizeof(float) *
                                         chunks_.back().size());
  if (chunks_.size() > 1 && bytes * static_cast<double>(chunks_.size()) > room_) chunks_.pop_front();
  ends_.clear();
  for (const Batch& chunk : chunks_) ends_.push_back((ends_.empty() ? 0 : ends_.back()) + item_count(chunk));
  return true;
}

void Examples::prepare(std::size_t count) {
  // A patch uses only its share of a picture.
  const double share =
      chunks_.empty() || variation.patch.size() == 1
          ? 1
          : static_cast<double>(variation.patch.size()) / static_cast<double>(largest_item(chunks_[0]));
  credit_ -= share * static_cast<double>(count);
  while ((credit_ < 0 || loaded_ < first_chunks) && load_next()) continue;
}

Batch Examples::draw(const Random& random, std::size_t first, std::size_t count) const {
  Batch batch;
  Extent picture{1, 1};
  for (const auto& [name, tensor] : chunks_[0]) {
    const Layout& layout = tensor.layout();
    if (layout.extent.size() > 1) picture = layout.extent;
    batch[name] = Tensor({count, layout.extent.size() > 1 ? variation.patch : layout.extent, layout.channels});
  }
  for (std::size_t i = 0; i < count; ++i) {
    Random own = random.child(first + i);
    const std::size_t item = pick_below(own, ends_.back());
    const auto chunk = static_cast<std::size_t>(std::ranges::upper_bound(ends_, item) - ends_.begin());
    const Walk walk(picture, variation, own);
    for (const auto& [name, tensor] : chunks_[chunk]) {
      const std::span<const float> source = tensor.item(item - (chunk > 0 ? ends_[chunk - 1] : 0));
      if (tensor.layout().extent.size() == 1) std::ranges::copy(source, batch[name].item(i).begin());
      if (tensor.layout().extent.size() > 1) walk.copy(source.data(), variation.patch, batch[name].item(i).data());
    }
  }
  return batch;
}

Batch Examples::sample(std::size_t values) {
  prepare(0);
  std::vector<Batch> parts;
  for (std::size_t taken = 0;
       taken < values && (parts.size() < chunks_.size() || (loaded_ == chunks_.size() && load_next()));) {
    if (parts.size() == chunks_.size()) break;
    parts.push_back(chunks_[parts.size()]);
    taken += item_count(parts.back()) * largest_item(parts.back());
  }
  return concatenate(parts);
}

Batch concatenate(std::span<const Batch> parts) {
  std::size_t items = 0;
  for (const Batch& part : parts) items += item_count(part);
  Batch whole;
  for (const auto& [name, tensor] : parts[0]) {
    whole[name] = Tensor({items, tensor.layout().extent, tensor.layout().channels});
    float* out = whole[name].data();
    for (const Batch& part : parts) out = std::ranges::copy(part.at(name).values(), out).out;
  }
  return whole;
}

}  // namespace backsolve::nn
