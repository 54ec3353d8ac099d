#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace driftlock::ptx {

/// One of the things in a fat binary, which is nvcc's container for the device code of a file.
struct DeviceCode {
  bool is_ptx;      ///< If not, it is machine code or the input of link-time optimisation.
  unsigned target;  ///< 90 for sm_90.
  /// What -maxrregcount has allowed each thread, or zero.
  unsigned most_registers;
  std::string_view stored;
  std::uint64_t flags, full_bytes;

  /// The PTX as text. Throws InputError if it cannot be decompressed.
  [[nodiscard]] std::string text() const;
};

/// The contents of the fat binary that starts at `header`, lowest target first. There are none if
/// no fat binary starts there.
std::vector<DeviceCode> contents_of(const void* header);

}  // namespace driftlock::ptx
