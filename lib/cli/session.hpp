#pragma once

#include <backsolve/core/dataset.hpp>
#include <backsolve/core/error.hpp>
#include <backsolve/core/naming.hpp>
#include <backsolve/core/report.hpp>

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>

namespace backsolve::io {
class OutputFile;
}

namespace backsolve::cli {

/// What the options that every tool has came to.
struct Settings {
  std::string tool;
  std::string command;  ///< This run's line of history.
  Names inputs;
  Naming naming;
  std::string output = "-";
  std::string format;
  Names formats;  ///< Those that the tool writes, the default first.
  bool text_on_terminal = false;
  bool keeps_axis_order = false;
  std::size_t threads = 0;
  std::uint64_t seed = 0;
  bool quiet = false;
  bool verbose = false;
};

/// One run of a tool: its inputs, its output, and what it tells the user.
class Session {
 public:
  /// Refuses an output that cannot be written, before any work is done.
  explicit Session(Settings settings);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session();

  [[nodiscard]] const Names& inputs() const { return settings_.inputs; }
  [[nodiscard]] std::uint64_t seed() const { return settings_.seed; }
  [[nodiscard]] const std::string& format() const { return settings_.format; }
  [[nodiscard]] const std::string& output() const { return settings_.output; }
  [[nodiscard]] std::string history() const;
  Report& report() { return report_; }

  /// Fails if the result would replace this file, unless that was allowed: the result then holds all that the file did.
  void protect(const std::string& source) const;
  void allow_replacing(const std::string& source) { replaceable_.push_back(source); }

  /// A positional input, under `--axes` and `--rename`. Its history is carried on.
  Dataset read(std::size_t index = 0);
  std::vector<Dataset> read_all();

  /// `interpret(dataset)` for the file that an option names, or nothing if it names none. Errors name that file, and
  /// as with `read`, a status in it is passed on. A model's history is part of how the result was made. So is
  /// that of a training that is resumed, which gets a new status. Of a checkpoint, both are passed over.
  enum class History : std::uint8_t { dropped, carried, resumed, passed_over };
  template <class Interpret>
  auto read_file(const std::string& source, const Interpret& interpret, History history = History::dropped) {
    std::optional<std::decay_t<decltype(interpret(Dataset{}))>> result;
    if (!source.empty())
      at_place(source == "-" ? "standard input" : printable(source, 400),
               [&] { result = interpret(read_source(source, {}, history)); });
    return result;
  }

  /// For a tool that applies a model to a table or a grid: fails unless it has a model and one of those.
  void require_points(const std::string& model, bool has_grid, const std::string& trainer) const;

  /// Computes the result while writing it, with its history.
  void write(Dataset dataset);
  void write_bytes(const std::string& bytes);
  /// A further file, which appears only once the result has. It may be no input.
  void write_also(const std::string& path, const std::string& bytes);

  /// Ends the run with status 4, once the result is written.
  void mark_different(const std::string& reason) { difference_ = reason; }

  /// Prints the summary. It waits until now so that a failed run leaves one message.
  ExitStatus finish();

 private:
  void say(const std::string& line) const;
  void check_coordinates(const Dataset& dataset, bool is_input);
  Dataset read_source(const std::string& source, const Naming& naming, History history);
  [[nodiscard]] std::string output_name() const;

  Settings settings_;
  Report report_;
  std::unique_ptr<io::OutputFile> output_;
  std::vector<std::pair<std::string, std::unique_ptr<io::OutputFile>>> further_;
  Names history_;
  Names replaceable_;
  std::set<std::tuple<std::string, std::size_t, bool, bool>> directions_;  // (axis, length, rises, is of an input)
  std::vector<Names> stored_orders_;  // of the first input's axes, which its result gets too
  std::string difference_;
};

}  // namespace backsolve::cli
