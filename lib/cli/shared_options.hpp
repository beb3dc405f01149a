#pragma once

#include <backsolve/cli/tool.hpp>
#include <backsolve/infrared/scene.hpp>
#include <backsolve/inverse/psf.hpp>

#include <optional>
#include <string>

/// Options that several tools share. Those that may name a file are kept as text, and read once the job runs.
namespace backsolve::cli {

/// `NUMBER`, `FILE`, or `LABEL=NUMBER,...` with `other` for the rest.
struct SharesArgument {
  std::optional<double> usual;
  std::map<double, double> by_label;
  std::string file;

  void declare(Tool& tool, const std::string& name, double (*parse)(std::string_view), const std::string& help);
  [[nodiscard]] infrared::PixelShares read(Session& session, const std::optional<Variable>& regions) const;
};

struct SceneArguments {
  Attributes settings;
  SharesArgument emissivity;
  std::string regions_file;
  std::optional<Variable> regions;  ///< Once read.
  std::string camera_file;
  std::string units;

  void declare(Tool& tool);
  [[nodiscard]] infrared::SceneOptions read(Session& session);
};

/// From 0 to 1, and a difference of temperatures with its unit, in kelvin.
double parse_share_or_zero(std::string_view text);
double parse_temperature_difference(std::string_view text);

/// `--exported-emissivity` and its like: the settings under which other software made temperatures.
void declare_exported_settings(Tool& tool, Attributes& settings);

struct PsfArgument {
  std::optional<inverse::Psf> generated;
  std::string file;
  bool may_be_unknown = false;  ///< Whether `gaussian` may stand alone,
  bool is_unknown = false;      ///< and whether it does.

  void declare(Tool& tool, const std::string& help);
  [[nodiscard]] std::optional<inverse::Psf> read(Session& session) const;
};

}  // namespace backsolve::cli
