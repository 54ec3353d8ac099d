// Several runs on one campaign's folder, and what else may happen to its files.

#include <driftlock/base/files/output_file.hpp>
#include "src/base/files/folder_locks.hpp"
#include "src/testing/program.hpp"

namespace driftlock::test {
namespace {

using SharedCampaign = Program;

const std::string simulate_four = "driftlock simulate --tracks 3 --frames 4 -o camp ";

TEST_F(SharedCampaign, TwoRunsDoEachFrameOnce) {
  succeed(simulate_four + "--json a.json & " + simulate_four + "--json b.json; wait $!");
  std::multiset<int> done;
  for (const char* name : {"a.json", "b.json"}) {
    const auto report = nlohmann::json::parse(read_file(folder_ / name));
    EXPECT_TRUE(report["missing"].empty());
    for (const int frame : report["done_now"]) done.insert(frame);
  }
  EXPECT_THAT(done, ElementsAre(0, 1, 2, 3));
  succeed("mv camp shared; " + simulate_four + "; diff -r camp shared");
}

TEST_F(SharedCampaign, ARunLeavesAnothersFrameAloneAndDoesItIfThatOneIsKilled) {
  succeed("mkdir camp");
  const io::FolderLocks other_run(folder_ / "camp");
  other_run.take(0);
  const io::OutputFile working(folder_ / "camp/frame-00000.h5");
  const auto wait_for = [&](const std::string& file) {
    succeed("timeout 60 sh -c 'until test -e " + file + "; do sleep 0.02; done'");
  };
  succeed(simulate_four + "--json report.json >log 2>&1 &");
  wait_for("camp/frame-00003.json");
  EXPECT_TRUE(std::filesystem::exists(working.working_path()));
  EXPECT_FALSE(std::filesystem::exists(folder_ / "camp/frame-00000.h5"));

  other_run.release(0);
  wait_for("report.json");
  EXPECT_FALSE(std::filesystem::exists(working.working_path()));
  EXPECT_THAT(nlohmann::json::parse(read_file(folder_ / "report.json"))["done_now"],
              ElementsAre(0, 1, 2, 3));
}

TEST_F(SharedCampaign, AnotherCampaignIsRefusedBeforeEitherHasARecord) {
  succeed("mkdir camp");
  {
    const io::FolderLocks other_run(folder_ / "camp");
    ASSERT_TRUE(other_run.join(7));
    EXPECT_THAT(output_of(2, simulate_four), HasSubstr("another campaign is running"));
    EXPECT_EQ(succeed("ls camp"), "");
  }
  succeed(simulate_four);
}

TEST_F(SharedCampaign, NoOutputReplacesOneOfItsFiles) {
  EXPECT_THAT(output_of(2, simulate_four + "--json camp/frame-00001.h5"),
              HasSubstr("belongs to the campaign"));
  succeed(simulate_four + "; cp -r camp before; ln -s camp/frame-00002.h5 link");
  for (const std::string& command :
       {simulate_four + "--json camp/frame-00000.json", simulate_four + "--json camp/manifest.json",
        simulate_four + "--json link", std::string("driftlock verify --json camp/frame-00000.h5"),
        std::string("driftlock simulate -o camp/../camp/frame-00000.h5")}) {
    EXPECT_THAT(output_of(2, command), HasSubstr("belongs to the campaign"));
  }
  succeed("diff -r camp before; " + simulate_four + "--json camp/report.json");
}

TEST_F(SharedCampaign, ACorruptRecordIsRefusedByName) {
  succeed(R"(mkdir camp; cp "$CASES"/growth/deep_record.json.zst camp/frame-00000.json)");
  EXPECT_THAT(output_of(2, simulate_four),
              HasSubstr("frame-00000.json: it is nested too deeply; the limit is 64"));
  folder_.write("camp/frame-00000.json", R"({"campaign_version": 1, )");
  EXPECT_THAT(output_of(2, simulate_four),
              AllOf(HasSubstr("frame-00000.json: parse error"), HasSubstr("remove it")));
}

TEST_F(SharedCampaign, AJobArrayMayListItsTasks) {
  const auto task = [](int id) {
    return "SLURM_ARRAY_TASK_MIN=1 SLURM_ARRAY_TASK_MAX=7 SLURM_ARRAY_TASK_COUNT=4 "
           "SLURM_ARRAY_TASK_STEP=1 SLURM_ARRAY_TASK_ID=" +
           std::to_string(id) + " " + simulate_four;
  };
  for (const int id : {1, 3, 5, 7})
    EXPECT_THAT(report_of(task(id))["done_now"], ElementsAre(id / 2));
  // Of --array=1,2,5,7.
  EXPECT_THAT(output_of(2, task(2)), HasSubstr("not evenly spaced"));
}

}  // namespace
}  // namespace driftlock::test
