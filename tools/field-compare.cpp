#include <backsolve/cli/tool.hpp>
#include <backsolve/field/compare.hpp>

using namespace backsolve;

int main(int argc, char** argv) {
  cli::Tool tool({.name = "field-compare",
                  .summary = "compare a result with a reference, within a tolerance",
                  .description = R"(
It compares the main variables, or each column of numbers that two tables share, and prints the largest, root-mean-square and mean
difference in the input's units, and the relative difference ||input - reference|| / ||reference||. Units are converted, and a file
without any is taken in the other's. Shapes and coordinates must agree. --axes and --rename apply to the input alone.

With --tolerance, the status is 4 if a difference exceeds it, or if a value is missing in only one of the two.)",
                  .inputs = cli::Inputs::two,
                  .output = cli::Output::text,
                  .examples = {{"The scene comes back",
                                "irforward scene.tif --units C --emissivity 0.8 | irinvert | field-compare - "
                                "scene.tif --tolerance 0.002"},
                               {"For a script", "field-compare scene.tif scene.tif --format json"}},
                  .see_also = {"field-convert(1)"}});
  std::optional<double> tolerance;
  field::Metric metric = field::Metric::max;
  tool.option("--tolerance", "LIMIT", tolerance, parse_non_negative, "The largest difference that passes.");
  tool.choice<field::Metric>("--metric", field::metric_names, metric, "What the tolerance limits. Default: max.");

  return tool.run(argc, argv, [&](cli::Session& session) {
    const Dataset input = session.read();
    const auto differences =
        field::compare(input, session.read_file(session.inputs()[1], std::identity()).value_or(Dataset{}));
    for (const field::Difference& difference : differences) {
      if (!tolerance) break;
      if (difference.unmatched > 0) {
        session.mark_different(fmt::format("{}: {} missing in only one of the two", difference.variable,
                                           counted(difference.unmatched, "value")));
      } else if (difference.compared == 0 && differences.size() == 1) {
        session.mark_different(difference.variable + ": neither has a value to compare");
      } else if (difference.compared > 0 && !(difference.by(metric) <= *tolerance)) {
        session.mark_different(fmt::format("{}: the {} difference is {:.4g}, over the tolerance of {}",
                                           difference.variable, choice_name(metric, field::metric_names),
                                           difference.by(metric), *tolerance));
      }
    }
    session.write(field::difference_table(differences));
  });
}
