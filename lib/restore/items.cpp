#include <backsolve/core/memory.hpp>
#include <backsolve/core/number.hpp>
#include <backsolve/core/parallel.hpp>
#include <backsolve/restore/items.hpp>

namespace backsolve::restore {
namespace {

/// Of the hungriest solver. Where there is no room for one a thread, the threads share one.
constexpr double solver_bytes_per_value = 300;

struct Tally {
  std::vector<ItemSolver> solvers;
  std::vector<std::pair<std::string, Interval>> ranges;
  Names remarks;

  void add(const Outcome& outcome) {
    for (const auto& [name, value] : outcome.figures) {
      auto known = std::ranges::find(ranges, name, &std::pair<std::string, Interval>::first);
      if (known == ranges.end()) known = ranges.emplace(known, name, Interval::none());
      known->second.include(value);
    }
    std::ranges::copy_if(outcome.remarks, std::back_inserter(remarks),
                         [&](const std::string& remark) { return !contains(remarks, remark); });
  }

  /// Counts of things that never occurred are left out.
  [[nodiscard]] std::string figures() const {
    Names parts;
    for (auto [name, range] : ranges) {
      if (name.ends_with("pixels") && range.high == 0) continue;
      if (name != "r_hat") std::ranges::replace(name, '_', ' ');
      parts.push_back((name == "r_hat" ? "R-hat" : name) +
                      (range.low == range.high ? fmt::format(" {:.6g}", range.low)
                                               : fmt::format(" {:.4g} to {:.4g}", range.low, range.high)));
    }
    return join(parts);
  }
};

}  // namespace

void Outcome::add(const Outcome& more) {
  figures.insert(figures.end(), more.figures.begin(), more.figures.end());
  remarks.insert(remarks.end(), more.remarks.begin(), more.remarks.end());
  doubts.insert(doubts.end(), more.doubts.begin(), more.doubts.end());
}

double Outcome::figure(const std::string& name) const {
  const auto found = std::ranges::find(figures, name, &std::pair<std::string, double>::first);
  return found == figures.end() ? missing : found->second;
}

Solutions solve_items(const Variable& data, std::size_t size, const ItemJob& job, Report& report) {
  Shape sizes(job.has_std ? 2 : 1, size);
  if (job.samples > 0) sizes.push_back(job.samples * size);
  const auto tally = std::make_shared<Tally>();
  const auto compute = [=, &report](std::size_t first, std::size_t count) {
    const Array slab = data.read(first, count);
    require_memory(static_cast<double>(job.samples) * static_cast<double>(count * size * element_size(job.type)),
                   "so many samples");
    std::vector<Array> arrays;
    arrays.reserve(sizes.size() + job.stored.size());
    for (const std::size_t length : sizes) arrays.emplace_back(job.type, Shape{count, length});
    std::vector<Outcome> outcomes(count);
    tally->solvers.resize(thread_count());
    // Each thread takes every n-th item, as the effort tends to grow along a spectrum.
    const bool has_room = fits_in_memory(solver_bytes_per_value * static_cast<double>(size * thread_count()));
    const std::size_t teams = count >= thread_count() && has_room ? thread_count() : 1;
    parallel_ranges(teams, 1, [&](Range team) {
      ItemSolver& solver = tally->solvers[team.part];
      if (!solver) solver = job.make_solver();
      std::vector<Array> results(sizes.size());
      for (std::size_t i = team.begin; i < count; i += teams) {
        std::ranges::transform(arrays, results.begin(), [=](const Array& array) { return array.rows(i, 1); });
        outcomes[i] = solver(first + i, slab.rows(i, 1), results);
      }
    });
    for (std::size_t i = 0; i < count; ++i) {
      tally->add(outcomes[i]);
      for (const std::string& doubt : outcomes[i].doubts) report.doubt(doubt);
      if (!report.on_detail) continue;
      Tally own;
      own.add(outcomes[i]);
      report.detail("{} {}: {}", data.axes[0], first + i, own.figures());
    }
    for (const std::string& name : job.stored) {
      std::ranges::transform(outcomes, arrays.emplace_back(Type::float64, Shape{count}).values<double>().begin(),
                             [&](const Outcome& outcome) { return outcome.figure(name); });
    }
    return arrays;
  };
  report.note_later([=] { return tally->figures().empty() ? "" : job.title + ": " + tally->figures(); });
  report.note_later([=] { return join(tally->remarks, "; "); });
  // A slab of a few large frames would leave most threads idle.
  const std::vector<SlabReader> readers =
      joint_readers(sizes.size() + job.stored.size(), compute, job.samples > 0 ? 1 : thread_count(), data.rows());
  Solutions solutions;
  for (std::size_t k = 0; k < readers.size(); ++k) {
    if (k < sizes.size()) {
      solutions.arrays.push_back(
          {data.name, {data.axes[0], "element"}, {data.rows(), sizes[k]}, job.type, {}, readers[k]});
    } else {
      solutions.figures.push_back(
          {job.stored[k - sizes.size()], {data.axes[0]}, {data.rows()}, Type::float64, {}, readers[k]});
    }
  }
  return solutions;
}

void put_solutions(const Solutions& solutions, const Variable& like, std::size_t item_rank, Dataset& result) {
  const auto items = static_cast<std::ptrdiff_t>(item_rank);
  for (std::size_t k = 0; k < solutions.arrays.size(); ++k) {
    Names axes = like.axes;
    Shape shape = like.shape;
    if (k == 2) {
      axes.insert(axes.begin() + items, "draw");
      shape.insert(shape.begin() + items, solutions.arrays[k].size() / like.size());
    }
    Variable variable = solutions.arrays[k].reshaped(axes, shape);
    variable.name = k == 0 ? like.name : (k == 1 ? std_name(like.name) : like.name + "_samples");
    variable.attributes = like.attributes;
    if (k == 1) std::erase_if(variable.attributes, [](const auto& entry) { return entry.first != "units"; });
    result.put(std::move(variable));
  }
  for (const Variable& figure : solutions.figures) {
    Variable variable = figure.reshaped({like.axes.begin(), like.axes.begin() + items},
                                        {like.shape.begin(), like.shape.begin() + items});
    if (variable.name != "r_hat" && variable.name != "effective_samples")
      variable.attributes.set_text("units", like.units());
    result.put(std::move(variable));
  }
}

}  // namespace backsolve::restore
