#include <backsolve/equation/derivative.hpp>
#include <backsolve/gp/priors.hpp>
#include <backsolve/physics/first_guess.hpp>
#include <backsolve/physics/stage_model.hpp>

namespace backsolve::physics {
namespace {

using equation::Expression;
using equation::Kind;
using gp::LinearForm;
using integrate::Jet;

const Expression start_time = Expression::leaf(Kind::coefficient, "start time");
const Expression time_step = Expression::leaf(Kind::coefficient, "time step");

/// The linear forms of one stage.
class Stage {
 public:
  Stage(const integrate::Evolution& evolution, const Tableau& tableau, std::size_t index)
      : evolution_(evolution), tableau_(tableau), index_(index) {}

  /// The process of a component. A velocity has its stream function in the place of its first part, and its pressure in
  /// that of the second.
  [[nodiscard]] std::size_t process(std::size_t component) const {
    return index_ * evolution_.components.size() + component;
  }

  [[nodiscard]] LinearForm of_jet(const Jet& jet) const {
    gp::Term term{process(jet.component),
                  {jet.orders.begin(), jet.orders.begin() + static_cast<std::ptrdiff_t>(evolution_.dimensions)}};
    if (jet.fraction != Jet::Fraction::none) {
      const bool is_laplacian = jet.fraction == Jet::Fraction::laplacian;
      term.fractional = {{is_laplacian && evolution_.dimensions == 2
                              ? std::vector<std::size_t>{0, 1}
                              : std::vector<std::size_t>{jet.fraction == Jet::Fraction::along_y ? 1U : 0U},
                          is_laplacian, jet.fractional_order}};
    }
    for (std::size_t axis = 0; axis < 2 && evolution_.pressure; ++axis) {
      if (jet.component != evolution_.pressure->velocity.at(axis)) continue;
      term.process = process(evolution_.pressure->velocity[0]);
      ++term.orders[1 - axis];
      term.coefficient = axis == 0 ? 1 : -1;
    }
    return {{term}, 0};
  }

  [[nodiscard]] LinearForm rate(std::size_t component) const {
    LinearForm form = linearised(evolution_.rates[component], tableau_.lags_factors);
    for (std::size_t axis = 0; axis < 2 && evolution_.pressure; ++axis) {
      if (component == evolution_.pressure->velocity.at(axis))
        form.terms.push_back({process(evolution_.pressure->velocity[1]),
                              {axis == 0 ? 1 : 0, axis == 1 ? 1 : 0},
                              {},
                              evolution_.pressure->factor});
    }
    return form;
  }

  [[nodiscard]] LinearForm linearised(const Expression& formula, bool lags_factors) const {
    if (lags_factors) return lagged(formula);
    LinearForm form{{}, known(formula)};
    for (const Jet& jet : evolution_.jets) {
      const Expression slope = known(partial_derivative(formula, jet.leaf));
      form = form + gp::scaled({of_jet(jet).terms, -known(jet.leaf)}, slope);
    }
    return form;
  }

  /// With each jet as a known column, at the stage's time.
  [[nodiscard]] Expression known(const Expression& formula) const {
    return substitute(formula, [&](const Expression& part) -> std::optional<Expression> {
      if (part.kind() == Kind::coordinate && part.name() == "t")
        return start_time + tableau_.a.row(static_cast<Index>(index_)).sum() * time_step;
      if (std::ranges::count(evolution_.jets, part, &Jet::leaf) == 0) return std::nullopt;
      return Expression::leaf(Kind::field, fmt::format("{} in stage {}", part.text(), index_));
    });
  }

 private:
  /// The highest derivative in a formula, and a half more if it is a jet itself; -1 if it has none.
  [[nodiscard]] double rank(const Expression& formula) const {
    double highest = -1;
    for (const Jet& jet : evolution_.jets) {
      if (!holds(formula, {jet.leaf})) continue;
      highest = std::max(highest, jet.orders[0] + jet.orders[1] + (jet.fraction != Jet::Fraction::none ? 2 : 0) +
                                      (formula == jet.leaf ? 0.5 : 0));
    }
    return highest;
  }

  [[nodiscard]] LinearForm lagged(const Expression& formula) const {
    if (const auto jet = std::ranges::find(evolution_.jets, formula, &Jet::leaf); jet != evolution_.jets.end())
      return of_jet(*jet);
    if (rank(formula) < 0) return {{}, known(formula)};
    const Expression& a = formula.operands().front();
    const Expression& b = formula.operands().back();
    if (formula.kind() == Kind::add) return lagged(a) + lagged(b);
    if (formula.kind() == Kind::multiply)
      return rank(a) > rank(b) ? scaled(lagged(a), known(b)) : scaled(lagged(b), known(a));
    if (formula.kind() == Kind::divide) return scaled(lagged(a), 1 / known(b));
    if (formula.kind() == Kind::power && b.number().value_or(0) >= 1) return scaled(lagged(a), known(pow(a, b - 1)));
    return {{}, known(formula)};
  }

  const integrate::Evolution& evolution_;
  const Tableau& tableau_;
  std::size_t index_;
};

gp::Model model_of(const integrate::Evolution& evolution, const integrate::Region& region, const Tableau& tableau,
                   const std::string& kernel) {
  if (evolution.dimensions == 0) integrate::out_of_reach("this scheme needs a coordinate in space; leave out --scheme");
  if (!evolution.inputs.empty() || !evolution.mass_jets.empty())
    integrate::out_of_reach("this scheme takes no measured input, and no term such as u_xxt");
  const std::size_t components = evolution.components.size();
  std::vector<Stage> stages;
  stages.reserve(tableau.b.size());
  for (Index s = 0; s < tableau.b.size(); ++s) stages.emplace_back(evolution, tableau, s);

  gp::Layout layout;
  auto system = std::make_shared<gp::LinearSystem>();
  layout.inputs = space_names(evolution.dimensions);
  layout.kernels = {kernel};
  layout.problem = "a time step";
  system->problem = evolution.problem;
  const std::vector<Interval> bounds = coefficient_bounds(evolution);
  for (std::size_t p = 0; p < bounds.size(); ++p) system->problem.unknowns[p].bounds = bounds[p];
  for (const Expression& time : {start_time, time_step}) system->problem.unknowns.push_back({time.name(), {}, {}});
  for (const std::string& name : layout.inputs) system->columns.push_back(Expression::leaf(Kind::coordinate, name));
  system->is_fractional =
      std::ranges::any_of(evolution.jets, [](const Jet& jet) { return jet.fraction != Jet::Fraction::none; });
  const auto add_field = [&](const std::string& name, const LinearForm& form) {
    layout.fields.push_back(fmt::format("{} {}", name, layout.fields.size()));
    system->fields.push_back(form);
  };
  for (std::size_t process = 0; process < stages.size() * components; ++process) {
    system->latent.push_back(process);
    add_field("stage", {{{process, gp::Orders(evolution.dimensions)}}, 0});
  }
  // The state after the step is that before it, as the last stage has it, with other weights on the rates.
  for (Index row = 0; row <= tableau.b.size(); ++row) {
    const Index own = std::min(row, tableau.b.size() - 1);
    for (std::size_t c = 0; c < components; ++c) {
      LinearForm form = stages[own].of_jet({0, c});
      for (Index j = 0; j < tableau.b.size(); ++j)
        form = form + scaled(stages[j].rate(c), ((row > own ? tableau.b[j] : 0) - tableau.a(own, j)) * time_step);
      add_field("state", form);
    }
  }
  for (const Stage& stage : stages) {
    for (const Jet& jet : evolution.jets) {
      add_field("jet",
                stage.of_jet(tableau.b.sum() == 0 && jet.orders[0] + jet.orders[1] > 2 ? Jet{0, jet.component} : jet));
      system->columns.push_back(stage.known(jet.leaf));
      layout.known.push_back(system->columns.back().name());
    }
    for (const integrate::Wall& wall : region.walls)
      system->constraints.push_back({stage.linearised(wall.residual, false), "", equation::Condition()});
  }
  return {layout, system};
}

}  // namespace

StageModel::StageModel(const integrate::Evolution& evolution, const integrate::Region& region, const Tableau& tableau,
                       const std::string& kernel)
    : model(model_of(evolution, region, tableau, kernel)),
      evolution_(evolution),
      stages_(tableau.b.size()),
      components_(evolution.components.size()),
      walls_(region.walls.size()),
      latent_(stages_ * components_),
      is_linear_(evolution.is_linear()) {
  // A component has one noise, before and after.
  for (std::size_t c = 0; c < components_; ++c) {
    for (std::size_t stage = 1; stage <= stages_; ++stage)
      model.channels[before(c, stage)].noise = model.channels[before(c)].noise;
  }
  for (std::size_t p = 0; p < 2; ++p) model.parameters[evolution.coefficients.size() + p].fixed = true;
}

void StageModel::set_times(double start, double step) {
  model.parameters[evolution_.coefficients.size()].value = start;
  model.parameters[evolution_.coefficients.size() + 1].value = step;
}

StageModel::About StageModel::about(const std::shared_ptr<const gp::Posterior>& posterior) const {
  return [posterior, first = after(components_), count = model.layout.known.size()](const Matrix& places) {
    Matrix points = Matrix::Zero(places.rows(), places.cols() + static_cast<Index>(count));
    points.leftCols(places.cols()) = places;
    Matrix values(places.rows(), count);
    for (std::size_t k = 0; k < count; ++k)
      values.col(static_cast<Index>(k)) = posterior->mean(*posterior->model().channels[first + k].functional, points);
    return values;
  };
}

StageModel::About StageModel::about(std::vector<std::vector<std::optional<Smoother>>> states) const {
  return [states = std::move(states), &jets = evolution_.jets, stages = stages_](const Matrix& places) {
    Matrix values = Matrix::Zero(places.rows(), std::ssize(jets));
    for (Index j = 0; j < values.cols(); ++j) {
      const gp::Orders orders(jets[j].orders.begin(), jets[j].orders.begin() + places.cols());
      for (const auto& state : states) {
        const std::optional<Smoother>& own = state[jets[j].component];
        if (own && static_cast<std::size_t>(std::reduce(orders.begin(), orders.end())) <=
                       own->trained.model.processes[0].smoothness())
          values.col(j) += own->at(orders, places) / static_cast<double>(states.size());
      }
    }
    return Matrix(values.replicate(1, static_cast<Index>(stages)));
  };
}

Matrix StageModel::points(const Matrix& places, const About& values) const {
  Matrix all = Matrix::Zero(places.rows(), std::ssize(model.system->columns));
  all.leftCols(places.cols()) = places;
  if (!is_linear_) all.rightCols(all.cols() - places.cols()) = values(places);
  return all;
}

void StageModel::start_from(const std::vector<std::optional<Smoother>>& plain, const gp::Data& data) {
  gp::set_priors(model, data);
  const Smoother& any = **std::ranges::find_if(plain, [](const auto& each) { return each.has_value(); });
  for (std::size_t process = 0; process < latent_; ++process) {
    const std::size_t c = process % components_;
    gp::Model source = (plain[c] ? *plain[c] : any).trained.model;
    const double size = std::max(
        {spread_of((plain[c] ? *plain[c] : any).data[0].values), 1e-3 * spread_of(any.data[0].values), 1e-150});
    const bool is_potential = evolution_.pressure && std::ranges::count(evolution_.pressure->velocity, c) > 0;
    const std::size_t first = &model.find(gp::Role::mean, process) - model.parameters.data();
    double length = 0;
    for (std::size_t p = 0; p + 1 < source.parameters.size(); ++p) {  // from the mean to the last before the noise
      gp::Parameter& own = model.parameters[first + p];
      const gp::Parameter& other = source.parameters[p];
      if (other.role == gp::Role::mean) gp::centre_on(own, is_potential ? 0 : other.value, 5 * size, size);
      if (other.role == gp::Role::amplitude) gp::centre_on(own, std::max(other.value, size), 2.5);
      if (other.role != gp::Role::mean && other.role != gp::Role::amplitude && std::isfinite(other.value))
        own.set(other.value);
      if (other.role == gp::Role::length) length = own.value;
      own.fixed |= is_potential && other.role == gp::Role::mean;
    }
    // A stream function is a velocity times a length. A pressure starts as the square of the velocity.
    gp::Parameter& amplitude = model.find(gp::Role::amplitude, process);
    if (is_potential && length == 0) length = spread_of(data[0].points.col(0));
    if (is_potential)
      gp::centre_on(amplitude, amplitude.value * (c == evolution_.pressure->velocity[0] ? length : size), 4);
    if (process < components_) model.find(gp::Role::noise, before(c)).set(std::max(source.noise(0), 1e-3 * size));
  }
}

}  // namespace backsolve::physics
