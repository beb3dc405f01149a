#include <backsolve/cli/shared_options.hpp>
#include <backsolve/infrared/invert.hpp>

using namespace backsolve;

int main(int argc, char** argv) {
  cli::Tool tool(
      {.name = "irinvert",
       .summary = "turn an infrared camera's signal or apparent temperatures into true ones",
       .description = R"(
The input is a FLIR radiometric JPEG, .fff or .seq, the signal from irforward or deconv-ista, or temperatures
from other software. An option overrides the setting in the file, and the defaults below apply where there is neither.

Temperatures from elsewhere do not say how they were corrected. Add --apparent, or the --exported-* settings.
True temperatures are never corrected twice.

The result is the variable temperature, in the input's unit, which is degC for camera files. A pixel that is
darker than its surroundings alone would make it has no temperature, and becomes NaN. Blur is linear in the
signal, so deconvolve first and convert last.)",
       .examples = {{"With the camera's own settings", "irinvert photo.jpg -o temperature.tif"},
                    {"Sharpened, and with better settings",
                     "deconv-ista photo.jpg --psf gaussian:1.2 | irinvert --emissivity 0.9 --reflected 15C | "
                     "field-plot -o hot.png"},
                    {"A text export that was made with emissivity 0.95",
                     "irinvert export.csv --units C --exported-emissivity 0.95 --emissivity 0.7 -o temperature.tif"}},
       .see_also = {"irforward(1)", "deconv-ista(1)", "backsolve-methods(7)"}});
  infrared::InvertOptions options;
  cli::SceneArguments scene;
  scene.declare(tool);
  tool.option("--output-units", "C|K|F", options.output_units, parse_temperature_unit, "Default: the input's.");
  tool.flag("--apparent", options.apparent,
            "The input's temperatures are uncorrected: emissivity 1, no air and no window.");
  cli::declare_exported_settings(tool, options.exported);

  return tool.run(argc, argv, [&](cli::Session& session) {
    options.scene = scene.read(session);
    session.write(infrared::true_temperature(session.read(), options, session.report()));
  });
}
