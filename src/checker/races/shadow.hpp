#pragma once

#include "src/checker/races/access.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <memory>
#include <span>
#include <vector>

namespace driftlock::emulator {

/// Two of the accesses that do not conflict with one another; see Checker::slot_for.
using StampPair = std::array<Stamp, 2>;

/// The history of some bytes that have always been accessed together.
struct ShadowCell {
  Stamp write;  ///< The last that was not strong.
  StampPair reads;
};

/// The history of a buffer, exact to the byte. Each 4 KB chunk starts as one cell and is split as
/// finely as its accesses need, so copies and untouched memory cost next to nothing. A chunk whose
/// numbers are each read at most once is not split, but keeps those reads in a far smaller log.
class Shadow {
 public:
  /// Forgets all history.
  void reset(std::size_t bytes);

  /// The cell of an aligned access of `bytes`, a power of two, if exactly one has that size and no
  /// atomics are near. Else null.
  ShadowCell* plain_cell(std::size_t offset, std::size_t bytes) {
    Chunk& chunk = chunk_at(offset);
    const bool fits = std::size_t{1} << chunk.shift == bytes && (offset & (bytes - 1)) == 0;
    return fits && chunk.atomics.empty() ? &chunk.cells[offset % kChunkBytes >> chunk.shift]
                                         : nullptr;
  }

  /// Some whole cells of one size, and the number of the first, counted from the buffer's start.
  struct Row {
    std::size_t first = 0;
    std::span<ShadowCell> cells;
  };
  /// The cells around number `cell`, if they have 2^`shift` bytes and no atomics are near.
  Row plain_row(std::size_t cell, unsigned shift) {
    const std::size_t count = bytes_ >> shift;
    if (cell >= count) return {};
    Chunk& chunk = chunk_at(cell << shift);
    if (chunk.shift != shift || !chunk.atomics.empty()) return {};
    const std::size_t first = cell & ~((kChunkBytes >> shift) - 1);
    return {first, {chunk.cells.data(), std::min(kChunkBytes >> shift, count - first)}};
  }

  /// The cell of a whole chunk, if that holds the given number of 2^`shift` bytes and has no
  /// atomics. Else null.
  const ShadowCell* unsplit_cell(std::size_t number, unsigned shift) {
    if (number >= bytes_ >> shift) return nullptr;
    const Chunk& chunk = chunk_at(number << shift);
    return chunk.shift == kChunkShift && chunk.atomics.empty() ? chunk.cells.data() : nullptr;
  }
  /// Notes that a lane has read a number of such a cell. `warp` is the stamp of its lane 0. The
  /// read will replace the cell's first. Returns false if the log has no place for it.
  bool log_read(std::size_t number, unsigned shift, const Stamp& warp, unsigned lane);
  /// Before an access to a range, drops the logs of its whole chunks in which `is_superseded` holds
  /// for each stamp.
  template <class IsSuperseded>
  void drop_logs(std::size_t offset, std::size_t bytes, IsSuperseded is_superseded) {
    for_each_whole_chunk(offset, bytes, [&](Chunk& chunk) {
      if (chunk.log && std::ranges::all_of(chunk.log->warps, is_superseded)) chunk.log.reset();
    });
  }
  /// After a plain write to a range, makes each of its whole chunks one cell again.
  void join(std::size_t offset, std::size_t bytes);

  /// Calls `visit(cell, atomics)` for a byte that has a history.
  template <class Visit>
  void look_at(std::size_t offset, Visit visit) {
    const Chunk& chunk = chunk_at(offset);
    if (chunk.shift == kUntouched) return;
    const std::size_t i = offset % kChunkBytes >> chunk.shift;
    visit(chunk.cells[i], chunk.atomics.empty() ? nullptr : &chunk.atomics[i]);
  }

  /// Calls `visit(cell, atomics, offset, bytes)` for the cells of a range. `atomics` are the cell's
  /// strong writes. They are null where there have been none, unless `kind` is one.
  template <class Visit>
  void for_each_cell(std::size_t offset, std::size_t bytes, AccessKind kind, Visit visit) {
    for (const std::size_t end = offset + bytes; offset < end;) {
      if (kind == AccessKind::kFree && sections_[offset >> kSectionShift].empty()) {
        offset = (offset | (kSectionBytes - 1)) + 1;
        continue;
      }
      Chunk& chunk = chunk_at(offset);
      const std::size_t base = offset & ~(kChunkBytes - 1);
      const std::size_t last = std::min(end, base + kChunkBytes);
      if (chunk.log) [[unlikely]]
        replay_log(chunk, base);
      // The buffer's end needs no cell boundary. A buffer of one number gets a cell of that size.
      const auto shift = static_cast<unsigned>(std::countr_zero(
          offset | (last == bytes_ ? 0 : last) | std::bit_ceil(bytes_) | kChunkBytes));
      if (shift < chunk.shift) split(chunk, shift, base);
      if (kind >= AccessKind::kFlag && chunk.atomics.empty()) {
        chunk.atomics.resize(chunk.cells.size());
      }
      const std::size_t step = std::size_t{1} << chunk.shift;
      for (std::size_t i = (offset - base) >> chunk.shift; offset < last; ++i, offset += step) {
        visit(chunk.cells[i], chunk.atomics.empty() ? nullptr : &chunk.atomics[i], offset,
              std::min(step, last - offset));
      }
    }
  }

  static constexpr unsigned kChunkShift = 12;
  static constexpr std::size_t kChunkBytes = std::size_t{1} << kChunkShift;

 private:
  /// The chunks of a section are made when it is first touched.
  static constexpr unsigned kSectionShift = 22;
  static constexpr std::size_t kSectionBytes = std::size_t{1} << kSectionShift;
  static constexpr unsigned kUntouched = kChunkShift + 1;

  struct ReadLog {
    unsigned shift;  // A number has 2^shift bytes.
    std::vector<Stamp> warps;
    /// For each number, 32 times its reader's place in `warps`, counted from 1, plus the lane. It
    /// is 0 for a number that was not read.
    std::vector<std::uint16_t> readers;
  };
  struct Chunk {
    unsigned shift = kUntouched;  // A cell has 2^shift bytes.
    std::vector<ShadowCell> cells;
    std::vector<StampPair> atomics;
    std::unique_ptr<ReadLog> log;
  };

  Chunk& chunk_at(std::size_t offset) {
    std::vector<Chunk>& section = sections_[offset >> kSectionShift];
    if (section.empty()) [[unlikely]]
      open_section(offset >> kSectionShift);
    return section[offset % kSectionBytes >> kChunkShift];
  }
  /// It leaves out the sections that were never touched.
  template <class Visit>
  void for_each_whole_chunk(std::size_t offset, std::size_t bytes, Visit visit) {
    constexpr std::size_t kPerSection = kSectionBytes / kChunkBytes;
    const std::size_t end = (offset + bytes) >> kChunkShift;
    for (std::size_t i = (offset + kChunkBytes - 1) >> kChunkShift; i < end; ++i) {
      std::vector<Chunk>& section = sections_[i / kPerSection];
      if (section.empty()) {
        i |= kPerSection - 1;
      } else {
        visit(section[i % kPerSection]);
      }
    }
  }
  void open_section(std::size_t number);
  void replay_log(Chunk& chunk, std::size_t base) const;
  void split(Chunk& chunk, unsigned shift, std::size_t base) const;

  std::size_t bytes_ = 0;
  std::vector<std::vector<Chunk>> sections_;
};

}  // namespace driftlock::emulator
