#include <backsolve/cli/shared_options.hpp>
#include <backsolve/core/table.hpp>
#include <backsolve/io/photograph.hpp>
#include <backsolve/plot/compose.hpp>
#include <backsolve/plot/render.hpp>

#include <filesystem>

using namespace backsolve;

int main(int argc, char** argv) {
  cli::Tool tool(
      {.name = "field-plot",
       .summary = "draw maps and curves as PNG, SVG or PDF",
       .description = R"(
Pictures and grids become maps, with a panel per frame or frequency, and further panels for a _std. A picture has row 0 on top; a map
with coordinates has x to the right and y up. Sound is in decibels, and a complex field is drawn by its size.

Tables, recordings and grids of a few rows become curves, with bands or bars of two standard deviations for a _std. A table of
coefficients gets a panel for each.

With --photo a map lies over a photograph, which shows through wherever the map is below its colours' range.)",
       .output = cli::Output::picture,
       .examples = {{"A thermal picture", "irinvert photo.jpg | field-plot --title 'Pump 3' -o pump.pdf"},
                    {"Sound maps down to 20 dB below their peaks", "field-plot maps.h5 --dynamic-range 20 -o maps.png"},
                    {"Sound sources on a photograph of 2 by 1.5 metres",
                     "field-plot maps.h5 --photo machine.png --photo-extent x=-1:1,y=-0.75:0.75 -o sources.png"},
                    {"Snapshots, a colour for each time",
                     "field-plot snapshots.csv --x x --y u --by t -o snapshots.svg"}},
       .see_also = {"field-convert(1)"}});
  plot::PlotOptions options;
  plot::PageOptions page;
  Names overlays;
  tool.choice<plot::PlotKind>("--kind", plot::kind_names, options.kind, "Default: by the data's shape.");
  tool.option("--title", "TEXT", options.title, "Above the figure.");
  tool.option("--range", "LOW:HIGH", options.range, parse_interval,
              "Of the colours, or of the curves' values, in the units drawn. Default: the data's.");
  tool.choice<plot::Colours>("--colours", plot::colour_names, options.colours,
                             "Default: inferno for heat and sound, diverging for signed values, else viridis.");
  tool.option("--dynamic-range", "DB", options.dynamic_range, parse_positive,
              "How far below its maximum a sound map is coloured. Default: 15.");
  tool.flag("--linear", options.linear, "Draw sound as it is, not in decibels.");
  tool.option("--panels", "N", options.panels, parse_count,
              "The most panels; more frames are thinned evenly. Default: 12.");
  tool.option("--x", "NAME", options.x, "The column or axis across. Default: x, else the first column.");
  tool.option(
      "--y", "NAME,...", options.y, [](const std::string& text) { return split(text, ','); },
      "The columns to draw together. Default: y, the main one, or a panel for each.");
  tool.option("--by", "NAME", options.by,
              "A curve for each value of this column. Default: t, in a table with t and x.");
  tool.list("--overlay", "TABLE", overlays, std::identity(),
            "Draw the same columns of this table too, as points if they are few or scattered. Repeat it for more.");
  std::string photo;
  tool.option("--photo", "FILE", photo,
              "A PNG or JPEG to lay the maps over, or a FLIR file with a visible picture, which then places itself.");
  std::string backdrop;
  tool.option("--backdrop", "FILE", backdrop,
              "Or a picture of measurements, such as temperatures, in grey and with row 0 on top.");
  tool.option("--photo-extent", "x=LOW:HIGH,y=LOW:HIGH", options.photo.edges, plot::parse_edges,
              "The photograph's edges, across and up, in the map's coordinates. Default: the map's own.");
  tool.list("--match", "X,Y=COLUMN,ROW", options.photo.matches, plot::parse_match,
            "Or a point of the map and its pixel in the photograph, from 0,0 at the top left. Give two for a straight "
            "view, three for a slanted one, and four or more for perspective.");
  tool.option("--opacity", "SHARE", options.photo.opacity, cli::parse_share_or_zero,
              "Of a map over a photograph. Default: 0.65.");
  tool.option("--width", "MM", page.panel_width, parse_positive,
              "Of each panel, without its labels, which keep their size of 8 to 9 points.");
  tool.option("--dpi", "N", page.dots_per_inch, parse_positive, "For PNG. Default: 200.");

  return tool.run(argc, argv, [&](cli::Session& session) {
    for (const std::string& file : overlays)
      options.overlays.emplace_back(std::filesystem::path(file).stem(),
                                    session.read_file(file, as_table).value_or(Dataset{}));
    options.photo.photograph = session.read_file(backdrop, plot::as_photograph);
    session.protect(photo);
    if (!photo.empty()) options.photo.photograph = io::read_photograph(photo);
    session.write_bytes(plot::render(plot::compose(session.read(), options, session.report()), session.format(), page));
  });
}
