#include <driftlock/properties/draw.hpp>
#include "property-tests/properties/backend_test.hpp"

namespace driftlock::test {
namespace {

/// Tracks over any clusters, with any claims.
Frame draw_arbitrary_frame(const DetectorSettings& detector = {}) {
  Frame frame = *gen::arbitrary_cluster_frame(detector);
  const SectorTracks& source = frame.sector_tracks->host();
  MergedTracks tracks{.attachment = HostArray<std::uint32_t>(frame.clusters->host().size(), 0)};
  for (std::uint32_t track = 0; track < source.size(); ++track) {
    std::vector<ClusterId> ids;
    for (const ClusterId id : source.clusters[track]) {
      if (std::count(ids.begin(), ids.end(), id) > 0) continue;
      ids.push_back(id);
      const std::uint32_t bits = gen::one_of({kClaimPrimaryLeg, kClaimPrimaryLeg, kClaimPrimaryLeg,
                                              0U, kClaimPrimaryLeg | kClaimSteep});
      if (gen::chance(90)) tracks.attachment[id] = kClaimAttached | bits | track;
    }
    tracks.records.push_back({source.records[track].state});
    tracks.clusters.push_back(ids);
    tracks.rejected.push_back(std::vector<ClusterId>{});
  }
  validate(tracks, frame.conditions.detector());
  frame.tracks = std::move(tracks);
  return frame;
}

/// The back end gives the reference's bytes, and decodes them, so every encoder suits every
/// decoder.
CompressedClusters assert_round_trip(EveryBackend& test, const Frame& input) {
  const std::vector<Stage> there{Stage::kCompression, Stage::kEncoding};
  const Frame expected = run_reference(there, input);
  const Frame encoded = test.run_anyhow(there, input);
  for (const Stage stage : there) RC_ASSERT(first_difference(stage, expected, encoded) == "");

  Frame stored{input.conditions};
  // The decoder must take these from the stream.
  stored.conditions.settings.run = {};
  stored.conditions.settings.detector = {};
  stored.conditions.calibration = {};
  stored.encoded = EncodedClusters::open(encoded.encoded->host().bytes());
  const Frame back = test.run_anyhow({Stage::kDecoding, Stage::kDecompression}, stored);
  RC_ASSERT(first_difference(Stage::kDecoding, {.decoded = expected.compressed}, back) == "");
  const Clusters kept =
      oracle::round_trip(input.clusters->host(), input.tracks->host(), input.conditions.settings);
  RC_ASSERT(first_difference(Stage::kDecompression, {.decompressed = kept}, back) == "");
  return CompressedClusters::open(back.decoded->host().bytes());
}

Frame draw_tracked_frame(const DetectorSettings& detector = {}) {
  return run_reference({Stage::kTracking, Stage::kMerging}, *gen::helix_frame(detector));
}

TEST_P(Codec, EveryModeMaskGivesBackTheTruncatedClustersOfTracks) {
  for_all([this] {
    Frame input = draw_tracked_frame();
    input.conditions.settings.compress = *gen::compress_settings();
    const int modes = input.conditions.settings.compress.modes;
    const CompressedClusters compressed = assert_round_trip(*this, input);
    for (int mask = 0; mask < 8; ++mask)
      cover("mode mask " + std::to_string(mask), 3, modes == mask);
    cover("chains", 20, compressed.header().steps > 0);
    RC_ASSERT((modes & kModeTrackModel) != 0 || compressed.header().attached == 0U);
  });
}

TEST_P(Codec, AnyClustersAndAnyTracksRoundTrip) {
  for_all([this] {
    const Frame input = draw_arbitrary_frame();
    const CompressedClusters compressed = assert_round_trip(*this, input);
    for (const int mode : {1, 2}) {
      cover("clusters dropped in mode " + std::to_string(mode), 10,
            input.conditions.settings.compress.reject == mode &&
                compressed.size() < input.clusters->host().size());
    }
    const CompressedReader columns = compressed.columns();
    cover("a chain that changes sector", 5,
          (compressed.header().modes & kModeDifferences) != 0 &&
              std::any_of(columns.sector_step.begin(), columns.sector_step.end(),
                          [](int step) { return step != 0; }));
  });
}

TEST_P(Codec, OnAnyDetectorTheStreamAloneGivesBackTheClusters) {
  for_all([this] {
    const DetectorSettings detector = draw_detector(*this);
    const bool is_tracked = gen::chance(50);
    const CompressedClusters compressed = assert_round_trip(
        *this, is_tracked ? draw_tracked_frame(detector) : draw_arbitrary_frame(detector));
    RC_ASSERT(is_same_detector(compressed.detector(), detector));
    cover("chains along tracks", 15, is_tracked && compressed.header().steps > 0);
    const CompressedReader columns = compressed.columns();
    cover("a chain that changes sector", 5,
          (compressed.header().modes & kModeDifferences) != 0 &&
              std::any_of(columns.sector_step.begin(), columns.sector_step.end(),
                          [](int step) { return step != 0; }));
  });
}

TEST_P(Codec, UnattachedClustersAreStoredInTheChosenOrder) {
  for_all([this] {
    Frame input = *gen::arbitrary_cluster_frame();
    input.conditions.settings.compress.reject = 0;
    const CompressSettings& settings = input.conditions.settings.compress;
    const Frame encoded = run_anyhow({Stage::kCompression}, input);
    const CompressedReader columns = encoded.compressed->host().columns();
    std::uint32_t i = 0;
    for (std::uint32_t row = 0; row < kGlobalRows; ++row) {
      RC_ASSERT(columns.row_count[row] == input.clusters->host().row(row).size());
      Cluster base{};
      for (const Cluster& expected :
           oracle::unattached_order(input.clusters->host().row(row), settings)) {
        RC_ASSERT(columns.unattached.load(i, base.time_packed() + columns.time_difference[i],
                                          base.pad_packed + columns.pad_difference[i]) == expected);
        if ((settings.modes & kModeDifferences) != 0) base = expected;
        ++i;
      }
    }
    cover("a crowded frame", 50, i > 50);
  });
}

/// The checksum is made to fit, so only the decoder itself can notice.
TEST_P(Codec, SpoiledColumnsAreDecodedOrRefusedAsByTheReference) {
  for_all([this] {
    Frame frame = run_reference({Stage::kCompression}, draw_tracked_frame());
    const CompressedHeader header = frame.compressed->host().header();
    RC_PRE(header.steps > 0U && header.unattached > 0U);
    HostArray<std::byte> bytes = frame.compressed->host().bytes();
    const CompressedWriter columns = columns_at(bytes.data(), header);
    const auto any_of = [](auto column) -> auto& {
      return column[gen::between(0, static_cast<int>(column.size()) - 1)];
    };
    // Of several faults, the first must be named.
    const auto faults = [] { return gen::chance(40) ? gen::one_of({1, 4}) : 0; };
    for (int i = faults(); i > 0; --i) any_of(columns.pad_residual) += gen::one_of({1, 30000});
    if (gen::chance(20)) any_of(columns.sector_step) = gen::between(0, kSectors - 1);
    if (gen::chance(20)) any_of(columns.row_step) = gen::between(0, kRows - 1);
    for (int i = faults(); i > 0; --i) any_of(columns.pad_difference) += gen::one_of({1, 30000});
    frame.compressed = CompressedClusters::open(CompressedClusters::seal(header, bytes).bytes());

    const auto outcome = [](const std::function<Frame()>& decode) {
      return outcome_of(
          [&] { return io::content_hash({io::table_of(decode().decompressed->host())}); });
    };
    const std::string expected =
        outcome([&] { return run_reference({Stage::kDecompression}, frame); });
    RC_ASSERT(outcome([&] { return run_anyhow({Stage::kDecompression}, frame); }) == expected);
    cover("a refused chain", 10, expected.find("chain") != std::string::npos);
    cover("a refused row", 3, expected.find("sector") != std::string::npos);
  });
}

/// Here too the checksum is made to fit.
TEST_P(Codec, SpoiledChunksAreDecodedOrRefusedAsByTheReference) {
  for_all([this] {
    Frame frame = run_reference({Stage::kCompression, Stage::kEncoding},
                                gen::chance(50) ? draw_tracked_frame() : draw_arbitrary_frame());
    EncodedIndex index = frame.encoded->host().index();
    const ConstSpan<std::uint16_t> good = frame.encoded->host().words();
    HostArray<std::uint16_t> words(good.begin(), good.end());
    const auto any_of = [](auto& column) -> auto& {
      return column[gen::between(0, static_cast<int>(column.size()) - 1)];
    };
    for (int i = gen::one_of({1, 1, 6}); i > 0; --i) any_of(words) ^= 1 << gen::between(0, 15);
    if (gen::chance(20)) {
      for (int i = 0; i < 5000; i += 7) index.tables.weight[static_cast<std::size_t>(i) * 31] ^= 5;
    }
    frame.encoded = EncodedClusters::open(EncodedClusters::seal(index, words).bytes());

    const auto outcome = [](const std::function<Frame()>& decode) {
      return outcome_of([&] {
        // What a decoder accepts must be safe to use.
        const CompressedClusters columns =
            CompressedClusters::open(decode().decoded->host().bytes());
        return io::content_hash(io::tables_of(columns));
      });
    };
    const std::string expected = outcome([&] { return run_reference({Stage::kDecoding}, frame); });
    RC_ASSERT(outcome([&] { return run_anyhow({Stage::kDecoding}, frame); }) == expected);
    const bool is_refused = expected.starts_with("corrupt");
    RC_ASSERT(!is_refused || expected.ends_with("does not decode"));
    cover("a refused chunk", 30, is_refused);
    cover("a change in raw bits, which no decoder can notice", 3, !is_refused);
  });
}

TEST_P(Codec, TheLastPadOfARowIsDecodedAndTheNextRefused) {
  const auto last_pad = static_cast<std::uint16_t>(row_geometry()[5].pads * kPositionUnits - 1);
  Frame frame = run_reference({Stage::kCompression},
                              {.conditions = {{.run = {.last_time_bin = 100}}},
                               .clusters = oracle::frame_of({{5, Cluster{640, last_pad}}})});
  EXPECT_EQ(run({Stage::kDecompression}, frame).decompressed->host(), frame.clusters->host());
  const CompressedHeader header = frame.compressed->host().header();
  HostArray<std::byte> bytes = frame.compressed->host().bytes();
  ++columns_at(bytes.data(), header).pad_difference[0];
  frame.compressed = CompressedClusters::seal(header, bytes);
  EXPECT_THAT(refusal([&] { run({Stage::kDecompression}, frame); }), HasSubstr("row 5"));
}

}  // namespace
}  // namespace driftlock::test
