#include "src/io/o2/binary_file.hpp"

#include <driftlock/base/errors.hpp>
#include "src/base/interruption.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>
#include <xxhash.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

namespace driftlock::io::o2 {

BinaryFile::BinaryFile(const std::filesystem::path& path) {
  std::error_code error;
  const bool is_regular = std::filesystem::is_regular_file(path, error);
  if (is_regular) size_ = std::filesystem::file_size(path, error);
  if (error) throw InputError(error.message());
  if (!is_regular) throw InputError("a dump must be a regular file, not a pipe or a folder");
  descriptor_ = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor_ < 0) throw InputError(std::strerror(errno));
}

BinaryFile::~BinaryFile() { close(descriptor_); }

void BinaryFile::require(std::uint64_t offset, std::uint64_t count,
                         std::uint64_t record_bytes) const {
  if (offset <= size_ && count <= (size_ - offset) / record_bytes) return;
  throw InputError(fmt::format(
      "{} bytes should follow at byte {}, but the file has only {} in all; it is cut short or "
      "damaged",
      count == 1 || record_bytes == 1 ? std::to_string(count * record_bytes)
                                      : fmt::format("{} records of {}", count, record_bytes),
      offset, size_));
}

void BinaryFile::read(std::uint64_t offset, void* place, std::size_t bytes) const {
  constexpr std::size_t kMostAtOnce = std::size_t{1} << 26;
  for (std::size_t done = 0; done < bytes;) {
    checkpoint();
    const ssize_t got =
        pread(descriptor_, static_cast<char*>(place) + done, std::min(bytes - done, kMostAtOnce),
              static_cast<off_t>(offset + done));
    if (got == 0) throw InputError("it became shorter while it was read");
    if (got < 0 && errno != EINTR) throw InputError(std::strerror(errno));
    done += std::max<ssize_t>(got, 0);
  }
}

std::uint64_t BinaryFile::hash() const {
  constexpr std::uint64_t kBlockBytes = 1 << 20;
  std::uint64_t hash = 0;
  for (std::uint64_t at = 0; at < size_; at += kBlockBytes) {
    const HostArray<char> block = array_at<char>(at, std::min(kBlockBytes, size_ - at));
    hash = XXH3_64bits_withSeed(block.data(), block.size(), hash);
  }
  return hash;
}

}  // namespace driftlock::io::o2
