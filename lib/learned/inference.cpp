#include <backsolve/core/error.hpp>
#include <backsolve/core/parallel.hpp>
#include <backsolve/learned/designs.hpp>
#include <backsolve/learned/inference.hpp>
#include <backsolve/learned/preparation.hpp>
#include <backsolve/learned/structures.hpp>
#include <backsolve/restore/prepared_picture.hpp>

#include <deque>
#include <mutex>

namespace backsolve::learned {
namespace {

constexpr std::size_t vectors_together = 300;

/// Judges the results of a run by how well each explains its data. Any thread may add to it.
class Verdict {
 public:
  Verdict(const Model& model, std::size_t items)
      : usual_misfit_(model.usual_misfit),
        items_(items),
        sees_scale_(!starts_from_pictures(model) && !model.problem.is_scale_free),
        least_share_(starts_from_pictures(model) ? 1e-3 : 0.02) {}

  /// What there is to say, once the last items have been added.
  restore::Outcome add(nn::Pass& pass, const Problem& problem, const Tensor& g, const Tensor& f) {
    const Tensor misfits = inner_misfits(pass, problem, g, f);
    const Tensor powers = mean_squares(g);
    const std::scoped_lock guard(lock_);
    for (std::size_t i = 0; i < misfits.size(); ++i) {
      const double misfit = misfits.data()[i];
      const double size = std::sqrt(powers.data()[i]);
      failed_ += misfit <= std::max(3 * usual_misfit_, least_share_ * size) ? 0 : 1;
      has_blown_up_ = has_blown_up_ || !(misfit <= 3 * std::max(usual_misfit_, size));
      energy_ += square(size);
      unexplained_ += square(misfit);
    }
    return pass_over(misfits.size());
  }

  /// The same for items that have no result.
  restore::Outcome skip() {
    const std::scoped_lock guard(lock_);
    return pass_over(1);
  }

 private:
  restore::Outcome pass_over(std::size_t count) {
    restore::Outcome outcome;
    seen_ += count;
    if (seen_ != items_) return outcome;
    if (sees_scale_ && energy_ < 0.01 * static_cast<double>(items_) && unexplained_ > 0.25 * energy_)
      outcome.doubts.emplace_back(
          "the data are far smaller than those of the training, and pass for noise; check their unit");
    if (failed_ == 0) return outcome;
    // A sparse solver fails on a few of the hardest items in training too.
    (has_blown_up_ || 30 * failed_ > items_ ? outcome.doubts : outcome.remarks)
        .push_back(fmt::format("{} of {} results explain their data far worse than in training; those may have another "
                               "operator, unit, strength or noise",
                               failed_, items_));
    return outcome;
  }

  double usual_misfit_;
  std::size_t items_;
  bool sees_scale_;
  double least_share_;
  std::mutex lock_;
  std::size_t seen_ = 0;
  std::size_t failed_ = 0;
  bool has_blown_up_ = false;
  double energy_ = 0;
  double unexplained_ = 0;
};

/// The chain tells classes by their levels too, and knows none beyond those of its training.
bool has_strange_levels(const Model& model, const Tensor& g) {
  const double slack = 0.05 * model.levels.width();
  const auto strange = std::ranges::count_if(g.values(), [&](float level) {
    return level < model.levels.low - slack || level > model.levels.high + 4 * slack;
  });
  return 50 * static_cast<std::size_t>(strange) > g.size();
}

class PictureInference {
 public:
  PictureInference(Model model, const restore::Pictures& pictures, std::shared_ptr<Verdict> verdict)
      : model_(std::move(model)), optics_(pictures.optics), pass_(model_.weights), verdict_(std::move(verdict)) {
    model_.problem.optics.boundary = optics_.boundary;
    const bool has_channels = model_.design.structure >= Structure::feed_forward && !model_.design.dense;
    require_memory(static_cast<double>(optics_.scene.size()) *
                       (60 + (has_channels ? 6 * static_cast<double>(model_.design.width) : 0)),
                   "this network on a picture of " + describe(optics_.scene.shape()));
    if (starts_from_pictures(model_)) start_ = PictureStart::make(model_, pictures);
  }

  restore::Outcome solve(std::size_t index, const Array& picture, std::span<const Array> results) {
    PictureStart::Result prepared;
    nn::Batch batch;
    if (start_) {
      batch = {{"data", Tensor({1, optics_.scene})}, {"start", Tensor({1, optics_.scene})}};
      prepared = start_->run(picture, needs_start(model_) ? PictureStart::Needs::estimate : PictureStart::Needs::data,
                             batch["data"], batch["start"]);
      if (prepared.is_empty) {
        restore::Outcome outcome = restore::empty_frame(results);
        outcome.add(verdict_->skip());
        return outcome;
      }
    } else {
      prepared.units = plain_units(model_.problem, picture)[0];
      batch["data"] = to_network_units(picture, {1, optics_.scene}, {&prepared.units, 1});
      if (!std::isfinite(batch["data"].mean_square() + prepared.units.scale))
        fail("frame {} has missing or infinite values, which an unrolled network cannot take", index);
    }
    const std::span<const ItemUnits> units(&prepared.units, 1);
    Tensor f;
    if (model_.design.structure == Structure::infrared) {
      const ChainResult chain = infrared_chain(pass_, model_, batch["data"], batch["start"]);
      f = chain.sharp;
      if (has_strange_levels(model_, batch["data"]))
        prepared.outcome.doubts.emplace_back("much of a picture is colder or warmer than anything in the training");
      from_network_units(chain.black_body, units, 1, results[0]);
      from_network_units(chain.black_body_std, units, 1, results[1]);
      results[2].assign(0, Array::of(chain.chances.values(), {f.size(), model_.problem.labels.size()})
                               .transposed()
                               .as(results[2].type()));
    } else {
      f = estimate(pass_, model_, batch);
      from_network_units(f, units, 1, results[0]);
    }
    prepared.outcome.add(verdict_->add(pass_, model_.problem, batch["data"], f));
    return prepared.outcome;
  }

 private:
  Model model_;
  inverse::Optics optics_;
  nn::Pass pass_;
  std::shared_ptr<Verdict> verdict_;
  std::unique_ptr<PictureStart> start_;
};

struct VectorInference {
  VectorInference(Model trained, std::size_t items) : model(std::move(trained)), verdict(model, items) {}

  restore::Outcome run(nn::Pass& pass, const Array& rows, const Array& results) {
    const std::vector<ItemUnits> units = plain_units(model.problem, rows);
    const Tensor g = to_network_units(rows, data_layout(model.problem), units);
    const Tensor f = estimate(pass, model, {{"data", g}});
    from_network_units(f, units, model.problem.gain, results);
    return verdict.add(pass, model.problem, g, f);
  }

  Model model;
  Verdict verdict;
  std::deque<nn::Pass> passes;
};

}  // namespace

restore::ItemJob picture_job(const Model& model, const restore::Pictures& pictures, std::size_t frames) {
  const auto make_solver = [=, verdict = std::make_shared<Verdict>(model, frames)]() -> restore::ItemSolver {
    return std::bind_front(&PictureInference::solve, std::make_shared<PictureInference>(model, pictures, verdict));
  };
  return {choice_name(model.design.structure, structure_names), pictures.type, make_solver,
          model.design.structure == Structure::infrared, model.problem.labels.size()};
}

Variable estimate_vectors(const Model& model, const Variable& rows, Type type, Report& report) {
  const auto inference = std::make_shared<VectorInference>(model, rows.rows());
  const std::size_t size = result_layout(model.problem).size();
  const auto compute = [=, &report](std::size_t first, std::size_t count) {
    const Array data = rows.read(first, count);
    Array results(type, {count, size});
    while (inference->passes.size() < thread_count()) inference->passes.emplace_back(inference->model.weights);
    std::vector<restore::Outcome> outcomes(thread_count());
    parallel_ranges(count, 16, [&](Range range) {
      const std::size_t parts = ceil_div(range.size(), vectors_together);
      for (std::size_t k = 0; k < parts; ++k) {
        const std::size_t begin = range.begin + k * range.size() / parts;
        const std::size_t length = range.begin + (k + 1) * range.size() / parts - begin;
        outcomes[range.part].add(
            inference->run(inference->passes[range.part], data.rows(begin, length), results.rows(begin, length)));
      }
    });
    for (const restore::Outcome& outcome : outcomes) {
      for (const std::string& doubt : outcome.doubts) report.doubt(doubt);
      for (const std::string& remark : outcome.remarks) report.note("{}", remark);
    }
    return std::vector{results};
  };
  return {"f", {"sample", "element"}, {rows.rows(), size}, type, {}, joint_readers(1, compute)[0]};
}

}  // namespace backsolve::learned
