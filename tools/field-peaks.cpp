#include <backsolve/cli/tool.hpp>
#include <backsolve/field/peaks.hpp>

using namespace backsolve;

int main(int argc, char** argv) {
  cli::Tool tool({.name = "field-peaks",
                  .summary = "list hot spots, the sources of a sound map, or the peaks of a curve",
                  .description = R"(
The result is a table with the position and value of each peak, strongest first, for each frequency or frame. Sound also
gets its level in dB re 20 uPa, or its relative_level if it is not calibrated.

In a deconvolved sound map, a source's power is the sum over its points and its position their centroid. Anywhere else, a peak
is a local maximum, placed between the points by a parabola. The weaker peaks of a map that is not deconvolved may be side lobes.

In a picture or any other map that is not sound, a peak is a hot spot: every way to a higher one must dip by six times the noise,
and by 15 % of its height above the median. Its surroundings are the median on a frame around it, and its rise is the peak
less those. Its area and mean are those of the pixels above half of the rise; the area is in pixels, or in the coordinates' units.)",
                  .output = cli::Output::table,
                  .examples = {{"Sound sources", "deconv-ista maps.h5 | field-peaks --format csv"},
                               {"The three hottest spots, at least 10 pixels apart",
                                "irinvert photo.jpg | field-peaks --count 3 --radius 10 -o spots.csv"}},
                  .see_also = {"beamform(1)", "deconv-ista(1)"}});
  field::PeakOptions options;
  tool.option("--count", "N", options.count, parse_count, "The most peaks for each map. Default: 10.");
  tool.option("--range,--dynamic-range", "DB", options.range, parse_non_negative,
              "For sound, how far below each map's strongest to look. Default: 10, or 15 once deconvolved.");
  tool.option("--above", "VALUE", options.above, parse_number,
              "Only peaks above this value, in the variable's own unit.");
  tool.option("--radius", "DISTANCE", options.radius, parse_non_negative,
              "A peak this near a stronger one is part of it, in the coordinates' unit or in pixels. Default: the "
              "neighbouring "
              "points, and for deconvolved sound whatever else within the beam's width the data cannot tell apart.");

  return tool.run(argc, argv, [&](cli::Session& session) {
    session.write(field::find_peaks(session.read(), options, session.report()));
  });
}
