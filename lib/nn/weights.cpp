#include <backsolve/core/random.hpp>
#include <backsolve/nn/layers.hpp>
#include <backsolve/nn/weights.hpp>
#include <backsolve/numeric/stored_arrays.hpp>

namespace backsolve::nn {

std::size_t Weights::learned_count() const {
  std::size_t count = 0;
  for (const auto& [name, block] : blocks) count += block.pace > 0 ? block.values.size() : 0;
  return count;
}

Weights Weights::copy() const {
  Weights own = *this;
  for (auto& [name, block] : own.blocks) {
    if (block.pace > 0) block.values = {block.values.layout(), Array::of(block.values.values())};
  }
  return own;
}

void Weights::store(Dataset& file) const {
  Names names;
  std::vector<std::uint64_t> shapes;
  std::vector<float> values;
  for (const auto& [name, block] : blocks) {
    const Layout& layout = block.values.layout();
    names.push_back(name);
    shapes.insert(shapes.end(), {layout.items, layout.extent.rows, layout.extent.columns, layout.channels});
    values.insert(values.end(), block.values.values().begin(), block.values.values().end());
  }
  put_list(file, "block_name", "block", names);
  file.put(Variable::of("block_shape", {"block", "block_axis"}, Array::of(shapes, {names.size(), 4})));
  put_list(file, "network_weight", "weight", values);
}

Weights Weights::read(const Dataset& file) {
  const Names names = get_names(file, "block_name");
  const Matrix shapes = get_matrix(file, "block_shape", std::ssize(names), 4);
  const Variable stored = checked_finite(file.at("network_weight"));
  if (shapes.minCoeff() < 1 || shapes.array().floor().rowwise().prod().sum() != static_cast<double>(stored.size()))
    damaged("block_shape");
  const Tensor values({stored.size()}, stored.read());
  Weights weights;
  for (std::size_t b = 0, first = 0; b < names.size(); ++b) {
    const auto side = [&](Index axis) { return static_cast<std::size_t>(shapes(static_cast<Index>(b), axis)); };
    const Layout layout{side(0), {side(1), side(2)}, side(3)};
    weights.blocks[names[b]] = {values.items(first, layout.size()).reshaped(layout)};
    first += layout.size();
  }
  return weights;
}

void Pass::begin(bool learns) {
  learns_ = learns;
  tape_.clear();
  derived_.clear();
}

Tensor Pass::fixed(const std::string& name, const std::function<Tensor()>& make) {
  if (!weights_.blocks.contains(name)) {
    if (growing_ == nullptr) damaged(name);
    growing_->blocks[name] = {make()};
  }
  return weights_.blocks.at(name).values;
}

Tensor Pass::weight(const std::string& name, Layout layout, double pace, const std::function<Tensor()>& make) {
  Tensor values = fixed(name, [&] { return make().reshaped(layout); });
  if (values.layout() != layout) damaged(name);
  if (growing_ != nullptr) growing_->blocks[name].pace = pace;
  if (!learns_ || pace == 0) return values;
  Tensor& sums = gradient_[name];
  if (sums.empty()) sums = Tensor::filled(layout, 0);
  return values.learning(tape_, sums);
}

Tensor Pass::filled(const std::string& name, Layout layout, double pace, double value) {
  return weight(name, layout, pace, [&] { return Tensor::filled(layout, static_cast<float>(value)); });
}

Tensor Pass::random(const std::string& name, Layout layout, double spread) const {
  std::vector<double> values(layout.size());
  Random(seed_, name).fill_normal(0, values);
  for (double& value : values) value *= spread;
  return {layout, Array::of(values)};
}

Tensor Pass::standardised(const std::string& name, const Tensor& x) {
  return x * weight(name + "_factor", {}, 0, [&] {
           const double power = x.mean_square();
           return number(power > 0 ? 1 / std::sqrt(power) : 1);
         });
}

Tensor Pass::derived(const std::string& name, const std::function<Tensor()>& make) {
  Tensor& slot = derived_[name];
  if (slot.empty()) slot = make();
  return slot;
}

}  // namespace backsolve::nn
