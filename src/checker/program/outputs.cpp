#include "src/checker/program/outputs.hpp"

#include "src/base/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <map>
#include <regex>
#include <utility>

namespace driftlock::checker {
namespace {

constexpr int kRepeats = 3;
constexpr std::size_t kMostDifferences = 100000;

struct Run {
  std::size_t start, bytes;
};

/// Where each side has its own schedule's poison, which is memory that nothing wrote.
std::vector<Run> poisoned_runs(std::string_view a, int poison_a, std::string_view b, int poison_b) {
  std::vector<Run> runs;
  for (std::size_t i = 0; poison_a != poison_b && i < std::min(a.size(), b.size()); ++i) {
    if (a[i] != static_cast<char>(poison_a) || b[i] != static_cast<char>(poison_b)) continue;
    if (runs.empty() || runs.back().start + runs.back().bytes != i) runs.push_back({i, 0});
    ++runs.back().bytes;
  }
  return runs;
}

/// Nothing tells a file's types, so padding is known by where it lies. It fills up to a power of
/// two that is larger than itself, and in an array it comes back with each element.
class Padding {
 public:
  Padding(const std::vector<Run>& runs, std::size_t output_bytes)
      : runs_(runs), output_bytes_(output_bytes) {}

  bool explains(std::size_t i) {
    constexpr std::size_t kWidestAlignment = 256, kLargestLoneStruct = 128, kMostHoles = 16;
    const Run& run = runs_[i];
    if (run.start == 0 || run.bytes >= kWidestAlignment) return false;
    if (recurs(run, period_)) return run.bytes * 2 != period_;
    const std::size_t first = i - std::min(i, kMostHoles);
    for (std::size_t j = first; j < std::min(runs_.size(), i + kMostHoles); ++j) {
      const std::size_t period =
          std::max(run.start, runs_[j].start) - std::min(run.start, runs_[j].start);
      if (!recurs(run, period)) continue;
      // Half of each element is rather a kernel that skips every other one.
      if (has(run.start + 2 * run.bytes, run.bytes) || has(run.start - 2 * run.bytes, run.bytes))
        return false;
      period_ = period;
      return true;
    }
    if (output_bytes_ <= kLargestLoneStruct) return true;
    return run.bytes < sizeof(double) && run.start + run.bytes < output_bytes_;  // In a header.
  }

 private:
  [[nodiscard]] bool has(std::size_t start, std::size_t bytes) const {
    const auto found = std::ranges::lower_bound(runs_, start, {}, &Run::start);
    return found != runs_.end() && found->start == start && found->bytes == bytes;
  }
  /// Whether it is one of three in a row.
  [[nodiscard]] bool recurs(const Run& run, std::size_t period) const {
    constexpr std::size_t kLargestStruct = 1024;
    if (period == 0 || period > kLargestStruct || period % std::bit_ceil(run.bytes + 1) != 0)
      return false;
    const auto at = [&](int steps) { return has(run.start + steps * period, run.bytes); };
    return (at(-1) && (at(-2) || at(1))) || (at(1) && at(2));
  }

  const std::vector<Run>& runs_;
  std::size_t output_bytes_, period_ = 0;
};

/// An output cut into the pieces that are compared: a text's words by line, or else four bytes.
class Pieces {
 public:
  struct Place {
    std::size_t line, word;
  };

  Pieces(std::string_view content, bool is_binary) : content_(content), is_binary_(is_binary) {
    if (!is_binary) lines_ = split(content, '\n');
  }

  [[nodiscard]] std::size_t lines() const {
    return is_binary_ ? (content_.size() + kWordBytes - 1) / kWordBytes : lines_.size();
  }
  [[nodiscard]] std::string_view line(std::size_t i) const {
    if (i >= lines()) return "(nothing)";
    return is_binary_ ? content_.substr(kWordBytes * i, kWordBytes) : lines_[i];
  }
  const std::vector<std::string_view>& words(std::size_t i) {
    if (std::exchange(cut_line_, i) == i) return words_;
    words_.clear();
    if (is_binary_) return words_ = {line(i)};
    // Spaces are no words, since a time's width may change those before it.
    for (std::string_view rest = line(i); !rest.empty();
         rest = trim(rest.substr(words_.back().size()))) {
      const std::size_t length = std::ranges::find_if_not(rest, is_in_word) - rest.begin();
      words_.push_back(rest.substr(0, std::max<std::size_t>(length, 1)));
    }
    return words_;
  }
  std::string_view at(Place place) {
    return place.word < words(place.line).size() ? words_[place.word] : std::string_view();
  }
  /// Whether it is a number with a unit of time or of speed. Such a number may have so few digits
  /// that it seems to stay the same for each schedule.
  bool is_timing(Place place) {
    static const std::regex timing(
        R"(^[0-9][0-9.e+-]* *(([mnu]|milli|micro)?s(ec(ond)?s?)?|[a-z]+ ?/ ?s(ec(ond)?)?|[kmgt]flops)\b)",
        std::regex::icase);
    const std::string_view word = at(place);
    if (word.empty()) return false;
    const std::string_view whole = line(place.line);
    return std::regex_search(std::string(whole.substr(word.data() - whole.data(), 48)), timing);
  }

  static constexpr std::size_t kWordBytes = 4;

 private:
  static bool is_in_word(char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '.' || c == '-' || c == '+';
  }

  std::string_view content_;
  bool is_binary_;
  std::vector<std::string_view> lines_, words_;
  std::size_t cut_line_ = SIZE_MAX;
};

/// One output of two runs, and the places in which they still seem to differ.
struct Dispute {
  std::string name;
  std::array<std::string, 2> contents;
  std::vector<Run> padding;
  bool is_binary = false;
  std::vector<Pieces::Place> places;

  void clear_padding(std::string& content) const {
    for (const Run& run : padding) {
      if (run.start + run.bytes <= content.size())
        content.replace(run.start, run.bytes, run.bytes, 0);
    }
  }

  void find_places() {
    for (std::string& content : contents) {
      clear_padding(content);
      is_binary |= content.find('\0') != std::string::npos;
    }
    Pieces a(contents[0], is_binary), b(contents[1], is_binary);
    for (std::size_t i = 0; i < std::max(a.lines(), b.lines()) && places.size() < kMostDifferences;
         ++i) {
      if (a.line(i) == b.line(i)) continue;
      for (std::size_t word = 0; word < std::max(a.words(i).size(), b.words(i).size()); ++word) {
        if (a.at({i, word}) != b.at({i, word}) &&
            (is_binary || !a.is_timing({i, word}) || !b.is_timing({i, word})))
          places.push_back({i, word});
      }
    }
  }

  void drop_unsteady_places(int side, std::string again) {
    clear_padding(again);
    Pieces first(contents[side], is_binary), second(again, is_binary);
    std::erase_if(places, [&](Pieces::Place place) { return first.at(place) != second.at(place); });
  }
};

const Output& output_at(const ProgramOutcome& outcome, std::size_t i) {
  static const Output none;
  return i < outcome.outputs.size() ? outcome.outputs[i] : none;
}

/// Of the first line whose downloads differ, or else of the last launch.
std::vector<SourceLine> blamed_stack(const ProgramOutcome& a, const ProgramOutcome& b) {
  if (a.fetches.empty()) return {};
  const auto first =
      std::ranges::mismatch(a.fetches, b.fetches, {}, &Fetch::hash, &Fetch::hash).in1;
  return first != a.fetches.end() ? first->stack : a.fetches.back().stack;
}

report::Finding finding_of(const Dispute& dispute, const ProgramOutcome& a,
                           const ProgramOutcome& b) {
  const std::size_t line = dispute.places.front().line;
  const auto side = [&](const ProgramOutcome& outcome, const std::string& content) {
    const std::string_view piece = Pieces(content, dispute.is_binary).line(line);
    const std::vector<unsigned char> bytes(piece.begin(), piece.end());
    return HazardSide{dispute.is_binary ? fmt::format("bytes {:02x} written", fmt::join(bytes, " "))
                                        : quoted_excerpt(piece) + " printed",
                      schedule_name(outcome.call)};
  };
  report::Finding finding{
      {HazardKind::kScheduleDependentOutput,
       fmt::format("{} {} of {} depends on the {}", dispute.is_binary ? "byte" : "line",
                   dispute.is_binary ? line * Pieces::kWordBytes : line + 1, dispute.name,
                   a.call.request.seed == b.call.request.seed ? "warp width" : "schedule"),
       {side(a, dispute.contents[0]), side(b, dispute.contents[1])}}};
  if (const auto stack = blamed_stack(a, b); !stack.empty()) finding.origin = stack.front();
  return finding;
}

/// Whether they have as many outputs, and as many lines in each.
bool have_one_shape(const ProgramOutcome& a, const ProgramOutcome& b) {
  const auto lines = [](const Output& output) { return std::ranges::count(output.content, '\n'); };
  return std::ranges::equal(a.outputs, b.outputs, {}, lines, lines);
}

/// A device's name and warp width are often logged there.
bool is_only_a_log(std::size_t output, const ProgramOutcome& a, const ProgramOutcome& b) {
  return output == 1 && a.call.request.warp_size != b.call.request.warp_size &&
         !a.fetches.empty() &&
         std::ranges::equal(a.fetches, b.fetches, {}, &Fetch::hash, &Fetch::hash);
}

std::optional<report::Finding> compare_as_run(const ProgramOutcome& a, const ProgramOutcome& b) {
  std::map<std::size_t, Dispute> disputes;
  for (std::size_t i = 0; i < std::max(a.outputs.size(), b.outputs.size()); ++i) {
    const Output &of_a = output_at(a, i), &of_b = output_at(b, i);
    if (of_a.content == of_b.content || is_only_a_log(i, a, b)) continue;
    Dispute dispute{std::max(of_a.name, of_b.name), {of_a.content, of_b.content}};
    dispute.padding = poisoned_runs(of_a.content, poison_of_seed(a.call.request.seed), of_b.content,
                                    poison_of_seed(b.call.request.seed));
    Padding padding(dispute.padding, of_a.content.size());
    for (const Run& run : dispute.padding) {
      if (padding.explains(&run - dispute.padding.data())) continue;
      return report::Finding{
          {HazardKind::kUninitialisedRead,
           fmt::format("{} bytes that nothing wrote end up in {}, from its byte {}", run.bytes,
                       dispute.name, run.start),
           {{"fetch", "the host", blamed_stack(a, b)}}}};
    }
    dispute.find_places();
    if (!dispute.places.empty()) disputes[i] = std::move(dispute);
  }
  for (int run = 0; run < 2 * kRepeats && !disputes.empty(); ++run) {
    const ProgramOutcome again = run_program(run % 2 == 0 ? a.call : b.call);
    for (auto& [i, dispute] : disputes)
      dispute.drop_unsteady_places(run % 2, output_at(again, i).content);
    std::erase_if(disputes, [](const auto& entry) { return entry.second.places.empty(); });
  }
  if (disputes.empty()) return std::nullopt;
  return finding_of(disputes.begin()->second, a, b);
}

}  // namespace

std::optional<report::Finding> compare_outputs(const ProgramOutcome& a, const ProgramOutcome& b) {
  // If the host has got the same from the device, whatever differs has another cause.
  if (a.call.request.warp_size == b.call.request.warp_size && !a.has_other_results &&
      !b.has_other_results &&
      std::ranges::equal(a.fetches, b.fetches, {}, &Fetch::hash, &Fetch::hash))
    return std::nullopt;
  // A program's first run may do more than the later ones, such as to make its input.
  return have_one_shape(a, b) ? compare_as_run(a, b) : compare_as_run(run_program(a.call), b);
}

}  // namespace driftlock::checker
