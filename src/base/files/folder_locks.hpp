#pragma once

#include <cstdint>
#include <filesystem>

namespace driftlock::io {

/// Keeps runs on one campaign's folder out of each other's way, by locks on the bytes of one empty
/// file. The system releases them when a process ends, however it does. Where the file system has
/// no locks, every one is granted.
class FolderLocks {
 public:
  static constexpr const char* kFileName = ".driftlock-campaign";

  /// With an empty path, every lock is granted. Throws InputError if the file cannot be opened.
  explicit FolderLocks(const std::filesystem::path& folder);
  ~FolderLocks();
  FolderLocks(const FolderLocks&) = delete;
  FolderLocks& operator=(const FolderLocks&) = delete;

  /// Joins the runs of the campaign with this hash. Returns false if another campaign is running.
  [[nodiscard]] bool join(std::uint64_t campaign_hash) const;

  /// Returns false if another run has the frame.
  [[nodiscard]] bool try_take(int frame) const;
  void take(int frame) const;
  void release(int frame) const;

 private:
  int descriptor_ = -1;
};

}  // namespace driftlock::io
