#include <backsolve/core/error.hpp>
#include <backsolve/inverse/imaging.hpp>
#include <backsolve/inverse/picture_model.hpp>
#include <backsolve/learned/operator_layers.hpp>
#include <backsolve/learned/preparation.hpp>
#include <backsolve/numeric/vector_math.hpp>
#include <backsolve/restore/posterior.hpp>
#include <backsolve/restore/prepared_picture.hpp>

namespace backsolve::learned {
namespace {

template <class Body>
void with_floats(const Array& rows, const Body& body) {
  const Array floats = rows.as(floating_type(rows.type()));
  floats.type() == Type::float32 ? body(floats.values<float>().data()) : body(floats.values<double>().data());
}

/// out = add + factor · in.
template <class From, class To>
void rescale(const From* in, To* out, std::size_t count, double factor, double add) {
  numeric::for_each_element(count, [=](std::size_t i) { out[i] = static_cast<To>(add + factor * in[i]); });
}

template <class T>
class TypedStart final : public PictureStart {
 public:
  TypedStart(const Network& network, restore::Pictures pictures)
      : structure_(network.design.structure),
        problem_(network.problem),
        pictures_(std::move(pictures)),
        model_(inverse::with_quick_frame(pictures_.optics), problem_.prior),
        f_(model_.size()) {}

  Result run(const Array& picture, Needs needs, const Tensor& data, const Tensor& start) override {
    Result result{{}, picture_.prepare(picture, pictures_, model_.unseen(), problem_.is_centred), picture_.is_empty()};
    if (result.is_empty) return result;
    // Only the chain sees the level, which tells materials apart.
    result.units = {structure_ == Structure::infrared ? 0 : picture_.offset, problem_.scale};
    const double factor = picture_.scale / problem_.scale;
    const auto place = [&](const Tensor& plane) {
      const numeric::Window window = model_.optics().window();
      const std::size_t width = model_.optics().frame().columns;
      for (std::size_t y = 0; y < window.extent.rows; ++y)
        rescale(&f_[(window.top + y) * width + window.left], plane.data() + y * window.extent.columns,
                window.extent.columns, factor, (picture_.offset - result.units.level) / problem_.scale);
    };
    const bool has_gaps = !picture_.missing_pixels.empty();
    if (needs != Needs::data || has_gaps) {
      solve(problem_.noise / factor);
      place(start);
    }
    if (needs == Needs::objective) result.objective = square(factor) * objective();
    if (has_gaps) {
      Buffer<T> predicted(picture_.g.size());
      model_.forward().whole().apply(f_, predicted);
      for (const std::size_t pixel : picture_.missing_pixels) picture_.g[pixel] = predicted[pixel];
    }
    inverse::spread_over_frame<T>(model_.optics(), picture_.g, f_);
    place(data);
    return result;
  }

  inverse::Scales suggest(const Array& picture, const inverse::KnownScales& known) override {
    picture_.prepare(picture, pictures_, model_.unseen(), problem_.is_centred);
    const double factor = picture_.scale / problem_.scale;
    inverse::Scales scales = picture_.estimate(model_, restore::Placement{{}, 0, factor}.scaled(known), random_, f_);
    scales.noise *= factor;
    return scales;
  }

 private:
  void solve(double noise) {
    if (picture_.missing_pixels.empty()) {
      model_.set_missing({});
      if (model_.weight() != problem_.weight) model_.set_weight(problem_.weight);
      inverse::spread_over_frame<T>(model_.optics(), picture_.g, f_);
    } else {
      picture_.estimate(model_, {noise, noise / std::sqrt(problem_.weight)}, random_, f_);
    }
    // In units of the noise. What a deep network adds dwarfs an error of a twentieth of it in each pixel.
    const double enough = (is_linear_form(structure_) ? 2e-4 : 0.05) * std::sqrt(static_cast<double>(f_.size()));
    model_.solve_mean(picture_.g, f_, {enough * noise, 10 * std::numeric_limits<T>::epsilon(), 300});
  }

  [[nodiscard]] double objective() const {
    const Buffer<T> zero(model_.prior().output_size());
    return inverse::misfit<T>(model_.forward(), f_, picture_.g) +
           problem_.weight * inverse::misfit<T>(model_.prior(), f_, zero);
  }

  Structure structure_;
  Problem problem_;
  restore::Pictures pictures_;
  inverse::PictureModel<T> model_;
  restore::PreparedPicture<T> picture_;
  Buffer<T> f_;
  Random random_{0, "gaps"};
};

}  // namespace

Tensor to_network_units(const Array& rows, nn::Layout layout, std::span<const ItemUnits> units, double gain) {
  layout.items = units.size();
  Tensor values(layout);
  with_floats(rows, [&](const auto* in) {
    for (std::size_t i = 0; i < units.size(); ++i) {
      const double factor = units[i].scale > 0 ? gain / units[i].scale : 0;
      rescale(in + i * layout.item_size(), values.item(i).data(), layout.item_size(), factor, -factor * units[i].level);
    }
  });
  return values;
}

void from_network_units(const Tensor& values, std::span<const ItemUnits> units, double gain, const Array& rows) {
  const std::size_t size = values.layout().item_size();
  with_floats(rows, [&](auto* out) {
    for (std::size_t i = 0; i < units.size(); ++i)
      rescale(values.item(i).data(), out + i * size, size, units[i].scale / gain, units[i].level);
  });
}

std::vector<ItemUnits> plain_units(const Problem& problem, const Array& rows) {
  std::vector<ItemUnits> units(rows.shape()[0], {0, problem.scale});
  for (std::size_t i = 0; i < units.size() && problem.is_scale_free; ++i) {
    const std::vector<double> values = rows.rows(i, 1).numbers();
    units[i].scale = std::sqrt(numeric::dot(values, values) / static_cast<double>(values.size()));
  }
  return units;
}

nn::Layout data_layout(const Problem& problem) {
  return problem.has_matrix() ? nn::Layout::vectors(1, problem.matrix.layout().pixels())
                              : nn::Layout{1, problem.optics.picture()};
}

nn::Layout result_layout(const Problem& problem) {
  return problem.has_matrix() ? nn::Layout::vectors(1, problem.matrix.layout().channels)
                              : nn::Layout{1, problem.optics.scene};
}

std::unique_ptr<PictureStart> PictureStart::make(const Network& network, const restore::Pictures& pictures) {
  require_memory(200 * static_cast<double>(pictures.optics.scene.size()),
                 "a picture of " + describe(pictures.optics.scene.shape()));
  const double weight = network.problem.weight;
  if (weight < inverse::single_weights.low || weight > inverse::single_weights.high)
    return std::make_unique<TypedStart<double>>(network, pictures);
  return std::make_unique<TypedStart<float>>(network, pictures);
}

Tensor classes_of(const Problem& problem, const Array& labels) {
  std::vector<double> values = labels.numbers();
  for (double& value : values)
    value = static_cast<double>(std::ranges::lower_bound(problem.labels, value) - problem.labels.begin());
  return {{labels.shape()[0], problem.optics.scene}, Array::of(values)};
}

Preparation::Preparation(Network network) : network_(std::move(network)), starts_(thread_count()) {}

restore::Pictures Preparation::pictures() const {
  return {network_.problem.optics, {infinity, {}, false}, Type::float64};
}

nn::Batch Preparation::operator()(const Array& data, const std::optional<Array>& truth,
                                  const std::optional<Array>& labels) {
  const Problem& problem = network_.problem;
  std::vector<ItemUnits> units = plain_units(problem, data);
  nn::Batch batch;
  if (starts_from_pictures(network_)) {
    const Tensor g = batch["data"] = Tensor({units.size(), problem.optics.scene});
    const Tensor start = batch["start"] = Tensor(g.layout());
    const Tensor objectives({units.size()});
    parallel_ranges(units.size(), 1, [&](Range range) {
      std::shared_ptr<PictureStart>& solver = starts_[range.part];
      if (!solver) solver = PictureStart::make(network_, pictures());
      for (std::size_t i = range.begin; i < range.end; ++i) {
        const PictureStart::Result result =
            solver->run(data.rows(i, 1), truth ? PictureStart::Needs::estimate : PictureStart::Needs::objective,
                        g.items(i, 1), start.items(i, 1));
        units[i] = result.units;
        objectives.data()[i] = static_cast<float>(result.objective / static_cast<double>(problem.optics.scene.size()));
      }
    });
    nn::operations_done() += 5000 * static_cast<double>(g.size());
    if (!truth) batch["objective"] = objectives;
  } else {
    batch["data"] = to_network_units(data, data_layout(problem), units);
  }
  if (!truth) return batch;
  Tensor& f = batch["truth"] = to_network_units(*truth, result_layout(problem), units, problem.gain);
  if (!labels) return batch;
  const Tensor classes = batch["classes"] = classes_of(problem, *labels);
  batch["black_body"] = f;
  f = Tensor(f.layout());
  const float* black_body = batch["black_body"].data();
  for (std::size_t i = 0; i < f.size(); ++i)
    f.data()[i] = black_body[i] * static_cast<float>(problem.emissivities[static_cast<std::size_t>(classes.data()[i])]);
  return batch;
}

}  // namespace backsolve::learned
