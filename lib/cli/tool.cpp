#include <backsolve/cli/arguments.hpp>
#include <backsolve/cli/completion.hpp>
#include <backsolve/cli/manual.hpp>
#include <backsolve/cli/process.hpp>
#include <backsolve/cli/tool.hpp>
#include <backsolve/core/parallel.hpp>
#include <backsolve/core/simd.hpp>
#include <backsolve/io/decoding.hpp>
#include <backsolve/io/formats.hpp>

namespace backsolve::cli {
namespace {

constexpr std::size_t most_threads = 1024;

Names output_formats(Output output) {
  if (output == Output::picture) return {"png", "svg", "pdf"};
  if (output == Output::model) return {"h5", "nc"};
  Names formats = io::dataset_formats();
  if (output != Output::dataset) formats.emplace_back("txt");
  return formats;
}

struct Requests {
  bool help = false;
  bool manual = false;
  bool version = false;
  std::optional<Shell> completion;
  std::string configuration;
};

std::vector<Option> common_options(const Declaration& tool, Settings& settings, Requests& requests) {
  const auto raise = [](bool& flag) { return [&flag](const std::string&) { flag = true; }; };
  const auto unrecorded = [](Option option) {
    option.recorded = false;
    return option;
  };
  std::vector<Option> options;
  if (tool.inputs != Inputs::none) {
    options = {{"--axes", "x,t=tt",
                "Name the axes of a bare array, in the order that its author sees them. Coordinates come "
                "from the file's "
                "vectors of those names, or of the name after the equals sign.",
                [&](const std::string& text) { settings.naming.axes = split_assignments(text); }},
               {"--rename", "OLD=NEW,...", "Rename variables, columns or axes on the way in.",
                [&](const std::string& text) { settings.naming.renames = split_assignments(text); }}};
  }
  const std::vector<Option> always{
      unrecorded({"-o,--output", "FILE",
                  "Write here, in the format of the extension, in place of standard output. An existing file is "
                  "replaced only by a whole result.",
                  [&](const std::string& text) { settings.output = text; }}),
      unrecorded({"--format", join(settings.formats, "|"), "The output's format, whatever its name.",
                  [&](const std::string& text) {
                    settings.format =
                        settings.formats[parse_choice<std::size_t>(io::format_name(text), settings.formats)];
                  }}),
      unrecorded({"--threads", "N", "Default: SLURM_CPUS_PER_TASK, OMP_NUM_THREADS, else the affinity mask.",
                  [&](const std::string& text) {
                    settings.threads = parse_count(text);
                    if (settings.threads > most_threads) fail("the most is {}", most_threads);
                  }}),
      {"--seed", "N", "For everything random. Default: 0.",
       [&](const std::string& text) { settings.seed = parse_index(text); }},
      unrecorded({"--config", "FILE", "Read options from lines of NAME = VALUE. The command line overrides them.",
                  [&](const std::string& text) { requests.configuration = text; }}),
      unrecorded({"-q,--quiet", "", "Print errors only.", raise(settings.quiet)}),
      unrecorded({"-v,--verbose", "", "Print each step.", raise(settings.verbose)}),
      {"-h,--help", "", "Print the help.", raise(requests.help)},
      {"--man", "", "Print the manual page, as roff.", raise(requests.manual)},
      {"--completion", "bash|zsh", "Print the script with which that shell completes the options.",
       [&](const std::string& text) { requests.completion = parse_choice<Shell>(text, shell_names); }},
      {"--version", "", "Print the version and the vector code in use.", raise(requests.version)}};
  options.insert(options.end(), always.begin(), always.end());
  return options;
}

void require_input_count(Inputs wanted, Names& inputs) {
  if (wanted == Inputs::none && !inputs.empty()) fail_usage("takes no input file, but got '{}'", printable(inputs[0]));
  if (wanted == Inputs::one && inputs.size() > 1) fail_usage("takes one input, but got: {}", listing(inputs));
  if (wanted == Inputs::two && inputs.size() == 1) inputs.insert(inputs.begin(), "-");
  if (wanted == Inputs::two && inputs.size() != 2) fail_usage("takes an input and a reference (see --help)");
  if (wanted >= Inputs::one && inputs.empty()) inputs.emplace_back("-");
}

}  // namespace

int Tool::run(int argc, char** argv, const std::function<void(Session&)>& job) noexcept {
  const auto failure = [&](const char* message, ExitStatus status) {
    std::fprintf(stderr, "%s: %s\n", declaration_.name.c_str(), message);
    return static_cast<int>(status);
  };
  try {
    prepare_process();
    io::Decoding::report_faults_as(declaration_.name);
    Settings settings;
    settings.tool = declaration_.name;
    settings.formats = output_formats(declaration_.output);
    settings.keeps_axis_order = declaration_.keeps_axis_order;
    settings.text_on_terminal = declaration_.output == Output::table;
    if (declaration_.output == Output::text) std::ranges::rotate(settings.formats, settings.formats.end() - 1);
    Requests requests;
    const std::vector<Option> common = common_options(declaration_, settings, requests);
    std::vector<Option> all = options_;
    all.insert(all.end(), common.begin(), common.end());

    Arguments arguments = parse_arguments(argc, argv, all);
    if (requests.help) fmt::print("{}", help_text(declaration_, options_, common));
    if (requests.manual) fmt::print("{}", manual_page(declaration_, options_, common));
    if (requests.version) {
      fmt::print("{} (Backsolve) {}\nvector code: {} bits\n", settings.tool, BACKSOLVE_VERSION, 8 * vector_bytes());
      if (!linear_algebra().empty()) fmt::print("linear algebra: {}\n", linear_algebra());
    }
    if (requests.completion) fmt::print("{}", completion_script(*requests.completion, settings.tool, all));
    if (requests.help || requests.manual || requests.version || requests.completion) return 0;

    settings.command = history_line(settings.tool, arguments);
    require_input_count(declaration_.inputs, arguments.inputs);
    settings.inputs = arguments.inputs;
    set_thread_count(settings.threads > 0 ? settings.threads : default_thread_count());
    Session session(settings);
    session.protect(requests.configuration);
    at_place(settings.inputs.empty() ? "" : io::display_name(settings.inputs[0]), [&] { job(session); });
    return static_cast<int>(session.finish());
  } catch (const Error& error) {
    return failure(error.what(), error.status());
  } catch (const std::bad_alloc&) {
    return failure("out of memory", ExitStatus::bad_input);
  } catch (const std::exception& error) {
    return failure(error.what(), ExitStatus::bad_input);
  }
}

}  // namespace backsolve::cli
