#pragma once

#include "src/testing/program.hpp"

namespace driftlock::test {

/// Has a frame of a few tracks, `frame.h5`, and the script `./stage STEPS TABLE FILTER INPUT
/// OUTPUT`. That runs `reco`, and writes one of its tables as CSV through a filter.
class OutsideProgram : public Program {
 protected:
  void SetUp() override {
    folder_.write("stage", R"(set -e
        driftlock reco "$4" -o "$5.h5" --steps "$1" --quiet
        driftlock export "$5.h5" --table "$2" -o - >"$5.all"
        { head -1 "$5.all"; sed 1d "$5.all" | sh -c "$3"; } >"$5")");
    succeed("chmod +x stage; driftlock simulate --tracks 12 --seed 5 -o frame.h5");
  }

  /// The command that verifies `program` on the frame.
  static std::string verify(const std::string& stage, const std::string& program,
                            const std::string& more = "--shrink 0") {
    std::string quoted;
    for (const char c : program) quoted += c == '\'' ? std::string("'\\''") : std::string(1, c);
    return "driftlock verify frame.h5 --stage " + stage + " --program '" + quoted + "' " + more;
  }

  static std::string filtered(const std::string& steps, const std::string& table,
                              const std::string& filter) {
    return "./stage " + steps + ' ' + table + " '" + filter + "' {input.h5} {output.csv}";
  }

  /// A filter that changes the fields of each record.
  static std::string awk(const std::string& action) {
    std::string escaped;
    for (const char c : action)
      escaped += c == '$' || c == '"' ? std::string{'\\', c} : std::string{c};
    return "awk -F, -v OFS=, \"" + escaped + '"';
  }
};

}  // namespace driftlock::test
