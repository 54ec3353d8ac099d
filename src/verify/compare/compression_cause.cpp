#include "src/verify/compare/compression_cause.hpp"

#include <driftlock/base/errors.hpp>

#include <fmt/core.h>

#include <algorithm>

namespace driftlock::verify {
namespace {

struct Member {
  std::uint32_t global_row;
  /// With its position as it is stored: whole at a chain's start, and else as a residual.
  Cluster stored;

  bool operator==(const Member&) const = default;
};

struct Chain {
  std::uint32_t curvature = 0;
  std::vector<Member> members;

  bool operator==(const Chain&) const = default;
};

std::vector<Chain> chains_of(const CompressedClusters& compressed) {
  const CompressedReader c = compressed.columns();
  const bool is_relative = (compressed.header().modes & kModeDifferences) != 0;
  std::vector<Chain> chains(compressed.header().chains);
  for (std::uint32_t k = 0, i = 0, step = 0; k < chains.size(); ++k) {
    std::uint32_t row = c.chain_row[k], sector = c.chain_sector[k];
    chains[k] = {c.chain_curvature[k],
                 {{sector * kRows + row, c.attached.load(i++, c.chain_time[k], c.chain_pad[k])}}};
    for (; chains[k].members.size() < c.chain_length[k]; ++step) {
      row = ((is_relative ? row : 0) + c.row_step[step]) % kRows;
      sector = ((is_relative ? sector : 0) + c.sector_step[step]) % kSectors;
      chains[k].members.push_back({sector * kRows + row, c.attached.load(i++, c.time_residual[step],
                                                                         c.pad_residual[step])});
    }
  }
  return chains;
}

/// With their whole positions, in the stored order.
std::vector<Member> unattached_of(const CompressedClusters& compressed) {
  const CompressedReader c = compressed.columns();
  const bool is_relative = (compressed.header().modes & kModeDifferences) != 0;
  std::vector<Member> members;
  for (std::uint32_t row = 0, i = 0; row < kGlobalRows; ++row) {
    Cluster base{};
    for (std::uint32_t n = 0; n < c.row_count[row]; ++n, ++i) {
      const std::uint32_t time = (base.time_packed() + c.time_difference[i]) & kPackedTimeMask;
      members.push_back({row, c.unattached.load(i, time, base.pad_packed + c.pad_difference[i])});
      if (is_relative) base = members.back().stored;
    }
  }
  return members;
}

bool is_at(const Cluster& a, const Cluster& b) {
  return a.time_packed() == b.time_packed() && a.pad_packed == b.pad_packed;
}

class Storyteller {
 public:
  Storyteller(const Clusters& clusters, const MergedTracks& tracks)
      : clusters_(clusters), tracks_(tracks) {}

  /// Null stands for a side that has no further chain.
  [[nodiscard]] std::string of_chains(std::size_t number, const Chain* a, const Chain* b) const {
    const std::uint32_t track_a = track_of(a), track_b = track_of(b);
    if (a == nullptr || b == nullptr || track_a != track_b) {
      const bool is_in_a = b == nullptr || (a != nullptr && track_a < track_b);
      return fmt::format("Only {} has a chain {} that starts at {}.", side(is_in_a), number,
                         text_of((is_in_a ? a : b)->members[0]));
    }
    const std::size_t same = std::ranges::mismatch(a->members, b->members).in1 - a->members.begin();
    if (same == a->members.size() && same == b->members.size())
      return fmt::format("Chain {}, of track {}, has another curvature code.", number, track_a);
    const Chain& longer = same < a->members.size() ? *a : *b;
    const std::string cluster =
        same == 0 ? text_of(a->members[0]) : text_of_member(track_a, longer.members[same]);
    const bool crosses = same > 0 && longer.members[same].global_row / kRows !=
                                         longer.members[same - 1].global_row / kRows;
    return fmt::format(
        "Chain {}, of track {}, parts after {} clusters, at {}{}. It has {} clusters in {} and {} "
        "in {}.",
        number, track_a, same, cluster, crosses ? ", where it crosses into another sector" : "",
        a->members.size(), side(true), b->members.size(), side(false));
  }

  [[nodiscard]] std::string of_unattached(const std::vector<Member>& a,
                                          const std::vector<Member>& b) const {
    const auto [in_a, in_b] = std::ranges::mismatch(a, b);
    if (in_a == a.end() && in_b == b.end()) return {};
    const auto has = [](const std::vector<Member>& all, const Member& wanted) {
      return std::ranges::any_of(all, [&](const Member& each) {
        return each.global_row == wanted.global_row && is_at(each.stored, wanted.stored);
      });
    };
    const bool is_of_a = in_b == b.end() || (in_a != a.end() && has(a, *in_b));
    const Member& member = is_of_a ? *in_a : *in_b;
    if (!has(is_of_a ? b : a, member)) {
      return fmt::format("The chains agree, but only {} keeps {} among the unattached.",
                         side(is_of_a), text_of(member));
    }
    return fmt::format("The chains agree, but the unattached part at {}.", text_of(member));
  }

 private:
  static const char* side(bool is_a) { return is_a ? "{a}" : "{b}"; }

  [[nodiscard]] ClusterId id_of(const Member& member) const {
    if (member.global_row >= kGlobalRows) return kNoIndex;
    for (const Cluster& cluster : clusters_.row(member.global_row)) {
      if (is_at(cluster, member.stored)) return &cluster - clusters_.records.data();
    }
    return kNoIndex;
  }

  [[nodiscard]] std::uint32_t claim_on(ClusterId id) const {
    return id < tracks_.attachment.size() ? tracks_.attachment[id] : 0;
  }

  [[nodiscard]] std::uint32_t track_of(const Chain* chain) const {
    const std::uint32_t claim = chain != nullptr ? claim_on(id_of(chain->members[0])) : 0;
    return claiming_track(claim);
  }

  [[nodiscard]] std::string text_of(ClusterId id) const {
    const Cluster& cluster = clusters_.records[id];
    const std::uint32_t claim = claim_on(id);
    const std::string owner =
        claim == 0 ? "on no track"
        : claim == kTightSpiral
            ? "in a tight spiral"
            : fmt::format("on track {}{}{}", claim & kClaimTrackMask,
                          (claim & kClaimPrimaryLeg) == 0 ? ", a looper's later leg" : "",
                          (claim & kClaimSteep) != 0 ? ", at a steep end" : "");
    return fmt::format("cluster {} ({}, pad {:.2f}, time bin {:.2f}, {})", id,
                       describe_row(group_of(clusters_.row_start, id)), cluster.pad(),
                       cluster.time_bin(), owner);
  }

  [[nodiscard]] std::string text_of(const Member& member) const {
    if (const ClusterId id = id_of(member); id != kNoIndex) return text_of(id);
    return fmt::format("a cluster that the input lacks ({}, pad {:.2f}, time bin {:.2f})",
                       describe_row(member.global_row), member.stored.pad(),
                       member.stored.time_bin());
  }

  /// A track has at most one cluster in a row.
  [[nodiscard]] std::string text_of_member(std::uint32_t track, const Member& member) const {
    for (const ClusterId id :
         track < tracks_.size() ? tracks_.clusters[track] : ConstSpan<ClusterId>()) {
      if (group_of(clusters_.row_start, id) == member.global_row) return text_of(id);
    }
    return describe_row(member.global_row);
  }

  const Clusters& clusters_;
  const MergedTracks& tracks_;
};

}  // namespace

std::string compression_cause(const Frame& a, const Frame& b) {
  if (!a.clusters) return {};
  const Product<MergedTracks> tracks = a.tracks.value_or(MergedTracks{});
  const Storyteller teller(a.clusters->host(), tracks.host());
  const std::vector<Chain> of_a = chains_of(a.compressed->host());
  const std::vector<Chain> of_b = chains_of(b.compressed->host());
  const auto [in_a, in_b] = std::ranges::mismatch(of_a, of_b);
  if (in_a == of_a.end() && in_b == of_b.end())
    return teller.of_unattached(unattached_of(a.compressed->host()),
                                unattached_of(b.compressed->host()));
  return teller.of_chains(in_a - of_a.begin(), in_a != of_a.end() ? &*in_a : nullptr,
                          in_b != of_b.end() ? &*in_b : nullptr);
}

}  // namespace driftlock::verify
