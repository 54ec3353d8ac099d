#include "src/checker/races/sites.hpp"

#include "src/base/text.hpp"
#include "src/checker/emulator/image.hpp"

#include <backtrace.h>
#include <execinfo.h>
#include <pthread.h>

#include <algorithm>
#include <filesystem>
#include <utility>

namespace driftlock::emulator {
namespace {

struct LibraryFolders {
  std::mutex mutex;
  std::vector<std::string> paths{"/usr/include/"};
};

LibraryFolders& library_folders() {
  static auto& folders = *new LibraryFolders;
  return folders;
}

void ignore_error(void* /*data*/, const char* /*message*/, int /*number*/) {}

struct Unwinding {
  std::vector<SourceLine>& lines;
  /// nvcc launches through a stub, which it calls from a function at the kernel's own first line.
  bool is_after_stub = false;
};

int add_line(void* data, std::uintptr_t /*address*/, const char* file, int line,
             const char* function) {
  if (file == nullptr || line == 0) return 0;
  Unwinding& unwinding = *static_cast<Unwinding*>(data);
  const bool is_stub = std::string_view(file).find(".cudafe1.stub.") != std::string_view::npos;
  if (std::exchange(unwinding.is_after_stub, is_stub) || is_stub || is_library_file(file)) return 0;
  unwinding.lines.push_back(
      {real_path(file), line, function != nullptr ? plain_name(function) : ""});
  return 0;
}

/// A state knows the images that were loaded when it was first used, so each image gets its own.
backtrace_state* debug_information_of(const Image* image) {
  static auto& states = *new std::map<const Image*, backtrace_state*>;
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  backtrace_state*& state = states[image];
  if (state == nullptr) state = backtrace_create_state(nullptr, 1, ignore_error, nullptr);
  return state;
}

const void* top_of_host_stack() {
  pthread_attr_t attributes;
  void* bottom = nullptr;
  std::size_t bytes = 0;
  if (pthread_getattr_np(pthread_self(), &attributes) != 0) return nullptr;
  pthread_attr_getstack(&attributes, &bottom, &bytes);
  pthread_attr_destroy(&attributes);
  return static_cast<std::byte*>(bottom) + bytes;
}

const Image* image_of(std::uintptr_t address) {
  return Image::containing(
      reinterpret_cast<const void*>(address));  // NOLINT(performance-no-int-to-ptr)
}

}  // namespace

bool is_library_file(std::string_view file) {
  // The last are the folders of NVIDIA's toolkit and of CCCL.
  constexpr std::array<std::string_view, 11> kMarks{"/include/c++/",
                                                    "/driftlock/pool.h",
                                                    "/lib/gcc/",
                                                    "/lib/clang/",
                                                    "/include/driftlock/checker/",
                                                    "/lib/driftlock/include/",
                                                    "-linux/include/",
                                                    "/include/cccl/",
                                                    "/cub/cub/",
                                                    "/thrust/thrust/",
                                                    "/libcudacxx/include/"};
  const std::lock_guard lock(library_folders().mutex);
  return std::ranges::any_of(library_folders().paths,
                             [&](const std::string& folder) { return file.starts_with(folder); }) ||
         std::ranges::any_of(kMarks,
                             [&](std::string_view mark) { return file.find(mark) != file.npos; });
}

void add_library_folder(std::string folder) {
  const std::lock_guard lock(library_folders().mutex);
  library_folders().paths.push_back(std::move(folder) + '/');
}

std::string real_path(const std::string& file) {
  std::error_code missing;
  const std::string path = std::filesystem::canonical(file, missing);
  return missing ? file : path;
}

Sites::Sites(bool unoptimised) : unoptimised_(unoptimised), stacks_(1) {}

Site Sites::intern(std::uint64_t hash, std::span<const std::uintptr_t> addresses) {
  if (const auto found = by_hash_.find(hash); found != by_hash_.end()) return found->second;
  // Only recursion makes so many stacks. From then on, the innermost frame has to do.
  if (stacks_.size() >= kMaxSites / 2 && addresses.size() > 1)
    return intern(addresses[0], addresses.first(1));
  if (stacks_.size() == kMaxSites) return kNoSite;
  stacks_.emplace_back(addresses.begin(), addresses.end());
  return by_hash_[hash] = stacks_.size() - 1;
}

Site Sites::of_host_frame(const StackFrame* frame) {
  thread_local const void* const top = top_of_host_stack();
  return of_frame(frame, top);
}

Site Sites::here() {
  constexpr int kHostDepth = 48;  // The runtime's own frames and Thrust's come before the user's.
  std::array<void*, kHostDepth> frames;
  const int depth = backtrace(frames.data(), kHostDepth);
  std::array<std::uintptr_t, kHostDepth> addresses;
  std::uint64_t hash = 1;
  for (int i = 0; i < depth; ++i) {
    addresses[i] = reinterpret_cast<std::uintptr_t>(frames[i]);
    hash = hash * 0x9E3779B97F4A7C15 + addresses[i];
  }
  return intern(hash, std::span(addresses).first(depth));
}

Site Sites::add(std::vector<SourceLine> lines, Site preferred) {
  if (stacks_.size() == kMaxSites) return kNoSite;
  const Site site = stacks_.size();
  stacks_.push_back(std::vector(stacks_[preferred]));
  own_lines_[site] = std::move(lines);
  return site;
}

const std::vector<SourceLine>& Sites::lines(Site site) {
  const auto [entry, is_new] = lines_.try_emplace(site);
  if (!is_new) return entry->second;
  const OutsideKernel outside;
  const Image* const emulator = image_of(reinterpret_cast<std::uintptr_t>(&add_line));
  Unwinding unwinding{entry->second};
  for (const std::uintptr_t address : stacks_[site]) {
    const Image* const image = image_of(address);
    if (image == nullptr || image == emulator || image->path().ends_with("/libc.so.6")) continue;
    // A return address may belong to the next line already.
    backtrace_pcinfo(debug_information_of(image), address - 1, add_line, ignore_error, &unwinding);
  }
  if (auto own = own_lines_.extract(site); own && entry->second.empty())
    entry->second = std::move(own.mapped());
  return entry->second;
}

std::string Sites::function_at(const void* address) {
  std::string name = "unnamed";
  const auto take = [](void* data, std::uintptr_t /*address*/, const char* symbol,
                       std::uintptr_t /*start*/, std::uintptr_t /*bytes*/) {
    if (symbol != nullptr) *static_cast<std::string*>(data) = instance_name(symbol);
  };
  backtrace_syminfo(debug_information_of(Image::containing(address)),
                    reinterpret_cast<std::uintptr_t>(address), take, ignore_error, &name);
  return name;
}

bool Sites::is_on_later_line(Site a, Site b) {
  const std::vector<SourceLine>&of_a = lines(a), &of_b = lines(b);
  const auto [one, other] = std::mismatch(of_a.rbegin(), of_a.rend(), of_b.rbegin(), of_b.rend());
  return one != of_a.rend() && other != of_b.rend() && one->file == other->file &&
         one->line > other->line;
}

bool Sites::comes_before(Site a, Site b) const {
  return std::lexicographical_compare(stacks_[a].rbegin(), stacks_[a].rend(), stacks_[b].rbegin(),
                                      stacks_[b].rend());
}

}  // namespace driftlock::emulator
