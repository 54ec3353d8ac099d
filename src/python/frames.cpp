#include "src/python/frames.hpp"

#include <driftlock/core/events.hpp>
#include <driftlock/io/onnx/models.hpp>
#include <driftlock/reco/configuration.hpp>
#include "src/base/interruption.hpp"
#include "src/base/text.hpp"
#include "src/core/digit_range.hpp"
#include "src/core/knowledge.hpp"

#include <algorithm>
#include <cstring>

namespace driftlock::python {
namespace {

template <class T>
HostArray<T> records_in(const Arrays& arrays, const std::string& name,
                        std::size_t most = kNoIndex - 1) {
  const std::string& bytes = arrays.at(name);
  if (bytes.size() / sizeof(T) > most)
    throw InputError("there are more than " + std::to_string(most) + " " + name);
  HostArray<T> records(bytes.size() / sizeof(T));
  if (!records.empty()) std::memcpy(records.data(), bytes.data(), records.size() * sizeof(T));
  return records;
}

Lists labels_in_order(const Arrays& arrays, ConstSpan<std::uint32_t> order) {
  if (!arrays.contains("labels")) return {};
  const Lists given{{records_in<std::uint32_t>(arrays, "labels_start", kNoIndex),
                     records_in<std::uint32_t>(arrays, "labels")}};
  check_starts("the labels' start", given.start, order.size(), given.value.size());
  Lists labels = Lists::none();
  for (const std::uint32_t source : order) labels.push_back(given[source]);
  return labels;
}

Digits digits_in(const Arrays& arrays, const Detector& detector) {
  const auto refuse = [](std::size_t record, const std::string& fault) {
    throw InputError("digits, record " + std::to_string(record) + ": " + fault);
  };
  const HostArray<Digit> list = records_in<Digit>(arrays, "digits");
  for (std::size_t i = 0; i < list.size(); ++i) {
    std::string fault = fault_of(list[i], kMaxLastTimeBin + 1, detector);
    if (fault.empty())
      fault = range_fault_of(list[i].time_bin, list[i].charge_adc, kMaxLastTimeBin);
    if (!fault.empty()) refuse(i, fault);
  }
  checkpoint();
  HostArray<std::uint32_t> order;
  Digits digits = sort_digits(list, &order);
  for (std::uint32_t row = 0; row < kGlobalRows; ++row) {
    for (std::uint32_t i = digits.row_start[row] + 1; i < digits.row_start[row + 1]; ++i) {
      if (digits.cell[i] == digits.cell[i - 1])
        refuse(order[i],
               "duplicate digit: record " + std::to_string(order[i - 1]) + " has its cell");
    }
  }
  digits.labels = labels_in_order(arrays, order);
  return digits;
}

Clusters clusters_in(const Arrays& arrays, const Detector& detector) {
  HostArray<std::uint32_t> order;
  const HostArray<RowCluster> list = records_in<RowCluster>(arrays, "clusters");
  Clusters clusters = sort_clusters(list, detector, &order);
  clusters.labels = labels_in_order(arrays, order);
  validate(clusters, detector);
  return clusters;
}

}  // namespace

Frame frame_of(const Arrays& arrays, const Conditions& conditions) {
  Frame frame{conditions};
  const Detector detector = conditions.detector();
  if (arrays.contains("digits")) frame.digits = digits_in(arrays, detector);
  if (arrays.contains("clusters")) frame.clusters = clusters_in(arrays, detector);
  if (!arrays.contains("particles")) return frame;
  Truth truth{records_in<Particle>(arrays, "particles", kMaxParticles),
              records_in<Crossing>(arrays, "crossings")};
  validate(truth, detector);
  frame.truth = std::move(truth);
  return frame;
}

reco::SetupOptions options_of(const GivenDetector& given, const Assignments& assignments) {
  reco::SetupOptions options{.detector = given.first, .geometry = given.second};
  for (const auto& [key, value] : assignments) {
    if (to_lower(key).starts_with("detector."))
      options.overrides.push_back(std::string(key).append("=").append(value));
  }
  return options;
}

void copy_conditions(const Conditions& source, Conditions& conditions) {
  require_calibration(source);
  if (knows_its_detector(source) || !is_alice(source.settings.detector))
    take_detector(source.settings.detector, conditions);
  conditions.calibration = source.calibration;
  for (const SettingDescription& each : known_settings(source)) {
    if (each.group != "run") continue;
    assign(conditions.settings, each.key, each.value);
    declare_known(conditions.provenance, each.key);
  }
}

void set_run(const Assignments& assignments, Conditions& conditions) {
  reco::Configuration configuration(conditions);
  for (const auto& [key, value] : assignments) {
    configuration.set(key, value);
    if (!to_lower(key).starts_with("run.") && !to_lower(key).starts_with("detector."))
      throw InputError(key + " is no condition of the frame; give it to the call that it is for");
  }
  configuration.validate();
  conditions = configuration.conditions();
}

Record record_of(const Conditions& conditions) {
  const Provenance& provenance = conditions.provenance;
  Record record{{"unknown", provenance.unknown},
                {"doubt", {provenance.doubt}},
                {"hashes", {provenance.model_hashes.begin(), provenance.model_hashes.end()}},
                {"losses", {}}};
  for (const SettingDescription& each : describe(conditions.settings))
    record["settings"].insert(record["settings"].end(), {each.key, each.value});
  for (const Loss& loss : provenance.losses)
    record["losses"].insert(record["losses"].end(), {loss.product, loss.text});
  for (const auto& model : conditions.models)
    record["networks"].push_back(model ? std::string(model->onnx.begin(), model->onnx.end()) : "");
  return record;
}

void restore(const Record& record, Conditions& conditions) {
  const std::vector<std::string>&settings = record.at("settings"), &losses = record.at("losses");
  for (std::size_t i = 0; i + 1 < settings.size(); i += 2)
    assign(conditions.settings, settings[i], settings[i + 1]);
  Provenance& provenance = conditions.provenance;
  provenance.unknown = record.at("unknown");
  provenance.doubt = record.at("doubt").at(0);
  provenance.losses.clear();
  for (std::size_t i = 0; i + 1 < losses.size(); i += 2)
    provenance.losses.push_back({losses[i], losses[i + 1]});
  for (std::size_t role = 0; role < conditions.models.size(); ++role) {
    provenance.model_hashes.at(role) = record.at("hashes").at(role);
    if (const std::string& onnx = record.at("networks").at(role); !onnx.empty()) {
      conditions.models[role] = std::make_shared<const nn::Model>(
          io::parse_model(nn::kRoleNames[role], {onnx.begin(), onnx.end()}));
    }
  }
}

}  // namespace driftlock::python
