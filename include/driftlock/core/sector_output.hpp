#pragma once

// One flat buffer per sector: a header, then each track followed at once by its clusters. It holds
// no pointers, so it may be copied to any address that is a multiple of 8.

#include <driftlock/core/tracks.hpp>

#include <functional>
#include <iterator>

namespace driftlock {

struct SectorHeader {
  std::uint32_t tracks;
  std::uint32_t local_tracks;  ///< These come first.
  std::uint32_t clusters;
  std::uint32_t padding;  ///< Zero.
  std::uint64_t bytes_used;
};

struct OutputCluster {
  ClusterId id;
  std::uint8_t row;
  std::uint8_t flags;
  std::uint16_t qtot;
  float x, y, z;  ///< z runs along the whole frame, like a track's z + z_offset.
};

struct OutputTrack {
  std::int32_t first_hit;  ///< Unused and zero; it keeps O2's layout.
  std::int32_t cluster_count;
  std::int32_t id;
  float x;
  /// The lower triangle by rows, in the order y, z, sin_phi, dz_ds, q_over_pt.
  std::array<float, 15> covariance;
  float z_offset, y, z, sin_phi, dz_ds, q_over_pt;

  /// Valid only for a track that lies in a sector buffer.
  [[nodiscard]] ConstSpan<OutputCluster> clusters() const {
    return {reinterpret_cast<const OutputCluster*>(this + 1),
            static_cast<std::size_t>(cluster_count)};
  }
};

static_assert(sizeof(SectorHeader) == 24 && sizeof(OutputTrack) == 100 &&
              sizeof(OutputCluster) == 20);

inline constexpr std::uint64_t kSectorBufferAlignment = 8;

/// The exact size of a sector's buffer.
DRIFTLOCK_HOST_DEVICE constexpr std::uint64_t sector_buffer_bytes(std::uint64_t tracks,
                                                                  std::uint64_t clusters) {
  return sizeof(SectorHeader) + tracks * sizeof(OutputTrack) + clusters * sizeof(OutputCluster);
}

/// Reads one sector's buffer in place: `for (const OutputTrack& track : SectorBuffer(bytes))`.
class SectorBuffer {
 public:
  class Iterator {
   public:
    using iterator_category = std::forward_iterator_tag;
    using value_type = OutputTrack;
    using difference_type = std::ptrdiff_t;

    Iterator() = default;
    explicit Iterator(const void* place) : track_(static_cast<const OutputTrack*>(place)) {}
    const OutputTrack& operator*() const { return *track_; }
    const OutputTrack* operator->() const { return track_; }
    Iterator& operator++() { return *this = Iterator(track_->clusters().end()); }
    Iterator operator++(int) { return std::exchange(*this, Iterator(track_->clusters().end())); }
    bool operator==(const Iterator&) const = default;

   private:
    const OutputTrack* track_ = nullptr;
  };

  /// `bytes` starts at the header and may go on beyond the buffer. Throws InputError unless it
  /// holds a whole, consistent buffer.
  explicit SectorBuffer(ConstSpan<std::byte> bytes);

  [[nodiscard]] const SectorHeader& header() const {
    return *reinterpret_cast<const SectorHeader*>(bytes_.data());
  }
  [[nodiscard]] ConstSpan<std::byte> bytes() const { return bytes_; }
  [[nodiscard]] Iterator begin() const { return Iterator(bytes_.data() + sizeof(SectorHeader)); }
  [[nodiscard]] Iterator end() const { return Iterator(bytes_.end()); }

 private:
  ConstSpan<std::byte> bytes_;
};

/// Caller-owned memory from which outputs are carved one after the other. It is never freed or
/// resized here.
struct OutputRegion {
  Span<std::byte> memory;
  std::size_t used = 0;
  /// If set, this is asked for memory instead, with the size rounded up to 64 bytes.
  std::function<void*(std::size_t bytes)> allocate;

  /// Throws CapacityError, and changes nothing, if the bytes cannot be had aligned to 8.
  Span<std::byte> carve(std::uint64_t bytes);
};

/// The buffers of all sectors, end to end, each padded with zeros to a multiple of 8 bytes.
class SectorOutput {
 public:
  /// Takes `bytes` from `region`, or owns them if there is none. They are still to be written.
  SectorOutput(std::uint64_t bytes, OutputRegion* region);
  explicit SectorOutput(HostArray<std::byte> bytes) : owned_(std::move(bytes)) {}

  [[nodiscard]] Span<std::byte> bytes() { return owned_.empty() ? borrowed_ : owned_; }
  [[nodiscard]] ConstSpan<std::byte> bytes() const;
  /// The 36 buffers. Throws InputError if the bytes are anything else.
  [[nodiscard]] std::vector<SectorBuffer> sectors() const;
  bool operator==(const SectorOutput& other) const;

 private:
  HostArray<std::byte> owned_;
  Span<std::byte> borrowed_;
};

/// Where each sector's buffer starts in a SectorOutput, and the total size.
std::array<std::uint64_t, kSectors + 1> sector_output_offsets(const SectorTracks& tracks);

}  // namespace driftlock
