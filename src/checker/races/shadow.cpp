#include "src/checker/races/shadow.hpp"

namespace driftlock::emulator {
namespace {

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
  bytes_ = bytes;
  chunks_.resize((bytes + kChunkBytes - 1) >> kChunkShift);
  for (Chunk& chunk : chunks_) {
    chunk.shift = kUntouched;
    chunk.cells.clear();
    chunk.atomics.clear();
  }
}

void Shadow::split(Chunk& chunk, unsigned shift, std::size_t base) const {
  const std::size_t count = ((std::min(kChunkBytes, bytes_ - base) - 1) >> shift) + 1;
  spread(chunk.cells, chunk.shift - shift, count);
  if (!chunk.atomics.empty()) spread(chunk.atomics, chunk.shift - shift, count);
  chunk.shift = shift;
}

}  // namespace driftlock::emulator
