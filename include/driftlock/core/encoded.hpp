#pragma once

// The stream, which holds the compressed clusters after entropy coding, and is what a file stores.
// docs/entropy-coding.md describes it in step 6, stream.

#include <driftlock/core/compressed.hpp>
#include <driftlock/core/entropy/tables.hpp>

#include <string_view>

namespace driftlock {

inline constexpr std::uint32_t kEncodedMagic = 0x45434C44;  // "DLCE"
/// Any change to the two folders named entropy, to the layout or to kCompressedVersion needs a new
/// version.
inline constexpr std::uint32_t kEncodedVersion = 1;
/// That of any detector but ALICE's. It is the same, with the detector after the header.
inline constexpr std::uint32_t kEncodedVersionWithDetector = 2;

/// All that a stream holds except its chunks' words.
struct EncodedIndex {
  /// The header of the columns that the stream decodes to, without their checksum.
  CompressedHeader columns;
  entropy::Tables tables;
  /// Each chunk's first cluster and first word, followed by the totals. The attached clusters are
  /// numbered before the unattached ones.
  HostArray<std::uint32_t> cluster_start, word_start;
  DetectorSettings detector{};  ///< That of the columns.
};

/// A whole stream in host memory. Its index is known to be consistent; only decoding checks a
/// chunk.
class EncodedClusters {
 public:
  /// Makes the stream from an encoder's index and the words of all its chunks.
  static EncodedClusters seal(EncodedIndex index, ConstSpan<std::uint16_t> words);
  /// Takes bytes from outside the program. Throws InputError unless version, size, checksum,
  /// detector and index are in order.
  static EncodedClusters open(HostArray<std::byte> bytes);

  [[nodiscard]] const EncodedIndex& index() const { return index_; }
  [[nodiscard]] const DetectorSettings& detector() const { return index_.detector; }
  [[nodiscard]] ConstSpan<std::uint16_t> words() const;
  [[nodiscard]] const HostArray<std::byte>& bytes() const { return bytes_; }
  [[nodiscard]] std::uint32_t size() const { return index_.cluster_start.back(); }

 private:
  EncodedClusters(EncodedIndex index, HostArray<std::byte> bytes)
      : index_(std::move(index)), bytes_(std::move(bytes)) {}

  EncodedIndex index_;
  HostArray<std::byte> bytes_;
};

/// A decoder calls this for the first chunk that does not decode. It throws InputError.
[[noreturn]] void refuse_chunk(std::uint32_t chunk);

struct ColumnBits {
  std::string_view name;
  double bits;
};

/// How many bits of the stream each column takes, given the columns that it decodes to. The last
/// two entries are the header with the detector, the tables and the directory, and the chunks' own
/// overhead.
std::vector<ColumnBits> bits_by_column(const EncodedClusters& encoded,
                                       const CompressedClusters& columns);

}  // namespace driftlock
