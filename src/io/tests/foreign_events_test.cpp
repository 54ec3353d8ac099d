// Events as generators and their users write them.

#include <driftlock/io/frame_file.hpp>
#include "src/testing/program.hpp"

#include <fmt/core.h>

#include <cmath>

namespace driftlock::test {
namespace {

const std::string simulate = "driftlock simulate --set sim.vertexSigma=0 -o frame.h5 --particles ";
const std::string cases = "\"$CASES\"/events/";

class ForeignEvents : public Program {
 protected:
  [[nodiscard]] Truth stored_truth() const {
    return io::read_frame(folder_ / "frame.h5").truth->host();
  }

  /// Also sees that the frame is made again from what it stores.
  Truth truth_of(const std::string& particles) const {
    succeed(simulate + particles +
            "; driftlock simulate --from frame.h5 -o again.h5; cmp frame.h5 again.h5");
    return stored_truth();
  }
};

TEST_F(ForeignEvents, AVertexKeepsItsTimeAndAnEventItsPosition) {
  const Truth piled = truth_of(cases + "time1.hepmc");
  EXPECT_EQ(piled.particles.at(0).collision_time_bin, 0);
  EXPECT_NEAR(piled.particles.at(1).collision_time_bin, 10.02, 0.001);
  EXPECT_GT(piled.particles.at(1).rows_crossed, 100);
  EXPECT_EQ(truth_of(cases + "event_position_mm.hepmc").particles.at(0).vertex_z_cm, 5);
}

TEST_F(ForeignEvents, AnEventWithoutAFinalStateIsRefusedWithItsCodes) {
  EXPECT_THAT(
      output_of(2, simulate + cases + "status1.hepmc"),
      AllOf(HasSubstr("line 3: no particle of the event has status 1"), HasSubstr("4, 11")));
}

TEST_F(ForeignEvents, ADecayedParticleIsFollowedToItsEndVertex) {
  for (const char* detector : {"", " --set sim.innerMaterial=0"}) {
    const Truth truth = truth_of(cases + "kink1.hepmc" + detector);
    ASSERT_EQ(truth.particles.size(), 2);
    EXPECT_EQ(truth.particles[1].parent, 0);
    EXPECT_EQ(truth.particles[0].pdg, 321);
    EXPECT_NEAR(truth.particles[0].flight_cm, std::hypot(200, 20), 0.001);
    const Crossing last = truth.crossings.at(truth.particles[0].rows_crossed - 1);
    EXPECT_NEAR(row_geometry()[last.row].x_cm, 198.5, 2);
    EXPECT_EQ(truth.particles[1].vertex_x_cm, 200);
    EXPECT_GT(truth.particles[1].rows_crossed, 20);
  }
  folder_.write("kaon.csv", "pdg,pt,phi,eta,flight\n321,10,0.17,0,120\n");
  EXPECT_NEAR(row_geometry()[truth_of("kaon.csv --preset gun").crossings.back().row].x_cm, 119.5,
              1);
}

TEST_F(ForeignEvents, ANeutralParticleDecaysUnlessItsDaughtersAreGiven) {
  // The second line misses the detector, so those behind it move up.
  folder_.write("v0.csv",
                "event,id,parent,pdg,px,py,pz,vx\n"
                "a,1,,3122,1,0,0,0\na,2,,13,9,0,9,900\nb,1,,310,1,0,0,0\n"
                "b,2,1,211,0.5,0.2,0,3\nb,3,1,-211,0.5,-0.2,0,3\n");
  const auto daughters = [](const Truth& truth, std::int32_t parent) {
    return std::ranges::count(truth.particles, parent, &Particle::parent);
  };
  const Truth truth = truth_of("v0.csv");
  EXPECT_EQ(daughters(truth, 0), 2);
  EXPECT_EQ(daughters(truth, 1), 2);
  EXPECT_TRUE(truth.particles[2].parent == 1 && truth.particles[2].event == 1 &&
              truth.particles[2].generator_id == 2);
  EXPECT_TRUE(truth.particles[4].parent == 0 && truth.particles[4].event == 0 &&
              truth.particles[4].generator_id == Particle::kNone);

  succeed("driftlock export frame.h5 --table truth -o truth.csv");
  EXPECT_EQ(daughters(truth_of("truth.csv"), 0), 2);
  EXPECT_EQ(truth_of("v0.csv --set sim.decays=false").particles.size(), 2);

  succeed("driftlock simulate --particles v0.csv --per-event -o frames");
  const Truth second = io::read_frame(folder_ / "frames/frame-00001.h5").truth->host();
  EXPECT_TRUE(second.particles.at(1).parent == 0 && second.particles[1].event == 1);
}

TEST_F(ForeignEvents, EveryParticleIsSimulatedOrCounted) {
  const auto counts_of = [&](const std::string& name) {
    const auto counts = report_of(simulate + cases + name + " --set sim.decays=false")["counts"];
    return std::vector<int>{counts["particles"], counts["invisible_particles"],
                            counts["intermediate_particles"]};
  };
  EXPECT_THAT(counts_of("species1.hepmc"), ElementsAre(1, 1, 2));
  EXPECT_THAT(counts_of("parent_later1.hepmc"), ElementsAre(9, 0, 7));
  EXPECT_NEAR(stored_truth().particles.at(0).vertex_x_cm, 2.0714345, 1e-6);

  succeed("sed 's/2009900000 [^ ]*/2009900000 1/' " + cases + "species1.hepmc > moving.hepmc");
  EXPECT_THAT(output_of(2, simulate + "moving.hepmc"), HasSubstr("line 9: PDG code 2009900000"));
}

TEST_F(ForeignEvents, APipeGivesTheSameAsTheFile) {
  folder_.write("my.csv", "pdg,pt,phi,eta\n211,1,0,0\n");
  for (const std::string& file : {cases + "plain.hepmc", std::string("my.csv")}) {
    succeed(
        fmt::format("{0}{1}; mv frame.h5 first.h5; gzip < {1} | {0}/dev/stdin", simulate, file));
    succeed("cmp first.h5 frame.h5");
  }
}

TEST_F(ForeignEvents, AParticleFromOutsideIsFollowedOrCountedIfItMisses) {
  folder_.write("outside.csv",
                "pdg,px,py,pz,vx,vy,vz\n13,0,-50,1,0,400,30\n13,0,50,1,0,400,30\n"
                "211,1,0.2,-2,0,0,500\n211,0.1,0,0,0,600,0\n");
  const Truth truth = truth_of("outside.csv");
  ASSERT_EQ(truth.particles.size(), 2);
  EXPECT_GT(truth.particles[0].rows_crossed, 290);  // In through the top, and out at the bottom.
  EXPECT_GT(truth.particles[1].rows_crossed, 80);
  EXPECT_EQ(report_of(simulate + "outside.csv")["counts"]["invisible_particles"], 2);

  // Without matter, it crosses each row where its twin does, which starts inside.
  folder_.write("axis.csv", "pdg,px,py,pz,vz\n211,1,0.4,-1,400\n211,1,0.4,-1,200\n");
  for (const char* flight : {"false", "true;sim.innerMaterial=0"}) {
    const Truth twins =
        truth_of("axis.csv --preset gun --set 'sim.fullFlight=" + std::string(flight) + "'");
    EXPECT_GT(twins.particles.at(0).rows_crossed, 50);
    const Crossing outer = twins.crossings.at(twins.particles[0].rows_crossed - 1);
    EXPECT_EQ(outer.row, twins.crossings.back().row);
    EXPECT_NEAR(std::fabs(outer.pad - row_geometry()[outer.row].pads / 2.0 + 0.5),
                std::fabs(twins.crossings.back().pad - row_geometry()[outer.row].pads / 2.0 + 0.5),
                0.02);
  }
}

TEST_F(ForeignEvents, AColumnThatMayBeAMissingOneIsRefused) {
  const auto with_column = [&](const std::string& name, const std::string& value = "1") {
    folder_.write("my.csv", "pdg,px,py,pz," + name + "\n211,1,0,0," + value + "\n");
    return simulate + "my.csv";
  };
  for (const auto& [name, meant] : {std::pair("z", "vertex_z"),
                                    {"prod_vtx_x", "vertex_x"},
                                    {"time", "t0"},
                                    {"EventNumber", "event"},
                                    {"primry", "primary"}}) {
    EXPECT_THAT(output_of(2, with_column(name)), HasSubstr("may stand for '" + std::string(meant)));
  }
  EXPECT_THAT(output_of(2, with_column("status", "2")), HasSubstr("line 2: the status is not 1"));
  succeed(with_column("status,e,mass,weight,note", "1,1,0.14,1,a"));
  succeed("driftlock export frame.h5 --table truth -o truth.csv; " + simulate + "truth.csv");
}

TEST_F(ForeignEvents, ATriggeredFrameLastsAFullDrift) {
  const auto crossings_with = [&](const std::string& drift) {
    return report_of("driftlock simulate --tracks 10 -o frame.h5 --set run.driftPerBin=" +
                     drift)["counts"]["crossings"];
  };
  const int usual = crossings_with("0.515");
  EXPECT_EQ(crossings_with("0.25"), usual);
  EXPECT_EQ(report_of("driftlock reco frame.h5 -o out.h5")["counts"]["tracks"], 10);
  succeed("driftlock simulate --from frame.h5 -o again.h5; cmp frame.h5 again.h5");
  EXPECT_THAT(output_of(2, "driftlock simulate -o slow.h5 --set run.driftPerBin=0.05"),
              HasSubstr("a triggered frame has 4000 at most"));
}

TEST_F(ForeignEvents, FramesWithAShortDriftOrAnUnfollowedParticleAreMadeAgainAsStored) {
  for (const char* name : {"short_drift", "unfollowed"}) {
    succeed("zstd -dc " + cases + name +
            ".h5.zst > frame.h5; driftlock simulate --from frame.h5 -o again.h5");
    EXPECT_TRUE(io::read_frame(folder_ / "again.h5").truth->host() == stored_truth()) << name;
    succeed("driftlock compare frame.h5 again.h5");
  }
}

TEST_F(ForeignEvents, OnlyItsOwnModuleLinksHepMc) {
  EXPECT_THAT(succeed(R"(ldd "$BUILD"/lib/driftlock/hepmc.so)"), HasSubstr("libHepMC3"));
  EXPECT_THAT(succeed(R"(ldd "$BUILD"/bin/driftlock "$BUILD"/lib/*.so)"),
              ::testing::Not(HasSubstr("libHepMC3")));
}

TEST_F(ForeignEvents, WithoutThatModuleHepMcIsRefusedAndCsvIsRead) {
  succeed(
      R"(mkdir -p bin lib/driftlock; cp "$BUILD"/bin/driftlock bin; ln -s "$BUILD"/lib/*.so lib)");
  EXPECT_THAT(output_of(3, "bin/" + simulate + cases + "plain.hepmc"),
              AllOf(HasSubstr("lib/driftlock/hepmc.so"), HasSubstr("as CSV")));
  folder_.write("pion.csv", "pdg,px,py,pz\n211,1,0,0.5\n");
  succeed("bin/" + simulate + "pion.csv");
  EXPECT_EQ(stored_truth().particles.at(0).pdg, 211);
}

}  // namespace
}  // namespace driftlock::test
