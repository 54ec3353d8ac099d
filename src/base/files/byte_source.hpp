#pragma once

#include <filesystem>
#include <memory>
#include <string>

namespace driftlock::io {

/// A file's bytes after decompression with zstd or gzip, which is told by the content. Failures
/// throw InputError, without the file's name.
class ByteSource {
 public:
  /// A plain file above the limit is refused at once, and any other when it gets there.
  ByteSource(const std::filesystem::path& path, std::uint64_t max_bytes);
  ~ByteSource();
  ByteSource(const ByteSource&) = delete;
  ByteSource& operator=(const ByteSource&) = delete;

  /// Appends some bytes, or returns false at the end.
  bool append_to(std::string& text);

 private:
  class Decoder;

  std::unique_ptr<Decoder> decoder_;
  std::uint64_t max_bytes_, bytes_ = 0;
};

}  // namespace driftlock::io
