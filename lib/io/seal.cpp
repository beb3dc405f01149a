#include <backsolve/core/error.hpp>
#include <backsolve/core/memory.hpp>
#include <backsolve/io/seal.hpp>

#include <endian.h>
#include <unistd.h>
#include <zlib.h>

namespace backsolve::io {
namespace {

constexpr std::string_view mark = "BkSeal01";
constexpr std::size_t word = sizeof(std::uint64_t);

void append_word(const File& file, std::uint64_t value) {
  value = htole64(value);
  file.append({reinterpret_cast<const char*>(&value), word});
}

std::uint64_t word_at(const File& file, std::size_t offset) {
  std::uint64_t value = 0;
  file.read_exactly(offset, word, &value);
  return le64toh(value);
}

std::uint64_t checksum(const File& file, std::vector<ByteRange> gaps, std::uint64_t end) {
  gaps.push_back({end, end});
  uLong sum = 0;
  std::uint64_t at = 0;
  for (const ByteRange& gap : gaps) {
    for (const std::uint64_t stop = std::min(gap.begin, end); at < stop; at += slab_bytes) {
      const std::string bytes = file.read(at, std::min<std::uint64_t>(slab_bytes, stop - at));
      sum = crc32_z(sum, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
    }
    at = std::max(gap.begin, gap.end);
  }
  return sum;
}

}  // namespace

void seal(const File& file, const std::vector<ByteRange>& gaps) {
  const std::uint64_t length = file.size();
  lseek(file.descriptor(), 0, SEEK_END);
  for (const ByteRange& gap : gaps) {
    append_word(file, gap.begin);
    append_word(file, gap.end);
  }
  append_word(file, gaps.size());
  append_word(file, length);
  append_word(file, checksum(file, gaps, file.size()));
  file.append(mark);
}

bool check_seal(const File& file) {
  const std::size_t size = file.size();
  if (size < 4 * word || file.read(size - word, word) != mark) return false;
  const std::size_t tail = size - 4 * word;
  const std::uint64_t count = word_at(file, tail);
  const std::uint64_t length = word_at(file, tail + word);
  if (count > tail / (2 * word) || length != tail - 2 * word * count)
    fail(
        "it is not as long as when it was written, so it is damaged or holds several results; field-convert stacks "
        "files");
  std::vector<ByteRange> gaps;
  for (std::size_t at = length; at < tail; at += 2 * word)
    gaps.push_back({word_at(file, at), word_at(file, at + word)});
  if (checksum(file, gaps, tail + 2 * word) != word_at(file, tail + 2 * word))
    fail("the HDF5 data is damaged: its checksum is not the one that it was written with");
  return true;
}

}  // namespace backsolve::io
