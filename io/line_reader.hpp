#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string_view>

namespace driftlock::io {

/// The lines of a UTF-8 text file, which may be compressed with zstd or gzip. Lines end in LF, CRLF
/// or CR. Failures throw InputError, naming the file.
class LineReader {
 public:
  static constexpr std::size_t kMaxLineBytes = std::size_t{1} << 20;

  explicit LineReader(const std::filesystem::path& path);
  ~LineReader();
  LineReader(const LineReader&) = delete;
  LineReader& operator=(const LineReader&) = delete;

  /// The view lasts until the next call.
  std::optional<std::string_view> next();
  /// Of the last line given, from 1.
  [[nodiscard]] std::size_t line_number() const { return line_number_; }
  /// Whether the last line given had its line end.
  [[nodiscard]] bool line_was_ended() const { return line_was_ended_; }
  /// "FILE, line N", for messages.
  [[nodiscard]] std::string place() const { return place_of(line_number_); }
  [[nodiscard]] std::string place_of(std::size_t line) const;
  [[nodiscard]] const std::string& name() const { return name_; }

 private:
  class Source;
  bool refill();

  std::string name_;
  std::unique_ptr<Source> source_;
  std::string buffer_;
  std::size_t position_ = 0;
  std::size_t line_number_ = 0;
  bool line_was_ended_ = true;
};

/// A whole small file, such as settings, with LF line ends.
std::string read_small_text(const std::filesystem::path& path,
                            std::size_t max_bytes = LineReader::kMaxLineBytes);

}  // namespace driftlock::io
