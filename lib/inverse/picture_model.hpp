#pragma once

#include <backsolve/inverse/gaussian_model.hpp>
#include <backsolve/inverse/picture_statistics.hpp>

namespace backsolve::inverse {

/// Up to this many unknowns, a picture's variance comes from a dense factorisation: a few tenths of a second.
inline constexpr std::size_t most_dense_unknowns = 2500;

/// The weights at which single precision keeps rounding errors far below the posterior's spread.
inline constexpr Interval single_weights{2e-5, 2e3};

/// The optics with a margin that makes their frame quick to transform, unless it is small.
Optics with_quick_frame(Optics optics);

/// The Gaussian posterior of a scene under its optics. Its preconditioner is the inverse in the cosine or Fourier
/// basis, plus what the edges of an unknown boundary and the holes in the data add to that.
template <class T>
class PictureModel final : public GaussianModel<T> {
 public:
  PictureModel(const Optics& optics, Derivative derivative);
  ~PictureModel() override;

  [[nodiscard]] const Optics& optics() const { return optics_; }
  [[nodiscard]] std::size_t observed() const override { return GaussianModel<T>::observed() - unseen_.size(); }
  /// The pixels of g that would look beyond the scene. They, and the missing ones, must be zero in g.
  [[nodiscard]] const Indices& unseen() const { return unseen_; }
  /// Ascending; any unseen ones are passed over.
  void set_missing(const Indices& pixels);

  void precondition(std::span<const T> r, std::span<T> z) const override;
  void draw_preconditioned(const Random& random, std::span<T> z) const override;
  Scales estimate(std::span<const T> g, const KnownScales& known, const Random& random, std::span<T> f) override;
  Exactness variances(const Random& random, std::span<T> diagonal) override;

  /// Sets up what estimating and solving need side by side, which they would otherwise do in turn on first use.
  void prepare();

  /// Of the picture of the last estimate.
  [[nodiscard]] const PictureStatistics& statistics() const { return statistics_; }

  /// The same optics and weight on a smaller scene, of at least four times the reach or this one's size on each axis.
  [[nodiscard]] std::unique_ptr<PictureModel> miniature(Extent scene) const;

  /// About how many points of f away the posterior is still correlated.
  [[nodiscard]] std::size_t reach() const;

 private:
  /// What only solving needs. It is made on first use, since a model may serve for its estimate alone.
  struct Inverse;
  void adapt() override { adapted_ = false; }
  Inverse& inverse() const;
  Exactness find_variances(const Random& random, std::span<T> diagonal);

  Optics optics_;
  Indices unseen_;
  std::optional<PictureAnalyser<T>> analyser_;
  PictureStatistics statistics_;
  mutable std::unique_ptr<Inverse> inverse_;
  mutable bool adapted_ = false;
  std::unique_ptr<PictureModel> whole_;  // the same without missing pixels

  struct {
    double weight = 0;
    Exactness exactness = Exactness::exact;
    Buffer<T> values;
  } last_variances_;
};

}  // namespace backsolve::inverse
