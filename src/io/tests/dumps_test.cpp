// O2's dumps: its own samples, the same with other values or spoiled, and those that we write.

#include "src/core/knowledge.hpp"
#include "src/io/o2/dump.hpp"
#include "src/testing/program.hpp"

#include <fmt/core.h>

#include <cstring>

namespace driftlock::test {
namespace {

/// Starts with the samples, each of whose folders is complete.
class Dumps : public Program {
 protected:
  void SetUp() override {
    succeed(R"(zstd -dcq "$SOURCE"/fixtures/dumps/samples.tar.zst | tar -xm --strip-components=1
               for each in digits pages clusters all; do ln calib/* $each; done)");
  }

  [[nodiscard]] std::string bytes_of(const std::string& name) const {
    return read_file(folder_ / name);
  }
  /// Other links to the file keep the old bytes.
  void replace(const std::string& name, std::string_view bytes) const {
    std::filesystem::remove(folder_ / name);
    folder_.write(name, bytes);
  }
  template <class T>
  void patch(const std::string& name, std::size_t at, T value) const {
    std::string bytes = bytes_of(name);
    std::memcpy(&bytes[at], &value, sizeof value);
    replace(name, bytes);
  }
  [[nodiscard]] Frame event_in(const std::string& name) const {
    return io::read_dump(folder_ / name / "event.0.dump");
  }
  [[nodiscard]] std::string refusal_of(const std::string& name) const {
    return refusal([&] { std::ignore = event_in(name); });
  }
  /// The file is mended afterwards.
  template <class T>
  void expect_refused(const std::string& name, std::size_t at, T value, const char* cause) const {
    const std::string sound = bytes_of(name);
    patch(name, at, value);
    EXPECT_THAT(refusal_of(name.substr(0, name.find('/'))),
                AllOf(HasSubstr(name), HasSubstr(cause)));
    replace(name, sound);
  }
  void expect_identical(const std::string& files, const std::string& only) const {
    succeed(fmt::format("driftlock compare {} --only {}", files, only));
  }
};

TEST_F(Dumps, EachSampleGivesTheContentThatIsListedBesideIt) {
  const auto facts = nlohmann::json::parse(bytes_of("facts.json"));
  for (const std::string name : {"digits", "pages", "clusters", "all"}) {
    const Conditions conditions = event_in(name).conditions;
    const RunSettings& run = conditions.settings.run;
    EXPECT_EQ(
        std::tuple(run.bz, run.last_time_bin, run.drift_per_bin, run.time_origin),
        std::tuple(facts["bz_kG"].get<float>(), facts["last_time_bin"].get<int>(),
                   facts["drift_per_bin_cm"].get<float>(), facts["time_origin_bins"].get<float>()));
    EXPECT_TRUE(missing_conditions(conditions).empty() && conditions.provenance.doubt.empty());
    EXPECT_TRUE(conditions.calibration.gain_code.empty() && conditions.calibration.dead.empty());
    if (name != "clusters") expect_identical(name + "/event.0.dump digits.csv", "digits");
    if (name == "clusters" || name == "all")
      expect_identical(name + "/event.0.dump clusters.csv", "clustering");
  }
  EXPECT_THAT(succeed("driftlock info all/event.0.dump"),
              AllOf(HasSubstr("not read: legacy clusters"), HasSubstr("merged tracks")));
  succeed(
      "driftlock reco pages/event.0.dump -o r.h5 && driftlock reco digits.csv -o s.h5 --conditions "
      "pages/event.0.dump");
  expect_identical("r.h5 clusters/event.0.dump", "conditions,clustering");
  expect_identical("r.h5 s.h5", "conditions,merging");
}

TEST_F(Dumps, TheSamplesComeBackByteForByte) {
  for (const std::string name : {"digits", "pages", "clusters"}) {
    succeed(
        fmt::format("driftlock convert {0}/event.0.dump -o {0}.h5 && driftlock convert {0}.h5 -o "
                    "new/{0}/ --as {0} && diff -r -x '*.h5' {0} new/{0}",
                    name));
  }
  succeed("driftlock convert all/event.0.dump -o new/all/event.0.dump");
  expect_identical("all/event.0.dump new/all/event.0.dump", "conditions,digits,clustering");
}

TEST_F(Dumps, AFrameSurvivesWithItsConditionsAndO2sFilesHoldAllThatTheyCan) {
  succeed(
      "driftlock simulate -o f.h5 --set "
      "'sim.tracks=5;sim.gainSpread=0.1;sim.deadPads=0.02;sim.distortion=1;run.bz=2;run."
      "driftPerBin=0.53;run.timeOrigin=3' && driftlock convert f.h5 -o f/");
  expect_identical("f.h5 f/event.0.dump", "conditions,digits");

  // A changed file of O2 cannot tell whether the distortion map still holds.
  const std::string transform = bytes_of("f/tpctransform.dump");
  patch("f/tpctransform.dump", 4528, 0.6F);
  EXPECT_THAT(output_of(2, "driftlock reco f/event.0.dump -o r.h5"), HasSubstr("for other data"));
  replace("f/tpctransform.dump", transform);

  succeed("rm f/*.h5");
  const Conditions own = io::read_frame(folder_ / "f.h5").conditions;
  const Conditions back = event_in("f").conditions;
  EXPECT_TRUE(back.calibration.gain_code == own.calibration.gain_code);
  EXPECT_TRUE(back.calibration.dead == own.calibration.dead);
  const RunSettings& run = back.settings.run;
  EXPECT_EQ(std::tuple(run.bz, run.drift_per_bin, run.time_origin), std::tuple(2.0F, 0.53F, 3.0F));
}

TEST_F(Dumps, GainsAndDeadPadsAreReadAtTheirPlacesAndOnTheirScale) {
  constexpr std::size_t kGainsOfSector2 = 312 + 2 * 29128;
  patch("digits/tpcpadgaincalib.dump", kGainsOfSector2 + 8 + 200, std::uint16_t{40000});
  patch("digits/dEdxCalibContainer.dump", 3147096 + 35 * 14588 + 1819, std::uint8_t{0x80});
  Calibration maps = event_in("digits").conditions.calibration;
  EXPECT_EQ(maps.gain_code.at(2 * kPadsPerSector + 100), 40000);
  EXPECT_EQ(std::ranges::count(maps.gain_code, kUnitGainCode), kPads - 1);
  EXPECT_EQ(std::ranges::find(maps.dead, 1) - maps.dead.begin(), kPads - 1);

  patch("digits/tpcpadgaincalib.dump", kGainsOfSector2, std::array{0.5F, 1.5F});
  const Conditions scaled = event_in("digits").conditions;
  EXPECT_NEAR(gain_factor(scaled.calibration.gain_code.at(2 * kPadsPerSector + 100)),
              0.5 + 40000 / 65534.0, 2e-5);
  EXPECT_THAT(scaled.provenance.losses.at(0).text, HasSubstr("gains of 1 pads were rounded"));
  expect_refused("digits/tpcpadgaincalib.dump", kGainsOfSector2 + 4, 4.0F, "factors from 0 to 2");
}

TEST_F(Dumps, PagesStartAtTheGivenOrbitOrElseAtTheirFirst) {
  std::string event = bytes_of("pages/event.0.dump");
  for (std::size_t at = 40; at + kPageBytes < event.size(); at += kPageBytes) event[at + 2] = 7;
  replace("pages/event.0.dump", event);
  expect_identical("pages/event.0.dump digits.csv", "digits");

  // Two orbits earlier, every digit is 891 bins later.
  const std::array<std::uint32_t, 10> settings{19, 1, 1, (7 << 16) - 2};
  replace("pages/event.0.dump",
          event.append(reinterpret_cast<const char*>(settings.data()), sizeof settings));
  patch("pages/settings.dump", 20, 2500);
  succeed("driftlock convert pages/event.0.dump -o again/ && rm again/*.h5");
  for (const std::string name : {"pages", "again"}) {
    EXPECT_THAT(succeed("driftlock export " + name + "/event.0.dump --table digits -o -"),
                HasSubstr("adc\n2,144,128,1825,7.25\n"));
  }
}

TEST_F(Dumps, WhatTheFilesDoNotTellOrWeCannotRepresentIsNotKnown) {
  const std::string reco = "driftlock reco clusters/event.0.dump -o r.h5";
  patch("clusters/settings.dump", 12, 0);
  patch("clusters/tpctransform.dump", 4520, std::uint8_t{1});
  EXPECT_THAT(output_of(2, reco),
              AllOf(HasSubstr("not uniform"), HasSubstr("run.driftPerBin=0.516")));
  EXPECT_THAT(succeed(reco + " -q --set 'run.bz=-5;run.driftPerBin=0.516' && driftlock info r.h5"),
              AllOf(HasSubstr("conditions: the field"), HasSubstr("conditions: the corrections")));

  for (const int last : {-2, 100}) {
    patch("clusters/settings.dump", 20, last);
    EXPECT_THAT(missing_conditions(event_in("clusters").conditions),
                ::testing::Contains("run.lastTimeBin"));
  }
  succeed("mkdir bare && cp digits/event.0.dump bare");
  EXPECT_EQ(missing_conditions(event_in("bare").conditions).size(), 3);
  EXPECT_THAT(output_of(2, "driftlock convert bare/event.0.dump -o new/"),
              HasSubstr("lacks settings.dump"));
  EXPECT_FALSE(exists(folder_ / "new"));

  patch("digits/settings.dump", 32, 1000);
  EXPECT_THAT(refusal_of("digits"), HasSubstr("cuts the frame at time bin 1000"));
  // An older file ends before the cut.
  patch("digits/settings.dump", 0, std::uint64_t{20});
  patch("digits/settings.dump", 20, -1);
  replace("digits/settings.dump", bytes_of("digits/settings.dump").substr(0, 28));
  EXPECT_EQ(event_in("digits").conditions.settings.run.last_time_bin, kMaxLastTimeBin);
}

TEST_F(Dumps, ClustersAreSortedWithinTheirRows) {
  const Frame frame = event_in("clusters");
  const Clusters& clusters = frame.clusters->host();
  const auto row =
      std::ranges::adjacent_find(clusters.row_start, [](auto a, auto b) { return b - a >= 2; });
  patch("clusters/event.0.dump", 16 + 12 * *row,
        std::array{clusters.records[*row + 1], clusters.records[*row]});
  const Frame swapped = event_in("clusters");
  EXPECT_TRUE(swapped.clusters->host() == clusters);
  EXPECT_THAT(swapped.conditions.provenance.losses.at(0).text, HasSubstr("order"));
}

TEST_F(Dumps, CutAndGarbledFilesAreRefusedWithTheirNameAndTheCause) {
  for (const std::string name :
       {"digits/event.0.dump", "pages/event.0.dump", "clusters/event.0.dump", "all/event.0.dump",
        "digits/settings.dump", "digits/tpctransform.dump", "digits/tpcpadgaincalib.dump",
        "digits/dEdxCalibContainer.dump"}) {
    const std::string sound = bytes_of(name);
    for (const std::size_t size :
         {std::size_t{0}, std::size_t{10}, sound.size() / 2, sound.size() - 1, sound.size() + 4}) {
      replace(name, (sound + "more").substr(0, size));
      EXPECT_THAT(refusal_of(name.substr(0, name.find('/'))), HasSubstr(name)) << size;
    }
    replace(name, sound);
  }
  constexpr std::size_t kFirstDigit = 12 + 3 * 8;
  expect_refused("digits/event.0.dump", 3, '2', "CAv1");
  expect_refused("digits/event.0.dump", 4, 1, "Run 2");
  expect_refused("digits/event.0.dump", 8, 11, "no section of type 11");
  expect_refused("digits/event.0.dump", 12, std::uint64_t{1} << 62, "cut short or damaged");
  expect_refused("digits/event.0.dump", kFirstDigit, -1, "negative");
  expect_refused("digits/event.0.dump", kFirstDigit + 4, 5000.0F, "charge");
  expect_refused("digits/event.0.dump", kFirstDigit + 8, std::uint16_t{300}, "read-out unit 300");
  expect_refused("digits/event.0.dump", kFirstDigit + 11, std::uint8_t{200}, "pad 200");
  // One flipped bit must not turn the frame settings, of type 19, into a section that is not read.
  const std::string pages = bytes_of("pages/event.0.dump");
  replace("pages/event.0.dump", pages + std::string("\3\0\0\0\1", 5) + std::string(35, '\0'));
  EXPECT_THAT(refusal_of("pages"), HasSubstr("damaged"));
  replace("pages/event.0.dump", pages);
  expect_refused("clusters/event.0.dump", 40356, 1, "add up to");
  expect_refused("pages/event.0.dump", 22, std::uint16_t{64 + 15}, "counts it among");
  expect_refused("digits/settings.dump", 8, 1e9F, "run.bz");
  expect_refused("digits/tpctransform.dump", 0, std::uint64_t{1024}, "does not know");
  expect_refused("digits/tpcpadgaincalib.dump", 10, std::uint16_t{67}, "another pad plane");
  succeed("truncate -s -1 pages/event.0.dump");
  output_of(2, "driftlock info pages/event.0.dump");
}

TEST_F(Dumps, EventsOfAFolderMustAgreeAndNothingOfOthersIsReplaced) {
  const std::string convert = "driftlock convert digits/event.0.dump -o ";
  succeed(convert + "f/ && " + convert + "f/event.0.dump --set run.bz=2");
  EXPECT_EQ(event_in("f").conditions.settings.run.bz, 2);
  const std::string listing = succeed("cksum f/* && ls -A f");
  for (const auto& [options, cause] :
       {std::pair("", "field of 2 kG"),
        {"--set 'run.bz=2;run.timeOrigin=1'", "time origin"},
        {"--set 'run.bz=2;run.lastTimeBin=2000'", "last time bin 1499"}})
    EXPECT_THAT(output_of(2, convert + "f " + options), HasSubstr(cause));
  EXPECT_THAT(output_of(2, "driftlock convert clusters/event.0.dump -o f/event.0.dump"),
              HasSubstr("holds digits"));
  EXPECT_EQ(succeed("cksum f/* && ls -A f"), listing);
  EXPECT_THAT(succeed(convert + "f --set run.bz=2"), HasSubstr("f/event.1.dump"));
  output_of(2, convert + "f/event.0.dump");
  output_of(2, convert + "pages/event.0.dump --set run.bz=2");
  output_of(2, "driftlock reco digits/event.0.dump -o r.h5 --dump digits/settings.dump");
}

TEST_F(Dumps, O2GetsALastBinAboveEveryDigitAndTheFramesKeepTheirOwn) {
  Frame frame = event_in("digits");
  const auto last_bin_of_o2 = [&] {
    int last = 0;
    std::memcpy(&last, &bytes_of("f/settings.dump")[20], sizeof last);
    return last;
  };
  frame.digits = Digits{};
  io::write_dump(folder_ / "f/", frame);
  EXPECT_EQ(last_bin_of_o2(), 1499);
  const std::array<Digit, 1> late{{{35, 151, 3, 1499, 7.1F}}};
  frame.digits = sort_digits(late);
  EXPECT_THAT(io::write_dump(folder_ / "f/", frame, {.spare_digits = true}).notes,
              ElementsAre(HasSubstr("1500"), HasSubstr("--encodeZS 0")));
  EXPECT_EQ(last_bin_of_o2(), 1500);
  EXPECT_EQ(bytes_of("f/event.1.dump").size(), 12 + 8 * kSectors + 2 * 12);
  for (const std::uint32_t number : {0, 1}) {
    const Frame back = io::read_dump(folder_ / fmt::format("f/event.{}.dump", number));
    EXPECT_EQ(back.conditions.settings.run.last_time_bin, 1499);
    EXPECT_EQ(back.digits->host().size(), number);
  }
}

TEST_F(Dumps, PagesGetEveryStreamAndAVersionThatO2CanRead) {
  for (const int version : {1, 4}) {
    const std::string name = fmt::format("v{}", version);
    const std::string raw = fmt::format(R"("$SOURCE"/fixtures/o2/zs/pages_{}.bin.zst)", name);
    EXPECT_THAT(
        succeed(fmt::format("driftlock convert {} -o {}/ {}", raw, name, nominal_conditions)),
        HasSubstr("ca gets 1000 as the last time bin"));
    expect_identical(fmt::format("{} {}/event.0.dump", raw, name), "digits");
    EXPECT_EQ(event_in(name).pages->host().version(), std::min(version, 2));
    const std::string event = bytes_of(name + "/event.0.dump");
    std::array<std::uint32_t, 720> counts{};
    std::memcpy(counts.data(), &event[event.size() - sizeof counts], sizeof counts);
    EXPECT_EQ(std::ranges::min(counts), 1);
  }
  Frame part = event_in("pages");
  part.pages = part.pages->host().of_sectors([](std::uint32_t sector) { return sector < 18; });
  io::write_dump(folder_ / "part/", part);
  EXPECT_EQ(event_in("part").pages->host().samples(), part.pages->host().samples());
}

}  // namespace
}  // namespace driftlock::test
