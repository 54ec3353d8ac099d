#include "src/testing/program.hpp"

#include <onnx/onnx_pb.h>

#include <cmath>

namespace driftlock::test {
namespace {

const std::string frame_for_networks =
    "driftlock simulate --preset pbpb --tracks 40 --seed 7 --set sim.decays=false -o frame.h5";
const std::string convolutional = R"(
    mkdir own; cp "$SOURCE/fixtures/onnx/pytorch-convolutional.onnx" own/classifier.onnx
    printf '[nn]\nhalfRows=1\nhalfPads=1\nhalfBins=1\nindexData=false\nclassicalEstimate=true\n' > own.ini
)";

class Neural : public Program {
 protected:
  void SetUp() override { succeed(frame_for_networks); }

  void cluster(const std::string& output, const std::string& options) const {
    succeed(
        "driftlock reco frame.h5 --steps clustering --set 'nn.enabled=true;nn.keepScores=true' "
        "-o " +
        output + " " + options);
  }

  /// Copies a folder of fixtures/networks to `changed`, with one weight of a last layer turned
  /// around.
  void change_a_weight(const std::string& source, const std::string& role) const {
    succeed("rm -rf changed; cp -r \"$SOURCE/fixtures/networks/" + source + "\" changed");
    onnx::ModelProto model;
    ASSERT_TRUE(model.ParseFromString(read_file(folder_ / ("changed/" + role + ".onnx"))));
    auto& weights = *(model.mutable_graph()->mutable_initializer()->rbegin() + 1);
    (*weights.mutable_raw_data())[weights.data_type() == onnx::TensorProto::FLOAT ? 3 : 1] ^=
        '\x80';
    folder_.write("changed/" + role + ".onnx", model.SerializeAsString());
  }

  void expect_refusal(const std::string& command, const std::string& cause, int status = 2) const {
    const Outcome outcome = shell(command);
    EXPECT_EQ(outcome.status, status) << command;
    EXPECT_THAT(outcome.output, HasSubstr(cause));
    EXPECT_FALSE(std::filesystem::exists(folder_ / "bad.h5"));
  }
};

class NeuralWithOnnxRuntime : public Neural {
 protected:
  void SetUp() override {
    Neural::SetUp();
    const Outcome outcome =
        shell("driftlock reco frame.h5 -o out.h5 --set 'nn.enabled=true;nn.engine=onnxRuntime'");
    if (outcome.status == 3) GTEST_SKIP() << outcome.output;
  }
};

TEST_F(Neural, TheKernelsAreBitIdenticalAndHazardFreeAtBothWarpWidths) {
  const auto runs = report_of(
      "driftlock verify --tracks 15 --backend emu --schedules 2 "
      "--set 'nn.enabled=true;processing.traceWindows=true;processing.nnBatchSize=700'")["runs"];
  ASSERT_EQ(runs.size(), 2);
  for (const auto& run : runs) {
    EXPECT_EQ(run["verdict"], "identical");
    EXPECT_EQ(run["hazards"], 0);
    EXPECT_EQ(run["isolated"][0]["tables"][1]["table"], "peaks");
    EXPECT_GT(run["isolated"][0]["tables"][1]["records"], 1400);
  }
}

TEST_F(Neural, TheFileIsTheSameHoweverTheWorkIsDone) {
  cluster("first.h5", "");
  for (const char* how :
       {"--threads 1 --set 'processing.nnBatchSize=1;processing.simd=portable'",
        "--set 'processing.nnFill=perElement;processing.sliceDigits=1000'",
        "--backend emu --set 'processing.deviceMemory=6;processing.nnBatchSize=999'"}) {
    cluster("second.h5", how);
    succeed("cmp first.h5 second.h5");
  }
  EXPECT_THAT(succeed("driftlock export first.h5 --table peaks -o - | head -1"),
              HasSubstr(",second_charge_ratio,score_0,score_1,score_2\n"));
  succeed(
      R"(driftlock reco first.h5 -o later.h5 --steps tracking; driftlock compare first.h5 later.h5
      driftlock reco frame.h5 -o later.h5 --set nn.enabled=true --embed-networks
      h5dump -d networks/pair -b -o pair.onnx later.h5; cmp pair.onnx "$SOURCE/fixtures/networks/pair.onnx")");
}

TEST_F(Neural, TheHalfPrecisionNetworksPassTheirToleranceAndAChangedWeightFailsIt) {
  cluster("full.h5", "");
  cluster("half.h5", "--networks \"$SOURCE/fixtures/networks/fp16\"");
  const std::string compare =
      "driftlock compare full.h5 half.h5 --tolerance \"$SOURCE/tolerances/nn-fp16.json\"";
  EXPECT_EQ(shell("driftlock compare full.h5 half.h5").status, 1);
  EXPECT_THAT(succeed(compare), AllOf(HasSubstr("borderline"), HasSubstr("within the tolerance")));
  for (const auto& [role, field] : {std::pair("classifier", "score_0"),
                                    {"single", "first_pad_offset"},
                                    {"pair", "first_pad_offset"}}) {
    change_a_weight("fp16", role);
    cluster("half.h5", "--networks changed");
    expect_refusal(compare, std::string("field ") + field, 1);
  }
  cluster("half.h5", "--networks changed --set nn.keepScores=false");
  expect_refusal(compare, "nn.keepScores=true");
}

TEST_F(NeuralWithOnnxRuntime, ItIsVerifiedAgainstTheBuiltInEngineWithinATolerance) {
  const std::string verify =
      "driftlock verify frame.h5 --backend cpu --set 'nn.enabled=true;nn.engine=onnxRuntime'";
  const auto run =
      report_of(verify + " --tolerance \"$SOURCE/tolerances/nn-onnx-runtime.json\"")["runs"][0];
  EXPECT_EQ(run["verdict"], "within tolerance");
  EXPECT_TRUE(run["isolated"][0]["tables"][0].contains("borderline"));
  expect_refusal(verify, "peaks record", 1);
}

TEST_F(NeuralWithOnnxRuntime, ItRunsAConvolutionalModelForTheReferenceAndTheKernels) {
  succeed(convolutional +
          R"(driftlock verify frame.h5 --backend emu --networks own --config own.ini \
      --set nn.engine=onnxRuntime --tolerance "$SOURCE/tolerances/nn-onnx-runtime.json"
      driftlock verify frame.h5 --backend emu --set 'nn.enabled=true;nn.engine=onnxRuntime' \
      --tolerance "$SOURCE/tolerances/nn-onnx-runtime.json")");
}

TEST_F(Neural, NetworksThatCannotBeUsedAreRefusedByName) {
  succeed(convolutional);
  const std::string reco = "driftlock reco frame.h5 -o bad.h5 ";
  expect_refusal(reco + "--networks own --config own.ini",
                 "own/classifier.onnx: the built-in engine does not support operator 'Conv'");
  expect_refusal(
      "DRIFTLOCK_ONNXRUNTIME=./none.so " + reco + "--networks own --set nn.engine=onnxRuntime",
      "none.so", 3);
  expect_refusal(reco + "--networks .", "expected a folder with classifier.onnx");
  expect_refusal(reco + "--networks own --set nn.enabled=false", "nn.enabled left on");
  expect_refusal(reco + "--set 'nn.enabled=true;nn.halfRows=1'", "it needs 'nn.halfRows=3'");
  expect_refusal(reco + "--set 'nn.enabled=true;nn.threshold=1'", "between 0 and 1");
  succeed("cp \"$SOURCE/fixtures/networks/classifier.onnx\" own");
  expect_refusal(reco + "--networks own", "lack single.onnx");
  expect_refusal(reco + "--set 'nn.enabled=true;nn.threshold=0.1'",
                 "needs a classifier with one score");
  succeed("cp \"$SOURCE/fixtures/networks/pair.onnx\" own/single.onnx");
  expect_refusal(reco + "--networks own", "trained for the role 'pair'");
  succeed("echo weights > own/single.onnx");
  expect_refusal(reco + "--networks own", "own/single.onnx: it is not an ONNX model");
}

TEST_F(Neural, ALoneParticlesWindowsCarryTheTruthThatTheClassicalFinderMeasures) {
  // By column: 8 the kind, 7 the peak's charge, and 11 to 15 the estimate; then the window's 9
  // values.
  const std::string text = succeed(R"(
      driftlock simulate --preset benchmark --tracks 1 --set 'sim.ptMin=5;sim.ptMean=5;sim.eta=[0.3,0.3];sim.phi=[10,10]' \
        --set 'sim.noise=0;sim.cloudJitter=0' -o one.h5 -q
      driftlock export one.h5 --table nn-windows -o all.csv --set 'nn.halfRows=0;nn.halfPads=1;nn.halfBins=1;nn.indexData=false'
      driftlock reco one.h5 -o out.h5 -q; driftlock export out.h5 --table clusters -o clusters.csv
      awk -F, 'NR == FNR { time[$2] = $3 / 64; pad[$2] = $4 / 64; width[$2] = $6 / 32; total[$2] = $8; next }
        FNR > 1 { n++; single += $8 == 2; centred += $27 == 1 && NF == 31
          dp += ($5 + $11 - pad[$4])^2; dt += ($6 + $12 - time[$4])^2; dw += ($13 - width[$4])^2
          dq += ($7 / 16 * $15 / total[$4] - 1)^2 }
        END { printf "[%d, %d, %d, %f, %f, %f, %f]", n, single, centred, dp / n, dt / n, dw / n, dq / n }' clusters.csv all.csv)");
  const std::vector<double> figures = nlohmann::json::parse(text);
  EXPECT_GT(figures[0], 140);
  EXPECT_EQ(figures[1], figures[0]);
  EXPECT_EQ(figures[2], figures[0]);
  for (const int position : {3, 4}) EXPECT_LT(std::sqrt(figures[position]), 0.1);
  for (const int shape : {5, 6}) EXPECT_LT(std::sqrt(figures[shape]), 0.02);
}

TEST_F(Neural, WindowsOfEveryKindAreExportedOnlyFromASimulatedFrame) {
  EXPECT_EQ(succeed(R"(driftlock simulate --preset pbpb --tracks 300 --seed 7 -o frame.h5 -q
      driftlock export frame.h5 --table nn-windows -o - --set nn.halfRows=0 > all.csv
      driftlock export frame.h5 --table nn-windows -o some.csv --set nn.halfRows=0 --every 10
      awk 'NR == 1 || NR % 10 == 2' all.csv | cmp - some.csv
      cut -d, -f1,2,8 all.csv | LC_ALL=C sort -u | xargs)"),
            "7,0,0 7,0,1 7,0,2 7,0,3 seed,frame,kind\n");
  EXPECT_THAT(
      succeed("driftlock export frame.h5 --table nn-windows --every 50 -o w.h5; h5dump -A w.h5"),
      AllOf(HasSubstr("window_345"), HasSubstr("nn.halfRows=3;")));
  succeed("driftlock export frame.h5 --table digits -o digits.csv");
  expect_refusal("driftlock export digits.csv --table nn-windows -o bad.h5", "no simulated frame");
  expect_refusal("driftlock export frame.h5 --table nn-windows -o bad.h5 --set run.bz=1",
                 "own run and sim");
  expect_refusal("driftlock export frame.h5 --table truth -o bad.h5 --every 2",
                 "only for --table nn-windows");
}

TEST_F(Neural, TheShippedNetworksDropClustersKeepTracksAndSharpenOverlaps) {
  succeed(R"(driftlock simulate --preset pbpb --orbits 2 --seed 3 -o frame.h5
      driftlock reco frame.h5 -o classical.h5 --steps clustering,tracking,merging
      driftlock reco frame.h5 -o neural.h5 --steps clustering,tracking,merging --set nn.enabled=true)");
  const auto neural = report_of("driftlock qa neural.h5 --overlay classical.h5");
  const auto& classical = neural["overlay"];
  EXPECT_LT(neural["clusters"]["clusters"], 0.85 * classical["clusters"]["clusters"].get<double>());
  EXPECT_GT(neural["tracks"]["efficiency"],
            classical["tracks"]["efficiency"].get<double>() - 0.002);
  for (const char* width : {"pad_half_width", "time_half_width"}) {
    EXPECT_LT(neural["clusters"]["overlapping"][width],
              0.9 * classical["clusters"]["overlapping"][width].get<double>());
  }
  for (const auto& run : {neural, classical}) {
    EXPECT_GT(run["plots"]["tracks"]["efficiency/occupancy"]["bin"].size(), 5);
    EXPECT_GT(run["plots"]["clusters"]["residual/overlapping_pad/occupancy/width"]["bin"].size(),
              5);
  }
}

}  // namespace
}  // namespace driftlock::test
