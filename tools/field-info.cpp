#include <backsolve/cli/tool.hpp>
#include <backsolve/field/describe.hpp>

using namespace backsolve;

int main(int argc, char** argv) {
  cli::Tool tool({.name = "field-info",
                  .summary = "describe a file of any format that the tools read",
                  .description = R"(
It prints each variable with its axes, type, units and range, then the attributes, the history and the forward model.
With another format than txt, it writes a table with a row per variable. It reads every value, so it also finds damage.)",
                  .output = cli::Output::text,
                  .keeps_axis_order = true,
                  .examples = {{"What the camera stored", "field-info photo.jpg"},
                               {"For a script", "field-info run.h5 --format csv"}},
                  .see_also = {"field-convert(1)"}});
  bool brief = false;
  tool.flag("--brief", brief, "Do not read the values.");

  return tool.run(argc, argv, [&](cli::Session& session) {
    const Dataset dataset = session.read();
    if (session.format() == "txt") {
      session.write_bytes(field::describe_dataset(dataset, !brief));
    } else {
      session.write(field::variable_table(dataset, !brief));
    }
  });
}
