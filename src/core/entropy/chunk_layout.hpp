#pragma once

// Step 1 of docs/entropy-coding.md, chunks.

#include <driftlock/core/compressed.hpp>
#include <driftlock/core/entropy/symbols.hpp>

namespace driftlock::entropy {

/// A frame's division into chunks. Those of whole chains come first, and then those of whole rows.
struct ChunkLayout {
  /// The mean that is aimed at. Smaller chunks give a GPU more threads, but each costs its states.
  static constexpr std::uint64_t kClustersPerChunk = 1024;
  /// A frame with at least this many clusters is rich, and uses the finer contexts.
  static constexpr std::uint32_t kRichClusters = 1U << 18;

  explicit ChunkLayout(const CompressedHeader& header)
      : chains(header.chains),
        attached(header.attached),
        chains_per_chunk(group_size(header.chains, header.attached)),
        rows_per_chunk(group_size(kGlobalRows, header.unattached)),
        chain_chunks((chains + chains_per_chunk - 1) / chains_per_chunk),
        chunks(chain_chunks + (kGlobalRows + rows_per_chunk - 1) / rows_per_chunk),
        differences((header.modes & kModeDifferences) != 0),
        rich(header.attached + header.unattached >= kRichClusters) {}

  /// The chunk's first chain or row, and the one after its last.
  DRIFTLOCK_FORMULA std::uint32_t first_of(std::uint32_t chunk) const {
    return chunk < chain_chunks ? chunk * chains_per_chunk
                                : (chunk - chain_chunks) * rows_per_chunk;
  }
  DRIFTLOCK_FORMULA std::uint32_t end_of(std::uint32_t chunk) const {
    return chunk < chain_chunks
               ? first_of(chunk) + at_most(chains_per_chunk, chains - first_of(chunk))
               : at_most(first_of(chunk) + rows_per_chunk, kGlobalRows);
  }

  std::uint32_t chains, attached, chains_per_chunk, rows_per_chunk, chain_chunks, chunks;
  bool differences;  ///< Whether the columns were made with kModeDifferences.
  bool rich;

 private:
  /// How many chains or rows go into a chunk, if `groups` of them hold `clusters` in all.
  static std::uint32_t group_size(std::uint64_t groups, std::uint32_t clusters) {
    const std::uint64_t size =
        groups * kClustersPerChunk / (clusters > kClustersPerChunk ? clusters : kClustersPerChunk);
    return size > 0 ? static_cast<std::uint32_t>(size) : 1;
  }
};

}  // namespace driftlock::entropy
