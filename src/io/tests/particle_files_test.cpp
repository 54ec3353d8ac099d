#include "src/io/particles/particle_files.hpp"
#include "src/core/species.hpp"
#include "src/testing/support.hpp"

#include <cmath>

namespace driftlock::test {
namespace {

Events events_of(const std::string& name, std::string_view content, bool with_decays = false) {
  const TemporaryFolder folder;
  return io::read_events(folder.write(name, content), with_decays);
}

std::string fault_of(const std::string& name, std::string_view content) {
  return refusal([&] { events_of(name, content); });
}

constexpr std::string_view kCsv =
    "event,pdg,px,py,pz\n1,211,0.3,-0.4,0.25\n1,22,1,1,1\n1,2212,0,0,9\n2,-321,-1.5,0,-2\n";

// The same two events, in MeV. The first also has beams and a decayed particle.
constexpr std::string_view kHepMc3 = R"(HepMC::Version 3.02.06
HepMC::Asciiv3-START_EVENT_LISTING
W Default
E 0 2 6
U MEV MM
W 1
A 0 GenCrossSection 1 1 -1 -1
P 1 0 2212 0 0 7e6 7e6 938 4
P 2 0 2212 0 0 -7e6 7e6 938 4
V -1 0 [1,2]
P 3 -1 211 300 -400 250 576 139.6 1
P 4 -1 111 1000 1000 1000 1737 135 2
P 5 4 22 1000 1000 1000 1732 0 1
P 6 -1 2212 0 0 9000 9049 938 1
E 1 1 2
U MEV MM
P 1 0 2212 0 0 7e6 7e6 938 4
P 2 1 -321 -1500 0 -2000 2548 493.7 1
HepMC::Asciiv3-END_EVENT_LISTING
)";

TEST(ParticleCsv, GivesKinematicsChargesAndEventsAndCountsWhatLeavesNoTrace) {
  const Events events = events_of("p.csv", kCsv);
  EXPECT_THAT(events.start, ElementsAre(0, 1, 2));
  EXPECT_EQ(events.invisible, 2);
  const Particle& pion = events.particles.at(0);
  EXPECT_FLOAT_EQ(pion.pt_gev, 0.5F);
  EXPECT_FLOAT_EQ(pion.eta, std::asinh(0.5F));
  EXPECT_FLOAT_EQ(pion.phi_rad, 6.2831853F + std::atan2(-0.4F, 0.3F));
  EXPECT_EQ(events.particles.at(1).charge, -1);
  EXPECT_FALSE(events.have_times || events.have_vertices);

  const Events plain = events_of("p.csv", "charge,pt,phi,eta,vertex_z,t0\n-1,2,1,0.5,3,40\n");
  EXPECT_EQ(plain.particles.at(0),
            (Particle{-1, 2, 1, 0.5F, 3, 40, 0, 0, 0, -kPion, 1, {}, 0, Particle::kNone, 0}));
  EXPECT_TRUE(plain.have_times && plain.have_vertices);
}

TEST(ParticleCsv, FilesAsPeopleSaveThemGiveTheCleanResult) {
  const Events saved = events_of(
      "p.csv",
      "\xEF\xBB\xBFMy "
      "particles;;\r\n\r\nPZ;Note;\"Event\";PDG;Px;Py\r\n0,25;\"a;b\";one;211;0,3;-0,4\r\n"
      "-2;;two;-321;-1,5;0\r\n;;;;;\r\n1;;one;22;1;1\r\n");
  EXPECT_TRUE(saved.particles == events_of("p.csv", kCsv).particles);
  EXPECT_THAT(saved.start, ElementsAre(0, 1, 2));
  EXPECT_THAT(saved.ignored_columns, ElementsAre("note"));

  const Events spelled =
      events_of("p.csv", "PID;Px;Py;Pz;Vertex Z;Event ID\n211;1;0;0;100;a\n211;1;0;0;9;b\n");
  EXPECT_EQ(spelled.particles.at(0).vertex_z_cm, 100);
  EXPECT_THAT(spelled.start, ElementsAre(0, 1, 2));
}

TEST(ParticleCsv, WhatIsAmbiguousOrImpossibleIsNamed) {
  EXPECT_THAT(fault_of("p.csv", "px,py,pz\n1,1,1\n"),
              HasSubstr("p.csv, line 1: there must be a column 'pdg'"));
  EXPECT_THAT(fault_of("p.csv", "pdg,px,py,pz\n21,1,1,1\n"), HasSubstr("line 2: PDG code 21"));
  EXPECT_THAT(fault_of("p.csv", "pdg,px,py,pz\n211,\"1,500\",1,1\n"),
              HasSubstr("may group thousands"));
  EXPECT_THAT(fault_of("p.csv", "pdg,charge,pt,phi,eta\n11,1,1,1,1\n"),
              HasSubstr("PDG code 11 has -1"));
  EXPECT_THAT(fault_of("p.csv", "event,pdg,px,py,pz\n,11,1,1,1\n"),
              HasSubstr("the event is blank"));
  EXPECT_THAT(fault_of("p.csv", "charge,pt,phi,eta\n1,1,90,1\n"), HasSubstr("must be in radians"));
  EXPECT_THAT(fault_of("p.csv", "charge,pt,phi,eta\n1,nan,1,1\n"),
              HasSubstr("not a finite number"));
}

/// For each particle its code, event, generator's id and parent.
std::vector<std::array<std::int32_t, 4>> lineage_of(const Events& events) {
  std::vector<std::array<std::int32_t, 4>> lineage;
  for (const Particle& p : events.particles)
    lineage.push_back({p.pdg, p.event, p.generator_id, p.parent});
  return lineage;
}

TEST(ParticleCsv, AParentIsFoundByItsIdInItsOwnEventAndEndsAtItsDaughters) {
  const std::string text =
      "event,id,parent,pdg,px,py,pz,vx\n"
      "a,7,3,211,1,0,0,4\nb,3,,321,1,0,0,0\na,3,-1,310,1,0,0,0\nb,4,3,-13,1,0,0,90\nb,5,99,11,1,0,"
      "0,0\n";
  const Events events = events_of("p.csv", text, true);
  EXPECT_EQ(lineage_of(events),
            (decltype(lineage_of(events)){
                {211, 0, 7, 1}, {310, 0, 3, -1}, {321, 1, 3, -1}, {-13, 1, 4, 2}, {11, 1, 5, -1}}));
  EXPECT_EQ(events.particles[1].flight_cm, 4);
  EXPECT_EQ(events.particles[2].flight_cm, 90);
  EXPECT_EQ(events.orphans, 1);
  EXPECT_EQ(events_of("p.csv", text).orphans, 2);

  EXPECT_THAT(fault_of("p.csv", "parent,pdg,px,py,pz\n1,11,1,1,1\n"),
              HasSubstr("needs a column 'id'"));
  const std::string header = "id,parent,pdg,px,py,pz\n";
  EXPECT_THAT(fault_of("p.csv", header + "1,,11,1,1,1\n1,,11,1,1,1\n"),
              HasSubstr("line 3: line 2 of the same event already has the id 1"));
  EXPECT_THAT(fault_of("p.csv", header + "1,2,11,1,1,1\n2,1,11,1,1,1\n"),
              HasSubstr("line 2: the particle descends from itself"));
}

TEST(HepMc, WithDecaysNeutralParticlesAreKeptAsParents) {
  const Events events = events_of("events.txt", kHepMc3, true);
  EXPECT_EQ(lineage_of(events),
            (decltype(lineage_of(events)){
                {211, 0, 3, -1}, {111, 0, 4, -1}, {22, 0, 5, 1}, {-321, 1, 2, -1}}));
  EXPECT_GT(events.particles[1].flight_cm, 0);

  // Sorting by momentum puts the daughter first.
  const Events old = events_of("old.hepmc", R"(HepMC::IO_GenEvent-START_EVENT_LISTING
E 1 -1 -1 -1 -1 0 0 2 1 0 0 0
U GEV MM
V -1 0 0 0 0 0 0 1 0
P 10001 310 0.1 0 1 1.1 0.5 2 0 0 -2 0
V -2 0 3 0 30 0 0 1 0
P 10002 -211 0.3 0 0.5 0.6 0.14 1 0 0 0 0
HepMC::IO_GenEvent-END_EVENT_LISTING
)",
                               true);
  EXPECT_EQ(lineage_of(old), (decltype(lineage_of(old)){{-211, 0, 10002, 1}, {310, 0, 10001, -1}}));
}

TEST(HepMc, GivesTheFinalStateOfEachEventInBothVersions) {
  const Events expected = events_of("p.csv", kCsv);
  const Events events = events_of("events.txt", kHepMc3);
  ASSERT_EQ(events.particles.size(), 2);
  EXPECT_TRUE(events.start == expected.start && events.invisible == 2);
  for (std::size_t i = 0; i < 2; ++i) {
    EXPECT_EQ(events.particles[i].pdg, expected.particles[i].pdg);
    EXPECT_FLOAT_EQ(events.particles[i].pt_gev, expected.particles[i].pt_gev);
    EXPECT_FLOAT_EQ(events.particles[i].eta, expected.particles[i].eta);
  }

  const Events old = events_of("old.hepmc", R"(
HepMC::Version 2.06.09
HepMC::IO_GenEvent-START_EVENT_LISTING
E 1 -1 -1 -1 -1 0 0 2 1 0 0 1 1.0
U GEV MM
V -1 0 30 40 -20 0 1 1 1 0.5
P 1 310 0 0 1 1.1 0.5 2 0 0 -1 0
P 2 -211  0.3  0.4 0 0.52 0.14 1 0 0 0 0
V -2 0 0 0 0 0 0 1 0
P 3 13 1 0 0 1 0.1 1 0 0 0 0
HepMC::IO_GenEvent-END_EVENT_LISTING
)");
  ASSERT_EQ(old.particles.size(), 2);  // One is from a vertex that nothing enters.
  const Particle& pion = old.particles[1];
  EXPECT_EQ(pion.at_vertex(), (Kinematics{3, 4, -2, 0.5F, std::atan2(4.0F, 3.0F), 0}));
  EXPECT_EQ(pion.primary, 0);
}

TEST(HepMc, ALongChainOfParentsThatAreListedLaterHandsDownItsPosition) {
  constexpr int kParticles = 1000;
  std::string text = "HepMC::Asciiv3-START_EVENT_LISTING\nE 0 1000 1000\nU MEV MM\n";
  for (int i = 1; i <= kParticles; ++i) {
    text += "P " + std::to_string(i) + " " + std::to_string(i < kParticles ? i + 1 : -1) + " 211 " +
            std::to_string(i) + " 0 0 2000 139.6 1\n";
  }
  const Events events =
      events_of("e.hepmc", text + "V -1 0 [] @ 0 0 70 0\nHepMC::Asciiv3-END_EVENT_LISTING\n");
  ASSERT_EQ(events.particles.size(), kParticles);
  for (int i = 0; i < kParticles; ++i) {
    ASSERT_FLOAT_EQ(events.particles[i].pt_gev, static_cast<float>(i + 1) / 1000);
    ASSERT_FLOAT_EQ(events.particles[i].vertex_z_cm, 7);
  }
}

TEST(HepMc, ADamagedFileIsRefusedWithItsLine) {
  const auto changed = [](const std::string& from, const std::string& to) {
    std::string text(kHepMc3);
    return fault_of("e.hepmc", text.replace(text.find(from), from.size(), to));
  };
  EXPECT_THAT(changed("HepMC::Asciiv3-END_EVENT_LISTING\n", ""),
              HasSubstr("seems to be truncated"));
  EXPECT_THAT(changed("P 6 -1 2212 0 0 9000 9049 938 1\n", ""),
              HasSubstr("e.hepmc, line 4: the event"));
  EXPECT_THAT(changed("300 -400", "300,5 -400"),
              HasSubstr("line 11: '300,5' is not a finite number"));
  EXPECT_THAT(changed("P 3 -1 211", "P 3 -7 211"), HasSubstr("has no vertex -7"));
  EXPECT_THAT(changed("P 3 -1 211", "P 3 -1 211.7"), HasSubstr("'211.7' is not a whole number"));
  EXPECT_THAT(changed("[1,2]", "[3]"), HasSubstr("descends from itself"));
  const std::string old = "HepMC::IO_GenEvent-START_EVENT_LISTING\nE 1 -1 -1 -1 -1 0 0 1 1 0 0 0\n";
  EXPECT_THAT(fault_of("e.hepmc", old + "P 2 -211 0.3 0.4 0 0.52 0.14 1 0 0 0 0\n"),
              HasSubstr("line 3: no vertex counts"));
  EXPECT_THAT(fault_of("e.hepmc", old + "V -1 0 0 0 0 0 1 1 200000000\n"),
              HasSubstr("line 3: the line ends early"));
  EXPECT_THAT(changed("MEV", "TEV"), HasSubstr("line 5: the units"));
}

TEST(InputFiles, OneBeyondItsLimitIsRefusedBeforeItIsRead) {
  const TemporaryFolder folder;
  const auto path = folder.write("huge.csv", kCsv);
  std::filesystem::resize_file(path, std::uintmax_t{65} << 30);  // It takes no room.
  EXPECT_THAT(refusal([&] { io::read_events(path); }),
              HasSubstr("huge.csv: it is longer than 64 GiB"));
}

}  // namespace
}  // namespace driftlock::test
