#pragma once

#include <backsolve/core/error.hpp>
#include <backsolve/core/text.hpp>
#include <backsolve/io/file.hpp>

#include <tiffio.h>

#include <array>
#include <cstdarg>
#include <memory>
#include <string>

namespace backsolve::io {

/// An open TIFF whose errors become exceptions. The library reports some, such as a cut chain of pages, only through
/// its handler.
class TiffHandle {
 public:
  TiffHandle(const File& file, const char* mode) {
    TIFFSetErrorHandler(complain);
    // A tag whose value lies beyond a cut only earns a warning, and units and model would be lost with it.
    TIFFSetWarningHandler([](const char* part, const char* format, va_list arguments) {
      if (std::string_view(format).starts_with("IO error")) complain(part, format, arguments);
    });
    tiff_.reset(TIFFOpen(file.path().c_str(), mode));
    check(tiff_ != nullptr);
  }

  [[nodiscard]] TIFF* get() const { return tiff_.get(); }

  static void check(bool succeeded) {
    if (succeeded && complaint().empty()) return;
    std::string cause = std::exchange(complaint(), "");
    if (cause.starts_with("/proc/")) cause.erase(0, cause.find(' ') + 1);
    fail("the TIFF is damaged, cut short or could not be written ({})", printable(cause, 200));
  }

  template <class T>
  [[nodiscard]] T field(ttag_t tag) const {
    T value{};
    TIFFGetFieldDefaulted(get(), tag, &value);
    return value;
  }

 private:
  static void complain(const char* /*part*/, const char* format, va_list arguments) {
    std::array<char, 300> text{};
    std::vsnprintf(text.data(), text.size(), format, arguments);
    if (complaint().empty()) complaint() = text.data();
  }

  static std::string& complaint() {
    thread_local std::string text;
    return text;
  }

  std::unique_ptr<TIFF, decltype(&TIFFClose)> tiff_{nullptr, TIFFClose};
};

}  // namespace backsolve::io
