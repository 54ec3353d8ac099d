// Claims that need no oracle: two runs of the same back end must be related.

#include <driftlock/core/slices.hpp>
#include <driftlock/properties/generators/draw.hpp>
#include <driftlock/properties/properties/backend_test.hpp>

#include <algorithm>

namespace driftlock::test {
namespace {

/// Of any kind, and often empty.
Frame draw_any_frame() {
  const int kind = gen::between(0, 4);
  if (kind == 0) return {{{.run = {.last_time_bin = 100}}}, {}, Digits{}};
  if (kind == 1) return *gen::flight_frame();
  Frame frame = kind == 2 ? *gen::neural_frame() : *gen::digit_frame();
  // Tracking refuses a triggered frame's late clusters.
  frame.conditions.settings.run.last_time_bin = kMaxLastTimeBin;
  return frame;
}

/// What one frame leaves behind shows only where the other touches the same pads, so that often has
/// the same data under plainer conditions.
std::vector<Frame> draw_two_frames() {
  std::vector<Frame> frames(2, draw_any_frame());
  Frame& other = frames[gen::chance(70) ? 1 : 0];
  if (gen::chance(50)) {
    other = draw_any_frame();
    return frames;
  }
  other.conditions.calibration = {};
  if (gen::chance(50)) other.conditions.settings = {.run = other.conditions.settings.run};
  return frames;
}

std::vector<Stage> stages_of(const Frame& frame) {
  return {kStages.begin() + (frame.digits ? 0 : 1), kStages.end()};
}

/// The frames' stages are interleaved in any way, and nothing is read before the last.
TEST_P(EveryBackend, AmongAnyOtherFramesAFrameGivesWhatItGivesInAFreshContext) {
  for_all([this] {
    const std::vector<Frame> inputs = draw_two_frames();
    std::vector<Frame> frames = inputs;
    std::array left{stages_of(frames[0]), stages_of(frames[1])};
    const std::unique_ptr<Backend> backend = module_->create();
    const bool overlap = gen::chance(60);
    while (!left[0].empty() || !left[1].empty()) {
      const std::size_t i =
          left[0].empty() || (!left[1].empty() && overlap && gen::chance(50)) ? 1 : 0;
      harness::run_stage(*backend, left[i].front(), frames[i]);
      left[i].erase(left[i].begin());
    }
    require_no_hazard(*backend);

    for (std::size_t i = 0; i < frames.size(); ++i) {
      const Frame alone = run(stages_of(inputs[i]), inputs[i]);
      for (const Stage stage : stages_of(inputs[i]))
        RC_ASSERT(first_difference(stage, alone, frames[i]) == "");
    }
    cover("clusters in both", 25,
          frames[0].clusters->host().size() > 0 && frames[1].clusters->host().size() > 0);
    cover("another calibration", 8,
          inputs[0].conditions.calibration.gain_code != inputs[1].conditions.calibration.gain_code);
  });
}

TEST_P(EveryBackend, SlicesOfWholeSectorsGiveTheClustersOfTheWholeFrame) {
  for_all([this] {
    const Frame input = gen::chance(50) ? *gen::neural_frame() : *gen::digit_frame();
    const std::uint32_t cut = gen::one_of({1, 18, 19, 35});
    const auto clusters_of = [&](std::uint32_t first, std::uint32_t end) {
      const Frame slice{input.conditions, {}, digits_of_sectors(*input.digits, first, end)};
      return run_anyhow({Stage::kClustering}, slice).clusters->host();
    };
    Clusters joined = clusters_of(0, cut);
    const std::uint32_t before = joined.size();
    append_rows(joined, clusters_of(cut, kSectors));
    RC_ASSERT(first_difference(Stage::kClustering, {.clusters = clusters_of(0, kSectors)},
                               {.clusters = joined}) == "");
    cover("clusters on both sides", 10, before > 0 && before < joined.size());
  });
}

/// The digits, moved by whole sectors within their side and by time bins. They lose their labels.
Digits moved(const Digits& digits, int sectors, std::uint32_t bins) {
  std::vector<Digit> list;
  for (std::uint32_t i = 0; i < digits.size(); ++i) {
    const std::uint32_t row = group_of(digits.row_start, i);
    list.push_back({neighbour_sector(row / kRows, sectors), row % kRows, pad_of(digits.cell[i]),
                    time_bin_of(digits.cell[i]) + bins, digits.charge_adc[i]});
  }
  std::ranges::reverse(list);
  return sort_digits(list);
}

/// Gains and the noisy-pad check belong to a place, so they are off. A centre rounds at its
/// absolute time bin, which may move it by one packed unit, and so change the order.
TEST_P(EveryBackend, TurningAndDelayingTheDigitsMovesTheirClusters) {
  for_all([this] {
    Frame input = *gen::digit_frame();
    Settings& settings = input.conditions.settings;
    input.conditions.calibration = {};
    settings.cluster.noisy_check = settings.cluster.labels = false;
    settings.cluster.time_shift = 0;
    const int room = kMaxLastTimeBin - std::max(settings.run.last_time_bin, 4000);
    settings.run.last_time_bin = kMaxLastTimeBin;
    const int sectors = gen::between(0, 17);
    const auto bins = static_cast<std::uint32_t>(gen::between(0, room));
    const Clusters here = run_anyhow({Stage::kClustering}, input).clusters->host();
    input.digits = moved(input.digits->host(), sectors, bins);
    const Clusters there = run_anyhow({Stage::kClustering}, input).clusters->host();

    std::vector<std::pair<std::uint32_t, Cluster>> expected;
    for (ClusterId id = 0; id < here.size(); ++id) {
      const std::uint32_t row = group_of(here.row_start, id);
      Cluster cluster = here.records[id];
      cluster.time_and_flags += bins * kPositionUnits;
      expected.emplace_back(neighbour_sector(row / kRows, sectors) * kRows + row % kRows, cluster);
    }
    const harness::TableTolerance rounding{0, {{"time_packed", {bins > 0 ? 1.0 : 0.0}}}};
    RC_ASSERT(harness::match(oracle::frame_of(expected), there, rounding).comparison.passed());
    cover("delayed clusters", 35, here.size() > 0 && bins > 0);
  });
}

TEST_P(EveryBackend, AFarAwayDigitChangesNoOtherCluster) {
  for_all([this] {
    Frame input = *gen::digit_frame();
    Settings& settings = input.conditions.settings;
    RC_PRE(settings.run.last_time_bin < kMaxLastTimeBin);
    settings.run.last_time_bin = kMaxLastTimeBin;
    settings.cluster.labels = false;
    const Clusters before = run_anyhow({Stage::kClustering}, input).clusters->host();
    RC_PRE(before.size() > 0);

    Digits digits = input.digits->host();
    const std::uint32_t row =
        group_of(before.row_start, gen::between(0, static_cast<int>(before.size()) - 1));
    digits.labels = {};
    digits.cell.insert(digits.cell.begin() + digits.row_start[row + 1],
                       make_cell(gen::between(9000, kMaxLastTimeBin), gen::between(0, 65)));
    digits.charge_adc.insert(digits.charge_adc.begin() + digits.row_start[row + 1], 1000);
    for (std::uint32_t later = row + 1; later <= kGlobalRows; ++later) ++digits.row_start[later];
    input.digits = digits;
    Clusters after = run_anyhow({Stage::kClustering}, input).clusters->host();

    const bool made_a_cluster = after.size() > before.size();
    if (made_a_cluster) {
      after.records.erase(after.records.begin() + after.row_start[row + 1] - 1);
      for (std::uint32_t later = row + 1; later <= kGlobalRows; ++later) --after.row_start[later];
    }
    RC_ASSERT(first_difference(Stage::kClustering, {.clusters = before}, {.clusters = after}) ==
              "");
    cover("a new cluster", 60, made_a_cluster);
  });
}

}  // namespace
}  // namespace driftlock::test
