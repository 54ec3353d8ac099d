#pragma once

#include <sys/types.h>

#include <filesystem>

namespace driftlock::checker {

/// A temporary folder that goes with this object, or with the process if a signal ends it.
class WorkFolder {
 public:
  /// Throws InputError if it cannot be made.
  explicit WorkFolder(const std::filesystem::path& parent = std::filesystem::temp_directory_path());
  ~WorkFolder();
  WorkFolder(const WorkFolder&) = delete;
  WorkFolder& operator=(const WorkFolder&) = delete;

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  static void on_signal(int signal);
  /// A signal handler may call it.
  void dismiss_sweeper() const;

  std::filesystem::path path_;
  /// A process that removes the folder once the pipe to it is closed, as it is even by SIGKILL.
  pid_t owner_ = 0, sweeper_ = 0;
  int pipe_ = -1;
};

}  // namespace driftlock::checker
