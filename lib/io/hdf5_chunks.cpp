#include <backsolve/core/error.hpp>
#include <backsolve/core/number.hpp>
#include <backsolve/core/simd.hpp>
#include <backsolve/io/hdf5_chunks.hpp>

#include <bit>
#include <cstring>

namespace backsolve::io::hdf5 {
namespace {

constexpr std::uint64_t modulus = 65535;

/// The Fletcher-32 sum of `bytes`, which holds a whole number of 16-bit words, as HDF5 has it.
std::uint32_t checksum(std::span<const std::byte> bytes) {
  // The sums are s1 = Σ w_i and s2 = Σ (n - i) w_i, modulo 65535, over big-endian words. Swapping a word's bytes
  // multiplies it by 256 under this modulus, so native words serve. Each lane sums every 64th word.
  constexpr std::size_t lanes = 64;
  constexpr std::size_t rounds = 256;  // the most that 32-bit lanes hold
  std::uint64_t first = 0;
  std::uint64_t second = 0;
  const auto word = [data = bytes.data()](std::size_t index) {
    std::uint16_t value = 0;
    std::memcpy(&value, data + 2 * index, 2);
    return value;
  };
  const std::size_t words = bytes.size() / 2;
  std::size_t done = 0;
  with_widest_vectors([&](auto /*width*/) {
    for (; done + lanes * rounds <= words; done += lanes * rounds) {
      std::array<std::uint32_t, lanes> sums{};
      std::array<std::uint32_t, lanes> weighted{};
      for (std::size_t at = done; at < done + lanes * rounds; at += lanes) {
        for (std::size_t lane = 0; lane < lanes; ++lane) {
          sums[lane] += word(at + lane);
          weighted[lane] += sums[lane];
        }
      }
      second += lanes * rounds * first;
      for (std::size_t lane = 0; lane < lanes; ++lane) {
        first += sums[lane];
        second += lanes * weighted[lane] - lane * sums[lane];
      }
      first %= modulus;
      second %= modulus;
    }
  });
  for (; done < words; ++done) second += first += word(done);
  // Its folding leaves 65535 for a multiple of that, and zero only for words that are all zero.
  const bool is_blank =
      first % modulus == 0 && std::ranges::all_of(bytes, [](std::byte byte) { return byte == std::byte{}; });
  const auto folded = [=](std::uint64_t sum) {
    return static_cast<std::uint32_t>(is_blank ? 0 : (sum % modulus * 256 + modulus - 1) % modulus + 1);
  };
  return folded(second) << 16U | folded(first);
}

/// The rows of a chunk, or 0 if the dataset has another layout.
std::size_t checked_chunk_rows(hid_t dataset, Type type, const Shape& box) {
  const Handle creation = H5Dget_create_plist(dataset);
  if (std::endian::native != std::endian::little || type == Type::text || element_size(type) < 2 ||
      H5Pget_nfilters(creation) != 1)
    return 0;
  if (H5Pget_filter2(creation, 0, nullptr, nullptr, nullptr, 0, nullptr, nullptr) != H5Z_FILTER_FLETCHER32) return 0;
  if (H5Tequal(Handle(H5Dget_type(dataset)), memory_type(type)) <= 0) return 0;
  std::vector<hsize_t> chunk(box.size());
  check(H5Pget_chunk(creation, static_cast<int>(chunk.size()), chunk.data()));
  return std::equal(box.begin() + 1, box.end(), chunk.begin() + 1) ? chunk[0] : 0;
}

}  // namespace

std::optional<Array> read_checked_chunks(hid_t dataset, Type type, std::size_t first, const Shape& box) {
  const std::size_t chunk_rows = checked_chunk_rows(dataset, type, box);
  if (chunk_rows == 0 || box[0] < chunk_rows) return std::nullopt;  // small reads are better served by the cache
  const std::size_t row_size = element_count(box) / box[0];
  const std::size_t chunk_bytes = chunk_rows * row_size * element_size(type);
  const std::size_t top = first / chunk_rows;
  const std::size_t chunks = ceil_div(first + box[0], chunk_rows) - top;

  // Each chunk lands in its place; its checksum spills into the next place, and is saved before that is filled.
  const Array values(type, {chunks * chunk_rows * row_size + sizeof(std::uint32_t)});
  auto* const bytes = static_cast<std::byte*>(values.data());
  std::vector<std::uint32_t> checksums(chunks);
  std::vector<hsize_t> corner(box.size());
  for (std::size_t i = 0; i < chunks; ++i) {
    corner[0] = (top + i) * chunk_rows;
    hsize_t stored = 0;
    std::uint32_t skipped_filters = 0;
    if (H5Dget_chunk_storage_size(dataset, corner.data(), &stored) < 0 || stored != chunk_bytes + 4) return {};
    check(H5Dread_chunk(dataset, H5P_DEFAULT, corner.data(), &skipped_filters, bytes + i * chunk_bytes));
    std::memcpy(&checksums[i], bytes + (i + 1) * chunk_bytes, sizeof(std::uint32_t));
    if (checksum({bytes + i * chunk_bytes, chunk_bytes}) != checksums[i]) return {};  // the library will say why
  }
  return values.rows((first - top * chunk_rows) * row_size, box[0] * row_size).reshaped(box);
}

void require_chunks(hid_t dataset, std::size_t first, std::size_t count) {
  const Handle creation = H5Dget_create_plist(dataset);
  if (H5Pget_layout(creation) != H5D_CHUNKED) return;
  std::vector<hsize_t> chunk(H5S_MAX_RANK);
  chunk.resize(static_cast<std::size_t>(check(H5Pget_chunk(creation, H5S_MAX_RANK, chunk.data()))));
  const std::size_t bytes = element_count({chunk.begin(), chunk.end()}) * H5Tget_size(Handle(H5Dget_type(dataset)));
  std::vector<hsize_t> corner(chunk.size());
  for (corner[0] = first / chunk[0] * chunk[0]; corner[0] < first + count; corner[0] += chunk[0]) {
    if (hsize_t stored = 0; H5Dget_chunk_storage_size(dataset, corner.data(), &stored) < 0 || stored != bytes + 4)
      fail("the HDF5 data is damaged: the rows from {} are lost", corner[0]);
  }
}

bool write_checked_chunks(hid_t dataset, std::size_t first, const Array& slab) {
  const Shape& box = slab.shape();
  const std::size_t chunk_rows = box.empty() ? 0 : checked_chunk_rows(dataset, slab.type(), box);
  if (chunk_rows == 0 || first % chunk_rows != 0 || box[0] % chunk_rows != 0) return false;
  const std::size_t chunk_bytes = slab.size() / box[0] * chunk_rows * element_size(slab.type());
  const Array stored(Type::uint8, {chunk_bytes + sizeof(std::uint32_t)});
  auto* const bytes = static_cast<std::byte*>(stored.data());
  std::vector<hsize_t> corner(box.size());
  for (std::size_t row = 0; row < box[0]; row += chunk_rows) {
    corner[0] = first + row;
    std::memcpy(bytes, slab.rows(row, chunk_rows).data(), chunk_bytes);
    const std::uint32_t sum = checksum({bytes, chunk_bytes});
    std::memcpy(bytes + chunk_bytes, &sum, sizeof(sum));
    check(H5Dwrite_chunk(dataset, H5P_DEFAULT, 0, corner.data(), stored.size(), bytes));
  }
  return true;
}

}  // namespace backsolve::io::hdf5
