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
    TIFFSetWarningHandler(nullptr);
    TIFFSetErrorHandler([](const char*, const char* format, va_list arguments) {
      std::array<char, 300> text{};
      std::vsnprintf(text.data(), text.size(), format, arguments);
      if (complaint().empty()) complaint() = text.data();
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
  static std::string& complaint() {
    thread_local std::string text;
    return text;
  }

  std::unique_ptr<TIFF, decltype(&TIFFClose)> tiff_{nullptr, TIFFClose};
};

}  // namespace backsolve::io
