#pragma once

// The buffer of compressed clusters, which is a header and 23 columns. docs/compression.md
// describes it in step 7, columns.

#include <driftlock/core/cluster_chains.hpp>
#include <driftlock/core/stage_settings.hpp>

#include <iosfwd>

namespace driftlock {

// The bits of `compress.modes`.
inline constexpr int kModeTruncation = 1;
inline constexpr int kModeDifferences = 2;
inline constexpr int kModeTrackModel = 4;
inline constexpr int kAllCompressModes = kModeTruncation | kModeDifferences | kModeTrackModel;

/// The value of `compress.reject` that also drops the clusters which no track claims.
inline constexpr int kRejectUnclaimed = 2;

// The values of `compress.order` that differ from the canonical order.
inline constexpr int kOrderByPad = 1;
inline constexpr int kOrderByTimeThenPad = 2;
inline constexpr int kOrderByPadThenTime = 3;

inline constexpr std::uint32_t kCompressedMagic = 0x43434C44;  // "DLCC"
/// Any change to the layout or to the predictor's arithmetic needs a new version.
inline constexpr std::uint32_t kCompressedVersion = 1;
/// That of any detector but ALICE's. It is the same, with the detector after the last column.
inline constexpr std::uint32_t kCompressedVersionWithDetector = 2;
inline constexpr std::size_t kCompressedColumns = 23;
/// The most that the column of lengths can hold.
inline constexpr std::uint32_t kMaxChainLength = 0xFFFF;

struct CompressedHeader {
  std::uint32_t magic;
  std::uint32_t version;
  std::uint64_t checksum;  ///< XXH3 of every byte after this field.
  std::uint32_t chains;
  std::uint32_t attached;
  std::uint32_t unattached;
  std::uint32_t steps;  ///< Attached clusters that are not the first of their chain.
  std::uint32_t rows;   ///< Always kGlobalRows.
  std::uint8_t modes;
  std::array<std::uint8_t, 3> padding;
  float bz;  ///< In kG.
  std::int32_t last_time_bin;
  /// From the start of the header; zero for the columns that the modes leave out.
  std::array<std::uint64_t, kCompressedColumns> offset;
  std::uint64_t total_bytes;
};
static_assert(sizeof(CompressedHeader) == 240);

/// A cluster's shape is all that is stored of it but its position: charges, flags and widths.
template <template <class> class Column>
struct ShapeColumns {
  Column<std::uint16_t> qtot, qmax;
  Column<std::uint8_t> flags, sigma_pad, sigma_time;

  /// The cluster must be truncated already.
  DRIFTLOCK_HOST_DEVICE void store(std::uint32_t i, const Cluster& cluster) const {
    qtot[i] = cluster.qtot;
    qmax[i] = cluster.qmax;
    flags[i] = cluster.flags();
    sigma_pad[i] = cluster.sigma_pad_packed;
    sigma_time[i] = cluster.sigma_time_packed;
  }
  DRIFTLOCK_HOST_DEVICE Cluster load(std::uint32_t i, std::uint32_t time, std::uint32_t pad) const {
    Cluster cluster{0,      static_cast<std::uint16_t>(pad), sigma_time[i], sigma_pad[i], qmax[i],
                    qtot[i]};
    cluster.set_time_and_flags(time, flags[i]);
    return cluster;
  }
};

/// Without kModeDifferences, the differences and the steps hold plain positions, rows and sectors.
/// With it, the steps count modulo kRows and kSectors, whatever the detector.
template <template <class> class Column>
struct CompressedColumns {
  ShapeColumns<Column> unattached;
  Column<std::uint16_t> pad_difference;
  Column<std::uint32_t> time_difference;
  Column<std::uint32_t> row_count;

  ShapeColumns<Column> attached;
  Column<std::uint8_t> row_step, sector_step;
  Column<std::uint16_t> pad_residual;
  Column<std::uint32_t> time_residual;

  Column<std::uint8_t> chain_curvature, chain_row, chain_sector;
  Column<std::uint32_t> chain_time;
  Column<std::uint16_t> chain_pad, chain_length;
};

using CompressedWriter = CompressedColumns<Span>;
using CompressedReader = CompressedColumns<ConstSpan>;

/// Calls `visit(group, name, column, length)` for the 23 columns in their stored order.
template <class Columns, class Visit>
void for_each_column(Columns& c, const CompressedHeader& h, Visit&& visit) {
  visit("unattached", "qtot", c.unattached.qtot, h.unattached);
  visit("unattached", "qmax", c.unattached.qmax, h.unattached);
  visit("unattached", "flags", c.unattached.flags, h.unattached);
  visit("unattached", "pad_difference", c.pad_difference, h.unattached);
  visit("unattached", "time_difference", c.time_difference, h.unattached);
  visit("unattached", "sigma_pad", c.unattached.sigma_pad, h.unattached);
  visit("unattached", "sigma_time", c.unattached.sigma_time, h.unattached);
  visit("rows", "count", c.row_count, h.rows);
  visit("attached", "qtot", c.attached.qtot, h.attached);
  visit("attached", "qmax", c.attached.qmax, h.attached);
  visit("attached", "flags", c.attached.flags, h.attached);
  visit("steps", "row_step", c.row_step, h.steps);
  visit("steps", "sector_step", c.sector_step, h.steps);
  visit("steps", "pad_residual", c.pad_residual, h.steps);
  visit("steps", "time_residual", c.time_residual, h.steps);
  visit("attached", "sigma_pad", c.attached.sigma_pad, h.attached);
  visit("attached", "sigma_time", c.attached.sigma_time, h.attached);
  visit("chains", "curvature", c.chain_curvature, h.chains);
  visit("chains", "row", c.chain_row, h.chains);
  visit("chains", "sector", c.chain_sector, h.chains);
  visit("chains", "time", c.chain_time, h.chains);
  visit("chains", "pad", c.chain_pad, h.chains);
  visit("chains", "length", c.chain_length, h.chains);
}

/// The header of a buffer with these counts, complete but for the checksum. `attached` counts the
/// clusters of all chains. The buffer must have `total_bytes` bytes.
CompressedHeader make_compressed_header(std::uint32_t chains, std::uint32_t attached,
                                        std::uint32_t unattached, int modes, const RunSettings& run,
                                        const DetectorSettings& detector DRIFTLOCK_OR_ALICE);

/// Throws InputError unless the header's fields are in range, and follow from its counts.
void validate(const CompressedHeader& header);
/// Throws InputError, saying that the compressed clusters are corrupt, unless `condition` holds.
void require_sound(bool condition, std::string_view fault);

/// The columns of a buffer that starts at `base`, in host or in device memory.
CompressedWriter columns_at(std::byte* base, const CompressedHeader& header);
CompressedReader columns_at(const std::byte* base, const CompressedHeader& header);

/// A whole buffer in host memory, whose counts and lengths fit together.
class CompressedClusters {
 public:
  /// Finishes a buffer whose columns a stage has written, by adding the header, the zeros between
  /// the columns, the detector and the checksum. Throws InputError unless the lengths of chains and
  /// rows add up, and the header was made for this detector.
  static CompressedClusters seal(const CompressedHeader& header, HostArray<std::byte> bytes,
                                 const DetectorSettings& detector DRIFTLOCK_OR_ALICE);
  /// Takes bytes from outside the program. Throws InputError unless version, checksum, sizes,
  /// offsets, detector, length sums, rows and sectors are all in order.
  static CompressedClusters open(HostArray<std::byte> bytes);

  [[nodiscard]] const CompressedHeader& header() const {
    return *reinterpret_cast<const CompressedHeader*>(bytes_.data());
  }
  [[nodiscard]] const DetectorSettings& detector() const { return detector_; }
  [[nodiscard]] CompressedReader columns() const { return columns_at(bytes_.data(), header()); }
  [[nodiscard]] const HostArray<std::byte>& bytes() const { return bytes_; }
  [[nodiscard]] std::uint32_t size() const { return header().attached + header().unattached; }
  /// The trace does not count.
  bool operator==(const CompressedClusters& other) const { return bytes_ == other.bytes_; }

  /// Present with `processing.trace`, if the back end has these substages.
  std::optional<CompressionTrace> trace;

 private:
  CompressedClusters(HostArray<std::byte> bytes, const DetectorSettings& detector)
      : bytes_(std::move(bytes)), detector_(detector) {}

  HostArray<std::byte> bytes_;
  DetectorSettings detector_;
};

/// Decompression calls these if it cannot follow a chain, or finds a pad outside its row. They
/// throw InputError, so that every back end gives the same message.
[[noreturn]] void refuse_chain(std::uint32_t chain);
[[noreturn]] void refuse_unattached_row(std::uint32_t global_row);

/// Prints every stored value in decimal, for `export --table compressed`.
void dump_text(const CompressedClusters& compressed, std::ostream& out);

}  // namespace driftlock
