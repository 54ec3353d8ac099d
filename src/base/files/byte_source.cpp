#include "src/base/files/byte_source.hpp"

#include <driftlock/base/errors.hpp>
#include "src/base/interruption.hpp"

#include <fmt/core.h>
#include <zlib.h>
#include <zstd.h>

#include <cerrno>
#include <cstring>
#include <vector>

namespace driftlock::io {
namespace {

constexpr std::size_t kBlockBytes = std::size_t{1} << 17;

void check_size(std::uint64_t bytes, std::uint64_t max_bytes) {
  if (bytes <= max_bytes) return;
  throw InputError(max_bytes < 1 << 30 ? fmt::format("it is longer than {} bytes", max_bytes)
                                       : fmt::format("it is longer than {} GiB", max_bytes >> 30));
}

}  // namespace

/// zlib passes anything but gzip through as it is.
class ByteSource::Decoder {
 public:
  explicit Decoder(const std::filesystem::path& path) : file_(nullptr, gzclose) {
    {
      const Rest until_a_pipe_has_a_writer;
      file_.reset(gzopen(path.c_str(), "rb"));
    }
    if (!file_) throw InputError(std::strerror(errno));
    read_block();
    // pzstd starts with a frame that is to be skipped.
    const std::string_view start(block_.data(), input_.size);
    if (start.starts_with("\x28\xB5\x2F\xFD") || start.starts_with("\x50\x2A\x4D\x18")) {
      zstd_.reset(ZSTD_createDCtx());
    }
  }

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
    const Rest until_a_pipe_has_bytes;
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

ByteSource::ByteSource(const std::filesystem::path& path, std::uint64_t max_bytes)
    : max_bytes_(max_bytes) {
  std::error_code has_no_size;
  const std::uintmax_t size = std::filesystem::file_size(path, has_no_size);
  if (!has_no_size) check_size(size, max_bytes);
  decoder_ = std::make_unique<Decoder>(path);
}

ByteSource::~ByteSource() = default;

bool ByteSource::append_to(std::string& text) {
  checkpoint();
  const std::size_t before = text.size();
  const bool goes_on = decoder_->append_to(text);
  check_size(bytes_ += text.size() - before, max_bytes_);
  return goes_on;
}

}  // namespace driftlock::io
