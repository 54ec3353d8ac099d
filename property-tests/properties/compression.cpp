#include <driftlock/properties/generators/draw.hpp>
#include <driftlock/properties/properties/backend_test.hpp>

namespace driftlock::test {
namespace {

class Codec : public EveryBackend {
 protected:
  /// The back end gives the reference's bytes, and decodes them, so every encoder suits every
  /// decoder.
  CompressedClusters assert_round_trip(const Frame& input) {
    const Frame encoded = run_anyhow({Stage::kCompression}, input);
    RC_ASSERT(first_difference(Stage::kCompression, run_reference({Stage::kCompression}, input),
                               encoded) == "");

    Frame stored{input.conditions};
    stored.conditions.settings.run = {};  // The decoder must take these from the header.
    stored.compressed = CompressedClusters::open(encoded.compressed->host().bytes());
    const Clusters expected = oracle::round_trip(input.clusters->host(), input.conditions.settings);
    RC_ASSERT(first_difference(Stage::kDecompression, {.decompressed = expected},
                               run_anyhow({Stage::kDecompression}, stored)) == "");
    return stored.compressed->host();
  }

  static Frame draw_tracked_frame() {
    return run_reference({Stage::kTracking}, *gen::helix_frame());
  }
};

TEST_P(Codec, EveryModeMaskGivesBackTheTruncatedClustersOfTracks) {
  for_all([this] {
    Frame input = draw_tracked_frame();
    input.conditions.settings.compress = *gen::compress_settings();
    const int modes = input.conditions.settings.compress.modes;
    const CompressedClusters compressed = assert_round_trip(input);
    for (int mask = 0; mask < 8; ++mask)
      cover("mode mask " + std::to_string(mask), 3, modes == mask);
    cover("chains", 20, compressed.header().steps > 0);
    RC_ASSERT((modes & kModeTrackModel) != 0 || compressed.header().attached == 0U);
  });
}

TEST_P(Codec, AnyClustersAndAnyTracksRoundTrip) {
  for_all([this] {
    const CompressedClusters compressed = assert_round_trip(*gen::arbitrary_cluster_frame());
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
    input.sector_tracks.reset();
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
    if (gen::chance(40)) any_of(columns.pad_residual) += gen::one_of({1, 30000});
    if (gen::chance(20)) any_of(columns.sector_step) = gen::between(0, kSectors - 1);
    if (gen::chance(20)) any_of(columns.row_step) = gen::between(0, kRows - 1);
    if (gen::chance(40)) any_of(columns.pad_difference) += gen::one_of({1, 30000});
    frame.compressed = CompressedClusters::open(CompressedClusters::seal(header, bytes).bytes());

    const auto outcome = [](const std::function<Frame()>& decode) -> std::string {
      try {
        return io::content_hash({io::table_of(decode().decompressed->host())});
      } catch (const InputError& error) {
        return error.what();
      }
    };
    const std::string expected =
        outcome([&] { return run_reference({Stage::kDecompression}, frame); });
    RC_ASSERT(outcome([&] { return run_anyhow({Stage::kDecompression}, frame); }) == expected);
    cover("a refused chain", 10, expected.find("chain") != std::string::npos);
    cover("a refused row", 3, expected.find("sector") != std::string::npos);
  });
}

INSTANTIATE_TEST_SUITE_P(, Codec, ::testing::Values("cpu", "emu", "cuda", "hip"),
                         [](const auto& backend) { return backend.param; });

}  // namespace
}  // namespace driftlock::test
