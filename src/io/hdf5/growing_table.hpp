#pragma once

#include "src/io/hdf5/hdf5.hpp"
#include "src/io/table.hpp"

#include <fmt/core.h>

#include <map>

namespace driftlock::io {

/// A group of an HDF5 file, for a table that comes in pieces.
class GrowingTable {
 public:
  GrowingTable(hid_t file, const std::string& name, hdf5::Deflater* deflater = nullptr)
      : group_(hdf5::create_group(file, name)), deflater_(deflater) {}

  void append(const Table& piece) {
    for (const Field& field : piece.fields)
      std::visit([&](auto&& values) { append(field.name, field.unit, values); }, field.values());
  }
  void finish() {
    for (auto& [name, column] : columns_) column.finish();
  }

 private:
  template <class T>
  void append(const std::string& name, const std::string& unit, const HostArray<T>& values) {
    columns_.try_emplace(name, group_, name, hdf5::native_type<T>(), unit, deflater_)
        .first->second.append(values.data(), values.size());
  }

  void append(const std::string& name, const std::string& unit, Lists& lists) {
    const bool is_first = !entries_.contains(name);
    std::size_t& before = entries_[name];
    if (before + lists.value.size() >= kNoIndex) {
      throw InputError(fmt::format("the {} exceed the limit of {}", name, kNoIndex - 1));
    }
    if (is_first) append(name + "_start", "", HostArray<std::uint32_t>{0});
    for (std::size_t i = 1; i < lists.start.size(); ++i)
      lists.start[i - 1] = lists.start[i] + before;
    lists.start.pop_back();
    append(name + "_start", "", lists.start);
    append(name, unit, lists.value);
    before += lists.value.size();
  }

  hdf5::Handle group_;
  hdf5::Deflater* deflater_;
  std::map<std::string, hdf5::GrowingColumn> columns_;
  std::map<std::string, std::size_t> entries_;
};

}  // namespace driftlock::io
