#include "src/checker/races/shadow.hpp"
#include <utility>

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
  if (std::exchange(bytes_, bytes) != bytes) sections_.clear();
  sections_.resize((bytes + kSectionBytes - 1) >> kSectionShift);
  for (std::vector<Chunk>& section : sections_) {
    for (Chunk& chunk : section) {
      chunk.shift = kUntouched;
      chunk.cells.clear();
      chunk.atomics.clear();
    }
  }
}

void Shadow::open_section(std::size_t number) {
  const std::size_t bytes = std::min(kSectionBytes, bytes_ - number * kSectionBytes);
  sections_[number].resize((bytes + kChunkBytes - 1) >> kChunkShift);
}

void Shadow::split(Chunk& chunk, unsigned shift, std::size_t base) const {
  const std::size_t count = ((std::min(kChunkBytes, bytes_ - base) - 1) >> shift) + 1;
  spread(chunk.cells, chunk.shift - shift, count);
  if (!chunk.atomics.empty()) spread(chunk.atomics, chunk.shift - shift, count);
  chunk.shift = shift;
}

}  // namespace driftlock::emulator
