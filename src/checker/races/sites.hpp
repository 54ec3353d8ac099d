#pragma once

#include <driftlock/base/hazard.hpp>
#include "src/checker/emulator/running.hpp"

#include <map>
#include <span>
#include <unordered_map>

namespace driftlock::emulator {

/// Whether a source file is a compiler's, a toolkit's or the emulator's own. Findings leave its
/// lines out.
bool is_library_file(std::string_view file);
void add_library_folder(std::string folder);
/// Without links or dots, if the file exists.
std::string real_path(const std::string& file);

/// Numbers the call stacks at which things happen. The whole stack counts, because the access
/// itself may lie in `std::max` or in a helper that many lines call. Source lines are looked up
/// only for a report.
class Sites {
 public:
  /// `unoptimised` says that each call in the source is exactly one in the code.
  explicit Sites(bool unoptimised);

  /// Follows frame pointers from `frame`, on the stack that ends at `top`.
  Site of_frame(const StackFrame* frame, const void* top) {
    // Code without frame pointers leaves anything in their place.
    const StackFrame* const last = static_cast<const StackFrame*>(top) - (top != nullptr ? 1 : 0);
    Addresses addresses;
    std::size_t depth = 0;
    std::uint64_t hash = 0;
    while (true) {
      addresses[depth++] = frame->return_address;
      hash = hash * 0x9E3779B97F4A7C15 + frame->return_address;
      if (depth == kDepth || frame->caller <= frame || frame->caller >= last) break;
      frame = frame->caller;
    }
    Recent& recent = recent_[(hash ^ hash >> 32) % recent_.size()];
    if (recent.hash != hash) recent = {hash, intern(hash, {addresses.data(), depth})};
    return recent.site;
  }
  Site of_host_frame(const StackFrame* frame);
  /// The caller's, by the unwinder, which is slow but needs no frame pointers.
  Site here();
  /// A new site in code that knows its own lines. The lines of `preferred` stand in for them, if it
  /// has any.
  Site add(std::vector<SourceLine> lines, Site preferred);

  const std::vector<SourceLine>& lines(Site site);
  /// The name of the function that starts at `address`.
  static std::string function_at(const void* address);
  bool is_same_call(Site a, Site b) { return a == b || (!unoptimised_ && lines(a) == lines(b)); }
  /// Whether `a` lies on a later line of the source than `b`, seen from the outermost call.
  bool is_on_later_line(Site a, Site b);
  /// Whether `a` lies earlier in the code, seen from the outermost call.
  [[nodiscard]] bool comes_before(Site a, Site b) const;

 private:
  static constexpr std::size_t kDepth = 48;
  using Addresses = std::array<std::uintptr_t, kDepth>;
  struct Recent {
    std::uint64_t hash;
    Site site;
  };

  Site intern(std::uint64_t hash, std::span<const std::uintptr_t> addresses);

  bool unoptimised_;
  std::array<Recent, 4096> recent_{};
  std::unordered_map<std::uint64_t, Site> by_hash_;
  std::vector<std::vector<std::uintptr_t>> stacks_;  // Return addresses, innermost first.
  std::map<Site, std::vector<SourceLine>> lines_;
  std::map<Site, std::vector<SourceLine>> own_lines_;  // From `add`, until they are asked for.
};

}  // namespace driftlock::emulator
