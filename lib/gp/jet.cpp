#include <backsolve/core/error.hpp>
#include <backsolve/core/number.hpp>
#include <backsolve/gp/jet.hpp>

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

namespace backsolve::gp {
namespace {

constexpr std::size_t most_monomials = 2000;
constexpr std::size_t chunk_bytes = std::size_t{128} << 10U;

std::size_t degree_of(const Orders& orders) { return std::reduce(orders.begin(), orders.end(), std::size_t{0}); }

void add_divisors(Orders orders, std::set<Orders>& all) {
  if (!all.insert(orders).second) return;
  if (all.size() > most_monomials) fail("the derivatives are of too high an order for so many inputs");
  for (int& order : orders) {
    if (order == 0) continue;
    --order;
    add_divisors(orders, all);
    ++order;
  }
}

}  // namespace

Monomials::Monomials(const std::vector<Orders>& wanted) : variables_(wanted.front().size(), absent) {
  std::set<Orders> all;
  for (const Orders& orders : wanted) add_divisors(orders, all);
  orders_.assign(all.begin(), all.end());
  std::ranges::stable_sort(orders_, {}, degree_of);
  std::map<Orders, std::size_t> indices;
  for (const Orders& orders : orders_) {
    if (degree_of(orders) == 1) variables_[std::ranges::find(orders, 1) - orders.begin()] = size();
    indices[orders] = size();
    degrees_.push_back(degree_of(orders));
  }
  products_.assign(size() * size(), absent);
  Orders both(variables_.size());
  for (std::size_t a = 0; a < size(); ++a) {
    for (std::size_t b = 0; b <= a && degrees_[a] + degrees_[b] <= highest_degree(); ++b) {
      std::ranges::transform(orders_[a], orders_[b], both.begin(), std::plus<>());
      if (const auto found = indices.find(both); found != indices.end())
        products_[a * size() + b] = products_[b * size() + a] = found->second;
    }
  }
}

std::size_t Monomials::find(const Orders& orders) const { return std::ranges::find(orders_, orders) - orders_.begin(); }

void Jets::begin(const Monomials& monomials, std::size_t count, bool with_slopes) {
  monomials_ = &monomials;
  count_ = count;
  with_slopes_ = with_slopes;
  next_chunk_ = 0;
  room_ = {};
}

void Jets::open_chunk(std::size_t bytes) {
  while (room_.size() < bytes) {
    if (next_chunk_ == chunks_.size()) chunks_.emplace_back(std::max(chunk_bytes, bytes));
    room_ = chunks_[next_chunk_++];
  }
}

void Jets::accumulate(Lanes& sum, double factor, const double* a, const double* b) {
  if (sum == nullptr) {
    sum = b == nullptr ? lanes([=](std::size_t i) { return factor * a[i]; })
                       : lanes([=](std::size_t i) { return factor * a[i] * b[i]; });
  } else if (b == nullptr) {
    each([=, out = sum](std::size_t i) { out[i] += factor * a[i]; });
  } else {
    each([=, out = sum](std::size_t i) { out[i] += factor * a[i] * b[i]; });
  }
}

void Jets::add_slope(Varied& to, const Slope& slope) {
  if (!with_slopes_) return;
  const auto same = std::ranges::find(to.slopes, slope.parameter, &Slope::parameter);
  if (same == to.slopes.end()) return to.slopes.push_back(slope);
  *same = {slope.parameter, 1, sum(same->factor, same->jet, slope.factor, slope.jet)};
}

Jet Jets::sum(double a_factor, Jet a, double b_factor, Jet b) {
  const Jet out = zero();
  for (std::size_t m = 0; m < out.size(); ++m) {
    if (a[m] != nullptr && b[m] != nullptr) {
      out[m] = lanes([=, x = a[m], y = b[m]](std::size_t i) { return a_factor * x[i] + b_factor * y[i]; });
    } else if (a[m] != nullptr || b[m] != nullptr) {
      const auto [factor, only] = a[m] != nullptr ? std::pair(a_factor, a[m]) : std::pair(b_factor, b[m]);
      if (factor == 1) out[m] = only;
      if (factor != 1) accumulate(out[m], factor, only);
    }
  }
  return out;
}

Jet Jets::product(Jet a, Jet b) {
  const Jet out = zero();
  for (std::size_t j = 0; j < b.size(); ++j) {
    if (b[j] == nullptr) continue;
    for (std::size_t i = 0; i < a.size(); ++i) {
      const std::size_t place = monomials_->product(j, i);
      if (a[i] != nullptr && place != Monomials::absent) accumulate(out[place], 1, a[i], b[j]);
    }
  }
  return out;
}

Jet Jets::compose(Derivatives f, Jet a) {
  // Horner's rule in a - a[0]. With `rest` multiplications to come, the top `rest` degrees would fall off the end.
  const std::size_t highest = monomials_->highest_degree();
  Jet inner = zero();
  inner[0] = f[highest];
  for (std::size_t rest = highest; rest-- > 0;) {
    const Jet outer = zero();
    outer[0] = f[rest];
    for (std::size_t j = 1; j < a.size(); ++j) {
      if (a[j] == nullptr) continue;
      for (std::size_t i = 0; i < a.size() && monomials_->degree(i) + monomials_->degree(j) + rest <= highest; ++i) {
        const std::size_t place = monomials_->product(j, i);
        if (inner[i] != nullptr && place != Monomials::absent)
          accumulate(outer[place], 1 / static_cast<double>(rest + 1), inner[i], a[j]);
      }
    }
    inner = outer;
  }
  return inner;
}

Varied Jets::sum(Varied a, const Varied& b) {
  a.value = sum(1, a.value, 1, b.value);
  for (const Slope& slope : b.slopes) add_slope(a, slope);
  return a;
}

Varied Jets::product(const Varied& a, const Varied& b) {
  Varied out = varied(product(a.value, b.value));
  for (const auto& [own, other] : {std::pair(&a, &b), std::pair(&b, &a)}) {
    for (const Slope& slope : own->slopes) {
      const bool is_scale = slope.jet.data() == own->value.data();
      add_slope(out, {slope.parameter, slope.factor, is_scale ? out.value : product(other->value, slope.jet)});
    }
  }
  return out;
}

Varied Jets::apply(Derivatives f, const Varied& a) {
  Varied out = varied(compose(f, a.value));
  if (a.slopes.empty()) return out;
  const Jet rate = compose(f.subspan(1), a.value);
  out.slopes.reserve(a.slopes.size() + 2);
  for (const Slope& slope : a.slopes) out.slopes.push_back({slope.parameter, slope.factor, product(rate, slope.jet)});
  return out;
}

}  // namespace backsolve::gp
