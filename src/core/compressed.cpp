// Step 7 of docs/compression.md, columns: the layout of the buffer, and its checks.

#include <driftlock/core/compressed.hpp>

#include <driftlock/base/errors.hpp>
#include "src/core/compressed_detector.hpp"

#include <fmt/core.h>
#include <xxhash.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>
#include <utility>

namespace driftlock {
namespace {

/// In bytes. It is O2's value.
constexpr std::uint64_t kColumnAlignment = 64;
/// These are the seven columns of the unattached clusters, and the rows' counts.
constexpr std::size_t kColumnsWithoutTrackModel = 8;
/// The room for a detector's record. Zeros fill what the record leaves.
constexpr std::uint64_t kDetectorBytes = 3072;
static_assert(kDetectorBytes >= kMostDetectorRecordBytes && kDetectorBytes % kColumnAlignment == 0);

std::uint64_t checksum_of_columns(const HostArray<std::byte>& bytes) {
  constexpr std::size_t kStart = offsetof(CompressedHeader, chains);
  return XXH3_64bits(bytes.data() + kStart, bytes.size() - kStart);
}

/// Sets the offsets and the size, from the version, the modes and the counts.
void lay_out(CompressedHeader& header) {
  header.offset = {};
  const std::size_t stored =
      (header.modes & kModeTrackModel) != 0 ? kCompressedColumns : kColumnsWithoutTrackModel;
  std::uint64_t end = round_up(sizeof header, kColumnAlignment);
  std::size_t index = 0;
  CompressedWriter types;
  for_each_column(types, header, [&]<class T>(auto, auto, Span<T>, std::uint64_t length) {
    if (index == stored) return;
    header.offset[index++] = end;
    end = round_up(end + length * sizeof(T), kColumnAlignment);
  });
  header.total_bytes =
      end + (header.version == kCompressedVersionWithDetector ? kDetectorBytes : 0);
}

template <class Columns, class Byte>
Columns locate_columns(Byte* base, const CompressedHeader& header) {
  Columns columns;
  std::size_t index = 0;
  for_each_column(columns, header, [&]<class T>(auto, auto, Span<T>& column, std::uint32_t length) {
    column = {reinterpret_cast<T*>(base + header.offset[index++]), length};
  });
  return columns;
}

template <class T>
void require_below(ConstSpan<T> column, std::uint32_t limit, std::string_view name) {
  const T* bad = std::find_if(column.begin(), column.end(), [=](T v) { return v >= limit; });
  if (bad == column.end()) return;
  require_sound(false,
                fmt::format("{} {} is {}, not below {}", name, bad - column.begin(), *bad, limit));
}

/// Whoever walks the chains and rows relies on these to stay within the columns.
void check_lengths(const CompressedHeader& header, const CompressedReader& columns) {
  const auto sum = [](auto column) {
    return std::accumulate(column.begin(), column.end(), std::uint64_t{0});
  };
  require_sound(sum(columns.row_count) == header.unattached, "the row counts do not add up");
  const std::uint64_t missing = header.attached - sum(columns.chain_length);
  // A length that was too large for its column has lost a multiple of 65,536.
  require_sound(missing % (kMaxChainLength + 1) != 0 || missing == 0,
                "the chain lengths do not add up, as a chain has more than 65,535 clusters");
  require_sound(missing == 0, "the chain lengths do not add up");
  require_sound(std::count(columns.chain_length.begin(), columns.chain_length.end(), 0) == 0,
                "a chain is empty");
}

void check_ranges(const CompressedReader& columns, const DetectorShape& shape) {
  for (std::uint32_t row = 0; row < kGlobalRows; ++row) {
    if (columns.row_count[row] > 0 && !shape.has_row(row)) refuse_unattached_row(row);
  }
  require_below(columns.chain_row, shape.rows, "the row of chain");
  require_below(columns.chain_sector, shape.sectors(), "the sector of chain");
  require_below(columns.chain_time, kPackedTimeMask + 1, "the time of chain");
  require_below(columns.row_step, kRows, "row step");
  require_below(columns.sector_step, kSectors, "sector step");
  require_below(columns.time_residual, kPackedTimeMask + 1, "time residual");
  require_below(columns.time_difference, kPackedTimeMask + 1, "time difference");
}

}  // namespace

void require_sound(bool condition, std::string_view fault) {
  if (!condition) throw InputError(fmt::format("corrupt compressed clusters: {}", fault));
}

void validate(const CompressedHeader& header) {
  require_sound(header.modes <= kAllCompressModes, "unknown mode mask");
  require_sound(header.chains <= header.attached, "more chains than attached clusters");
  require_sound((header.modes & kModeTrackModel) != 0 || header.attached == 0,
                "attached clusters without the track model");
  require_sound(std::uint64_t{header.attached} + header.unattached < kNoIndex, "too many clusters");
  require_sound(std::isfinite(header.bz), "the field is not finite");
  require_sound(header.last_time_bin >= 0 && header.last_time_bin <= kMaxLastTimeBin,
                "the last time bin is out of range");
  CompressedHeader expected = make_compressed_header(
      header.chains, header.attached, header.unattached, header.modes,
      {.bz = header.bz, .last_time_bin = header.last_time_bin}, DetectorSettings{});
  expected.version = header.version;
  lay_out(expected);
  require_sound(header.steps == expected.steps && header.rows == expected.rows &&
                    header.padding == expected.padding && header.offset == expected.offset &&
                    header.total_bytes == expected.total_bytes,
                "the offsets do not follow from the counts");
}

CompressedHeader make_compressed_header(std::uint32_t chains, std::uint32_t attached,
                                        std::uint32_t unattached, int modes, const RunSettings& run,
                                        const DetectorSettings& detector) {
  require_resolved(run);
  CompressedHeader header{};
  header.magic = kCompressedMagic;
  header.version = is_alice(detector) ? kCompressedVersion : kCompressedVersionWithDetector;
  header.chains = chains;
  header.attached = attached;
  header.unattached = unattached;
  header.steps = attached - chains;
  header.rows = kGlobalRows;
  header.modes = static_cast<std::uint8_t>(modes);
  header.bz = run.bz;
  header.last_time_bin = run.last_time_bin;

  lay_out(header);
  return header;
}

CompressedWriter columns_at(std::byte* base, const CompressedHeader& header) {
  return locate_columns<CompressedWriter>(base, header);
}

CompressedReader columns_at(const std::byte* base, const CompressedHeader& header) {
  return locate_columns<CompressedReader>(base, header);
}

CompressedClusters CompressedClusters::seal(const CompressedHeader& header,
                                            HostArray<std::byte> bytes,
                                            const DetectorSettings& detector) {
  DRIFTLOCK_CHECK(bytes.size() == header.total_bytes);
  require_version_of(detector, header);
  check_lengths(header, columns_at(std::as_const(bytes).data(), header));
  std::memcpy(bytes.data(), &header, sizeof header);
  const auto clear_gap = [&bytes](std::uint64_t from) {
    std::fill_n(bytes.data() + from, round_up(from, kColumnAlignment) - from, std::byte{0});
  };
  clear_gap(sizeof header);
  std::size_t index = 0;
  CompressedWriter types;
  for_each_column(types, header, [&]<class T>(auto, auto, Span<T>, std::uint64_t length) {
    clear_gap(header.offset[index++] + length * sizeof(T));
  });
  if (HostArray<std::byte> record = record_of(detector); !record.empty()) {
    record.resize(kDetectorBytes, std::byte{0});
    std::memcpy(bytes.data() + bytes.size() - kDetectorBytes, record.data(), kDetectorBytes);
  }
  reinterpret_cast<CompressedHeader*>(bytes.data())->checksum = checksum_of_columns(bytes);
  return {std::move(bytes), detector};
}

CompressedClusters CompressedClusters::open(HostArray<std::byte> bytes) {
  require_sound(bytes.size() >= sizeof(CompressedHeader), "shorter than the header");
  CompressedClusters compressed(std::move(bytes), {});
  const CompressedHeader& header = compressed.header();
  require_sound(header.magic == kCompressedMagic, "wrong magic number");
  if (header.version != kCompressedVersion && header.version != kCompressedVersionWithDetector) {
    throw InputError(
        fmt::format("compressed clusters of format version {}; this build reads {} and {}",
                    header.version, kCompressedVersion, kCompressedVersionWithDetector));
  }
  require_sound(header.total_bytes == compressed.bytes().size(),
                fmt::format("{} bytes where the header says {}", compressed.bytes().size(),
                            header.total_bytes));
  require_sound(header.checksum == checksum_of_columns(compressed.bytes()),
                "the checksum does not match");
  validate(header);
  if (header.version == kCompressedVersionWithDetector) {
    compressed.detector_ = read_detector_record(
        {compressed.bytes().data() + header.total_bytes - kDetectorBytes, kDetectorBytes});
  }
  check_lengths(header, compressed.columns());
  check_ranges(compressed.columns(), Detector(compressed.detector()));
  return compressed;
}

void refuse_chain(std::uint32_t chain) {
  throw InputError(fmt::format(
      "corrupt compressed clusters: chain {} leaves the pads or cannot be followed", chain));
}

void refuse_unattached_row(std::uint32_t global_row) {
  throw InputError(fmt::format("corrupt compressed clusters: {} has a cluster outside its pads",
                               describe_row(global_row)));
}

}  // namespace driftlock
