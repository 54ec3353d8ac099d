#pragma once

#include "src/checker/races/buffer.hpp"
#include "src/checker/races/sites.hpp"

#include <functional>
#include <memory>
#include <utility>

namespace driftlock::emulator {

/// A side of a hazard, before it is put in words.
struct Party {
  const char* action = nullptr;  ///< Null if there is no such side.
  Stamp stamp{};
};
using Parties = std::array<Party, 2>;

Party party_of(const Stamp& access);

struct Place {
  const Buffer* buffer = nullptr;
  std::int64_t offset = 0;
};

/// The hazards of a stretch of work: one for each kind and pair of source lines, with a count.
class Ledger {
 public:
  [[nodiscard]] std::vector<Hazard> hazards() const;

 private:
  friend class Findings;
  using Key = std::uint64_t;

  bool count_again(Key key, std::uint64_t times);
  void add(Key key, Hazard hazard);
  void supersede(std::size_t index, Hazard hazard);

  std::vector<Hazard> hazards_;
  std::unordered_map<Key, std::size_t> index_;
  std::vector<bool> polls_;  // By site.
};

/// Puts a device's hazards in words, and enters them in the current ledger.
class Findings {
 public:
  explicit Findings(bool unoptimised) : sites_(unoptimised) {}

  Sites& sites() { return sites_; }
  /// Lets reports say what went on from time `start`. `grid` and `block` are zero unless it is a
  /// launch.
  void note_operation(Time start, const char* what, std::uint64_t number, Extent grid,
                      Extent block);

  /// `message` is called only the first time.
  template <class Message>
  void report(HazardKind kind, const Parties& parties, Message message, Place place = {},
              Severity severity = Severity::kFault) {
    if (severity != Severity::kFault && !keeps_lesser_hazards) return;
    // Only a race has a reach, and only other hazards are less than faults.
    const Key key = key_of(kind, parties, static_cast<int>(severity));
    if (ledger->count_again(key, 1)) return;
    const OutsideKernel outside;
    Hazard hazard = describe(kind, parties, message(), place);
    hazard.severity = severity;
    add(key, std::move(hazard));
  }
  /// `reach` is that of Hazard.
  void report_race(const Parties& parties, int reach, const char* message, Place place);
  /// A hazard that ends its launch and, as on a GPU, all further work.
  void report_fatal(HazardKind kind, const Parties& parties, const std::string& message,
                    Place place = {});
  [[nodiscard]] bool has_fatal() const { return !fatal_.empty(); }
  [[nodiscard]] const std::string& fatal() const { return fatal_; }
  [[nodiscard]] HazardKind fatal_kind() const { return fatal_kind_; }

  /// A race that is none if `reader` turns out to be a loop that waits for the write.
  void report_unless_polling(Site reader, const Parties& parties, int reach, const char* message,
                             Place place);
  void note_polling(Site reader);
  /// Decides those at the end of a launch.
  void settle();

  std::shared_ptr<Ledger> ledger = std::make_shared<Ledger>();
  bool keeps_lesser_hazards = false;
  /// Called when there is a new hazard.
  std::function<void()> on_new;

 private:
  using Key = Ledger::Key;
  struct Operation {
    Time start;
    const char* what;
    std::uint64_t number;
    Extent grid, block;
  };
  struct Doubt {
    Site reader;
    Hazard hazard;
  };

  static Key key_of(HazardKind kind, const Parties& parties, int reach = 0) {
    const Key sort = static_cast<Key>(kind) + kHazardNames.size() * reach;
    return (sort * kMaxSites + parties[0].stamp.site) * kMaxSites + parties[1].stamp.site;
  }
  [[nodiscard]] bool is_polling(Site reader) const {
    return reader < ledger->polls_.size() && ledger->polls_[reader];
  }
  void add(Key key, Hazard hazard);
  Hazard describe(HazardKind kind, const Parties& parties, std::string message, Place place);
  [[nodiscard]] std::string agent_of(const Stamp& stamp) const;

  Sites sites_;
  std::vector<Operation> operations_;
  std::map<Key, Doubt> doubts_;
  std::string fatal_;
  HazardKind fatal_kind_{};
};

}  // namespace driftlock::emulator
