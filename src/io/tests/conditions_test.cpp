// The field, the drift and the read-out mode travel with the data, and are never guessed.

#include "src/testing/program.hpp"

#include <fmt/core.h>
#include <rapidcheck.h>

namespace driftlock::test {
namespace {

const std::string frame_in_weak_field =
    "driftlock simulate --tracks 10 --set run.bz=2 -o f.h5; driftlock reco f.h5 -o want.h5\n";

/// Settings for a few tracks under any conditions.
std::string random_conditions() {
  const auto between = [](int low, int high) {
    return *rc::gen::resize(100, rc::gen::inRange(low, high + 1));
  };
  return fmt::format(
      "sim.seed={};run.bz={};run.driftPerBin={};run.timeOrigin={};run.material={};"
      "run.lastTimeBin={};sim.gainSpread={};sim.deadPads={};sim.distortion={}",
      between(1, 1000000), between(-60, 60) / 10.0, between(440, 600) / 1000.0,
      between(0, 40) / 10.0, between(0, 2), between(0, 1) * between(700, 1500), between(0, 1) * 0.1,
      between(0, 1) * 0.03, between(0, 2));
}

TEST_F(Program, AFrameGivesItsOwnTracksAfterEveryPairOfFormats) {
  // `through FORMAT INPUT NAME` writes the input in that format, and prints the new file's name.
  const std::string script = R"sh(
      rm -f ./*
      driftlock simulate --tracks 6 --set "$conditions" -o frame.h5 -q
      driftlock reco frame.h5 -o want.h5 -q
      through() {
        case $1 in
          h5|raw|csv) driftlock convert "$2" -o "$3.$1" -q; echo "$3.$1" ;;
          zst) driftlock convert "$2" -o "$3.raw" -q; zstd -q --rm "$3.raw"; echo "$3.raw.zst" ;;
          table) driftlock export "$2" --table digits -o "$3.csv"; echo "$3.csv" ;;
          clusters) driftlock reco "$2" -o "$3.h5" --steps clustering -q
                    driftlock export "$3.h5" --table clusters -o "$3.csv"; echo "$3.csv" ;;
          stream) driftlock reco "$2" -o "$3.z.h5" --compressed-only -q
                  driftlock decompress "$3.z.h5" -o "$3.h5" -q; echo "$3.h5" ;;
        esac
      }
      formats='h5 raw csv zst table clusters stream'
      for first in $formats; do
        one=$(through $first frame.h5 $first)
        for second in $formats; do
          case $first-$second in
            clusters-h5|clusters-stream|stream-stream) ;;
            clusters-*|stream-*)  # Clusters cannot become digits again.
              set +e; (set -e; through $second $one $first-$second) >/dev/null 2>&1; status=$?; set -e
              test $status = 2; continue ;;
          esac
          driftlock reco "$(through $second $one $first-$second)" -o got.h5 -q
          driftlock compare want.h5 got.h5 --only conditions,merging -q
        done
      done)sh";
  rc::detail::TestParams few = rc::detail::configuration().testParams;
  few.maxSuccess = std::max(1, few.maxSuccess / 50);
  few.disableShrinking = true;
  const auto property = [&] {
    const std::string conditions = random_conditions();
    const Outcome outcome = shell("conditions='" + conditions + "'" + script);
    RC_LOG() << conditions << '\n' << outcome.output;
    RC_ASSERT(outcome.status == 0);
  };
  const rc::detail::TestResult result =
      rc::detail::checkTestable(property, rc::detail::TestMetadata{}, few);
  std::ostringstream account;
  rc::detail::printResultMessage(result, account);
  EXPECT_TRUE(result.is<rc::detail::SuccessResult>()) << account.str();
}

TEST_F(Program, DataWithoutItsConditionsIsClusteredButNeverTracked) {
  succeed(frame_in_weak_field + R"(
      driftlock convert f.h5 -o d.raw; driftlock convert f.h5 -o d.csv; rm d.*.conditions.h5
      driftlock reco d.raw -o clusters.h5 --steps clustering
      driftlock convert d.csv -o digits.h5)");
  for (const std::string input : {"d.raw", "d.csv", "clusters.h5", "digits.h5"}) {
    for (const char* command : {"reco -o got.h5", "verify", "display -o page.html"}) {
      EXPECT_THAT(output_of(2, fmt::format("driftlock {} {}", command, input)),
                  AllOf(HasSubstr(input + ": tracking needs the field"),
                        HasSubstr("--set 'run.bz="), HasSubstr("--conditions")));
    }
    succeed("driftlock reco " + input + R"( -o got.h5 --conditions f.h5
        driftlock compare want.h5 got.h5)");
  }
  EXPECT_THAT(output_of(2, "driftlock reco d.csv -o x.h5 --set 'run.bz=2;run.lastTimeBin=0'"),
              AllOf(HasSubstr("needs the drift"), Not(HasSubstr("run.bz"))));
  succeed(R"(driftlock reco d.csv -o got.h5 \
                 --set 'run.bz=2;run.lastTimeBin=0;run.driftPerBin=0.514984;run.material=0'
             driftlock compare want.h5 got.h5)");
  EXPECT_EQ(report_of("driftlock info clusters.h5")["missing_conditions"].size(), 3);
}

TEST_F(Program, ATimeframeFileWithoutSettingsNeedsThemGiven) {
  succeed(R"(zstd -dq --output-dir-flat . "$CASES"/conditions/bz2*.zst)");
  EXPECT_THAT(output_of(2, "driftlock reco bz2_nosettings.h5 -o got.h5"), HasSubstr("run.bz="));
  succeed(R"(driftlock reco bz2.h5 -o want.h5
             driftlock reco bz2_nosettings.h5 -o got.h5 --conditions bz2.h5
             driftlock compare want.h5 got.h5)");
}

TEST_F(Program, ConditionsThatWereWrittenForOtherDataAreNotTaken) {
  succeed(frame_in_weak_field + R"(
      driftlock convert f.h5 -o d.csv
      (head -1 d.csv; tail -n +2 d.csv | sort) | sed 's/,/;/g; s/$/\r/' > saved; mv saved d.csv
      driftlock reco d.csv -o got.h5; driftlock compare want.h5 got.h5
      sed -i '$d' d.csv)");
  EXPECT_THAT(output_of(2, "driftlock reco d.csv -o got.h5"),
              HasSubstr("d.csv.conditions.h5 was written for other data"));
  succeed(R"(driftlock reco d.csv -o got.h5 --conditions d.csv.conditions.h5
             driftlock simulate --tracks 3 --set sim.gainSpread=0.1 -o gains.h5
             driftlock convert gains.h5 -o g.csv; sed -i '$d' g.csv)");
  for (const char* command : {"reco --steps clustering", "convert"}) {
    EXPECT_THAT(output_of(2, fmt::format("driftlock {} g.csv -o g.h5", command)),
                HasSubstr("If its calibration holds"));
  }
}

TEST_F(Program, ASavedSettingsFileHoldsOnlyWhatWasSet) {
  succeed(frame_in_weak_field + R"(
      for name in my.ini my.json; do
        driftlock settings --save $name
        driftlock reco f.h5 --config $name -o got.h5; cmp want.h5 got.h5
      done
      driftlock settings --set 'cluster.peakCut=3;link.window=2' --save some.ini)");
  EXPECT_EQ(read_file(folder_ / "some.ini"), "[cluster]\npeakCut = 3\n\n[link]\nwindow = 2\n");
}

TEST_F(Program, ASettingsFileThatContradictsTheFrameIsRefused) {
  succeed(frame_in_weak_field + R"(zstd -dq --output-dir-flat . "$SOURCE"/fixtures/formats/all-v1.*
      driftlock simulate --preset pp --tracks 5 --orbits 2 -o nominal.h5
      driftlock reco nominal.h5 -o nominal-want.h5)");
  for (const std::string name : {"all-v1.ini", "all-v1.json"}) {
    EXPECT_THAT(output_of(2, "driftlock reco f.h5 -o got.h5 --config " + name),
                AllOf(HasSubstr(name), HasSubstr("run.bz is -5.00668 here, but the frame has 2")));
    succeed("driftlock reco nominal.h5 -o got.h5 --config " + name +
            "; cmp nominal-want.h5 got.h5");
  }
}

TEST_F(Program, TheDefaultsInAListingAreNeitherConditionsNorAChoice) {
  succeed(frame_in_weak_field + R"(zstd -dq "$SOURCE/fixtures/formats/all-v1.ini.zst" -o all.ini
      driftlock convert f.h5 -o d.csv; rm d.csv.conditions.h5
      driftlock settings > listed.ini
      sed -i 's/^peakCut = 3/peakCut = 4/' all.ini; driftlock settings --config all.ini --save new.ini
      driftlock simulate --preset pp --tracks 5 --orbits 2 -o nominal.h5
      driftlock reco nominal.h5 -o z.h5 --compressed-only --config all.ini)");
  EXPECT_EQ(read_file(folder_ / "new.ini"), "[cluster]\npeakCut = 4\n");
  EXPECT_TRUE(report_of("driftlock info z.h5")["losses"].empty());
  for (const std::string name : {"all.ini", "listed.ini"})
    EXPECT_THAT(output_of(2, "driftlock reco d.csv -o x.h5 --config " + name),
                HasSubstr("needs the field"));
}

TEST_F(Program, GivenConditionsCompleteThoseOfTheDataAndNeverOverruleThem) {
  succeed(frame_in_weak_field + R"(
      driftlock simulate --tracks 3 -o nominal.h5
      driftlock simulate --tracks 3 --set 'run.bz=2;sim.gainSpread=0.1' -o gains.h5
      driftlock export f.h5 --table digits -o - > d.csv; driftlock convert d.csv -o bare.h5
      driftlock export want.h5 --table clusters -o c.csv
      driftlock export want.h5 --table clusters -o - > bare.csv
      driftlock export gains.h5 --table calibration -o gains.csv)");
  for (const auto& [command, cause] : std::initializer_list<std::pair<std::string, const char*>>{
           {"reco f.h5 --conditions nominal.h5", "but the data has 2"},
           {"reco f.h5 --conditions gains.h5", "another calibration"},
           {"reco gains.h5 --conditions bare.h5", "gives no conditions"},
           {"convert c.csv --calibration gains.csv", "made with other gains"},
           {"convert bare.csv --set run.lastTimeBin=100", "beyond run.lastTimeBin"}})
    EXPECT_THAT(output_of(2, "driftlock " + command + " -o x.h5"), HasSubstr(cause));
}

TEST_F(Program, AFileOfConditionsIsNeitherTakenFromItsDataNorLeftBehind) {
  succeed(frame_in_weak_field + R"(
      driftlock convert f.h5 -o d.csv; zstd -q --rm d.csv; driftlock convert f.h5 -o d.csv
      driftlock export f.h5 --table digits -o /dev/fd/1 > redirected.csv
      driftlock reco redirected.csv -o got.h5; driftlock compare want.h5 got.h5
      driftlock decompress want.h5 -o lossy.h5; driftlock export lossy.h5 --table clusters -o c.csv
      sed -i '$d' c.csv; driftlock convert c.csv --conditions c.csv.conditions.h5 -o edited.h5)");
  EXPECT_EQ(report_of("driftlock info edited.h5")["losses"].size(), 3);
  EXPECT_THAT(output_of(2, "driftlock convert f.h5 -o d.csv --set run.bz=1"),
              HasSubstr("d.csv.zst has its conditions in"));
  EXPECT_THAT(output_of(2, "driftlock export want.h5 --table tracks -o d.csv"),
              HasSubstr("holds digits"));
}

TEST_F(Program, AnIniFileMayNeitherHideAValueInItsTitleNorGiveOneTwice) {
  folder_.write("title.ini", "bz 2\n[cluster]\npeakCut = 4\n");
  EXPECT_THAT(output_of(2, "driftlock settings --config title.ini"),
              HasSubstr("'bz 2' is neither"));
  folder_.write("twice.ini", "run.bz=1\n[run]\nBz = 2\n");
  EXPECT_THAT(output_of(2, "driftlock settings --config twice.ini"),
              AllOf(HasSubstr("twice.ini"), HasSubstr("given twice")));
}

TEST_F(Program, WhatWouldHaveNoEffectIsRefused) {
  succeed(frame_in_weak_field);
  folder_.write("noise.ini", "[sim]\nnoise=5\n");
  for (const auto& [command, cause] : std::initializer_list<std::pair<std::string, const char*>>{
           {"verify f.h5 --set sim.noise=5",
            "sim.noise=5 would have no effect, as nothing is simulated"},
           {"reco f.h5 -o x.h5 --config noise.ini", "noise.ini: sim.noise=5 would have no effect"},
           {"reco f.h5 -o x.h5 --set nn.threshold=0.7", "nn.enabled is off"},
           {"verify --tracks 3 --set nn.threshold=0.7", "nn.enabled is off"},
           {"verify --set 'extend.enabled=false;extend.minRows=4'", "extend.enabled is off"},
           {"reco f.h5 -o x.h5 --steps clustering --set link.window=2", "tracking is not run"},
           {"reco f.h5 -o x.h5 --set raw.firstOrbit=3", "unpacking is not run"},
           {"reco f.h5 -o x.h5 --set decode.timeShift=3", "decompression is not run"},
           {"reco f.h5 -o x.h5 --compressed-only --set cluster.labels=true", "has no room"},
           {"reco f.h5 -o x.h5 --embed-networks", "needs --networks"},
           {"simulate -o x.h5 --set cluster.peakCut=5", "clustering is not run"},
           {"convert f.h5 -o x.csv --set cluster.peakCut=5", "clustering is not run"},
           {"convert f.h5 -o x.csv --backend emu", "--backend unpacks raw pages"},
           {"compare f.h5 f.h5 --table tracks", "neither side has any"}}) {
    EXPECT_THAT(output_of(2, "driftlock " + command), HasSubstr(cause));
  }
}

}  // namespace
}  // namespace driftlock::test
