// The native half of the Python package. Arrays cross as plain buffers, which Python gives their
// types.

#include "src/python/frames.hpp"
#include "src/python/job.hpp"

#include <driftlock/harness/modules.hpp>
#include <driftlock/harness/runner.hpp>
#include <driftlock/io/frame_file.hpp>
#include <driftlock/reco/context.hpp>
#include <driftlock/simulator/simulator.hpp>
#include "src/base/files/signals.hpp"
#include "src/base/installation.hpp"
#include "src/core/knowledge.hpp"
#include "src/harness/kept_results.hpp"
#include "src/harness/loading.hpp"
#include "src/harness/named_tables.hpp"
#include "src/io/between_tables.hpp"
#include "src/io/calibration_tables.hpp"
#include "src/io/conditions_file.hpp"
#include "src/io/csv/column_names.hpp"
#include "src/reco/setup.hpp"
#include "src/reco/workflow.hpp"

#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <algorithm>

namespace py = pybind11;

namespace driftlock::python {
namespace {

/// Some of a product's memory, which it keeps alive.
struct View {
  std::shared_ptr<const void> owner;
  const void* data;
  std::size_t bytes;
};
using Views = std::map<std::string, View>;

template <class T>
class Viewer {
 public:
  explicit Viewer(const Product<T>& product)
      : owner_(std::make_shared<const Product<T>>(product)) {}

  [[nodiscard]] const T& host() const { return owner_->host(); }
  template <class Array>
  Viewer& add(const std::string& name, const Array& array) {
    views.emplace(name, View{owner_, array.data(), array.size() * sizeof(array[0])});
    return *this;
  }
  Viewer& add(const std::string& name, const Lists& lists) {
    return add(name + "_start", lists.start).add(name, lists.value);
  }

  Views views;

 private:
  std::shared_ptr<const Product<T>> owner_;
};

void fill(Viewer<Digits>& v, const Digits& d) {
  v.add("row_start", d.row_start)
      .add("cell", d.cell)
      .add("adc", d.charge_adc)
      .add("labels", d.labels);
}
void fill(Viewer<Clusters>& v, const Clusters& c) {
  v.add("row_start", c.row_start).add("records", c.records).add("labels", c.labels);
}
void fill(Viewer<SectorTracks>& v, const SectorTracks& t) {
  v.add("sector_start", t.sector_start).add("records", t.records).add("clusters", t.clusters);
}
void fill(Viewer<MergedTracks>& v, const MergedTracks& t) {
  v.add("records", t.records)
      .add("clusters", t.clusters)
      .add("rejected", t.rejected)
      .add("attachment", t.attachment);
}
void fill(Viewer<Truth>& v, const Truth& t) {
  v.add("particles", t.particles).add("crossings", t.crossings);
}
void fill(Viewer<EncodedClusters>& v, const EncodedClusters& e) { v.add("bytes", e.bytes()); }

/// Calls `visit(name, product)` for each that Python can see.
template <class Visit>
void for_each_named(const Frame& frame, Visit visit) {
  const auto named = [&](const char* name, const auto& product) {
    if (product) visit(name, *product);
  };
  named("digits", frame.digits);
  named("clusters", frame.clusters);
  named("sector_tracks", frame.sector_tracks);
  named("tracks", frame.tracks);
  named("compressed", frame.encoded);
  named("truth", frame.truth);
}

Views views_of(const Frame& frame, const std::string& wanted) {
  Views views;
  for_each_named(frame, [&]<class T>(const char* name, const Product<T>& product) {
    if (name != wanted) return;
    Viewer<T> viewer(product);
    fill(viewer, viewer.host());
    views = std::move(viewer.views);
  });
  return views;
}

/// What a job makes of a table.
struct Columns {
  /// The name, the unit, the NumPy code of the type, the values, and for lists where each starts.
  std::vector<std::tuple<std::string, std::string, std::string, View, std::optional<View>>> all;
};

Frame fill_columns(Frame frame, const std::string& name, bool labels, bool analysis,
                   const std::shared_ptr<Columns>& columns) {
  harness::decode_when_needed(frame, "the frame");
  const io::Table table = in_context("the frame", [&] {
    return harness::named_table(frame, {name, labels, analysis});
  });
  for (const io::Field& field : table.fields) {
    checkpoint();
    const auto values = std::make_shared<const io::Values>(field.values());
    const auto view = [&](const auto& array) {
      return View{values, array.data(), array.size() * sizeof array[0]};
    };
    const auto add = [&]<class Column>(const Column& column) {
      if constexpr (std::is_same_v<Column, Lists>) {
        columns->all.emplace_back(field.name, field.unit, "I", view(column.value),
                                  view(column.start));
      } else {
        columns->all.emplace_back(field.name, field.unit,
                                  py::format_descriptor<typename Column::value_type>::format(),
                                  view(column), std::nullopt);
      }
    };
    std::visit(add, *values);
  }
  return {};
}

bool has_between(const Frame& frame, const std::string& table) {
  const std::optional<Slot> slot = io::between_slot_called(table);
  return slot && filled_slots(frame).has(*slot);
}

std::vector<std::string> products_of(const Frame& frame) {
  std::vector<std::string> names;
  for_each_named(frame,
                 [&](const char* name, const auto& /*product*/) { names.emplace_back(name); });
  return names;
}

/// Sector by sector, so that a fork need not wait for all of them.
Product<Digits> gathered(const Product<Digits>& source) {
  if (!source.resident<DigitSource>()) return source;
  Digits all;
  for (std::uint32_t sector = 0; sector < kSectors; ++sector)
    append_rows(all, digits_of_sectors(source, sector, sector + 1));
  return all;
}

Frame simulate(const std::string& preset, std::optional<int> orbits, const GivenDetector& detector,
               const Assignments& assignments) {
  const reco::SetupOptions options = options_of(detector, assignments);
  Settings settings = with_options(simulator::preset(preset), options);
  if (orbits) simulator::set_orbits(settings, *orbits);
  reco::Configuration changes =
      configuration_of(reco::Configuration::from_preset(settings), {.geometry = options.geometry});
  for (const auto& [key, value] : assignments) {
    assign(settings, key, value);
    changes.set(key, value);
  }
  changes.check_detector();
  changes.refuse_idle_settings({.simulates = true});
  Frame frame = simulator::simulate_on_demand(settings);
  frame.digits = gathered(*frame.digits);
  return detached(std::move(frame));
}

/// One job at a time has HDF5 files open. A fork waits until they are closed, because the child's
/// library would go on trusting what it has cached of them.
class Hdf5Turn {
  static inline std::mutex mutex;
  ForkDelay delay_;
  std::lock_guard<std::mutex> lock_{mutex};
};

Frame read(const std::string& path, bool with_digits, const std::optional<std::string>& conditions,
           const GivenDetector& detector, const Assignments& assignments) {
  reco::SetupOptions options = options_of(detector, assignments);
  options.conditions = conditions.value_or("");
  std::optional<Hdf5Turn> turn;
  std::error_code ignored;
  const bool is_pipe = std::filesystem::is_fifo(path, ignored);
  if (is_pipe && io::is_hdf5(path)) throw InputError(path + ": HDF5 cannot be read from a pipe");
  // Any file may have its conditions beside it, but a pipe may keep a fork waiting for ever.
  if (!is_pipe || std::filesystem::exists(io::conditions_path_of(path), ignored)) turn.emplace();
  const auto given_detector = [&] {
    std::optional<Hdf5Turn> own_turn;
    if (!turn) own_turn.emplace();
    return detector_of(options);
  };
  if (conditions && conditions->empty()) throw InputError("conditions is an empty path");
  Frame frame = io::open_frame(path, {.digits = with_digits, .detector = given_detector});
  if (conditions && !turn) turn.emplace();
  take_conditions(frame, options);
  if (options.overrides.size() < assignments.size())
    throw InputError("read takes only settings of the group detector");
  if (!io::is_hdf5(path)) turn.reset();
  if (frame.pages && with_digits)
    frame.digits = harness::unpack_on_demand(harness::Module("cpu").create(), frame, path);
  frame.pages.reset();
  if (!with_digits) frame.digits.reset();
  if (frame.digits) frame.digits = gathered(*frame.digits);
  for_each_product(frame, [](auto& product) {
    checkpoint();
    product = product.detached();
  });
  return frame;
}

Frame write(const Frame& frame, const std::string& path, bool with_networks) {
  const Hdf5Turn turn;
  io::OutputFile file(path);
  io::write_frame(frame, file, {}, with_networks ? io::Networks::kWhole : io::Networks::kHashes);
  checkpoint();
  file.commit();
  return {};
}

Frame export_table(Frame frame, const std::string& path, const std::string& name, bool labels,
                   bool analysis) {
  const Hdf5Turn turn;
  harness::decode_when_needed(frame, "the frame");
  harness::export_table(std::move(frame), "the frame", {name, labels, analysis}, path);
  return {};
}

/// Python's libraries write to its working path.
struct Output {
  std::unique_ptr<io::OutputFile> file;
};

Output open_output(const std::string& path) {
  io::clean_up_on_signals();
  return {std::make_unique<io::OutputFile>(path)};
}

/// The products and the maps. The frame's Record has the rest of its conditions.
Frame write_products(Frame frame, const std::string& path) {
  declare_known(frame.conditions.provenance, kUnknownCalibration);
  return write(frame, path, false);
}

Frame read_products(const std::string& path, const Record& record) {
  Frame frame = read(path, true, std::nullopt, {}, {});
  restore(record, frame.conditions);
  return frame;
}

std::map<std::string, std::vector<py::bytes>> record_as_bytes(const Frame& frame) {
  std::map<std::string, std::vector<py::bytes>> record;
  for (const auto& [name, texts] : record_of(frame.conditions))
    record[name] = {texts.begin(), texts.end()};
  return record;
}

std::unique_ptr<Job> start_frame_of(Arrays arrays, const Frame& like) {
  return std::make_unique<Job>(
      [kept = std::make_shared<const Arrays>(std::move(arrays)), conditions = like.conditions] {
        return frame_of(*kept, conditions);
      });
}

/// A frame without products. An empty path is a file that was not given.
Frame conditions_of(const std::optional<Frame>& like, const std::string& file,
                    const GivenDetector& detector, const Assignments& assignments,
                    const std::string& pads, const std::string& distortion) {
  Frame frame{{.provenance = nothing_known()}};
  Conditions& conditions = frame.conditions;
  if (like) copy_conditions(like->conditions, conditions);
  if (!file.empty()) {
    const Hdf5Turn turn;
    io::take_conditions_from(file, conditions);
  }
  take_conditions(frame, options_of(detector, assignments));
  set_run(assignments, conditions);
  conditions.calibration = io::with_calibration_files(std::move(conditions.calibration), pads,
                                                      distortion, conditions.detector());
  return frame;
}

harness::Work work_of(const reco::WorkflowSettings& workflow) {
  harness::Work work{stages_of(workflow)};
  std::erase(work.stages, Stage::kUnpacking);
  work.keeps_only_stream = workflow.outputs == reco::SetOf{reco::Data::kCompressed};
  return work;
}

/// A C++ program may keep such settings for a later workflow, but a call is the whole of its work.
void refuse_idle_context_settings(const reco::Configuration& c) {
  const auto has_step = [&](const std::string& name) {
    return std::ranges::any_of(stages_of(c.workflow),
                               [&](Stage stage) { return name_of(row_of(stage).step) == name; });
  };
  for (const SettingDescription& each : c.describe()) {
    const std::string name = each.key.substr(each.group.size() + 1);
    const bool is_idle =
        each.group == "qa" || each.key == "limits.externalOutputs" ||
        (each.group == "display" && c.display.folder == reco::kNone) ||
        (each.key == "workflow.dumpSteps" && c.workflow.dump_folder == reco::kNone) ||
        (each.group == "backend" && name != "name" && !has_step(name));
    if (is_idle && each.value != each.default_value)
      throw InputError(each.key + "=" + each.value + " would have no effect in this call");
  }
}

/// A context takes its stream for the only copy unless it gives the clusters too. It cannot know
/// that the result will keep those that it was given.
void keep_default_modes(reco::Configuration& configuration) {
  configuration.set("compress.modes", std::to_string(configuration.compress.modes));
  configuration.set("compress.reject", std::to_string(configuration.compress.reject));
}

/// The parts of the workflow that the call has not named follow from its steps and its frame.
void complete_workflow(reco::Configuration& configuration, const Frame& frame,
                       bool compressed_only) {
  reco::WorkflowSettings& workflow = configuration.workflow;
  if (!configuration.was_chosen("workflow.steps")) workflow.steps = default_steps(frame);
  if (!configuration.was_chosen("workflow.inputs"))
    workflow.inputs = inputs_of(workflow.steps, frame);
  if (configuration.was_chosen("workflow.outputs")) return;
  workflow.outputs =
      compressed_only ? reco::SetOf{reco::Data::kCompressed} : outputs_of(workflow.steps);
}

Frame reconstruct(const Frame& frame, const Assignments& assignments, bool compressed_only) {
  reco::Configuration configuration(frame.conditions);
  for (const auto& [key, value] : assignments) configuration.set(key, value);
  complete_workflow(configuration, frame, compressed_only);
  const auto wanted = [&](reco::Data data, const auto& product) {
    return configuration.workflow.inputs.has(data) ? product : std::nullopt;
  };
  reco::Inputs inputs{.digits = wanted(reco::Data::kDigits, frame.digits),
                      .clusters = wanted(reco::Data::kClusters, frame.clusters),
                      .sector_tracks = wanted(reco::Data::kSectorTracks, frame.sector_tracks),
                      .tracks = wanted(reco::Data::kTracks, frame.tracks),
                      .compressed = wanted(reco::Data::kCompressed, frame.encoded),
                      .truth = frame.truth};
  if (configuration.qa.enabled || configuration.backend.fallback)
    throw InputError("qa.enabled and backend.fallback report through the C++ library only");
  harness::Work work = work_of(configuration.workflow);
  if (inputs.clusters && !compressed_only) {
    work.keeps_only_stream = false;
    keep_default_modes(configuration);
  }
  configuration.validate();
  if (work.keeps_only_stream) configuration.prefer_lossless();
  configuration.refuse_idle_settings(work);
  refuse_idle_context_settings(configuration);
  reco::Context context(configuration);
  const Settings& settings = configuration;
  harness::refuse_contradicting_kept_results(frame, "the frame", {settings, configuration.maps},
                                             work.stages);
  Frame result = context.process(inputs, {}, {.poll = checkpoint}).products;
  // Only now are the maps of any calibration files known.
  harness::refuse_contradicting_kept_results(
      frame, "the frame", {settings, result.conditions.calibration}, work.stages);
  if (compressed_only) return result;
  if (inputs.clusters) result.clusters = inputs.clusters;
  if (inputs.sector_tracks) result.sector_tracks = inputs.sector_tracks;
  if (inputs.tracks) result.tracks = inputs.tracks;
  result.truth = frame.truth;
  return result;
}

std::map<std::string, std::string> settings_of(const Frame& frame) {
  std::map<std::string, std::string> values;
  for (const SettingDescription& each : describe(frame.conditions.settings)) {
    if (each.group == "run" || !io::has_shaped(each.group, frame)) values[each.key] = each.value;
  }
  for (const SettingDescription& each : known_settings(frame.conditions))
    values[each.key] = each.value;
  for (const std::string& key : missing_conditions(frame.conditions)) values.erase(key);
  return values;
}

std::vector<py::bytes> losses_of(const Frame& frame) {
  std::vector<py::bytes> lines;
  lines.reserve(frame.conditions.provenance.losses.size());
  for (const auto& [product, text] : frame.conditions.provenance.losses)
    lines.emplace_back(std::string(product).append(": ").append(text));
  return lines;
}

py::bytes masked_pads_of(const Frame& frame) {
  const std::vector<MaskedPad>& pads = frame.conditions.provenance.masked_pads;
  return {reinterpret_cast<const char*>(pads.data()), pads.size() * sizeof(MaskedPad)};
}

/// For Python, a function that starts `work` as a job, on copies of its arguments.
template <class... Arguments>
auto as_job(Frame (*work)(Arguments...)) {
  return [work](const Arguments&... arguments) {
    io::clean_up_on_signals();
    return std::make_unique<Job>([=] { return work(arguments...); });
  };
}

/// A message may quote a path or a file's bytes, which need not be UTF-8.
template <class Error>
void declare_error(py::module_& module, const char* name, PyObject* base) {
  static const py::handle type = py::exception<Error>(module, name, base).release();
  py::register_local_exception_translator([](std::exception_ptr thrown) {
    try {
      std::rethrow_exception(std::move(thrown));
    } catch (const Error& error) {
      const py::object message =
          py::bytes(error.what()).attr("decode")("utf-8", "backslashreplace");
      PyErr_SetObject(type.ptr(), message.ptr());
    }
  });
}

void declare(py::module_& module) {
  declare_error<InputError>(module, "InputError", PyExc_ValueError);
  declare_error<BackendUnavailable>(module, "BackendUnavailable", PyExc_RuntimeError);
  declare_error<DeviceFault>(module, "DeviceFault", PyExc_RuntimeError);
  py::class_<View>(module, "View", py::buffer_protocol()).def_buffer([](const View& view) {
    static const std::uint8_t nothing = 0;
    return py::buffer_info(view.bytes > 0 ? static_cast<const std::uint8_t*>(view.data) : &nothing,
                           static_cast<py::ssize_t>(view.bytes), true);
  });
  py::class_<Job>(module, "Job")
      .def("fileno", &Job::descriptor)
      .def("stop", &Job::stop)
      .def("result", &Job::result);
  Py_AtExit(end_jobs);
  py::class_<Columns, std::shared_ptr<Columns>>(module, "Columns")
      .def(py::init())
      .def("take", [](Columns& columns) { return std::move(columns.all); });
  py::class_<Output>(module, "Output")
      .def(py::init(&open_output))
      .def("working_path",
           [](const Output& o) { return py::bytes(o.file->working_path().string()); })
      .def("commit", [](const Output& o) { o.file->commit(); })
      .def("close", [](Output& o) { o.file.reset(); });
  py::class_<Frame>(module, "Frame")
      .def("products", products_of)
      .def("views", views_of)
      .def("has_between", has_between)
      .def("fill_columns", as_job(fill_columns))
      .def("export", as_job(export_table))

      .def("record", record_as_bytes)
      .def("write_products", as_job(write_products))
      .def("settings", settings_of)
      .def("losses", losses_of)
      .def("masked_pads", masked_pads_of)
      .def("write", as_job(write));
  module.def("simulate", as_job(simulate));
  module.def("read", as_job(read));
  module.def("read_products", as_job(read_products));
  module.def("conditions_of", as_job(conditions_of));
  module.def("frame_of", start_frame_of);
  module.def("numbers_frames",
             [](const std::string& column) { return io::numbers_frames(column); });
  module.def("reconstruct", as_job(reconstruct));
  module.def("installation_folder", [] { return py::bytes(installation_folder().string()); });
  module.attr("version") = DRIFTLOCK_VERSION;
}

}  // namespace
}  // namespace driftlock::python

PYBIND11_MODULE(_native, module) { driftlock::python::declare(module); }
