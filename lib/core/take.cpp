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

Variable side_by_side(const std::vector<Variable>& parts, Type type, Names axes) {
  Variable result{parts.at(0).name, std::move(axes), {parts[0].rows(), 0}, type, parts[0].attributes, {}};
  for (const Variable& part : parts)
    result.shape = {std::min(result.rows(), part.rows()), result.shape[1] + part.row_size()};
  result.reader = [parts, type, width = result.shape[1]](std::size_t first, std::size_t count) {
    const Array by_column(type, {width, count});
    std::size_t filled = 0;
    for (const Variable& part : parts) {
      const Array own = part.read(first, count).as(type);
      by_column.assign(std::exchange(filled, filled + own.size()), own.size() == count ? own : own.transposed());
    }
    return by_column.transposed();
  };
  return result;
}

Variable in_order(const Variable& source, const Names& axes) {
  if (axes == source.axes || !std::ranges::is_permutation(axes, source.axes)) return source;
  Variable result = source;
  result.axes = axes;
  Indices order;
  for (const std::string& axis : axes) {
    if (std::ranges::count(axes, axis) > 1) return source;
    result.shape[order.size()] = source.shape[index_of(source.axes, axis)];
    order.push_back(index_of(source.axes, axis));
  }
  const auto whole = [=](std::size_t, std::size_t) { return std::vector{source.read().permuted(order)}; };
  result.reader = [=, all = joint_readers(1, whole)[0], rows = result.rows()](std::size_t first, std::size_t count) {
    return order[0] == 0 ? source.read(first, count).permuted(order) : all(0, rows).rows(first, count);
  };
  return result;
}

}  // namespace backsolve
