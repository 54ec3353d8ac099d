#include "src/verify/standard.hpp"

#include "src/verify/contract/contract.hpp"
#include "src/verify/plan.hpp"

namespace driftlock::verify {
namespace {

bool follows(Stage stage, Stage before) {
  // Nothing could be said of a stream whose clusters or tracks are the program's own.
  const reco::Step step = row_of(stage).step;
  const bool is_of_streams = step == reco::Step::kCompression || step == reco::Step::kDecompression;
  Slot latest{};
  for (const Slot needed : row_of(stage).needs) latest = needed;
  return latest == row_of(before).gives && (!is_of_streams || step == row_of(before).step);
}

}  // namespace

std::vector<Stage> stages_asked_for(const Request& request) {
  std::vector<Stage> stages;
  if (request.stage.empty()) return stages;
  for (const std::string_view word : split(request.stage, ',')) {
    const Stage stage = in_context("--stage", [&] { return stage_called(word); });
    if (!stages.empty() && (row_of(stage).part_of || row_of(stages.back()).part_of))
      throw InputError("--stage: a substage is verified alone, and not in a list");
    if (!stages.empty() && !follows(stage, stages.back())) {
      throw InputError(fmt::format(
          "--stage: {} cannot be run as one with {}. A list follows the chain from unpacking to "
          "merging, or is compression,encoding or decoding,decompression",
          name_of(stage), name_of(stages.back())));
    }
    stages.push_back(stage);
  }
  return stages;
}

void refuse_mismatched_options(const Request& r) {
  const std::vector<Stage> stages = stages_asked_for(r);
  const bool has_program = !r.program.empty();
  const bool is_judged = stages.empty() || has_contract(stages.back());
  const bool compresses = !stages.empty() && row_of(stages.back()).step == reco::Step::kCompression;
  for (const auto& [is_wrong, message] :
       {std::pair(has_program && stages.empty(),
                  "--program needs --stage, such as --stage clustering"),
        {!r.reference.empty() && stages.empty(),
         "--reference needs --stage, such as --stage clustering"},
        {has_program && !(r.backends.empty() && r.optional_backends.empty()),
         "--program takes the place of --backend and --if-present"},
        {has_program && r.in_process,
         "--in-process is for back ends, as a program always has a process of its own"},
        {has_program && r.unchecked,
         "--unchecked is for back ends; a program is checked for hazards only with "
         "--virtual-device"},
        {r.virtual_device && !has_program,
         "--virtual-device is for a --program; a back end has its module for ptx"},
        {!r.contract && (!r.margins.empty() || r.budget), "--margin and --budget need --contract"},
        {r.budget && !stages.empty() && !compresses, "--budget is for compression"},
        {r.contract && !is_judged,
         "--contract: this stage has only one right result, so verify it without"},
        {r.contract && !r.tolerance.empty(), "--contract takes the place of --tolerance"},
        {!r.decoder.empty() &&
             !(r.contract && has_program && stages == std::vector{Stage::kCompression}),
         "--decoder needs --program, --stage compression and --contract"}}) {
    if (is_wrong) throw InputError(message);
  }
}

Standard standard_of(const Request& request, const BackendFactory& make_reference,
                     report::Report& report) {
  Standard standard(read_tolerance(request.tolerance));
  standard.stages = stages_asked_for(request);
  if (request.contract)
    standard.contract = read_margins(request.margins, request.budget, standard.stages);
  standard.may_lack_columns = request.may_decline;
  if (request.reference.empty()) return standard;
  const Program program("--reference", request.reference, request.decoder, standard.stages, false);
  standard.other_reference = [&request, &report, program, make_reference](const Frame& input) {
    Sightings unused;
    const Patience patience{supervision_of(request, work_of(input), false).timeout_seconds,
                            telling_of_long_waits("the reference", report)};
    try {
      return program.run(input, patience, make_reference, unused);
    } catch (const Declined& refusal) {
      throw Declined(std::string("by --reference: ") + refusal.what());
    } catch (const std::runtime_error& error) {
      // That says nothing of whether the back end is right.
      throw BackendUnavailable(std::string("--reference: ") + error.what());
    }
  };
  return standard;
}

}  // namespace driftlock::verify
