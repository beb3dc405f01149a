#include <backsolve/cli/shared_options.hpp>

#include <filesystem>

namespace backsolve::cli {
namespace {

double parse_share(std::string_view text) {
  const double value = parse_number(text);
  if (value <= 0 || value > 1) {
    fail("{} is not above 0 and at most 1{}", text,
         value > 1 && value <= 100 ? fmt::format("; did you mean {:g}?", value / 100) : "");
  }
  return value;
}

double parse_humidity(std::string_view text) {
  const double value = parse_percentage(text);
  if (value > 1) fail("{} is more than 100%", text);
  return value;
}

struct Setting {
  const char* option;
  const char* value;
  const char* attribute;
  double (*parse)(std::string_view);
  const char* help;
};

constexpr std::array surroundings{
    Setting{"reflected", "TEMPERATURE", "reflected_temperature", parse_temperature,
            "Of what the surface mirrors, with its unit: 20C, 293.15K or 68F. Default: 20C."},
    Setting{"air", "TEMPERATURE", "air_temperature", parse_temperature, "Default: 20C."},
    Setting{"distance", "METRES", "distance", parse_non_negative, "From the camera to the surface. Default: 0."},
    Setting{"humidity", "PERCENT%", "humidity", parse_humidity, "Relative, with its sign. Default: 50%."},
    Setting{"window-transmission", "SHARE", "window_transmission", parse_share,
            "Of a window in front of the camera. Default: 1."},
    Setting{"window-temperature", "TEMPERATURE", "window_temperature", parse_temperature, "Default: the air's."}};

void declare_setting(Tool& tool, const std::string& prefix, const Setting& setting, const std::string& help,
                     Attributes& settings) {
  tool.add({prefix + setting.option, setting.value, help,
            [setting, &settings](const std::string& text) { settings[setting.attribute] = setting.parse(text); }});
}

}  // namespace

double parse_share_or_zero(std::string_view text) { return parse_number(text) == 0 ? 0 : parse_share(text); }

double parse_temperature_difference(std::string_view text) {
  const std::size_t unit = text.find_last_of("0123456789.") + 1;
  if (unit == text.size()) fail("'{}' needs a unit, as in 2K", printable(text));
  return parse_non_negative(trim(text.substr(0, unit))) *
         unit_conversion(parse_temperature_unit(trim(text.substr(unit))), "K").scale;
}

void SharesArgument::declare(Tool& tool, const std::string& name, double (*parse)(std::string_view),
                             const std::string& help) {
  tool.add({name, "NUMBER|FILE|LABEL=NUMBER,...", help, [this, parse](const std::string& text) {
              if (text.find_first_not_of("0123456789.,+-eE%") == std::string::npos) {
                usual = parse(text);
              } else if (text.find('=') == std::string::npos || std::filesystem::exists(text)) {
                file = text;
              } else {
                for (const auto& [label, value] : split_assignments(text))
                  (lower_case(label) == "other" ? usual.emplace() : by_label[parse_number(label)]) = parse(value);
              }
            }});
}

infrared::PixelShares SharesArgument::read(Session& session, const std::optional<Variable>& regions) const {
  if (by_label.empty()) return {session.read_file(file, [](const Dataset& map) { return map.main(); }), {}};
  if (!regions) fail_usage("values by label need --regions, a picture of the labels");
  return {regions, by_label};
}

void SceneArguments::declare(Tool& tool) {
  tool.option("--units", "C|K|F", units, parse_temperature_unit,
              "The unit of the input's temperatures, where the file has none.");
  emissivity.declare(tool, "--emissivity", parse_share,
                     "Above 0 and at most 1; a map of such numbers with the picture's size; or one for each label of "
                     "--regions, as in 1=0.95,2=0.3,other=0.9. Default: 1.");
  tool.option("--regions", "PICTURE", regions_file,
              "Whole-number labels with the picture's size, as TIFF, grey PNG or any other array.");
  for (const Setting& setting : surroundings) declare_setting(tool, "--", setting, setting.help, settings);
  const auto set_response = [this](const Attributes& response) {
    if (settings.contains("response") || !camera_file.empty())
      fail("give only one of --camera, --band and --power-law");
    settings.insert(response.begin(), response.end());
  };
  tool.option("--camera", "FILE", camera_file,
              "Borrow the calibration constants of this camera file. Default: a long-wave camera, B = 1430 K.");
  tool.add({"--band", "LOW:HIGH", "The camera's band in micrometres, such as 3:5. Planck's law is taken at its middle.",
            [=](const std::string& text) {
              const Interval band = parse_interval(text);
              if (band.low < 0.5 || band.high > 30) fail("'{}' is not between 0.5 and 30 micrometres", text);
              constexpr double second_radiation_constant = 14387.77;  // in micrometre kelvins
              infrared::Response response;
              const double usual_counts = response.signal(infrared::noise_reference_temperature);
              response.b = 2 * second_radiation_constant / (band.low + band.high);
              response.r1 *= usual_counts / response.signal(infrared::noise_reference_temperature);
              Attributes constants;
              response.store(constants);
              set_response(constants);
            }});
  tool.add({"--power-law", "N",
            "Take the signal as T^N in place of Planck's law. With N = 4 that errs by about 1 K at 100 C and "
            "emissivity 0.6.",
            [=](const std::string& text) {
              if (parse_positive(text) > 10) fail("the exponent may be up to 10");
              set_response({{"response", "power"}, {"exponent", parse_positive(text)}});
            }});
  const Setting attenuation{"attenuation", "PER_METRE", "attenuation", parse_non_negative, ""};
  declare_setting(tool, "--", attenuation,
                  "Take the air's transmission as exp(-attenuation * distance), whatever the humidity.", settings);
}

infrared::SceneOptions SceneArguments::read(Session& session) {
  regions = session.read_file(regions_file, [](const Dataset& labels) { return labels.main(); });
  infrared::SceneOptions scene{settings, emissivity.read(session, regions), units};
  if (regions && emissivity.by_label.empty())
    fail_usage("--regions needs an emissivity for its labels, as in --emissivity 1=0.95,2=0.3");
  if (emissivity.usual) scene.settings["emissivity"] = *emissivity.usual;
  const auto constants = session.read_file(camera_file, [](const Dataset& camera) {
    if (camera.stage("radiometry") == nullptr) fail("holds no camera's constants");
    return infrared::camera_constants(camera.stage("radiometry")->attributes);
  });
  if (constants) scene.settings.insert(constants->begin(), constants->end());
  return scene;
}

void declare_exported_settings(Tool& tool, Attributes& settings) {
  declare_setting(tool, "--exported-", {"emissivity", "NUMBER", "emissivity", parse_share, ""},
                  "The input's temperatures were corrected with this emissivity. That is undone first. "
                  "Settings that are not "
                  "given anew stay as they were in the export.",
                  settings);
  for (const Setting& setting : surroundings) {
    declare_setting(tool, "--exported-", setting, fmt::format("The export's --{}.", setting.option), settings);
  }
}

void PsfArgument::declare(Tool& tool, const std::string& help) {
  tool.add({"--psf", may_be_unknown ? "gaussian[:SIGMA]|FILE" : "gaussian:SIGMA|FILE",
            help + " It is in pixels, scaled to unit sum, centred at floor(n/2), and convolved.",
            [this](const std::string& text) {
              const Names parts = split(text, ':');
              if (lower_case(parts[0]) != "gaussian") {
                file = text;
                return;
              }
              is_unknown =
                  may_be_unknown && (parts.size() == 1 || (parts.size() == 2 && lower_case(parts[1]) == "auto"));
              if (is_unknown) return;
              if (parts.size() != 2) fail("write gaussian:SIGMA, as in gaussian:1.5");
              generated = inverse::Psf::gaussian(parse_positive(parts[1]));
            }});
}

std::optional<inverse::Psf> PsfArgument::read(Session& session) const {
  return generated
             ? generated
             : session.read_file(file, [](const Dataset& psf) { return inverse::Psf::from_variable(psf.main()); });
}

}  // namespace backsolve::cli
