#include <backsolve/acoustic/beamform.hpp>
#include <backsolve/acoustic/measurement.hpp>
#include <backsolve/cli/array_options.hpp>
#include <backsolve/numeric/bands.hpp>

using namespace backsolve;

namespace {

void declare_lines(cli::Tool& tool, acoustic::BeamformOptions& options) {
  tool.option("--freq", "LOW:HIGH", options.frequencies, parse_interval,
              "The lines in hertz, both ends included. One frequency picks the nearest line. Default: all above 0 Hz.");
  tool.flag("--sum", options.sum_lines, "Add the lines up into one map. A tone spreads over three lines or so.");
  tool.option(
      "--bands", "octave|third|N", options.bands_per_octave, numeric::parse_bands,
      "A map for each band of 1/N octave whose centre lies within --freq, or for the band about its one frequency.");
  tool.choice<bool>("--weighting", {"z", "a"}, options.is_a_weighted, "Default: z, which is none.");
  tool.add({"--block", "SAMPLES", "Default: 1024, or more if the lowest band needs it.", [&](const std::string& text) {
              options.welch.block = numeric::parse_block(text);
              options.is_block_fixed = true;
            }});
  tool.choice<numeric::Taper>("--window", numeric::taper_names, options.welch.taper, "Default: hann.");
  tool.option("--overlap", "PERCENT%", options.welch.overlap, numeric::parse_overlap,
              "Of neighbouring blocks. Default: 50%.");
}

void declare_method(cli::Tool& tool, acoustic::BeamformOptions& options) {
  acoustic::MethodOptions& method = options.method;
  tool.choice<acoustic::Method>(
      "--method", acoustic::method_names, method.kind,
      "Default: delay-and-sum. The next three are sharper beams, and music has no levels. The last four give the "
      "sources' own powers; cmf fits the cross-spectra.");
  tool.choice<acoustic::Steering>("--steering", acoustic::steering_names, options.steering, "Default: true-level.");
  tool.flag(
      "--keep-diagonal", options.keep_diagonal,
      "Keep the autospectra, and with them each microphone's own noise. functional, capon, music and --rpm always do.");
  tool.option("--iterations", "N", method.iterations, parse_count,
              "The most rounds of clean-sc (twice the microphones), damas (200) or cmf (100).");
  tool.option("--loop-gain", "SHARE", method.loop_gain, parse_positive, "Of clean-sc. Default: 0.6.");
  tool.option("--gamma", "EXPONENT", method.exponent, parse_positive, "Of functional. Default: 4.");
  tool.option("--loading", "SHARE", method.loading, parse_non_negative,
              "Of the mean autospectrum, which capon adds to the diagonal. Default: 0.1.");
  tool.option("--source-count", "N", method.sources, parse_count,
              "For music and orthogonal. Default: the eigenvalues that stand out in each line.");
}

}  // namespace

int main(int argc, char** argv) {
  cli::Tool tool(
      {.name = "beamform",
       .summary = "map sound sources from a microphone recording or its cross-spectra",
       .description = R"(
The input is a recording (time, channel), such as Acoular's HDF5, an AIAA time series, a WAV or FLAC, or any array with --rate; or several files,
whose channels go side by side; or cross-spectra, such as an AIAA file or one complex matrix. A recording is streamed, so it may be of any length.
Dead and clipped channels are reported and left out.

The result is power(frequency, y, x): the mean square pressure per line or band that a source at each
point would cause at the origin. It is never negative, and by delay-and-sum it carries what deconv-ista needs to sharpen it. It is in
Pa^2 if the input is in pascals, as Acoular's and AIAA's floating-point recordings are by their formats'
convention. Anything else has no unit, and its decibels are relative to the maximum.)",
       .inputs = cli::Inputs::many,
       .examples =
           {{"A map for every line from 2 to 7 kHz",
             "beamform run.h5 --mics array.xml --grid x=-0.5:0.5:0.01,y=-0.5:0.5:0.01,z=1 --freq 2000:6950 -o maps.h5"},
            {"The positions and levels of the sources in a third of an octave",
             "beamform run.h5 --grid x=-0.5:0.5:0.02,y=-0.5:0.5:0.02,z=1 --freq 4000 --bands third --method clean-sc | "
             "field-peaks --format csv"},
            {"The A-weighted spectrum of one part of a machine",
             "beamform run.h5 --grid x=-0.5:0.5:0.02,y=-0.5:0.5:0.02,z=1 --freq 1000:8000 --bands octave --weighting a "
             "--region x=-0.1:0.1,y=-0.1:0.1 --format csv"},
            {"The direction of a far source",
             "beamform run.h5 --grid azimuth=0:358:2,elevation=0:90:2 --freq 1000:4000 --sum | field-peaks --count 1 "
             "--format csv"},
            {"The blades of a fan",
             "beamform run.h5 --grid x=-0.4:0.4:0.02,y=-0.4:0.4:0.02,z=1 --rpm 1200 --freq 3000:5000 --sum | "
             "field-plot -o blades.png"},
            {"One source to listen to", "beamform run.h5 --listen x=0.2,y=0.1,z=1 -o source.wav"},
            {"How sharp an array is",
             "beamform --mics spiral:48:0.8 --point-spread x=0,y=0,z=1 --grid x=-1:1:0.02,y=-1:1:0.02,z=1 --freq 3000 "
             "| field-plot -o spread.png"}},
       .see_also = {"arrayforward(1)", "deconv-ista(1)", "field-peaks(1)", "vib-spectrum(1)", "backsolve-methods(7)"}});
  acoustic::BeamformOptions options;
  cli::ArrayArguments array;
  std::string points;
  std::string calibration;
  tool.option("--grid", "x=FIRST:LAST:STEP,y=...,z=...", options.grid, parse_grid,
              "The focus points in metres, both ends included. An axis may be one value. Or azimuth and elevation in "
              "degrees, which are far away unless a range is added.");
  tool.option("--focus", "FILE", points, "Or a table of them, with x, y and z.");
  array.declare(tool, "Default: the input's own.");
  declare_lines(tool, options);
  declare_method(tool, options);
  tool.option("--rate", "HZ", options.sample_rate, parse_positive, "Samples a second. Default: the input's own.");
  tool.option(
      "--calibration", "PA_PER_UNIT|FILE", calibration,
      "Turns the input's numbers into pascals: one factor, or one for each channel in Acoular's XML or a table.");
  tool.option("--time", "START:END", options.seconds, parse_bounds, "Only these seconds. Either may be left out.");
  tool.option("--every", "SECONDS", options.slice_seconds, parse_positive,
              "Maps for each stretch of this length, as power(time, frequency, y, x).");
  tool.option("--exclude", "N,FIRST:LAST,...", options.excluded, cli::parse_channels,
              "Leave out these channels, counted from 1.");
  tool.flag("--trust-channels", options.trusts_channels, "Keep those that seem dead or clipped.");
  tool.option("--rpm", "SPEED", options.rotation.rpm, parse_number,
              "The focus turns about a line along z, from +x towards +y. Its points are where they were at the start "
              "of the file.");
  tool.option("--hub", "x=X,y=Y", options.rotation.hub, acoustic::parse_point,
              "Where that line is. Default: at x=0,y=0.");
  tool.list("--region", "x=LOW:HIGH,y=...", options.regions, acoustic::parse_region,
            "In place of maps, the power and the level of the sources in this box. Repeat it for more.");
  tool.flag("--cross-spectra", options.wants_cross_spectra,
            "In place of maps, the cross-spectra, which this tool reads again.");
  tool.list("--listen", "x=X,y=Y,z=Z", options.listening, acoustic::parse_point,
            "In place of maps, the signal from this point, as time_data. Repeat it for more channels.");
  tool.option("--point-spread", "x=X,y=Y,z=Z", options.lone_source, acoustic::parse_point,
              "Map an ideal source at this point, in place of a recording.");

  return tool.run(argc, argv, [&](cli::Session& session) {
    cli::check_channel_order(session.inputs());
    options.array = array.read(session);
    options.points = session.read_file(points, acoustic::read_points);
    acoustic::check_options(options);
    if (try_number(calibration))
      options.calibration = {at_place("--calibration", [&] { return parse_positive(calibration); })};
    if (!try_number(calibration))
      options.calibration = session.read_file(calibration, acoustic::read_calibration).value_or(options.calibration);
    const bool needs_input = !options.lone_source || !options.array.microphones || session.inputs()[0] != "-";
    session.write(
        acoustic::beamform(needs_input ? session.read_all() : std::vector<Dataset>(), options, session.report()));
  });
}
