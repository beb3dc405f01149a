#include <backsolve/cli/shared_options.hpp>
#include <backsolve/infrared/forward.hpp>

using namespace backsolve;

int main(int argc, char** argv) {
  cli::Tool tool(
      {.name = "irforward",
       .summary = "turn a scene of temperatures into what an infrared camera records",
       .description = R"(
The input is an image (y, x) or a stack (frame, y, x) of true temperatures. The surface emits and mirrors, the
air and a window absorb and emit, the optics blur, the detector averages, and noise is added, in this order.

A map of emissivities may have a picture for each frame, and without --emissivity the scene's own emissivity_map holds.
The result is the variable signal, which is linear in radiance. It carries its model, so deconv-ista and
irinvert undo it with no option repeated.)",
       .examples = {{"A grey surface ten metres away, through a real lens",
                     "irforward scene.tif --units C --emissivity 0.8 --distance 10 --psf gaussian:1.5 --noise 0.05 "
                     "-o camera.h5"},
                    {"There and back again",
                     "field-synth | irforward --psf gaussian:1.5 --noise 0.05 | deconv-ista | irinvert -o back.tif"}},
       .see_also = {"irinvert(1)", "deconv-ista(1)", "backsolve-pictures(7)"}});
  infrared::ForwardOptions options;
  cli::SceneArguments scene;
  cli::PsfArgument psf;
  scene.declare(tool);
  psf.declare(tool, "The optics' point-spread function.");
  tool.option(
      "--boundary", "reflect|periodic", options.boundary,
      [](const std::string& text) {
        return parse_choice<bool>(text, {"reflect", "periodic"}) ? inverse::Boundary::periodic
                                                                 : inverse::Boundary::reflect;
      },
      "What the blur finds beyond the scene. Default: reflect.");
  tool.option("--decimate", "N", options.decimation, parse_count, "Average squares of N by N pixels. Default: 1.");
  tool.option("--noise", "KELVIN", options.noise, parse_non_negative,
              "The standard deviation on a scene at 30 C, as cameras state it. Default: 0.");

  return tool.run(argc, argv, [&](cli::Session& session) {
    options.scene = scene.read(session);
    options.psf = psf.read(session);
    options.seed = session.seed();
    session.write(infrared::simulate_camera(session.read(), options, session.report()));
  });
}
