#include "src/checker/races/shadow.hpp"

#include <cstring>
#include <utility>

namespace driftlock::emulator {
namespace {

constexpr unsigned kLoggedLanes = 32;
constexpr std::size_t kMostLoggedWarps = UINT16_MAX / kLoggedLanes;

/// Repeats each element 2^`doublings` times, up to `count` in all.
template <class T>
void spread(std::vector<T>& values, unsigned doublings, std::size_t count) {
  if (values.size() <= 1) {
    values.assign(count, values.empty() ? T{} : T(values[0]));
    return;
  }
  values.resize(count);
  for (std::size_t i = count; i-- > 0;) values[i] = values[i >> doublings];
}

}  // namespace

void Shadow::reset(std::size_t bytes) {
  if (std::exchange(bytes_, bytes) != bytes) sections_.clear();
  sections_.resize((bytes + kSectionBytes - 1) >> kSectionShift);
  for (std::vector<Chunk>& section : sections_) {
    for (Chunk& chunk : section) {
      chunk.shift = kUntouched;
      chunk.cells.clear();
      chunk.atomics.clear();
      chunk.log.reset();
    }
  }
}

void Shadow::open_section(std::size_t number) {
  const std::size_t bytes = std::min(kSectionBytes, bytes_ - number * kSectionBytes);
  sections_[number].resize((bytes + kChunkBytes - 1) >> kChunkShift);
}

bool Shadow::log_read(std::size_t number, unsigned shift, const Stamp& warp, unsigned lane) {
  std::unique_ptr<ReadLog>& log = chunk_at(number << shift).log;
  const std::size_t numbers = kChunkBytes >> shift;
  if (!log)
    log = std::make_unique<ReadLog>(ReadLog{shift, {}, std::vector<std::uint16_t>(numbers)});
  if (log->shift != shift) return false;
  std::uint16_t& reader = log->readers[number & (numbers - 1)];
  if (reader != 0) return false;
  if (log->warps.empty() || std::memcmp(&log->warps.back(), &warp, sizeof warp) != 0) {
    if (log->warps.size() == kMostLoggedWarps) return false;
    log->warps.push_back(warp);
  }
  reader = static_cast<std::uint16_t>(log->warps.size() * kLoggedLanes + lane);
  return true;
}

void Shadow::replay_log(Chunk& chunk, std::size_t base) const {
  const std::unique_ptr<ReadLog> log = std::move(chunk.log);
  split(chunk, log->shift, base);
  for (std::size_t i = 0; i < chunk.cells.size(); ++i) {
    const unsigned reader = log->readers[i];
    if (reader == 0) continue;
    Stamp& read = chunk.cells[i].reads[0] = log->warps[reader / kLoggedLanes - 1];
    read.thread |= reader % kLoggedLanes;
  }
}

void Shadow::join(std::size_t offset, std::size_t bytes) {
  for_each_whole_chunk(offset, bytes, [](Chunk& chunk) {
    if (chunk.shift < kChunkShift) chunk = {kChunkShift, {chunk.cells[0]}};
  });
}

void Shadow::split(Chunk& chunk, unsigned shift, std::size_t base) const {
  const std::size_t count = ((std::min(kChunkBytes, bytes_ - base) - 1) >> shift) + 1;
  spread(chunk.cells, chunk.shift - shift, count);
  if (!chunk.atomics.empty()) spread(chunk.atomics, chunk.shift - shift, count);
  chunk.shift = shift;
}

}  // namespace driftlock::emulator
