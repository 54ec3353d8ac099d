#include <driftlock/core/fragments.hpp>
#include <driftlock/properties/draw.hpp>
#include "property-tests/properties/backend_test.hpp"

#include <cmath>

namespace driftlock::test {
namespace {

bool any_has_flag(const Clusters& clusters, std::uint32_t flag) {
  return std::any_of(clusters.records.begin(), clusters.records.end(),
                     [flag](const Cluster& c) { return (c.flags() & flag) != 0; });
}

TEST_P(Clustering, ClustersEqualTheOracles) {
  for_all([this] {
    const Frame input = *gen::digit_frame();
    const Clusters expected = oracle::cluster(input.digits->host(), input.conditions);
    RC_ASSERT(first_difference(Stage::kClustering, {.clusters = expected},
                               run_anyhow({Stage::kClustering}, input)) == "");

    Conditions unchecked = input.conditions;
    unchecked.settings.cluster.noisy_check = false;
    cover("a noisy pad that matters", 10,
          oracle::cluster(input.digits->host(), unchecked) != expected);
    cover("split clusters", 40, any_has_flag(expected, kFlagSplitPad));
    cover("edge clusters", 30, any_has_flag(expected, kFlagEdge));
    cover("labels", 20, !expected.labels.value.empty());
  });
}

TEST_P(Clustering, OnAnyDetectorClustersEqualTheOracles) {
  for_all([this] {
    const Frame input = *gen::digit_frame(1, draw_detector(*this));
    const Frame actual = run_anyhow({Stage::kClustering}, input);
    const Clusters expected = oracle::cluster(input.digits->host(), input.conditions);
    RC_ASSERT(first_difference(Stage::kClustering, {.clusters = expected}, actual) == "");
    cover("edge clusters", 30, any_has_flag(expected, kFlagEdge));
    cover("a cluster beyond the end of ALICE's widest row", 5,
          std::ranges::any_of(expected.records,
                              [](const Cluster& c) { return c.pad() > kMaxPadsPerRow; }));
  });
}

TEST_P(Clustering, OnAnyDetectorADigitInAMissingRowOrSectorIsRefused) {
  for_all([this] {
    Frame input{{{.run = {.last_time_bin = 100}, .detector = *gen::detector()}}};
    const Detector detector = input.conditions.detector();
    const Digit stray = gen::chance(50) ? Digit{detector.sectors(), 0, 1, 5, 30}
                                        : Digit{0, detector.rows, 1, 5, 30};
    RC_PRE(stray.sector < kSectors && stray.row < kRows);
    const std::array<Digit, 2> list{{{0, 0, 1, 5, 30}, stray}};
    input.digits = sort_digits(list);
    const std::string outcome = outcome_of([&] {
      run_anyhow({Stage::kClustering}, input);
      return "accepted";
    });
    RC_LOG() << outcome;
    RC_ASSERT(outcome.starts_with("digit 1 (sector"));
  });
}

TEST_P(Clustering, FullRowsAndRowsThatContinueEachOtherGiveTheReferencesClusters) {
  for_all([this] {
    const Frame input = *gen::strip_frame();
    const Frame actual = run_anyhow({Stage::kClustering}, input);
    RC_ASSERT(first_difference(Stage::kClustering, run_reference({Stage::kClustering}, input),
                               actual) == "");
    RC_ASSERT_FALSE(actual.clusters->host().peaks.has_value());
    cover("clusters", 50, actual.clusters->host().size() > 0);
    cover("over a thousand digits", 10, input.digits->host().size() > 1000);
  });
}

TEST_P(Clustering, FragmentLengthChangesNoClusterWithoutTheNoisyPadCheck) {
  for_all([this] {
    Frame input = *gen::digit_frame();
    Settings& settings = input.conditions.settings;
    settings.run.last_time_bin = kMaxLastTimeBin;
    settings.cluster.noisy_check = false;
    const Frame first = run_anyhow({Stage::kClustering}, input);
    settings.cluster.fragment_length = 8 * gen::between(3, 40);
    RC_ASSERT(
        first_difference(Stage::kClustering, first, run_anyhow({Stage::kClustering}, input)) == "");
    cover("clusters", 50, first.clusters->host().size() > 0);
  });
}

/// Spoils one digit, and returns what the refusal must say.
std::string spoil(Digits& digits, std::uint32_t i, const Settings& settings) {
  const std::uint32_t row = group_of(digits.row_start, i);
  const int kind = gen::between(i > digits.row_start[row] ? 0 : 1, 3);
  if (kind == 0) {
    digits.cell[i] = digits.cell[i - 1];
    return "duplicate digit";
  }
  if (kind == 1) {
    digits.cell[i] = make_cell(time_bin_of(digits.cell[i]),
                               gen::one_of({row_geometry()[row % kRows].pads, 255U}));
    return "is outside row";
  }
  if (kind == 2) {
    digits.cell[i] = make_cell(
        gen::one_of({Fragments(settings.run, settings.cluster).time_limit(), kMaxTimeBin}), 0);
    return "beyond the last one processed";
  }
  digits.charge_adc[i] = gen::one_of({NAN, INFINITY, -1.0F, -1e-40F});
  return "must be finite and not negative";
}

TEST_P(Clustering, TheFirstBadDigitIsRefusedByName) {
  for_all([this] {
    Frame input = *gen::digit_frame();
    Digits digits = input.digits->host();
    RC_PRE(digits.size() > 0);
    const auto last = static_cast<int>(digits.size()) - 1;
    const int first_bad = gen::between(0, last);
    if (first_bad < last)
      spoil(digits, gen::between(first_bad + 1, last), input.conditions.settings);
    const std::string cause = spoil(digits, first_bad, input.conditions.settings);
    input.digits = digits;
    try {
      run_anyhow({Stage::kClustering}, input);
      RC_FAIL("the digits were accepted");
    } catch (const InputError& error) {
      const std::string message = error.what();
      RC_LOG() << message;
      RC_ASSERT(message.starts_with("digit " + std::to_string(first_bad) + " (sector"));
      RC_ASSERT(message.find(cause) != std::string::npos);
    }
  });
}

}  // namespace
}  // namespace driftlock::test
