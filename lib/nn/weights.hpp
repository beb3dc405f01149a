#pragma once

#include <backsolve/core/dataset.hpp>
#include <backsolve/nn/tensor.hpp>

namespace backsolve::nn {

/// A network's numbers, in named blocks. A network is a function that asks a `Pass` for them, and its first run makes
/// them.
struct Weights {
  struct Block {
    Tensor values;
    double pace = 0;  ///< The length of a step, in units of the learning rate. Zero for what is not learned.
  };
  std::map<std::string, Block> blocks;

  [[nodiscard]] std::size_t learned_count() const;
  /// With learned values of its own.
  [[nodiscard]] Weights copy() const;

  void store(Dataset& file) const;
  static Weights read(const Dataset& file);
};

/// One thread's access to the weights, and its work space. The weights must outlive it.
class Pass {
 public:
  /// For applying a network.
  explicit Pass(const Weights& weights) : weights_(weights) {}
  /// For the first run, which adds the blocks that are missing.
  Pass(Weights& weights, std::uint64_t seed) : weights_(weights), growing_(&weights), seed_(seed) {}
  Pass(const Pass&) = delete;
  Pass& operator=(const Pass&) = delete;

  /// Whether results learn. Call it again whenever the weights have changed.
  void begin(bool learns);
  /// The sums of the slopes so far, by block.
  [[nodiscard]] const Batch& gradient() const { return gradient_; }

  /// `make()` gives the starting values. A stored block of another layout is an error.
  Tensor weight(const std::string& name, Layout layout, double pace, const std::function<Tensor()>& make);
  Tensor filled(const std::string& name, Layout layout, double pace, double value);
  /// Normal values for starting, from the name's own stream.
  [[nodiscard]] Tensor random(const std::string& name, Layout layout, double spread) const;
  /// A block that is not learned, and whose layout only `make` knows.
  Tensor fixed(const std::string& name, const std::function<Tensor()>& make);
  /// x over the root mean square that it had in the first run.
  Tensor standardised(const std::string& name, const Tensor& x);

  /// What follows from the weights alone is computed once after each `begin`.
  Tensor derived(const std::string& name, const std::function<Tensor()>& make);

  /// What `make()` points to, kept for the life of the pass: an operator, say.
  template <class Make>
  auto& kept(const std::string& name, const Make& make) {
    std::shared_ptr<const void>& slot = kept_[name];
    if (!slot) slot = make();
    return *static_cast<const typename decltype(make())::element_type*>(slot.get());
  }

 private:
  const Weights& weights_;
  Weights* growing_ = nullptr;
  std::uint64_t seed_ = 0;
  bool learns_ = false;
  Tape tape_;
  Batch gradient_;
  Batch derived_;
  std::map<std::string, std::shared_ptr<const void>> kept_;
};

}  // namespace backsolve::nn
