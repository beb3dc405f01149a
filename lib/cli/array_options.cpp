#include <backsolve/cli/array_options.hpp>
#include <backsolve/core/units.hpp>

#include <cmath>
#include <cstring>

namespace backsolve::cli {

void ArrayArguments::declare(Tool& tool, const std::string& default_microphones) {
  tool.add({"--mics", "FILE|spiral:COUNT:DIAMETER",
            "Positions in metres, in channel order: Acoular XML, a table with x, y and z, or a sunflower spiral. " +
                default_microphones,
            [this](const std::string& text) {
              const Names parts = split(text, ':');
              if (lower_case(parts[0]) != "spiral") {
                file_ = text;
                return;
              }
              if (parts.size() != 3) fail("write spiral:COUNT:DIAMETER, as in spiral:64:1");
              options_.microphones = acoustic::spiral_array(parse_count(parts[1]), parse_positive(parts[2]));
            }});
  tool.option(
      "--mic-units", "mm|cm|m", metres_per_unit_,
      [](const std::string& text) { return unit_conversion(text, "m").scale; },
      "Of those positions, where a file has bare numbers in another unit.");
  tool.option("--sound-speed", "M_PER_S", options_.sound_speed, parse_positive, "Default: the input's own, else 343.");
  tool.option("--air", "TEMPERATURE", air_kelvin_, parse_temperature,
              "Or the air's temperature, as in 25C, for the speed of sound in dry air.");
  tool.option(
      "--flow", "x=M_PER_S,y=...,z=...", options_.flow, acoustic::parse_point,
      "The velocity of air that moves evenly past microphones and sources. Default: the input's own, else none.");
}

acoustic::ArrayOptions ArrayArguments::read(Session& session) const {
  acoustic::ArrayOptions options = options_;
  if (air_kelvin_ && options.sound_speed) fail_usage("give --sound-speed or --air, not both");
  if (air_kelvin_) options.sound_speed = 331.3 * std::sqrt(*air_kelvin_ / zero_celsius);
  options.metres_per_unit = metres_per_unit_;
  const auto read_positions = [&](Dataset table) {
    // The option overrides the file's own unit, and is no further factor.
    for (Variable& column : table.variables) {
      if (metres_per_unit_) column.attributes.erase("units");
    }
    return acoustic::read_points(table);
  };
  if (!file_.empty()) options.microphones = session.read_file(file_, read_positions);
  return options;
}

void check_channel_order(const Names& files) {
  // Outside the C locale a shell sorts without the punctuation.
  const auto bare = [](std::string name) {
    std::erase_if(name, [](unsigned char c) { return std::ispunct(c) != 0; });
    return name;
  };
  const auto early = std::ranges::adjacent_find(files, [](const std::string& a, const std::string& b) {
    return a.size() > b.size() && strverscmp(a.c_str(), b.c_str()) > 0;
  });
  if (early != files.end() && (std::ranges::is_sorted(files) || std::ranges::is_sorted(files, {}, bare)))
    fail_usage("{} comes before {}, as a * sorts them; list the channels in their order, as in ch{{1..24}}.wav",
               printable(early[0]), printable(early[1]));
}

Indices parse_channels(std::string_view text) {
  constexpr std::size_t most = 4096;
  Indices numbers;
  for (const std::string& part : split(text, ',')) {
    const Names ends = split(part, ':');
    const std::size_t last = parse_count(ends.back());
    if (ends.size() > 2 || last > most || parse_count(ends[0]) > last)
      fail("write channels from 1 to {}, as in 3,10:12", most);
    for (std::size_t number = parse_count(ends[0]); number <= last; ++number) numbers.push_back(number);
  }
  return numbers;
}

}  // namespace backsolve::cli
