// The models, states and forward models of tests/stored, changed and then used. Bytes of HDF5 would only try its
// library and our seal, so the first byte chooses a file, and the rest are edits of what was read from it.

#include <backsolve/gp/predict.hpp>
#include <backsolve/infrared/invert.hpp>
#include <backsolve/io/formats.hpp>
#include <backsolve/learned/apply.hpp>
#include <backsolve/physics/step.hpp>
#include <backsolve/pinn/apply.hpp>
#include <backsolve/pinn/stored_model.hpp>
#include <backsolve/restore/proximal.hpp>

#include <filesystem>
#include <set>

#include "fuzzing.hpp"

using namespace backsolve;

namespace {

const std::filesystem::path folder = std::filesystem::path(__FILE__).parent_path() / "../stored";

std::vector<Dataset> stored_files() {
  std::vector<Dataset> all;
  for (const std::filesystem::path& path :
       std::set<std::filesystem::path>(std::filesystem::directory_iterator(folder), {})) {
    if (path.extension() == ".h5") all.push_back(io::read_dataset(path).loaded());
  }
  return all;
}

class Editor {
 public:
  explicit Editor(std::string_view bytes) : rest_(bytes) {}

  std::size_t below(std::size_t end) {
    if (rest_.empty()) return 0;
    const auto byte = static_cast<unsigned char>(rest_[0]);
    rest_.remove_prefix(1);
    return byte % end;
  }

  void edit(Dataset& dataset) {
    while (!rest_.empty()) {
      Group& group = *dataset.groups()[below(1 + dataset.model.size())];
      const std::size_t which = below(1 + group.variables.size());
      if (which == group.variables.size()) {
        edit(group.attributes);
      } else if (below(16) == 15) {
        group.remove(group.variables[which].name);
      } else {
        edit(group.variables[which]);
      }
    }
  }

 private:
  double number(double old) {
    const std::array choices{0.0, -old, old + 1, old - 1, 2 * old, old / 2, 1e-30, 1e4, 1e9, 1e300, missing, infinity};
    return below(4) == 3 ? static_cast<double>(below(256)) : choices.at(below(choices.size()));
  }

  std::string text(std::string old) {
    const std::size_t at = below(old.size() + 1);
    const std::size_t removed = below(old.size() + 1);
    const std::string_view added = rest_.substr(0, below(24));
    rest_.remove_prefix(std::min(added.size(), rest_.size()));
    return old.replace(at, removed, added);
  }

  void edit(Attributes& attributes) {
    if (attributes.empty()) return;
    const auto entry = std::next(attributes.begin(), static_cast<std::ptrdiff_t>(below(attributes.size())));
    if (below(8) == 7) {
      attributes.erase(entry);
    } else if (const auto old = attributes.number(entry->first)) {
      entry->second = number(*old);
    } else {
      entry->second = text(attributes.text(entry->first));
    }
  }

  void edit(Variable& variable) {
    Array values = variable.read();
    const std::size_t how = below(6);
    if (how == 0) return edit(variable.attributes);
    if (how == 1 && variable.rank() > 0 && values.size() > 0) {
      const std::size_t axis = below(variable.rank());
      std::vector<std::size_t> positions(below(2 * variable.shape[axis] + 1));
      for (std::size_t i = 0; i < positions.size(); ++i) positions[i] = i % variable.shape[axis];
      values = values.take(axis, positions);
    } else if (how == 2) {
      values = values.reshaped(values.size() == 1 ? Shape{}
                               : below(2) == 0    ? Shape{values.size()}
                                                  : Shape{1, values.size()});
    } else if (values.type() == Type::text && values.size() > 0) {
      values = Array::of(values.values<std::string>(), values.shape());
      std::string& one = values.values<std::string>()[below(values.size())];
      one = text(one);
    } else if (is_real(values.type()) && values.size() > 0) {
      std::vector<double> numbers = values.numbers();
      double& one = numbers[below(numbers.size())];
      one = number(one);
      values = Array::of(numbers, values.shape());
    }
    variable.axes.resize(values.shape().size());
    variable.shape = values.shape();
    variable.type = values.type();
    variable.reader = Variable::of("", {}, values).reader;
  }

  std::string_view rest_;
};

Dataset used(const Dataset& file, Report& report) {
  static const Dataset points = io::read_dataset(folder / "points.csv").loaded();
  static const Dataset picture = io::read_dataset(folder / "picture.h5").loaded();
  static const Dataset samples = io::read_dataset(folder / "pairs.h5:g").loaded();
  const std::string kind = file.attributes.text("model_kind");
  if (kind == "gaussian-process") return gp::predict(gp::read_model(file), points, {}, report);
  if (kind == learned::model_kind) {
    const learned::Model model = learned::read_model(file);
    return learned::apply(model, model.problem.has_matrix() ? samples : picture, {}, report).loaded();
  }
  if (!kind.empty()) return pinn::apply(pinn::read_model(file), points, {}, report);
  if (const Stage* state = file.stage("state")) {
    physics::StepOptions options;
    options.end = state->attributes.required_number("time") + 0.001;
    options.step = 0.001;
    return physics::step_through(file, options, report);
  }
  unless_refused([&] { (void)infrared::true_temperature(file, {}, report).loaded(); });
  restore::Method method;
  method.iterations = 2;
  return restore::deconvolve(file, {}, restore::ProximalEstimator(method), report).loaded();
}

}  // namespace

void try_input(std::string_view input) {
  static const std::vector<Dataset> files = stored_files();
  Editor editor(input);
  Dataset file = files[editor.below(files.size())];
  editor.edit(file);
  if (file.variables.empty()) return;
  Report report;
  (void)used(apply_naming(file, {}), report).loaded();
}
