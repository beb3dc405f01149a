#pragma once

#include <backsolve/core/dataset.hpp>
#include <backsolve/io/file.hpp>

namespace backsolve::io {

enum class PngSamples : std::uint8_t {
  grey,    ///< (y, x) of 8 or 16 bits, as stored. A colour picture is refused.
  colour,  ///< (y, x, 3) of 8 bits, whatever is stored.
};
Array decode_png(std::string_view bytes, PngSamples wanted);

/// A grey PNG, such as a picture of labels, as `image(y, x)`.
Dataset read_png(const File& file);

}  // namespace backsolve::io
