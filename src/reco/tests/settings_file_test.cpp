#include <driftlock/reco/configuration.hpp>

#include "src/testing/support.hpp"

namespace driftlock::test {
namespace {

TEST(SettingsFile, IniAndJsonChangeOnlyTheKeysThatTheyName) {
  const TemporaryFolder folder;
  for (const auto& path :
       {folder.write("a.ini",
                     "# Notes\r\n[run]\r\nbz = 2 ; kG\r\n\r\n[error]\r\nscale=[1, "
                     "3]\r\n[cluster]\r\nlabels=true"),
        folder.write(
            "a.json",
            R"({"run": {"bz": 2}, "error.scale": [1, 3], "cluster": {"labels": true}})")}) {
    reco::Configuration settings;
    settings.run.time_origin = 7;
    settings.load(path);
    EXPECT_EQ(settings.run.bz, 2);
    EXPECT_EQ(settings.run.time_origin, 7);
    EXPECT_THAT(settings.error.scale, ElementsAre(1, 3));
    EXPECT_TRUE(settings.cluster.labels);
  }
}

TEST(SettingsFile, AsPeopleSaveItGivesTheCleanResult) {
  const TemporaryFolder folder;
  for (const char* content : {"\xEF\xBB\xBFLow field, v1.2\r\n\r\n[RUN]\r\nBZ = -2,5\r\n",
                              "Settings: run 5\nrun.bz : -2.5  # kG\n", "\"run.bz\"\t'-2,50'\n"}) {
    reco::Configuration settings;
    settings.load(folder.write("my.ini", content));
    EXPECT_EQ(settings.run.bz, -2.5F) << content;
  }
}

TEST(SettingsFile, ABadOneChangesNothingAndIsNamed) {
  const TemporaryFolder folder;
  reco::Configuration settings;
  const auto fault = [&](const char* name, const char* content) {
    return refusal([&] { settings.load(folder.write(name, content)); });
  };
  EXPECT_THAT(fault("a.ini", "[run]\nbz=2\nbzz=1\n"),
              HasSubstr("a.ini, line 3: unknown setting 'run.bzz'"));
  EXPECT_THAT(fault("a.ini", "run.bz=1,500\n"), HasSubstr("may group thousands"));
  EXPECT_THAT(fault("a.ini", "run.bz 2\nrun.timeOrigin=0\n"),
              HasSubstr("line 1: 'run.bz 2' is neither"));
  EXPECT_THAT(fault("a.ini", "bz: -4\n[run]\n"), HasSubstr("line 1: unknown setting 'bz'"));
  EXPECT_THAT(fault("a.ini", "[run]\nbz=-4; lastTimeBin: 7\n"), HasSubstr("a line of its own"));
  EXPECT_THAT(fault("a.ini", "just words\n"), HasSubstr("line 1: 'just words' is neither"));
  EXPECT_THAT(fault("a.ini", "run.bz=2;run.timeOrigin=0\n"), HasSubstr("a line of its own"));
  EXPECT_THAT(fault("a.json", "{\"run\": {\"bz\": 2},\n"),
              HasSubstr("a.json: parse error at line 2"));
  EXPECT_THAT(fault("a.json", R"({"run": {"bz": 2}, "run": {"timeOrigin": 0}})"),
              HasSubstr("the key 'run' is given twice"));
  EXPECT_EQ(settings.run.bz, Settings{}.run.bz);
}

}  // namespace
}  // namespace driftlock::test
