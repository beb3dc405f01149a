#include <backsolve/core/error.hpp>
#include <backsolve/core/memory.hpp>
#include <backsolve/core/take.hpp>
#include <backsolve/numeric/bands.hpp>
#include <backsolve/numeric/fft.hpp>
#include <backsolve/numeric/vector_math.hpp>
#include <backsolve/vibration/spectra.hpp>

#include <bit>
#include <numeric>

namespace backsolve::vibration {
namespace {

using numeric::WelchOptions;
using Complex = std::complex<double>;

std::size_t affordable(std::size_t length) {
  require_memory((24 + 48 * static_cast<double>(thread_count())) * static_cast<double>(length), "so long a block");
  return length;
}

/// Transforms blocks in pairs, as the parts of one complex signal.
class Periodograms {
 public:
  Periodograms(const Signal& signal, const WelchOptions& welch, std::size_t length)
      : signal_(signal),
        welch_(welch),
        blocks_(welch.block_count(signal.size())),
        length_(affordable(std::max(length, welch.block))),
        window_(numeric::window(welch.taper, welch.block, true)),
        fft_(length_) {}

  [[nodiscard]] std::size_t blocks() const { return blocks_; }
  [[nodiscard]] std::size_t lines() const { return length_ / 2 + 1; }
  [[nodiscard]] double density_scale() const { return 1 / (signal_.rate * numeric::dot(window_, window_)); }
  [[nodiscard]] double tone_scale() const { return 1 / square(std::reduce(window_.begin(), window_.end())); }

  /// Adds each block's one-sided |X|², times `scale`, to the row that `row(block, thread)` names.
  void add(std::size_t first, std::size_t count, double scale,
           const std::function<double*(std::size_t, std::size_t)>& row) const {
    const std::size_t hop = welch_.hop();
    const std::size_t batch = round_up(ceil_div(slab_bytes / sizeof(double), hop), 2 * thread_count());
    for (std::size_t done = 0; done < count; done += batch) {
      const std::size_t taken = std::min(batch, count - done);
      const Array samples =
          signal_.samples.read((first + done) * hop, (taken - 1) * hop + welch_.block).as(Type::float64);
      parallel_ranges(taken, 2, [&, all = samples.values<double>().data()](Range range) {
        Buffer<Complex> both(length_);
        Buffer<Complex> spectrum(length_ + 1);
        for (std::size_t b = range.begin; b < range.end; b += 2) {
          const bool is_pair = b + 1 < range.end;
          transform(all + b * hop, all + (is_pair ? b + 1 : b) * hop, both, spectrum);
          add_powers(spectrum, 1, scale, row(first + done + b, range.part));
          if (is_pair) add_powers(spectrum, -1, scale, row(first + done + b + 1, range.part));
        }
      });
    }
  }

  [[nodiscard]] Spectrum mean(double scale) const {
    std::vector<std::vector<double>> sums(thread_count(), std::vector<double>(lines()));
    add(0, blocks_, scale / static_cast<double>(blocks_),
        [&](std::size_t /*block*/, std::size_t thread) { return sums[thread].data(); });
    for (std::size_t part = 1; part < sums.size(); ++part) numeric::add_scaled<double>(1, sums[part], sums[0]);
    return {signal_.rate / static_cast<double>(length_), signal_.rate / static_cast<double>(welch_.block), sums[0]};
  }

 private:
  void transform(const double* first, const double* second, Buffer<Complex>& both, Buffer<Complex>& spectrum) const {
    with_widest_vectors(
        [&, count = window_.size(), window = window_.data(), out = reinterpret_cast<double*>(both.data())](auto width) {
          const auto mean = [&](const double* values) {
            Pack<double, decltype(width)> sums = {};
            constexpr std::size_t lanes = sizeof(sums) / sizeof(double);
            std::size_t i = 0;
            for (auto part = sums; i + lanes <= count; i += lanes, sums += part) load(part, values + i);
            double sum = std::accumulate(values + i, values + count, 0.0);
            for (std::size_t k = 0; k < lanes; ++k) sum += sums[k];
            return sum / static_cast<double>(count);
          };
          const std::array means{mean(first), mean(second)};
          for (std::size_t i = 0, end = count; i < end; ++i) {
            out[2 * i] = (first[i] - means[0]) * window[i];
            out[2 * i + 1] = (second[i] - means[1]) * window[i];
          }
        });
    fft_.forward(both.data(), spectrum.data());
    spectrum[length_] = spectrum[0];
  }

  /// 2X is Z(k) + conj Z(−k) for the first block, and their difference over i for the second.
  void add_powers(const Buffer<Complex>& spectrum, double sign, double scale, double* sums) const {
    const auto power = [=, size = length_, z = reinterpret_cast<const double*>(spectrum.data())](std::size_t k) {
      return scale / 4 *
             (square(z[2 * k] + sign * z[2 * (size - k)]) + square(z[2 * k + 1] - sign * z[2 * (size - k) + 1]));
    };
    with_widest_vectors([=, end = (length_ + 1) / 2](auto /*width*/) {
#pragma GCC ivdep
      for (std::size_t k = 1; k < end; ++k) sums[k] += 2 * power(k);
    });
    sums[0] += power(0);
    if (length_ % 2 == 0) sums[length_ / 2] += power(length_ / 2);
  }

  Signal signal_;
  WelchOptions welch_;
  std::size_t blocks_;
  std::size_t length_;
  std::vector<double> window_;
  numeric::ComplexFft<double> fft_;
};

Indices lines_within(const std::vector<double>& frequencies, const std::optional<Interval>& range) {
  const Interval wanted = range.value_or(Interval{});
  Indices lines;
  for (std::size_t k = 0; k < frequencies.size(); ++k) {
    if (frequencies[k] >= wanted.low * (1 - 1e-9) && frequencies[k] <= wanted.high * (1 + 1e-9)) lines.push_back(k);
  }
  if (lines.empty()) fail("--freq holds none of its lines, which are {:.4g} Hz apart", frequencies[1]);
  return lines;
}

void describe_blocks(const Signal& signal, const WelchOptions& welch, Report& report) {
  report.note("{} of {} samples at {:.6g} Hz, {} window; lines {:.4g} Hz apart",
              counted(welch.block_count(signal.size()), "block"), welch.block, signal.rate,
              choice_name(welch.taper, numeric::taper_names), signal.rate / static_cast<double>(welch.block));
}

std::string density_units(const Signal& signal) { return signal.units.empty() ? "" : signal.square_units() + "/Hz"; }

Spectrum weighted_density(const Signal& signal, const Options& options, Report& report) {
  const WelchOptions welch = welch_for(signal, options, numeric::Taper::hann);
  describe_blocks(signal, welch, report);
  Spectrum spectrum = density(signal, welch);
  for (std::size_t k = 0; k < spectrum.values.size() && options.is_a_weighted; ++k)
    spectrum.values[k] *= numeric::a_weighting(static_cast<double>(k) * spectrum.spacing);
  return spectrum;
}

/// Powers are drawn in decibels.
Dataset marked_as_power(Dataset result, const Options& options) {
  Attributes& attributes = result.find("spectrum")->attributes;
  attributes["quantity"] = "spectral_power";
  if (options.is_a_weighted) attributes["weighting"] = "A";
  return result;
}

}  // namespace

std::vector<double> Spectrum::frequencies() const {
  std::vector<double> all(values.size());
  for (std::size_t k = 0; k < all.size(); ++k) all[k] = static_cast<double>(k) * spacing;
  return all;
}

Dataset Spectrum::dataset(const std::optional<Interval>& range, const std::string& units) const {
  const std::vector<double> all = frequencies();
  const Indices lines = lines_within(all, range);
  Dataset result;
  result.put(Variable::coordinate("frequency", Array::of(all).take(0, lines).numbers(), "Hz"));
  result.put_main(Variable::of("spectrum", {"frequency"}, Array::of(values).take(0, lines), units));
  return result;
}

WelchOptions welch_for(const Signal& signal, const Options& options, numeric::Taper usual) {
  const std::size_t fine = std::bit_ceil(static_cast<std::size_t>(std::clamp(signal.rate, 256.0, 1048576.0)));
  return {options.block.value_or(std::clamp<std::size_t>(std::bit_floor(2 * signal.size() / 9), 8, fine)),
          options.overlap.value_or(0.5), options.taper.value_or(usual)};
}

Spectrum density(const Signal& signal, const WelchOptions& welch) {
  const Periodograms periodograms(signal, welch, 0);
  return periodograms.mean(periodograms.density_scale());
}

Spectrum amplitudes(const Signal& signal, const WelchOptions& welch, std::size_t length) {
  const Periodograms periodograms(signal, welch, length);
  Spectrum spectrum = periodograms.mean(2 * periodograms.tone_scale());
  spectrum.values.front() /= 2;
  if (std::max(length, welch.block) % 2 == 0) spectrum.values.back() /= 2;
  for (double& value : spectrum.values) value = std::sqrt(value);
  return spectrum;
}

Dataset density_spectrum(const Signal& signal, const Options& options, Report& report) {
  return marked_as_power(weighted_density(signal, options, report).dataset(options.frequencies, density_units(signal)),
                         options);
}

Dataset amplitude_spectrum(const Signal& signal, const Options& options, Report& report) {
  const WelchOptions welch = welch_for(signal, options, numeric::Taper::flat_top);
  describe_blocks(signal, welch, report);
  return amplitudes(signal, welch).dataset(options.frequencies, signal.units);
}

Dataset band_spectrum(const Signal& signal, const Options& options, Report& report) {
  constexpr std::size_t least_lines = 3;  // a window spreads a tone over as many
  const Spectrum lines = weighted_density(signal, options, report);
  std::vector<double> centres;
  std::vector<double> powers;
  for (const numeric::Band& band : numeric::octave_bands(lines.frequencies(), options.per_octave.value_or(3),
                                                         options.frequencies.value_or(Interval{}))) {
    if (band.lines.size() < least_lines && centres.empty()) continue;
    centres.push_back(band.centre);
    // A line stands for the frequencies within half a spacing, and those on a band's edges count in part.
    const double half = std::exp2(0.5 / static_cast<double>(options.per_octave.value_or(3)));
    const Interval edges{band.centre / half / lines.spacing, band.centre * half / lines.spacing};
    double sum = 0;
    for (std::size_t k = band.lines.front() - 1; k < std::min(band.lines.back() + 2, lines.values.size()); ++k) {
      const auto line = static_cast<double>(k);
      sum += lines.values[k] * std::max(0.0, std::min(line + 0.5, edges.high) - std::max(line - 0.5, edges.low));
    }
    powers.push_back(lines.spacing * sum);
  }
  if (centres.empty())
    fail("no band within --freq lies below the Nyquist frequency and has {} lines; raise --block", least_lines);
  report.note("{} from {:.5g} to {:.5g} Hz", counted(centres.size(), "band"), centres.front(), centres.back());
  Dataset result;
  result.put(Variable::coordinate("frequency", centres, "Hz"));
  result.put_main(Variable::of("spectrum", {"frequency"}, Array::of(powers), signal.square_units()));
  return marked_as_power(result, options);
}

Dataset spectrogram(const Signal& signal, const Options& options, Report& report) {
  WelchOptions welch = welch_for(signal, options, numeric::Taper::hann);
  // About as many lines as blocks.
  if (!options.block)
    welch.block =
        std::clamp<std::size_t>(std::bit_ceil(static_cast<std::size_t>(2 * std::sqrt(signal.size()))), 8, 4096);
  describe_blocks(signal, welch, report);
  const auto periodograms = std::make_shared<const Periodograms>(signal, welch, 0);
  const std::vector<double> frequencies =
      Spectrum{signal.rate / static_cast<double>(welch.block), 0, std::vector<double>(periodograms->lines())}
          .frequencies();
  const Indices lines = lines_within(frequencies, options.frequencies);
  std::vector<double> times(periodograms->blocks());
  for (std::size_t b = 0; b < times.size(); ++b)
    times[b] =
        signal.start + (static_cast<double>(b * welch.hop()) + static_cast<double>(welch.block) / 2) / signal.rate;
  const auto read = [=](std::size_t first, std::size_t count) {
    const Array all(Type::float64, {count, periodograms->lines()});
    const std::span<double> values = all.values<double>();
    std::ranges::fill(values, 0);
    periodograms->add(first, count, periodograms->density_scale(), [&](std::size_t block, std::size_t /*thread*/) {
      return &values[(block - first) * periodograms->lines()];
    });
    return all;
  };
  Variable powers{"spectrum", {"time", "frequency"}, {times.size(), frequencies.size()}, Type::float64, {}, read};
  powers.attributes.set_text("units", density_units(signal));
  Dataset result;
  result.put(Variable::coordinate("time", times, "s"));
  result.put(Variable::coordinate("frequency", Array::of(frequencies).take(0, lines).numbers(), "Hz"));
  result.put_main(lines.size() == frequencies.size() ? powers : take(powers, 1, lines));
  return marked_as_power(result, options);
}

}  // namespace backsolve::vibration
