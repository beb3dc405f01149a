#include <backsolve/cli/tool.hpp>
#include <backsolve/field/synthesise.hpp>

using namespace backsolve;

int main(int argc, char** argv) {
  cli::Tool tool(
      {.name = "field-synth",
       .summary = "make synthetic scenes and training pairs",
       .description = R"(
thermal is temperature(y, x) in degC: casings, pipes, wires and hot spots in a room. spikes is f(y, x): scattered points
from 0.2 to 1 on zero. pairs is sparse Gaussian f(sample, n), a Gaussian H(m, n) with unit columns, and g = H f + noise as
g(sample, m). machinery is a temperature for each part, with labels and an emissivity_map that irforward follows: 0 is a wall (0.95), 1 a painted casing (0.9),
2 a bare pipe (0.3) and 3 a steel flange (0.65). Its parts keep their size in pixels. Each frame or pair depends only on the seed and its own number.)",
       .inputs = cli::Inputs::none,
       .examples = {{"A thermal scene", "field-synth --size 640x512 -o scene.tif"},
                    {"Pairs for sparse recovery", "field-synth --kind pairs --count 20 --noise 0.01 -o pairs.h5"}},
       .see_also = {"irforward(1)", "deconv-ista(1)", "arrayforward(1)", "pde-solve(1)"}});
  field::SynthesisOptions options;
  tool.choice<field::SceneKind>("--kind", field::scene_names, options.kind, "Default: thermal.");
  tool.option(
      "--size", "WIDTHxHEIGHT", options.size,
      [](const std::string& text) {
        const Names sides = split(lower_case(text), 'x');
        if (sides.size() != 2) fail("write WIDTHxHEIGHT, as in 640x512");
        return Extent{parse_count(sides[1]), parse_count(sides[0])};
      },
      "Of a picture, or of the matrix (n by m). Default: 320x240, or 500x250.");
  tool.option("--count", "N", options.count, parse_count, "Frames or pairs. Default: a single picture, or 100 pairs.");
  tool.option("--density", "SHARE", options.density, parse_positive,
              "Of the entries of f that are not zero. Default: 0.005 for spikes, 0.1 for pairs.");
  tool.option("--noise", "STD", options.noise, parse_non_negative, "In g, for pairs. Default: 0.");

  return tool.run(argc, argv, [&](cli::Session& session) {
    options.seed = session.seed();
    session.write(field::synthesise(options));
  });
}
