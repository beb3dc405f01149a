#include <backsolve/cli/ranks.hpp>
#include <backsolve/core/error.hpp>

#include <dlfcn.h>
#include <unistd.h>

#include <filesystem>

namespace backsolve::cli {

void Ranks::declare(Tool& tool, const std::string& help) {
  tool.add({"--mpi", "", help, [this](const std::string&) { is_wanted_ = true; }, false, false});
}

Team Ranks::join(Session& session) {
  if (!is_wanted_) return {};
  if (contains(session.inputs(), "-")) fail_usage("with --mpi the input is a file, which every rank reads");
  const std::filesystem::path path =
      std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path() / "lib/backsolve/libbacksolve-mpi.so";
  if (!std::filesystem::exists(path)) fail_usage("this build has no MPI; build again where CMake finds one");
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_GLOBAL);
  if (library == nullptr) fail_usage("MPI cannot be loaded: {}", dlerror());
  int rank = 0;
  int size = 1;
  reinterpret_cast<void (*)(int*, int*)>(dlsym(library, "backsolve_mpi_start"))(&rank, &size);
  end_ = reinterpret_cast<void (*)(int)>(dlsym(library, "backsolve_mpi_end"));
  if (rank > 0) session.report() = {};
  const auto add_up = reinterpret_cast<void (*)(double*, std::size_t)>(dlsym(library, "backsolve_mpi_add_up"));
  if (size == 1)
    session.report().note("there is one rank; start it with the mpiexec of the MPI that it was built with");
  return {static_cast<std::size_t>(rank), static_cast<std::size_t>(size),
          [=](std::span<double> values) { add_up(values.data(), values.size()); }};
}

int Ranks::leave(int status) const {
  if (end_ == nullptr) return status;
  const bool has_failed = status != 0 && status != static_cast<int>(ExitStatus::undetermined);
  if (has_failed) usleep(200'000);  // a launcher drops the output that it has not yet passed on
  end_(has_failed ? status : 0);
  return status;
}

}  // namespace backsolve::cli
