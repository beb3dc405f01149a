#include <backsolve/acoustic/simulate.hpp>
#include <backsolve/cli/array_options.hpp>

using namespace backsolve;

int main(int argc, char** argv) {
  cli::Tool tool(
      {.name = "arrayforward",
       .summary = "simulate what a microphone array records of point sources",
       .description = R"(
The sources are uncorrelated monopoles in a free field, each a tone or noise, and their delays are exact. A level
is in dB re 20 uPa as heard at the origin, over all the source's frequencies, which is how beamform --sum reads it.

The result is time_data(time, channel) in pascals. It carries the geometry for beamform, and Acoular reads it too.)",
       .inputs = cli::Inputs::none,
       .examples = {{"Noise and a tone before a spiral of 64 microphones",
                     "arrayforward --source x=0.2,y=0.1,z=1,level=80 --source x=-0.2,y=0,z=1,level=70,tone=4000 -o "
                     "run.h5"},
                    {"On your own array, with the microphones' own noise",
                     "arrayforward --mics array.xml --sources sources.csv --noise 60 --duration 2 -o run.h5"}},
       .see_also = {"beamform(1)", "backsolve-methods(7)"}});
  acoustic::SimulationOptions options;
  cli::ArrayArguments array;
  std::string sources_file;
  array.declare(tool, "Default: spiral:64:1.");
  tool.list("--source", "x=X,y=Y,z=Z,level=DB", options.sources, acoustic::parse_source,
            "White noise, unless tone=HZ or band=LOW:HIGH is added. The default level is 94, which is 1 Pa. "
            "With rpm=SPEED it turns. Repeat it for more sources.");
  tool.option("--sources", "FILE", sources_file,
              "A table with the columns x, y, z, level and, where wanted, tone and rpm.");
  tool.option("--rate", "HZ", options.sample_rate, parse_positive, "Samples a second. Default: 51200.");
  tool.option("--duration", "SECONDS", options.duration, parse_positive, "Default: 1.");
  tool.option("--hub", "x=X,y=Y", options.hub, acoustic::parse_point,
              "Sources with an rpm turn about the line along z through here, from +x towards +y. Default: x=0,y=0.");
  tool.option("--noise", "DB", options.noise_level, parse_number,
              "The level of each microphone's own white noise. Default: none.");

  return tool.run(argc, argv, [&](cli::Session& session) {
    acoustic::ArrayOptions stated = array.read(session);
    if (!stated.microphones) stated.microphones = acoustic::spiral_array(64, 1);
    options.array = acoustic::MicrophoneArray::of({}, stated);
    if (const auto listed = session.read_file(sources_file, acoustic::read_sources)) {
      options.sources.insert(options.sources.end(), listed->begin(), listed->end());
    }
    options.seed = session.seed();
    session.write(acoustic::simulate_recording(options, session.report()));
  });
}
