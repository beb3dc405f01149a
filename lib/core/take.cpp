#include <backsolve/core/take.hpp>

namespace backsolve {
namespace {

using IndexOf = std::function<std::size_t(std::size_t)>;

Variable take_by(const Variable& source, std::size_t axis, std::size_t length, const IndexOf& index) {
  Variable result = source;
  result.shape[axis] = length;
  Indices inner(axis == 0 ? 0 : length);
  for (std::size_t i = 0; i < inner.size(); ++i) inner[i] = index(i);
  const IndexOf row = axis == 0 ? index : std::identity();
  result.reader = [source, axis, inner, row, width = result.row_size()](std::size_t first, std::size_t count) {
    Array slab(source.type, {count, width});
    for (std::size_t done = 0; done < count;) {
      // The next rows that lie within one slab of the source.
      const std::size_t top = row(first + done);
      Indices offsets;
      for (const std::size_t reach = source.slab_rows(); done + offsets.size() < count;) {
        const std::size_t offset = row(first + done + offsets.size()) - top;
        if (offset >= reach) break;
        offsets.push_back(offset);
      }
      const Array covering = source.read(top, std::ranges::max(offsets) + 1);
      slab.assign(done * width, covering.take(axis, axis == 0 ? offsets : inner));
      done += offsets.size();
    }
    return slab;
  };
  return result;
}

}  // namespace

Variable take(const Variable& source, std::size_t axis, const Indices& indices) {
  return take_by(source, axis, indices.size(),
                 [kept = std::make_shared<Indices>(indices)](std::size_t i) { return (*kept)[i]; });
}

Variable take_evenly(const Variable& source, std::size_t axis, std::size_t first, std::size_t count, std::size_t step) {
  return take_by(source, axis, count, [=](std::size_t i) { return first + i * step; });
}

Variable concatenate(const std::vector<Variable>& parts) {
  Variable result = parts.at(0);
  result.shape[0] = 0;
  for (const Variable& part : parts) result.shape[0] += part.rows();
  result.reader = [parts](std::size_t first, std::size_t count) {
    Array slab(parts[0].type, parts[0].slab_shape(count));
    std::size_t top = 0;
    for (const Variable& part : parts) {
      const std::size_t from = std::max(first, top);
      const std::size_t to = std::min(first + count, top + part.rows());
      if (from < to) slab.assign((from - first) * part.row_size(), part.read(from - top, to - from));
      top += part.rows();
    }
    return slab;
  };
  return result;
}

}  // namespace backsolve
