#pragma once

#include "src/base/files/byte_source.hpp"

#include <optional>
#include <string_view>

namespace driftlock::io {

/// The lines of a UTF-8 text file, which may be compressed with zstd or gzip. Lines end in LF, CRLF
/// or CR. Failures throw InputError, naming the file.
class LineReader {
 public:
  static constexpr std::size_t kMaxLineBytes = std::size_t{1} << 20;
  static constexpr std::uint64_t kMaxFileBytes = std::uint64_t{64} << 30;

  explicit LineReader(const std::filesystem::path& path, std::uint64_t max_bytes = kMaxFileBytes,
                      std::size_t max_line_bytes = kMaxLineBytes);

  /// Whether the text goes on with `word`, after blank lines. Nothing is taken from it.
  bool continues_with(std::string_view word);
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
  bool refill();

  std::string name_;
  std::size_t max_line_bytes_;
  std::unique_ptr<ByteSource> source_;
  std::string buffer_;
  std::size_t position_ = 0;
  std::size_t line_number_ = 0;
  bool line_was_ended_ = true;
};

/// A whole small file, such as settings, with LF line ends.
std::string read_small_text(const std::filesystem::path& path,
                            std::size_t max_bytes = LineReader::kMaxLineBytes);

}  // namespace driftlock::io
