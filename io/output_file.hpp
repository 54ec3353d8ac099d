#pragma once

#include <filesystem>
#include <fstream>

namespace driftlock::io {

/// A file that appears under its name whole or not at all. It is written under a hidden name in the
/// same folder, and takes the place of any old file only on `commit`. A device or a pipe, such as
/// /dev/stdout, is written directly. Failures throw InputError.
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
  void commit();

 private:
  /// Keeps the cause of a failed write, which may come to light only after many other calls.
  struct Buffer : std::filebuf {
    int error = 0;

   protected:
    int_type overflow(int_type c) override;
    std::streamsize xsputn(const char* text, std::streamsize count) override;
  };

  [[noreturn]] void fail() const;

  std::filesystem::path path_, final_path_, working_path_;
  Buffer buffer_;
  std::ostream stream_{&buffer_};
  bool is_temporary_ = false;
};

/// Removes the files that have not been committed. A signal handler may call it.
void remove_unfinished_files();

/// Removes what killed processes left as they wrote `path`. No other may be writing it now.
void remove_leftovers_of(const std::filesystem::path& path);

}  // namespace driftlock::io
