#include <backsolve/core/error.hpp>
#include <backsolve/core/number.hpp>
#include <backsolve/inverse/psf.hpp>

#include <cmath>
#include <numeric>

namespace backsolve::inverse {
namespace {

constexpr double widest_gaussian = 500;

Psf with_unit_sum(Psf psf) {
  const double sum = std::reduce(psf.values.begin(), psf.values.end());
  const double mass = std::transform_reduce(psf.values.begin(), psf.values.end(), 0.0, std::plus<>(),
                                            [](double value) { return std::abs(value); });
  if (sum <= 1e-6 * mass) fail("the point-spread function must have a positive sum");
  for (double& value : psf.values) value /= sum;
  return psf;
}

Psf::Factors marginals(const Psf& psf) {
  Psf::Factors sums{std::vector<double>(psf.extent.rows), std::vector<double>(psf.extent.columns)};
  for (std::size_t i = 0; i < psf.values.size(); ++i) {
    sums.vertical[i / psf.extent.columns] += psf.values[i];
    sums.horizontal[i % psf.extent.columns] += psf.values[i];
  }
  return sums;
}

/// The indices along one axis within reach of the centre, where reach is that of the farthest value that counts.
std::vector<std::size_t> occupied(const Psf& psf, std::size_t axis) {
  const std::size_t length = psf.extent.shape()[axis];
  const std::size_t centre = length / 2;
  const double negligible = 1e-9 * std::ranges::max(psf.values);
  std::size_t reach = 0;
  for (std::size_t i = 0; i < psf.values.size(); ++i) {
    const std::size_t at = axis == 0 ? i / psf.extent.columns : i % psf.extent.columns;
    if (std::abs(psf.values[i]) > negligible) reach = std::max(reach, std::max(at, centre) - std::min(at, centre));
  }
  std::vector<std::size_t> indices(std::min(length, 2 * reach + 1));
  std::iota(indices.begin(), indices.end(), centre - reach);
  return indices;
}

}  // namespace

Psf Psf::gaussian(double sigma) {
  if (sigma > widest_gaussian) fail("a Gaussian may be up to {} pixels wide", widest_gaussian);
  const double reach = std::ceil(4 * sigma);
  const auto side = static_cast<std::size_t>(2 * reach + 1);
  Psf psf{{side, side}, std::vector<double>(side * side)};
  const auto profile = [&](std::size_t i) { return std::exp(-square((static_cast<double>(i) - reach) / sigma) / 2); };
  for (std::size_t i = 0; i < psf.values.size(); ++i) psf.values[i] = profile(i / side) * profile(i % side);
  return with_unit_sum(psf);
}

Psf Psf::from_variable(const Variable& variable) {
  const Extent extent = frame_extent(variable);
  if (extent.size() != variable.size()) fail("a point-spread function is one image, not {}", describe(variable.shape));
  const Array stored = variable.read();
  require_finite(variable, 0, stored);
  const Psf whole = with_unit_sum({extent, stored.numbers()});
  const Array kept = Array::of(whole.values, extent.shape()).take(0, occupied(whole, 0)).take(1, occupied(whole, 1));
  return {{kept.shape()[0], kept.shape()[1]}, kept.numbers()};
}

Psf Psf::fitted_to(Extent picture) const {
  Psf fitted = picture.rows == 1 ? Psf{{1, extent.columns}, marginals(*this).horizontal} : *this;
  if (fitted.extent.rows > picture.rows || fitted.extent.columns > picture.columns) {
    fail("the point-spread function ({}) is larger than the picture ({})", describe(extent.shape()),
         describe(picture.shape()));
  }
  return fitted;
}

bool Psf::is_symmetric() const {
  double error = 0;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const std::size_t across = i - i % extent.columns + (extent.columns - 1 - i % extent.columns);
    error += std::abs(values[i] - values[across]) + std::abs(values[i] - values[values.size() - 1 - i]);
  }
  return extent.size() % 2 == 1 && error < 1e-7;
}

std::optional<Psf::Factors> Psf::factors() const {
  Factors sums = marginals(*this);
  double error = 0;
  for (std::size_t i = 0; i < values.size(); ++i) {
    error += std::abs(values[i] - sums.vertical[i / extent.columns] * sums.horizontal[i % extent.columns]);
  }
  return error < 2e-7 ? std::optional(std::move(sums)) : std::nullopt;
}

Optics Optics::of(const Dataset& dataset, Extent picture) {
  Optics optics;
  optics.scene = picture;
  if (const Stage* blur = dataset.stage("blur")) {
    optics.psf = Psf::from_variable(blur->at("psf"));
    optics.boundary = parse_choice<Boundary>(blur->attributes.text("boundary"), boundary_names);
  }
  if (const Stage* decimation = dataset.stage("decimation")) {
    const Attributes& stored = decimation->attributes;
    optics.decimation = stored.required_count("factor");
    optics.scene = {stored.required_count("scene_rows"), stored.required_count("scene_columns")};
    if (optics.picture() != picture) fail("the picture no longer has the size that its model describes");
  }
  return optics;
}

Extent Optics::frame() const {
  if (boundary != Boundary::unknown) return scene;
  const Extent taps = kernel().extent;
  return {scene.rows + taps.rows - 1 + spare.rows, scene.columns + taps.columns - 1 + spare.columns};
}

numeric::Window Optics::window() const {
  const Extent taps = boundary == Boundary::unknown ? kernel().extent : Extent{1, 1};
  return {scene, (taps.rows - 1) / 2, (taps.columns - 1) / 2};
}

void Optics::add_to_model(Dataset& dataset) const {
  if (psf) {
    const Variable kernel = Variable::of("psf", {"psf_y", "psf_x"}, Array::of(psf->values, psf->extent.shape()));
    dataset.model.emplace_back("blur", Attributes{{"boundary", choice_name(boundary, boundary_names)}}).put(kernel);
  }
  if (decimation > 1) {
    const Attributes stored{{"factor", static_cast<std::int64_t>(decimation)},
                            {"scene_rows", static_cast<std::int64_t>(scene.rows)},
                            {"scene_columns", static_cast<std::int64_t>(scene.columns)}};
    dataset.model.emplace_back("decimation", stored);
  }
}

void Optics::remove_from_model(Dataset& dataset) {
  dataset.remove_stage("blur");
  dataset.remove_stage("decimation");
}

}  // namespace backsolve::inverse
