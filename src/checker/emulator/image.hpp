#pragma once

#include <cstddef>
#include <cstdint>
#include <mutex>
#include <span>
#include <string>
#include <vector>

namespace driftlock::emulator {

struct Variable {
  std::string symbol;
  std::size_t offset;  ///< From the image's base, or in its thread-local storage.
  std::size_t bytes;
  /// Whether the compiler made it, to note that another has been initialised.
  bool is_guard;

  /// As the source spells it.
  [[nodiscard]] std::string name() const;
};

/// The variable that contains `offset`, or else the closest. `variables` are sorted, and not empty.
std::size_t nearest_variable(const std::vector<Variable>& variables, std::size_t offset);

/// A program or shared library in memory. It must stay loaded.
class Image {
 public:
  /// Null if `address` is in none.
  static const Image* containing(const void* address);

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] bool is_program() const { return path_ == kProgramPath; }
  [[nodiscard]] std::uintptr_t base() const { return base_; }
  [[nodiscard]] bool contains(const void* address) const;
  [[nodiscard]] bool is_constant(const void* address) const;
  /// The calling thread's copy.
  [[nodiscard]] std::span<std::byte> thread_local_storage() const;

  // From the file's symbol table, by offset. They throw std::runtime_error if it was stripped.
  [[nodiscard]] const std::vector<Variable>& variables() const;
  [[nodiscard]] const std::vector<Variable>& thread_local_variables() const;

 private:
  static constexpr const char* kProgramPath = "/proc/self/exe";

  struct Segment {
    std::uintptr_t begin, bytes;
    bool constant;
  };
  friend struct ImageSearch;

  void read_symbols() const;

  std::string path_;
  std::uintptr_t base_ = 0;
  std::vector<Segment> segments_;
  std::size_t tls_module_ = 0, tls_bytes_ = 0;
  mutable std::once_flag symbols_read_;
  mutable std::vector<Variable> variables_, thread_local_variables_;
};

}  // namespace driftlock::emulator
