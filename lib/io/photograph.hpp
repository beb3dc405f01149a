#pragma once

#include <backsolve/core/variable.hpp>

namespace backsolve::io {

/// A PNG or JPEG as (y, x, colour) of 8-bit red, green and blue, turned upright as viewers show it. Of a FLIR file it
/// is the visible picture, with the attributes that say where the thermal one lies in it.
Variable read_photograph(const std::string& path);

}  // namespace backsolve::io
