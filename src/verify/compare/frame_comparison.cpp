// What two files hold, product by product.

#include "src/verify/compare/comparison.hpp"

#include <driftlock/base/errors.hpp>
#include <driftlock/harness/modules.hpp>
#include <driftlock/harness/runner.hpp>
#include "src/core/knowledge.hpp"
#include "src/harness/stand_in.hpp"
#include "src/io/loose_tables.hpp"

#include <algorithm>

namespace driftlock::verify {
namespace {

Comparison only_in(std::string_view name, bool in_a) {
  return {std::string(name), Verdict::kSkipped, {}, in_a ? "only in A" : "only in B"};
}

/// Labels that only one side has are skipped, like a product that only one side has.
void set_aside_lone_labels(Product<Clusters>& a, Product<Clusters>& b,
                           std::vector<Comparison>& results) {
  const bool in_a = a.host().labels.present();
  if (in_a == b.host().labels.present()) return;
  const Clusters& labelled = (in_a ? a : b).host();
  (in_a ? a : b) = Clusters{labelled.row_start, labelled.records, {}, labelled.peaks};
  results.push_back(only_in("cluster labels", in_a));
}

void compare_digits(const Product<Digits>& a, const Product<Digits>& b, const Progress& progress,
                    std::vector<Comparison>& results) {
  TableComparison all{"digits"};
  for (std::uint32_t sector = 0; sector < kSectors; ++sector) {
    Digits of_a = digits_of_sectors(a, sector, sector + 1);
    Digits of_b = digits_of_sectors(b, sector, sector + 1);
    if (of_a.labels.present() != of_b.labels.present()) {
      if (sector == 0) results.push_back(only_in("digit labels", of_a.labels.present()));
      of_a.labels = of_b.labels = {};
    }
    const TableComparison some = compare_bitwise(io::table_of(of_a), io::table_of(of_b));
    if (some.first && !all.first) {
      all.first = some.first;
      all.first->record += all.records;
    }
    all.records += some.records;
    all.differing += some.differing;
    if (progress) progress(sector + 1, kSectors);
  }
  results.push_back({"digits", all.passed() ? Verdict::kIdentical : Verdict::kDiffers, {all}});
  results.back().is_empty = all.records == 0;
}

/// Holds each side to what the reference makes of that side's own inputs.
Comparison compare_with_redone(Stage stage, const Frame& a, const Frame& b) {
  const std::unique_ptr<Backend> reference =
      harness::with_stand_in(nullptr, harness::Module("cpu").create());
  Comparison result;
  for (const auto& [side, name] : {std::pair(&a, "A"), {&b, "B"}}) {
    Frame redone = *side;
    try {
      start_stage(*reference, stage, redone);
    } catch (const InputError& error) {
      return {std::string(name_of(stage)),
              Verdict::kUnchecked,
              {},
              std::string("its inputs agree only within the tolerance, and the reference cannot "
                          "redo it for ") +
                  name + ": " + error.what()};
    }
    result = side == &a ? StageComparer().compare(stage, a, redone)
                        : StageComparer().compare(stage, redone, b);
    if (!is_finding(result.verdict)) continue;
    result.cause = std::string("The inputs agree only within the tolerance, so ") + name +
                   " is held to what the reference makes of its own. " + result.cause;
    return result;
  }
  result.verdict = Verdict::kWithinTolerance;
  return result;
}

/// The stages whose results files hold, each after those substages whose results are not its own.
std::vector<Stage> stored_stages() {
  std::vector<Stage> stages;
  for (const Stage stage : stages_from(Stage::kClustering)) {
    if (row_of(stage).step == reco::Step::kDecompression) break;
    for (const Stage substage : substages_of(stage)) {
      if (kBetweenSubstages.has(row_of(substage).gives)) stages.push_back(substage);
    }
    stages.push_back(stage);
  }
  return stages;
}

/// A tolerance speaks of a stage's result alone, so that is judged if both sides have it.
bool is_left_to_whole(Stage stage, const StageComparer& comparer, const Frame& a, const Frame& b) {
  const Slot result = row_of(whole_of(stage)).gives;
  return row_of(stage).part_of && comparer.tolerates(whole_of(stage)) &&
         filled_slots(a).has(result) && filled_slots(b).has(result);
}

io::Table table_of_pads(Calibration maps, std::uint32_t pads) {
  maps.gain_code.resize(pads, kUnitGainCode);
  maps.dead.resize(pads, 0);
  return {"pads",
          pads,
          {io::owned_field("gain_code", std::move(maps.gain_code)),
           io::owned_field("dead", std::move(maps.dead))}};
}

io::Table table_of_nodes(HostArray<Shift> shifts, std::size_t nodes) {
  shifts.resize(nodes, Shift{0, 0, 0});
  io::Table table{"distortion_nodes", nodes};
  for (const auto& [name, member] :
       {std::pair("x", &Shift::x), {"y", &Shift::y}, {"z", &Shift::z}}) {
    HostArray<float> column(nodes);
    std::ranges::transform(shifts, column.begin(), member);
    table.fields.push_back(io::owned_field(name, std::move(column)));
  }
  return table;
}

}  // namespace

Comparison compare_conditions(const Conditions& a, const Conditions& b) {
  TableComparison run{"settings"};
  const auto shown = [](const Conditions& side, const SettingDescription& setting) {
    const bool is_known =
        std::ranges::count(known_settings(side), setting.key, &SettingDescription::key) > 0;
    return is_known ? setting.value : "not given";
  };
  const std::vector<SettingDescription> of_a = describe(a.settings), of_b = describe(b.settings);
  for (std::size_t i = 0; i < of_a.size(); ++i) {
    if (of_a[i].group != "run") continue;
    ++run.records;
    if (of_a[i].value == of_b[i].value) continue;
    ++run.differing;
    if (!run.first) run.first = {i, "", of_a[i].key, shown(a, of_a[i]), shown(b, of_b[i])};
  }
  const std::size_t nodes =
      std::max(a.calibration.distortion.size(), b.calibration.distortion.size());
  const auto tables = [nodes, pads = a.detector().pads()](const Calibration& maps) {
    return std::vector{table_of_pads(maps, pads), table_of_nodes(maps.distortion, nodes)};
  };
  Comparison comparison =
      compare_tables("conditions", tables(a.calibration), tables(b.calibration));
  comparison.tables.insert(comparison.tables.begin(), run);
  if (!run.passed()) comparison.verdict = Verdict::kDiffers;
  return comparison;
}

std::vector<Comparison> compare_frames(Frame a, Frame b, const Tolerance& tolerance,
                                       const Progress& progress) {
  std::vector<Comparison> results;
  const auto in_both = [&](bool in_a, bool in_b, std::string_view name) {
    if (in_a == in_b) return in_a;
    results.push_back(only_in(name, in_a));
    return false;
  };
  if (in_both(a.truth.has_value(), b.truth.has_value(), "truth")) {
    results.push_back(
        compare_tables("truth", io::tables_of(a.truth->host()), io::tables_of(b.truth->host())));
  }
  if (in_both(a.digits.has_value(), b.digits.has_value(), "digits"))
    compare_digits(*a.digits, *b.digits, progress, results);
  a.truth = b.truth = std::nullopt;
  a.digits = b.digits = std::nullopt;
  if (a.clusters && b.clusters) {
    set_aside_lone_labels(*a.clusters, *b.clusters, results);
    const bool in_a = a.clusters->host().peaks.has_value();
    if (in_a != b.clusters->host().peaks.has_value()) results.push_back(only_in("peaks", in_a));
  }

  StageComparer comparer(tolerance);
  const bool may_redo = std::ranges::any_of(
      stage_table(), [&](const StageRow& row) { return comparer.tolerates(row.stage); });
  bool inexact = false;
  // Without clusters, a stage's results still have headers that agree.
  const bool has_clusters = (a.clusters && a.clusters->host().size() > 0) ||
                            (a.encoded && a.encoded->host().size() > 0) ||
                            (a.compressed && a.compressed->host().size() > 0);
  const std::vector<Stage> stages = stored_stages();
  for (const Stage& stage : stages) {
    if (progress) progress(&stage - stages.data(), stages.size());
    const Slot slot = row_of(stage).gives;
    if (!in_both(filled_slots(a).has(slot), filled_slots(b).has(slot), name_of(stage))) continue;
    if (is_left_to_whole(stage, comparer, a, b)) {
      results.push_back({std::string(name_of(stage)),
                         Verdict::kSkipped,
                         {},
                         "the tolerance judges its stage's result"});
      continue;
    }
    results.push_back(inexact && !comparer.tolerates(stage) ? compare_with_redone(stage, a, b)
                                                            : comparer.compare(stage, a, b));
    results.back().is_empty = row_of(stage).part_of ? results.back().records() == 0 : !has_clusters;
    inexact |= results.back().verdict == Verdict::kWithinTolerance;
    if (!may_redo)
      visit_slot(
          slot, [](auto&... products) { (products.reset(), ...); }, a, b);
  }
  return results;
}

}  // namespace driftlock::verify
