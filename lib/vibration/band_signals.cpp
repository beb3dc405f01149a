#include <backsolve/numeric/vector_math.hpp>
#include <backsolve/vibration/band_signals.hpp>

#include <bit>
#include <numeric>

namespace backsolve::vibration {

BandSignals::BandSignals(const Signal& signal, std::size_t padding, std::size_t fading)
    : count_(signal.size()), rate_(signal.rate) {
  // Four to eight times a power of two, so that it can be halved again and again.
  const std::size_t size = round_up(count_ + padding, std::max<std::size_t>(1, std::bit_floor(count_ + padding) / 4));
  require_memory((24 + 20 * static_cast<double>(thread_count())) * static_cast<double>(size),
                 "the transform of the whole signal; pick a part with --time");
  const std::vector<double> values = signal.samples.numbers();
  const double mean = std::reduce(values.begin(), values.end()) / static_cast<double>(count_);
  const auto [low, high] = std::ranges::minmax(values);
  if (high > low) unit_ = high - low;
  Buffer<std::complex<float>> padded(size);
  std::ranges::transform(values, padded.begin(),
                         [&](double value) { return static_cast<float>((value - mean) / unit_); });
  for (std::size_t i = 0; i < fading; ++i) {
    const auto share =
        static_cast<float>(square(std::sin(pi / 2 * (static_cast<double>(i) + 0.5) / static_cast<double>(fading))));
    padded[i] *= share;
    padded[count_ - 1 - i] *= share;
  }
  spectrum_.resize(size);
  transform(size).forward(padded.data(), spectrum_.data());
}

const numeric::ComplexFft<float>& BandSignals::transform(std::size_t size) const {
  const std::scoped_lock guard(lock_);
  return transforms_.try_emplace(size, size).first->second;
}

std::size_t BandSignals::largest_step(double width, double oversampling) const {
  std::size_t step = 1;
  while (spectrum_.size() % (8 * step) == 0 && rate_ / static_cast<double>(2 * step) >= oversampling * width) step *= 2;
  return step;
}

Buffer<float> BandSignals::powers(Interval band, const std::function<float(double)>& gain, std::size_t step) const {
  const std::size_t size = spectrum_.size();
  const double spacing = rate_ / static_cast<double>(size);
  const auto first = static_cast<std::size_t>(std::max(1.0, std::ceil(band.low / spacing)));
  const std::size_t end = std::min({size / 2, static_cast<std::size_t>(band.high / spacing) + 1, first + size / step});
  // Moving the band down to zero changes only the phase.
  thread_local Buffer<std::complex<float>> moved;
  thread_local Buffer<std::complex<float>> wave;
  moved.assign(size / step, 0);
  wave.resize(moved.size());
  for (std::size_t k = first; k < end; ++k)
    moved[k - first] = spectrum_[k] * (gain(static_cast<double>(k) * spacing) * 2 / static_cast<float>(size));
  transform(moved.size()).backward(moved.data(), wave.data());
  Buffer<float> result(ceil_div(count_, step));
  numeric::for_each_element(result.size(), [in = reinterpret_cast<const float*>(wave.data()), out = result.data()](
                                               std::size_t i) { out[i] = square(in[2 * i]) + square(in[2 * i + 1]); });
  return result;
}

}  // namespace backsolve::vibration
