// FLIR's container, in a JPEG or alone, and the temperatures that its settings give.

#include <backsolve/infrared/invert.hpp>
#include <backsolve/io/flir.hpp>

#include "fuzzing.hpp"

using namespace backsolve;

void try_input(std::string_view input) {
  if (input.empty()) return;
  const io::FilePointer file = file_with(input);
  const Dataset camera = input.starts_with("\xFF\xD8") ? io::read_flir_jpeg(*file) : io::read_flir_blocks(file);
  Report report;
  (void)infrared::true_temperature(camera, {}, report).loaded();
  (void)report.notes();
  io::visible_bytes(camera, "visible.jpg");
}
