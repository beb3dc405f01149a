#include <backsolve/core/error.hpp>
#include <backsolve/core/parallel.hpp>
#include <backsolve/learned/designs.hpp>
#include <backsolve/learned/inference.hpp>
#include <backsolve/learned/preparation.hpp>
#include <backsolve/learned/structures.hpp>
#include <backsolve/restore/prepared_picture.hpp>

#include <deque>

namespace backsolve::learned {
namespace {

/// Vectors that pass through the network together, and those among them whose misfit is looked at.
constexpr std::size_t vectors_together = 256;
constexpr std::size_t vectors_checked = 16;

/// Why the results for a batch are not to be trusted, or nothing. Most of its items must show it.
std::string unfitness(nn::Pass& pass, const Model& model, const Tensor& g, const Tensor& f) {
  const auto median = [](const Tensor& values) {
    return quantile({values.values().begin(), values.values().end()}, 0.5);
  };
  const double misfit = median(inner_misfits(pass, model.problem, g, f));
  const double size = std::sqrt(median(mean_squares(g)));
  // A network that takes no notice of scale, or sets the level aside, is judged by its misfit alone.
  if (!starts_from_pictures(model) && !model.problem.is_scale_free && size > 0 && (size > 10 || size < 0.1))
    return fmt::format("the data are far {} than those of the training; check their unit",
                       size > 1 ? "larger" : "smaller");
  if (misfit <= std::max(3 * model.usual_misfit, starts_from_pictures(model) ? 1e-3 : 0.02 * size)) return "";
  return "the result explains the data far worse than in training; they may have another operator, unit or noise";
}

class PictureInference {
 public:
  PictureInference(Model model, const restore::Pictures& pictures)
      : model_(std::move(model)), optics_(pictures.optics), pass_(model_.weights) {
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
      if (prepared.is_empty) return restore::empty_frame(results);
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
      from_network_units(chain.black_body, units, 1, results[0]);
      from_network_units(chain.black_body_std, units, 1, results[1]);
      results[2].assign(0, Array::of(chain.chances.values(), {f.size(), model_.problem.labels.size()})
                               .transposed()
                               .as(results[2].type()));
    } else {
      f = estimate(pass_, model_, batch);
      from_network_units(f, units, 1, results[0]);
    }
    if (std::string doubt = unfitness(pass_, model_, batch["data"], f); !doubt.empty())
      prepared.outcome.doubts.push_back(std::move(doubt));
    return prepared.outcome;
  }

 private:
  Model model_;
  inverse::Optics optics_;
  nn::Pass pass_;
  std::unique_ptr<PictureStart> start_;
};

struct VectorInference {
  Model model;
  std::deque<nn::Pass> passes;

  std::string run(nn::Pass& pass, const Array& rows, const Array& results) const {
    const std::vector<ItemUnits> units = plain_units(model.problem, rows);
    const Tensor g = to_network_units(rows, data_layout(model.problem), units);
    const Tensor f = estimate(pass, model, {{"data", g}});
    from_network_units(f, units, model.problem.gain, results);
    const std::size_t checked = std::min(vectors_checked, units.size());
    return std::isfinite(f.mean_square())
               ? unfitness(pass, model, g.items(0, checked), f.items(0, checked))
               : "the network overflowed; the data may have another operator or unit than in training";
  }
};

}  // namespace

restore::ItemJob picture_job(const Model& model, const restore::Pictures& pictures) {
  const bool is_chain = model.design.structure == Structure::infrared;
  return {choice_name(model.design.structure, structure_names), pictures.type,
          [=]() -> restore::ItemSolver {
            return std::bind_front(&PictureInference::solve, std::make_shared<PictureInference>(model, pictures));
          },
          is_chain, model.problem.labels.size()};
}

Variable estimate_vectors(const Model& model, const Variable& rows, Type type, Report& report) {
  const auto inference = std::make_shared<VectorInference>(model);
  const std::size_t size = result_layout(model.problem).size();
  const auto compute = [=, &report](std::size_t first, std::size_t count) {
    const Array data = rows.read(first, count);
    Array results(type, {count, size});
    while (inference->passes.size() < thread_count()) inference->passes.emplace_back(inference->model.weights);
    Names doubts(thread_count());
    parallel_ranges(count, vectors_checked, [&](Range range) {
      const std::size_t parts = ceil_div(range.size(), vectors_together);
      for (std::size_t k = 0; k < parts; ++k) {
        const std::size_t begin = range.begin + k * range.size() / parts;
        const std::size_t length = range.begin + (k + 1) * range.size() / parts - begin;
        const std::string doubt =
            inference->run(inference->passes[range.part], data.rows(begin, length), results.rows(begin, length));
        // The last few of a slab are too few to judge by.
        if (!doubt.empty() && length >= std::min(vectors_checked, rows.rows())) doubts[range.part] = doubt;
      }
    });
    for (const std::string& doubt : doubts) {
      if (!doubt.empty()) report.doubt(doubt);
    }
    return std::vector{results};
  };
  return {"f", {"sample", "element"}, {rows.rows(), size}, type, {}, joint_readers(1, compute)[0]};
}

}  // namespace backsolve::learned
