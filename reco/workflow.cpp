#include <driftlock/reco/workflow.hpp>

#include <fmt/core.h>

namespace driftlock::reco {
namespace {

struct Recipe {
  Step step;
  SetOf<Data> needs;
  Data gives;
  std::string BackendSettings::*backend;
};

constexpr std::array<Recipe, 5> kRecipes{
    {{Step::kClustering, {Data::kDigits}, Data::kClusters, &BackendSettings::clustering},
     {Step::kDecompression, {Data::kCompressed}, Data::kClusters, &BackendSettings::decompression},
     {Step::kTracking, {Data::kClusters}, Data::kSectorTracks, &BackendSettings::tracking},
     {Step::kMerging,
      {Data::kClusters, Data::kSectorTracks},
      Data::kTracks,
      &BackendSettings::merging},
     {Step::kCompression, {Data::kClusters}, Data::kCompressed, &BackendSettings::compression}}};

constexpr std::array kData{Data::kDigits, Data::kClusters, Data::kSectorTracks, Data::kTracks,
                           Data::kCompressed};

}  // namespace

void check_workflow(const WorkflowSettings& workflow) {
  if (workflow.steps == SetOf<Step>{}) throw InputError("workflow.steps is empty");
  SetOf<Data> made, used;
  for (const Recipe& recipe : kRecipes) {
    if (!workflow.steps.has(recipe.step)) continue;
    for (const Data data : kData) {
      if (!recipe.needs.has(data)) continue;
      used.insert(data);
      if (made.has(data) || workflow.inputs.has(data)) continue;
      throw InputError(
          fmt::format("{} needs {}, which neither workflow.inputs nor an earlier step gives",
                      name_of(recipe.step), name_of(data)));
    }
    // Compressed clusters may be decoded, and compressed again.
    if (made.has(recipe.gives) || (workflow.inputs.has(recipe.gives) && !used.has(recipe.gives))) {
      throw InputError(fmt::format("{} makes {}, which the workflow has already",
                                   name_of(recipe.step), name_of(recipe.gives)));
    }
    made.insert(recipe.gives);
  }
  if (workflow.steps.has(Step::kCompression)) used.insert(Data::kTracks);
  for (const Data data : kData) {
    if (workflow.inputs.has(data) && !used.has(data))
      throw InputError(fmt::format("workflow.inputs has {}, which no step reads", name_of(data)));
    if (workflow.outputs.has(data) && !made.has(data))
      throw InputError(fmt::format("workflow.outputs has {}, which no step makes", name_of(data)));
  }
  if (made.has(Data::kClusters) &&
      (workflow.inputs.has(Data::kSectorTracks) || workflow.inputs.has(Data::kTracks))) {
    throw InputError("tracks in workflow.inputs need their own clusters there too");
  }
}

std::vector<PlannedStage> stages_of(const WorkflowSettings& workflow) {
  std::vector<PlannedStage> stages{{Stage::kUnpacking, Step::kClustering, false},
                                   {Stage::kClustering, Step::kClustering, true},
                                   {Stage::kDecoding, Step::kDecompression, false},
                                   {Stage::kDecompression, Step::kDecompression, true},
                                   {Stage::kTracking, Step::kTracking, true},
                                   {Stage::kSectorOutput, Step::kTracking, false},
                                   {Stage::kMerging, Step::kMerging, true},
                                   {Stage::kCompression, Step::kCompression, true},
                                   {Stage::kEncoding, Step::kCompression, false}};
  std::erase_if(stages, [&](const PlannedStage& each) {
    return !workflow.steps.has(each.step) ||
           (each.stage == Stage::kSectorOutput && !workflow.outputs.has(Data::kSectorTracks));
  });
  return stages;
}

const std::string& backend_of(Step step, const BackendSettings& backends) {
  const std::string& own = backends.*kRecipes.at(static_cast<std::size_t>(step)).backend;
  return own == kSame ? backends.name : own;
}

}  // namespace driftlock::reco
