#include <backsolve/cli/checkpoints.hpp>
#include <backsolve/io/formats.hpp>
#include <backsolve/io/output_file.hpp>

#include <atomic>
#include <chrono>
#include <csignal>
#include <filesystem>

namespace backsolve::cli {
namespace {

namespace fs = std::filesystem;

constexpr const char* checkpoint_status = "it is a checkpoint of a training that has not ended";

std::atomic<std::int64_t> first_signal_time = 0;

void note_signal(int signal) {
  // `timeout` and Slurm send theirs to the process and to its group, which is one request.
  const std::int64_t now = std::chrono::steady_clock::now().time_since_epoch() / std::chrono::milliseconds(1);
  if (first_signal_time == 0) first_signal_time = now;
  if (now - first_signal_time < 500) return;
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

void write_checkpoint(const std::string& path, const Session& session, Dataset model) {
  Report unfinished;
  unfinished.doubt(checkpoint_status);
  model.attributes["history"] = session.history();
  at_place(io::display_name(path), [&] {
    io::OutputFile output(path);
    io::write_dataset(model, "h5", output.file(), unfinished);
    output.commit();
  });
}

}  // namespace

void Checkpoints::declare(Tool& tool) {
  tool.add({"--checkpoint", "FILE",
            "Save the training here at least once a minute, and remove it at the end. If it holds a training of the "
            "same problem and data, "
            "that is continued. Default: the -o file with .checkpoint added.",
            [this](const std::string& text) { path_ = text; }, false, false});
  tool.option("--resume", "FILE", resumed_, "Train this model further, on the same problem and data.");
}

nn::Surroundings Checkpoints::begin(Session& session) {
  const std::string& output = session.output();
  const auto is_file = [](const std::string& path) {
    return path != "-" && (!fs::exists(path) || fs::is_regular_file(path));
  };
  if (!path_.empty() &&
      (!is_file(path_) || fs::weakly_canonical(fs::absolute(path_)) == fs::weakly_canonical(fs::absolute(output))))
    fail_usage("--checkpoint needs a file of its own");
  if (path_.empty() && is_file(output) && !fs::absolute(output).string().starts_with("/dev/"))
    path_ = output + ".checkpoint";

  nn::Surroundings surroundings{[] { return first_signal_time != 0; }, {}, {}, resumed_, !resumed_.empty()};
  if (!path_.empty()) {
    at_place(io::display_name(path_), [&] {
      const io::OutputFile trial(path_);
      if (!fs::exists(path_)) return;
      if (io::read_dataset(path_).attributes.text("status") != checkpoint_status)
        fail("it is not a checkpoint, and would be replaced by one; name another file with --checkpoint");
      if (resumed_.empty()) surroundings.earlier_name = path_;
    });
    surroundings.save = [this, &session](const Dataset& model) { write_checkpoint(path_, session, model); };
  }
  session.allow_replacing(resumed_);
  surroundings.earlier =
      session.read_file(surroundings.earlier_name, std::identity(),
                        resumed_.empty() ? Session::History::passed_over : Session::History::resumed);
  for (const int signal : {SIGINT, SIGTERM}) std::signal(signal, note_signal);
  return surroundings;
}

void Checkpoints::finish(Session& session, const Dataset& model) const {
  if (first_signal_time == 0) {
    session.write(model);
    std::error_code ignored;
    fs::remove(path_, ignored);
    return;
  }
  if (!path_.empty()) write_checkpoint(path_, session, model);
  const bool keeps_old = !path_.empty() && session.output() != "-" && fs::is_regular_file(session.output()) &&
                         fs::file_size(session.output()) > 0;
  session.report().doubt(path_.empty() ? "a signal ended the training early; continue it with --resume"
                                       : "a signal ended the training early; the same command continues it");
  if (keeps_old)
    session.report().note("{} is left as it was, and the model so far is {}", io::display_name(session.output()),
                          io::display_name(path_));
  if (!keeps_old) session.write(model);
}

}  // namespace backsolve::cli
