#pragma once

#include <filesystem>
#include <fstream>
#include <functional>
#include <memory>

namespace driftlock::io {

/// A file that appears under its name whole or not at all. It is written under a hidden name in the
/// same folder, and takes the place of any old file only on `commit`. A device or a pipe, such as
/// /dev/stdout, is written directly. Failures throw InputError, and so does an old file that is
/// protected from writing.
class OutputFile {
 public:
  explicit OutputFile(std::filesystem::path path);
  ~OutputFile();
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  /// Where the bytes go until `commit`, for a library that opens files itself.
  [[nodiscard]] const std::filesystem::path& working_path() const { return working_path_; }
  std::ostream& stream();
  /// The same after any symbolic links. It is empty for a device or a pipe.
  [[nodiscard]] const std::filesystem::path& final_path() const { return final_path_; }
  /// A second file that belongs to this one, and is committed with it.
  OutputFile& add_companion(std::filesystem::path path);
  void commit();
  /// Commits under the first of `name_of(first)`, `name_of(first + 1)` and so on that no file has,
  /// even if other threads or processes do the same. They must lie in the folder of `path`.
  void commit_as_new(const std::function<std::filesystem::path(std::uint64_t)>& name_of,
                     std::uint64_t first);

 private:
  /// Keeps the cause of a failed write, which may come to light only after many other calls.
  struct Buffer : std::filebuf {
    int error = 0;

   protected:
    int_type overflow(int_type c) override;
    std::streamsize xsputn(const char* text, std::streamsize count) override;
  };

  [[noreturn]] void fail() const;
  void write_to_disk();

  std::filesystem::path path_, final_path_, working_path_;
  Buffer buffer_;
  std::ostream stream_{&buffer_};
  bool is_temporary_ = false;
  std::unique_ptr<OutputFile> companion_;
};

/// Removes the files that have not been committed. A signal handler may call it.
void remove_unfinished_files();

/// Removes what killed processes left as they wrote `path`. No other may be writing it now.
void remove_leftovers_of(const std::filesystem::path& path);

}  // namespace driftlock::io
