#pragma once

#include <backsolve/cli/tool.hpp>

#include <string>
#include <vector>

namespace backsolve::cli {

struct Arguments {
  Names inputs;
  Names recorded;  ///< The words of the options that shape the result, those from `--config` included.
};

/// Parses the command line and its `--config` file, and calls each option's setter. Mistakes are usage errors.
Arguments parse_arguments(int argc, char** argv, const std::vector<Option>& options);

/// The command on one line, quoted so that a shell reads the same words back.
std::string history_line(const std::string& tool, const Arguments& arguments);

}  // namespace backsolve::cli
