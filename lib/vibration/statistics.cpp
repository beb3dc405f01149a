#include <backsolve/core/error.hpp>
#include <backsolve/vibration/spectra.hpp>
#include <backsolve/vibration/statistics.hpp>

#include <numeric>

namespace backsolve::vibration {
namespace {

constexpr Interval severity_band{10, 1000};

struct Motion {
  const char* spellings;
  double millimetres;
  int derivatives;
};
constexpr std::array motions{Motion{" g ", 9806.65, 2},
                             Motion{" m/s^2 m/s2 m/s² m/s/s ", 1000, 2},
                             Motion{" mm/s^2 mm/s2 mm/s² ", 1, 2},
                             Motion{" m/s ", 1000, 1},
                             Motion{" mm/s ", 1, 1},
                             Motion{" in/s ips ", 25.4, 1},
                             Motion{" m ", 1000, 0},
                             Motion{" mm ", 1, 0},
                             Motion{" um µm ", 0.001, 0}};

std::optional<double> severity(const Signal& signal, const Options& options, Report& report) {
  const auto motion = std::ranges::find_if(motions, [&](const Motion& each) {
    return std::string_view(each.spellings).find(" " + lower_case(signal.units) + " ") != std::string::npos;
  });
  if (motion == motions.end()) {
    report.note("the velocity needs --units g, m/s^2, mm/s or the like");
    return std::nullopt;
  }
  const Spectrum spectrum = density(signal, welch_for(signal, options, numeric::Taper::hann));
  if (spectrum.spacing > severity_band.low / 2)
    report.doubt("the lines are too far apart to tell the velocity from 10 Hz on; it takes a few seconds of signal");
  if (signal.rate < 2 * severity_band.high)
    report.doubt("the velocity stops at the Nyquist frequency, short of 1000 Hz, and may read low");
  double sum = 0;
  for (std::size_t k = 1; k < spectrum.values.size(); ++k) {
    const double frequency = static_cast<double>(k) * spectrum.spacing;
    if (frequency >= severity_band.low && frequency <= severity_band.high)
      sum += spectrum.values[k] * std::pow(2 * pi * frequency, 2 - 2 * motion->derivatives);
  }
  return motion->millimetres * std::sqrt(sum * spectrum.spacing);
}

}  // namespace

Dataset statistics(const Signal& signal, const Options& options, Report& report) {
  const auto count = static_cast<double>(signal.size());
  double mean = 0;
  signal.samples.for_each_slab([&](std::size_t /*first*/, const Array& slab) {
    const std::vector<double> values = slab.numbers();
    mean += std::reduce(values.begin(), values.end()) / count;
  });
  double second = 0;
  double fourth = 0;
  double peak = 0;
  signal.samples.for_each_slab([&](std::size_t /*first*/, const Array& slab) {
    for (const double value : slab.numbers()) {
      second += square(value - mean);
      fourth += square(square(value - mean));
      peak = std::max(peak, std::abs(value - mean));
    }
  });
  const double rms = std::sqrt(second / count);
  Dataset result;
  const auto add = [&](const char* name, double value, const std::string& units) {
    result.put(Variable::of(name, {}, Array::scalar(value), units));
  };
  add("mean", mean, signal.units);
  add("rms", rms, signal.units);
  add("peak", peak, signal.units);
  add("crest_factor", peak / rms, "");
  add("kurtosis", count * fourth / square(second), "");
  if (const auto velocity = severity(signal, options, report)) add("velocity", *velocity, "mm/s");
  result.attributes["main"] = "rms";
  return result;
}

}  // namespace backsolve::vibration
