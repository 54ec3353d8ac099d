// Claims about clustering that need no oracle: two runs of the same back end must be related.

#include <driftlock/core/slices.hpp>
#include <driftlock/properties/draw.hpp>
#include "property-tests/properties/backend_test.hpp"

#include <algorithm>
#include <random>
#include <set>

namespace driftlock::test {
namespace {

TEST_P(Clustering, SlicesOfWholeSectorsGiveTheClustersOfTheWholeFrame) {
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

/// The digits lose their labels.
std::vector<Digit> list_of(const Digits& digits) {
  std::vector<Digit> list;
  for (std::uint32_t i = 0; i < digits.size(); ++i) {
    const std::uint32_t row = group_of(digits.row_start, i);
    list.push_back({row / kRows, row % kRows, pad_of(digits.cell[i]), time_bin_of(digits.cell[i]),
                    digits.charge_adc[i]});
  }
  return list;
}

/// Without gains and the noisy-pad check, which belong to a place, and without labels.
Frame draw_movable_frame() {
  Frame frame = *gen::digit_frame();
  ClusterSettings& settings = frame.conditions.settings.cluster;
  frame.conditions.calibration = {};
  settings.noisy_check = settings.labels = false;
  return frame;
}

/// Back ends take digits in one order only, so this rests on the sort that every reader calls.
TEST_P(Clustering, TheOrderInWhichDigitsAreListedChangesNoCluster) {
  for_all([this] {
    Frame input = *gen::digit_frame(2);
    input.conditions.settings.cluster.labels = false;
    const Frame ordered = run_anyhow({Stage::kClustering}, input);
    std::vector<Digit> list = list_of(input.digits->host());
    std::shuffle(list.begin(), list.end(), std::minstd_rand(gen::between(1, 1000)));
    input.digits = sort_digits(list);
    RC_ASSERT(first_difference(Stage::kClustering, ordered,
                               run_anyhow({Stage::kClustering}, input)) == "");
    cover("clusters", 50, ordered.clusters->host().size() > 1);
  });
}

/// Ties go to the higher pad, so all cells are given different charges. A centre rounds at its
/// absolute pad, and halves round up, which may move it by one packed unit.
TEST_P(Clustering, MirroringThePadsMirrorsTheClusters) {
  for_all([this] {
    Frame input = draw_movable_frame();
    std::vector<Digit> list = list_of(input.digits->host());
    std::set<int> taken;
    for (Digit& digit : list) {
      auto sixteenths = static_cast<int>(16 * std::min(digit.charge_adc, 900.0F));
      while (!taken.insert(sixteenths).second) ++sixteenths;
      digit.charge_adc = static_cast<float>(sixteenths) / 16;
    }
    input.digits = sort_digits(list);
    const Clusters here = run_anyhow({Stage::kClustering}, input).clusters->host();
    for (Digit& digit : list) digit.pad = row_geometry()[digit.row].pads - 1 - digit.pad;
    input.digits = sort_digits(list);
    const Clusters there = run_anyhow({Stage::kClustering}, input).clusters->host();

    gen::ClusterList expected = gen::listed(here);
    for (auto& [row, cluster] : expected)
      cluster.pad_packed =
          (row_geometry()[row % kRows].pads - 1) * kPositionUnits - cluster.pad_packed;
    const verify::TableTolerance rounding{0, {{"pad_packed", {1}}}};
    RC_ASSERT(verify::match(oracle::frame_of(expected), there, rounding).comparison.passed());
    cover("split clusters", 30, std::ranges::any_of(here.records, [](const Cluster& c) {
            return (c.flags() & kFlagSplitPad) != 0;
          }));
  });
}

/// A centre rounds at its absolute time bin, which may move it by one packed unit, and so change
/// the order.
TEST_P(Clustering, TurningAndDelayingTheDigitsMovesTheirClusters) {
  for_all([this] {
    Frame input = draw_movable_frame();
    Settings& settings = input.conditions.settings;
    settings.cluster.time_shift = 0;
    const int room = kMaxLastTimeBin - std::max(settings.run.last_time_bin, 4000);
    settings.run.last_time_bin = kMaxLastTimeBin;
    const int sectors = gen::between(0, 17);
    const int bins = gen::between(0, room);
    const Clusters here = run_anyhow({Stage::kClustering}, input).clusters->host();
    std::vector<Digit> list = list_of(input.digits->host());
    for (Digit& digit : list) {
      digit.sector = neighbour_sector(digit.sector, sectors);
      digit.time_bin += bins;
    }
    input.digits = sort_digits(list);
    const Clusters there = run_anyhow({Stage::kClustering}, input).clusters->host();

    const Clusters expected = gen::moved(here, sectors, bins);
    const verify::TableTolerance rounding{0, {{"time_packed", {bins > 0 ? 1.0 : 0.0}}}};
    RC_ASSERT(verify::match(expected, there, rounding).comparison.passed());
    cover("delayed clusters", 35, here.size() > 0 && bins > 0);
  });
}

TEST_P(Clustering, AFarAwayDigitChangesNoOtherCluster) {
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

    after.trace.reset();  // It has the new peak.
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
