#include "src/cli/setting_help.hpp"

#include <driftlock/base/errors.hpp>

#include <algorithm>
#include <array>

namespace driftlock::cli {
namespace {

struct SettingHelp {
  std::string_view key, text;
};

// clang-format off
constexpr auto kSettingHelp = std::to_array<SettingHelp>({
  {"run.bz", "Uniform magnetic field along z, in kG"},
  {"run.lastTimeBin", "Last time bin of a continuous frame; 0 means triggered read-out, and -1 continuous up to the last digit"},
  {"run.driftPerBin", "Drift distance per time bin, in cm"},
  {"run.timeOrigin", "Delay from an electron's arrival to its cluster's centre, in time bins"},
  {"run.material", "Density of the gas that scatters and slows tracks, relative to ALICE's, for the merger's fits and for sim.fullFlight"},

  {"raw.firstOrbit", "The orbit at which time bin 0 of raw pages starts; -1 takes the earliest of any page"},

  {"cluster.peakCut", "A peak's whole ADC counts must exceed this"},
  {"cluster.totalCut", "A cluster's total charge must exceed this, in ADC counts"},
  {"cluster.singleTimeCut", "The peak of a cluster one time bin long must exceed this, in ADC counts"},
  {"cluster.singlePadCut", "The peak of a cluster one pad wide must exceed this, in ADC counts"},
  {"cluster.bridgeThreshold", "An inner cell must exceed this to reach the outer ring, in ADC counts"},
  {"cluster.valleyDepth", "A valley lies more than this below the candidate, in ADC counts"},
  {"cluster.valleyFraction", "A valley lies more than this many 255ths below the candidate"},
  {"cluster.splitMinimum", "Shared cells needed to set a split flag"},
  {"cluster.wideEdge", "Count the second pad from a row's end as edge, and correct edge positions"},
  {"cluster.timeShift", "Subtracted from cluster times, in time bins; earlier clusters are dropped"},
  {"cluster.noisyCheck", "Look for noisy pads and let them hold no peak"},
  {"cluster.noisyOccupancy", "Occupied bins per 1000 that make a pad noisy; 0 disables the test"},
  {"cluster.noisyRun", "Consecutive occupied bins that make a pad noisy; 0 disables the test"},
  {"cluster.noisyExemption", "A pad that reaches this many ADC counts is not noisy; 0 exempts none"},
  {"cluster.noisyFirstFragmentOnly", "Judge pads by the first fragment alone"},
  {"cluster.fragmentLength", "Time bins per fragment of the noisy-pad check; a multiple of 8"},
  {"cluster.labels", "Give clusters the truth labels of their digits"},
  {"cluster.o2NoisyPads", "Skip the 458 pads per sector that O2's noisy-pad check never examines"},
  {"cluster.o2Labels", "As O2 does, take labels also from outer cells whose charge went to another cluster"},

  {"nn.enabled", "Let neural networks judge and measure the peaks"},
  {"nn.halfRows", "Rows on each side of the peak in a network's window"},
  {"nn.halfPads", "Pads on each side"},
  {"nn.halfBins", "Time bins on each side"},
  {"nn.indexData", "Append the peak's sector, row and pad to the window"},
  {"nn.boundary", "The window's value outside the chamber and the frame"},
  {"nn.shareFirst", "Fill the window with shares, and not with whole charges"},
  {"nn.classify", "Ask the classifier; otherwise every peak is one cluster"},
  {"nn.threshold", "A peak is accepted if its only score exceeds this; unused with several scores"},
  {"nn.logits", "That score is a logit, and the threshold a probability"},
  {"nn.classicalEstimate", "Measure accepted peaks as the classical finder does, without regressors"},
  {"nn.pairs", "Make two clusters of a peak that the classifier calls two, by the regressor for pairs"},
  {"nn.splitFlags", "Count shared cells for the split flags, as the classical finder does"},
  {"nn.engine", "What evaluates the networks; only the built-in engine gives the same bits everywhere"},
  {"nn.keepScores", "Store each peak's raw scores and estimates beside the clusters"},

  {"link.window", "Half-width in y of the search two rows away, in cm"},
  {"link.slope", "Half-width in z per cm of x; 0 treats z like y"},

  {"follow.maxWindow2", "Upper limit of the squared search half-width, in cm^2"},
  {"follow.windowFactor", "Scales the windows of the seed fit and of the search"},
  {"follow.yWeight", "Weight of the y residual against the z residual when choosing a hit"},
  {"follow.seedMisses", "Consecutive hits outside the window that end a seed"},
  {"follow.maxGap", "Most consecutive rows that a track may cross without a hit"},

  {"track.maxQ", "Largest accepted |q/pT| at nominal field, in c/GeV"},

  {"error.y", "Cluster error in y: constant, angle and diffusion terms; the fourth, for occupancy, is reserved"},
  {"error.z", "The same in z"},
  {"error.scale", "Factors on the cluster variances in y and z"},
  {"error.seedExtra", "Variances added in y and z during sector tracking, in cm^2"},
  {"error.cageRadius", "Radius inside which the field-cage variance is flat, and radius from which it decays, in cm"},
  {"error.cageDecay", "Decay rate of the field-cage error, per cm"},
  {"error.cageVariance", "The flat field-cage variance, and the start of the decaying one, in cm^2"},

  {"time.zOverX", "Slope assumed for a continuous-time track that does not point at the beam line"},

  {"select.sharedFraction", "Share of a track's hits that may belong to a better tracklet"},
  {"select.sharedFloor", "That share is of at least this multiple of the minimum length"},
  {"select.minHits", "Fewest hits of a local track; -1 means 29, 15 or 10, by curvature"},

  {"extend.enabled", "Continue tracks into the neighbouring sectors"},
  {"extend.minRows", "A track's end must be at least this many rows from the first or last row"},
  {"extend.rowRange", "A track's end must be within this many rows of the first or last row"},
  {"extend.edge", "The inner and the outer end must lie beyond this share of the row's half-width"},
  {"extend.minHits", "Fewest hits of an extrapolated track"},

  {"merge.maxSlope", "Largest difference in dz/ds between two segments or legs of one particle"},
  {"merge.maxChi2", "Largest chi-square, of five degrees of freedom, between two segments of one track"},
  {"merge.electrode", "Merge segments across the central electrode"},
  {"merge.looperQ", "Tracks from this |q/pT| at nominal field may be legs of a looper, in c/GeV"},
  {"merge.looperChi2", "Largest mismatch of two consecutive legs; 0 joins none"},

  {"fit.rounds", "How often the final fit runs outward and back"},
  {"fit.maxChi2", "A cluster is rejected above this chi-square in y or in z"},
  {"fit.maxResidual", "It is also rejected this far from the track in y and z, in cm"},
  {"fit.error", "Cluster variance: a constant in cm^2, and the factors of the statistical, angular and overlap terms"},
  {"fit.loneWidth2", "Squared width in y and z, less the cell's and the angle's part, that one particle may give, in cm^2"},
  {"fit.flagError", "Variances added to a cluster that is split in pad, split in time, at an edge, or single, in cm^2"},
  {"fit.errorScale", "Range of the factor by which a track adapts its clusters' variances to its residuals"},
  {"fit.commonError", "Error in y and z that a track's clusters share, so that it does not average out, in cm"},
  {"fit.referenceX", "Plane to which tracks are moved after the fit, in cm"},
  {"fit.zeroFieldPt", "Transverse momentum assumed without a field, in GeV/c"},

  {"tube.radius", "A track claims the clusters nearer than this in the rows that it crosses, in cm"},

  {"dedx.low", "The truncated mean starts at this many 128ths of the sorted samples"},
  {"dedx.high", "It ends before this many 128ths"},

  {"compress.modes", "Sum of 1 (truncation), 2 (differences) and 4 (track model); where the stream is the only copy of the clusters, the default is 6"},
  {"compress.chargeBits", "Significant bits kept of both charges; 0 keeps all"},
  {"compress.widthBits", "Significant bits kept of both widths; 0 keeps all"},
  {"compress.reject", "Clusters to drop: 0 none; 1 those of loopers' later legs, of steep ends and of slow tracks; 2 also all that no track claims. Where the stream is the only copy, the default is 0"},
  {"compress.rejectQ", "Tracks count as slow above this q/pT, at the nominal field"},
  {"compress.order", "Order of unattached clusters: 0 time, 1 pad, 2 time / 8 then pad, 3 pad / 8 then time, 4 input"},

  {"decode.timeShift", "Added to decoded times, in time bins, clamped to the frame"},

  {"sim.seed", "Seed of all random numbers"},
  {"sim.frame", "The frame's index in a campaign; frames of one seed share the detector's imperfections"},
  {"sim.tracks", "Primary particles in the frame; 0 if sim.multiplicity decides"},
  {"sim.collisions", "Collisions that share the particles, if sim.rate is 0"},
  {"sim.collisionSpan", "If sim.rate is 0, collisions are spread over this many bins from the start of a continuous frame"},
  {"sim.rate", "Collision rate in kHz, at Poisson-distributed times; a triggered frame has one collision"},
  {"sim.multiplicity", "Mean and highest expected number of primaries in a unit of pseudorapidity, in one collision"},
  {"sim.givenParticles", "Whether the primaries came from a file; simulate --particles sets this"},
  {"sim.vertexSigma", "Spread of the collision points along z, in cm"},
  {"sim.eta", "Range of the uniform pseudorapidity"},
  {"sim.phi", "Range of the uniform azimuth, in degrees"},
  {"sim.ptMin", "Lowest transverse momentum, in GeV/c"},
  {"sim.ptMean", "Mean transverse momentum, in GeV/c"},
  {"sim.ptTail", "Power n, at least 5, of the spectrum pT (1 + pT / p0)^-n; 0 makes it exponential above the lowest"},
  {"sim.species", "Shares of kaons and of protons among the hadrons; the others are pions"},
  {"sim.secondaries", "Per primary: hadrons and electrons made inside the inner wall, and slow electrons made in the gas"},
  {"sim.fullFlight", "Scatter and slow particles, and follow all their turns; otherwise they fly an exact outgoing half turn"},
  {"sim.innerMaterial", "Radiation lengths between the beam and the gas, with sim.fullFlight"},
  {"sim.byElectron", "Follow single electrons; otherwise the way across each row gives a smooth cloud"},
  {"sim.cloudJitter", "Scales the scatter of a cloud's centre, if electrons are not followed"},
  {"sim.collisionsPerCm", "Ionising collisions of a minimum-ionising particle"},
  {"sim.energyExponent", "A collision's energy follows 1 / E to this power; lower gives a longer tail"},
  {"sim.energyLimit", "Highest energy of a collision, in keV"},
  {"sim.amplified", "Share of the arriving electrons that the GEM stack amplifies"},
  {"sim.gain", "Mean ADC counts per arriving electron, in each of the four chambers"},
  {"sim.gainShape", "Shape of the gain's Polya distribution; higher is narrower"},
  {"sim.diffusion", "Transverse and longitudinal diffusion, in cm per square root of a cm"},
  {"sim.attachment", "Share of the electrons lost per microsecond of drift"},
  {"sim.padResponse", "Width of the Gaussian pad response, in cm; 0 gives an electron to one pad"},
  {"sim.leastCharge", "A particle that adds less to a cell is left out of it and of its labels, in ADC counts"},
  {"sim.gainSpread", "Gaussian spread of the pads' relative gains, which are kept within 0.52 to 1.96"},
  {"sim.deadPads", "Share of the pads that give no digits"},
  {"sim.noisyPads", "Share of the pads whose baseline lies 4 ADC counts too high, with a noise of 2"},
  {"sim.distortion", "Longest shift of a smooth space-charge distortion, in cm"},
  {"sim.noise", "Gaussian noise, in ADC counts"},
  {"sim.pedestal", "Mean pedestal, by which a pad saturates below 1023, in ADC counts"},
  {"sim.ionTail", "Share of each sample that reappears in the pad's later bins; 0.1276 in ALICE before its correction"},
  {"sim.commonMode", "Share of a chamber's mean signal that each of its pads loses; 0.5 in ALICE before its correction"},
  {"sim.noiseEverywhere", "Add noise to all cells, not only to those with signal"},
  {"sim.threshold", "Zero suppression: the lowest charge kept, in ADC counts"},

  {"processing.threads", "CPU threads; 0 means all"},
  {"processing.simd", "Instruction set of the reference"},
  {"processing.trackletLaunch", "One dynamically scheduled launch of the tracklet constructor, or one per sector"},
  {"processing.blockSize", "Threads per GPU block; a multiple of 64"},
  {"processing.device", "Which GPU to use"},
  {"processing.deviceMemory", "The most that a GPU back end or the emulator may allocate, in MiB; 0 means all that the device has"},
  {"processing.sliceDigits", "A frame with more digits is read and clustered in slices of whole sectors, and verified in wedges"},
  {"processing.warpSize", "Lanes per warp in the emulator: 32 or 64"},
  {"processing.residentBlocks", "Blocks that the emulator interleaves"},
  {"processing.scheduleSeed", "Seed of the emulator's order of blocks and threads"},
  {"processing.countKernels", "Let the checked emulator count each kernel's memory traffic; bench turns this on"},
  {"processing.timeKernels", "Wait for each kernel, and add up its time"},
  {"processing.trace", "Keep links and tracklets beside the tracks, and the networks' outputs beside the clusters; verify turns this on"},
  {"processing.traceWindows", "Keep the networks' inputs beside the clusters too, for verify to compare"},
  {"processing.nnBatchSize", "The most peaks whose windows are filled and evaluated together"},
  {"processing.nnFill", "Fill a peak's window at once, or each of its elements apart"},

  {"backend.name", "cpu, emu, ptx, cuda, hip, or a module's path"},
  {"backend.clustering", "The back end of this step, if it is not backend.name"},
  {"backend.decompression", "The same for decompression"},
  {"backend.tracking", "The same for tracking"},
  {"backend.merging", "The same for merging"},
  {"backend.compression", "The same for compression"},
  {"backend.fallback", "Use cpu in place of a back end that cannot run here; the context tells of it"},

  {"workflow.steps", "The steps to run"},
  {"workflow.inputs", "What each frame brings; digits may come as raw pages"},
  {"workflow.outputs", "What each frame gives back"},
  {"workflow.dumpFolder", "Write each frame's results there as exact text, in frame-N.txt with the next free N"},
  {"workflow.dumpSteps", "The steps whose results go into it"},

  {"limits.externalOutputs", "Let outputs go to the caller's regions and allocators"},
  {"limits.rawBytes", "The most bytes of raw pages that a back end other than cpu takes in a frame"},
  {"limits.clusters", "The most clusters in a frame, if a step runs on a back end other than cpu"},
  {"limits.trdTracklets", "A reservation for the TRD's steps on the same device; it has no effect"},
  {"limits.itsTracks", "A reservation for the ITS's steps on the same device; it has no effect"},

  {"qa.enabled", "Score clusters and tracks against each frame's truth"},
  {"qa.percent", "The share of the frames that are scored, evenly from the first"},
  {"qa.histograms", "Return the histograms too, and not only the figures"},

  {"display.folder", "Write each frame's event display there, as frame-N.html with the next free N"},
  {"display.layers", "What it shows; tracklets need processing.trace"},
  {"display.limit", "Points in a layer, beyond which it ends early and says so"},

  {"calibration.pads", "A CSV file of pad gains and dead pads"},
  {"calibration.distortion", "A CSV file with the distortion map"},
  {"calibration.networks", "A folder of ONNX models, for nn.enabled"},
});
// clang-format on

}  // namespace

std::string_view help_of_setting(std::string_view key) {
  const auto* const found = std::ranges::find(kSettingHelp, key, &SettingHelp::key);
  DRIFTLOCK_CHECK(found != kSettingHelp.end());
  return found->text;
}

}  // namespace driftlock::cli
