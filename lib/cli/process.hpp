#pragma once

#include <string>

namespace backsolve::cli {

/// Sets up memory, limits and signals for a tool's short life. Call it first.
void prepare_process();

/// How OpenBLAS describes itself; empty in a tool that does not link it.
std::string linear_algebra();

}  // namespace backsolve::cli
