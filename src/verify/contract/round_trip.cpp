// Compares the clusters that come back from a compressor with those that went in.

#include "src/verify/contract/contract.hpp"

#include <driftlock/core/compressed.hpp>
#include "src/base/text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <numeric>

namespace driftlock::verify {
namespace {

/// The values that a compressor may round.
using Roundable = std::array<int, 4>;
constexpr std::array kRoundableNames{"sigma_time_packed", "sigma_pad_packed", "qmax", "qtot"};

Roundable roundable_of(const Cluster& c) {
  return {c.sigma_time_packed, c.sigma_pad_packed, c.qmax, c.qtot};
}

Roundable errors_between(const Cluster& a, const Cluster& b) {
  Roundable errors = roundable_of(a);
  for (std::size_t f = 0; f < errors.size(); ++f)
    errors[f] = std::abs(errors[f] - roundable_of(b)[f]);
  return errors;
}

/// A cluster that went in, and what must come back of it.
struct Owed {
  Owed(const Cluster& cluster, ClusterId own_id, const CompressSettings& settings)
      : original(cluster), id(own_id) {
    for (std::size_t f = 0; f < allowed.size() && (settings.modes & kModeTruncation) != 0; ++f) {
      const int bits = f < 2 ? settings.width_bits : settings.charge_bits;
      const int length =
          static_cast<int>(std::bit_width(static_cast<unsigned>(roundable_of(cluster)[f])));
      if (bits > 0 && length > bits) allowed[f] = 1 << (length - bits - 1);
    }
  }

  /// The first value of `cluster` that is too far off, in words. It is empty if none is.
  [[nodiscard]] std::string fault_of(const Cluster& cluster) const {
    if (cluster.flags() != original.flags())
      return fmt::format("flags {} instead of {}", cluster.flags(), original.flags());
    const Roundable errors = errors_between(cluster, original);
    for (std::size_t f = 0; f < errors.size(); ++f) {
      if (errors[f] <= allowed[f]) continue;
      return fmt::format("{} {} instead of {}, which may be off by {}", kRoundableNames[f],
                         roundable_of(cluster)[f], roundable_of(original)[f], allowed[f]);
    }
    return {};
  }

  Cluster original;
  ClusterId id;
  Roundable allowed{};  ///< Half of the last bit that is kept, or else the reference's error.
  bool is_required = false;
  std::optional<std::size_t> partner;  ///< Among those that came back at its position.
};

/// The reference's cluster stands for the closest original that no other stands for.
void require_original_of(const Cluster& returned, std::vector<Owed>& owed) {
  const auto best = std::ranges::min_element(owed, {}, [&](const Owed& each) {
    const Roundable e = errors_between(returned, each.original);
    return std::tuple(each.is_required, returned.flags() != each.original.flags(),
                      e[0] + e[1] + e[2] + e[3]);
  });
  if (best == owed.end() || best->is_required) return;
  best->is_required = true;
  const Roundable errors = errors_between(returned, best->original);
  for (std::size_t f = 0; f < errors.size(); ++f)
    best->allowed[f] = std::max(best->allowed[f], errors[f]);
}

/// Finds an original for `returned[r]`, and moves earlier partners aside where that helps.
bool find_original(std::size_t r, ConstSpan<Cluster> returned, bool only_required,
                   std::vector<Owed>& owed, std::vector<bool>& was_tried) {
  for (std::size_t o = 0; o < owed.size(); ++o) {
    Owed& each = owed[o];
    if (was_tried[o] || (only_required && !each.is_required) || !each.fault_of(returned[r]).empty())
      continue;
    was_tried[o] = true;
    if (each.partner && !find_original(*each.partner, returned, only_required, owed, was_tried))
      continue;
    each.partner = r;
    return true;
  }
  return false;
}

/// Pairs the clusters of one position, the required ones first. Returns those that came back and
/// have no original.
std::vector<std::size_t> pair_with_originals(ConstSpan<Cluster> returned, std::vector<Owed>& owed) {
  std::vector<std::size_t> left(returned.size());
  std::iota(left.begin(), left.end(), 0);
  for (const bool only_required : {true, false}) {
    std::vector<std::size_t> still_left;
    for (const std::size_t r : left) {
      std::vector<bool> was_tried(owed.size());
      if (!find_original(r, returned, only_required, owed, was_tried)) still_left.push_back(r);
    }
    left = std::move(still_left);
  }
  return left;
}

/// Goes through a frame's clusters in order, and gives those of one position at a time.
class PositionWalk {
 public:
  using Position = std::tuple<std::uint32_t, std::uint32_t, std::uint16_t>;
  static constexpr Position kEnd{kGlobalRows, 0, 0};

  explicit PositionWalk(const Clusters& clusters) : clusters_(clusters) {}

  [[nodiscard]] ClusterId next_id() const { return next_; }
  Position next_position() {
    if (next_ == clusters_.size()) return kEnd;
    while (clusters_.row_start[row_ + 1] <= next_) ++row_;
    return {row_, clusters_.records[next_].time_packed(), clusters_.records[next_].pad_packed};
  }
  ConstSpan<Cluster> take(Position position) {
    while (next_position() < position) ++next_;
    const ClusterId first = next_;
    while (next_position() == position) ++next_;
    return ConstSpan<Cluster>(clusters_.records).slice(first, next_);
  }

 private:
  const Clusters& clusters_;
  ClusterId next_ = 0;
  std::uint32_t row_ = 0;
};

/// The first fault of one kind, and how many there are.
struct Tally {
  template <class Describe>
  void add(Describe describe) {
    if (count++ == 0) first = describe();
  }

  const char* way;
  std::size_t count = 0;
  std::string first;
};

}  // namespace

void check_round_trip(const Clusters& originals, const Clusters& reference, const Clusters& own,
                      const CompressSettings& settings) {
  Tally lost{"lost"}, changed{"changed"}, invented{"invented"};
  PositionWalk in(originals), wanted(reference), got(own);
  for (PositionWalk::Position at;
       (at = std::min(in.next_position(), got.next_position())) != PositionWalk::kEnd;) {
    std::vector<Owed> owed;
    for (ClusterId id = in.next_id(); const Cluster& cluster : in.take(at))
      owed.emplace_back(cluster, id++, settings);
    for (const Cluster& cluster : wanted.take(at)) require_original_of(cluster, owed);
    const ClusterId first_returned = got.next_id();
    const ConstSpan<Cluster> returned = got.take(at);
    std::vector<std::size_t> strays = pair_with_originals(returned, owed);
    for (const Owed& each : owed) {
      if (each.partner || (!each.is_required && strays.empty())) continue;
      const auto name = [&] {
        return fmt::format("cluster {} ({})", each.id, place_of_cluster(originals, each.id));
      };
      if (strays.empty()) {
        lost.add([&] { return name() + " does not come back"; });
        continue;
      }
      changed.add(
          [&] { return name() + " comes back with " + each.fault_of(returned[strays.back()]); });
      strays.pop_back();
    }
    for (const std::size_t r : strays) {
      invented.add([&] {
        return fmt::format("a cluster that did not go in comes back ({})",
                           place_of_cluster(own, first_returned + r));
      });
    }
  }
  std::string message;
  const char* way = nullptr;
  for (const Tally& tally : {lost, changed, invented}) {
    if (tally.count == 0) continue;
    message += fmt::format("{}{}; {} in all {} {}", way != nullptr ? "\n  " : "", tally.first,
                           grouped(tally.count), tally.count == 1 ? "is" : "are", tally.way);
    if (way == nullptr) way = tally.way;
  }
  if (way != nullptr) throw StageFault(way, message);
}

}  // namespace driftlock::verify
