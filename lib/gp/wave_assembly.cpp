#include <backsolve/core/parallel.hpp>
#include <backsolve/gp/assembly.hpp>
#include <backsolve/numeric/elementary.hpp>
#include <backsolve/numeric/quadrature.hpp>

#include <complex>
#include <map>
#include <mutex>

// A squared-exponential process is Σ √w Re(c exp(iω·x)) over a quadrature (ω, w) of its spectrum, with standard normal
// c. An operator multiplies each wave by its symbol, and the covariance is Re(FᴴF') for the matrices F (waves, points)
// of the results. However coarse the rule, this is a valid prior on which the operator acts exactly.
namespace backsolve::gp {
namespace {

using Complex = std::complex<double>;
using Waves = Eigen::MatrixXcd;
using numeric::view;

constexpr double highest_frequency = 8.5;  // times the length scale: the spectrum has fallen to 2e-16
constexpr Index waves_at_once = 512;

std::size_t nodes_per_half_axis(std::size_t inputs) { return inputs == 1 ? 200 : inputs == 2 ? 48 : 24; }

/// (waves, inputs + 1): frequencies for unit lengths in a half space, and √w. Each axis has Gauss-Legendre nodes in √ω,
/// which crowd where the symbols are not smooth.
const Matrix& spectrum(std::size_t inputs) {
  static std::mutex guard;
  static std::map<std::size_t, Matrix> known;
  const std::scoped_lock lock(guard);
  Matrix& table = known[inputs];
  if (table.size() > 0) return table;
  const numeric::Quadrature rule = numeric::gauss_legendre(nodes_per_half_axis(inputs));
  const std::size_t half = rule.nodes.size();
  std::vector<Vector> waves;
  Vector wave(inputs + 1);
  for (std::size_t index = 0, count = static_cast<std::size_t>(std::pow(2 * half, inputs)) / 2; index < count;
       ++index) {
    double weight = 2;
    for (std::size_t d = 0, rest = index; d < inputs; ++d, rest /= 2 * half) {
      const double root = rule.nodes[rest % half];
      const double frequency = highest_frequency * root * root;
      wave[static_cast<Index>(d)] = rest % (2 * half) < half ? frequency : -frequency;
      weight *= rule.weights[rest % half] * 2 * highest_frequency * root * std::exp(-square(frequency) / 2) /
                std::sqrt(2 * pi);
    }
    wave[static_cast<Index>(inputs)] = std::sqrt(weight);
    if (wave.head(inputs).norm() <= highest_frequency) waves.push_back(wave);
  }
  table.resize(static_cast<Index>(waves.size()), wave.size());
  for (Index q = 0; q < table.rows(); ++q) table.row(q) = waves[q];
  return table;
}

/// Complex numbers as pairs of rows, so that Re(aᴴb) is a real product.
ConstView parts(const Waves& waves) {
  const std::size_t height = 2 * waves.rows();
  return {reinterpret_cast<const double*>(waves.data()), height, static_cast<std::size_t>(waves.cols()), height, true};
}

/// F for some waves of one process, and its slopes.
class Features {
 public:
  Features(const Prior& prior, std::size_t process, const Sites& sites, const Matrix& waves, bool with_slopes)
      : prior_(prior), kernel_(prior.processes[process]), sites_(sites), with_slopes_(with_slopes) {
    const Index inputs = waves.cols() - 1;
    frequencies_.setZero(waves.rows(), inputs);
    for (const Kernel::Axis& axis : kernel_.axes) {
      const auto d = static_cast<Index>(axis.input);
      frequencies_.col(d) = waves.col(d) / prior.parameters[axis.length].value;
    }
    const Matrix places = sites.points.leftCols(inputs).rowwise() - as_vector(prior.wave_origin).transpose();
    value.setZero(waves.rows(), sites.size());
    Index order_formula = sites.functional->offset_formula() + 1;
    for (std::size_t t = 0; t < sites.terms().size(); order_formula += std::ssize(sites.terms()[t++].fractional)) {
      if (sites.terms()[t].process == process) add_term(static_cast<Index>(t), order_formula);
    }
    const Waves phases = phases_at(places, waves.col(inputs) * prior.parameters[*kernel_.amplitude].value);
    value.array() *= phases.array();
    for (auto& [parameter, slope] : slopes) slope.array() *= phases.array();
    if (Waves* slope = slope_by(*kernel_.amplitude)) *slope = value;
    for (const Kernel::Axis& axis : kernel_.axes) {
      const auto d = static_cast<Index>(axis.input);
      if (Waves* slope = slope_by(axis.length))
        slope->array() -= Complex(0, 1) * value.array() * (frequencies_.col(d) * places.col(d).transpose()).array();
    }
  }

  Waves value;
  std::map<std::size_t, Waves> slopes;

 private:
  Waves* slope_by(std::size_t parameter) {
    if (!with_slopes_ || prior_.parameters[parameter].fixed) return nullptr;
    Waves& slope = slopes[parameter];
    if (slope.size() == 0) slope.setZero(value.rows(), value.cols());
    return &slope;
  }

  [[nodiscard]] Waves phases_at(const Matrix& places, const Vector& heights) const {
    const Matrix turns = frequencies_ * places.transpose() / (2 * pi);
    Waves phases(turns.rows(), turns.cols());
    with_widest_vectors([&, count = turns.rows(), height = heights.data()](auto /*width*/) {
      for (Index i = 0; i < turns.cols(); ++i) {
        const double* t = turns.col(i).data();
        auto* out = reinterpret_cast<double*>(phases.col(i).data());
#pragma omp simd
        for (Index q = 0; q < count; ++q) {
          const double sine = numeric::sine_of_half_turns(numeric::fraction(t[q]));
          const double cosine = numeric::sine_of_half_turns(0.5 - std::abs(numeric::fraction(t[q])));
          out[2 * q] = height[q] * (cosine - sine) * (cosine + sine);
          out[2 * q + 1] = height[q] * 2 * sine * cosine;
        }
      }
    });
    return phases;
  }

  void add_term(Index index, Index order_formula) {
    const Term& term = sites_.terms()[index];
    const auto turned = [&](std::size_t d) -> Eigen::ArrayXcd {
      return Complex(0, 1) * frequencies_.col(static_cast<Index>(d)).array();
    };
    Eigen::ArrayXcd symbol = Eigen::ArrayXcd::Ones(value.rows());
    Eigen::ArrayXXd powers(value.rows(), frequencies_.cols());  // ∂ log symbol / ∂ log ω
    for (std::size_t d = 0; d < term.orders.size(); ++d) {
      for (int k = 0; k < term.orders[d]; ++k) symbol *= turned(d);
      powers.col(static_cast<Index>(d)) = term.orders[d];
    }
    std::vector<Eigen::ArrayXcd> logarithms;
    for (const Fractional& part : term.fractional) {
      const double order = sites_.values(0, order_formula + std::ssize(logarithms));
      const Eigen::ArrayXd size = frequencies_(Eigen::indexing::all, part.inputs).rowwise().squaredNorm();
      logarithms.push_back(part.is_laplacian ? Eigen::ArrayXcd(size.log().cast<Complex>() / 2)
                                             : turned(part.inputs[0]).log().eval());
      symbol *= (order * logarithms.back()).exp();
      for (const std::size_t d : part.inputs) powers.col(static_cast<Index>(d)) += order * turned(d).abs2() / size;
    }
    const auto add = [&](Waves* to, const Eigen::ArrayXcd& per_wave, Index column, double factor = 1) {
      for (Index i = 0; i < value.cols() && to != nullptr; ++i)
        to->col(i).array() += factor * sites_.values(i, column) * per_wave;
    };
    add(&value, symbol, index);
    if (!with_slopes_) return;
    for (const Kernel::Axis& axis : kernel_.axes)
      add(slope_by(axis.length), symbol * powers.col(static_cast<Index>(axis.input)), index, -1);
    for (const auto& [formula, parameter, column] : sites_.functional->slopes) {
      if (formula == index) add(slope_by(parameter), symbol, column);
      if (formula >= order_formula && formula < order_formula + std::ssize(logarithms))
        add(slope_by(parameter), symbol * logarithms[formula - order_formula], index, sites_.values(0, column));
    }
  }

  const Prior& prior_;
  const Kernel& kernel_;
  const Sites& sites_;
  bool with_slopes_;
  Matrix frequencies_;  // (waves, inputs)
};

/// Visits the features of the rows and the columns, some waves of a shared process at a time.
void for_each_part(const Block& block, bool with_slopes,
                   const std::function<void(const Features&, const Features&)>& visit) {
  const Sites& columns = block.columns != nullptr ? *block.columns : block.rows;
  if (block.rows.size() == 0 || columns.size() == 0) return;
  const Matrix& all = spectrum(block.prior.wave_origin.size());
  for (std::size_t process = 0; process < block.prior.processes.size(); ++process) {
    const auto holds = [&](const Sites& sites) {
      return std::ranges::count(sites.terms(), process, &Term::process) > 0;
    };
    for (Index first = 0; first < all.rows() && holds(block.rows) && holds(columns); first += waves_at_once) {
      const Matrix waves = all.middleRows(first, std::min(waves_at_once, all.rows() - first));
      const Features left(block.prior, process, block.rows, waves, with_slopes);
      if (&columns == &block.rows) {
        visit(left, left);
      } else {
        visit(left, Features(block.prior, process, columns, waves, with_slopes));
      }
    }
  }
}

Vector column_dots(const Waves& a, const Waves& b) {
  return (a.array().conjugate() * b.array()).real().colwise().sum();
}

/// products += (F'ᵀG + FᵀG') values
void add_products(const Features& own, const Features& other, const double* values, View products,
                  const Parameters& parameters, bool is_one_sided) {
  if (values == nullptr) return;
  const auto count = static_cast<std::size_t>(other.value.cols());
  const auto add = [&](std::size_t parameter, const Waves& left, const Waves& right) {
    const Matrix sum = numeric::product(parts(right), ConstView{values, count, 1, count, true});
    numeric::multiply(parts(left).transposed(), view(sum), products.block(0, parameter, products.rows, 1), 1, 1);
  };
  for (const auto& [parameter, slope] : own.slopes) add(parameter, slope, other.value);
  for (const auto& [parameter, slope] : other.slopes) {
    if (!is_one_sided || !parameters[parameter].is_in_functionals()) add(parameter, own.value, slope);
  }
}

}  // namespace

double wave_reach(std::size_t inputs) { return static_cast<double>(nodes_per_half_axis(inputs)) / 4; }

void fill_by_waves(const Block& block, View out) {
  for (std::size_t j = 0; j < out.columns; ++j) std::fill_n(&out(0, j), out.rows, 0.0);
  for_each_part(block, false, [&](const Features& left, const Features& right) {
    if (block.columns == nullptr) {
      Eigen::Map<Vector>(out.data, block.rows.size()) += column_dots(left.value, left.value);
    } else if (block.is_symmetric()) {
      numeric::multiply_by_transpose(parts(left.value).transposed(), out, 1, 1);
    } else {
      numeric::multiply(parts(left.value).transposed(), parts(right.value), out, 1, 1);
    }
  });
}

void add_slopes_by_waves(const Block& block, const SlopeSums& sums) {
  Matrix weights = Matrix::Zero(static_cast<Index>(sums.weights.rows), static_cast<Index>(sums.weights.columns));
  for (Index j = 0; j < weights.cols(); ++j) {
    for (Index i = block.is_symmetric() ? j : 0; i < weights.rows(); ++i) weights(i, j) = sums.weights(i, j);
  }
  if (block.is_symmetric()) numeric::mirror_lower(weights);
  const auto add_gradient = [&](const Features& own, const Features& other, ConstView between) {
    const Matrix gathered = numeric::product(parts(other.value), between);
    for (const auto& [parameter, slope] : own.slopes)
      sums.gradient[parameter] += gathered.reshaped().dot(Eigen::Map<const Vector>(parts(slope).data, gathered.size()));
  };
  for_each_part(block, true, [&](const Features& left, const Features& right) {
    if (block.columns == nullptr) {
      for (const auto& [parameter, slope] : left.slopes)
        sums.gradient[parameter] += 2 * column_dots(slope, left.value).dot(weights.col(0));
      return;
    }
    if (weights.size() > 0) add_gradient(left, right, view(weights).transposed());
    add_products(left, right, sums.column_values, sums.row_products, block.prior.parameters, sums.is_one_sided);
    if (block.is_symmetric()) return;
    if (weights.size() > 0) add_gradient(right, left, view(weights));
    add_products(right, left, sums.row_values, sums.column_products, block.prior.parameters, sums.is_one_sided);
  });
}

}  // namespace backsolve::gp
