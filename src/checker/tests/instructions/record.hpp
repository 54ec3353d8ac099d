#pragma once

// The file of --write and --compare. Its first line names the format and its version, and the
// second the device. Each form then has a line with its name, a line with a hash of its cases and
// the number of its results, and those results as little-endian 64-bit words. The last line is
// "end".

#include "src/checker/tests/instructions/launch.hpp"

#include <map>
#include <span>
#include <string>
#include <vector>

namespace driftlock::instructions {

struct Record {
  struct Entry {
    Bits cases_hash = 0;
    std::vector<Bits> results;
  };
  std::string device;
  std::map<std::string, Entry> forms;
};

Bits hash_of(std::span<const Operands> cases);

/// Both throw std::runtime_error.
void write_record(const Record& record, const std::string& path);
Record read_record(const std::string& path);

}  // namespace driftlock::instructions
