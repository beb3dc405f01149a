#pragma once

#include <fmt/format.h>

#include <bit>
#include <cstdint>
#include <string>

namespace backsolve {

/// FNV-1a over doubles, to tell whether a checkpoint is of the same data.
class Digest {
 public:
  template <class Values>
  void add(const Values& values) {
    for (const double value : values) hash_ = (hash_ ^ std::bit_cast<std::uint64_t>(value)) * 0x100000001b3;
  }
  [[nodiscard]] std::string text() const { return fmt::format("{:016x}", hash_); }

 private:
  std::uint64_t hash_ = 0xcbf29ce484222325;
};

}  // namespace backsolve
