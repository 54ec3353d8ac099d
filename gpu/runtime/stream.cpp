#include <driftlock/gpu/runtime/stream.hpp>

#include <algorithm>
#include <cstring>

namespace driftlock::gpu {
namespace {

constexpr std::size_t kStagingBytes = std::size_t{1} << 20;

}  // namespace

Stream::Stream(const ProcessingSettings& processing)
    : Driver(processing), block_size_(processing.block_size) {
  for (std::byte*& buffer : staging_)
    buffer = static_cast<std::byte*>(allocate_pinned(kStagingBytes));
}

void Stream::upload(void* device, const void* host, std::size_t bytes) {
  for (std::size_t done = 0; done < bytes; done += kStagingBytes) {
    const std::size_t piece = std::min(kStagingBytes, bytes - done);
    wait_for_mark(next_staging_);
    std::memcpy(staging_[next_staging_], static_cast<const std::byte*>(host) + done, piece);
    copy_to_device(static_cast<std::byte*>(device) + done, staging_[next_staging_], piece);
    set_mark(next_staging_);
    next_staging_ = (next_staging_ + 1) % kMarks;
  }
}

void Stream::download(void* host, const void* device, std::size_t bytes) {
  const std::size_t pieces = (bytes + kStagingBytes - 1) / kStagingBytes;
  const auto size_of = [bytes](std::size_t i) {
    return std::min(kStagingBytes, bytes - i * kStagingBytes);
  };
  for (std::size_t i = 0; i <= pieces; ++i) {
    if (i < pieces) {
      const auto buffer = static_cast<int>(i % kMarks);
      copy_to_host(staging_[buffer], static_cast<const std::byte*>(device) + i * kStagingBytes,
                   size_of(i));
      set_mark(buffer);
    }
    if (i > 0) {
      const auto buffer = static_cast<int>((i - 1) % kMarks);
      wait_for_mark(buffer);
      std::memcpy(static_cast<std::byte*>(host) + (i - 1) * kStagingBytes, staging_[buffer],
                  size_of(i - 1));
    }
  }
}

}  // namespace driftlock::gpu
