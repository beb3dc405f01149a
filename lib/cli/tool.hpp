#pragma once

#include <backsolve/cli/session.hpp>
#include <backsolve/core/error.hpp>
#include <backsolve/core/number.hpp>
#include <backsolve/core/text.hpp>

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace backsolve::cli {

struct Option {
  std::string names;  ///< `--psf`, or `-e,--equation`.
  std::string value;  ///< The placeholder in the help; empty for a flag.
  std::string help;
  std::function<void(const std::string&)> set;
  bool repeatable = false;
  bool recorded = true;  ///< Whether it shapes the result, and so belongs in the history.
};

enum class Inputs : std::uint8_t { none, optional, one, two, many };

/// What goes to standard output when no format is named.
enum class Output : std::uint8_t {
  dataset,  ///< HDF5
  table,    ///< HDF5, or text on a terminal
  text,     ///< text for people
  picture,  ///< PNG
  model,    ///< HDF5, and no other format
};

/// The one declaration of a tool, from which its parser, help and manual page all come.
struct Declaration {
  std::string name;
  std::string summary;
  std::string description;  ///< Paragraphs, with an empty line between them. Lines are filled.
  Inputs inputs = Inputs::one;
  Output output = Output::dataset;
  /// Otherwise a job gets its pictures as (..., y, x), however they are stored.
  bool keeps_axis_order = false;
  std::vector<std::pair<std::string, std::string>> examples;  ///< (what it does, command line)
  Names see_also;                                             ///< `beamform(1)`
};

class Tool {
 public:
  explicit Tool(Declaration declaration) : declaration_(std::move(declaration)) {}

  /// An option whose text becomes `target` through `parse`, which fails on a bad value.
  template <class Target, class Parse>
  void option(std::string names, std::string value, Target& target, const Parse& parse, std::string help) {
    add({std::move(names), std::move(value), std::move(help),
         [&target, convert = std::decay_t<Parse>(parse)](const std::string& text) { target = convert(text); }});
  }

  void option(std::string names, std::string value, std::string& target, std::string help) {
    option(std::move(names), std::move(value), target, std::identity(), std::move(help));
  }

  /// An option that may be given many times.
  template <class Item, class Parse>
  void list(std::string names, std::string value, std::vector<Item>& target, const Parse& parse, std::string help) {
    add({std::move(names), std::move(value), std::move(help),
         [&target, convert = std::decay_t<Parse>(parse)](const std::string& text) { target.push_back(convert(text)); },
         true});
  }

  /// One of `words`, which name the values of `Enum` in order.
  template <class Enum, class Target>
  void choice(std::string names, const Names& words, Target& target, std::string help) {
    option(
        std::move(names), join(words, "|"), target,
        [words](const std::string& text) { return parse_choice<Enum>(text, words); }, std::move(help));
  }

  void flag(std::string names, bool& target, std::string help) {
    add({std::move(names), "", std::move(help), [&target](const std::string&) { target = true; }});
  }

  void add(Option option) { options_.push_back(std::move(option)); }

  /// The whole of `main`: parses, runs `job`, reports, and returns the exit status.
  int run(int argc, char** argv, const std::function<void(Session&)>& job) noexcept;

 private:
  Declaration declaration_;
  std::vector<Option> options_;
};

}  // namespace backsolve::cli
