#include <backsolve/core/error.hpp>
#include <backsolve/core/memory.hpp>
#include <backsolve/io/encoding.hpp>

#include <iconv.h>

#include <memory>

namespace backsolve::io {

std::string to_utf8(std::string_view bytes, const char* encoding) {
  require_memory(4 * static_cast<double>(bytes.size()), "text that is not UTF-8");
  iconv_t converter = iconv_open("UTF-8", encoding);
  if (reinterpret_cast<std::intptr_t>(converter) == -1) fail("this system cannot read {}; save it as UTF-8", encoding);
  const std::shared_ptr<void> closer(converter, iconv_close);
  std::string text(3 * bytes.size(), '\0');
  char* in = const_cast<char*>(bytes.data());
  char* out = text.data();
  std::size_t unread = bytes.size();
  std::size_t room = text.size();
  iconv(converter, &in, &unread, &out, &room);
  if (unread > 0) fail("it holds text that is neither UTF-8 nor {}; save it as UTF-8", encoding);
  return text.erase(text.size() - room);
}

}  // namespace backsolve::io
