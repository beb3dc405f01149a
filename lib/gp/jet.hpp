#pragma once

#include <backsolve/core/memory.hpp>
#include <backsolve/core/number.hpp>
#include <backsolve/core/simd.hpp>

#include <cstdint>
#include <memory_resource>
#include <optional>
#include <span>
#include <utility>

/// Truncated Taylor series in several variables, for many points at once. A kernel written in this arithmetic yields
/// any of its derivatives by its two arguments, and the slopes of those by its hyperparameters.
namespace backsolve::gp {

/// How often to differentiate by each variable.
using Orders = std::vector<int>;

/// The monomials that are kept: the wanted ones and all that divide them, in the order of their degree.
class Monomials {
 public:
  static constexpr std::size_t absent = SIZE_MAX;

  explicit Monomials(const std::vector<Orders>& wanted);

  [[nodiscard]] std::size_t size() const { return degrees_.size(); }
  [[nodiscard]] std::size_t degree(std::size_t index) const { return degrees_[index]; }
  [[nodiscard]] std::size_t highest_degree() const { return degrees_.back(); }
  [[nodiscard]] std::size_t find(const Orders& orders) const;
  [[nodiscard]] std::size_t of_variable(std::size_t variable) const { return variables_[variable]; }
  [[nodiscard]] std::size_t product(std::size_t a, std::size_t b) const {
    return a == absent || b == absent ? absent : products_[a * size() + b];
  }

 private:
  std::vector<Orders> orders_;
  std::vector<std::size_t> degrees_;
  std::vector<std::size_t> variables_;
  std::vector<std::size_t> products_;
};

/// A value for each point; null stands for zeros. Lanes are shared freely, and never changed once they are filled.
using Lanes = double*;
/// The coefficient of each monomial.
using Jet = std::span<Lanes>;
/// A function of one variable and its derivatives, from the zeroth.
using Derivatives = std::span<Lanes>;

/// `factor` times `jet` is a part of the slope by a parameter.
struct Slope {
  std::size_t parameter;
  double factor;
  Jet jet;
};

struct Varied {
  Jet value;
  std::pmr::vector<Slope> slopes;
};

/// The arithmetic, and the memory of its results, which last until the next `begin`.
class Jets final : public std::pmr::memory_resource {
 public:
  void begin(const Monomials& monomials, std::size_t count, bool with_slopes);

  [[nodiscard]] const Monomials& monomials() const { return *monomials_; }
  [[nodiscard]] std::size_t count() const { return count_; }
  [[nodiscard]] bool with_slopes() const { return with_slopes_; }

  /// Calls `body(i)` for each point, in vector code.
  template <class Body>
  void each(const Body& body) const {
    with_widest_vectors([&body, count = count_](auto /*width*/) {
      const Body local = body;
#pragma omp simd
      for (std::size_t i = 0; i < count; ++i) local(i);
    });
  }

  /// The lanes of `formula(i)`.
  template <class Formula>
  Lanes lanes(const Formula& formula) {
    Lanes out = fresh();
    each([out, formula](std::size_t i) { out[i] = formula(i); });
    return out;
  }
  Lanes fresh() { return static_cast<Lanes>(take(count_ * sizeof(double))); }
  Lanes filled(double value) {
    return lanes([value](std::size_t) { return value; });
  }

  /// sum += factor * a * b, where a null `b` stands for ones. The lanes of `sum` must not be shared yet.
  void accumulate(Lanes& sum, double factor, const double* a, const double* b = nullptr);

  /// Room for as many derivatives of a function as `apply` needs.
  Derivatives derivatives() { return blank(monomials_->highest_degree() + (with_slopes_ ? 2 : 1)); }
  Jet zero() { return blank(monomials_->size()); }
  Varied varied(Jet value) { return {value, std::pmr::vector<Slope>(this)}; }
  /// Does nothing unless slopes are wanted.
  void add_slope(Varied& to, const Slope& slope);

  Jet sum(double a_factor, Jet a, double b_factor, Jet b);
  Jet product(Jet a, Jet b);
  /// f(a), from the derivatives of f at a's value.
  Jet compose(Derivatives f, Jet a);

  Varied sum(Varied a, const Varied& b);
  Varied product(const Varied& a, const Varied& b);
  Varied apply(Derivatives f, const Varied& a);

 private:
  void* take(std::size_t bytes) {
    bytes = round_up(bytes, static_cast<std::size_t>(vector_alignment));
    if (room_.size() < bytes) open_chunk(bytes);
    return std::exchange(room_, room_.subspan(bytes)).data();
  }
  void open_chunk(std::size_t bytes);
  std::span<Lanes> blank(std::size_t size) {
    const std::span list(static_cast<Lanes*>(take(size * sizeof(Lanes))), size);
    list[0] = nullptr;  // most lists have one entry, which is not worth a call
    if (size > 1) std::fill(list.begin(), list.end(), nullptr);
    return list;
  }
  void* do_allocate(std::size_t bytes, std::size_t /*alignment*/) override { return take(bytes); }
  void do_deallocate(void* /*data*/, std::size_t /*bytes*/, std::size_t /*alignment*/) override {}
  [[nodiscard]] bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }

  const Monomials* monomials_ = nullptr;
  std::size_t count_ = 0;
  bool with_slopes_ = false;
  std::vector<Buffer<std::byte>> chunks_;
  std::size_t next_chunk_ = 0;
  std::span<std::byte> room_;
};

}  // namespace backsolve::gp
