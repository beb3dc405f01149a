#include <backsolve/acoustic/beamform.hpp>
#include <backsolve/cli/shared_options.hpp>

using namespace backsolve;

int main(int argc, char** argv) {
  cli::Tool tool({.name = "beamform",
                  .summary = "map sound sources from a microphone recording or its cross-spectra",
                  .description = R"(
The input is a recording (time, channel), such as Acoular's HDF5, an AIAA time series or a WAV, or cross-spectra,
such as an AIAA file or one complex matrix. A recording is streamed, so it may be of any length.

The result is power(frequency, y, x) by delay-and-sum: the mean square pressure per line that a source at each
point would cause at the origin. It is never negative, and carries what deconv-ista needs to sharpen it. It is in
Pa^2 if the input is in pascals, as Acoular's and AIAA's floating-point recordings are by their formats'
convention. Anything else has no unit, and its decibels are relative to the maximum.)",
                  .examples = {{"A map for every line from 2 to 7 kHz",
                                "beamform run.h5 --mics array.xml --grid x=-0.5:0.5:0.01,y=-0.5:0.5:0.01,z=1 --freq "
                                "2000:6950 -o maps.h5"},
                               {"The positions and levels of the sources in a band",
                                "beamform run.h5 --grid x=-0.5:0.5:0.02,y=-0.5:0.5:0.02,z=1 --freq 3800:4200 --sum | "
                                "deconv-ista | field-peaks --format csv"}},
                  .see_also = {"arrayforward(1)", "deconv-ista(1)", "field-peaks(1)", "backsolve-methods(7)"}});
  acoustic::BeamformOptions options;
  cli::MicrophonesArgument microphones;
  tool.option("--grid", "x=FIRST:LAST:STEP,y=...,z=...", options.grid, parse_grid,
              "The focus points in metres, both ends included. An axis may be one value.");
  microphones.declare(tool, "Default: the input's own.");
  tool.option("--freq", "LOW:HIGH", options.frequencies, parse_interval,
              "The lines in hertz, both ends included. One frequency picks the nearest line. Default: all "
              "above 0 Hz.");
  tool.flag("--sum", options.sum_lines, "Add the lines up into one map. A tone spreads over three lines or so.");
  tool.choice<acoustic::Steering>("--steering", acoustic::steering_names, options.steering, "Default: true-level.");
  tool.flag("--keep-diagonal", options.keep_diagonal,
            "Keep the autospectra, and with them each microphone's own noise.");
  tool.option("--sound-speed", "M_PER_S", options.sound_speed, parse_positive, "Default: the input's own, else 343.");
  tool.option("--rate", "HZ", options.sample_rate, parse_positive,
              "Samples a second. Default: the input's attribute sample_freq.");
  tool.option("--calibration", "PA_PER_UNIT", options.calibration, parse_positive,
              "Turns the input's numbers into pascals.");
  tool.option(
      "--block", "SAMPLES", options.welch.block,
      [](const std::string& text) {
        if (parse_count(text) < 8) fail("a block has at least 8 samples");
        return parse_count(text);
      },
      "Default: 1024.");
  tool.choice<acoustic::Taper>("--window", acoustic::taper_names, options.welch.taper, "Default: hann.");
  tool.option(
      "--overlap", "PERCENT%", options.welch.overlap,
      [](const std::string& text) {
        if (parse_percentage(text) >= 1) fail("the overlap must be below 100%");
        return parse_percentage(text);
      },
      "Of neighbouring blocks. Default: 50%.");

  return tool.run(argc, argv, [&](cli::Session& session) {
    options.microphones = microphones.read(session);
    session.write(acoustic::beamform(session.read(), options, session.report()));
  });
}
