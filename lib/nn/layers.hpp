#pragma once

#include <backsolve/nn/tensor.hpp>
#include <backsolve/numeric/spectral_filter.hpp>

/// The layers. Each records how to go backward through it. Forward, a large one uses all threads; a training gives each
/// thread its own items instead. Beyond a picture's borders lie zeros.
namespace backsolve::nn {

// Value by value, with arguments as `map` takes them.
Tensor operator+(const Tensor& a, const Tensor& b);
Tensor operator-(const Tensor& a, const Tensor& b);
Tensor operator*(const Tensor& a, const Tensor& b);
Tensor operator/(const Tensor& a, const Tensor& b);
Tensor add_product(const Tensor& sum, const Tensor& a, const Tensor& b);
Tensor exponential(const Tensor& x);
Tensor number(double value);
/// Moves each value towards zero by the threshold. If `non_negative`, values below zero become zero.
Tensor soft_threshold(const Tensor& x, const Tensor& threshold, bool non_negative);
/// The same times `steepness`, but never beyond x itself: above a steepness of one, large values keep their size.
Tensor firm_threshold(const Tensor& x, const Tensor& threshold, const Tensor& steepness, bool non_negative);

// One value for each item.
Tensor item_means(const Tensor& x);
Tensor mean_squares(const Tensor& x);

/// Each pixel's channels times a matrix, or times its transpose.
Tensor product(const Tensor& x, const Tensor& matrix, bool transposed = false);

/// The channels of a convolution come in multiples of this.
inline constexpr std::size_t channel_grain = 16;
/// From 3 × 3 taps, as nine matrices (in, out) in the order of the rows, to the form that `convolve` takes.
Tensor convolution_kernel(const Tensor& taps);
/// Each pixel's neighbours times their taps, plus `addend` if there is one. If `rectified`, negative results are zero.
Tensor convolve(const Tensor& x, const Tensor& kernel, bool rectified, const Tensor& addend = {});

/// Squares of `side` around blocks of `stride` × `stride` pixels, each as the channels of one pixel.
Tensor unfold(const Tensor& x, std::size_t side, std::size_t stride);
/// The adjoint: adds the squares up to pictures of `extent`.
Tensor fold(const Tensor& squares, Extent extent, std::size_t side, std::size_t stride);
/// Pictures of one channel each, as the channels of one.
Tensor join_channels(const std::vector<Tensor>& planes);
/// Each pixel of one channel becomes its neighbours times the `taps`, which are a picture with odd sides.
Tensor correlate(const Tensor& x, const Tensor& taps);

/// A fixed linear map of each item to one like `result`'s, given with its adjoint.
using ItemMap = std::function<void(std::span<const float>, std::span<float>)>;
Tensor map_linearly(const Tensor& x, Layout result, const ItemMap& apply, const ItemMap& adjoint);

/// Scales each wave of a picture by its gain. The filter's plane is the picture's; gains are one item, or one for each.
Tensor scale_waves(const Tensor& x, const Tensor& gains, const numeric::SpectralFilter<float>& filter);

/// The chances of the classes, from their logarithms in each pixel's channels, up to a constant. It does not learn.
Tensor softmax(const Tensor& logits);
/// Minus the logarithm of the chance of each pixel's class, which is given as the number of its channel.
Tensor cross_entropy(const Tensor& logits, const Tensor& classes);

}  // namespace backsolve::nn
