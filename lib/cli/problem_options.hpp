#pragma once

#include <backsolve/cli/tool.hpp>
#include <backsolve/equation/tokens.hpp>
#include <backsolve/io/formats.hpp>

namespace backsolve::cli {

/// `-e` and `-f`, which every equation tool has.
struct ProblemArguments {
  Names files;
  Names statements;

  void declare(Tool& tool) {
    tool.list("-e,--equation", "STATEMENTS", statements, std::identity(),
              "Statements with semicolons between them; see backsolve-equations(5). Repeat it for more.");
    tool.list("-f,--file", "FILE", files, std::identity(), "A file with a statement a line. It combines with -e.");
  }

  [[nodiscard]] bool empty() const { return files.empty() && statements.empty(); }

  [[nodiscard]] std::vector<equation::Source> read(const Session& session) const {
    if (empty()) fail_usage("needs an equation: -e 'u_t = ...' or -f FILE");
    std::vector<equation::Source> sources;
    sources.reserve(files.size() + statements.size());
    for (const std::string& file : files) {
      session.protect(file);
      sources.push_back({io::display_name(file), io::read_text(file)});
    }
    for (const std::string& text : statements) sources.push_back({"", text});
    return sources;
  }
};

}  // namespace backsolve::cli
