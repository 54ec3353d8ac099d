#include <driftlock/properties/draw.hpp>
#include "property-tests/properties/backend_test.hpp"

#include <cmath>

namespace driftlock::test {
namespace {

void assert_cluster(const OutputCluster& out, ClusterId id, std::uint32_t sector,
                    const Frame& frame, const Detector& detector) {
  const Clusters& clusters = frame.clusters->host();
  const Cluster& cluster = clusters.records[id];
  const RunSettings& run = frame.conditions.settings.run;
  RC_ASSERT(out.id == id);
  RC_ASSERT(sector * kRows + out.row == group_of(clusters.row_start, id));
  RC_ASSERT(out.flags == cluster.flags());
  RC_ASSERT(out.qtot == cluster.qtot);
  const RowGeometry& row = detector.row[out.row];
  const double drift = (double{cluster.time_bin()} - run.time_origin) * run.drift_per_bin;
  const double top = run.last_time_bin == kTriggered
                         ? double{detector.drift_length_cm}
                         : run.last_time_bin * double{run.drift_per_bin};
  RC_ASSERT(out.x == row.x_cm);
  RC_ASSERT(std::fabs(out.y - detector.side_sign(sector) * (cluster.pad() - (row.pads - 1) / 2.0) *
                                  row.pad_width_cm) <
            1e-5 * std::max(1.0, row.half_width_cm / 50.0));
  RC_ASSERT(std::fabs(out.z - detector.side_sign(sector) * (top - drift)) < 5e-3);
}

void assert_track(const OutputTrack& out, const SectorTrack& track) {
  const TrackState& t = track.state;
  RC_ASSERT(std::cmp_equal(out.id, track.id));
  RC_ASSERT(
      (std::array{out.x, out.y, out.z, out.sin_phi, out.dz_ds, out.q_over_pt, out.z_offset}) ==
      (std::array{t.x, t.y, t.z, t.sin_phi, t.dz_ds, t.q_over_pt, t.z_offset}));
  const std::array<std::array<float, 5>, 5> matrix{{{t.c_yy, 0, t.c_ys, 0, t.c_yq},
                                                    {0, t.c_zz, 0, t.c_zt, 0},
                                                    {t.c_ys, 0, t.c_ss, 0, t.c_sq},
                                                    {0, t.c_zt, 0, t.c_tt, 0},
                                                    {t.c_yq, 0, t.c_sq, 0, t.c_qq}}};
  for (std::size_t i = 0, k = 0; i < 5; ++i) {
    for (std::size_t j = 0; j <= i; ++j) RC_ASSERT(out.covariance.at(k++) == matrix.at(i).at(j));
  }
}

/// Each buffer is read from a copy at another address.
void assert_buffers(const Frame& frame) {
  const Detector detector = frame.conditions.detector();
  const SectorTracks& tracks = frame.sector_tracks->host();
  const std::vector<SectorBuffer> originals = frame.sector_output->host().sectors();
  for (std::uint32_t sector = 0; sector < kSectors; ++sector) {
    const ConstSpan<std::byte> bytes = originals[sector].bytes();
    HostArray<std::byte> elsewhere(8 + bytes.size());
    std::copy(bytes.begin(), bytes.end(), &elsewhere[8]);
    const SectorBuffer buffer({&elsewhere[8], bytes.size()});

    std::uint32_t i = tracks.sector_start[sector];
    std::uint32_t local = 0;
    std::uint32_t clusters = 0;
    for (const OutputTrack& track : buffer) {
      assert_track(track, tracks.records[i]);
      RC_ASSERT(track.clusters().size() == tracks.clusters[i].size());
      for (std::size_t j = 0; j < track.clusters().size(); ++j, ++clusters) {
        assert_cluster(track.clusters()[j], tracks.clusters[i][j], sector, frame, detector);
      }
      local += 1 - tracks.records[i++].extrapolated;
    }
    RC_ASSERT(i == tracks.sector_start[sector + 1]);
    RC_ASSERT(buffer.header().local_tracks == local);
    RC_ASSERT(bytes.size() == 24 + 100 * (i - tracks.sector_start[sector]) + 20 * clusters);
  }
}

TEST_P(SectorBuffers, ASectorBufferCopiedElsewhereReadsBackAsTheTracks) {
  for_all([this] {
    const Frame frame =
        run_anyhow({Stage::kSectorOutput}, run_reference({Stage::kTracking}, *gen::helix_frame()));
    assert_buffers(frame);
    cover("tracks", 60, frame.sector_tracks->host().size() > 0);
  });
}

TEST_P(SectorBuffers, OnAnyDetectorTheBuffersReadBackAsTheTracks) {
  for_all([this] {
    const Frame frame =
        run_anyhow({Stage::kSectorOutput},
                   run_reference({Stage::kTracking}, *gen::helix_frame(draw_detector(*this))));
    assert_buffers(frame);
    cover("tracks", 40, frame.sector_tracks->host().size() > 0);
  });
}

TEST_P(SectorBuffers, ARegionIsFilledExactlyOrLeftUntouched) {
  for_all([this] {
    const Frame frame =
        run_reference({Stage::kTracking, Stage::kSectorOutput}, *gen::helix_frame());
    const SectorOutput& expected = frame.sector_output->host();
    const std::size_t used = gen::one_of({0, 5, 8});
    const std::size_t start = round_up(used, 8);
    const std::size_t needed = start + expected.bytes().size();
    const HostArray<std::byte> fresh(needed + gen::one_of({0, 1, -1}), std::byte{0x5A});
    HostArray<std::byte> memory = fresh;
    OutputRegion region{memory, used};
    cover("a region one byte short", 15, memory.size() < needed);
    try {
      const Product<SectorOutput> output = backend_for(frame)->write_sectors(
          *frame.clusters, *frame.sector_tracks, frame.conditions, &region);
      RC_ASSERT(region.used == needed);
      RC_ASSERT(output.host().bytes().data() - memory.data() == static_cast<std::ptrdiff_t>(start));
      RC_ASSERT(output.host() == expected);
      std::fill_n(&memory[start], needed - start, std::byte{0x5A});
    } catch (const CapacityError& error) {
      RC_ASSERT(memory.size() < needed);
      RC_ASSERT(error.required_bytes() == needed);
      RC_ASSERT(region.used == used);
    }
    RC_ASSERT((memory == fresh));
  });
}

TEST_P(SectorBuffers, AnAllocatorTakesPrecedenceOverARegion) {
  Frame frame{.clusters = Clusters{}, .sector_tracks = SectorTracks{}};
  frame.conditions.settings.run.last_time_bin = 100;
  const auto write = [&](OutputRegion region) {
    return backend_for(frame)->write_sectors(*frame.clusters, *frame.sector_tracks,
                                             frame.conditions, &region);
  };
  HostArray<std::byte> memory;
  const Product<SectorOutput> output = write({.allocate = [&](std::size_t bytes) {
    memory.resize(bytes);
    return memory.data();
  }});
  EXPECT_EQ(memory.size(), 896);  // 36 headers, rounded up to 64.
  EXPECT_EQ(output.host().bytes().data(), memory.data());
  EXPECT_EQ(output.host().sectors().size(), kSectors);
  EXPECT_THROW(write({memory, 0, [](std::size_t) { return nullptr; }}), CapacityError);
  EXPECT_THROW(write({memory, 0, [&](std::size_t) { return &memory[1]; }}), CapacityError);
}

}  // namespace
}  // namespace driftlock::test
