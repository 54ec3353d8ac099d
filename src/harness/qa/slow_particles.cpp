#include <driftlock/harness/qa/slow_particles.hpp>

#include "src/harness/qa/crossing_matches.hpp"

namespace driftlock::harness {
namespace {

constexpr std::uint32_t kLooperTracks = 3;
constexpr float kSlowestPtGev = 0.02F;
constexpr float kRemovablePtGev = 0.05F;
constexpr float kWantedPtGev = 0.1F;

/// A share, which can also be plotted against the pT of its particles.
class ShareByPt {
 public:
  void count(const Particle& particle, bool is_part) {
    samples_.push_back({particle.pt_gev, is_part ? 1.0 : 0.0});
  }

  [[nodiscard]] Tally within(double low_gev = 0, double high_gev = INFINITY) const {
    Tally tally;
    for (const Sample& sample : samples_) {
      if (sample.position >= low_gev && sample.position < high_gev) tally.count(sample.value != 0);
    }
    return tally;
  }

  void plot(const char* name, const char* label, Plots* plots) const {
    if (plots == nullptr) return;
    plots->curves.push_back(
        make_rate(name, label, {pt_axis().label, 30, 0.002, 2, true}, samples_));
  }

 private:
  std::vector<Sample> samples_;
};

/// The tracks of one particle.
struct Legs {
  Tally primary_legs;
  std::uint32_t last_primary = kNoIndex;
  bool name_one_primary = true;

  void add(const MergedTrack& track) {
    if (primary_legs.whole > 0 && track.primary != last_primary) name_one_primary = false;
    last_primary = track.primary;
    primary_legs.count(track.leg == 0);
  }
  [[nodiscard]] bool are_joined() const { return primary_legs.part == 1 && name_one_primary; }
};

/// The particle that more than half of a track's clusters match, or kNoIndex. Short tracks count
/// too, since a join may begin or end at one.
std::uint32_t maker_of(ConstSpan<ClusterId> clusters, const Lists& particles) {
  const std::uint32_t owner = ownership_of(0, clusters, particles).particle;
  const std::size_t matching = std::ranges::count_if(
      clusters, [&](ClusterId id) { return std::ranges::count(particles[id], owner) > 0; });
  return 2 * matching > clusters.size() ? owner : kNoIndex;
}

/// What a cluster is worth is that of the most valuable crossing that it matches.
enum class Worth : std::uint8_t { kUnmatched, kRemovable, kUndecided, kWanted };

Worth worth_of(const Particle& particle, bool is_later_leg) {
  const float pt_gev = particle.in_gas().pt_gev;
  if (is_later_leg || pt_gev < kRemovablePtGev) return Worth::kRemovable;
  return pt_gev > kWantedPtGev ? Worth::kWanted : Worth::kUndecided;
}

std::vector<Worth> worths_of(const Clusters& clusters, const Truth& truth,
                             const Detector& detector) {
  const std::vector<bool> is_later_leg = later_leg_crossings(truth);
  std::vector<Worth> worths(clusters.size(), Worth::kUnmatched);
  const Lists rows = crossings_by_row(truth);
  for (const std::uint32_t index : rows.value) {
    const Crossing& crossing = truth.crossings[index];
    const Worth worth = worth_of(truth.particles[crossing.particle], is_later_leg[index]);
    visit_matches(crossing, clusters, detector, [&](const Cluster& cluster) {
      Worth& best = worths[&cluster - clusters.records.data()];
      best = std::max(best, worth);
    });
  }
  return worths;
}

Curve rate_by_row(const char* name, const char* label, const std::vector<Tally>& rows) {
  const auto count = static_cast<std::uint32_t>(rows.size());
  Curve curve{name, label, {"row", count, -0.5, count - 0.5}};
  for (std::uint32_t row = 0; row < count; ++row) {
    const auto [part, whole] = rows[row];
    if (whole > 0) curve.points.push_back({row, whole, binomial_estimate(part, whole)});
  }
  return curve;
}

}  // namespace

std::vector<bool> later_leg_crossings(const Truth& truth) {
  std::vector<bool> is_later(truth.crossings.size());
  struct Flight {
    int row = -1, heading = 0;
    bool has_turned = false;
  };
  std::vector<Flight> flights(truth.particles.size());
  for (std::size_t i = 0; i < is_later.size(); ++i) {
    const Crossing& crossing = truth.crossings[i];
    Flight& flight = flights[crossing.particle];
    if (flight.row >= 0) {
      const int step = crossing.row - flight.row;
      flight.has_turned = flight.has_turned || step == 0 || step * flight.heading < 0;
      flight.heading = step;
    }
    flight.row = crossing.row;
    is_later[i] = flight.has_turned;
  }
  return is_later;
}

SlowParticleQuality score_slow_particles(const TrackQuality& quality, const Truth& truth,
                                         Plots* plots) {
  std::vector<bool> is_found(truth.particles.size()), turns(truth.particles.size());
  for (const Ownership& track : quality.owners) {
    if (track.good) is_found[track.particle] = true;
  }
  const std::vector<bool> is_later_leg = later_leg_crossings(truth);
  for (std::size_t i = 0; i < is_later_leg.size(); ++i) {
    if (is_later_leg[i]) turns[truth.crossings[i].particle] = true;
  }
  ShareByPt loopers, secondaries;
  for (std::size_t id = 0; id < truth.particles.size(); ++id) {
    const Particle& particle = truth.particles[id];
    if (particle.rows_crossed < quality.cuts.slow_particle_crossings) continue;
    if (turns[id]) loopers.count(particle, is_found[id]);
    if (particle.primary == 0) secondaries.count(particle, is_found[id]);
  }
  loopers.plot("loopers/efficiency/pt", "share found", plots);
  secondaries.plot("secondaries/efficiency/pt", "share found", plots);
  return {loopers.within(), secondaries.within(0, kSlowestPtGev),
          secondaries.within(kSlowestPtGev, kRemovablePtGev)};
}

LegQuality score_legs(const MergedTracks& tracks, const Truth& truth, const ClusterTruth& matches,
                      Plots* plots) {
  LegQuality quality;
  std::vector<std::uint32_t> maker(tracks.size());
  std::vector<Legs> legs(truth.particles.size());
  for (std::uint32_t i = 0; i < tracks.size(); ++i) {
    maker[i] = maker_of(tracks.clusters[i], matches.particles);
    if (maker[i] != kNoIndex) legs[maker[i]].add(tracks.records[i]);
  }
  for (std::uint32_t i = 0; i < tracks.size(); ++i) {
    const MergedTrack& track = tracks.records[i];
    if (track.leg == 0) continue;
    quality.wrong_joins.count(maker[i] == kNoIndex || maker[i] != maker[track.primary]);
  }
  ShareByPt joined;
  std::vector<double> counts;
  for (std::size_t id = 0; id < legs.size(); ++id) {
    if (legs[id].primary_legs.whole < kLooperTracks) continue;
    joined.count(truth.particles[id], legs[id].primary_legs.part == 1);
    quality.whole.count(legs[id].are_joined());
    counts.push_back(static_cast<double>(legs[id].primary_legs.part));
  }
  quality.joined = joined.within();
  joined.plot("loopers/joined/pt", "share with one primary leg", plots);
  if (plots != nullptr) {
    plots->histograms.push_back(make_histogram(
        "loopers/primary_legs", {"primary legs of a particle", 21, -0.5, 20.5}, counts));
  }
  return quality;
}

RejectionQuality score_rejection(const Clusters& clusters, ConstSpan<ClusterId> kept,
                                 const Truth& truth, Plots* plots, const Detector& detector) {
  std::vector<bool> is_dropped(clusters.size(), true);
  for (const ClusterId id : kept) is_dropped[id] = false;
  const std::vector<Worth> worths = worths_of(clusters, truth, detector);
  RejectionQuality quality;
  std::vector<Tally> removable(detector.rows), wanted(detector.rows);
  for (std::uint32_t row = 0; row < kGlobalRows; ++row) {
    for (ClusterId id = clusters.row_start[row]; id < clusters.row_start[row + 1]; ++id) {
      quality.all.count(is_dropped[id]);
      const bool is_wanted = worths[id] == Worth::kWanted;
      if (!is_wanted && worths[id] != Worth::kRemovable) continue;
      (is_wanted ? quality.wanted : quality.removable).count(is_dropped[id]);
      (is_wanted ? wanted : removable).at(row % kRows).count(is_dropped[id]);
    }
  }
  if (plots != nullptr) {
    plots->curves.push_back(rate_by_row("dropped/removable/row", "share dropped", removable));
    plots->curves.push_back(rate_by_row("dropped/wanted/row", "share dropped", wanted));
  }
  return quality;
}

}  // namespace driftlock::harness
