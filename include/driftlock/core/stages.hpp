#pragma once

// The table of stages. It is the only place that says what a stage needs and gives. What a stage
// makes stale, when a product was last used, and what a step consists of are all derived from it.
// The substages into which three of the stages divide have rows of the same kind.

#include <driftlock/core/frame.hpp>
#include <driftlock/core/workflow.hpp>

#include <span>

namespace driftlock {

/// A member of Frame that stages read or fill.
enum class Slot {
  kPages,
  kDigits,
  kClusters,
  kSectorTracks,
  kSectorOutput,
  kTracks,
  kCompressed,
  kEncoded,
  kDecoded,
  kDecompressed,
  // These lie between substages.
  kPeakCells,
  kLinks,
  kTracklets,
  kLocalTracks,
  kDropped,
  kChains
};
using Slots = reco::SetOf<Slot>;

inline constexpr Slots kBetweenSubstages{Slot::kPeakCells,   Slot::kLinks,   Slot::kTracklets,
                                         Slot::kLocalTracks, Slot::kDropped, Slot::kChains};

/// Calls `visit` with that member, which is an optional Product, of each of the frames.
template <class Visit, class... Frames>
auto visit_slot(Slot slot, Visit visit, Frames&... frames) {
  switch (slot) {
    case Slot::kPages: return visit(frames.pages...);
    case Slot::kDigits: return visit(frames.digits...);
    case Slot::kClusters: return visit(frames.clusters...);
    case Slot::kSectorTracks: return visit(frames.sector_tracks...);
    case Slot::kSectorOutput: return visit(frames.sector_output...);
    case Slot::kTracks: return visit(frames.tracks...);
    case Slot::kCompressed: return visit(frames.compressed...);
    case Slot::kEncoded: return visit(frames.encoded...);
    case Slot::kDecoded: return visit(frames.decoded...);
    case Slot::kPeakCells: return visit(frames.peak_cells...);
    case Slot::kLinks: return visit(frames.links...);
    case Slot::kTracklets: return visit(frames.tracklets...);
    case Slot::kLocalTracks: return visit(frames.local_tracks...);
    case Slot::kDropped: return visit(frames.dropped...);
    case Slot::kChains: return visit(frames.chains...);
    case Slot::kDecompressed: break;
  }
  return visit(frames.decompressed...);
}

/// The kind of data that the slot holds, as a workflow names it.
reco::Data data_in(Slot slot);
/// What the slot holds, in words, such as "sector tracks".
std::string_view name_of(Slot slot);

Slots filled_slots(const Frame& frame);

/// The number of digits, clusters or tracks in a filled slot. It fetches the product.
std::size_t records_in(Slot slot, const Frame& frame);

/// What must be known of a frame, beyond its data, before a stage may run on it.
enum class Prerequisite { kNothing, kCalibration, kCalibrationAndRun };

struct StageRow {
  Stage stage;
  /// Its name for people, and the key of its time in JSON reports.
  std::string_view name, report_key;
  reco::Step step;
  /// The stage that a substage is part of.
  std::optional<Stage> part_of;
  /// Each step has one main stage. The others only change the form of its input or its output.
  bool is_main = false;
  /// It cannot run without `needs`, and reads `may_read` too if the frame has them.
  Slots needs, may_read;
  Slot gives;
  /// The groups of settings that it reads beside `run` and `processing`, with spaces between them.
  std::string_view setting_groups;
  /// A file that holds any of these products also stores those settings.
  Slots stores_settings_with;
  Prerequisite prerequisite = Prerequisite::kNothing;
  /// Calls the back end's function for the stage. The frame has all that the stage needs.
  void (*call)(Backend& backend, Frame& frame) = nullptr;
};

/// Every whole stage, in the order of the chain.
std::span<const StageRow> stage_table();
/// Every substage, in that order too. The last substage of a stage gives the stage's result.
std::span<const StageRow> substage_table();
/// Of a stage or a substage.
const StageRow& row_of(Stage stage);
/// The stage or substage of this name. Throws InputError, listing the names, if there is none.
Stage stage_called(std::string_view name);

/// The stage that a substage is part of. A whole stage gives itself.
Stage whole_of(Stage stage);
/// In the order in which they run. Most stages have none.
std::vector<Stage> substages_of(Stage stage);

/// Whether the stage or substage reads a group of settings.
bool reads_group(const StageRow& row, std::string_view setting_group);

/// The whole stage that reads a group of settings, or null if none does.
const StageRow* reader_of(std::string_view setting_group);

/// The stages of the chain from `first` to its end.
std::vector<Stage> stages_from(Stage first);

/// The stages of the steps, in the order in which they run.
std::vector<Stage> stages_of(reco::SetOf<reco::Step> steps);

/// The steps that lead from a frame's digits, or else from its clusters, to a compressed stream.
reco::SetOf<reco::Step> default_steps(const Frame& frame);

/// Lets the back end start one stage or substage, and puts the result into the frame without
/// waiting for the device. Throws InputError if the frame lacks an input or the stage's
/// prerequisite.
void start_stage(Backend& backend, Stage stage, Frame& frame);

/// Throws InputError unless what the slot holds between two substages is fit for the second of
/// them. The frame has the inputs of the stage, and they are valid. Other slots are not looked at.
void validate_between(Slot slot, const Frame& frame);

/// Fills the slots between the stage's substages from the trace that came with the stage's result.
/// They are emptied if there is none. Throws InputError if the result cannot be read.
void expose_trace(Stage stage, Frame& frame);
/// The reverse: gives the stage's result those slots as its trace. They must all be filled.
void attach_trace(Stage stage, Frame& frame);

/// Drops the stage's old result, and every product that was made from it.
void drop_replaced_products(Stage stage, Frame& frame);

/// Drops every product but those in `kept`. The truth is no slot, so it stays.
void keep_only(Slots kept, Frame& frame);

}  // namespace driftlock
