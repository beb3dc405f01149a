#pragma once

#include <backsolve/core/random.hpp>
#include <backsolve/nn/tensor.hpp>

#include <deque>

namespace backsolve::nn {

/// How a picture is varied each time that it is drawn. All tensors of a batch that are pictures have one extent.
struct Variation {
  Extent patch;  ///< At most the pictures' extent.
  bool mirrors = false;
  bool transposes = false;  ///< Needs a square patch.
};

/// A training set of any size. It is loaded a chunk at a time, in a random order and as fast as the training uses it.
/// Where it does not fit into `bytes`, new chunks replace the oldest.
class Examples {
 public:
  using Loader = std::function<Batch(std::size_t chunk)>;
  Examples(std::size_t chunks, Loader load, double bytes, std::uint64_t seed);

  /// Loads what a further batch of this size calls for.
  void prepare(std::size_t count);
  /// Examples number `first` on of a random stream. Any thread may call it.
  [[nodiscard]] Batch draw(const Random& random, std::size_t first, std::size_t count) const;
  /// As many of the loaded ones, as they are, as have about so many values in a tensor.
  [[nodiscard]] Batch sample(std::size_t values);

  Variation variation{{1, 1}};

 private:
  bool load_next();

  Loader load_;
  double room_;
  std::vector<std::size_t> order_;
  std::size_t loaded_ = 0;
  std::deque<Batch> chunks_;
  std::vector<std::size_t> ends_;  // the items up to each chunk's end
  double credit_ = 0;              // the draws that the chunks so far still serve
};

/// The items of batches, one after the other.
Batch concatenate(std::span<const Batch> parts);

}  // namespace backsolve::nn
