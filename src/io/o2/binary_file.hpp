#pragma once

#include <driftlock/base/memory.hpp>

#include <filesystem>
#include <ostream>

namespace driftlock::io::o2 {

/// A regular file that any thread may read at any offset. Failures throw InputError, without the
/// file's name.
class BinaryFile {
 public:
  explicit BinaryFile(const std::filesystem::path& path);
  ~BinaryFile();
  BinaryFile(const BinaryFile&) = delete;
  BinaryFile& operator=(const BinaryFile&) = delete;

  [[nodiscard]] std::uint64_t size() const { return size_; }
  /// Throws unless the file has `count` records of `record_bytes` each from `offset` on.
  void require(std::uint64_t offset, std::uint64_t count, std::uint64_t record_bytes) const;

  template <class T>
  [[nodiscard]] T value_at(std::uint64_t offset) const {
    T value;
    require(offset, 1, sizeof value);
    read(offset, &value, sizeof value);
    return value;
  }
  template <class T>
  [[nodiscard]] HostArray<T> array_at(std::uint64_t offset, std::uint64_t count) const {
    require(offset, count, sizeof(T));
    HostArray<T> values(count);
    read(offset, values.data(), count * sizeof(T));
    return values;
  }
  [[nodiscard]] std::uint64_t hash() const;

 private:
  void read(std::uint64_t offset, void* place, std::size_t bytes) const;

  int descriptor_ = -1;
  std::uint64_t size_ = 0;
};

template <class T>
void put_array(std::ostream& out, const T* values, std::size_t count) {
  out.write(reinterpret_cast<const char*>(values), static_cast<std::streamsize>(count * sizeof(T)));
}

template <class T>
void put_value(std::ostream& out, const T& value) {
  put_array(out, &value, 1);
}

}  // namespace driftlock::io::o2
