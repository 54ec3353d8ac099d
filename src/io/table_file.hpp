#pragma once

#include "src/io/table.hpp"

#include <filesystem>

namespace driftlock::io {

/// Throws InputError if that table, written to `path`, would destroy a timeframe file or digits.
void refuse_losing_data_to(const std::string& table, const std::filesystem::path& path);

/// Writes one table that comes in pieces: as HDF5 if the name ends in .h5 or .hdf5, and else as
/// CSV, which
/// `-` sends to standard output. Failures throw InputError.
class TableFile {
 public:
  /// HDF5 records the `settings`, which are as `--set` takes them.
  TableFile(const std::filesystem::path& path, const std::string& settings);
  ~TableFile();
  TableFile(const TableFile&) = delete;
  TableFile& operator=(const TableFile&) = delete;

  void append(const Table& piece);
  void commit();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace driftlock::io
