#include <driftlock/harness/check/outputs.hpp>

#include <driftlock/core/text.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <utility>

namespace driftlock::harness {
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

/// Padding is short. At the end of an array, it has come in the earlier elements too.
bool is_padding(const Run& run, const std::vector<Run>& all, std::size_t output_bytes) {
  constexpr std::size_t kWidestAlignment = 16, kLargestLoneStruct = 64;
  if (run.bytes >= kWidestAlignment) return false;
  return run.start + run.bytes < output_bytes || output_bytes <= kLargestLoneStruct ||
         std::ranges::count(all, run.bytes, &Run::bytes) > 1;
}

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
        if (a.at({i, word}) != b.at({i, word})) places.push_back({i, word});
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

Finding finding_of(const Dispute& dispute, const ProgramOutcome& a, const ProgramOutcome& b) {
  const std::size_t line = dispute.places.front().line;
  const auto side = [&](const ProgramOutcome& outcome, const std::string& content) {
    const std::string_view piece = Pieces(content, dispute.is_binary).line(line);
    const std::vector<unsigned char> bytes(piece.begin(), piece.end());
    return HazardSide{dispute.is_binary ? fmt::format("bytes {:02x} written", fmt::join(bytes, " "))
                                        : quoted_excerpt(piece) + " printed",
                      schedule_name(outcome.call.request)};
  };
  Finding finding{
      {HazardKind::kScheduleDependentOutput,
       fmt::format("{} {} of {} depends on the {}", dispute.is_binary ? "byte" : "line",
                   dispute.is_binary ? line * Pieces::kWordBytes : line + 1, dispute.name,
                   a.call.request.seed == b.call.request.seed ? "warp width" : "schedule"),
       {side(a, dispute.contents[0]), side(b, dispute.contents[1])}}};
  if (const auto stack = blamed_stack(a, b); !stack.empty()) finding.origin = stack.front();
  return finding;
}

}  // namespace

std::optional<Finding> compare_outputs(const ProgramOutcome& a, const ProgramOutcome& b) {
  std::map<std::size_t, Dispute> disputes;
  for (std::size_t i = 0; i < std::max(a.outputs.size(), b.outputs.size()); ++i) {
    const Output &of_a = output_at(a, i), &of_b = output_at(b, i);
    if (of_a.content == of_b.content) continue;
    Dispute dispute{std::max(of_a.name, of_b.name), {of_a.content, of_b.content}};
    dispute.padding = poisoned_runs(of_a.content, poison_of_seed(a.call.request.seed), of_b.content,
                                    poison_of_seed(b.call.request.seed));
    for (const Run& run : dispute.padding) {
      if (is_padding(run, dispute.padding, of_a.content.size())) continue;
      return Finding{{HazardKind::kUninitialisedRead,
                      fmt::format("{} bytes that nothing wrote end up in {}, from its byte {}",
                                  run.bytes, dispute.name, run.start),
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

}  // namespace driftlock::harness
