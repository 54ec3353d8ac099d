// Steps 1 to 11 of docs/tracking.md by brute force: every search tries all hits of its row.

#include <driftlock/core/formulas/tracklet.hpp>
#include <driftlock/properties/oracles.hpp>

#include <algorithm>
#include <map>
#include <set>

namespace driftlock::oracle {
namespace {

namespace f = formulas;
using YZ = f::YZ<float>;

struct Hit {
  ClusterId id;
  int row;
  f::Point at;
};

struct Track {
  std::uint32_t sector;
  TrackState t;
  std::map<int, const Hit*> hits;  ///< By row.
  std::set<int> dead_rows;
  std::uint32_t weight = 0;
  std::uint32_t id = 0;
};

/// What a search starts with.
struct Walk {
  int row;
  int step;                 ///< +1 outward, and -1 inward.
  std::uint32_t count = 0;  ///< Of the hits that count so far.
  int misses = 0;
  std::map<int, const Hit*> seed_hits;
  bool reanchors = false;
};

class Tracker {
 public:
  /// Step 1, hits.
  Tracker(const Clusters& clusters, const Conditions& conditions)
      : clusters_(clusters),
        dead_(conditions.calibration.dead),
        detector_(conditions.detector()),
        m_(conditions.settings) {
    for (ClusterId id = 0; id < clusters.size(); ++id) {
      const std::uint32_t global_row = group_of(clusters.row_start, id);
      const auto row = static_cast<int>(global_row % kRows);
      const Cluster& c = clusters.records[id];
      hits_.push_back({id,
                       row,
                       {geometry(row).x_cm,
                        f::hit_y(c.pad(), geometry(row), detector_.side_sign(global_row / kRows)),
                        f::hit_z(c.time_bin(), m_.run, detector_)}});
    }
  }

  SectorTracks run() {
    TrackingTrace trace = link_all();
    std::vector<Track> tracklets;
    for (const Hit& hit : hits_) {
      if (!is_start_hit(hit.id, trace)) continue;
      const std::optional<Track> tracklet = construct(hit, trace.link_up);
      trace.tracklets.push_back({{}, hit.id, 0, 0});
      list_rows(tracklet.value_or(Track{}), trace);
      if (!tracklet) continue;
      trace.tracklets.back() = {f::unmirror(tracklet->t, detector_.side_sign(tracklet->sector)),
                                hit.id, static_cast<std::uint32_t>(tracklet->hits.size()),
                                tracklet->weight};
      tracklets.push_back(*tracklet);
    }
    const std::vector<Track> local = select(tracklets);
    const std::vector<Track> extrapolated = extrapolate(local);

    SectorTracks result{.trace = trace};
    for (std::uint32_t sector = 0; sector < kSectors; ++sector) {
      append(result, local, sector, 0);
      append(result, extrapolated, sector, 1);
      result.sector_start[sector + 1] = result.size();
    }
    return result;
  }

 private:
  // The page's numbers stand here a second time, so that a wrong constant in the back ends shows.
  static constexpr int kRowsPerLink = 2;
  static constexpr float kKinkLimitCm2 = 36;
  static constexpr std::uint32_t kHitsToAnchor = 8;
  static constexpr std::uint32_t kHitsToSettle = 10;
  static constexpr float kSigmasInSeed = 3.5F;
  static constexpr float kSigmasInSearch = 7;
  static constexpr float kSinPhiLimitInSeed = 0.999F;
  static constexpr float kSinPhiLimitInSearch = 0.99F;
  static constexpr int kRowsToEnter = 9;
  static constexpr std::uint32_t kIdsPerSector = 1U << 24;

  [[nodiscard]] const RowGeometry& geometry(int row) const { return detector_.row.at(row); }
  [[nodiscard]] int row_count() const { return static_cast<int>(detector_.rows); }
  [[nodiscard]] bool is_row(int row) const { return row >= 0 && row < row_count(); }

  /// Step 11, track list.
  void append(SectorTracks& result, const std::vector<Track>& tracks, std::uint32_t sector,
              std::uint32_t extrapolated) const {
    for (const Track& track : tracks) {
      if (track.sector != sector) continue;
      result.records.push_back(
          {f::unmirror(track.t, detector_.side_sign(sector)), track.id, extrapolated});
      std::vector<ClusterId> ids;
      ids.reserve(track.hits.size());
      for (const auto& [row, hit] : track.hits) ids.push_back(hit->id);
      result.clusters.push_back(ids);
    }
  }

  [[nodiscard]] std::uint32_t sector_of(const Hit& hit) const {
    return group_of(clusters_.row_start, hit.id) / kRows;
  }
  [[nodiscard]] ConstSpan<Hit> hits_in(std::uint32_t sector, int row) const {
    const std::uint32_t* start = &clusters_.row_start[sector * kRows + row];
    return ConstSpan<Hit>(hits_).slice(start[0], start[1]);
  }

  [[nodiscard]] bool in_link_window(const f::Point& hit, const f::Point& other) const {
    const auto within = [](float value, float centre, float reach) {
      return value >= centre - reach && value <= centre + reach;
    };
    const float scale = other.x / hit.x;
    return within(other.y, hit.y * scale, m_.link.window) &&
           (m_.link.slope == 0
                ? within(other.z, hit.z * scale, m_.link.window)
                : within(other.z, hit.z, m_.link.slope * std::fabs(other.x - hit.x)));
  }

  /// Step 2, links. Gives the least cost, and the upper and the lower partner.
  [[nodiscard]] std::tuple<float, ClusterId, ClusterId> best_pair(const Hit& hit) const {
    std::set<std::tuple<float, ClusterId, ClusterId>> pairs{{INFINITY, kNoIndex, kNoIndex}};
    if (hit.row < kRowsPerLink || hit.row >= row_count() - kRowsPerLink) return *pairs.begin();
    const f::Point& p = hit.at;
    for (const Hit& up : hits_in(sector_of(hit), hit.row + kRowsPerLink)) {
      for (const Hit& down : hits_in(sector_of(hit), hit.row - kRowsPerLink)) {
        if (!in_link_window(p, up.at) || !in_link_window(p, down.at)) continue;
        const float u = up.at.x - p.x;
        const float d = down.at.x - p.x;
        const float cost =
            f::kink(YZ{up.at.y - p.y, up.at.z - p.z}, YZ{down.at.y - p.y, down.at.z - p.z}, u, d);
        if (cost < kKinkLimitCm2 * (u * u + d * d)) pairs.emplace(cost, up.id, down.id);
      }
    }
    return *pairs.begin();
  }

  /// Step 3, cleaning.
  [[nodiscard]] TrackingTrace link_all() const {
    std::vector<std::tuple<float, ClusterId, ClusterId>> raw;
    raw.reserve(hits_.size());
    for (const Hit& hit : hits_) raw.push_back(best_pair(hit));
    TrackingTrace trace{
        HostArray<ClusterId>(raw.size(), kNoIndex), HostArray<ClusterId>(raw.size(), kNoIndex), {}};
    for (ClusterId id = 0; id < raw.size(); ++id) {
      const ClusterId up = std::get<1>(raw[id]);
      if (up == kNoIndex || std::get<2>(raw[up]) != id) continue;
      trace.link_up[id] = up;
      trace.link_down[up] = id;
    }
    return trace;
  }

  /// A rejected tracklet has neither hits nor dead rows.
  static void list_rows(const Track& tracklet, TrackingTrace& trace) {
    std::vector<std::uint32_t> ids, dead_rows;
    for (const auto& [row, hit] : tracklet.hits) ids.push_back(hit->id);
    for (const int row : tracklet.dead_rows) {
      if (row > tracklet.hits.begin()->first && row < tracklet.hits.rbegin()->first)
        dead_rows.push_back(row);
    }
    trace.tracklet_clusters.push_back(ids);
    trace.dead_rows.push_back(dead_rows);
  }

  /// Step 4, start hits.
  static bool is_start_hit(ClusterId id, const TrackingTrace& links) {
    const ClusterId up = links.link_up[id];
    return links.link_down[id] == kNoIndex && up != kNoIndex && links.link_up[up] != kNoIndex;
  }

  /// The hit of least cost in the track's window, if there is one.
  [[nodiscard]] const Hit* search(const Track& track, int row, const YZ& variance) const {
    if (!(std::fabs(track.t.y) < geometry(row).half_width_cm)) return nullptr;
    const YZ window = f::squared_window(track.t, variance, kSigmasInSearch, m_.follow);
    std::set<std::pair<float, ClusterId>> inside;
    for (const Hit& hit : hits_in(track.sector, row)) {
      const YZ r = f::residual_of(track.t, {hit.at.y, hit.at.z});
      if (r.y * r.y < window.y && r.z * r.z < window.z)
        inside.emplace(f::search_cost(r, m_.follow), hit.id);
    }
    return inside.empty() ? nullptr : &hits_[inside.begin()->second];
  }

  [[nodiscard]] bool over_dead_pad(const Track& track, int row) const {
    const float pad = f::pad_under(track.t.y, geometry(row), detector_.side_sign(track.sector));
    return !dead_.empty() && pad >= 0 && pad < static_cast<float>(geometry(row).pads) &&
           dead_[pad_index(track.sector, geometry(row), static_cast<std::uint32_t>(pad))] != 0;
  }

  /// Step 6, outward search, and step 7, inward search. Adds the hits that it takes to the track.
  void follow(Track& track, Walk w) const {
    TrackState& t = track.t;
    for (; is_row(w.row) && w.misses <= m_.follow.max_gap; w.row += w.step) {
      if (!f::transport_linear(t, geometry(w.row).x_cm, f::direction_of(t.sin_phi), m_.field,
                               kSinPhiLimitInSearch, true))
        return;
      f::keep_in_volume(t, t.z, m_, true);
      const YZ variance =
          f::hit_variance(t, t.sin_phi, geometry(w.row), detector_.side_sign(track.sector), m_,
                          w.count >= kHitsToSettle);
      const Hit* seed = w.seed_hits.contains(w.row) ? w.seed_hits[w.row] : nullptr;
      const Hit* hit = search(track, w.row, variance);
      if (hit != nullptr && hit != seed) {
        const YZ residual = f::residual_of(t, {hit->at.y, hit->at.z});
        const bool updated = f::kalman_update(t, residual, variance, true, seed == nullptr);
        if (!updated && (seed == nullptr || w.count > 0)) hit = nullptr;
      } else if (w.count == 0) {
        hit = seed;
      }
      if (hit != nullptr) {
        track.hits[w.row] = hit;
        w.misses = 0;
        if (++w.count == kHitsToAnchor && w.reanchors) reanchor(track);
      } else if (over_dead_pad(track, w.row)) {
        track.dead_rows.insert(w.row);
      } else {
        ++w.misses;
      }
    }
  }

  void reanchor(Track& track) const {
    f::reanchor(track.t, track.hits.begin()->second->at, track.hits.rbegin()->second->at, m_);
  }

  /// Step 5, seed fit. Gives the start of the outward search, and sets `end` to the track's
  /// position at the last accepted hit.
  Walk fit_seed(Track& track, const HostArray<ClusterId>& up, YZ& end) const {
    TrackState& t = track.t;
    const Hit* hit = track.hits.begin()->second;
    end = {t.y, f::frame_z(t)};
    int misses = 0;
    while (up[hit->id] != kNoIndex && misses < m_.follow.seed_misses) {
      const f::Point previous = std::exchange(hit, &hits_[up[hit->id]])->at;
      const f::Point& p = hit->at;
      const bool settled = track.hits.size() >= kHitsToSettle;
      f::keep_in_volume(t, p.z - t.z_offset, m_, true);
      auto about = f::direction_of_chord(p.x - previous.x, p.y - previous.y);
      if (settled) {
        about = std::fabs(t.sin_phi) < kSinPhiLimitInSearch
                    ? f::direction_of(t.sin_phi)
                    : f::direction_of_chord(p.x - t.x, p.y - t.y);
      }
      if (!f::transport_linear(t, p.x, about, m_.field, kSinPhiLimitInSeed, true)) continue;
      const YZ variance = f::hit_variance(t, about.sin_phi, geometry(hit->row),
                                          detector_.side_sign(track.sector), m_, settled);
      const YZ window = f::squared_window(t, variance, kSigmasInSeed, m_.follow);
      const YZ r = f::residual_of(t, {p.y, p.z});
      if (settled && !(r.y * r.y <= window.y && r.z * r.z <= window.z)) {
        ++misses;
      } else if (f::kalman_update(t, r, variance, true, true)) {
        track.hits[hit->row] = hit;
        misses = 0;
        end = {t.y, f::frame_z(t)};
        if (track.hits.size() == kHitsToAnchor) reanchor(track);
      }
    }
    return {hit->row + 1, 1, static_cast<std::uint32_t>(track.hits.size()), misses, {}, true};
  }

  /// Steps 5 to 8 for one start hit. Gives nothing if the tracklet is rejected.
  [[nodiscard]] std::optional<Track> construct(const Hit& start,
                                               const HostArray<ClusterId>& up) const {
    const float side = detector_.side_sign(sector_of(start));
    Track track{sector_of(start),
                f::start_track(start.at, hits_[up[start.id]].at, geometry(start.row + kRowsPerLink),
                               side, m_),
                {{start.row, &start}}};
    YZ seed_end{};
    const Walk outward = fit_seed(track, up, seed_end);
    const std::map<int, const Hit*> seed = track.hits;
    follow(track, outward);

    for (const auto& [row, hit] : seed) track.hits.erase(row);
    const int end_row = seed.rbegin()->first;
    if (f::turn_around(track.t, seed_end, geometry(end_row), side, m_)) {
      follow(track, {end_row, -1, static_cast<std::uint32_t>(track.hits.size()), 0, seed, true});
    }

    // Step 8, acceptance.
    if (track.hits.size() < f::minimum_hits(track.t, m_) || !f::is_sane(track.t, detector_) ||
        f::nominal_q(track.t, m_) > m_.track.max_q) {
      return std::nullopt;
    }
    track.weight = f::tracklet_weight(track.hits.size(), track.t.chi2);
    return track;
  }

  [[nodiscard]] std::vector<Track> pieces_of(const Track& tracklet,
                                             const std::vector<std::uint32_t>& best,
                                             std::uint32_t fewest) const {
    std::vector<Track> pieces{{tracklet.sector, tracklet.t}};
    float shared = 0;
    for (int row = 0, gap = 0; is_row(row); ++row) {
      const Hit* hit = tracklet.hits.contains(row) ? tracklet.hits.at(row) : nullptr;
      const float basis = std::max(static_cast<float>(pieces.back().hits.size()),
                                   m_.select.shared_floor * static_cast<float>(fewest));
      const bool owned = hit != nullptr && best[hit->id] <= tracklet.weight;
      if (owned || (hit != nullptr && shared <= m_.select.shared_fraction * basis)) {
        pieces.back().hits[row] = hit;
        shared += owned ? 0 : 1;
        gap = 0;
      } else if (!tracklet.dead_rows.contains(row) && ++gap > m_.follow.max_gap) {
        pieces.push_back({tracklet.sector, tracklet.t});
        shared = 0;
      }
    }
    return pieces;
  }

  /// Step 9, selection.
  [[nodiscard]] std::vector<Track> select(const std::vector<Track>& tracklets) const {
    std::vector<std::uint32_t> best(hits_.size());
    for (const Track& tracklet : tracklets) {
      for (const auto& [row, hit] : tracklet.hits)
        best[hit->id] = std::max(best[hit->id], tracklet.weight);
    }
    std::vector<Track> tracks;
    std::array<std::uint32_t, kSectors> count{};
    for (const Track& tracklet : tracklets) {
      const std::uint32_t fewest = m_.select.min_hits < 0 ? f::minimum_hits(tracklet.t, m_)
                                                          : std::max(m_.select.min_hits, 1);
      for (Track& piece : pieces_of(tracklet, best, fewest)) {
        if (piece.hits.size() < fewest) continue;
        piece.id = count.at(piece.sector)++;
        tracks.push_back(piece);
      }
    }
    return tracks;
  }

  [[nodiscard]] std::optional<Track> extend(const Track& parent, const Hit& end, int step) const {
    const ExtendSettings& e = m_.extend;
    const bool in_range =
        step < 0 ? end.row >= e.min_rows && end.row < e.row_range
                 : end.row >= row_count() - e.row_range && end.row < row_count() - e.min_rows;
    const auto [inner_edge, outer_edge] = e.edge;
    const float edge = step < 0 ? inner_edge : outer_edge;
    if (!in_range || std::fabs(end.at.y) <= edge * geometry(end.row).half_width_cm) {
      return std::nullopt;
    }
    const int turn = end.at.y > 0 ? 1 : -1;
    Track track{detector_.neighbour(parent.sector, turn), parent.t};
    track.id = parent.sector * kIdsPerSector + parent.id;
    if (!f::rotate_to_neighbour(track.t, static_cast<float>(turn), true, detector_))
      return std::nullopt;
    for (int row = end.row + step; is_row(row) && std::abs(row - end.row) <= kRowsToEnter;
         row += step) {
      if (!f::transport_arc(track.t, geometry(row).x_cm, m_.field, true)) break;
      if (std::fabs(track.t.y) > geometry(row).half_width_cm) continue;
      f::loosen(track.t, geometry(row), detector_.side_sign(track.sector), m_);
      follow(track, {row, step});
      if (std::cmp_less(track.hits.size(), e.min_hits) || !f::is_sane(track.t, detector_)) break;
      return track;
    }
    return std::nullopt;
  }

  /// Step 10, extrapolation.
  [[nodiscard]] std::vector<Track> extrapolate(const std::vector<Track>& local) const {
    std::vector<Track> tracks;
    if (!m_.extend.enabled) return tracks;
    for (const Track& parent : local) {
      if (const auto inward = extend(parent, *parent.hits.begin()->second, -1))
        tracks.push_back(*inward);
      if (const auto outward = extend(parent, *parent.hits.rbegin()->second, 1))
        tracks.push_back(*outward);
    }
    return tracks;
  }

  const Clusters& clusters_;
  const HostArray<std::uint8_t>& dead_;
  Detector detector_;
  TrackingModel m_;
  std::vector<Hit> hits_;
};

}  // namespace

SectorTracks track(const Clusters& clusters, const Conditions& conditions) {
  return Tracker(clusters, conditions).run();
}

}  // namespace driftlock::oracle
