#include <backsolve/cli/session.hpp>
#include <backsolve/core/frames.hpp>
#include <backsolve/core/take.hpp>
#include <backsolve/io/formats.hpp>
#include <backsolve/io/output_file.hpp>
#include <backsolve/io/text_table.hpp>

#include <unistd.h>

#include <chrono>
#include <filesystem>

namespace backsolve::cli {
namespace {

std::string choose_format(const Settings& settings) {
  const bool on_terminal = settings.output == "-" && isatty(STDOUT_FILENO) != 0;
  std::string format = settings.format;
  const std::string extension = std::filesystem::path(settings.output).extension();
  if (format.empty() && extension.size() > 1) {
    format = io::format_name(extension.substr(1));
    if (!contains(settings.formats, format)) {
      fail_usage("{}: the extension names no format that this tool writes ({}); change it or add --format",
                 printable(settings.output), join(settings.formats));
    }
  }
  if (format.empty()) format = on_terminal && settings.text_on_terminal ? "txt" : settings.formats[0];
  if (on_terminal && io::is_binary_format(format)) {
    fail_usage("the result is binary, and standard output is a terminal; pipe it on, or add -o FILE.{}", format);
  }
  return format;
}

bool is_same_file(const std::string& path, const std::string& other) {
  std::error_code absent;
  return std::filesystem::is_regular_file(path, absent) &&
         std::filesystem::equivalent(path, other == "-" ? "/dev/stdin" : other, absent);
}

/// A line every second on a terminal, rewritten in place; in a log, at intervals that double.
auto progress_printer(const std::string& tool) {
  using Clock = std::chrono::steady_clock;
  const bool terminal = isatty(STDERR_FILENO) != 0;
  return [tool, terminal, start = Clock::now(), due = terminal ? 1.0 : 15.0](std::size_t done, std::size_t total,
                                                                             const std::string& state) mutable {
    const double elapsed = std::chrono::duration<double>(Clock::now() - start).count();
    if (elapsed < due || done >= total) return;
    due = terminal ? elapsed + 1 : 2 * elapsed;
    fmt::print(stderr, "{}: {} %{}{}", tool, 100 * done / total, state.empty() ? "" : ", " + state,
               terminal ? " \r" : "\n");
  };
}

}  // namespace

Session::Session(Settings settings) : settings_(std::move(settings)) {
  settings_.format = choose_format(settings_);
  output_ = at_place(output_name(), [&] { return std::make_unique<io::OutputFile>(settings_.output); });
  if (settings_.quiet) return;
  report_.on_progress = progress_printer(settings_.tool);
  if (settings_.verbose) report_.on_detail = [this](const std::string& line) { say(line); };
}

Session::~Session() = default;

std::string Session::output_name() const {
  return settings_.output == "-" ? "standard output" : io::display_name(settings_.output);
}

void Session::say(const std::string& line) const { fmt::print(stderr, "{}: {}\n", settings_.tool, line); }

void Session::protect(const std::string& source) const {
  const auto [path, variable] = io::split_source(source);
  if (output() != "-" && is_same_file(output(), path) && !(variable.empty() && contains(replaceable_, source)))
    fail_usage("{} is an input, and would be lost under the result; give -o another name", output_name());
}

void Session::check_coordinates(const Dataset& dataset, bool is_input) {
  for (const Variable& variable : dataset.variables) {
    // xarray chooses this unit by itself, and a rate would silently be one for each of it.
    if (is_input && variable.units().find(" since ") != std::string::npos)
      report_.note("{} counts {}", printable(variable.name), printable(variable.units()));
    if (!variable.is_coordinate() || !contains({"x", "y"}, variable.name) || !is_real(variable.type) ||
        variable.size() < 2 || dataset.coordinate("x") == nullptr || dataset.coordinate("y") == nullptr)
      continue;
    const std::vector<double> start = variable.read(0, 2).numbers();
    const bool rises = start[1] > start[0];
    if (directions_.contains({variable.name, variable.size(), !rises, !is_input}))
      fail("{} runs one way in the input and the other way in a map that goes with it; store both in one order",
           variable.name);
    directions_.insert({variable.name, variable.size(), rises, is_input});
  }
}

Dataset Session::read_source(const std::string& source, const Naming& naming, History history) {
  protect(source);
  Dataset dataset = io::read_dataset(source, naming);
  if (!settings_.keeps_axis_order) {
    check_coordinates(dataset, contains(inputs(), source));
    const Dataset stored = std::exchange(dataset, in_picture_order(dataset));
    for (std::size_t i = 0; i < stored.variables.size() && !inputs().empty() && source == inputs()[0]; ++i) {
      if (stored.variables[i].axes != dataset.variables[i].axes) stored_orders_.push_back(stored.variables[i].axes);
    }
  }
  // In other people's files the attribute may mean anything.
  const std::string status = dataset.attributes.text("status");
  if (!status.empty() && dataset.attributes.contains("backsolve_format") && history < History::resumed)
    report_.doubt(status);
  const std::string lines(trim(dataset.attributes.text("history")));
  if ((history == History::carried || history == History::resumed) && !lines.empty() && !contains(history_, lines))
    history_.push_back(lines);
  return dataset;
}

Dataset Session::read(std::size_t index) {
  return read_source(settings_.inputs.at(index), settings_.naming, History::carried);
}

std::vector<Dataset> Session::read_all() {
  std::vector<Dataset> all;
  all.reserve(inputs().size());
  for (std::size_t i = 0; i < inputs().size(); ++i) all.push_back(read(i));
  return all;
}

void Session::require_points(const std::string& model, bool has_grid, const std::string& trainer) const {
  if (model.empty()) fail_usage("needs --model FILE, from {}", trainer);
  if (has_grid && inputs()[0] != "-") fail_usage("takes a table or --grid, not both");
  if (!has_grid && model == "-" && inputs()[0] == "-")
    fail_usage("the model and the table cannot both be standard input");
}

std::string Session::history() const {
  Names lines = history_;
  lines.push_back(settings_.command);
  return join(lines, "\n");
}

void Session::write(Dataset dataset) {
  if (format() == "txt") {
    write_bytes(io::format_table(dataset));
    return;
  }
  dataset.attributes["history"] = history();
  dataset.attributes.erase("status");
  // The input is at fault where a value cannot be computed; the output where one cannot be written.
  const std::string input = settings_.inputs.empty() ? "" : io::display_name(settings_.inputs[0]);
  for (Variable& variable : dataset.variables) {
    for (const Names& axes : stored_orders_) variable = in_order(variable, axes);
    variable.blame(input);
  }
  at_place(output_name(), [&] {
    io::write_dataset(dataset, format(), output_->file(), report_);
    output_->commit();
  });
}

void Session::write_bytes(const std::string& bytes) {
  at_place(output_name(), [&] {
    output_->file().append(bytes);
    output_->commit();
  });
}

void Session::write_also(const std::string& path, const std::string& bytes) {
  Names taken = inputs();
  taken.push_back(output());
  for (const std::string& other : taken) {
    if (path == other || is_same_file(path, other))
      fail_usage("{} is the input or the output already; choose another name", printable(path));
  }
  at_place(io::display_name(path),
           [&] { further_.emplace_back(path, std::make_unique<io::OutputFile>(path)).second->file().append(bytes); });
}

ExitStatus Session::finish() {
  for (const auto& further : further_) at_place(io::display_name(further.first), [&] { further.second->commit(); });
  if (!settings_.quiet) {
    for (const std::string& note : report_.notes()) say(note);
  }
  const std::string status = report_.status();
  if (!status.empty()) say("the result is not to be trusted: " + status);
  if (!difference_.empty()) {
    say(difference_);
    return ExitStatus::differs;
  }
  return status.empty() ? ExitStatus::done : ExitStatus::undetermined;
}

}  // namespace backsolve::cli
