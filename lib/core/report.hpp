#pragma once

#include <backsolve/core/text.hpp>

#include <fmt/format.h>

#include <cstddef>
#include <functional>
#include <string>
#include <utility>

namespace backsolve {

/// What a job has to tell its user. The library fills it and never prints; it must outlive the datasets that a job
/// returns, because they compute while they are read. Use it from one thread.
class Report {
 public:
  /// A line of the summary: what was chosen or found.
  template <class... Args>
  void note(fmt::format_string<Args...> format, Args&&... args) {
    note_later([line = fmt::format(format, std::forward<Args>(args)...)] { return line; });
  }

  /// A line that is known only once the result has been read; if empty, it is left out.
  void note_later(std::function<std::string()> line) { notes_.push_back(std::move(line)); }

  /// A line for `--verbose`, delivered at once.
  template <class... Args>
  void detail(fmt::format_string<Args...> format, Args&&... args) const {
    if (on_detail) on_detail(fmt::format(format, std::forward<Args>(args)...));
  }

  /// Marks the result as not to be trusted: exit status 3, and the file's `status` attribute.
  void doubt(const std::string& reason) {
    if (!contains(doubts_, reason)) doubts_.push_back(reason);
  }

  void progress(std::size_t done, std::size_t total, const std::string& state = "") const {
    if (on_progress) on_progress(done, total, state);
  }

  [[nodiscard]] Names notes() const {
    Names lines;
    for (const auto& line : notes_) lines.push_back(line());
    std::erase(lines, "");
    return lines;
  }
  [[nodiscard]] std::string status() const { return join(doubts_, "; "); }

  std::function<void(const std::string&)> on_detail;
  std::function<void(std::size_t, std::size_t, const std::string&)> on_progress;

 private:
  std::vector<std::function<std::string()>> notes_;
  Names doubts_;
};

}  // namespace backsolve
