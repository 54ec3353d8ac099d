#include <driftlock/harness/dump.hpp>

#include <driftlock/harness/comparison.hpp>
#include <driftlock/io/csv_tables.hpp>

#include <ostream>

namespace driftlock::harness {

void dump_stage(Stage stage, const Frame& frame, std::ostream& out) {
  for (const io::Table& table : tables_of(stage, frame)) {
    out << "# " << name_of(stage) << ": " << table.name << ", " << table.size << " records\n";
    io::write_csv(table, out);
  }
}

}  // namespace driftlock::harness
