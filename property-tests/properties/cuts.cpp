// Drawn values almost never put a computed float exactly on a cut. So these claims move one
// setting, by bisection, to the two neighbouring floats between which the reference decides
// otherwise.

#include <driftlock/core/settings_text.hpp>
#include <driftlock/properties/draw.hpp>
#include "property-tests/generators/segments.hpp"
#include "property-tests/properties/backend_test.hpp"

#include <fmt/core.h>

namespace driftlock::test {
namespace {

/// A setting with a range of it that is not negative.
struct Knob {
  const char* key;
  float lowest, highest;
};

/// What a stage has decided, without the numbers that follow a setting smoothly. Of one or two
/// merged tracks it is only whether they are joined.
std::vector<std::uint32_t> decisions_of(Stage stage, const Frame& frame) {
  std::vector<std::uint32_t> all;
  const auto add = [&](const auto& values) { all.insert(all.end(), values.begin(), values.end()); };
  if (stage == Stage::kClustering) {
    add(frame.clusters->host().row_start);
  } else if (stage == Stage::kTracking) {
    const SectorTracks& tracks = frame.sector_tracks->host();
    add(tracks.trace->link_up);
    add(tracks.clusters.value);
    for (const Tracklet& tracklet : tracks.trace->tracklets) all.push_back(tracklet.hits);
  } else if (stage == Stage::kMerging) {
    if (frame.tracks->host().size() > 2) add(frame.tracks->host().attachment);
    for (const MergedTrack& track : frame.tracks->host().records) all.push_back(track.primary);
  } else {
    all.push_back(frame.compressed->host().size());
  }
  return all;
}

/// The input at both ends of a step of the knob that changes a decision; nothing if none does.
std::vector<Frame> frames_around_a_cut(Stage stage, Frame input, const Knob& knob) {
  static const harness::Module reference("cpu");
  const std::unique_ptr<Backend> backend = reference.create({.threads = 1});
  input.conditions.settings.processing.trace = true;
  // The bits of floats that are not negative ascend as they do.
  const auto frame_at = [&](std::uint32_t bits) {
    assign(input.conditions.settings, knob.key, fmt::format("{}", std::bit_cast<float>(bits)));
    return input;
  };
  const auto decisions_at = [&](std::uint32_t bits) {
    Frame frame = frame_at(bits);
    start_stage(*backend, stage, frame);
    return decisions_of(stage, frame);
  };
  auto low = std::bit_cast<std::uint32_t>(knob.lowest);
  auto high = std::bit_cast<std::uint32_t>(knob.highest);
  const auto start = std::bit_cast<std::uint32_t>(
      std::lerp(knob.lowest, knob.highest, static_cast<float>(gen::between(1, 99)) / 100));
  const std::vector<std::uint32_t> at_start = decisions_at(start);
  const bool downward = decisions_at(low) != at_start;
  if (!downward && decisions_at(high) == at_start) return {};
  (downward ? high : low) = start;
  while (high - low > 1) {
    const std::uint32_t middle = low + (high - low) / 2;
    ((decisions_at(middle) == at_start) == downward ? high : low) = middle;
  }
  return {frame_at(low), frame_at(high)};
}

/// `expected_of` gives the stage's result for an input. Returns whether there was a cut.
bool assert_at_a_cut(EveryBackend& test, Stage stage, const Frame& input,
                     std::initializer_list<Knob> knobs,
                     const std::function<Frame(const Frame&)>& expected_of) {
  const Knob knob = gen::one_of(knobs);
  const std::vector<Frame> frames = frames_around_a_cut(stage, input, knob);
  for (const Frame& frame : frames) {
    RC_LOG() << overrides_between(input.conditions.settings, frame.conditions.settings) << '\n';
    RC_ASSERT(first_difference(stage, expected_of(frame), test.run_anyhow({stage}, frame)) == "");
  }
  test.cover("a cut", 25, !frames.empty());
  return !frames.empty();
}

TEST_P(Clustering, EitherSideOfACutGivesTheOraclesClusters) {
  for_all([this] {
    assert_at_a_cut(
        *this, Stage::kClustering, *gen::digit_frame(), {{"cluster.timeShift", 0, 9000}},
        [](const Frame& frame) {
          return Frame{.clusters = oracle::cluster(frame.digits->host(), frame.conditions)};
        });
  });
}

void assert_tracking_at_a_cut(EveryBackend& test, const Frame& input,
                              std::initializer_list<Knob> knobs) {
  assert_at_a_cut(test, Stage::kTracking, input, knobs, [](const Frame& frame) {
    return Frame{.sector_tracks = oracle::track(frame.clusters->host(), frame.conditions)};
  });
}

TEST_P(Tracking, EitherSideOfACutGivesTheOraclesTracks) {
  for_all([this] {
    assert_tracking_at_a_cut(*this, *gen::helix_frame(),
                             {{"link.window", 0, 3},
                              {"link.slope", 0.01F, 1.5F},
                              {"follow.maxWindow2", 0, 1},
                              {"follow.windowFactor", 0, 0.5F},
                              {"follow.yWeight", 0, 2},
                              {"track.maxQ", 0, 5},
                              {"select.sharedFraction", 0, 1},
                              {"extend.edge[0]", 0.5F, 1},
                              {"extend.edge[1]", 0.5F, 1},
                              {"run.driftPerBin", 0.4F, 0.52F}});
  });
}

/// A track grazes the border between two sectors, and the rows that it skips there have a
/// cluster on the outermost pad. Its windows are so wide that only the border keeps it from them.
TEST_P(Tracking, EitherSideOfASectorsBorderGivesTheOraclesTracks) {
  for_all([this] {
    Frame input;
    Settings& settings = input.conditions.settings;
    settings.run.last_time_bin = 899;
    settings.follow.max_window2 = 100;
    settings.follow.window_factor = 10;
    settings.follow.max_gap = 12;
    settings.extend.row_range = kRows;
    settings.extend.min_hits = 1;
    settings.extend.edge = {0.5F, 0.5F};
    gen::ClusterList list;
    gen::add_flight({.z_cm = 20,
                     .phi_rad = -gen::between(300, 460) / 1000.0,
                     .q_over_pt = 3,
                     .dz_ds = 0,
                     .jitter_cm = 0.15,
                     .seed = gen::between(1, 1000)},
                    settings.run, list);
    const auto crossing = std::ranges::adjacent_find(
        list, [](const auto& a, const auto& b) { return a.first / kRows != b.first / kRows; });
    RC_PRE(crossing != list.end());
    const auto [last_row, last] = *crossing;
    const std::uint32_t next_row = crossing[1].first;
    for (std::uint32_t row = last_row % kRows + 1; row < next_row % kRows; ++row) {
      Cluster stray = last;
      stray.pad_packed = (row_geometry()[row].pads - 1) * kPositionUnits;
      list.emplace_back(last_row - last_row % kRows + row, stray);
      stray.pad_packed = 0;
      list.emplace_back(next_row - next_row % kRows + row, stray);
    }
    input.clusters = oracle::frame_of(list);
    assert_tracking_at_a_cut(*this, input, {{"error.scale[0]", 0.01F, 100}});
  });
}

bool assert_merging_at_a_cut(EveryBackend& test, const Frame& input,
                             std::initializer_list<Knob> knobs) {
  return assert_at_a_cut(
      test, Stage::kMerging, input.sector_tracks ? input : run_reference({Stage::kTracking}, input),
      knobs, [](const Frame& frame) {
        return Frame{.tracks = oracle::merge(frame.clusters->host(), frame.sector_tracks->host(),
                                             frame.conditions)};
      });
}

TEST_P(Merging, EitherSideOfACutGivesTheOraclesTracks) {
  for_all([this] {
    assert_merging_at_a_cut(*this, *gen::flight_frame(),
                            {{"merge.maxSlope", 0, 0.01F},
                             {"merge.maxChi2", 0, 10},
                             {"merge.looperQ", 5, 11},
                             {"merge.looperChi2", 0, 3},
                             {"fit.maxChi2", 0, 10},
                             {"fit.maxResidual[0]", 0, 0.6F},
                             {"fit.maxResidual[1]", 0, 0.3F},
                             {"tube.radius", 0, 2},
                             {"tube.column[0]", 0, 2},
                             {"tube.column[1]", 0, 20},
                             {"run.timeOrigin", 0, 40}});
  });
}

/// These limits are no settings, so the drift velocity moves two pieces across them: a triggered
/// track with a gap around the electrode, or two legs that are about as far apart as partners may
/// be.
TEST_P(Merging, EitherSideOfAFixedDistanceGivesTheOraclesTracks) {
  for_all([this] {
    Frame input;
    Settings& settings = input.conditions.settings;
    settings.merge.max_chi2 = settings.merge.looper_chi2 = 100000;
    settings.merge.looper_cost = {100, 100};
    gen::ClusterList list;
    const bool across = gen::chance(50);
    if (across) {
      settings.run.last_time_bin = kTriggered;
      gen::add_flight({.z_cm = 50, .phi_rad = 0.1, .dz_ds = -0.3, .seed = gen::between(1, 1000)},
                      settings.run, list);
      std::erase_if(list, [](const auto& entry) { return entry.second.time_bin() > 467; });
    } else {
      settings.run.last_time_bin = 1100;
      gen::Flight leg{.z_cm = 20,
                      .phi_rad = -0.4,
                      .q_over_pt = 5,
                      .dz_ds = 0.01,
                      .path_cm = 200,
                      .seed = gen::between(1, 1000)};
      gen::add_flight(leg, settings.run, list);
      leg.collision_bin = 485;
      gen::add_flight(leg, settings.run, list);
    }
    input.clusters = oracle::frame_of(list);
    cover(across ? "a cut at the electrode" : "a cut between legs", 25,
          assert_merging_at_a_cut(*this, input, {{"run.driftPerBin", 0.505F, 0.525F}}));
  });
}

/// Two segments whose circles are about as unlike as their errors allow, or that face each other
/// across the electrode and head away from it about as steeply as they may.
TEST_P(Merging, EitherSideOfAFixedLikenessGivesTheOraclesTracks) {
  for_all([this] {
    Frame input;
    Settings& settings = input.conditions.settings;
    settings.run.last_time_bin = 899;
    settings.merge.max_chi2 = 100000;
    const bool across = gen::chance(50);
    gen::Flight flight{.z_cm = -1.4,
                       .phi_rad = 0.02,
                       .q_over_pt = 0.5,
                       .dz_ds = 0.02,
                       .jitter_cm = 0.02,
                       .seed = gen::between(1, 1000)};
    const auto pieces = [&] { return gen::segments_of(flight, settings.run, [] { return 40; }); };
    const gen::Segment inner = pieces().at(0);
    if (across) {
      flight.z_cm = -flight.z_cm;
      flight.dz_ds = -flight.dz_ds;
    } else {
      flight.phi_rad += gen::between(50, 200) / 1000.0;
    }
    gen::place_segments({inner, pieces().at(1)}, input);
    // A step of the drift velocity skips many slopes, so it only brings the frame close to the cut.
    for (const Frame& near :
         frames_around_a_cut(Stage::kMerging, input, {"run.driftPerBin", 0.46F, 0.57F}))
      input = near;
    cover(across ? "a cut on the slope" : "a cut on the circles", 15,
          assert_merging_at_a_cut(*this, input, {{"fit.error[0]", 0, 1}}));
  });
}

TEST_P(Codec, EitherSideOfACutDropsTheReferencesClusters) {
  for_all([this] {
    assert_at_a_cut(*this, Stage::kCompression,
                    run_reference({Stage::kTracking, Stage::kMerging}, *gen::helix_frame()),
                    {{"compress.rejectQ", 0, 5}},
                    [](const Frame& frame) { return run_reference({Stage::kCompression}, frame); });
  });
}

}  // namespace
}  // namespace driftlock::test
