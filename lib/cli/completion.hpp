#pragma once

#include <backsolve/cli/tool.hpp>

namespace backsolve::cli {

enum class Shell : std::uint8_t { bash, zsh };
inline const Names shell_names{"bash", "zsh"};

/// The script with which a shell completes a tool's options, their choices, and file names.
std::string completion_script(Shell shell, const std::string& tool, const std::vector<Option>& options);

}  // namespace backsolve::cli
