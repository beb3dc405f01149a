#include <backsolve/nn/series.hpp>

#include <algorithm>

namespace backsolve::nn {

Series::Series(const Names& wanted) : terms_{""} {
  const auto add = [&](std::string term) {
    std::ranges::sort(term);
    if (!contains(terms_, term)) terms_.push_back(term);
  };
  std::ranges::for_each(wanted, add);
  for (std::size_t t = 0; t < terms_.size(); ++t) {
    for (std::size_t i = 0; i < terms_[t].size(); ++i) add(std::string(terms_[t]).erase(i, 1));
  }
  std::ranges::sort(terms_, {}, [](const std::string& term) { return std::pair(term.size(), term); });

  chain = squares = adjoint = Rule(size());
  for (std::size_t a = 0; a < size(); ++a) {
    inner.push_back({a, a, 1});
    for (std::size_t b = 0; b < size(); ++b) {
      std::string term = terms_[a] + terms_[b];
      std::ranges::sort(term);
      const std::size_t both = index_of(terms_, term);
      if (both == size()) continue;
      adjoint[a].push_back({both, b, 1});
      if (a <= b) squares[both].push_back({a, b, a == b ? -1.0 : -2.0});
      // Compare the coefficients in ∂f = f'·∂z, along the term's first variable.
      const auto order = [&](const std::string& each) {
        return static_cast<double>(std::ranges::count(each, term[0]));
      };
      if (order(terms_[a]) > 0) chain[both].push_back({a, b, order(terms_[a]) / order(term)});
    }
  }
}

double Series::factorial(const std::string& term) {
  double product = 1;
  for (auto letter = term.begin(); letter != term.end(); ++letter)
    product *= static_cast<double>(std::count(letter, term.end(), *letter));
  return product;
}

}  // namespace backsolve::nn
