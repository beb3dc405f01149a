#include <backsolve/equation/domain.hpp>
#include <backsolve/pinn/settling.hpp>

namespace backsolve::pinn {
namespace {

constexpr double large_fall = 2.5;
constexpr double largest_misfit = 1e-3;  // above it, fields change in any problem

/// One that shows only its derivatives, as a pressure, has no level, and stands here as zero.
equation::Expressions levelled_fields(const Layout& layout) {
  equation::Expressions fields = layout.field_values();
  std::ranges::replace_if(
      fields, [&](const equation::Expression& field) { return !layout.holds(field); }, equation::Expression(0));
  return fields;
}

}  // namespace

Settling::Settling(const Layout& layout)
    : fields_(levelled_fields(layout), layout),
      points_(equation::Domain(layout.problem, layout.letters, std::vector<Interval>(layout.letters.size()))
                  .interior(512)) {}

void Settling::record(const std::vector<Window>& windows, double misfit) {
  if (!(misfit < largest_misfit)) return;
  if (stages_.size() > 1 && stages_.back().misfit > stages_[stages_.size() - 2].misfit / std::sqrt(large_fall))
    stages_.pop_back();
  stages_.push_back({misfit, fields_.at(windows, points_)});
  scales_ = windows.front().solution.fields().scales;
}

void Settling::judge(Report& report) const {
  const auto earlier = std::find_if(stages_.rbegin(), stages_.rend(), [&](const Stage& each) {
    return each.misfit > large_fall * stages_.back().misfit;
  });
  if (earlier == stages_.rend()) return;
  const Stage& last = stages_.back();
  double change = 0;
  for (Index f = 0; f < scales_.size(); ++f) {
    const double size = std::max(spread_of(last.values.col(f)), 0.1 * scales_[f]);
    change = std::max(
        change, (last.values - earlier->values).col(f).norm() / std::sqrt(static_cast<double>(points_.rows())) / size);
  }
  const double fall = earlier->misfit / last.misfit;
  report.note("while the misfit last fell {:.0f} times, the fields changed by {:.1e} of their spread", fall, change);
  // What is left is the change over the fall if errors grow linearly, and more once they are as large as the fields.
  if (change / std::sqrt(fall) > 0.03)
    report.doubt(
        "the fields still change though the misfit is small; errors grow too fast in this problem, or it has no single "
        "solution");
}

}  // namespace backsolve::pinn
