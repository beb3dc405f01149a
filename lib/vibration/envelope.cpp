#include <backsolve/core/error.hpp>
#include <backsolve/core/parallel.hpp>
#include <backsolve/core/take.hpp>
#include <backsolve/vibration/band_signals.hpp>
#include <backsolve/vibration/envelope.hpp>

#include <bit>
#include <numeric>

namespace backsolve::vibration {
namespace {

/// The band is chosen on at most so many samples.
constexpr std::size_t most_surveyed = 1U << 20U;
constexpr double longest_block = 16;  // seconds

/// The part of a signal that its ends do not disturb, and its bands.
class Demodulator {
 public:
  Demodulator(const Signal& signal, double narrowest, double highest_line)
      : rate_(signal.rate),
        highest_line_(highest_line),
        coarsest_(
            std::bit_floor(static_cast<std::size_t>(std::max(1.0, rate_ / std::max(narrowest, 2.5 * highest_line))))),
        skipped_(round_up(static_cast<std::size_t>(16 * rate_ / narrowest), coarsest_)),
        length_(usable_length(signal)),
        bands_(signal, skipped_, skipped_ / 2) {}

  /// The median over four stretches, so that one knock does not count, less what chance would give.
  [[nodiscard]] double kurtosis(Interval band) const {
    const std::vector<double> powers = inner_powers(band, step_for(band, 2));
    std::vector<double> parts;
    for (std::size_t k = 0; k < 4; ++k) {
      const std::span<const double> part = std::span(powers).subspan(k * (powers.size() / 4), powers.size() / 4);
      const double mean = std::reduce(part.begin(), part.end()) / static_cast<double>(part.size());
      const double mean_square =
          std::inner_product(part.begin(), part.end(), part.begin(), 0.0) / static_cast<double>(part.size());
      parts.push_back(mean > 1e-12 ? mean_square / square(mean) - 2 : -2);  // fainter bands are rounding errors
    }
    return quantile(parts, 0.5) - 4 / std::sqrt(band.width() * static_cast<double>(length_) / rate_);
  }

  [[nodiscard]] Envelope envelope(Interval band, const Options& options) const {
    const std::size_t step = step_for(band, 4);
    std::vector<double> sizes = inner_powers(band, step);
    for (double& value : sizes) value = bands_.unit() * std::sqrt(value);
    const std::size_t block =
        options.block ? round_up(*options.block, coarsest_)
                      : std::min(length_, round_up(static_cast<std::size_t>(longest_block * rate_), 8 * coarsest_));
    if (block > length_)
      fail("--block is more than the {} that are left once the filter has settled", counted(length_, "sample"));
    const Signal envelope{Variable::of("envelope", {"time"}, Array::of(sizes)), rate_ / static_cast<double>(step), 0,
                          ""};
    Spectrum spectrum = amplitudes(
        envelope, {block / step, options.overlap.value_or(0.5), options.taper.value_or(numeric::Taper::hann)},
        numeric::fast_fft_size(2 * block / coarsest_) * (coarsest_ / step));
    spectrum.values.resize(
        std::min(spectrum.values.size(), static_cast<std::size_t>(highest_line_ / spectrum.spacing) + 1));
    return {spectrum, std::reduce(sizes.begin(), sizes.end()) / static_cast<double>(sizes.size()), band, 0};
  }

 private:
  [[nodiscard]] std::size_t usable_length(const Signal& signal) const {
    if (signal.size() < 4 * skipped_)
      fail("it has {}, and the envelope of this band needs {}", counted(signal.size(), "sample"), 4 * skipped_);
    return (signal.size() - 2 * skipped_) / coarsest_ * coarsest_;
  }

  [[nodiscard]] std::size_t step_for(Interval band, double oversampling) const {
    return std::min(coarsest_, bands_.largest_step(band.width(), oversampling));
  }

  /// The band's edges are half cosines over a tenth of it, whose ringing dies quickly.
  [[nodiscard]] std::vector<double> inner_powers(Interval band, std::size_t step) const {
    const auto gain = [=](double frequency) {
      const double inside = std::min(frequency - band.low, band.high - frequency) / (0.1 * band.width());
      return inside >= 1 ? 1.0F : static_cast<float>(square(std::sin(pi / 2 * inside)));
    };
    const Buffer<float> powers = bands_.powers(band, gain, step);
    return {&powers[skipped_ / step], &powers[skipped_ / step] + length_ / step};
  }

  double rate_;
  double highest_line_;
  std::size_t coarsest_;  // the steps of all bands divide it, so that their spectra have the same lines
  std::size_t skipped_;
  std::size_t length_;
  BandSignals bands_;
};

/// The strongest line over the floor, above the slow changes of level.
double clearness(const Spectrum& spectrum) {
  const auto first =
      std::min(spectrum.values.size() - 1, static_cast<std::size_t>(8 * spectrum.resolution / spectrum.spacing));
  const auto peak =
      std::max_element(spectrum.values.begin() + static_cast<std::ptrdiff_t>(first), spectrum.values.end());
  const double frequency = static_cast<double>(peak - spectrum.values.begin()) * spectrum.spacing;
  return *peak / floor_near(spectrum, frequency, std::max(0.2 * frequency, 30 * spectrum.resolution));
}

Interval choose_band(const Demodulator& demodulator, double nyquist, double narrowest) {
  struct Candidate {
    Interval band;
    std::size_t parts;
    double kurtosis = 0;
    double clearness = 0;
  };
  std::vector<Candidate> candidates;
  for (const std::size_t parts : {1, 2, 3, 4, 6, 8, 12, 16, 24}) {
    const double width = nyquist / static_cast<double>(parts);
    for (std::size_t k = 0; k + 1 < 2 * parts && (parts == 1 || width >= 0.999 * narrowest); ++k)
      candidates.push_back({{static_cast<double>(k) * width / 2, static_cast<double>(k + 2) * width / 2}, parts});
  }
  parallel_tasks(candidates.size(),
                 [&](std::size_t k) { candidates[k].kurtosis = demodulator.kurtosis(candidates[k].band); });
  std::ranges::stable_sort(candidates, std::greater(), &Candidate::kurtosis);
  std::vector<Candidate> finalists{candidates[0]};
  for (const Candidate& candidate : candidates) {
    if (candidate.kurtosis > std::max(0.0, 0.25 * candidates[0].kurtosis) &&
        std::ranges::count(finalists, candidate.parts, &Candidate::parts) == 0)
      finalists.push_back(candidate);
  }
  parallel_tasks(finalists.size(), [&](std::size_t k) {
    finalists[k].clearness = clearness(demodulator.envelope(finalists[k].band, {}).spectrum);
  });
  return std::ranges::max(finalists, {}, &Candidate::clearness).band;
}

}  // namespace

double floor_near(const Spectrum& spectrum, double frequency, double reach) {
  const auto line = [&](double at) {
    return spectrum.values.begin() + static_cast<std::ptrdiff_t>(std::clamp(
                                         at / spectrum.spacing, 0.0, static_cast<double>(spectrum.values.size() - 1)));
  };
  return quantile({line(frequency - reach), line(frequency + reach) + 1}, 0.5) + std::numeric_limits<double>::min();
}

Envelope envelope_of(const Signal& signal, const Options& options, Report& report) {
  const double nyquist = signal.rate / 2;
  double fastest = 0;
  for (const auto& [name, order] : options.machine.faults) fastest = std::max(fastest, order * *options.machine.shaft);
  const double asked = options.frequencies && std::isfinite(options.frequencies->high) ? options.frequencies->high
                                                                                       : std::min(1000.0, nyquist / 4);
  const double highest_line = std::min(nyquist, std::max(asked, 3.5 * fastest));
  const double narrowest = options.band
                               ? options.band->width()
                               : std::min(nyquist, std::max({nyquist / 24, std::min(nyquist / 4, 750.0), 5 * fastest}));

  const Demodulator whole(signal, narrowest, highest_line);
  Interval band = options.band.value_or(Interval{});
  if (!options.band && signal.size() <= most_surveyed) band = choose_band(whole, nyquist, narrowest);
  if (!options.band && signal.size() > most_surveyed) {
    Signal middle = signal;
    middle.samples = take_evenly(signal.samples, 0, (signal.size() - most_surveyed) / 2, most_surveyed);
    band = choose_band({middle, narrowest, highest_line}, nyquist, narrowest);
  }
  Envelope envelope = whole.envelope(band, options);
  envelope.kurtosis = whole.kurtosis(band);
  report.note("envelope of {:.5g} to {:.5g} Hz, whose kurtosis is {:.3g} above that of noise", band.low, band.high,
              envelope.kurtosis);
  return envelope;
}

}  // namespace backsolve::vibration
