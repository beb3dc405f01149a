// Delimited text, geometry in XML, and our JSON. What is read must be fit to write.

#include <backsolve/io/acoustic_layouts.hpp>
#include <backsolve/io/formats.hpp>
#include <backsolve/io/json.hpp>
#include <backsolve/io/text_table.hpp>

#include "fuzzing.hpp"

using namespace backsolve;

void try_input(std::string_view input) {
  const io::FilePointer file = file_with(input);
  Dataset dataset = input.starts_with('{')   ? io::from_json(std::string(input)).value_or(Dataset())
                    : input.starts_with('<') ? io::read_array_xml(*file)
                                             : io::read_text_table(*file);
  for (const Group* group : dataset.groups()) {
    if (!std::ranges::all_of(group->variables, [](const Variable& each) { return bool(each.reader); })) return;
  }
  if (dataset.variables.empty()) return;
  dataset = apply_naming(dataset, {});
  Report report;
  for (const char* format : {"json", "csv"}) io::write_dataset(dataset, format, *io::File::temporary(), report);
}
