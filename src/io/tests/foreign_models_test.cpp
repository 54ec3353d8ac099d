// Models as PyTorch, scikit-learn and ONNX Runtime's quantiser write them. The expected values are
// those that their own libraries give for the same windows.

#include <driftlock/io/frame_file.hpp>
#include "src/io/tests/onnx_builder.hpp"
#include "src/testing/program.hpp"

namespace driftlock::test {
namespace {

const std::string runtime = ";nn.engine=onnxRuntime";
const std::string model_cases = "\"$CASES\"/models/";

std::string reco(const std::string& folder, const std::string& settings = "") {
  return "driftlock reco frame.h5 -o out.h5 --steps clustering --networks " + folder +
         " --set 'nn.halfRows=1;nn.halfPads=1;nn.halfBins=1;nn.indexData=false;nn.keepScores=true;"
         "nn.classicalEstimate=true" +
         settings + "'";
}

class ForeignModels : public Program {
 protected:
  void SetUp() override { succeed("driftlock simulate --preset gun --tracks 30 -o frame.h5"); }

  nn::Peaks peaks_of(const std::string& command) const {
    succeed(command);
    return io::read_frame(folder_ / "out.h5").clusters->host().peaks.value();
  }

  /// How many peaks get each label.
  std::array<int, 3> labels_of(const std::string& name, const std::string& settings = "") const {
    std::array<int, 3> counts{};
    for (const nn::Peak& peak : peaks_of(reco(model_cases + name, settings)).records)
      ++counts.at(peak.label);
    return counts;
  }

  /// A model that gives the same outputs for any window.
  void write_constant(const std::string& path, int inputs,
                      const std::vector<float>& outputs) const {
    OnnxBuilder builder(inputs);
    const std::int64_t width = std::ssize(outputs);
    builder.add("Gemm", {builder.constant({inputs, width}, std::vector<float>(inputs * width, 0)),
                         builder.constant({width}, outputs)});
    folder_.write(path, builder.finish(width).SerializeAsString());
  }
};

class ForeignModelsWithOnnxRuntime : public ForeignModels {
 protected:
  void SetUp() override {
    ForeignModels::SetUp();
    const Outcome outcome = shell(reco(model_cases + "external1", runtime));
    if (outcome.status == 3) GTEST_SKIP() << outcome.output;
  }
};

TEST_F(ForeignModels, StoredClassesAreTheLabelsAndOthersAreRefused) {
  EXPECT_THAT(labels_of("classes3"), ElementsAre(1993, 0, 2589));
  EXPECT_THAT(labels_of("strings"), ElementsAre(1494, 1608, 1480));
  EXPECT_THAT(labels_of("float64"), ElementsAre(2278, 0, 2304));
  EXPECT_THAT(output_of(2, reco(model_cases + "classes1")),
              AllOf(HasSubstr("has the class 'cluster'"), Not(HasSubstr("onnxRuntime"))));
}

TEST_F(ForeignModels, AProbabilityIsNotCutAsALogit) {
  EXPECT_THAT(output_of(2, reco(model_cases + "probability1")), HasSubstr("needs nn.logits=false"));
  EXPECT_THAT(labels_of("probability1", ";nn.logits=false"), ElementsAre(2962, 1620, 0));
}

TEST_F(ForeignModels, ConstantsAreReadFromAFileWithinTheFolderAndWithinTheLimit) {
  EXPECT_THAT(labels_of("external1"), ElementsAre(515, 1117, 2950));
  succeed("cp -r " + model_cases + "external1 own; mv own/w.bin .; ln -s ../w.bin own/w.bin");
  EXPECT_THAT(output_of(2, reco("own")), HasSubstr("'w.bin' is not a file in the model's folder"));
  succeed("mv own/classifier.onnx .; ln -s ../classifier.onnx own; " + reco("own"));
  succeed("truncate -s 300M classifier.onnx");
  EXPECT_THAT(output_of(2, reco("own")), HasSubstr("own/classifier.onnx: it is longer than"));
}

TEST_F(ForeignModels, APairRegressorThatIsMissingMisnamedOrUnusedIsRefused) {
  const std::string command = "driftlock reco frame.h5 -o out.h5 --steps clustering --networks own";
  succeed("cp -r \"$SOURCE/fixtures/networks\" own; mv own/pair.onnx own/pairs.onnx");
  EXPECT_THAT(output_of(2, command), HasSubstr("lack pair.onnx; without it, set nn.pairs=false"));
  succeed(command + " --set nn.pairs=false; mv own/pairs.onnx own/pair.onnx");
  write_constant("own/classifier.onnx", 346, {1});
  EXPECT_THAT(output_of(2, command), HasSubstr("own/pair.onnx would have no effect"));
  write_constant("own/single.onnx", 346, std::vector<float>(10, 1));
  EXPECT_THAT(output_of(2, command), HasSubstr("own/single.onnx: it gives 10 values"));
}

TEST_F(ForeignModels, AWildEstimateStaysWithinATriggeredFrame) {
  succeed("mkdir own");
  write_constant("own/single.onnx", 346, {0, 1e6, 1, 1, 5});
  const std::string options = " --networks own --set nn.classify=false";
  succeed("driftlock reco frame.h5 -o out.h5" + options);
  const Clusters clusters = io::read_frame(folder_ / "out.h5").clusters->host();
  ASSERT_GT(clusters.size(), 4000);
  for (const Cluster& cluster : clusters.records) ASSERT_EQ(cluster.time_bin(), 600);
  // With a fast drift, bin 600 would lie far beyond the detector.
  succeed("driftlock simulate --tracks 2 --set run.driftPerBin=2 -o fast.h5");
  succeed("driftlock verify fast.h5 --backend emu --schedules 1" + options);
}

TEST_F(ForeignModelsWithOnnxRuntime, ATrialGivesTheWidthAndAModelsOwnDecisionCounts) {
  EXPECT_THAT(labels_of("zipmap1", runtime), ElementsAre(2362, 2030, 190));
  EXPECT_THAT(labels_of("squeezed1", runtime), ElementsAre(2086, 136, 2360));
  EXPECT_THAT(labels_of("votes", runtime), ElementsAre(2396, 0, 2186));
  EXPECT_THAT(labels_of("classes3", runtime), ElementsAre(1993, 0, 2589));
  EXPECT_THAT(labels_of("strings", runtime), ElementsAre(1494, 1608, 1480));
  EXPECT_THAT(labels_of("float64", runtime), ElementsAre(2278, 0, 2304));
  EXPECT_THAT(output_of(2, reco(model_cases + "classes1", runtime)),
              HasSubstr("the class 'cluster'"));
  const nn::Peaks peaks = peaks_of(
      reco(model_cases + "width1", runtime + ";nn.classify=false;nn.classicalEstimate=false"));
  EXPECT_FLOAT_EQ(peaks.records.at(0).estimates[0].pad_offset, 0.07763848F);
  EXPECT_FLOAT_EQ(peaks.records.at(0).estimates[0].charge_ratio, 3.0341725F);
}

TEST_F(ForeignModelsWithOnnxRuntime, AClippedProbabilityIsNotCutAsALogit) {
  EXPECT_THAT(output_of(2, reco(model_cases + "probability3", runtime)),
              HasSubstr("nn.logits=false"));
  EXPECT_THAT(labels_of("probability3", runtime + ";nn.logits=false"), ElementsAre(2581, 2001, 0));
}

TEST_F(ForeignModelsWithOnnxRuntime, TheBatchSizeChangesNoByte) {
  EXPECT_THAT(labels_of("quantised1", runtime), ElementsAre(1113, 3469, 0));
  for (const char* name : {"quantised1", "external1"}) {
    succeed(reco(model_cases + name, runtime) + "; mv out.h5 first.h5");
    for (const char* size : {"1", "7"}) {
      succeed(reco(model_cases + name, runtime + ";processing.nnBatchSize=" + size) +
              "; cmp first.h5 out.h5");
    }
  }
}

}  // namespace
}  // namespace driftlock::test
