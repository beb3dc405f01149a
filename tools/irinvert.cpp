#include <backsolve/cli/shared_options.hpp>
#include <backsolve/infrared/invert.hpp>
#include <backsolve/io/flir.hpp>

using namespace backsolve;

int main(int argc, char** argv) {
  cli::Tool tool(
      {.name = "irinvert",
       .summary = "turn an infrared camera's signal or apparent temperatures into true ones",
       .description = R"(
The input is a FLIR radiometric JPEG, .fff or .seq, the signal from irforward, deconv-ista or deconv-bayes, or temperatures
from other software as TIFF or text. An option overrides the setting in the file, and the defaults below apply where there is neither.

Temperatures from elsewhere do not say how they were corrected. Add --apparent, or the --exported-* settings.
True temperatures are never corrected twice.

The result is the variable temperature, in the input's unit, which is degC for camera files. A pixel that is
darker than its surroundings alone would make it has no temperature, and becomes NaN. Blur is linear in the
signal, so deconvolve first and convert last.

If the input has a standard deviation, or one is stated for the emissivity or the reflected temperature, the result has
temperature_std, in which they add up as independent errors.)",
       .examples = {{"With the camera's own settings", "irinvert photo.jpg -o temperature.tif"},
                    {"Sharpened, and with better settings",
                     "deconv-ista photo.jpg --psf gaussian:1.2 | irinvert --emissivity 0.9 --reflected 15C | "
                     "field-plot -o hot.png"},
                    {"With error bars that include the settings' own",
                     "deconv-bayes photo.jpg --psf gaussian:1.2 | irinvert --emissivity 0.9 --emissivity-std 0.02 "
                     "--reflected-std 3K -o temperature.h5"},
                    {"A text export that was made with emissivity 0.95",
                     "irinvert export.csv --units C --exported-emissivity 0.95 --emissivity 0.7 -o temperature.tif"}},
       .see_also = {"irforward(1)", "deconv-bayes(1)", "deconv-ista(1)", "backsolve-pictures(7)"}});
  infrared::InvertOptions options;
  cli::SceneArguments scene;
  scene.declare(tool);
  cli::SharesArgument emissivity_std;
  std::string visible;
  emissivity_std.declare(tool, "--emissivity-std", cli::parse_share_or_zero,
                         "The standard deviation of the emissivity, in any of its forms. Default: 0.");
  tool.option("--reflected-std", "DIFFERENCE", options.reflected_std, cli::parse_temperature_difference,
              "That of the reflected temperature, with its unit: 3K. Default: 0K.");
  tool.option("--scale", "STEP", options.scale, parse_positive,
              "The input is counts of this step, as in a camera's 16-bit TIFF: usually 0.04, 0.01 or 0.4. It is in "
              "--units, or else in kelvin, with the result in degC.");
  tool.option("--offset", "VALUE", options.offset, parse_number,
              "The temperature at a count of zero, in the same unit. Default: 0.");
  tool.add({"--visible", "FILE.jpg", "Also save the photograph that a camera's file holds.",
            [&](const std::string& path) { visible = path; }, false, false});
  tool.option("--output-units", "C|K|F", options.output_units, parse_temperature_unit, "Default: the input's.");
  tool.flag("--apparent", options.apparent,
            "The input's temperatures are uncorrected: emissivity 1, no air and no window.");
  cli::declare_exported_settings(tool, options.exported);

  return tool.run(argc, argv, [&](cli::Session& session) {
    options.scene = scene.read(session);
    options.emissivity_std = emissivity_std.usual.value_or(0);
    options.emissivity_stds = emissivity_std.read(session, scene.regions);
    const Dataset input = session.read();
    if (!visible.empty()) session.write_also(visible, io::visible_bytes(input, visible));
    session.write(infrared::true_temperature(input, options, session.report()));
  });
}
