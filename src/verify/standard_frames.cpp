// A back end that ignores any condition or setting must differ from the reference in one of these
// frames. cli/tests/ignored_settings_test.cpp tries each, and names those that need a value here.

#include "src/verify/standard_frames.hpp"

#include <fmt/core.h>

namespace driftlock::verify {
namespace {

/// A few sectors of an imperfect detector, with matter, loopers and particles that overlap.
std::string crowded(int tracks, const char* azimuths) {
  return fmt::format(
      "sim.rate=0;sim.multiplicity=[0,0];sim.tracks={};sim.phi={};sim.eta=[-0.9,0.9];"
      "sim.collisions=2;sim.collisionSpan=100;sim.ptMean=0.45;sim.secondaries=[0.3,0.2,0.1];"
      "sim.deadPads=0.04;sim.noisyPads=0.00002;sim.distortion=1.5;run.lastTimeBin=700;"
      "sim.decays=false;",
      tracks, azimuths);
}

constexpr const char* kOtherCuts =
    "cluster.peakCut=5;cluster.totalCut=12;cluster.singleTimeCut=14;cluster.singlePadCut=8;"
    "cluster.bridgeThreshold=4;cluster.valleyDepth=2;cluster.valleyFraction=20;"
    "cluster.splitMinimum=2;cluster.timeShift=3.5;cluster.noisyOccupancy=120;cluster.noisyRun=7;"
    "cluster.noisyExemption=150;cluster.noisyFirstFragmentOnly=false;cluster.fragmentLength=128;"
    "cluster.o2NoisyPads=true;"
    "link.window=2;link.slope=1.2;"
    "follow.maxWindow2=1.5;follow.yWeight=0.5;"
    "follow.maxGap=6;track.maxQ=14;"
    "error.y=[0.08,0.2,0.15,0.1];error.z=[0.05,0.3,0.1,0.1];error.scale=[1.2,0.8];"
    "error.seedExtra=[0.07,0.1];error.cageRadius=[88,90];error.cageDecay=0.15;"
    "error.cageVariance=[3,0.4];time.zOverX=0.4;"
    "select.sharedFraction=0.3;select.sharedFloor=3;select.minHits=8;"
    "extend.minRows=3;extend.rowRange=100;extend.edge=[1,0.5];extend.minHits=3;"
    "merge.maxSlope=0.01;merge.maxChi2=6;merge.looperQ=9;merge.looperChi2=60;"
    "merge.looperCost=[-9,20];"
    "fit.rounds=3;fit.maxChi2=5;fit.maxResidual=[0.3,0.35];fit.error=[0.0006,1.1,0.005,0.7];"
    "fit.loneWidth2=[0.09,0.1];fit.flagError=[0.004,0.003,0.01,0.03];fit.errorScale=[0.9,1.2];"
    "fit.commonError=[0.02,0.015];fit.referenceX=100;tube.radius=3;dedx.low=10;dedx.high=100;"
    "tube.column=[2,70];tube.columnClusters=2;dedx.maxExcess=0.005;dedx.minimum=40;"
    "dedx.totalCorrection=[7,0.4,0.3];dedx.peakCorrection=[2,0.6,0.5];"
    "dedx.totalChambers=[1,1.1,1.2,1.3];dedx.peakChambers=[1.4,1.3,1.2,1.1];"
    "compress.chargeBits=6;compress.widthBits=2;compress.rejectQ=6;compress.order=2;"
    "decode.timeShift=-2.25;";

/// Those that turn a step off, and would hide its other settings.
constexpr const char* kOtherWays =
    "cluster.labels=true;cluster.wideEdge=false;cluster.noisyCheck=false;cluster.noisyRun=7;"
    "follow.windowFactor=0.15;follow.seedMisses=1;merge.looperChi2=0;"
    "cluster.peakCut=0;cluster.valleyDepth=0;cluster.valleyFraction=0;"
    "extend.enabled=false;merge.electrode=false;compress.reject=2;compress.modes=5;"
    "compress.order=1;";

constexpr const char* kNeural =
    "sim.tracks=4;sim.phi=[8,9];sim.eta=[0.3,0.33];sim.ptMin=2;sim.ptMean=3;nn.enabled=true;";

/// Has an odd number of sectors, and few rows in two chambers with a gap between them.
std::string odd_detector() {
  constexpr int kInnerRows = 9, kOuterRows = 14;
  std::string rows;
  for (int i = 0; i < kInnerRows; ++i)
    rows += fmt::format("0:{}:{}:0.5:1.25 ", 40 + 1.25 * i, 71 + 2 * i);
  for (int i = 0; i < kOuterRows; ++i)
    rows += fmt::format("1:{}:{}:0.625:1.5 ", 54 + 1.5 * i, 78 + 2 * i);
  rows.pop_back();
  return fmt::format("detector.sectorsPerSide=7;detector.driftLength=93.5;detector.rows={};", rows);
}

}  // namespace

const std::vector<StandardFrame>& standard_frames() {
  static const std::vector<StandardFrame> frames{
      {"plain", "benchmark", "sim.tracks=20;cluster.labels=true"},
      {"imperfect", "pp",
       crowded(20, "[-30,30]") + "run.bz=-2.5;run.material=1.6;run.driftPerBin=0.49"},
      {"other-cuts", "pp", crowded(30, "[90,130]") + "run.bz=5;run.timeOrigin=3.25;" + kOtherCuts},
      {"other-ways", "pp", crowded(14, "[180,220]") + "sim.vertexSigma=30;" + kOtherWays},
      {"lossless", "pp",
       crowded(14, "[270,300]") + "sim.collisions=1;sim.collisionSpan=0;run.lastTimeBin=0;compress."
                                  "reject=0;compress.modes=6;"
                                  "compress.order=1",
       2},
      {"no-field", "gun",
       "sim.tracks=6;sim.phi=[9,11];sim.eta=[0.3,0.32];cluster.labels=true;cluster.o2Labels=true;"
       "sim.fullFlight=true;run.material=1;run.bz=0;fit.zeroFieldPt=1.5;"
       "compress.modes=2;compress.order=3"},
      {"networks", "gun",
       std::string(kNeural) + "cluster.labels=true;compress.modes=3;compress.order=4"},
      {"other-networks", "gun",
       std::string(kNeural) +
           "nn.pairs=false;nn.splitFlags=false;nn.keepScores=true;compress.modes=0"},
      {"classifier", "gun", std::string(kNeural) + "nn.classicalEstimate=true;compress.modes=1"},
      {"regressor", "gun", std::string(kNeural) + "nn.classify=false;compress.modes=4"},
      {"large", "pp", crowded(330, "[0,360]") + "sim.noisyPads=0", 0, true},
      {"pages-1", "", "", 1},
      {"pages-2", "", "", 2},
      {"pages-3", "", fmt::format("raw.firstOrbit={}", kFirstOrbitOfPages - 1), 3},
      {"pages-4", "", "", 4},
      {"other-detector", "gun",
       odd_detector() + "sim.tracks=8;sim.phi=[-20,20];sim.eta=[-0.6,0.6];sim.deadPads=0.04;"
                        "sim.distortion=0.5;cluster.labels=true"}};
  return frames;
}

}  // namespace driftlock::verify
