#pragma once

#include <backsolve/cli/tool.hpp>

#include <string>
#include <vector>

namespace backsolve::cli {

std::string help_text(const Declaration& tool, const std::vector<Option>& own, const std::vector<Option>& common);

/// The same content as a manual page in roff.
std::string manual_page(const Declaration& tool, const std::vector<Option>& own, const std::vector<Option>& common);

}  // namespace backsolve::cli
