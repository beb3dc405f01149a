#include <backsolve/core/error.hpp>
#include <backsolve/io/decoding.hpp>

#include <sys/time.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cmath>
#include <csignal>
#include <cstring>

namespace backsolve::io {
namespace {

std::string tool_name;
std::atomic<const char*> current_place = nullptr;
bool has_timer = false;

void end_process(int signal) {
  const char* place = current_place;
  if (place == nullptr) {
    std::signal(signal, SIG_DFL);
    std::raise(signal);
    return;
  }
  for (const char* text :
       {tool_name.c_str(), ": ", place, ": it is too damaged for the library that reads its format\n"}) {
    if (write(STDERR_FILENO, text, std::strlen(text)) < 0) break;
  }
  _exit(static_cast<int>(ExitStatus::bad_input));
}

}  // namespace

Decoding::Decoding(const std::string& place) : outer_place_(current_place.exchange(place.c_str())) {}

Decoding::~Decoding() {
  limit_seconds(0);
  current_place = outer_place_;
}

void Decoding::limit_seconds(double seconds) {
  if (tool_name.empty() || (seconds == 0 && !has_timer)) return;
  has_timer = seconds > 0;
  const itimerval timer{{}, {static_cast<time_t>(std::ceil(seconds)), 0}};
  setitimer(ITIMER_PROF, &timer, nullptr);
}

void Decoding::report_faults_as(const std::string& tool) {
  tool_name = tool;
  static std::array<char, std::size_t{64} << 10U> spare_stack;  // for a library that has used up its own
  const stack_t stack{spare_stack.data(), 0, spare_stack.size()};
  sigaltstack(&stack, nullptr);
  struct sigaction action{};
  action.sa_handler = end_process;
  action.sa_flags = SA_ONSTACK;
  for (const int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGABRT, SIGPROF}) {
    // Profilers and sanitizers keep theirs.
    if (struct sigaction old{}; sigaction(signal, nullptr, &old) == 0 && old.sa_handler == SIG_DFL)
      sigaction(signal, &action, nullptr);
  }
}

}  // namespace backsolve::io
