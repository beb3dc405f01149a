#pragma once

#include <string>
#include <string_view>

namespace backsolve::io {

/// Text in one of iconv's encodings, as UTF-8.
std::string to_utf8(std::string_view bytes, const char* encoding);

}  // namespace backsolve::io
