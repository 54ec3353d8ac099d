#include "src/checker/runtime/uploads.hpp"

namespace driftlock::emulator {

void Uploads::note(const Access& write, Sites& sites) {
  constexpr std::size_t kMostKept = 256;
  const std::thread::id self = std::this_thread::get_id();
  const auto is_same_line = [&](Site other) {
    if (other == write.site) return true;
    const std::vector<SourceLine>&one = sites.lines(other), &own = sites.lines(write.site);
    return !one.empty() && !own.empty() && one[0] == own[0];
  };
  std::erase_if(
      unused_, [&](const Upload& each) { return each.thread == self && each.to == write.address; });
  for (Upload& other : unused_)
    other.is_overtaken |= other.to == write.address && is_same_line(other.site);
  if (unused_.size() == kMostKept) unused_.erase(unused_.begin());
  unused_.push_back({self, write.address, write.bytes, write.site});
}

std::vector<Uploads::Upload> Uploads::take_overtaken() {
  std::vector<Upload> overtaken;
  std::erase_if(unused_, [&](const Upload& each) {
    const bool is_own = each.thread == std::this_thread::get_id();
    if (is_own && each.is_overtaken) overtaken.push_back(each);
    return is_own;
  });
  return overtaken;
}

void Uploads::check(const Upload& upload, Time start, Memory& memory, Checker& checker) {
  Buffer* const buffer = memory.buffer_near(upload.to);
  if (buffer == nullptr || buffer->freed.time != 0) return;
  const std::int64_t first = buffer->offset_of(upload.to);
  buffer->shadow.for_each_cell(
      first, upload.bytes, AccessKind::kRead,
      [&](const ShadowCell& cell, const StampPair* /*atomics*/, std::size_t offset,
          std::size_t /*bytes*/) {
        const Stamp& read = cell.reads[cell.reads[0].time >= start ? 0 : 1];
        if (read.time < start) return;
        checker.findings.report(
            HazardKind::kRace, {Party{"upload", {.site = upload.site}}, party_of(read)},
            [] {
              return "another thread of the host overwrites this upload before its kernel is "
                     "launched; hold one lock for the upload and the launch";
            },
            {buffer, static_cast<std::int64_t>(offset)});
      });
}

}  // namespace driftlock::emulator
