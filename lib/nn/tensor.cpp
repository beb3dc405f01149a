#include <backsolve/nn/tensor.hpp>
#include <backsolve/numeric/vector_math.hpp>

#include <algorithm>
#include <cstring>
#include <deque>
#include <stdexcept>

namespace backsolve::nn {

namespace {

/// The arrays that this thread's tensors have given up, the latest last. A network asks for the same sizes again and
/// again, and the heap would hand large ones back to the system, to be faulted in anew.
class Spares {
 public:
  Array take(std::size_t size) {
    const auto found = std::ranges::find(arrays_.rbegin(), arrays_.rend(), size, &Array::size);
    if (found == arrays_.rend()) return {Type::float32, {size}};
    Array array = std::move(*found);
    arrays_.erase(std::next(found).base());
    values_ -= size;
    return array;
  }

  void give(Array array) {
    values_ += array.size();
    arrays_.push_back(std::move(array));
    for (; values_ > most_values || arrays_.size() > most_arrays; arrays_.pop_front())
      values_ -= arrays_.front().size();
  }

  static constexpr std::size_t least_values = 8192;

 private:
  static constexpr std::size_t most_values = 1U << 25U;
  static constexpr std::size_t most_arrays = 512;
  std::deque<Array> arrays_;
  std::size_t values_ = 0;
};

thread_local Spares spares;

}  // namespace

Tensor::Tensor(Layout layout) : layout_(layout) {
  const auto give_back = [](Array* array) {
    spares.give(std::move(*array));
    delete array;
  };
  owner_ = size() < Spares::least_values ? std::make_shared<Array>(Type::float32, Shape{size()})
                                         : std::shared_ptr<Array>(new Array(spares.take(size())), give_back);
  data_ = static_cast<float*>(owner_->data());
}

struct Tensor::Slopes {
  Tape* tape;
  std::size_t size;
  Tensor values;  // made on first use
};

Tensor::Tensor(Layout layout, const Array& values)
    : layout_(layout),
      owner_(std::make_shared<Array>(values.as(Type::float32))),
      data_(static_cast<float*>(owner_->data())) {
  if (values.size() != layout.size()) throw std::logic_error("values of another size than their layout");
}

Tensor Tensor::filled(Layout layout, float value) {
  Tensor tensor(layout);
  if (value == 0) std::memset(tensor.data(), 0, tensor.size() * sizeof(float));
  if (value != 0) std::ranges::fill(tensor.values(), value);
  return tensor;
}

double Tensor::mean_square() const { return numeric::dot(values(), values()) / static_cast<double>(size()); }

Tensor Tensor::items(std::size_t first, std::size_t count) const {
  Tensor view = *this;
  view.layout_.items = count;
  view.data_ += first * layout_.item_size();
  view.offset_ += first * layout_.item_size();
  return view;
}

Tensor Tensor::reshaped(Layout layout) const {
  if (layout.size() != size()) throw std::logic_error("a tensor reshaped to another size");
  Tensor view = *this;
  view.layout_ = layout;
  return view;
}

Tensor Tensor::detached() const {
  Tensor view = *this;
  view.slopes_.reset();
  view.offset_ = 0;
  return view;
}

Tensor Tensor::learning(Tape& tape, const Tensor& sums) const {
  Tensor view = detached();
  view.slopes_ = std::make_shared<Slopes>(Slopes{&tape, size(), sums});
  return view;
}

Tensor Tensor::slopes() const {
  if (slopes_->values.empty()) slopes_->values = filled({slopes_->size}, 0);
  Tensor view = slopes_->values;
  view.layout_ = layout_;
  view.data_ += offset_;
  return view;
}

void Tensor::record(std::span<const Tensor> inputs, double operations, std::function<void(const Tensor&)> backward) {
  constexpr double overhead = 4e4;
  const auto learner = std::ranges::find_if(inputs, &Tensor::learns);
  operations_done() += (operations + overhead) * (learner == inputs.end() ? 1 : 3);
  if (learner == inputs.end()) return;
  *this = learning(*learner->slopes_->tape, {});
  slopes_->tape->emplace_back([slopes = slopes_, layout = layout_, step = std::move(backward)] {
    if (!slopes->values.empty()) step(slopes->values.reshaped(layout));
    slopes->values = {};
  });
}

void Tensor::backpropagate() const {
  if (!learns()) return;
  std::ranges::fill(slopes().values(), 1);
  for (Tape& tape = *slopes_->tape; !tape.empty(); tape.pop_back()) tape.back()();
}

Batch items_of(const Batch& batch, std::size_t first, std::size_t count) {
  Batch part;
  for (const auto& [name, tensor] : batch) part[name] = tensor.items(first, count);
  return part;
}

double& operations_done() {
  thread_local double operations = 0;
  return operations;
}

}  // namespace backsolve::nn
