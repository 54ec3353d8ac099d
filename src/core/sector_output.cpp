#include <driftlock/core/sector_output.hpp>

#include <driftlock/base/errors.hpp>

#include <fmt/core.h>

#include <algorithm>

namespace driftlock {
namespace {

bool is_aligned(const void* address) {
  return reinterpret_cast<std::uintptr_t>(address) % kSectorBufferAlignment == 0;
}

}  // namespace

SectorBuffer::SectorBuffer(ConstSpan<std::byte> bytes) : bytes_(bytes) {
  if (bytes.size() < sizeof(SectorHeader)) {
    throw InputError(fmt::format("{} bytes are too few for a sector buffer", bytes.size()));
  }
  if (!is_aligned(bytes.data())) throw InputError("a sector buffer must be aligned to 8 bytes");
  const SectorHeader& head = header();
  if (head.bytes_used != sector_buffer_bytes(head.tracks, head.clusters) ||
      head.local_tracks > head.tracks) {
    throw InputError("the sector buffer's header contradicts itself");
  }
  if (head.bytes_used > bytes.size()) {
    throw InputError(fmt::format("the sector buffer is cut short: {} of {} bytes", bytes.size(),
                                 head.bytes_used));
  }
  bytes_ = bytes.slice(0, head.bytes_used);

  std::uint64_t clusters = 0;
  Iterator track = begin();
  for (std::uint32_t i = 0; i < head.tracks && clusters <= head.clusters; ++i) {
    clusters += static_cast<std::uint32_t>(track->cluster_count);
    if (clusters <= head.clusters) ++track;
  }
  if (clusters != head.clusters) {
    throw InputError(fmt::format("the sector buffer's tracks do not hold the header's {} clusters",
                                 head.clusters));
  }
}

Span<std::byte> OutputRegion::carve(std::uint64_t bytes) {
  if (allocate) {
    auto* block = static_cast<std::byte*>(allocate(round_up(bytes, 64)));
    if (block == nullptr || !is_aligned(block)) {
      throw CapacityError(
          fmt::format("the output allocator gave no memory aligned to 8 for {} bytes", bytes),
          bytes);
    }
    return {block, bytes};
  }
  const auto address = reinterpret_cast<std::uintptr_t>(memory.data());
  const std::size_t start = round_up(address + used, kSectorBufferAlignment) - address;
  if (start + bytes > memory.size()) {
    throw CapacityError(
        fmt::format("the output region has {} bytes, but needs {}", memory.size(), start + bytes),
        start + bytes);
  }
  used = start + bytes;
  return memory.slice(start, used);
}

SectorOutput::SectorOutput(std::uint64_t bytes, OutputRegion* region) {
  if (region != nullptr) {
    borrowed_ = region->carve(bytes);
  } else {
    owned_.resize(bytes);
  }
}

ConstSpan<std::byte> SectorOutput::bytes() const {
  if (owned_.empty()) return borrowed_;
  return owned_;
}

std::vector<SectorBuffer> SectorOutput::sectors() const {
  const ConstSpan<std::byte> all = bytes();
  std::vector<SectorBuffer> buffers;
  std::size_t offset = 0;
  for (std::uint32_t sector = 0; sector < kSectors; ++sector) {
    in_context(fmt::format("sector {}", sector),
               [&] { buffers.emplace_back(all.slice(std::min(offset, all.size()), all.size())); });
    offset += round_up(buffers.back().bytes().size(), kSectorBufferAlignment);
  }
  if (offset != all.size()) {
    throw InputError(fmt::format("the sector buffers take {} bytes, not {}", offset, all.size()));
  }
  return buffers;
}

bool SectorOutput::operator==(const SectorOutput& other) const {
  return std::equal(bytes().begin(), bytes().end(), other.bytes().begin(), other.bytes().end());
}

std::array<std::uint64_t, kSectors + 1> sector_output_offsets(const SectorTracks& tracks) {
  std::array<std::uint64_t, kSectors + 1> offsets{};
  for (std::uint32_t sector = 0; sector < kSectors; ++sector) {
    const std::uint32_t first = tracks.sector_start[sector];
    const std::uint32_t last = tracks.sector_start[sector + 1];
    const std::uint64_t bytes = sector_buffer_bytes(
        last - first, tracks.clusters.start[last] - tracks.clusters.start[first]);
    offsets[sector + 1] = offsets[sector] + round_up(bytes, kSectorBufferAlignment);
  }
  return offsets;
}

}  // namespace driftlock
