#include <backsolve/core/error.hpp>
#include <backsolve/core/number.hpp>
#include <backsolve/core/recording.hpp>
#include <backsolve/core/units.hpp>
#include <backsolve/io/acoustic_layouts.hpp>

#include <pugixml.hpp>

namespace backsolve::io {
namespace {

Stage aiaa_array(const Dataset& file, const Variable& stored) {
  if (stored.rank() != 2) fail("the microphone positions are {}, not channels x 3", describe(stored.shape));
  const Array positions = stored.read().as(Type::float64);
  Stage array("array");
  array.put(
      Variable::of("position", {"channel", "xyz"}, stored.shape[1] == 3 ? positions : positions.transposed(), "m"));
  if (const auto speed = file.attributes.number("MeasurementData/speedOfSoundMPerS"))
    array.attributes["sound_speed"] = *speed;
  const auto mach = file.attributes.find("MetaData/TestAttributes/machNumber");
  if (mach != file.attributes.end()) array.attributes["mach_number"] = mach->second;
  return array;
}

void add_aiaa_cross_spectra(const Dataset& file, Dataset& result) {
  const Variable& real = file.at("CsmData/csmReal");
  const Variable& imaginary = file.at("CsmData/csmImaginary");
  const std::vector<double> frequencies = file.at("CsmData/binCenterFrequenciesHz").numbers();
  // Writers that think in columns store (F, M, M), with each matrix transposed.
  const std::size_t lines = frequencies.size();
  const std::size_t channels = real.rank() == 3 ? real.shape[1] : 0;
  const bool lines_last = real.shape == Shape{channels, channels, lines};
  if ((!lines_last && real.shape != Shape{lines, channels, channels}) || imaginary.shape != real.shape) {
    fail("the cross-spectra are {}, not channels x channels x {} frequencies", describe(real.shape), lines);
  }
  // Either way the matrices below come out transposed, which for Hermitian ones is conjugated.
  const double sign = file.attributes.number("CsmData/fftSign").value_or(1) < 0 ? 1 : -1;
  const auto reader = [=, parts = std::make_shared<std::vector<Array>>()](std::size_t first, std::size_t count) {
    for (std::size_t i = parts->size(); i < 2; ++i) {
      const Array whole = (i == 0 ? real : imaginary).read();
      parts->push_back(lines_last ? whole.transposed() : whole);
    }
    Array slab(Type::complex128, {count, channels, channels});
    std::ranges::transform((*parts)[0].rows(first, count).numbers(), (*parts)[1].rows(first, count).numbers(),
                           slab.values<std::complex<double>>().begin(),
                           [&](double re, double im) { return std::complex(re, sign * im); });
    return slab;
  };
  Variable spectra{
      "cross_spectra", {"frequency", "channel", "other_channel"}, {lines, channels, channels}, Type::complex128, {},
      reader};
  const std::string units = canonical_unit(file.attributes.text("CsmData/csmUnits"));
  if (units.starts_with("Pa")) spectra.attributes["units"] = units;
  result.put(Variable::coordinate("frequency", frequencies, "Hz"));
  result.put_main(std::move(spectra));
}

void mark_recording(Variable& samples) {
  if (samples.rank() != 2 || !samples.axes[0].empty()) return;
  samples.axes = {"channel", "channel"};
  samples.axes[time_axis(samples)] = "time";
  const bool counts = samples.type != Type::float32 && samples.type != Type::float64;
  if (!counts) samples.attributes.try_emplace("units", "Pa");
}

}  // namespace

Dataset interpret_acoustic_layout(Dataset dataset) {
  if (dataset.attributes.contains("backsolve_format")) return dataset;
  if (Variable* samples = dataset.find("time_data"); samples && samples->attributes.contains("sample_freq")) {
    mark_recording(*samples);
    dataset.attributes["main"] = samples->name;
    return dataset;
  }
  const Variable* positions = dataset.find("MetaData/ArrayAttributes/microphonePositionsM");
  const Variable* series = dataset.find("MicrophoneData/microphoneDataPa");
  if (positions == nullptr || (series == nullptr && dataset.find("CsmData/csmReal") == nullptr)) return dataset;
  Dataset result;
  result.model.push_back(aiaa_array(dataset, *positions));
  if (series == nullptr) {
    add_aiaa_cross_spectra(dataset, result);
    return result;
  }
  Variable samples = *series;
  samples.name = "time_data";
  samples.attributes = {{"sample_freq", series->attributes.required_number("sampleRateHz")}};
  mark_recording(samples);
  result.put_main(std::move(samples));
  return result;
}

Dataset read_array_xml(const File& file) {
  pugi::xml_document document;
  if (const auto parsed = document.load_file(file.path().c_str()); !parsed) {
    fail("the XML is damaged at byte {}: {}", parsed.offset, parsed.description());
  }
  const pugi::xml_node root = document.document_element();
  Dataset table;
  for (const std::string& column : lower_case(root.name()) == "calib" ? Names{"factor"} : Names{"x", "y", "z"}) {
    std::vector<double> values;
    for (const pugi::xml_node entry : root.children()) {
      if (lower_case(entry.name()) != "pos") continue;
      const auto cell =
          entry.find_attribute([&](pugi::xml_attribute each) { return lower_case(each.name()) == column; });
      const auto value = try_number(cell.value());
      if (!value)
        fail("<pos> number {} has no number for {} ('{}')", values.size() + 1, column, printable(cell.value()));
      values.push_back(*value);
    }
    if (values.empty()) fail("the XML is no microphone geometry: it has no <pos x= y= z=> under <MicArray>");
    table.put(Variable::of(column, {"channel"}, Array::of(values), column == "factor" ? "" : "m"));
  }
  return table;
}

}  // namespace backsolve::io
