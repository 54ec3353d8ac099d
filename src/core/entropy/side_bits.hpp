#pragma once

// The side bits, which hold a stream's tables and its directory of chunks. They belong to step 6 of
// docs/entropy-coding.md.

#include <driftlock/core/compressed.hpp>
#include <driftlock/core/entropy/symbols.hpp>

namespace driftlock::entropy {

/// Numbers are Exp-Golomb codes of order `order`, and bytes fill from their lowest bit.
class SideWriter {
 public:
  explicit SideWriter(HostArray<std::byte>& bytes) : bytes_(bytes) {}

  void put(std::uint32_t value, unsigned order) {
    const std::uint64_t biased = value + (std::uint64_t{1} << order);
    const auto length = static_cast<unsigned>(std::bit_width(biased));
    for (unsigned i = order + 1; i < length; ++i) put_bit(false);
    for (unsigned i = length; i-- > 0;) put_bit((biased >> i & 1) != 0);
  }

 private:
  void put_bit(bool bit) {
    if (used_ % 8 == 0) bytes_.push_back({});
    bytes_.back() |= static_cast<std::byte>((bit ? 1 : 0) << used_++ % 8);
  }

  HostArray<std::byte>& bytes_;
  std::size_t used_ = 0;
};

/// Throws InputError at the end of its bytes, and for a number that is not below its limit.
class SideReader {
 public:
  explicit SideReader(ConstSpan<std::byte> bytes) : bytes_(bytes) {}

  std::uint32_t get(unsigned order, std::uint64_t limit) {
    unsigned rest = order;
    while (get_bit() == 0) require_sound(++rest <= 32, "a number in its tables is too long");
    std::uint64_t biased = 1;
    while (rest-- > 0) biased = biased << 1 | get_bit();
    const std::uint64_t value = biased - (std::uint64_t{1} << order);
    require_sound(value < limit, "a number in its tables is out of range");
    return static_cast<std::uint32_t>(value);
  }
  [[nodiscard]] std::size_t bytes_used() const { return (used_ + 7) / 8; }

 private:
  unsigned get_bit() {
    require_sound(used_ / 8 < bytes_.size(), "its tables are cut short");
    const std::size_t at = used_++;
    return static_cast<unsigned>(bytes_[at / 8]) >> at % 8 & 1;
  }

  ConstSpan<std::byte> bytes_;
  std::size_t used_ = 0;
};

}  // namespace driftlock::entropy
