#include "src/base/files/line_reader.hpp"

#include <driftlock/base/errors.hpp>
#include "src/base/text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace driftlock::io {

LineReader::LineReader(const std::filesystem::path& path, std::uint64_t max_bytes,
                       std::size_t max_line_bytes)
    : name_(path.string()),
      max_line_bytes_(max_line_bytes),
      source_(in_context(name_, [&] { return std::make_unique<ByteSource>(path, max_bytes); })) {
  while (buffer_.size() < 4 && refill()) {
  }
  if (buffer_.starts_with("\xEF\xBB\xBF")) position_ = 3;
  // A binary file has zero bytes, and so has text in UTF-16.
  if (buffer_.find('\0') != std::string::npos) throw InputError(name_ + ": it is not UTF-8 text");
}

bool LineReader::refill() {
  buffer_.erase(0, std::exchange(position_, 0));
  return in_context(name_, [&] { return source_->append_to(buffer_); });
}

bool LineReader::continues_with(std::string_view word) {
  const auto rest = [this] { return trim(std::string_view(buffer_).substr(position_)); };
  while (rest().size() < word.size() && buffer_.size() < kMaxLineBytes && refill()) {
  }
  return rest().starts_with(word);
}

std::optional<std::string_view> LineReader::next() {
  const auto is_line_end = [](char c) { return c == '\n' || c == '\r'; };
  std::size_t length = 0;
  do {
    const std::string_view rest = std::string_view(buffer_).substr(position_);
    length = std::find_if(rest.begin() + length, rest.end(), is_line_end) - rest.begin();
    if (length > max_line_bytes_) {
      throw InputError(fmt::format("{}: the line is longer than {} bytes",
                                   place_of(line_number_ + 1), max_line_bytes_));
    }
    // One byte more is needed, to see whether a CR is the first half of CRLF.
  } while (position_ + length + 1 >= buffer_.size() && refill());

  const std::string_view rest = std::string_view(buffer_).substr(position_);
  if (rest.empty()) return std::nullopt;
  ++line_number_;
  line_was_ended_ = length < rest.size();
  position_ += std::min(rest.size(), length + (rest.substr(length, 2) == "\r\n" ? 2 : 1));
  return rest.substr(0, length);
}

std::string LineReader::place_of(std::size_t line) const {
  return fmt::format("{}, line {}", name_, line);
}

std::string read_small_text(const std::filesystem::path& path, std::size_t max_bytes) {
  LineReader lines(path, max_bytes, max_bytes);
  std::string text;
  while (const auto line = lines.next()) text.append(*line).push_back('\n');
  return text;
}

}  // namespace driftlock::io
