// Lists the files that a checked program writes, so that `driftlock check` can compare them between
// schedules. These functions take the place of the C library's, for the program's libraries too.

#include <driftlock/checker/emulator/program_run.hpp>

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>

namespace {

int open_directly(int folder, const char* path, int flags, unsigned mode) {
  return static_cast<int>(syscall(SYS_openat, folder, path, flags, mode));
}

/// It uses no template, whose instrumented copy in the program the linker might take.
void note(int descriptor, bool appends) {
  const char* const list_path = std::getenv(driftlock::kWrittenFilesVariable);
  struct stat status {};
  if (list_path == nullptr || fstat(descriptor, &status) != 0 || !S_ISREG(status.st_mode)) return;
  // NOLINTBEGIN(modernize-avoid-c-arrays)
  char link[32];
  char entry[PATH_MAX + 48] = {};
  // NOLINTEND(modernize-avoid-c-arrays)
  std::snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
  const int start =
      std::snprintf(entry, sizeof entry, "%d %ld ", getpid(), appends ? status.st_size : 0L);
  const ssize_t length = readlink(link, entry + start, PATH_MAX);
  if (length <= 0) return;
  const int list = open_directly(AT_FDCWD, list_path, O_WRONLY | O_APPEND | O_CREAT, 0600);
  // A file that is missing from the list would never be compared.
  if (write(list, entry, start + length + 1) < 0) std::abort();
  close(list);
}

int open_and_note(int folder, const char* path, int flags, std::va_list rest) {
  const bool has_mode = (flags & O_CREAT) != 0 || (flags & O_TMPFILE) == O_TMPFILE;
  const int descriptor = open_directly(folder, path, flags, has_mode ? va_arg(rest, unsigned) : 0);
  if (descriptor >= 0 && (flags & O_ACCMODE) != O_RDONLY) note(descriptor, (flags & O_APPEND) != 0);
  return descriptor;
}

std::FILE* noted(std::FILE* file) {
  if (file == nullptr) return file;
  const int flags = fcntl(fileno(file), F_GETFL);
  if ((flags & O_ACCMODE) != O_RDONLY) note(fileno(file), (flags & O_APPEND) != 0);
  return file;
}

int make_and_note(char* pattern, int suffix_length, int flags) {
  const int descriptor = reinterpret_cast<decltype(&mkostemps)>(dlsym(RTLD_NEXT, "mkostemps"))(
      pattern, suffix_length, flags);
  if (descriptor >= 0) note(descriptor, false);
  return descriptor;
}

}  // namespace

// The names with 64 are the same functions. All are weak, since a program may define its own.
#define DRIFTLOCK_FILE_CALLS(suffix)                                                             \
  [[gnu::weak]] int open##suffix(const char* path, int flags, ...) {                             \
    std::va_list rest;                                                                           \
    va_start(rest, flags);                                                                       \
    const int descriptor = open_and_note(AT_FDCWD, path, flags, rest);                           \
    va_end(rest);                                                                                \
    return descriptor;                                                                           \
  }                                                                                              \
  [[gnu::weak]] int openat##suffix(int folder, const char* path, int flags, ...) {               \
    std::va_list rest;                                                                           \
    va_start(rest, flags);                                                                       \
    const int descriptor = open_and_note(folder, path, flags, rest);                             \
    va_end(rest);                                                                                \
    return descriptor;                                                                           \
  }                                                                                              \
  [[gnu::weak]] int creat##suffix(const char* path, mode_t mode) {                               \
    return open(path, O_WRONLY | O_CREAT | O_TRUNC, mode);                                       \
  }                                                                                              \
  [[gnu::weak]] int mkstemp##suffix(char* pattern) { return make_and_note(pattern, 0, 0); }      \
  [[gnu::weak]] int mkstemps##suffix(char* pattern, int length) {                                \
    return make_and_note(pattern, length, 0);                                                    \
  }                                                                                              \
  [[gnu::weak]] int mkostemp##suffix(char* pattern, int flags) {                                 \
    return make_and_note(pattern, 0, flags);                                                     \
  }                                                                                              \
  [[gnu::weak]] std::FILE* fopen##suffix(const char* path, const char* mode) {                   \
    return noted(reinterpret_cast<decltype(&fopen)>(dlsym(RTLD_NEXT, "fopen"))(path, mode));     \
  }                                                                                              \
  [[gnu::weak]] std::FILE* freopen##suffix(const char* path, const char* mode, std::FILE* old) { \
    return noted(                                                                                \
        reinterpret_cast<decltype(&freopen)>(dlsym(RTLD_NEXT, "freopen"))(path, mode, old));     \
  }

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" {

DRIFTLOCK_FILE_CALLS()
DRIFTLOCK_FILE_CALLS(64)

/// A careful program writes under another name first.
[[gnu::weak]] int rename(const char* from, const char* to) noexcept {
  if (renameat(AT_FDCWD, from, AT_FDCWD, to) != 0) return -1;
  if (const int moved = open_directly(AT_FDCWD, to, O_PATH, 0); moved >= 0) {
    note(moved, false);
    close(moved);
  }
  return 0;
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
