#include "src/io/table_file.hpp"

#include <driftlock/base/errors.hpp>
#include <driftlock/base/files/output_file.hpp>
#include <driftlock/io/frame_file.hpp>
#include "src/base/files/file_names.hpp"
#include "src/io/csv/csv_tables.hpp"
#include "src/io/hdf5/growing_table.hpp"

#include <iostream>

namespace driftlock::io {

struct TableFile::State {
  std::string name;
  std::optional<OutputFile> file;
  std::optional<hdf5::Handle> hdf5;
  std::optional<GrowingTable> table;
  bool has_header = false;
};

void refuse_losing_data_to(const std::string& table, const std::filesystem::path& path) {
  std::error_code ignored;
  bool is_frame = false;
  try {
    is_frame =
        std::filesystem::is_regular_file(path, ignored) && is_hdf5(path) && is_timeframe_file(path);
  } catch (const InputError&) {
    return;  // Nothing can be read from it any more.
  }
  if (table != "digits" || is_frame) refuse_losing_digits(path);
  if (is_frame) {
    throw InputError(path.string() +
                     " is a timeframe file, which a table would replace; choose another name, or "
                     "delete it first");
  }
}

TableFile::TableFile(const std::filesystem::path& path, const std::string& settings)
    : state_(std::make_unique<State>()) {
  state_->name = path.string();
  const bool is_hdf5 = is_named_as(Format::kHdf5, path);
  if (!is_hdf5) require_name_for(Format::kCsv, path);
  if (path != "-") state_->file.emplace(path);
  if (!is_hdf5) return;
  in_context(state_->name, [&] {
    const hid_t file = state_->hdf5.emplace(hdf5::create_file(state_->file->working_path()));
    hdf5::write_text(file, "format", "driftlock-table");
    hdf5::write_text(file, "format_version", "1");
    hdf5::write_text(file, "settings", settings);
  });
}

TableFile::~TableFile() = default;

void TableFile::append(const Table& piece) {
  State& s = *state_;
  if (!s.hdf5) {
    return write_csv(piece, s.file ? s.file->stream() : std::cout,
                     !std::exchange(s.has_header, true));
  }
  if (!s.table) refuse_losing_data_to(piece.name, s.name);
  in_context(s.name, [&] {
    if (!s.table) s.table.emplace(*s.hdf5, piece.name);
    s.table->append(piece);
  });
}

void TableFile::commit() {
  State& s = *state_;
  in_context(s.name, [&] {
    if (s.table) s.table->finish();
    s.table.reset();
    if (s.hdf5) s.hdf5->close("cannot finish the file");
  });
  if (s.file) s.file->commit();
  if (!std::cout.flush()) throw InputError("cannot write to standard output");
}

}  // namespace driftlock::io
