#include <backsolve/cli/completion.hpp>
#include <backsolve/core/error.hpp>

namespace backsolve::cli {
namespace {

/// The words among a value's alternatives. Placeholders are in capitals.
Names choices(const Option& option) {
  Names words = split(option.value, '|');
  if (words.size() < 2) return {};
  std::erase_if(words, [](const std::string& word) {
    return word.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") != std::string::npos &&
           !contains({"C", "K", "F"}, word);
  });
  return words;
}

bool takes_file(const Option& option) {
  return std::ranges::any_of(Names{"FILE", "TABLE", "PICTURE", "MODEL"},
                             [&](const std::string& word) { return option.value.find(word) != std::string::npos; });
}

std::string bash_script(const std::string& tool, const std::vector<Option>& options) {
  Names all;
  std::string cases;
  for (const Option& option : options) {
    const Names names = split(option.names, ',');
    all.insert(all.end(), names.begin(), names.end());
    if (!option.value.empty())
      cases += fmt::format("    {}) words='{}' files={} ;;\n", join(names, "|"), join(choices(option), " "),
                           takes_file(option) ? "yes" : "");
  }
  return fmt::format(R"script(_backsolve_{0}() {{
  local words='' files=yes
  case $3 in
{1}    *) [[ $2 == -* ]] && words='{2}' files= ;;
  esac
  mapfile -t COMPREPLY < <(compgen -W "$words" ${{files:+-f}} -- "$2")
}}
complete -o filenames -F _backsolve_{0} {0}
)script",
                     tool, cases, join(all, " "));
}

std::string zsh_script(const std::string& tool, const std::vector<Option>& options) {
  std::string script = fmt::format("#compdef {}\n_arguments", tool);
  for (const Option& option : options) {
    std::string help;
    for (const char c : option.help.substr(0, option.help.find(". ")))
      help += c == '\''
                  ? "'\\''"
                  : (std::string_view("[]:\\").find(c) != std::string::npos ? std::string{'\\', c} : std::string{c});
    const std::string action =
        takes_file(option) ? "_files" : (choices(option).empty() ? " " : "(" + join(choices(option), " ") + ")");
    for (const std::string& name : split(option.names, ','))
      script += fmt::format(" \\\n  '{}{}[{}]{}'", option.repeatable ? "*" : "", name, help,
                            option.value.empty() ? "" : ":value:" + action);
  }
  return script + " \\\n  '*:input:_files'\n";
}

}  // namespace

std::string completion_script(Shell shell, const std::string& tool, const std::vector<Option>& options) {
  return shell == Shell::bash ? bash_script(tool, options) : zsh_script(tool, options);
}

}  // namespace backsolve::cli
