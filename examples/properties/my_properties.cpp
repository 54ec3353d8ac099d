// A user's own properties: one of a back end's stage, and one of a plain function.
#include <driftlock/properties/stage_test.hpp>

#include <rapidcheck/gtest.h>

#include <algorithm>

namespace {
using namespace driftlock;
using test::Clustering;

TEST_P(Clustering, TheTotalCutDropsJustTheWeakClusters) {
  for_all([this] {
    Frame input = *gen::digit_frame();
    ClusterSettings& settings = input.conditions.settings.cluster;
    settings.labels = settings.noisy_check = false;  // The finder would decline these.
    settings.total_cut = 0;
    gen::ClusterList strong = gen::listed(oracle::cluster(input.digits->host(), input.conditions));

    settings.total_cut = gen::between(0, 30);
    const auto dropped =
        std::erase_if(strong, [&](const auto& c) { return c.second.qtot <= settings.total_cut; });
    const Frame expected{.clusters = oracle::frame_of(strong)};
    const Frame actual = run_anyhow({Stage::kClustering}, input);
    RC_ASSERT(test::first_difference(Stage::kClustering, expected, actual) == "");
    cover("clusters on both sides of the cut", 10, dropped > 0 && !strong.empty());
  });
}

/// A shortcut for frames without a cluster. A pad's gain can at most double a charge.
bool can_be_skipped(const Digits& digits, const ClusterSettings& settings) {
  return std::all_of(digits.charge_adc.begin(), digits.charge_adc.end(),
                     [&](float adc) { return 2 * adc <= static_cast<float>(settings.peak_cut); });
}

RC_GTEST_PROP(Shortcut, SkipsNoCluster, ()) {
  Frame input = *gen::digit_frame();
  ClusterSettings& settings = input.conditions.settings.cluster;
  settings.peak_cut = gen::between(0, 255);
  const Digits& digits = input.digits->host();
  if (can_be_skipped(digits, settings))
    RC_ASSERT(oracle::cluster(digits, input.conditions).size() == 0U);
}

}  // namespace
