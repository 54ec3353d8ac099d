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

TableFile::TableFile(const std::filesystem::path& path, const std::string& settings)
    : state_(std::make_unique<State>()) {
  state_->name = path.string();
  const bool is_hdf5 = is_named_as(Format::kHdf5, path);
  if (!is_hdf5) require_name_for(Format::kCsv, path);
  if (path != "-") state_->file.emplace(path);
  if (!is_hdf5) return;
  refuse_losing_digits(path);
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
