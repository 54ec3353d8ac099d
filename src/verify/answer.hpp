#pragma once

// What a back end or a program has made of a stage's input, in one form for both.

#include <driftlock/base/errors.hpp>
#include "src/verify/compare/comparison.hpp"

#include <algorithm>
#include <set>

namespace driftlock::verify {

struct Answer {
  /// The input, with the results put in.
  Frame frame;
  /// Those whose results the frame holds, in the order of the chain.
  std::vector<Stage> stages;
  /// The columns that a program has not written, such as "clusters/flags". They hold zeros.
  std::set<std::string> lacking;
  /// Whether the order of its tracks means nothing, as for any program.
  bool is_in_any_order = false;
  /// Those of a codec with a format of its own. `frame.decompressed` is what came back from them.
  std::optional<std::vector<std::byte>> own_bytes;

  /// If only some substages of its stages are its own, those.
  std::vector<Stage> own_substages;

  [[nodiscard]] bool has(Stage stage) const { return std::ranges::count(stages, stage) > 0; }
};

/// A stage that gave no result, or one that cannot be right whatever the reference gives.
class StageFault : public DeviceFault {
 public:
  /// `way` is a few words that stay the same when the input is made smaller.
  StageFault(std::string way, const std::string& message)
      : DeviceFault(message), way_(std::move(way)) {}

  [[nodiscard]] const std::string& way() const { return way_; }

 private:
  std::string way_;
};

/// Runs the stages on the back end, one on the result of the other, and waits for the last.
Answer answer_of(Backend& backend, const std::vector<Stage>& stages, Frame input);

/// The answer of a single substage becomes that of its whole stage, with a trace: the reference
/// does the remaining substages. Any other answer stays as it is. Throws InputError for a result
/// that the next substage cannot work on.
Answer of_whole_stage(Answer answer, const BackendFactory& make_reference);

/// Whether `expected` shows that there was nothing for any of the answer's own substages to make.
bool has_idle_substages(const Answer& answer, Frame expected);

/// The stages whose results both have.
std::vector<Stage> common_stages(const Answer& a, const Answer& b);

/// Compares those results in the columns that both have. It gives the first stage that differs, or
/// else the last with the tables of all. Throws InputError if B is malformed.
Comparison compare_answers(const Answer& a, const Answer& b, const Tolerance& tolerance);

}  // namespace driftlock::verify
