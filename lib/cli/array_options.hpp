#pragma once

#include <backsolve/acoustic/geometry.hpp>
#include <backsolve/cli/tool.hpp>
#include <backsolve/core/error.hpp>
#include <backsolve/core/take.hpp>

namespace backsolve::cli {

/// The microphones, and the air between them and the sources.
class ArrayArguments {
 public:
  void declare(Tool& tool, const std::string& default_microphones);
  [[nodiscard]] acoustic::ArrayOptions read(Session& session) const;

 private:
  acoustic::ArrayOptions options_;
  std::string file_;
  std::optional<double> metres_per_unit_;
  std::optional<double> air_kelvin_;
};

/// Fails if numbered files stand as a shell sorts them, with 10 before 2, which would shuffle the channels.
void check_channel_order(const Names& files);

/// `3,10:12`, from 1.
Indices parse_channels(std::string_view text);

}  // namespace backsolve::cli
