#include <backsolve/core/error.hpp>
#include <backsolve/numeric/fft.hpp>
#include <backsolve/vibration/faults.hpp>

namespace backsolve::vibration {
namespace {

/// Real lines lie up to about this share from where the stated speed puts them.
constexpr double slip = 0.02;
/// Decibels over the floor. Noise passes the first at one line in some tens of millions, and the second at one in 250.
constexpr double clear_line = 14;
constexpr double clear_harmonic = 9;
/// A line this far below the strongest fault's may be one of its sidebands, and one this faint beside the envelope's
/// mean a side lobe.
constexpr double overshadowed = 0.2;
constexpr double least_depth = 0.005;

struct Peak {
  double frequency = missing;
  double amplitude = 0;
  double prominence = missing;
};

class Lines {
 public:
  Lines(const Spectrum& spectrum, double shaft) : spectrum_(spectrum), shaft_(shaft) {}

  [[nodiscard]] double prominence(double frequency, double amplitude) const {
    return 20 * std::log10(amplitude / floor_near(spectrum_, frequency,
                                                  std::max({shaft_ / 2, 0.05 * frequency, 20 * spectrum_.resolution})));
  }

  /// Of the nearest line, and zero beyond the last.
  [[nodiscard]] double amplitude(double frequency) const {
    const auto line = static_cast<std::size_t>(std::lround(frequency / spectrum_.spacing));
    return line < spectrum_.values.size() ? spectrum_.values[line] : 0;
  }

  [[nodiscard]] bool is_at_shaft_harmonic(double frequency) const {
    return std::abs(std::remainder(frequency, shaft_)) < 2 * spectrum_.resolution + 0.002 * frequency;
  }

  /// The highest summit within `reach` hertz, and a line more.
  [[nodiscard]] Peak peak(double centre, double reach, bool avoids_shaft) const {
    const std::vector<double>& values = spectrum_.values;
    Peak best;
    for (auto k = static_cast<std::size_t>(std::max(1.0, (centre - reach) / spectrum_.spacing));
         k + 1 < values.size() && static_cast<double>(k - 1) * spectrum_.spacing <= centre + reach; ++k) {
      if (values[k] <= std::max(values[k - 1], best.amplitude) || values[k] < values[k + 1]) continue;
      const double frequency =
          (static_cast<double>(k) + vertex_offset(values[k - 1], values[k], values[k + 1])) * spectrum_.spacing;
      if (!avoids_shaft || !is_at_shaft_harmonic(frequency)) best = {frequency, values[k]};
    }
    // A slope without a summit is no line.
    if (best.amplitude == 0 && centre / spectrum_.spacing < static_cast<double>(values.size())) best.prominence = 0;
    if (best.amplitude > 0) best.prominence = prominence(best.frequency, best.amplitude);
    return best;
  }

 private:
  const Spectrum& spectrum_;
  double shaft_;
};

/// The speed near the stated one whose harmonics stand out most, if the first or the second of them does.
double shaft_speed(const Spectrum& plain, const Spectrum& envelope, double stated) {
  constexpr int steps = 120;
  constexpr int harmonics = 10;
  std::vector<double> scores(2 * steps + 1);
  std::vector<double> low_scores = scores;
  const auto speed = [&](std::size_t step) {
    return stated * (1 + 1.5 * slip * (static_cast<double>(step) / steps - 1));
  };
  for (const Spectrum* spectrum : {&plain, &envelope}) {
    const Lines lines(*spectrum, stated);
    for (int k = 1; k <= harmonics; ++k) {
      const double floor = lines.prominence(k * stated, 1);
      for (std::size_t step = 0; step < scores.size(); ++step) {
        const double decibels = floor + 20 * std::log10(lines.amplitude(k * speed(step)));
        scores[step] += std::max(0.0, decibels - clear_harmonic);
        if (k <= 2) low_scores[step] = std::max(low_scores[step], decibels);
      }
    }
  }
  const auto best = static_cast<std::size_t>(std::ranges::max_element(scores) - scores.begin());
  return low_scores[best] > clear_line ? speed(best) : stated;
}

struct Row {
  std::string name;
  double order;
  Peak peak;
  double harmonic = missing;
  std::string verdict = "clear";
};

Row bearing_row(const std::string& name, double order, double shaft, const Envelope& envelope) {
  const Lines lines(envelope.spectrum, shaft);
  const double resolution = envelope.spectrum.resolution;
  const double nominal = order * shaft;
  Row row{name, order, lines.peak(nominal, slip * nominal, true)};
  for (const double k : {2, 3}) {
    if (row.peak.amplitude > 0)
      row.harmonic = std::fmax(row.harmonic,
                               lines.peak(k * row.peak.frequency, resolution + 0.001 * k * nominal, true).prominence);
  }
  if (std::isnan(row.peak.prominence) || nominal < 6 * resolution) {
    row.verdict = nominal < 6 * resolution ? "too slow for this recording" : "too fast for this rate";
  } else if (row.peak.prominence > clear_line && row.peak.amplitude > least_depth * envelope.mean) {
    row.verdict = row.harmonic > clear_harmonic ? "fault" : "lone line";
  } else if (lines.is_at_shaft_harmonic(nominal) &&
             lines.peak(nominal, slip * nominal, false).prominence > clear_line) {
    row.verdict = "hidden by a shaft harmonic";
  }
  return row;
}

Dataset as_dataset(const std::vector<Row>& rows, double stated, const std::string& units) {
  Dataset table;
  const auto add = [&](const std::string& name, const std::string& own_units, const auto& value_of) {
    std::vector<std::decay_t<std::invoke_result_t<decltype(value_of), const Row&>>> values(rows.size());
    std::ranges::transform(rows, values.begin(), value_of);
    table.put(Variable::of(name, {"fault"}, Array::of(values), own_units));
  };
  add("fault", "", &Row::name);
  add("order", "", &Row::order);
  add("nominal_frequency", "Hz", [&](const Row& row) { return row.order * stated; });
  add("frequency", "Hz", [](const Row& row) { return row.peak.frequency; });
  add("amplitude", units, [](const Row& row) { return row.peak.amplitude; });
  add("prominence", "dB", [](const Row& row) { return row.peak.prominence; });
  add("harmonic_prominence", "dB", &Row::harmonic);
  add("verdict", "", &Row::verdict);
  table.attributes["main"] = "prominence";
  return table;
}

}  // namespace

Dataset fault_table(const Signal& signal, const Envelope& envelope, const Machine& machine, Report& report) {
  if (!(envelope.mean > 0)) fail("it does not vary, so it tells nothing of faults; is the sensor dead?");
  const std::size_t block =
      std::min(signal.size(), static_cast<std::size_t>(signal.rate / envelope.spectrum.resolution));
  const Spectrum plain = amplitudes(signal, {block}, numeric::fast_fft_size(2 * block));
  const double shaft = shaft_speed(plain, envelope.spectrum, *machine.shaft);
  std::vector<Row> rows;
  double strongest = 0;
  for (const auto& [name, order] : machine.faults) {
    const Row& row = rows.emplace_back(bearing_row(name, order, shaft, envelope));
    if (row.verdict == "fault") strongest = std::max(strongest, row.peak.amplitude);
  }
  Names found;
  for (Row& row : rows) {
    if ((row.verdict == "fault" || row.verdict == "lone line") && row.peak.amplitude < overshadowed * strongest)
      row.verdict = "faint beside another fault";
    if (row.verdict == "fault")
      found.push_back(fmt::format("{} at {:.5g} Hz, {:.1f} dB above its surroundings", printable(row.name),
                                  row.peak.frequency, row.peak.prominence));
  }
  if (shaft != *machine.shaft) report.note("the shaft's harmonics put it at {:.5g} Hz", shaft);
  if (!machine.faults.empty()) report.note("{}", found.empty() ? "no fault stands out" : "fault: " + join(found, "; "));
  Names untested;
  for (const Row& row : rows) {
    if (contains({"too slow", "too fast", "hidden by a shaft harmonic"}, row.verdict))
      untested.push_back(fmt::format("{} ({})", printable(row.name), row.verdict));
  }
  if (!untested.empty()) report.note("not examined: {}", join(untested));
  if (!rows.empty() && untested.size() == rows.size()) report.doubt("none of the fault lines could be examined");
  if (machine.blades) {
    const auto order = static_cast<double>(*machine.blades);
    Row& row = rows.emplace_back(
        Row{"blade pass", order, Lines(plain, shaft).peak(order * shaft, slip * order * shaft, false)});
    if (row.peak.prominence > clear_line) row.verdict = "tone";
    report.note("the blades pass at {:.5g} Hz, {:.1f} dB above the spectrum around it", order * shaft,
                row.peak.prominence);
  }
  return as_dataset(rows, *machine.shaft, signal.units);
}

}  // namespace backsolve::vibration
