#include <driftlock/reference/tracking/steps.hpp>

#include <algorithm>

namespace driftlock::reference {
namespace {

/// The neighbour that a track's end points into: +1, -1, or 0 for none.
int leaves_towards(const SectorHits& hits, std::uint32_t row, ClusterId hit, Heading heading,
                   const ExtendSettings& settings) {
  const bool inward = heading == Heading::kInward;
  const auto rows_left = static_cast<int>(inward ? row : kRows - 1 - row);
  if (rows_left < settings.min_rows || rows_left >= settings.row_range) return 0;
  const float y = hits.point(row, hit).y;
  if (std::fabs(y) <= settings.edge[inward ? 0 : 1] * row_geometry()[row].half_width_cm) return 0;
  return y > 0 ? 1 : -1;
}

/// Turns the track into the neighbour's frame, and moves it on from `row` until it lies inside.
/// Returns that row, or -1.
std::int32_t enter_neighbour(TrackState& t, int turn, std::uint32_t row, Heading heading,
                             float side, const TrackingModel& model) {
  if (!formulas::rotate_to_neighbour(t, static_cast<float>(turn), true)) return -1;
  for (std::uint32_t step = 0; step < kMaxEntrySteps; ++step) {
    row += static_cast<int>(heading);
    if (row >= kRows) return -1;
    const RowGeometry& geometry = row_geometry()[row];
    if (!formulas::transport_arc(t, geometry.x_cm, model.field, true)) return -1;
    if (std::fabs(t.y) <= geometry.half_width_cm) {
      formulas::loosen(t, geometry, side, model);
      return static_cast<std::int32_t>(row);
    }
  }
  return -1;
}

/// The ends that enter the target, by heading, and the order in which they become tracks.
struct Entrants {
  struct Ticket {
    bool inward;
    std::size_t index;
    std::uint32_t id;
  };
  std::vector<Candidate> inward, outward;
  std::vector<Ticket> tickets;
};

void add_entrants(const SectorHits& source, const TrackList& tracks, int turn,
                  const TrackingModel& model, Entrants& entrants) {
  for (const TrackList::Entry& parent : tracks.entries) {
    const ConstSpan<ClusterId> clusters = tracks.clusters[parent.track.id];
    for (const Heading heading : {Heading::kInward, Heading::kOutward}) {
      const bool inward = heading == Heading::kInward;
      const std::uint32_t row = inward ? parent.first_row : parent.last_row;
      const ClusterId hit = clusters[inward ? 0 : clusters.size() - 1];
      if (leaves_towards(source, row, hit, heading, model.extend) != turn) continue;
      std::vector<Candidate>& list = inward ? entrants.inward : entrants.outward;
      entrants.tickets.push_back(
          {inward, list.size(), source.sector << kTrackIdBits | parent.track.id});
      Candidate& c = list.emplace_back();
      c.state = parent.track.state;
      c.next_row = enter_neighbour(c.state, turn, row, heading, source.side, model);
    }
  }
}

}  // namespace

TrackList extrapolate_into(std::uint32_t target, ConstSpan<SectorHits> hits,
                           ConstSpan<TrackList> local, const TrackingModel& model,
                           const TrackingRoutines& routines) {
  Entrants entrants;
  const int first_turn = neighbour_sector(target, -1) < neighbour_sector(target, 1) ? 1 : -1;
  for (const int turn : {first_turn, -first_turn}) {
    const std::uint32_t source = neighbour_sector(target, -turn);
    add_entrants(hits[source], local[source], turn, model, entrants);
  }
  routines.follow(hits[target], model, Heading::kInward, entrants.inward);
  routines.follow(hits[target], model, Heading::kOutward, entrants.outward);

  TrackList tracks;
  for (const Entrants::Ticket& ticket : entrants.tickets) {
    Candidate& c = (ticket.inward ? entrants.inward : entrants.outward)[ticket.index];
    if (std::cmp_less(c.hits, model.extend.min_hits) || !formulas::is_sane(c.state)) continue;
    tracks.entries.push_back({{c.state, ticket.id, 1}, c.first_row, c.last_row});
    std::ignore = std::remove_if(c.row_hit.begin(), c.row_hit.end(),
                                 [](ClusterId hit) { return hit >= kDeadRow; });
    tracks.clusters.push_back(ConstSpan<ClusterId>(c.row_hit.data(), c.hits));
  }
  return tracks;
}

}  // namespace driftlock::reference
