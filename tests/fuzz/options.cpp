// The value of every kind of option, and a configuration file. The first byte chooses which.

#include <backsolve/acoustic/regions.hpp>
#include <backsolve/acoustic/sources.hpp>
#include <backsolve/cli/arguments.hpp>
#include <backsolve/cli/array_options.hpp>
#include <backsolve/cli/training_options.hpp>
#include <backsolve/core/grid.hpp>
#include <backsolve/field/convert.hpp>
#include <backsolve/gp/kernel.hpp>
#include <backsolve/nn/perceptron.hpp>
#include <backsolve/numeric/bands.hpp>
#include <backsolve/numeric/welch.hpp>
#include <backsolve/plot/backdrop.hpp>
#include <backsolve/vibration/faults.hpp>

#include "fuzzing.hpp"

using namespace backsolve;

namespace {

Variable ramp() {
  const std::vector<double> values = GridAxis{"", 0, 1, 24}.values();
  return Variable::of("u", {"t", "y", "x"}, Array::of(values, {2, 3, 4}));
}

void try_cuts(const std::string& text) {
  Dataset dataset;
  dataset.put_main(ramp());
  dataset.put(Variable::coordinate("x", {0, 0.5, 1, 1.5}));
  unless_refused([&] {
    for (const field::Slice& cut : field::parse_slices(text)) dataset = field::slice(dataset, cut).loaded();
  });
  unless_refused([&] { (void)apply_naming(dataset, {"", split_assignments(text), {}}).loaded(); });
  unless_refused([&] { (void)apply_naming(dataset, {"", {}, split_assignments(text)}).loaded(); });
  for (const field::Selection& cut : field::parse_selections(text)) dataset = field::select(dataset, cut).loaded();
}

void try_grid(const std::string& text) {
  for (const GridAxis& axis : parse_grid(text).axes) {
    if (axis.count < 10'000) (void)axis.values();
  }
}

void try_kernel(const std::string& text) {
  gp::Parameters parameters;
  gp::parse_kernel(text, {"x", "t", "load"}, "", 0, parameters);
}

void try_configuration(const std::string& text) {
  const io::FilePointer file = file_with(text);
  Names words{"tool", "--config", file->path()};
  std::vector<char*> pointers;
  for (std::string& word : words) pointers.push_back(word.data());
  const cli::Arguments arguments = cli::parse_arguments(
      3, pointers.data(),
      {{"--config", "FILE", "", {}}, {"-e,--equation", "TEXT", "", {}, true}, {"--sum", "", "", {}}});
  cli::history_line("tool", arguments);
}

}  // namespace

void try_input(std::string_view input) {
  static const std::vector<std::function<void(const std::string&)>> parsers{try_cuts,
                                                                            try_grid,
                                                                            try_kernel,
                                                                            try_configuration,
                                                                            parse_interval,
                                                                            parse_bounds,
                                                                            parse_count,
                                                                            parse_temperature,
                                                                            parse_percentage,
                                                                            field::parse_noise_level,
                                                                            nn::parse_widths,
                                                                            acoustic::parse_source,
                                                                            acoustic::parse_region,
                                                                            acoustic::parse_point,
                                                                            vibration::parse_bearing,
                                                                            vibration::parse_orders,
                                                                            cli::parse_emissivities,
                                                                            cli::parse_channels,
                                                                            cli::parse_temperature_difference,
                                                                            plot::parse_match,
                                                                            plot::parse_edges,
                                                                            numeric::parse_bands,
                                                                            numeric::parse_block,
                                                                            numeric::parse_overlap};
  if (input.size() > 1) parsers[static_cast<unsigned char>(input[0]) % parsers.size()](std::string(input.substr(1)));
}
