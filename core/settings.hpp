#pragma once

// Every setting is declared here once, as X(type, name, default, lowest, highest, help). Its key is
// the group and the name in camelCase: `cluster.peakCut`. The structs, the parser, the printer and
// the reference page all come from these lists. The structs are plain data, which kernels take by
// value.

#include <array>
#include <cstdint>

namespace driftlock {

enum class TrackletLaunch { kAllSectors, kSingleSector };
enum class NnEngine { kBuiltIn, kOnnxRuntime };
enum class NnFill { kWhole, kPerElement };
enum class SimdTarget { kAuto, kPortable, kSsse3, kSse4, kAvx2, kAvx512, kNeon };

using Floats2 = std::array<float, 2>;
using Floats3 = std::array<float, 3>;
using Floats4 = std::array<float, 4>;

inline constexpr int kTriggered = 0;
inline constexpr int kAutomaticLastTimeBin = -1;
inline constexpr int kMaxLastTimeBin = 114049;
inline constexpr int kMaxBlockSize = 256;
inline constexpr int kMaxFrames = 1000000;

// clang-format off
#define DRIFTLOCK_RUN_SETTINGS(X) \
  X(float, bz, -5.00668F, -20, 20, "Uniform magnetic field along z, in kG") \
  X(int, last_time_bin, kAutomaticLastTimeBin, -1, kMaxLastTimeBin, "Last time bin of a continuous frame; 0 means triggered read-out, and -1 continuous up to the last digit") \
  X(float, drift_per_bin, 0.514984F, 0.01F, 10, "Drift distance per time bin, in cm") \
  X(float, time_origin, 0.97692F, -1000, 1000, "Delay from an electron's arrival to its cluster's centre, in time bins") \
  X(float, material, 1, 0, 100, "Density of the gas that scatters and slows tracks, relative to ALICE's, for the merger's fits and for sim.fullFlight")

#define DRIFTLOCK_RAW_SETTINGS(X) \
  X(std::int64_t, first_orbit, -1, -1, UINT32_MAX, "The orbit at which time bin 0 of raw pages starts; -1 takes the earliest of any page")

#define DRIFTLOCK_CLUSTER_SETTINGS(X) \
  X(int, peak_cut, 3, 0, 255, "A peak's whole ADC counts must exceed this") \
  X(int, total_cut, 5, 0, 255, "A cluster's total charge must exceed this, in ADC counts") \
  X(int, single_time_cut, 0, 0, 255, "The peak of a cluster one time bin long must exceed this, in ADC counts") \
  X(int, single_pad_cut, 0, 0, 255, "The peak of a cluster one pad wide must exceed this, in ADC counts") \
  X(int, bridge_threshold, 0, 0, 255, "An inner cell must exceed this to reach the outer ring, in ADC counts") \
  X(int, valley_depth, 10, 0, 255, "A valley lies more than this below the candidate, in ADC counts") \
  X(int, valley_fraction, 76, 0, 255, "A valley lies more than this many 255ths below the candidate") \
  X(int, split_minimum, 1, 0, 255, "Shared cells needed to set a split flag") \
  X(bool, wide_edge, true, 0, 1, "Count the second pad from a row's end as edge, and correct edge positions") \
  X(float, time_shift, 0, -100000, 100000, "Subtracted from cluster times, in time bins; earlier clusters are dropped") \
  X(bool, noisy_check, true, 0, 1, "Look for noisy pads and let them hold no peak") \
  X(int, noisy_occupancy, 500, 0, 1000, "Occupied bins per 1000 that make a pad noisy; 0 disables the test") \
  X(int, noisy_run, 200, 0, 32000, "Consecutive occupied bins that make a pad noisy; 0 disables the test") \
  X(int, noisy_exemption, 700, 0, 1024, "A pad that reaches this many ADC counts is not noisy; 0 exempts none") \
  X(bool, noisy_first_fragment_only, true, 0, 1, "Judge pads by the first fragment alone") \
  X(int, fragment_length, 4000, 24, 32000, "Time bins per fragment of the noisy-pad check; a multiple of 8") \
  X(bool, labels, false, 0, 1, "Give clusters the truth labels of their digits") \
  X(bool, o2_noisy_pads, false, 0, 1, "Skip the 458 pads per sector that O2's noisy-pad check never examines") \
  X(bool, o2_labels, false, 0, 1, "As O2 does, take labels also from outer cells whose charge went to another cluster")

#define DRIFTLOCK_NN_SETTINGS(X) \
  X(bool, enabled, false, 0, 1, "Let neural networks judge and measure the peaks") \
  X(int, half_rows, 3, 0, 24, "Rows on each side of the peak in a network's window") \
  X(int, half_pads, 3, 0, 24, "Pads on each side") \
  X(int, half_bins, 3, 0, 24, "Time bins on each side") \
  X(bool, index_data, true, 0, 1, "Append the peak's sector, row and pad to the window") \
  X(int, boundary, -1, -65504, 65504, "The window's value outside the chamber and the frame") \
  X(bool, share_first, false, 0, 1, "Fill the window with shares, and not with whole charges") \
  X(bool, classify, true, 0, 1, "Ask the classifier; otherwise every peak is one cluster") \
  X(float, threshold, 0.5F, -1000000, 1000000, "A peak is accepted if its only score exceeds this; unused with several scores") \
  X(bool, logits, true, 0, 1, "That score is a logit, and the threshold a probability") \
  X(bool, classical_estimate, false, 0, 1, "Measure accepted peaks as the classical finder does, without regressors") \
  X(bool, pairs, true, 0, 1, "Make two clusters of a peak that the classifier calls two, by the regressor for pairs") \
  X(bool, split_flags, true, 0, 1, "Count shared cells for the split flags, as the classical finder does") \
  X(NnEngine, engine, NnEngine::kBuiltIn, 0, 0, "What evaluates the networks; only the built-in engine gives the same bits everywhere") \
  X(bool, keep_scores, false, 0, 1, "Store each peak's raw scores and estimates beside the clusters")

#define DRIFTLOCK_LINK_SETTINGS(X) \
  X(float, window, 3, 0, 100, "Half-width in y of the search two rows away, in cm") \
  X(float, slope, 2.5F, 0, 100, "Half-width in z per cm of x; 0 treats z like y")

#define DRIFTLOCK_FOLLOW_SETTINGS(X) \
  X(float, max_window2, 0.8F, 0, 10000, "Upper limit of the squared search half-width, in cm^2") \
  X(float, window_factor, 1, 0, 100, "Scales the windows of the seed fit and of the search") \
  X(float, y_weight, 4, 0, 1000, "Weight of the y residual against the z residual when choosing a hit") \
  X(int, seed_misses, 2, 1, 152, "Consecutive hits outside the window that end a seed") \
  X(int, max_gap, 4, 0, 152, "Most consecutive rows that a track may cross without a hit")

#define DRIFTLOCK_TRACK_SETTINGS(X) \
  X(float, max_q, 100, 0, 1000000, "Largest accepted |q/pT| at nominal field, in c/GeV")

#define DRIFTLOCK_ERROR_SETTINGS(X) \
  X(Floats4, y, (Floats4{0.06F, 0.24F, 0.12F, 0.1F}), 0, 100, "Cluster error in y: constant, angle and diffusion terms; the fourth, for occupancy, is reserved") \
  X(Floats4, z, (Floats4{0.06F, 0.24F, 0.15F, 0.1F}), 0, 100, "The same in z") \
  X(Floats2, scale, (Floats2{1, 1}), 0, 100, "Factors on the cluster variances in y and z") \
  X(Floats2, seed_extra, (Floats2{0.1F, 0.15F}), 0, 100, "Variances added in y and z during sector tracking, in cm^2") \
  X(Floats2, cage_radius, (Floats2{85, 83.5F}), 0, 250, "Radius inside which the field-cage variance is flat, and radius from which it decays, in cm") \
  X(float, cage_decay, 0.2F, 0.001F, 100, "Decay rate of the field-cage error, per cm") \
  X(Floats2, cage_variance, (Floats2{5, 0.25F}), 0, 100, "The flat field-cage variance, and the start of the decaying one, in cm^2")

#define DRIFTLOCK_TIME_SETTINGS(X) \
  X(float, z_over_x, 0.5210953F, 0, 2, "Slope assumed for a continuous-time track that does not point at the beam line")

#define DRIFTLOCK_SELECT_SETTINGS(X) \
  X(float, shared_fraction, 0.1F, 0, 1, "Share of a track's hits that may belong to a better tracklet") \
  X(float, shared_floor, 0, 0, 100, "That share is of at least this multiple of the minimum length") \
  X(int, min_hits, -1, -1, 152, "Fewest hits of a local track; -1 means 29, 15 or 10, by curvature")

#define DRIFTLOCK_EXTEND_SETTINGS(X) \
  X(bool, enabled, true, 0, 1, "Continue tracks into the neighbouring sectors") \
  X(int, min_rows, 10, 0, 152, "A track's end must be at least this many rows from the first or last row") \
  X(int, row_range, 45, 0, 152, "A track's end must be within this many rows of the first or last row") \
  X(Floats2, edge, (Floats2{0.85F, 0.85F}), 0, 1, "The inner and the outer end must lie beyond this share of the row's half-width") \
  X(int, min_hits, 8, 1, 152, "Fewest hits of an extrapolated track")

#define DRIFTLOCK_MERGE_SETTINGS(X) \
  X(float, max_slope, 0.08F, 0, 1, "Largest difference in dz/ds between two segments or legs of one particle") \
  X(float, max_chi2, 60, 0, 100000, "Largest chi-square, of five degrees of freedom, between two segments of one track") \
  X(bool, electrode, true, 0, 1, "Merge segments across the central electrode") \
  X(float, looper_q, 4, 1, 1000000, "Tracks from this |q/pT| at nominal field may be legs of a looper, in c/GeV") \
  X(float, looper_chi2, 6, 0, 100000, "Largest mismatch of two consecutive legs; 0 joins none")

#define DRIFTLOCK_FIT_SETTINGS(X) \
  X(int, rounds, 2, 1, 8, "How often the final fit runs outward and back") \
  X(float, max_chi2, 10, 0, 1000000, "A cluster is rejected above this chi-square in y or in z") \
  X(Floats2, max_residual, (Floats2{0.6F, 0.9F}), 0, 1000, "It is also rejected this far from the track in y and z, in cm") \
  X(Floats4, error, (Floats4{0.0003F, 1.5F, 0.003F, 1}), 0, 1000, "Cluster variance: a constant in cm^2, and the factors of the statistical, angular and overlap terms") \
  X(Floats2, lone_width2, (Floats2{0.115F, 0.13F}), 0, 1000, "Squared width in y and z, less the cell's and the angle's part, that one particle may give, in cm^2") \
  X(Floats4, flag_error, (Floats4{0.001F, 0.001F, 0.02F, 0.015F}), 0, 1000, "Variances added to a cluster that is split in pad, split in time, at an edge, or single, in cm^2") \
  X(Floats2, error_scale, (Floats2{0.25F, 6}), 0.001F, 1000, "Range of the factor by which a track adapts its clusters' variances to its residuals") \
  X(Floats2, common_error, (Floats2{0.012F, 0.01F}), 0, 100, "Error in y and z that a track's clusters share, so that it does not average out, in cm") \
  X(float, reference_x, 83, 51, 250, "Plane to which tracks are moved after the fit, in cm") \
  X(float, zero_field_pt, 0.6F, 0.01F, 1000, "Transverse momentum assumed without a field, in GeV/c")

#define DRIFTLOCK_TUBE_SETTINGS(X) \
  X(float, radius, 1.5F, 0, 10, "A track claims the clusters nearer than this in the rows that it crosses, in cm")

#define DRIFTLOCK_DEDX_SETTINGS(X) \
  X(int, low, 2, 0, 128, "The truncated mean starts at this many 128ths of the sorted samples") \
  X(int, high, 77, 0, 128, "It ends before this many 128ths")

#define DRIFTLOCK_COMPRESS_SETTINGS(X) \
  X(int, modes, 7, 0, 7, "Sum of 1 (truncation), 2 (differences) and 4 (track model); where the stream is the only copy of the clusters, the default is 6") \
  X(int, charge_bits, 4, 0, 16, "Significant bits kept of both charges; 0 keeps all") \
  X(int, width_bits, 3, 0, 8, "Significant bits kept of both widths; 0 keeps all") \
  X(int, reject, 1, 0, 2, "Clusters to drop: 0 none; 1 those of loopers' later legs, of steep ends and of slow tracks; 2 also all that no track claims. Where the stream is the only copy, the default is 0") \
  X(float, reject_q, 20, 0, 1000, "Tracks count as slow above this q/pT, at the nominal field") \
  X(int, order, 0, 0, 4, "Order of unattached clusters: 0 time, 1 pad, 2 time / 8 then pad, 3 pad / 8 then time, 4 input")

#define DRIFTLOCK_DECODE_SETTINGS(X) \
  X(float, time_shift, 0, -100000, 100000, "Added to decoded times, in time bins, clamped to the frame")

#define DRIFTLOCK_SIM_SETTINGS(X) \
  X(std::uint64_t, seed, 1, 0, UINT64_MAX, "Seed of all random numbers") \
  X(int, frame, 0, 0, kMaxFrames - 1, "The frame's index in a campaign; frames of one seed share the detector's imperfections") \
  X(int, tracks, 500, 0, 50000000, "Primary particles in the frame; 0 if sim.multiplicity decides") \
  X(int, collisions, 1, 1, 1000000, "Collisions that share the particles, if sim.rate is 0") \
  X(float, collision_span, 0, 0, kMaxLastTimeBin, "If sim.rate is 0, collisions are spread over this many bins from the start of a continuous frame") \
  X(float, rate, 0, 0, 10000, "Collision rate in kHz, at Poisson-distributed times; a triggered frame has one collision") \
  X(Floats2, multiplicity, (Floats2{0, 0}), 0, 10000, "Mean and highest expected number of primaries in a unit of pseudorapidity, in one collision") \
  X(bool, given_particles, false, 0, 1, "Whether the primaries came from a file; simulate --particles sets this") \
  X(float, vertex_sigma, 5, 0, 50, "Spread of the collision points along z, in cm") \
  X(Floats2, eta, (Floats2{-1, 1}), -3, 3, "Range of the uniform pseudorapidity") \
  X(Floats2, phi, (Floats2{0, 360}), -360, 720, "Range of the uniform azimuth, in degrees") \
  X(float, pt_min, 0.1F, 0.01F, 1000, "Lowest transverse momentum, in GeV/c") \
  X(float, pt_mean, 0.64F, 0.01F, 1000, "Mean transverse momentum, in GeV/c") \
  X(float, pt_tail, 0, 0, 100, "Power n, at least 5, of the spectrum pT (1 + pT / p0)^-n; 0 makes it exponential above the lowest") \
  X(Floats2, species, (Floats2{0, 0}), 0, 1, "Shares of kaons and of protons among the hadrons; the others are pions") \
  X(Floats3, secondaries, (Floats3{0, 0, 0}), 0, 10, "Per primary: hadrons and electrons made inside the inner wall, and slow electrons made in the gas") \
  X(bool, full_flight, false, 0, 1, "Scatter and slow particles, and follow all their turns; otherwise they fly an exact outgoing half turn") \
  X(float, inner_material, 0.1F, 0, 1, "Radiation lengths between the beam and the gas, with sim.fullFlight") \
  X(bool, by_electron, true, 0, 1, "Follow single electrons; otherwise the way across each row gives a smooth cloud") \
  X(float, cloud_jitter, 1, 0, 10, "Scales the scatter of a cloud's centre, if electrons are not followed") \
  X(float, collisions_per_cm, 14, 0.1F, 1000, "Ionising collisions of a minimum-ionising particle") \
  X(float, energy_exponent, 2.2F, 1.1F, 10, "A collision's energy follows 1 / E to this power; lower gives a longer tail") \
  X(float, energy_limit, 10, 0.1F, 1000, "Highest energy of a collision, in keV") \
  X(float, amplified, 0.528F, 0.01F, 1, "Share of the arriving electrons that the GEM stack amplifies") \
  X(Floats4, gain, (Floats4{2.98F, 2.98F, 2.98F, 2.98F}), 0, 100, "Mean ADC counts per arriving electron, in each of the four chambers") \
  X(float, gain_shape, 1.205F, 1, 100, "Shape of the gain's Polya distribution; higher is narrower") \
  X(Floats2, diffusion, (Floats2{0.0209F, 0.0221F}), 0, 0.1F, "Transverse and longitudinal diffusion, in cm per square root of a cm") \
  X(float, attachment, 0.00125F, 0, 1, "Share of the electrons lost per microsecond of drift") \
  X(float, pad_response, 0, 0, 1, "Width of the Gaussian pad response, in cm; 0 gives an electron to one pad") \
  X(float, least_charge, 0.05F, 0.001F, 3, "A particle that adds less to a cell is left out of it and of its labels, in ADC counts") \
  X(float, gain_spread, 0, 0, 1, "Gaussian spread of the pads' relative gains, which are kept within 0.52 to 1.96") \
  X(float, dead_pads, 0, 0, 1, "Share of the pads that give no digits") \
  X(float, noisy_pads, 0, 0, 1, "Share of the pads whose baseline lies 4 ADC counts too high, with a noise of 2") \
  X(float, distortion, 0, 0, 10, "Longest shift of a smooth space-charge distortion, in cm") \
  X(float, noise, 1, 0, 100, "Gaussian noise, in ADC counts") \
  X(float, pedestal, 0, 0, 500, "Mean pedestal, by which a pad saturates below 1023, in ADC counts") \
  X(float, ion_tail, 0, 0, 1, "Share of each sample that reappears in the pad's later bins; 0.1276 in ALICE before its correction") \
  X(float, common_mode, 0, 0, 1, "Share of a chamber's mean signal that each of its pads loses; 0.5 in ALICE before its correction") \
  X(bool, noise_everywhere, false, 0, 1, "Add noise to all cells, not only to those with signal") \
  X(float, threshold, 3, 0.25F, 1023, "Zero suppression: the lowest charge kept, in ADC counts")

#define DRIFTLOCK_PROCESSING_SETTINGS(X) \
  X(int, threads, 0, 0, 4096, "CPU threads; 0 means all") \
  X(SimdTarget, simd, SimdTarget::kAuto, 0, 0, "Instruction set of the reference") \
  X(TrackletLaunch, tracklet_launch, TrackletLaunch::kAllSectors, 0, 0, "One dynamically scheduled launch of the tracklet constructor, or one per sector") \
  X(int, block_size, kMaxBlockSize, 64, kMaxBlockSize, "Threads per GPU block; a multiple of 64") \
  X(int, device, 0, 0, 1023, "Which GPU to use") \
  X(int, device_memory, 0, 0, 16777216, "The most that a GPU back end or the emulator may allocate, in MiB; 0 means all that the device has") \
  X(int, slice_digits, 40000000, 1, INT32_MAX, "A frame with more digits is read and clustered in slices of whole sectors, and verified in wedges") \
  X(int, warp_size, 32, 32, 64, "Lanes per warp in the emulator: 32 or 64") \
  X(int, resident_blocks, 4, 1, 64, "Blocks that the emulator interleaves") \
  X(std::uint64_t, schedule_seed, 1, 0, UINT64_MAX, "Seed of the emulator's order of blocks and threads") \
  X(bool, count_kernels, false, 0, 1, "Let the checked emulator count each kernel's memory traffic; bench turns this on") \
  X(bool, time_kernels, false, 0, 1, "Wait for each kernel, and add up its time") \
  X(bool, trace, false, 0, 1, "Keep links and tracklets beside the tracks, and the networks' outputs beside the clusters; verify turns this on") \
  X(bool, trace_windows, false, 0, 1, "Keep the networks' inputs beside the clusters too, for verify to compare") \
  X(int, nn_batch_size, 262144, 1, 16777216, "The most peaks whose windows are filled and evaluated together") \
  X(NnFill, nn_fill, NnFill::kWhole, 0, 0, "Fill a peak's window at once, or each of its elements apart")

#define DRIFTLOCK_SETTING_GROUPS(G) \
  G(RunSettings, run, DRIFTLOCK_RUN_SETTINGS) \
  G(RawSettings, raw, DRIFTLOCK_RAW_SETTINGS) \
  G(ClusterSettings, cluster, DRIFTLOCK_CLUSTER_SETTINGS) \
  G(NnSettings, nn, DRIFTLOCK_NN_SETTINGS) \
  G(LinkSettings, link, DRIFTLOCK_LINK_SETTINGS) \
  G(FollowSettings, follow, DRIFTLOCK_FOLLOW_SETTINGS) \
  G(TrackSettings, track, DRIFTLOCK_TRACK_SETTINGS) \
  G(ErrorSettings, error, DRIFTLOCK_ERROR_SETTINGS) \
  G(TimeSettings, time, DRIFTLOCK_TIME_SETTINGS) \
  G(SelectSettings, select, DRIFTLOCK_SELECT_SETTINGS) \
  G(ExtendSettings, extend, DRIFTLOCK_EXTEND_SETTINGS) \
  G(MergeSettings, merge, DRIFTLOCK_MERGE_SETTINGS) \
  G(FitSettings, fit, DRIFTLOCK_FIT_SETTINGS) \
  G(TubeSettings, tube, DRIFTLOCK_TUBE_SETTINGS) \
  G(DedxSettings, dedx, DRIFTLOCK_DEDX_SETTINGS) \
  G(CompressSettings, compress, DRIFTLOCK_COMPRESS_SETTINGS) \
  G(DecodeSettings, decode, DRIFTLOCK_DECODE_SETTINGS) \
  G(SimSettings, sim, DRIFTLOCK_SIM_SETTINGS) \
  G(ProcessingSettings, processing, DRIFTLOCK_PROCESSING_SETTINGS)

#define DRIFTLOCK_SETTING_MEMBER(type, name, value, lowest, highest, help) type name = value;
#define DRIFTLOCK_GROUP_STRUCT(Type, name, list) struct Type { list(DRIFTLOCK_SETTING_MEMBER) };
#define DRIFTLOCK_GROUP_MEMBER(Type, name, list) Type name;

DRIFTLOCK_SETTING_GROUPS(DRIFTLOCK_GROUP_STRUCT)

/// All settings. Those in `processing` choose how work is done, and never change a stored byte.
struct Settings {
  DRIFTLOCK_SETTING_GROUPS(DRIFTLOCK_GROUP_MEMBER)
};
// clang-format on

/// Throws InputError if `run.lastTimeBin` is still automatic, as no stage can know the last digit.
void require_resolved(const RunSettings& run);

#undef DRIFTLOCK_SETTING_MEMBER
#undef DRIFTLOCK_GROUP_STRUCT
#undef DRIFTLOCK_GROUP_MEMBER

}  // namespace driftlock
