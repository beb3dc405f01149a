#include <backsolve/cli/tool.hpp>
#include <backsolve/core/error.hpp>
#include <backsolve/field/convert.hpp>
#include <backsolve/io/formats.hpp>

using namespace backsolve;

int main(int argc, char** argv) {
  cli::Tool tool({.name = "field-convert",
                  .summary = "convert between formats, and slice, sample, stack or add noise",
                  .description = R"(
Several inputs are stacked first: tables with a header row after row, anything else along the axis frame. The options
below then apply in their order here. Those that change values apply to the main variable.

The forward model stays true to the data: a crop makes the blur's boundary unknown, and thinning a picture or turning it into
a table drops what no longer holds.)",
                  .inputs = cli::Inputs::many,
                  .keeps_axis_order = true,
                  .examples = {{"A MATLAB array, with named axes",
                                "field-convert burgers.mat:usol --axes x,t --rename usol=u -o burgers.nc"},
                               {"Two sparse, noisy snapshots",
                                "field-convert burgers.h5 --select t=4:4.1 --noise 1% --sample 70 --sample-by t -o "
                                "snapshots.csv"},
                               {"A crop in kelvin",
                                "irinvert photo.jpg | field-convert --units K --slice y=10:50,x=20:70 -o crop.tif"}},
                  .see_also = {"field-info(1)", "field-compare(1)"}});
  field::ConvertOptions options;
  bool names_sources = false;
  std::string list;
  tool.flag("--name-sources", names_sources, "Add the variable source, with the input's name for each row or frame.");
  tool.option(
      "--gather", "FILE", list,
      "Do the same for the inputs that this file lists, one in a line. After a tab may come the name to record.");
  tool.flag("--transpose", options.transpose,
            "Reverse the order of the axes. This needs the whole variable in memory.");
  tool.option("--units", "UNIT", options.units, "Convert to this unit, or label values that have none.");
  tool.option(
      "--quantity", "apparent|true", options.quantity,
      [](const std::string& text) { return parse_choice<bool>(text, {"apparent", "true"}) ? "true" : "apparent"; },
      "Say what temperatures from elsewhere are.");
  tool.option("--slice", "AXIS=START:STOP:STEP,...", options.slices, field::parse_slices,
              "By position, as in Python with a positive step: from 0, without the stop, and negative from "
              "the end. One position "
              "drops the axis.");
  tool.option("--select", "NAME=LOW:HIGH,...", options.selections, field::parse_selections,
              "By the values of a coordinate or column, both ends included. One value takes the nearest.");
  tool.option("--noise", "STD|PERCENT%", options.noise, field::parse_noise_level,
              "Add Gaussian noise. Per cent are of the whole variable's standard deviation, before any slice.");
  tool.flag("--table", options.table, "Make a row of each point, with a column per axis.");
  tool.option("--sample", "N", options.sample, parse_count, "Keep this many random rows or points, as a table.");
  tool.option("--sample-by", "NAME", options.sample_by, "Keep that many for each value of this column or axis.");
  tool.choice<Type>("--type", {"float32", "float64"}, options.type, "Store the values in this type.");

  return tool.run(argc, argv, [&](cli::Session& session) {
    if (!list.empty() && session.inputs() != Names{"-"}) fail_usage("takes inputs or --gather, not both");
    for (const std::string& input : session.inputs()) session.allow_replacing(input);
    session.protect(list);
    Names names = list.empty() ? session.inputs() : Names();
    std::vector<Dataset> parts;
    parts.reserve(names.size());
    for (std::size_t i = 0; i < names.size(); ++i)
      parts.push_back(names.size() > 1 ? field::held_lightly(session.read(i)) : session.read(i));
    for (const std::string& line : list.empty() ? Names() : split_lines(io::read_text(list))) {
      if (line.empty()) continue;
      names.push_back(split(line, '\t').back());
      parts.push_back(*session.read_file(split(line, '\t')[0], field::held_lightly));
    }
    if (parts.empty()) fail_usage("--gather: {} lists no input", printable(list));
    options.seed = session.seed();
    const Dataset whole = names_sources || !list.empty()
                              ? field::stack_with_sources(parts, names, session.report())
                              : (parts.size() == 1 ? parts[0] : field::stack(parts, names, session.report()));
    session.write(field::convert(whole, options, session.report()));
  });
}
