#include <driftlock/io/line_reader.hpp>

#include <driftlock/core/errors.hpp>

#include <fmt/core.h>
#include <zlib.h>
#include <zstd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <utility>
#include <vector>

namespace driftlock::io {
namespace {

constexpr std::size_t kBlockBytes = std::size_t{1} << 17;

}  // namespace

/// The file's bytes after decompression. zlib passes anything but gzip through as it is.
class LineReader::Source {
 public:
  explicit Source(const std::filesystem::path& path) : file_(gzopen(path.c_str(), "rb"), gzclose) {
    if (!file_) throw InputError(std::strerror(errno));
    read_block();
    if (std::string_view(block_.data(), input_.size).starts_with("\x28\xB5\x2F\xFD")) {
      zstd_.reset(ZSTD_createDCtx());
    }
  }

  /// Appends some bytes, or returns false at the end.
  bool append_to(std::string& text) {
    if (input_.pos == input_.size && !output_was_full_) read_block();
    if (!zstd_) {
      text.append(block_.data(), input_.size);
      input_.pos = input_.size;
      return input_.size > 0;
    }
    if (input_.size == 0 && !output_was_full_) {
      if (in_frame_) throw InputError("the file is truncated: its zstd stream ends early");
      return false;
    }
    const std::size_t used = text.size();
    text.resize(used + kBlockBytes);
    ZSTD_outBuffer output{&text[used], kBlockBytes, 0};
    const std::size_t status = ZSTD_decompressStream(zstd_.get(), &output, &input_);
    if (ZSTD_isError(status) != 0) {
      throw InputError(fmt::format("corrupt zstd stream: {}", ZSTD_getErrorName(status)));
    }
    in_frame_ = status != 0;
    output_was_full_ = in_frame_ && output.pos == output.size;
    text.resize(used + output.pos);
    return true;
  }

 private:
  void read_block() {
    const int size = gzread(file_.get(), block_.data(), kBlockBytes);
    int status = Z_OK;
    gzerror(file_.get(), &status);
    if (status == Z_ERRNO) throw InputError(std::strerror(errno));
    if (status == Z_BUF_ERROR)
      throw InputError("the file is truncated: its gzip stream ends early");
    if (status != Z_OK) throw InputError("corrupt gzip stream");
    input_ = {block_.data(), static_cast<std::size_t>(size), 0};
  }

  std::unique_ptr<gzFile_s, int (*)(gzFile)> file_;
  std::unique_ptr<ZSTD_DCtx, std::size_t (*)(ZSTD_DCtx*)> zstd_{nullptr, ZSTD_freeDCtx};
  std::vector<char> block_ = std::vector<char>(kBlockBytes);
  ZSTD_inBuffer input_{};
  bool in_frame_ = false;
  bool output_was_full_ = false;
};

LineReader::LineReader(const std::filesystem::path& path)
    : name_(path.string()),
      source_(in_context(name_, [&] { return std::make_unique<Source>(path); })) {
  while (buffer_.size() < 4 && refill()) {
  }
  if (buffer_.starts_with("\xEF\xBB\xBF")) position_ = 3;
  if (buffer_.starts_with("\xFF\xFE") || buffer_.starts_with("\xFE\xFF")) {
    throw InputError(name_ + ": it is UTF-16 text; save it as UTF-8");
  }
  if (buffer_.find('\0') != std::string::npos) throw InputError(name_ + ": it is not a text file");
}

LineReader::~LineReader() = default;

bool LineReader::refill() {
  buffer_.erase(0, std::exchange(position_, 0));
  return in_context(name_, [&] { return source_->append_to(buffer_); });
}

std::optional<std::string_view> LineReader::next() {
  const auto is_line_end = [](char c) { return c == '\n' || c == '\r'; };
  std::size_t length = 0;
  do {
    const std::string_view rest = std::string_view(buffer_).substr(position_);
    length = std::find_if(rest.begin() + length, rest.end(), is_line_end) - rest.begin();
    if (length > kMaxLineBytes) {
      throw InputError(fmt::format("{}: the line is longer than {} bytes",
                                   place_of(line_number_ + 1), kMaxLineBytes));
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
  LineReader lines(path);
  std::string text;
  while (const auto line = lines.next()) {
    text.append(*line).push_back('\n');
    if (text.size() <= max_bytes) continue;
    throw InputError(fmt::format("{}: it is longer than {} bytes", lines.name(), max_bytes));
  }
  return text;
}

}  // namespace driftlock::io
