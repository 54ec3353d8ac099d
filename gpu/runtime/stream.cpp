#include <driftlock/gpu/runtime/stream.hpp>

#include <driftlock/base/errors.hpp>
#include "src/base/interruption.hpp"

#include <algorithm>
#include <cstring>

namespace driftlock::gpu {

Stream::Stream(const ProcessingSettings& processing)
    : Driver(processing),
      block_size_(processing.block_size),
      is_timed_(processing.time_kernels),
      limit_bytes_(processing.device_memory > 0
                       ? static_cast<std::size_t>(processing.device_memory) << 20
                       : SIZE_MAX) {
  for (std::byte*& buffer : staging_)
    buffer = static_cast<std::byte*>(allocate_pinned(transfer_bytes()));
}

void* Stream::take(std::size_t bytes, const char* name) {
  if (bytes > limit_bytes_ - used_bytes_) {
    throw OutOfDeviceMemory(std::to_string(bytes) + " bytes for " + name + ", beside the " +
                            std::to_string(used_bytes_) +
                            " in use, exceed processing.deviceMemory, " +
                            std::to_string(limit_bytes_ >> 20) + " MiB");
  }
  void* const block = allocate(bytes, name);
  used_bytes_ += bytes;
  peak_bytes_ = std::max(peak_bytes_, used_bytes_);
  return block;
}

void Stream::give_back(void* block, std::size_t bytes) noexcept {
  release(block);
  used_bytes_ -= bytes;
}

void Stream::upload(void* device, const void* host, std::size_t bytes) {
  uploaded_bytes_ += bytes;
  for (std::size_t done = 0; done < bytes; done += transfer_bytes()) {
    const std::size_t piece = std::min(transfer_bytes(), bytes - done);
    wait_for_mark(next_staging_);
    std::memcpy(staging_[next_staging_], static_cast<const std::byte*>(host) + done, piece);
    copy_to_device(static_cast<std::byte*>(device) + done, staging_[next_staging_], piece);
    set_mark(next_staging_);
    next_staging_ = (next_staging_ + 1) % kMarks;
  }
}

void Stream::download(void* host, const void* device, std::size_t bytes) {
  downloaded_bytes_ += bytes;
  const std::size_t pieces = (bytes + transfer_bytes() - 1) / transfer_bytes();
  const auto size_of = [bytes](std::size_t i) {
    return std::min(transfer_bytes(), bytes - i * transfer_bytes());
  };
  for (std::size_t i = 0; i <= pieces; ++i) {
    if (i < pieces) {
      const auto buffer = static_cast<int>(i % kMarks);
      copy_to_host(staging_[buffer], static_cast<const std::byte*>(device) + i * transfer_bytes(),
                   size_of(i));
      set_mark(buffer);
    }
    if (i > 0) {
      const auto buffer = static_cast<int>((i - 1) % kMarks);
      wait_for_mark(buffer);
      std::memcpy(static_cast<std::byte*>(host) + (i - 1) * transfer_bytes(), staging_[buffer],
                  size_of(i - 1));
    }
  }
}

void Stream::before_launch() {
  checkpoint();
  if (is_timed_) start_clock();
}

void Stream::after_launch(const void* kernel) {
  check_launch();
  if (!is_timed_) return;
  const double seconds = stop_clock();
  const std::string name = name_of(kernel);
  KernelTime& time = times_[name];
  time = {name, time.launches + 1, time.seconds + seconds};
}

DeviceCounts Stream::counts() const {
  DeviceCounts counts = device_counts();
  counts.peak_bytes = peak_bytes_;
  counts.uploaded_bytes = uploaded_bytes_;
  counts.downloaded_bytes = downloaded_bytes_;
  for (const auto& [name, time] : times_) counts.times.push_back(time);
  return counts;
}

}  // namespace driftlock::gpu
