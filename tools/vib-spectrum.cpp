#include <backsolve/cli/tool.hpp>
#include <backsolve/core/error.hpp>
#include <backsolve/numeric/bands.hpp>
#include <backsolve/vibration/analyse.hpp>
#include <backsolve/vibration/faults.hpp>

using namespace backsolve;

int main(int argc, char** argv) {
  cli::Tool tool(
      {.name = "vib-spectrum",
       .summary = "spectra, wavelets, envelopes and bearing faults of a vibration or a sound",
       .description = R"(
The input is a signal, or a recording (time, channel), in any format. Its rate is its own, that of its column of times, or --rate.
Each channel is analysed alone. The result is spectrum over frequency, by --kind:

density is the mean square per hertz by Welch's method, and bands the mean square in each octave band or third. amplitude reads a tone's amplitude.
spectrogram is the density of each block, and scalogram the amplitude through Morlet wavelets, both also over time. wavelet-bands is the mean square in each level of a discrete wavelet.
envelope is the amplitude spectrum of the envelope of the most impulsive band, in which a bearing's impacts show.

statistics is a table of rms, peak, crest factor, kurtosis, and the velocity from 10 to 1000 Hz that rates a machine.
faults is a table of how far each line of a bearing or fan stands out, with a verdict. The status is 0 whatever the verdict.)",
       .output = cli::Output::table,
       .examples =
           {{"The spectrum of each channel", "vib-spectrum run.h5 -o density.h5"},
            {"A bearing's envelope spectrum",
             "vib-spectrum bearing.mat:X105_DE_time --rate 12000 --kind envelope -o envelope.h5"},
            {"Which of its parts is damaged",
             "vib-spectrum bearing.mat:X105_DE_time --rate 12000 --rpm 1797 --bearing elements=9,ball=7.94,pitch=39.04 "
             "--format csv"},
            {"How a run-up sounds",
             "vib-spectrum run.h5 --channel 1 --kind scalogram --freq 500:20000 | field-plot -o scalogram.png"}},
       .see_also = {"beamform(1)", "field-plot(1)", "backsolve-vibration(7)"}});
  vibration::Options options;
  vibration::Machine& machine = options.machine;
  tool.choice<vibration::Kind>("--kind", vibration::kind_names, options.kind,
                               "Default: density, or faults if a machine is described.");
  tool.option("--rate", "HZ", options.rate, parse_positive, "Samples a second. Default: the input's own.");
  tool.option("--units", "UNIT", options.units,
              "Of the samples, such as g, m/s^2, mm/s or Pa. Default: the input's own.");
  tool.option("--channel", "N", options.channel, parse_count, "Only this one, counted from 1.");
  tool.option("--time", "START:END", options.seconds, parse_bounds, "Only these seconds. Either may be left out.");
  tool.option(
      "--freq", "LOW:HIGH", options.frequencies,
      [](const std::string& text) { return try_number(text) ? parse_interval(text) : parse_bounds(text); },
      "The frequencies of the result, in hertz. Default: all, or up to 1000 Hz for an envelope.");
  tool.option("--block", "SAMPLES", options.block, numeric::parse_block,
              "Default: for lines about a hertz apart, as far as eight blocks allow; less for a spectrogram; up to 16 "
              "s for an envelope.");
  tool.choice<numeric::Taper>("--window", numeric::taper_names, options.taper,
                              "Default: hann, or flat-top for amplitudes.");
  tool.option("--overlap", "PERCENT%", options.overlap, numeric::parse_overlap,
              "Of neighbouring blocks. Default: 50%.");
  tool.option("--bands", "octave|third|N", options.per_octave, numeric::parse_bands,
              "In an octave. Default: 3, or 12 wavelets for a scalogram.");
  tool.choice<bool>("--weighting", {"z", "a"}, options.is_a_weighted,
                    "Of a density or of bands. Default: z, which is none.");
  tool.option("--step", "SAMPLES", options.step, parse_count,
              "In each column of a scalogram. Default: for up to 4096 columns.");
  tool.option("--levels", "N", options.levels, parse_count, "Of the discrete wavelet. Default: up to 10.");
  tool.option("--envelope-band", "LOW:HIGH", options.band, parse_interval,
              "Whose envelope is taken, in hertz. Default: chosen by its kurtosis.");
  std::optional<double> rpm;
  std::vector<vibration::Orders> lines;
  tool.option("--shaft", "HZ", machine.shaft, parse_positive, "The shaft's speed, to 2 %.");
  tool.option("--rpm", "SPEED", rpm, parse_positive, "Or the same in turns a minute.");
  tool.list("--bearing", "elements=N,ball=D,pitch=D", lines, vibration::parse_bearing,
            "The number of balls or rollers, their diameter, and that of the circle of their centres; and "
            "angle=DEGREES of contact. The outer ring stands still.");
  tool.list("--orders", "NAME=ORDER,...", lines, vibration::parse_orders,
            "Or fault lines in multiples of the shaft's speed, as in BPFO=3.245,BPFI=4.755.");
  tool.option("--blades", "N", machine.blades, parse_count, "Of a fan, whose passing is sought in the plain spectrum.");

  return tool.run(argc, argv, [&](cli::Session& session) {
    if (rpm && machine.shaft) fail_usage("give --shaft or --rpm, not both");
    if (rpm) machine.shaft = *rpm / 60;
    for (const vibration::Orders& each : lines) machine.faults.insert(machine.faults.end(), each.begin(), each.end());
    vibration::check_options(options);
    session.write(vibration::analyse(session.read(), options, session.report()));
  });
}
