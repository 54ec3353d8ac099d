#include "src/checker/tests/instructions/record.hpp"

#include <bit>
#include <filesystem>
#include <fstream>
#include <stdexcept>

namespace driftlock::instructions {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr const char* kFormat = "driftlock-instructions 1";

}  // namespace

Bits hash_of(std::span<const Operands> cases) {
  Bits hash = 0;
  for (const Operands& each : cases)
    for (const Bits operand : each.bits)
      hash = (std::rotl(hash, 23) ^ operand) * 0x9e3779b97f4a7c15;
  return hash;
}

void write_record(const Record& record, const std::string& path) {
  std::ofstream file(path, std::ios::binary);
  file << kFormat << '\n' << record.device << '\n';
  for (const auto& [name, entry] : record.forms) {
    file << name << '\n' << entry.cases_hash << ' ' << entry.results.size() << '\n';
    file.write(reinterpret_cast<const char*>(entry.results.data()),
               entry.results.size() * sizeof(Bits));
  }
  file << "end\n";
  file.close();
  if (!file) throw std::runtime_error(path + ": it cannot be written");
}

Record read_record(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) throw std::runtime_error(path + ": it cannot be read");
  std::string line;
  std::getline(file, line);
  if (line != kFormat)
    throw std::runtime_error(path + ": it does not begin with '" + kFormat + "'");
  Record record;
  std::getline(file, record.device);
  const std::size_t most = std::filesystem::file_size(path) / sizeof(Bits);
  while (std::getline(file, line) && line != "end") {
    Record::Entry& entry = record.forms[line];
    std::size_t count = 0;
    if (!(file >> entry.cases_hash >> count) || file.get() != '\n' || count > most) break;
    entry.results.resize(count);
    file.read(reinterpret_cast<char*>(entry.results.data()), count * sizeof(Bits));
  }
  if (line != "end") throw std::runtime_error(path + ": it is cut short or damaged");
  return record;
}

}  // namespace driftlock::instructions
