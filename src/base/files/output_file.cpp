#include <driftlock/base/files/output_file.hpp>

#include <driftlock/base/errors.hpp>
#include "src/base/interruption.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <pthread.h>
#include <unistd.h>
#include <xxhash.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <cstring>

namespace driftlock::io {

namespace fs = std::filesystem;

namespace {

/// The working paths of this process's files, for a signal handler.
std::array<std::atomic<const char*>, 16> unfinished;

// A forked child leaves its parent's files alone.
[[maybe_unused]] const int fork_handler = pthread_atfork(nullptr, nullptr, [] {
  for (std::atomic<const char*>& slot : unfinished) slot = nullptr;
});

void replace_unfinished(const char* old_path, const char* new_path) {
  for (std::atomic<const char*>& slot : unfinished) {
    if (const char* expected = old_path; slot.compare_exchange_strong(expected, new_path)) return;
  }
}

/// Of the hidden names under which `path` is written.
std::string hidden_prefix(const fs::path& path) {
  const std::string name = path.filename().string();
  return fmt::format(".driftlock-{:016x}-", XXH3_64bits(name.data(), name.size()));
}

}  // namespace

OutputFile::OutputFile(fs::path path) : path_(std::move(path)), working_path_(path_) {
  std::error_code ignored;
  const fs::file_status status = fs::status(path_, ignored);
  if (fs::is_directory(status) || !path_.has_filename()) {
    throw InputError(fmt::format("cannot write '{}': it is not a file's name", path_.string()));
  }
  if (fs::exists(status) && !fs::is_regular_file(status)) return;
  // The folder's rights are enough to replace a file, and root may write to any.
  constexpr fs::perms kAnyWrite =
      fs::perms::owner_write | fs::perms::group_write | fs::perms::others_write;
  if (fs::exists(status) &&
      ((status.permissions() & kAnyWrite) == fs::perms::none || access(path_.c_str(), W_OK) != 0))
    throw InputError(
        fmt::format("cannot write '{}': it is protected from writing", path_.string()));

  final_path_ = fs::exists(status) ? fs::canonical(path_) : path_;  // Through symbolic links.
  for (int attempt = 0; !is_temporary_; ++attempt) {
    working_path_ = final_path_.parent_path() /
                    fmt::format("{}{}-{}.part", hidden_prefix(final_path_), getpid(), attempt);
    const int descriptor =
        open(working_path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (descriptor < 0 && errno != EEXIST) fail();
    is_temporary_ = descriptor >= 0;
    if (is_temporary_) close(descriptor);
  }
  replace_unfinished(nullptr, working_path_.c_str());
  if (fs::exists(status))
    fs::permissions(working_path_, status.permissions() | fs::perms::owner_write, ignored);
}

OutputFile::~OutputFile() {
  if (is_temporary_) unlink(working_path_.c_str());
  replace_unfinished(working_path_.c_str(), nullptr);
}

OutputFile::Buffer::int_type OutputFile::Buffer::overflow(int_type c) {
  const int_type result = std::filebuf::overflow(c);
  if (result == traits_type::eof() && error == 0) error = errno;
  return result;
}

std::streamsize OutputFile::Buffer::xsputn(const char* text, std::streamsize count) {
  const std::streamsize written = std::filebuf::xsputn(text, count);
  if (written < count && error == 0) error = errno;
  return written;
}

std::ostream& OutputFile::stream() {
  if (!buffer_.is_open() &&
      buffer_.open(working_path_, std::ios::out | std::ios::binary) == nullptr)
    fail();
  if (!stream_) fail();
  return stream_;
}

OutputFile& OutputFile::add_companion(fs::path path) {
  companion_ = std::make_unique<OutputFile>(std::move(path));
  return *companion_;
}

void OutputFile::write_to_disk() {
  if ((buffer_.is_open() && buffer_.close() == nullptr) || !stream_) fail();
  if (!is_temporary_) return;
  const int descriptor = open(working_path_.c_str(), O_WRONLY | O_CLOEXEC);
  const bool on_disk = descriptor >= 0 && fsync(descriptor) == 0;
  if (descriptor >= 0) close(descriptor);
  if (!on_disk) fail();
  checkpoint();
}

void OutputFile::commit() {
  write_to_disk();
  if (companion_) companion_->commit();
  if (is_temporary_ && rename(working_path_.c_str(), final_path_.c_str()) != 0) fail();
  is_temporary_ = false;
}

void OutputFile::commit_as_new(const std::function<fs::path(std::uint64_t)>& name_of,
                               std::uint64_t first) {
  write_to_disk();
  // Of those that try one name at once, only one can create the file.
  for (std::uint64_t number = first;; ++number) {
    path_ = final_path_ = name_of(number);
    const int descriptor = open(path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (descriptor < 0 && errno != EEXIST) fail();
    if (descriptor < 0) continue;
    close(descriptor);
    return commit();
  }
}

void OutputFile::fail() const {
  throw InputError(fmt::format("cannot write '{}': {}", path_.string(),
                               std::strerror(buffer_.error != 0 ? buffer_.error : errno)));
}

void remove_unfinished_files() {
  for (const std::atomic<const char*>& slot : unfinished) {
    if (const char* const path = slot) unlink(path);
  }
}

void remove_leftovers_of(const fs::path& path) {
  const std::string prefix = hidden_prefix(path);
  std::error_code ignored;
  for (const fs::directory_entry& entry :
       fs::directory_iterator(fs::absolute(path).parent_path(), ignored)) {
    if (entry.path().filename().string().starts_with(prefix)) fs::remove(entry.path(), ignored);
  }
}

}  // namespace driftlock::io
