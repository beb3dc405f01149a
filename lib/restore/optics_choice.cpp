#include <backsolve/core/error.hpp>
#include <backsolve/core/parallel.hpp>
#include <backsolve/core/table.hpp>
#include <backsolve/inverse/blur_width.hpp>
#include <backsolve/inverse/registration.hpp>
#include <backsolve/restore/optics_choice.hpp>

namespace backsolve::restore {
namespace {

constexpr std::size_t most_upsampling = 16;

Buffer<double> whole_picture(const Array& frame, const Pictures& pictures) {
  const Array doubles = frame.as(Type::float64);
  Buffer<double> values(doubles.values<double>().begin(), doubles.values<double>().end());
  inverse::fill_from_neighbours<double>(
      pictures.optics.picture(), inverse::find_bad_pixels<double>(values, pictures.optics, pictures.rules).all, values);
  return values;
}

void find_blur(const Variable& frames, Pictures& pictures, Report& report) {
  inverse::Optics& optics = pictures.optics;
  // Dead pixels would pass for sharp detail, and are sought as behind a blur of one pixel.
  Pictures trial = pictures;
  trial.optics = {inverse::Psf::gaussian(1), inverse::Boundary::unknown, 1, optics.picture()};
  if (std::min(optics.picture().rows, optics.picture().columns) < 9) trial.optics.psf.reset();
  std::vector<Buffer<double>> some(std::min<std::size_t>(frames.rows(), 4));
  for (std::size_t k = 0; k < some.size(); ++k)
    some[k] = whole_picture(frames.read(k * frames.rows() / some.size(), 1), trial);
  const inverse::BlurWidth width = inverse::estimate_blur_width(some, optics.picture());
  optics.psf.reset();
  if (!width.refusal.empty()) {
    report.doubt(fmt::format(
        "the picture cannot tell the width of its blur, since {}, and is not sharpened; give --psf gaussian:SIGMA",
        width.refusal));
    return;
  }
  // The detector's square is a stage of its own.
  const auto side = static_cast<double>(optics.decimation);
  const double sigma = std::sqrt(square(side * width.sigma) - (square(side) - 1) / 12);
  optics.psf = inverse::Psf::gaussian(sigma);
  report.note("the blur is about gaussian:{:.3g}, give or take {:.2g}", sigma, side * width.error);
}

void find_shifts(const Variable& frames, const OperatorOptions& options, Pictures& pictures, Report& report) {
  const std::size_t count = frames.rows();
  if (count < 2) fail("--shifts joins the frames of a stack, and this is one picture");
  if (!options.finds_shifts && options.shifts.size() != count)
    fail("it has {}, and --shifts has {}", counted(count, "frame"), counted(options.shifts.size(), "row"));
  const Extent picture = pictures.optics.picture();
  const Array all = frames.read();
  const Buffer<double> first = whole_picture(all.rows(0, 1), pictures);
  std::vector<inverse::Registration> found(count);
  parallel_tasks(count - 1, [&](std::size_t k) {
    found[k + 1] = inverse::register_frames(first, whole_picture(all.rows(k + 1, 1), pictures), picture);
  });
  std::vector<inverse::Shift>& shifts = pictures.optics.shifts;
  Names listed;
  for (std::size_t k = 0; k < count; ++k) {
    const inverse::Shift shift = found[k].shift;
    const bool is_sure = found[k].error < 0.15;
    listed.push_back(fmt::format("({:.3f}, {:.3f})", shift.x, shift.y));
    if (options.finds_shifts) {
      if (!is_sure)
        fail(
            "frame {} and frame 0 have too little in common to tell their shift, or differ in level; give --shifts "
            "TABLE",
            k);
      shifts.push_back(shift);
      continue;
    }
    shifts.push_back(options.shifts[k]);
    if (2 * std::abs(shifts[k].x) > static_cast<double>(picture.columns) ||
        2 * std::abs(shifts[k].y) > static_cast<double>(picture.rows))
      fail("the shift of frame {} is more than half the picture", k);
    if (is_sure && std::hypot(shifts[k].x - shifts[0].x - shift.x, shifts[k].y - shifts[0].y - shift.y) >
                       0.25 + 3 * found[k].error)
      report.doubt("the frames show other shifts than those given; check their signs, or use --shifts auto");
  }
  if (options.finds_shifts) report.note("shifts (x, y): {}", listing(listed));
}

}  // namespace

inverse::Optics stated_optics(const Dataset& input, Extent picture, const OperatorOptions& options) {
  inverse::Optics optics = inverse::Optics::of(input, picture);
  if (options.psf) optics.psf = options.psf;
  optics.boundary = options.boundary.value_or(optics.boundary);
  if (options.upsample && *options.upsample != optics.decimation) {
    const std::size_t factor = *options.upsample;
    if (factor > most_upsampling) fail_usage("--upsample may be up to {}", most_upsampling);
    if (picture.rows == 1) fail("--upsample needs a picture, and this is one row");
    if (optics.psf && !options.psf && !options.finds_psf)
      fail("its own point-spread function is for --upsample {}; for another, give --psf in pixels of the result",
           optics.decimation);
    optics.decimation = factor;
    optics.scene = {factor * picture.rows, factor * picture.columns};
  }
  return optics;
}

void complete_optics(const Variable& frames, const OperatorOptions& options, Pictures& pictures, Report& report) {
  if (options.finds_psf) find_blur(frames, pictures, report);
  if (options.finds_shifts || !options.shifts.empty()) find_shifts(frames, options, pictures, report);
}

std::vector<inverse::Shift> read_shifts(const Dataset& table) {
  const auto column = [&](const std::string& axis, std::size_t position) {
    for (const std::string& name : {axis, "d" + axis, "shift_" + axis}) {
      if (const Variable* named = table.find_ignoring_case(name)) return named->numbers();
    }
    const Variable bare = table.grid_width() > 0 || table.variables.size() == 1 ? table.main() : Variable{};
    if (bare.rank() != 2 || bare.shape[1] != 2) fail("the shifts need the columns x and y, with a row for each frame");
    return bare.read().take(1, std::array{position}).numbers();
  };
  const std::vector<double> x = column("x", 0);
  const std::vector<double> y = column("y", 1);
  std::vector<inverse::Shift> shifts(std::max(x.size(), y.size()));
  for (std::size_t k = 0; k < shifts.size(); ++k) {
    if (x.size() != y.size() || !std::isfinite(x[k] + y[k])) fail("the shift of frame {} is missing", k);
    shifts[k] = {x[k], y[k]};
  }
  if (shifts.empty()) fail("it has no shifts");
  return shifts;
}

}  // namespace backsolve::restore
