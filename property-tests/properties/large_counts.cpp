// More than 65,535 of everything, even within one row, so that no index or count can be too narrow.
// A few of every kind follow in later sectors, so that no offset can be either, even on a rare
// path.

#include "property-tests/generators/flight.hpp"
#include "property-tests/generators/pages.hpp"
#include "property-tests/generators/strip.hpp"
#include "property-tests/properties/backend_test.hpp"

#include <numeric>
#include <random>

namespace driftlock::test {
namespace {

constexpr std::uint32_t kMany = 68000;
constexpr std::uint32_t kFew = 40;
constexpr std::uint32_t kFullSector = 2;

std::uint32_t sector_of(std::uint32_t i) { return i < kMany ? kFullSector : kSectors - 1; }

/// Peaks of two digits in one row, with a noisy pad beside them.
Frame many_digits() {
  Frame frame{{{.run = {.last_time_bin = kMaxLastTimeBin},
                .cluster = {.noisy_first_fragment_only = false, .labels = true}}}};
  std::minstd_rand random(1);
  std::vector<Digit> list;
  for (std::uint32_t i = 0; i < kMany + kFew; ++i) {
    const Digit peak{sector_of(i), kRows - 1, 4 * (i % 30), i * 5 / 3,
                     static_cast<float>(20 + random() % 60)};
    list.insert(list.end(), {peak, peak});
    list.back().pad += 1;
    list.back().charge_adc = static_cast<float>(random() % 40);
  }
  for (std::uint32_t bin = 100000; bin < 100300; ++bin)
    list.push_back({kFullSector, kRows - 1, 130, bin, 9});
  // The same pad of the next sector is not noisy, so these give clusters.
  for (std::uint32_t bin = 100000; bin < 100500; bin += 2)
    list.push_back({kFullSector + 1, kRows - 1, 130, bin, 9});
  const Digits strip =
      gen::digits_of({kGlobalRows - 50, 0, 0, 7, 90, std::vector(40, 100)}, kMaxLastTimeBin);
  for (std::uint32_t i = 0; i < strip.size(); ++i) {
    const std::uint32_t row = group_of(strip.row_start, i);
    list.push_back({row / kRows, row % kRows, pad_of(strip.cell[i]), time_bin_of(strip.cell[i]),
                    strip.charge_adc[i]});
  }
  Digits digits = sort_digits(list);
  digits.labels = Lists::none();
  for (std::uint32_t i = 0; i < digits.size(); ++i) digits.labels.push_back(std::vector{i});
  frame.digits = std::move(digits);
  return frame;
}

/// With a layer for each list of biases.
std::shared_ptr<const nn::Model> model_of(std::uint32_t inputs,
                                          const std::vector<HostArray<float>>& biases) {
  nn::Model model{
      .name = "a plain model", .inputs = inputs, .outputs = inputs, .network = nn::Network{}};
  for (const HostArray<float>& bias : biases) {
    const auto outputs = static_cast<std::uint32_t>(bias.size());
    HostArray<float> weights(std::size_t{model.outputs} * outputs);
    for (std::size_t i = 0; i < weights.size(); ++i) weights[i] = 0.1F * static_cast<float>(i % 7);
    model.network->layers.push_back(
        {std::exchange(model.outputs, outputs), outputs, weights, bias});
  }
  return std::make_shared<const nn::Model>(std::move(model));
}

/// Tracks in one sector that are tight enough to need few hits, and a stray cluster for each. They
/// are so alike that the usual limit on a looper's chi-square would join nearly all of them.
Frame many_tracks() {
  Frame frame{{{.run = {.last_time_bin = kMaxLastTimeBin},
                .merge = {.max_slope = 0.01F, .looper_chi2 = 1.5F},
                .fit = {.rounds = 1}}}};
  gen::ClusterList list;
  for (std::uint32_t i = 0; i < kMany + kFew; ++i) {
    const auto add = [&](std::uint32_t row, std::uint32_t pad, std::uint32_t time) {
      list.emplace_back(sector_of(i) * kRows + row,
                        Cluster{time, static_cast<std::uint16_t>(pad), 16, 16,
                                static_cast<std::uint16_t>(40 + i % 53),
                                static_cast<std::uint16_t>(200 + i % 7919)});
    };
    for (std::uint32_t step = 0; step <= 10; ++step) {
      const std::uint32_t row = 129 + 2 * step;
      const std::uint32_t bend = 9 * (step - 5) * (step - 5);
      add(row, kPositionUnits * (row_geometry()[row].pads / 2 - 50 + 12 * (i % 9)) + bend,
          3000 + 106 * i - step * (i / 9 % 200));
    }
    add(100, 7 * (i % 800), 106 * i);
  }
  for (int i = 0; i < 40; ++i) {
    // Loopers, and tracks through the electrode and through sectors' borders, half a turn away.
    gen::Flight flight{.z_cm = i % 2 == 0 ? 4.0 : -4.0,
                       .phi_rad = 3 + 0.03 * i,
                       .q_over_pt = 1.0 + i % 9,
                       .path_cm = 900,
                       .collision_bin = 80000 + 600.0 * i,
                       .missing_percent = 10,
                       .displaced_percent = 3,
                       .companion_percent = 10,
                       .varied = true,
                       .seed = 1 + i};
    flight.dz_ds = flight.z_cm / (flight.q_over_pt > 5 ? 40 : -160);
    gen::add_flight(flight, frame.conditions.settings.run, list);
  }
  frame.clusters = oracle::frame_of(list);
  return frame;
}

Frame expect_as_the_reference(EveryBackend& test, const std::vector<Stage>& stages,
                              const Frame& input, ProcessingSettings processing = {}) {
  processing.trace = true;
  const Frame expected = run_reference(stages, input);
  Frame actual = test.run(stages, input, processing);
  for (const Stage stage : stages) EXPECT_EQ(first_difference(stage, expected, actual), "");
  return actual;
}

TEST_P(Unpacking, CountsBeyond16BitsGiveTheReferencesResult) {
  const Frame raw{.pages = Pages::open(gen::pages_of(many_digits().digits->host()).first)};
  EXPECT_GT(expect_as_the_reference(*this, {Stage::kUnpacking}, raw).digits->host().size(),
            UINT16_MAX);
}

TEST_P(Unpacking, CountsBeyond16BitsOfPagesGiveTheirDigits) {
  if (module_->checked()) GTEST_SKIP() << "a checked module needs over 10 GB to watch these pages";
  std::vector<Digit> list;
  for (std::uint32_t i = 0; i < kMany; ++i) {
    const std::uint32_t stream = i % (kSectors * kStreamsPerSector);
    list.push_back({stream / kStreamsPerSector,
                    stream_layouts()[stream % kStreamsPerSector].first_row, i % 59,
                    i / (kSectors * kStreamsPerSector) * 1000, static_cast<float>(1 + i % 1000)});
  }
  const Frame expected{.digits = sort_digits(list)};
  const Frame raw{.pages = Pages::open(gen::pages_of(expected.digits->host()).first)};
  ASSERT_GT(raw.pages->host().entries().size(), UINT16_MAX);
  EXPECT_EQ(first_difference(Stage::kUnpacking, expected,
                             run({Stage::kUnpacking}, raw, {.block_size = 64})),
            "");
}

TEST_P(Clustering, CountsBeyond16BitsGiveTheReferencesResult) {
  EXPECT_GT(
      expect_as_the_reference(*this, {Stage::kClustering}, many_digits()).clusters->host().size(),
      UINT16_MAX);
}

TEST_P(Neural, CountsBeyond16BitsGiveTheReferencesResult) {
  Frame input = many_digits();
  NnSettings& settings = input.conditions.settings.nn;
  settings = {.enabled = true, .half_rows = 0, .half_pads = 1, .half_bins = 1, .pairs = false};
  const std::uint32_t inputs = nn::Window(settings).size();
  input.conditions.models = {model_of(inputs, {{1}}), model_of(inputs, {{-1, -1, 0, 0, 1}}),
                             model_of(inputs, {{-1, -2, -1, -2, 0, 0, 0, 0, 1, 2}})};
  EXPECT_GT(expect_as_the_reference(*this, {Stage::kClustering}, input).clusters->host().size(),
            UINT16_MAX);
  settings.pairs = true;
  input.conditions.models[nn::kClassifier] = model_of(inputs, {{0, 1, 9}});
  const Frame paired = expect_as_the_reference(
      *this, {Stage::kClustering}, input, {.nn_batch_size = 66000, .nn_fill = NnFill::kPerElement});
  EXPECT_GT(paired.clusters->host().size(), 2 * kMany);

  const std::array<Digit, 2> one_peak{{{0, 0, 5, 5, 30}, {0, 0, 6, 5, 20}}};
  input.digits = sort_digits(one_peak);
  input.conditions.settings.cluster.labels = false;
  input.conditions.models[nn::kClassifier] = model_of(inputs, {HostArray<float>(kMany, 0), {0}});
  EXPECT_EQ(expect_as_the_reference(*this, {Stage::kClustering}, input).clusters->host().size(), 1);
  input.conditions.models[nn::kClassifier] = model_of(inputs, {HostArray<float>(kMany, 0)});
  expect_as_the_reference(*this, {Stage::kClustering}, input);

  settings.half_rows = settings.half_pads = settings.half_bins = 20;
  settings.classical_estimate = true;
  input.conditions.models = {model_of(nn::Window(settings).size(), {{1}})};
  for (const NnFill fill : {NnFill::kWhole, NnFill::kPerElement})
    expect_as_the_reference(*this, {Stage::kClustering}, input,
                            {.block_size = 64, .nn_fill = fill});
}

TEST_P(Tracking, CountsBeyond16BitsGiveTheReferencesResult) {
  EXPECT_GT(expect_as_the_reference(*this, {Stage::kTracking}, many_tracks())
                .sector_tracks->host()
                .size(),
            UINT16_MAX);
  expect_as_the_reference(*this, {Stage::kTracking}, many_tracks(),
                          {.tracklet_launch = TrackletLaunch::kSingleSector});
}

TEST_P(SectorBuffers, CountsBeyond16BitsGiveTheReferencesResult) {
  const Frame frame = expect_as_the_reference(*this, {Stage::kSectorOutput},
                                              run_reference({Stage::kTracking}, many_tracks()));
  EXPECT_GT(frame.sector_output->host().sectors()[kFullSector].header().tracks, UINT16_MAX);
}

TEST_P(Merging, CountsBeyond16BitsGiveTheReferencesResult) {
  const Frame frame = expect_as_the_reference(*this, {Stage::kMerging},
                                              run_reference({Stage::kTracking}, many_tracks()));
  ASSERT_GT(frame.tracks->host().size(), UINT16_MAX);
  const auto& tracks = frame.tracks->host().records;
  EXPECT_TRUE(std::ranges::any_of(
      tracks, [](const MergedTrack& t) { return t.leg > 0 && t.primary > UINT16_MAX; }));
  EXPECT_TRUE(std::any_of(tracks.begin() + UINT16_MAX, tracks.end(),
                          [](const MergedTrack& t) { return t.crosses_electrode != 0; }));
}

TEST_P(Codec, CountsBeyond16BitsGiveTheReferencesResult) {
  Frame input = many_tracks();
  // Otherwise the stray clusters pass for tight spirals, and are dropped.
  input.conditions.settings.tube.column_clusters = 1000;
  const Frame frame = expect_as_the_reference(
      *this, {Stage::kCompression, Stage::kEncoding, Stage::kDecoding, Stage::kDecompression},
      run_reference({Stage::kTracking, Stage::kMerging}, input));
  EXPECT_GT(frame.compressed->host().header().chains, UINT16_MAX);
  EXPECT_GT(frame.compressed->host().header().unattached, UINT16_MAX);
  Frame sorted{frame.conditions, {}, {}, frame.clusters};
  sorted.conditions.settings.compress.order = 3;
  expect_as_the_reference(*this, {Stage::kCompression, Stage::kDecompression}, sorted);
}

/// A chain stops at the longest length that can be stored, and the rest of its row fills one chunk.
TEST_P(Codec, CountsBeyond16BitsInOneTrackAndInOneChunkGiveTheReferencesResult) {
  std::minstd_rand random(1);
  gen::ClusterList list;
  for (std::uint32_t i = 0; i < 2 * kMany; ++i) {
    const auto charge = static_cast<std::uint16_t>(random());
    list.emplace_back(5, Cluster{7000000 + i / 1000, 2000, 16, 16, charge, charge});
  }
  Frame input{{{.run = {.last_time_bin = kMaxLastTimeBin},
                .compress = {.modes = kModeDifferences | kModeTrackModel, .reject = 0},
                .decode = {100}}}};
  input.clusters = oracle::frame_of(list);
  std::vector<ClusterId> ids(kMany);
  std::iota(ids.begin(), ids.end(), 0);
  MergedTracks tracks{.records = {MergedTrack{}},
                      .attachment = HostArray<std::uint32_t>(list.size(), kClaimAttached)};
  tracks.clusters.push_back(ids);
  tracks.rejected.push_back(std::vector<ClusterId>{});
  input.tracks = std::move(tracks);
  const Frame frame = expect_as_the_reference(
      *this, {Stage::kCompression, Stage::kEncoding, Stage::kDecoding, Stage::kDecompression},
      input);
  EXPECT_EQ(frame.compressed->host().header().attached, kMaxChainLength);
}

}  // namespace
}  // namespace driftlock::test
