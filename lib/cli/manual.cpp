#include <backsolve/cli/manual.hpp>

#include <sstream>

namespace backsolve::cli {
namespace {

constexpr std::size_t page_width = 100;

constexpr const char* exit_statuses =
    "0 done; 1 bad input or I/O; 2 bad usage; 3 the method did not converge or the data cannot determine the "
    "answer "
    "(the result is written, with the reason in its attribute status); 4 field-compare exceeded its "
    "tolerance.";

std::string synopsis(const Declaration& tool) {
  constexpr std::array inputs{"", " [INPUT ...]", " [INPUT]", " [INPUT] REFERENCE", " [INPUT ...]"};
  return tool.name + " [options]" + inputs.at(static_cast<std::size_t>(tool.inputs));
}

Names paragraphs(const Declaration& tool) {
  Names all(1);
  for (const std::string& line : split(trim(tool.description), '\n')) {
    if (line.empty()) all.emplace_back();
    all.back() += line + " ";
  }
  if (tool.inputs != Inputs::none) {
    all.push_back(fmt::format("An INPUT that is {}- is standard input. FILE:name picks a variable.",
                              tool.inputs == Inputs::optional ? "" : "omitted or "));
  }
  return all;
}

std::string filled(const std::string& text, std::size_t indent) {
  std::string result;
  std::string line;
  std::istringstream words(text);
  for (std::string word; words >> word;) {
    if (!line.empty() && line.size() + 1 + word.size() > page_width) result += std::exchange(line, "") + "\n";
    line += (line.empty() ? std::string(indent, ' ') : " ") + word;
  }
  return result + line + "\n";
}

std::string usage(const Option& option) {
  return join(split(option.names, ',')) + (option.value.empty() ? "" : " " + option.value);
}

/// Text that roff prints as it is.
std::string roff(const std::string& text) {
  std::string escaped;
  for (const char c : text) {
    if (c == '.' && (escaped.empty() || escaped.back() == '\n')) escaped += "\\&";
    const std::size_t special = std::string_view("\\-'^~").find(c);
    constexpr std::array escapes{"\\e", "\\-", "\\(aq", "\\(ha", "\\(ti"};
    escaped += special == std::string_view::npos ? std::string(1, c) : escapes.at(special);
  }
  return escaped;
}

}  // namespace

std::string help_text(const Declaration& tool, const std::vector<Option>& own, const std::vector<Option>& common) {
  std::string text = fmt::format("{}: {}\n\nUsage: {}\n", tool.name, tool.summary, synopsis(tool));
  for (const std::string& paragraph : paragraphs(tool)) text += "\n" + filled(paragraph, 0);
  for (const auto& [title, options] : {std::pair("Options", &own), std::pair("Common options", &common)}) {
    if (!options->empty()) text += fmt::format("\n{}:\n", title);
    for (const Option& option : *options) text += "  " + usage(option) + "\n" + filled(option.help, 8);
  }
  text += "\nExamples:\n";
  for (const auto& [purpose, command] : tool.examples) text += fmt::format("  # {}\n  {}\n", purpose, command);
  return text + "\n" + filled(std::string("Exit status: ") + exit_statuses, 0);
}

std::string manual_page(const Declaration& tool, const std::vector<Option>& own, const std::vector<Option>& common) {
  std::string page =
      fmt::format(".\\\" Made from tools/{0}.cpp by 'make man'.\n.TH {0} 1 \"\" Backsolve\n.ad l\n.nh\n", tool.name);
  page += fmt::format(".SH NAME\n{} \\- {}\n.SH SYNOPSIS\n{}\n.SH DESCRIPTION\n", tool.name, roff(tool.summary),
                      roff(synopsis(tool)));
  Names body;
  for (const std::string& paragraph : paragraphs(tool)) body.push_back(roff(filled(paragraph, 0)));
  page += join(body, ".PP\n");
  for (const auto& [title, options] : {std::pair("OPTIONS", &own), std::pair("COMMON OPTIONS", &common)}) {
    if (!options->empty()) page += fmt::format(".SH {}\n", title);
    for (const Option& option : *options)
      page += ".TP\n.B " + roff(usage(option)) + "\n" + roff(filled(option.help, 0));
  }
  page += ".SH EXAMPLES\n";
  for (const auto& [purpose, command] : tool.examples) {
    page += fmt::format(".TP\n{}:\n.EX\n{}\n.EE\n", roff(purpose), roff(command));
  }
  Names references = tool.see_also;
  references.insert(references.end(), {"backsolve-files(5)", "backsolve(7)"});
  return page + ".SH EXIT STATUS\n" + roff(filled(exit_statuses, 0)) + ".SH SEE ALSO\n" + roff(join(references)) + "\n";
}

}  // namespace backsolve::cli
