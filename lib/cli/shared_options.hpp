#pragma once

#include <backsolve/acoustic/geometry.hpp>
#include <backsolve/cli/tool.hpp>
#include <backsolve/infrared/scene.hpp>
#include <backsolve/inverse/psf.hpp>

#include <optional>
#include <string>

/// Options that several tools share. Those that may name a file are kept as text, and read once the job runs.
namespace backsolve::cli {

struct SceneArguments {
  Attributes settings;
  std::string emissivity_file;
  std::string camera_file;
  std::string units;

  void declare(Tool& tool);
  [[nodiscard]] infrared::SceneOptions read(Session& session) const;
};

/// `--exported-emissivity` and its like: the settings under which other software made temperatures.
void declare_exported_settings(Tool& tool, Attributes& settings);

struct PsfArgument {
  std::optional<inverse::Psf> generated;
  std::string file;

  void declare(Tool& tool, const std::string& help);
  [[nodiscard]] std::optional<inverse::Psf> read(Session& session) const;
};

struct MicrophonesArgument {
  std::optional<acoustic::Points> generated;
  std::string file;

  void declare(Tool& tool, const std::string& help);
  [[nodiscard]] std::optional<acoustic::Points> read(Session& session) const;
};

}  // namespace backsolve::cli
