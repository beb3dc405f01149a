#include <backsolve/core/memory.hpp>
#include <backsolve/numeric/fft.hpp>

#include <fftw3.h>

#include <map>
#include <mutex>

namespace backsolve::numeric {
namespace {

/// FFTW's names in each precision.
template <class T>
struct Fftw;

#define BACKSOLVE_FFTW(Real, prefix)                          \
  template <>                                                 \
  struct Fftw<Real> {                                         \
    using Plan = prefix##plan;                                \
    using Complex = prefix##complex;                          \
    static constexpr auto plan_c2c = prefix##plan_dft_1d;     \
    static constexpr auto plan_r2c = prefix##plan_dft_r2c_2d; \
    static constexpr auto plan_c2r = prefix##plan_dft_c2r_2d; \
    static constexpr auto c2c = prefix##execute_dft;          \
    static constexpr auto r2c = prefix##execute_dft_r2c;      \
    static constexpr auto c2r = prefix##execute_dft_c2r;      \
    static constexpr auto destroy = prefix##destroy_plan;     \
  }
BACKSOLVE_FFTW(float, fftwf_);
BACKSOLVE_FFTW(double, fftw_);

/// Only running a plan is thread-safe.
std::mutex planner;

template <class T>
auto* raw(const std::complex<T>* values) {
  return reinterpret_cast<typename Fftw<T>::Complex*>(const_cast<std::complex<T>*>(values));
}

template <class T>
auto raw(const std::shared_ptr<void>& plan) {
  return static_cast<typename Fftw<T>::Plan>(plan.get());
}

/// `plan(n, in, out)` must estimate, not measure: measured plans change the bits from run to run.
template <class T, class Planner>
std::shared_ptr<void> make_plan(std::size_t size, const Planner& plan) {
  Buffer<std::complex<T>> in(size);
  Buffer<std::complex<T>> out(size);
  const std::scoped_lock lock(planner);
  return {plan(static_cast<int>(size), raw(in.data()), raw(out.data())), [](typename Fftw<T>::Plan made) {
            const std::scoped_lock destroying(planner);
            Fftw<T>::destroy(made);
          }};
}

}  // namespace

std::size_t fast_fft_size(std::size_t size) {
  if (size <= 4) return size;
  // FFTW's vector kernels want a few factors of two, and slow down with each odd one.
  const std::size_t step = size > 128 ? 16 : 4;
  for (std::size_t candidate = (size + step - 1) / step * step;; candidate += step) {
    std::size_t rest = candidate;
    while (rest % 2 == 0) rest /= 2;
    for (const std::size_t odd_part : {1, 3, 5, 7, 9, 15, 21, 25}) {
      if (rest == odd_part) return candidate;
    }
  }
}

template <class T>
ComplexFft<T>::ComplexFft(std::size_t size)
    : forward_(make_plan<T>(
          size, [](int n, auto* in, auto* out) { return Fftw<T>::plan_c2c(n, in, out, FFTW_FORWARD, FFTW_ESTIMATE); })),
      backward_(make_plan<T>(size, [](int n, auto* in, auto* out) {
        return Fftw<T>::plan_c2c(n, in, out, FFTW_BACKWARD, FFTW_ESTIMATE);
      })) {}

template <class T>
void ComplexFft<T>::forward(const std::complex<T>* in, std::complex<T>* out) const {
  Fftw<T>::c2c(raw<T>(forward_), raw(in), raw(out));
}

template <class T>
void ComplexFft<T>::backward(const std::complex<T>* in, std::complex<T>* out) const {
  Fftw<T>::c2c(raw<T>(backward_), raw(in), raw(out));
}

template <class T>
RealFft<T>::RealFft(std::size_t size, std::size_t rows)
    : forward_(make_plan<T>(rows * size,
                            [=](int /*all*/, auto* in, auto* out) {
                              return Fftw<T>::plan_r2c(static_cast<int>(rows), static_cast<int>(size), *in, out,
                                                       FFTW_ESTIMATE);
                            })),
      backward_(make_plan<T>(rows * size, [=](int /*all*/, auto* in, auto* out) {
        return Fftw<T>::plan_c2r(static_cast<int>(rows), static_cast<int>(size), in, *out, FFTW_ESTIMATE);
      })) {}

template <class T>
void RealFft<T>::forward(const T* in, std::complex<T>* out) const {
  Fftw<T>::r2c(raw<T>(forward_), const_cast<T*>(in), raw(out));
}

template <class T>
void RealFft<T>::backward(std::complex<T>* in, T* out) const {
  Fftw<T>::c2r(raw<T>(backward_), raw(in), out);
}

template class ComplexFft<float>;
template class ComplexFft<double>;
template class RealFft<float>;
template class RealFft<double>;

}  // namespace backsolve::numeric
