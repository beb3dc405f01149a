#include <backsolve/physics/smoother.hpp>

namespace backsolve::physics {
namespace {

gp::Data sample_of(const Readings& readings, Index most) {
  // A stride that is no divisor of the count visits every row, far apart at first.
  std::vector<Index> order;
  auto stride = static_cast<Index>(0.382 * static_cast<double>(readings.size())) + 1;
  while (std::gcd(stride, readings.size()) != 1) ++stride;
  for (Index i = 0; i < std::min(most, readings.size()); ++i) order.push_back(i * stride % readings.size());
  return {batch_of(readings.rows(order), 0, true)};
}

gp::Trained trained_on(const gp::Data& data, const Names& inputs, const gp::SearchOptions& options) {
  gp::Layout layout;
  layout.inputs = inputs;
  layout.fields = {"value"};
  Report quiet;
  return gp::fit_regression(layout, data, options, quiet);
}

}  // namespace

Smoother::Smoother(const Readings& readings, const Names& inputs, const gp::SearchOptions& options, Index most)
    : data(sample_of(readings, most)),
      trained(trained_on(data, inputs, options)),
      error(gp::left_out_error(trained, data, 0)),
      posterior_(std::make_shared<gp::Posterior>(trained.model, data)) {}

Vector Smoother::at(const gp::Orders& orders, const Matrix& points) const {
  const gp::Model& model = posterior_->model();
  gp::LinearForm form = model.channels[0].functional->form;
  for (std::size_t d = 0; d < orders.size(); ++d) {
    for (int i = 0; i < orders[d]; ++i) form = differentiate(form, d, model.system->columns[d]);
  }
  return posterior_->mean(*model.compile(form), points);
}

Names space_names(std::size_t dimensions) {
  return dimensions == 0 ? Names{} : dimensions == 1 ? Names{"x"} : Names{"x", "y"};
}

gp::SearchOptions kernel_in(const integrate::Region& region, const std::string& base) {
  gp::SearchOptions options;
  Names bounded;
  Names periodic;
  for (std::size_t axis = 0; axis < region.axes.size(); ++axis) {
    (region.axes[axis].periodic ? periodic : bounded).push_back(integrate::axis_name(axis));
    if (region.axes[axis].periodic)
      options.fixed.emplace_back("period." + periodic.back(), fmt::format("{}", region.axes[axis].width()));
  }
  options.kernel = gp::with_periodic_inputs(base, bounded, periodic);
  return options;
}

gp::Batch batch_of(const Readings& readings, std::size_t channel, bool is_absolute) {
  if (is_absolute && readings.noise.size() > 0)
    return {channel, readings.points, readings.value, readings.noise.cwiseAbs2(), Vector::Zero(readings.size())};
  return {channel, readings.points, readings.value, Vector::Zero(readings.size()),
          readings.weight.cwiseAbs2().cwiseInverse()};
}

}  // namespace backsolve::physics
