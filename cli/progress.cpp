#include <driftlock/cli/progress.hpp>

#include <fmt/core.h>
#include <unistd.h>

#include <iostream>

namespace driftlock::cli {
namespace {

constexpr std::size_t kBarWidth = 30;
constexpr const char* kEraseLine = "\r\x1B[K";

bool is_drawn = false;

}  // namespace

void show_progress(const Options& options, const std::string& label, std::size_t done,
                   std::size_t total) {
  if (options.quiet || isatty(STDERR_FILENO) == 0) return;
  std::cerr << fmt::format("{}[{:<{}}] {:3} % {}", kEraseLine,
                           std::string(kBarWidth * done / total, '#'), kBarWidth,
                           100 * done / total, label);
  is_drawn = true;
}

Progress progress_bar(const Options& options, const std::string& label) {
  show_progress(options, label, 0, 1);
  return [&options, label](std::size_t done, std::size_t total) {
    show_progress(options, label, done, total);
  };
}

void erase_progress() {
  if (std::exchange(is_drawn, false)) std::cerr << kEraseLine;
}

}  // namespace driftlock::cli
