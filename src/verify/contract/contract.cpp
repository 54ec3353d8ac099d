#include "src/verify/contract/contract.hpp"

#include <driftlock/core/stages.hpp>
#include "src/harness/stand_in.hpp"

#include <fmt/core.h>

namespace driftlock::verify {
namespace {

/// What a compressor's bytes amount to.
struct RoundTrip {
  std::size_t bytes;
  Product<Clusters> clusters;
};

RoundTrip round_trip_of(const Answer& answer, const BackendFactory& make_reference) {
  if (answer.own_bytes) return {answer.own_bytes->size(), *answer.frame.decompressed};
  Frame frame = answer.frame;
  frame.conditions.settings.decode = {};
  const std::unique_ptr<Backend> reference = harness::with_stand_in(nullptr, make_reference());
  in_context("the reference cannot decode it", [&] {
    if (!answer.has(Stage::kEncoding)) start_stage(*reference, Stage::kEncoding, frame);
    start_stage(*reference, Stage::kDecoding, frame);
    start_stage(*reference, Stage::kDecompression, frame);
  });
  return {frame.encoded->host().bytes().size(), frame.decompressed->detached()};
}

void judge_compressor(const Answer& ours, const Answer& reference, const Answer& own,
                      const Margins& margins, const BackendFactory& make_reference,
                      Comparison& comparison) {
  const RoundTrip wanted = round_trip_of(ours, make_reference);
  const RoundTrip got = round_trip_of(own, make_reference);
  check_round_trip(own.frame.clusters->host(), wanted.clusters.host(), got.clusters.host(),
                   own.frame.conditions.settings.compress);
  comparison.tables.push_back({"clusters_that_came_back", got.clusters.host().size()});
  const std::size_t clusters = wanted.clusters.host().size();
  if (clusters == 0) return;
  if (got.bytes == 0)
    throw StageFault("empty", "it wrote no bytes, so its clusters came back by another way");
  const std::size_t bytes_of_reference =
      &reference == &ours ? wanted.bytes : round_trip_of(reference, make_reference).bytes;
  const auto bits = [](std::size_t bytes, std::size_t count) {
    return 8 * static_cast<double>(bytes) / static_cast<double>(count);
  };
  // Against a margin, both sides are divided by the same number, so that whole sizes are compared.
  const std::size_t own_count = margins.budget ? got.clusters.host().size() : clusters;
  comparison.figures.push_back({comparison.name, "bits a cluster", Figure::Kind::kSize,
                                bits(bytes_of_reference, clusters), bits(got.bytes, own_count),
                                clusters, margins.bits, margins.budget});
}

}  // namespace

bool has_contract(Stage stage) {
  stage = whole_of(stage);
  return stage == Stage::kClustering || stage == Stage::kTracking || stage == Stage::kMerging ||
         stage == Stage::kCompression || stage == Stage::kEncoding;
}

Comparison hold_to_contract(const Answer& ours, const Answer& reference, const Answer& own,
                            const Margins& margins, const BackendFactory& make_reference) {
  Comparison comparison{std::string(name_of(own.stages.back())), Verdict::kWithinMargins};
  if (row_of(own.stages.back()).step == reco::Step::kCompression) {
    judge_compressor(ours, reference, own, margins, make_reference, comparison);
  } else {
    for (const Stage stage : own.stages) {
      if (has_contract(stage)) check_invariants(stage, own);
    }
    if (!own.frame.truth) {
      comparison.verdict = Verdict::kUnchecked;
      comparison.note = "it keeps its invariants, but the frame has no truth to measure it by";
      return comparison;
    }
    for (const Stage stage : common_stages(reference, own)) {
      if (has_contract(stage)) add_truth_figures(stage, reference, own, margins, comparison);
    }
  }
  comparison.is_empty |= comparison.figures.empty();
  if (!std::ranges::all_of(comparison.figures, &Figure::passed))
    comparison.verdict = Verdict::kWorse;
  return comparison;
}

std::string place_of_cluster(const Clusters& clusters, ClusterId id) {
  const Cluster& cluster = clusters.records[id];
  return fmt::format("{}, pad {:.2f}, time bin {:.2f}",
                     describe_row(group_of(clusters.row_start, id)), cluster.pad(),
                     cluster.time_bin());
}

}  // namespace driftlock::verify
