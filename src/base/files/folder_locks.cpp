#include "src/base/files/folder_locks.hpp"

#include <driftlock/base/errors.hpp>

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

namespace driftlock::io {
namespace {

/// A frame has the byte of its index, and a campaign one of so many after that many.
constexpr off_t kPlaces = off_t{1} << 30;

/// A length of 0 reaches to the end.
struct flock range(short type, off_t first, off_t length) {
  return {.l_type = type, .l_whence = SEEK_SET, .l_start = first, .l_len = length, .l_pid = 0};
}

/// Returns false only if another process holds the byte.
bool set_lock(int descriptor, int command, short type, off_t byte) {
  const struct flock lock = range(type, byte, 1);
  while (fcntl(descriptor, command, &lock) != 0) {
    if (errno != EINTR) return errno != EAGAIN && errno != EACCES;
  }
  return true;
}

bool is_held_by_another(int descriptor, off_t first, off_t length) {
  struct flock lock = range(F_WRLCK, first, length);
  return fcntl(descriptor, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

}  // namespace

FolderLocks::FolderLocks(const std::filesystem::path& folder) {
  if (folder.empty()) return;
  descriptor_ = open((folder / kFileName).c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
  if (descriptor_ < 0)
    throw InputError(
        fmt::format("cannot write in '{}': {}", folder.string(), std::strerror(errno)));
}

FolderLocks::~FolderLocks() {
  if (descriptor_ >= 0) close(descriptor_);
}

bool FolderLocks::join(std::uint64_t campaign_hash) const {
  // Runs queue for this byte, so that of two that start at once, one goes on.
  constexpr off_t kDoor = kPlaces - 1;
  const off_t own = kPlaces + 1 + static_cast<off_t>(campaign_hash % (kPlaces - 2));
  set_lock(descriptor_, F_SETLKW, F_WRLCK, kDoor);
  const bool is_alone = !is_held_by_another(descriptor_, kPlaces, own - kPlaces) &&
                        !is_held_by_another(descriptor_, own + 1, 0);
  if (is_alone) set_lock(descriptor_, F_SETLK, F_RDLCK, own);
  set_lock(descriptor_, F_SETLK, F_UNLCK, kDoor);
  return is_alone;
}

bool FolderLocks::try_take(int frame) const {
  return set_lock(descriptor_, F_SETLK, F_WRLCK, frame);
}

void FolderLocks::take(int frame) const { set_lock(descriptor_, F_SETLKW, F_WRLCK, frame); }

void FolderLocks::release(int frame) const { set_lock(descriptor_, F_SETLK, F_UNLCK, frame); }

}  // namespace driftlock::io
