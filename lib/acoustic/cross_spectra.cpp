#include <backsolve/acoustic/block_transform.hpp>
#include <backsolve/acoustic/cross_spectra.hpp>
#include <backsolve/core/error.hpp>
#include <backsolve/numeric/gram.hpp>

namespace backsolve::acoustic {

using Complex = BlockTransform::Complex;

Array cross_spectra(const Variable& recording, const numeric::WelchOptions& options, const Indices& lines,
                    ChannelHealth* health, const Report& report) {
  const std::size_t channels = recording.shape[1];
  const std::size_t blocks = options.block_count(recording.rows());
  const std::size_t hop = options.hop();
  const BlockTransform transform(options, channels, lines);
  Array matrices(Type::complex64, {lines.size(), channels, channels});
  const auto sums = matrices.values<Complex>();
  std::ranges::fill(sums, 0);
  const std::size_t batch = std::clamp<std::size_t>(recording.slab_rows() / hop, 2, 256);
  const std::size_t block_stride = round_up(channels, numeric::gram_padding);
  const std::size_t line_stride = batch * block_stride + numeric::square_side;
  const Array spectra(Type::complex64, {lines.size(), line_stride});
  std::ranges::fill(spectra.values<Complex>(), 0);
  const auto read_batch = [&](std::size_t first) {
    const std::size_t count = std::min(batch, blocks - first);
    return recording.read(first * hop, (count - 1) * hop + options.block).as(Type::float32);
  };

  Array samples = read_batch(0);
  for (std::size_t first = 0; first < blocks; first += batch) {
    const std::size_t count = std::min(batch, blocks - first);
    Array following;
    parallel_tasks(count + 1, [&](std::size_t task) {
      if (task == 0 && first + batch < blocks) following = read_batch(first + batch);
      if (task == 0) return;
      if (health != nullptr)
        health->add(samples.values<float>().data() + (task - 1) * hop * channels,
                    first + task == blocks ? options.block : hop);
      transform.run(samples.values<float>().data() + (task - 1) * hop * channels,
                    spectra.values<Complex>().data() + (task - 1) * block_stride, line_stride);
    });
    parallel_tasks(lines.size(), [&](std::size_t l) {
      numeric::add_gram(spectra.values<Complex>().data() + l * line_stride, count, channels,
                        static_cast<float>(transform.power_scale(l) / static_cast<double>(blocks)),
                        &sums[l * channels * channels]);
    });
    // A bad sample spoils every line of its channel, so the first line tells when to look for one.
    for (std::size_t m = 0; m < channels; ++m) {
      if (std::isfinite(sums[m * channels + m].real())) continue;
      require_finite(recording, first * hop, samples);
      fail("the samples are too large for single precision");
    }
    samples = following;
    report.progress(first + count, blocks + 1);
  }
  const std::size_t used = (blocks - 1) * hop + options.block;
  require_finite(recording, used, recording.read(used, recording.rows() - used));
  return matrices;
}

}  // namespace backsolve::acoustic
