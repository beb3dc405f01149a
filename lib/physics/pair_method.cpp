#include <backsolve/gp/priors.hpp>
#include <backsolve/physics/first_guess.hpp>
#include <backsolve/physics/identify.hpp>
#include <backsolve/physics/stage_model.hpp>

namespace backsolve::physics {
namespace {

using numeric::view;
using State = std::vector<std::optional<Smoother>>;

/// In both snapshots together. The cost of a pair grows as the cube.
constexpr Index most_rows = 1300;
/// The midpoint rule's relative error is about the square of this times the relative change over a step.
/// A single wave gives 0.29. The rest allows for faster waves, which a nonlinear equation keeps making.
constexpr double nonlinear_error = 1.7;
constexpr double linear_error = 0.7;
/// A term whose curl is a smaller share of its gradient than this is taken for a gradient.
constexpr double least_curl = 0.05;

/// Up to `count` random readings from the middle `share` of each axis.
Readings thinned(const Readings& all, Index count, double share, const integrate::Region& region) {
  std::vector<Index> inside;
  for (Index i = 0; i < all.size(); ++i) {
    bool is_inside = true;
    for (Index d = 0; d < all.points.cols(); ++d)
      is_inside &= std::abs(all.points(i, d) - std::midpoint(region.axes[d].low, region.axes[d].high)) <=
                       share * region.axes[d].width() / 2 ||
                   share == 1;
    if (is_inside) inside.push_back(i);
  }
  std::vector<Index> chosen;
  for (const std::size_t i : Random(0, "pair").subset(inside.size(), std::min<std::size_t>(count, inside.size())))
    chosen.push_back(inside[i]);
  return all.rows(chosen);
}

/// Two snapshots as a multi-output process, one pair after another.
class PairFitter {
 public:
  PairFitter(const integrate::Evolution& evolution, const Record& record, const Tableau& tableau, const Report& report)
      : evolution_(evolution),
        record_(record),
        region_(without_walls(evolution, record)),
        report_(report),
        is_lagged_(tableau.lags_factors),
        kernel_(evolution.needs_waves() && !evolution.pressure ? gp::SearchOptions{"se", {}}
                                                               : kernel_in(region_, "se")),
        stages(evolution, region_, tableau, kernel_.kernel) {}

  [[nodiscard]] const integrate::Region& region() const { return region_; }

  void fit(Snapshots all) {
    const bool is_first = !trained;
    if (is_first) choose_patch(all[0]);
    std::array<Snapshot, 2> pair{Snapshot{all[0].time, {}}, Snapshot{all[1].time, {}}};
    std::vector<State> plain(2, State(evolution_.components.size()));
    for (std::size_t s = 0; s < 2; ++s) {
      for (const Readings& readings : all[s].readings) {
        pair.at(s).readings.push_back(thinned(readings, most_rows / 2 / std::ssize(all[s].readings), share_, region_));
        if (pair.at(s).readings.back().size() < 8)
          fail("the snapshot at t = {:.6g} has too few points for this scheme, which needs 8 of each field",
               all[s].time);
        plain[s][readings.field].emplace(pair.at(s).readings.back(), space_names(evolution_.dimensions), kernel_,
                                         most_rows);
      }
    }
    stages.set_times(pair[0].time, pair[1].time - pair[0].time);
    about = stages.about(is_lagged_ ? std::vector<State>(1, plain[0]) : plain);
    data = data_of(pair);
    if (is_first) start(pair, plain[0]);
    // Clean data makes a narrow valley, which is entered by steps. Each round linearises anew.
    for (int round = is_first ? 0 : 2; round < 8; ++round) {
      const Vector before = lambda();
      trained = gp::train(stages.model, data,
                          {.jitter = round < 2 ? std::pow(1e-4, round + 1) : 0, .evaluations = round < 2 ? 15U : 30U});
      if (!std::isfinite(trained->cost))
        fail("the equation cannot be evaluated on this data: it overflows or is not real");
      stages.model = trained->model;
      const double movement =
          (lambda() - before).cwiseQuotient(rough_errors() + 1e-6 * lambda().cwiseAbs()).cwiseAbs().maxCoeff();
      report_.detail("round {}: cost {:.1f}, moved by {:.2g} standard errors", round + 1, trained->cost, movement);
      if (round >= 2 && (is_lagged_ || evolution_.is_linear() || (movement < 1 && (is_first || round > 2)))) break;
      if (!is_lagged_ && !evolution_.is_linear())
        about = stages.about(std::make_shared<gp::Posterior>(stages.model, data));
      data = data_of(pair);
    }
    measure(pair, plain);
  }

  [[nodiscard]] Vector lambda() const {
    return Vector::NullaryExpr(std::ssize(evolution_.coefficients),
                               [&](Index p) { return stages.model.parameters[p].value; });
  }

  /// For each coefficient, how much of its term in the equations of a flow is a rotation, which no pressure can
  /// balance.
  [[nodiscard]] Vector curl_shares() const {
    const Matrix all = data[0].points.topLeftCorner(std::min<Index>(data[0].points.rows(), 100), 2);
    const Eigen::RowVector2d centre = all.colwise().mean();
    const Index count = all.rows();
    Matrix places = ((0.7 * all).rowwise() + 0.3 * centre).replicate(4, 1);
    for (Index side = 0; side < 4; ++side)
      places.col(side / 2).segment(side * count, count).array() +=
          (side % 2 == 0 ? 1e-3 : -1e-3) * region_.axes[0].width();
    Matrix columns(places.rows(), evolution_.jets.size() + 2);
    columns << about(places), places;
    std::vector<const double*> arrays(columns.cols());
    for (Index c = 0; c < columns.cols(); ++c) arrays[c] = columns.col(c).data();
    std::vector<double> scalars = as_list(lambda());
    scalars.push_back(stages.model.parameters[scalars.size()].value);  // the time
    return Vector::NullaryExpr(std::ssize(evolution_.coefficients), [&](Index p) {
      equation::Expressions slopes;
      for (const std::size_t c : evolution_.pressure->velocity)
        slopes.push_back(evolution_.slope(evolution_.rates[c], evolution_.coefficients[p]));
      Matrix term(places.rows(), 2);
      evolution_.compile(slopes).run(arrays, scalars, places.rows(),
                                     std::array{term.col(0).data(), term.col(1).data()});
      const Matrix along_x = term.topRows(count) - term.middleRows(count, count);
      const Matrix along_y = term.middleRows(2 * count, count) - term.bottomRows(count);
      return (along_x.col(1) - along_y.col(0)).norm() / (std::hypot(along_x.norm(), along_y.norm()) + 1e-300);
    });
  }

 private:
  static integrate::Region without_walls(const integrate::Evolution& evolution, const Record& record) {
    integrate::Region region(evolution, record.ranges);
    region.walls = {};
    return region;
  }

  /// Where a snapshot has more points than can be used, and more detail than those could follow, a part of it serves.
  void choose_patch(const Snapshot& snapshot) {
    const Readings& all = snapshot.readings[0];
    const Index count = most_rows / 2 / std::ssize(snapshot.readings);
    const auto error = [&](double share) {
      const Readings part = thinned(all, count, share, region_);
      return part.size() < count || spread_of(part.value) < 0.3 * spread_of(all.value)
                 ? infinity
                 : Smoother(part, space_names(evolution_.dimensions), kernel_, count).error;
    };
    for (double present = all.size() > 2 * count ? error(1) : 0; present > 1e-4 * spread_of(all.value);) {
      const double smaller = error(0.7 * share_);
      if (!(smaller < 0.7 * present)) break;
      present = smaller;
      share_ *= 0.7;
    }
  }

  [[nodiscard]] gp::Data data_of(const std::array<Snapshot, 2>& pair) const {
    gp::Data rows;
    for (std::size_t s = 0; s < 2; ++s) {
      for (const Readings& readings : pair.at(s).readings) {
        rows.push_back(
            batch_of(readings, s == 0 ? stages.before(readings.field) : stages.after(readings.field), false));
        rows.back().points = stages.points(readings.points, about);
      }
    }
    return rows;
  }

  void start(Snapshots pair, const State& plain) {
    stages.start_from(plain, data);
    const WindowSmoother smoother(evolution_, pair);
    const FirstGuesses guesses = first_guesses(evolution_, smoother.sample());
    scales = guesses.scales;
    for (Index p = 0; p < scales.size(); ++p) {
      const double guess = guesses.lambdas[0][p];
      if (!std::isfinite(scales[p])) scales[p] = guess != 0 ? std::abs(guess) : 1;
      gp::centre_on(stages.model.parameters[p], guess, 1e6 * scales[p], 0.3 * scales[p]);
    }
  }

  [[nodiscard]] Vector rough_errors() const {
    Matrix inverse = trained->curvature;
    if (!numeric::cholesky(view(inverse)) || !numeric::invert_from_factor(view(inverse).transposed())) return scales;
    return 0.3 * inverse.diagonal().head(scales.size()).cwiseSqrt().cwiseProduct(scales);
  }

  void measure(Snapshots pair, const std::vector<State>& plain) {
    errors = gp::parameter_errors(*trained, data);
    noise = plain_noise = change = 0;
    const auto count = static_cast<double>(pair[1].readings.size());
    for (const Readings& readings : pair[1].readings) {
      const double spread = record_.scales[readings.field].spread;
      const Smoother& own = *plain[1][readings.field];
      noise += square(gp::left_out_error(*trained, data, stages.after(readings.field)) / spread) / count;
      plain_noise += square(own.error / spread) / count;
    }
    const gp::Posterior posterior(stages.model, data);
    double whole = 0;
    for (const gp::Batch& batch : data) {
      if (batch.channel < stages.after(0)) continue;
      const Vector after = posterior.mean(stages.functional(batch.channel), batch.points);
      const Vector before =
          posterior.mean(stages.functional(stages.before(batch.channel - stages.after(0))), batch.points);
      change += (after - before).squaredNorm();
      whole += (after.array() - after.mean()).square().sum();
    }
    std::tie(noise, plain_noise, change) =
        std::tuple(std::sqrt(noise), std::sqrt(plain_noise), std::sqrt(change / whole));
  }

  const integrate::Evolution& evolution_;
  const Record& record_;
  integrate::Region region_;
  const Report& report_;
  bool is_lagged_;
  gp::SearchOptions kernel_;
  double share_ = 1;

 public:
  StageModel stages;
  // Of the last pair.
  std::optional<gp::Trained> trained;
  gp::Data data;
  StageModel::About about;
  gp::ParameterErrors errors;
  Vector scales;
  double noise = 0;
  double plain_noise = 0;
  double change = 0;  ///< Over the step, beside the fields' spread.
};

/// A pressure has no level of its own: it is given beside its mean over the grid.
gp::Marginals centred(const gp::Posterior& posterior, const gp::Functional& functional, const Matrix& points) {
  constexpr Index chunk = 400;
  const Matrix anchors = points(Eigen::seq(0, points.rows() - 1, (points.rows() / 200) | 1), Eigen::indexing::all);
  gp::Marginals all{Vector(points.rows()), Vector(points.rows())};
  for (Index first = 0; first < points.rows(); first += chunk) {
    const Index count = std::min(chunk, points.rows() - first);
    const gp::Parameters& parameters = posterior.model().parameters;
    const std::array sites{gp::Sites(functional, points.middleRows(first, count), parameters),
                           gp::Sites(functional, anchors, parameters)};
    const auto [mean, covariance] = posterior.joint(sites);
    all.mean.segment(first, count) = mean.head(count);
    all.variance.segment(first, count) =
        (covariance.diagonal().head(count) - 2 * covariance.topRightCorner(count, anchors.rows()).rowwise().mean())
            .array() +
        covariance.bottomRightCorner(anchors.rows(), anchors.rows()).mean();
  }
  return {all.mean.array() - all.mean.mean(), all.variance.cwiseMax(0)};
}

/// The fields at the times of the pairs.
class FieldCollector {
 public:
  FieldCollector(const integrate::Evolution& evolution, const integrate::Region& region, Grid grid)
      : evolution_(evolution), grid_(with_defaults(std::move(grid), region), region, {}) {}

  void add(const PairFitter& fitter, Snapshots pair) {
    const gp::Posterior posterior(fitter.stages.model, fitter.data, fitter.errors);
    const Matrix points = fitter.stages.points(integrate::Discretisation::grid_points(grid_.axes), fitter.about);
    const auto append = [&](const std::string& name, const gp::Marginals& values) {
      for (const auto& [key, column] :
           {std::pair<std::string, Vector>(name, values.mean), {std_name(name), values.variance.cwiseSqrt()}}) {
        if (!contains(names_, key)) names_.push_back(key);
        fields_[key].conservativeResize(points.rows(), std::ssize(grid_.times));
        fields_[key].rightCols(1) = column;
      }
    };
    std::optional<gp::Marginals> pressure;
    if (evolution_.pressure)
      pressure = centred(posterior, fitter.stages.functional(evolution_.pressure->velocity[1]), points);
    for (std::size_t s = 0; s < 2; ++s) {
      grid_.times.push_back(pair[s].time);
      for (std::size_t c = 0; c < evolution_.components.size(); ++c)
        append(evolution_.components[c].text(),
               posterior.marginals(fitter.stages.functional(s == 0 ? fitter.stages.before(c) : fitter.stages.after(c)),
                                   points));
      if (pressure) append(evolution_.pressure->name, *pressure);
    }
  }

  [[nodiscard]] Dataset dataset() const {
    Dataset all;
    for (const std::string& name : names_) grid_.put(all, name, fields_.at(name));
    return all;
  }

 private:
  static Grid with_defaults(Grid grid, const integrate::Region& region) {
    if (grid.find("t") != nullptr)
      fail_usage("--grid: this scheme gives the fields at the times of the snapshots, so leave out t");
    for (std::size_t axis = 0; axis < region.axes.size() && region.axes.size() == 2; ++axis) {
      if (grid.find(integrate::axis_name(axis)) == nullptr)
        grid.axes.push_back({integrate::axis_name(axis), region.axes[axis].low, region.axes[axis].width() / 32, 33});
    }
    return grid;
  }

  const integrate::Evolution& evolution_;
  integrate::OutputGrid grid_;
  Names names_;
  std::map<std::string, Matrix> fields_;
};

}  // namespace

Identification identify_by_pairs(const integrate::Evolution& evolution, const Record& record, IdentifyScheme scheme,
                                 const IdentifyOptions& options, Report& report) {
  for (std::size_t c = 0; c < evolution.components.size(); ++c) {
    if (record.scales[c].points == 0 && !evolution.components[c].axes().empty())
      integrate::out_of_reach(
          "a scheme of two snapshots needs {} as a column; in one dimension leave out --scheme, and for a linear "
          "equation try gp-fit -e",
          evolution.components[c].text());
  }
  PairFitter fitter(evolution, record,
                    scheme == IdentifyScheme::midpoint ? Tableau::midpoint() : Tableau::backward_euler(), report);
  std::optional<FieldCollector> fields;
  if (options.smooth || (evolution.pressure && record.experiments.size() == 1 && record.experiments[0].size() <= 4))
    fields.emplace(evolution, fitter.region(), options.grid);
  // Pairs that share no snapshot are independent, and their information adds.
  const Index count = std::ssize(evolution.coefficients);
  Matrix factor = Matrix::Zero(count + 1, count + 1);
  Identification found;
  double change = 0;
  Vector curls = Vector::Constant(count, evolution.pressure ? 0 : 1);
  std::size_t pairs = 0;
  for (const Snapshots all : record.experiments) {
    for (std::size_t s = 0; s + 1 < all.size(); s += 2, ++pairs) {
      fitter.fit(all.subspan(s, 2));
      if (fitter.errors.root.size() == 0)
        fail("the coefficients' errors cannot be computed at t = {:.6g}", all[s].time);
      // With errors RRᵀ = UᵀU, the rows U⁻ᵀ[I λ] have unit noise.
      Matrix upper = Matrix::Zero(count, count);
      Matrix directions = fitter.errors.root.topRows(count).transpose();
      numeric::absorb_rows(view(upper), view(directions));
      Matrix rows(count, count + 1);
      rows << Matrix::Identity(count, count), fitter.lambda();
      numeric::solve(numeric::Triangle::lower, view(upper).transposed(), view(rows));
      numeric::absorb_rows(view(factor), view(rows));
      found.noise += square(fitter.noise);
      found.plain_noise += square(fitter.plain_noise);
      change += square(fitter.change);
      if (evolution.pressure) curls = curls.cwiseMax(fitter.curl_shares());
      if (fields) fields->add(fitter, all.subspan(s, 2));
      report.progress(s + 2, all.size());
    }
  }
  for (double* sum : {&found.noise, &found.plain_noise, &change}) *sum = std::sqrt(*sum / static_cast<double>(pairs));
  found.knowledge.root = factor.topLeftCorner(count, count);
  found.knowledge.mean = found.knowledge.root.triangularView<Eigen::Upper>().solve(factor.col(count).head(count));
  found.method = fmt::format("{} on {}", choice_name(scheme, identify_scheme_names), counted(pairs, "pair"));
  if (fields) found.fields = fields->dataset();

  // The midpoint rule is off by the square of the change over a step. Backward Euler is off by its distance from that.
  const double share = square((evolution.is_linear() ? linear_error : nonlinear_error) * change);
  found.step_errors = share * (found.knowledge.mean.cwiseAbs() + 0.1 * fitter.scales);
  // Misfit beyond the plain fit's is the step's own. It is smooth, and so does not average out as noise would.
  const double smooth_share = std::sqrt(std::max(0.0, 1 - square(1.3 * found.plain_noise / found.noise)));
  if (scheme == IdentifyScheme::midpoint) found.step_errors += 3 * smooth_share * standard_errors(found.knowledge.root);
  if (scheme == IdentifyScheme::backward_euler) {
    const Identification finer = identify_by_pairs(evolution, record, IdentifyScheme::midpoint, {}, report);
    found.step_errors += (finer.knowledge.mean - found.knowledge.mean).cwiseAbs();
    found.fault = finer.fault;
  } else if (found.noise > 1.3 * found.plain_noise + 0.17 * share && found.noise > 0.03 * change) {
    found.fault = fmt::format(
        "the equation does not explain the data: it predicts it to {:.2g} % of the spread, and a fit without it to "
        "{:.2g} %",
        100 * found.noise, 100 * found.plain_noise);
  } else if (change > 0.6) {
    found.fault = "the snapshots are too far apart for one step of this scheme";
  }
  if (Index p = 0; curls.minCoeff(&p) < least_curl)
    found.fault =
        fmt::format("the data cannot determine {}: in this flow its term is a gradient, which the pressure takes up",
                    evolution.coefficients[p].name());
  if (!evolution.problem.conditions.empty() && scheme == IdentifyScheme::midpoint)
    report.note("this scheme does not use the problem's conditions");
  return found;
}

}  // namespace backsolve::physics
