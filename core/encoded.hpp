#pragma once

// Compressed clusters after entropy coding: what is stored. docs/compression.md has the format.

#include <driftlock/core/compressed.hpp>
#include <driftlock/core/entropy/tables.hpp>

#include <string_view>

namespace driftlock {

inline constexpr std::uint32_t kEncodedMagic = 0x45434C44;  // "DLCE"
/// Any change to core/entropy, to the layout or to kCompressedVersion needs a new version.
inline constexpr std::uint32_t kEncodedVersion = 1;

/// All of a stream but its chunks.
struct EncodedIndex {
  /// Of the columns that it decodes to, without their checksum.
  CompressedHeader columns;
  entropy::Tables tables;
  /// For each chunk, and for the end: its first cluster, counting the attached ones first, and its
  /// first word.
  HostArray<std::uint32_t> cluster_start, word_start;
};

/// A whole stream in host memory. Its index is known to be consistent; only decoding checks a
/// chunk.
class EncodedClusters {
 public:
  static EncodedClusters seal(EncodedIndex index, ConstSpan<std::uint16_t> words);
  /// For bytes from outside. Throws InputError unless version, size, checksum and index are in
  /// order.
  static EncodedClusters open(HostArray<std::byte> bytes);

  [[nodiscard]] const EncodedIndex& index() const { return index_; }
  [[nodiscard]] ConstSpan<std::uint16_t> words() const;
  [[nodiscard]] const HostArray<std::byte>& bytes() const { return bytes_; }
  [[nodiscard]] std::uint32_t size() const { return index_.cluster_start.back(); }

 private:
  EncodedClusters(EncodedIndex index, HostArray<std::byte> bytes)
      : index_(std::move(index)), bytes_(std::move(bytes)) {}

  EncodedIndex index_;
  HostArray<std::byte> bytes_;
};

/// The InputError of a decoder for the first chunk that does not decode.
[[noreturn]] void refuse_chunk(std::uint32_t chunk);

struct ColumnBits {
  std::string_view name;
  double bits;
};

/// What each column takes of the stream, given the columns that it decodes to. The last two entries
/// are the header with the tables and the directory, and the chunks' own overhead.
std::vector<ColumnBits> bits_by_column(const EncodedClusters& encoded,
                                       const CompressedClusters& columns);

}  // namespace driftlock
