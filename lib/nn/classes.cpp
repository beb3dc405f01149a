#include <backsolve/nn/dual.hpp>
#include <backsolve/nn/layers.hpp>
#include <backsolve/numeric/elementary.hpp>
#include <backsolve/numeric/vector_math.hpp>

#include <algorithm>
#include <numeric>

namespace backsolve::nn {

Tensor softmax(const Tensor& logits) {
  Tensor chances(logits.layout());
  const std::size_t classes = logits.layout().channels;
  const float* in = logits.data();
  float* out = chances.data();
  numeric::for_each_element(logits.layout().pixels(), [=](std::size_t pixel) {
    const float* own = in + pixel * classes;
    float top = own[0];
    for (std::size_t c = 1; c < classes; ++c) top = dual::larger(top, own[c]);
    for (std::size_t c = 0; c < classes; ++c) out[pixel * classes + c] = own[c] - top;
  });
  numeric::for_each_element(logits.size(), [=](std::size_t i) { out[i] = dual::exp(out[i]); });
  numeric::for_each_element(logits.layout().pixels(), [=](std::size_t pixel) {
    float* own = out + pixel * classes;
    const float share = 1 / std::accumulate(own, own + classes, 0.0F);
    for (std::size_t c = 0; c < classes; ++c) own[c] *= share;
  });
  return chances;
}

Tensor cross_entropy(const Tensor& logits, const Tensor& classes) {
  const Tensor chances = softmax(logits);
  const std::size_t count = logits.layout().channels;
  const auto right = [=](std::size_t pixel) { return pixel * count + static_cast<std::size_t>(classes.data()[pixel]); };
  Tensor losses(classes.layout());
  float* out = losses.data();
  for (std::size_t pixel = 0; pixel < losses.size(); ++pixel) out[pixel] = chances.data()[right(pixel)];
  numeric::for_each_element(losses.size(),
                            [=](std::size_t i) { out[i] = static_cast<float>(-numeric::logarithm(out[i])); });
  losses.record({&logits, 1}, 100 * static_cast<double>(logits.size()), [=](const Tensor& slopes) {
    float* sums = logits.slopes().data();
    for (std::size_t pixel = 0; pixel < slopes.size(); ++pixel) {
      const float slope = slopes.data()[pixel];
      for (std::size_t c = pixel * count; c < (pixel + 1) * count; ++c) sums[c] += slope * chances.data()[c];
      sums[right(pixel)] -= slope;
    }
  });
  return losses;
}

}  // namespace backsolve::nn
