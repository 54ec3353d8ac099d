#include <driftlock/reco/configuration.hpp>

#include "src/testing/support.hpp"

namespace driftlock::test {
namespace {

using reco::Configuration;

TEST(Configuration, EachValueTellsItsOrigin) {
  const TemporaryFolder folder;
  const auto file = folder.write(
      "my.ini", "[run]\ntimeOrigin=2\n[follow]\nmaxGap=1\n[workflow]\nsteps=[tracking]\n");
  Configuration configuration({{.run = {.time_origin = 2, .material = 0}}});
  configuration.link.window = 2;
  configuration.load(file);
  configuration.apply("run.bz=3; error.y[1]=0.5");
  EXPECT_EQ(configuration.link.window, 2);
  EXPECT_THAT(configuration.print(), HasSubstr("\nworkflow.steps : [tracking]\n"));
  EXPECT_THAT(configuration.print(true), ::testing::ContainsRegex("run.bz : 3 +# override\n"));
  EXPECT_EQ(configuration.origin_of("follow.maxGap"), "file " + file.string());
  EXPECT_EQ(configuration.origin_of("run.material"), "frame");
  EXPECT_EQ(configuration.origin_of("error.y"), "override");
  EXPECT_EQ(configuration.origin_of("link.window"), "code");
  EXPECT_EQ(configuration.origin_of("link.slope"), "default");
}

TEST(Configuration, OverridesAndFilesAreTakenWholeOrNotAtAll) {
  const TemporaryFolder folder;
  Configuration configuration;
  const std::string before = configuration.print(true);
  EXPECT_THAT(refusal([&] { configuration.apply("run.bz=1;limits.cluster=5"); }),
              HasSubstr("did you mean 'limits.clusters'"));
  EXPECT_THAT(refusal([&] { configuration.apply("qa.enabled=1;backend.name="); }),
              HasSubstr("backend.name is"));
  EXPECT_THAT(refusal([&] { configuration.set("processing.blockSize", "65"); }),
              HasSubstr("multiple of 64"));
  EXPECT_THAT(refusal([&] {
                configuration.load(folder.write(
                    "a.json", R"({"qa": {"enabled": true}, "workflow": {"steps": ["fit"]}})"));
              }),
              AllOf(HasSubstr("a.json"), HasSubstr("list of clustering, decompression")));
  EXPECT_EQ(configuration.print(true), before);
}

TEST(Configuration, AFileMayBeLimitedToGroupsOrToDefaults) {
  const TemporaryFolder folder;
  const auto file =
      folder.write("a.ini", "run.bz=1\nrun.material=2\nlink.window=4\nqa.percent=5\n");
  Configuration some;
  some.load(file, {.groups = {"reconstruction", "qa"}});
  EXPECT_EQ(std::tuple(some.run.material, some.link.window, some.qa.percent), std::tuple(1, 4, 5));
  EXPECT_THAT(refusal([&] {
                some.load(file, {.groups = {"run", "limits"}});
              }),
              HasSubstr("no group 'limits'"));
  some.run.bz = 7;
  some.load(file, {.only_defaults = true});
  EXPECT_EQ(std::pair(some.run.bz, some.run.material), std::pair(7.0F, 2.0F));
}

TEST(Configuration, WhatIsSavedReadsBackExactly) {
  const TemporaryFolder folder;
  Configuration saved;
  saved.apply(
      "run.bz=-0;run.driftPerBin=0.51498413;fit.error[2]=1e-9;sim.seed=18446744073709551615;"
      "workflow.outputs=[];backend.name=my modules/a.so;display.folder=2024;nn.engine=onnxRuntime");
  for (const char* name : {"all.ini", "all.json"}) {
    saved.save(folder / name);
    Configuration loaded;
    loaded.load(folder / name);
    EXPECT_EQ(loaded.print(), saved.print()) << name;
  }
  saved.display.folder = "run #1";
  EXPECT_THAT(refusal([&] { saved.save(folder / "odd.ini"); }), HasSubstr("write JSON"));
  EXPECT_THAT(folder.names(), ElementsAre("all.ini", "all.json"));
}

TEST(Configuration, AWorkflowThatContradictsItselfIsRefused) {
  const auto fault_of = [](const char* overrides) {
    Configuration configuration;
    configuration.apply(overrides);
    return refusal([&] { configuration.validate(); });
  };
  EXPECT_THAT(fault_of("workflow.steps=[]"), HasSubstr("is empty"));
  EXPECT_THAT(fault_of("workflow.steps=[clustering,merging]"),
              HasSubstr("merging needs sector-tracks"));
  EXPECT_THAT(fault_of("workflow.steps=[clustering]"),
              HasSubstr("has tracks, which no step makes"));
  EXPECT_THAT(fault_of("workflow.outputs=[digits]"), HasSubstr("has digits, which no step makes"));
  EXPECT_THAT(fault_of("workflow.inputs=[digits,clusters]"), HasSubstr("has already"));
  EXPECT_THAT(
      fault_of(
          "workflow.inputs=[digits,compressed];workflow.steps=[clustering];workflow.outputs=[]"),
      HasSubstr("no step reads"));
  EXPECT_THAT(fault_of("workflow.inputs=[digits,tracks];workflow.steps=[clustering,compression];"
                       "workflow.outputs=[]"),
              HasSubstr("their own clusters"));
  EXPECT_THAT(fault_of("dedx.low=90"), HasSubstr("below dedx.high"));
}

}  // namespace
}  // namespace driftlock::test
