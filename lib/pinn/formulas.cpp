#include <backsolve/core/parallel.hpp>
#include <backsolve/equation/derivative.hpp>
#include <backsolve/pinn/formulas.hpp>

namespace backsolve::pinn {
namespace {

using equation::Expression;
using equation::Expressions;
using equation::Kind;
using nn::batch_size;

/// Adds the derivatives of fields and the calls, each after those in its arguments.
void collect_readings(const Expression& formula, Expressions& found) {
  if (std::ranges::count(found, formula) > 0) return;
  for (const Expression& operand : formula.operands()) collect_readings(operand, found);
  if (formula.kind() == Kind::field || formula.kind() == Kind::call) found.push_back(formula);
}

}  // namespace

Formulas::Formulas(const Expressions& formulas, const Layout& layout)
    : size_(std::ssize(formulas)),
      coordinate_count_(layout.letters.size()),
      time_(layout.letters.find('t')),
      values_({}, {}, {}),
      values_and_slopes_(values_) {
  const Expressions coefficients = layout.coefficients();
  Expressions read;
  Expressions all = formulas;
  for (Index k = 0; k < size_; ++k) {
    Expressions own;
    collect_readings(formulas[k], own);
    own.insert(own.end(), coefficients.begin(), coefficients.end());
    for (const Expression& by : own) {
      const Expression slope = partial_derivative(formulas[k], by);
      if (slope.number() == 0) continue;
      slopes_.push_back({k, by});
      all.push_back(slope);
    }
  }
  for (const Expression& each : all) collect_readings(each, read);
  Expressions symbols = layout.coordinates();
  symbols.insert(symbols.end(), read.begin(), read.end());
  values_ = equation::Evaluator(formulas, symbols, coefficients);
  values_and_slopes_ = equation::Evaluator(all, symbols, coefficients);

  // The fields are the first site, if they are read at all.
  const auto site_of = [&](const Expression& part) {
    return part.kind() == Kind::field ? Expression() : Expression::make(Kind::call, part.operands(), part.name());
  };
  const auto term_of = [&](const Expression& part) {
    std::string term = part.axes();
    for (char& letter : term) {
      if (part.kind() == Kind::field) letter = static_cast<char>('a' + layout.letters.find(letter));
    }
    std::ranges::sort(term);
    return term;
  };
  Expressions places;
  for (const Expression& part : read) {
    const auto site = static_cast<std::size_t>(std::ranges::find(places, site_of(part)) - places.begin());
    const bool is_field = part.kind() == Kind::field;
    if (site == places.size()) {
      places.push_back(site_of(part));
      Names terms;
      for (const Expression& other : read) {
        if (site_of(other) == places.back()) terms.push_back(term_of(other));
      }
      sites_.push_back({is_field ? 0 : 1 + index_of(layout.functions(), part.name()), nn::Series(terms),
                        equation::Evaluator(is_field ? layout.coordinates() : part.operands(), symbols, coefficients)});
    }
    readings_.push_back({site, is_field ? static_cast<Index>(index_of(layout.fields(), part.name())) : 0,
                         index_of(sites_[site].series.terms(), term_of(part))});
  }
  read.insert(read.end(), coefficients.begin(), coefficients.end());
  for (const Slope& slope : slopes_) slope_sources_.push_back(std::ranges::find(read, slope.by) - read.begin());
}

double Formulas::operations(const Solution& solution) const {
  double sum = 0;
  for (const Site& site : sites_)
    sum += static_cast<double>(site.series.size()) *
           (3 * static_cast<double>(solution.networks[site.network].size()) + 1000);
  return sum;
}

void Formulas::Batch::run(const Formulas& formulas, const Solution& solution, const Matrix& points, Index first,
                          bool with_slopes) {
  formulas_ = &formulas;
  solution_ = &solution;
  passes_.resize(std::max(passes_.size(), formulas.sites_.size()));
  symbols_.resize(formulas.coordinate_count_ + formulas.readings_.size());
  std::size_t result_count = formulas.size_ + formulas.slopes_.size();  // the arguments pass through here too
  for (const nn::ScaledNetwork& network : solution.networks)
    result_count = std::max(result_count, network.inputs.size());
  results_.resize(result_count);
  storage_.resize(std::max(storage_.size(), (symbols_.size() + results_.size()) * batch_size));
  double* next = storage_.data();
  for (std::vector<double*>* list : {&symbols_, &results_}) {
    for (double*& values : *list) values = std::exchange(next, next + batch_size);
  }
  for (Index d = 0; d < points.cols(); ++d) {
    for (Index i = 0; i < Index{batch_size}; ++i) symbols_[d][i] = points(std::min(first + i, points.rows() - 1), d);
  }
  const std::span<const double> scalars(solution.coefficients.data(), solution.coefficients.size());
  for (std::size_t s = 0; s < formulas.sites_.size(); ++s) {
    const Site& site = formulas.sites_[s];
    const nn::ScaledNetwork& network = solution.networks[site.network];
    site.arguments.run(symbols_, scalars, batch_size, results_);
    passes_[s].forward(network, site.series, std::span(results_).first(network.inputs.size()));
    for (std::size_t r = 0; r < formulas.readings_.size(); ++r) {
      const Reading& reading = formulas.readings_[r];
      if (reading.site == s) passes_[s].read(reading.output, reading.term, symbols_[formulas.coordinate_count_ + r]);
    }
  }
  (with_slopes ? formulas.values_and_slopes_ : formulas.values_).run(symbols_, scalars, batch_size, results_);
}

void Formulas::Batch::add_slopes(Index first, const Eigen::Ref<const Matrix>& factors,
                                 numeric::MatrixView<double> rows) {
  using Lanes = Eigen::Array<double, batch_size, 1>;
  const Formulas& own = *formulas_;
  for (std::size_t s = 0; s < own.sites_.size(); ++s) passes_[s].clear_seeds();
  for (std::size_t e = 0; e < own.slopes_.size(); ++e) {
    const Index k = own.slopes_[e].formula - first;
    if (k < 0 || k >= factors.cols()) continue;
    // A slope without a value, as that of sqrt(u) at zero, would spoil every other row's too.
    Lanes seed = factors.col(k).array() * Eigen::Map<const Lanes>(results_[own.size_ + e]);
    if (!std::isfinite(seed.sum())) seed = seed.isFinite().select(seed, 0);
    if (const std::size_t source = own.slope_sources_[e]; source < own.readings_.size()) {
      const Reading& reading = own.readings_[source];
      passes_[reading.site].add_seed(reading.output, reading.term, seed.data());
    } else {
      const auto p = static_cast<Index>(source - own.readings_.size());
      double* column = &rows(0, solution_->start_of(solution_->networks.size()) + p);
      for (std::size_t i = 0; i < batch_size; ++i)
        column[rows.rows == 1 ? 0 : i] += solution_->coefficient_scales[p] * seed[static_cast<Index>(i)];
    }
  }
  for (std::size_t s = 0; s < own.sites_.size(); ++s) {
    const std::size_t network = own.sites_[s].network;
    passes_[s].add_slopes(rows.block(0, solution_->start_of(network), rows.rows, solution_->networks[network].size()));
  }
}

Matrix Formulas::at(const Solution& solution, const Matrix& points, bool with_slopes) const {
  Matrix values(points.rows(), size_ + (with_slopes ? std::ssize(slopes_) : 0));
  parallel_ranges(points.rows(), 4 * batch_size, [&](Range range) {
    thread_local Batch batch;
    for (auto first = static_cast<Index>(range.begin); first < static_cast<Index>(range.end); first += batch_size) {
      batch.run(*this, solution, points, first, with_slopes);
      for (Index k = 0; k < values.cols(); ++k)
        std::copy_n(batch.result(k), std::min(Index{batch_size}, points.rows() - first), &values(first, k));
    }
  });
  return values;
}

Matrix Formulas::at(const std::vector<Window>& windows, const Matrix& points) const {
  if (windows.size() == 1) return at(windows[0].solution, points);
  std::vector<std::vector<Index>> rows(windows.size());
  for (Index i = 0; i < points.rows(); ++i) {
    const auto is_over = [&](const Window& each) {
      return each.solution.fields().inputs[time_].high < points(i, static_cast<Index>(time_));
    };
    rows[std::partition_point(windows.begin(), windows.end() - 1, is_over) - windows.begin()].push_back(i);
  }
  Matrix values(points.rows(), size_);
  for (std::size_t w = 0; w < rows.size(); ++w)
    values(rows[w], Eigen::indexing::all) = at(windows[w].solution, points(rows[w], Eigen::indexing::all));
  return values;
}

}  // namespace backsolve::pinn
