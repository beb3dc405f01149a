#include <backsolve/cli/arguments.hpp>
#include <backsolve/io/formats.hpp>

#include <CLI/CLI.hpp>

#include <algorithm>
#include <numeric>

namespace backsolve::cli {
namespace {

std::string long_name(const Option& option) { return split(option.names, ',').back(); }

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j < row.size(); ++j) {
      diagonal = std::exchange(row[j], std::min({row[j] + 1, row[j - 1] + 1, diagonal + (letter == b[j - 1] ? 0 : 1)}));
    }
  }
  return row.back();
}

std::string unknown_option(const std::string& word, const std::vector<Option>& options) {
  const std::string name = word.substr(0, word.find('='));
  const auto distance = [&](const Option& option) {
    return long_name(option).starts_with(name) ? 1 : edit_distance(name, long_name(option));
  };
  const Option& nearest = *std::ranges::min_element(options, {}, distance);
  return fmt::format("unknown option '{}'; {}", printable(name),
                     distance(nearest) <= 2 ? "did you mean " + long_name(nearest) + "?" : "see --help");
}

/// The values of each option, in the order of `options`. A flag that is set has one, empty.
using Values = std::vector<Names>;

Values parse_command_line(int argc, char** argv, const std::vector<Option>& options, Names& inputs) {
  CLI::App app;
  app.set_help_flag();
  app.allow_extras();
  std::vector<CLI::Option*> declared;
  declared.reserve(options.size());
  for (const Option& option : options) {
    // One value at a time, as text: the library would swallow the next input, and read "0,5" as 5.
    declared.push_back(option.value.empty()
                           ? app.add_flag(option.names)->disable_flag_override()
                           : app.add_option(option.names)->expected(1)->allow_extra_args(false)->take_all());
  }
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    fail_usage("{} (see --help)", error.what());
  }
  bool options_ended = false;
  for (const std::string& word : app.remaining()) {
    const bool like_option = !options_ended && word.size() > 1 && word[0] == '-' && word[1] != ':';
    options_ended = options_ended || word == "--";
    if (like_option && word != "--") fail_usage("{}", unknown_option(word, options));
    if (!like_option) inputs.push_back(word);
  }
  Values values;
  for (const CLI::Option* option : declared) values.push_back(option->results());
  return values;
}

/// Lines of `name = value`, or a flag's name alone; `#` begins a comment, at the start or after two spaces. The value
/// is everything after the first equals sign, so grids and equations need no quotes.
Values parse_config(const std::string& path, const std::vector<Option>& options) {
  Values values(options.size());
  const Names lines = split_lines(io::read_text(path));
  for (std::size_t number = 0; number < lines.size(); ++number) {
    const std::string_view line = trim(std::string_view(lines[number]).substr(0, lines[number].find("  #")));
    if (line.empty() || line.starts_with('#')) continue;
    const std::size_t equals = std::min(line.find('='), line.size());
    const std::string key = lower_case(trim(line.substr(0, equals)));
    const std::string name = key.starts_with("--") ? key : "--" + key;
    std::string value(trim(line.substr(std::min(equals + 1, line.size()))));
    if (value.size() > 1 && value.find_first_of("'\"") == 0 && value.back() == value[0])
      value = value.substr(1, value.size() - 2);
    const auto option =
        std::ranges::find_if(options, [&](const Option& each) { return contains(split(each.names, ','), name); });
    if (option == options.end()) fail_usage("{}, line {}: {}", path, number + 1, unknown_option(name, options));
    const bool is_flag = option->value.empty();
    if (is_flag && !contains({"", "true", "false"}, lower_case(value))) {
      fail_usage("{}, line {}: {} is true or false", path, number + 1, key);
    }
    if (!is_flag || lower_case(value) != "false")
      values[static_cast<std::size_t>(option - options.begin())].push_back(value);
  }
  return values;
}

std::string shell_word(const std::string& word) {
  const auto plain = [](unsigned char c) { return std::isalnum(c) != 0 || std::strchr("_-+=.,:/%@", c) != nullptr; };
  if (!word.empty() && std::ranges::all_of(word, plain)) return word;
  const bool needs_escapes = printable(word, word.size()) != word;
  std::string quoted;
  for (const char c : word) {
    if (c == '\'') quoted += needs_escapes ? "\\" : "'\\'";
    if (c == '\\' && needs_escapes) quoted += '\\';
    quoted += c;
  }
  return needs_escapes ? "$'" + printable(quoted, std::string::npos) + "'" : "'" + quoted + "'";
}

}  // namespace

Arguments parse_arguments(int argc, char** argv, const std::vector<Option>& options) {
  Arguments arguments;
  const Values given = parse_command_line(argc, argv, options, arguments.inputs);
  const Names& config =
      given[static_cast<std::size_t>(std::ranges::find(options, "--config", long_name) - options.begin())];
  const Values configured = config.empty() ? Values(options.size()) : parse_config(config.back(), options);
  for (std::size_t i = 0; i < options.size(); ++i) {
    const Option& option = options[i];
    const Names& values = given[i].empty() ? configured[i] : given[i];
    if (values.size() > 1 && !option.repeatable && !option.value.empty())
      fail_usage("{} is given twice", long_name(option));
    for (const std::string& value : values) {
      try {
        if (value.empty() && !option.value.empty()) fail("needs a value");
        if (option.set) option.set(value);
      } catch (const Error& error) {
        fail_usage("{}: {}", long_name(option), error.what());
      }
      if (option.recorded) arguments.recorded.push_back(long_name(option));
      if (option.recorded && !option.value.empty()) arguments.recorded.push_back(value);
    }
  }
  return arguments;
}

std::string history_line(const std::string& tool, const Arguments& arguments) {
  std::string line = tool;
  for (const std::string& input : arguments.inputs) {
    const bool like_option = input.size() > 1 && input[0] == '-' && input[1] != ':';
    line += " " + shell_word(like_option ? "./" + input : input);
  }
  for (const std::string& word : arguments.recorded) line += " " + shell_word(word);
  return line;
}

}  // namespace backsolve::cli
