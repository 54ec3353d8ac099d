// The convert command.

#include <driftlock/core/stages.hpp>
#include "src/cli/command.hpp"
#include "src/cli/one_backend.hpp"
#include "src/core/digit_range.hpp"
#include "src/core/knowledge.hpp"
#include "src/harness/kept_results.hpp"
#include "src/harness/loading.hpp"
#include "src/io/conditions_file.hpp"
#include "src/io/csv/csv_tables.hpp"
#include "src/io/o2/dump.hpp"
#include "src/io/raw/page_file.hpp"
#include "src/reco/setup.hpp"

namespace driftlock::cli {
namespace {

struct ConvertOptions : FrameOptions {
  std::string form;  ///< As --as.
};

io::Format format_of(const std::string& path) {
  for (const io::Format format : {io::Format::kHdf5, io::Format::kPages, io::Format::kCsv}) {
    if (io::is_named_as(format, path)) return format;
  }
  throw InputError(path +
                   ": the name must end in .h5, .raw, .bin or .csv, which tells the format; a dump "
                   "for O2 is called event.N.dump, or by its folder with a slash at the end");
}

/// Pages and CSV hold the digits and nothing else, and the file beside them their conditions.
void say_what_stays_behind(const Frame& frame, const io::OutputFile& file, report::Report& report) {
  if (!file.final_path().empty())
    report.say("  Their conditions are in {}.",
               io::conditions_path_of(file.final_path()).filename().string());
  std::vector<const char*> parts;
  if (frame.truth) parts.push_back("truth");
  if (frame.clusters) parts.push_back("reconstruction");
  if (!parts.empty())
    report.say("  This format has no place for the input's {}.", fmt::join(parts, ", "));
}

void record_rounding(const io::PagesWritten& written, Provenance& provenance) {
  const auto add = [&](std::size_t count, const char* what) {
    if (count == 0) return;
    provenance.losses.push_back(
        {"digits", fmt::format("raw pages {} of {} digits", what, grouped(count))});
  };
  add(written.rounded, "rounded to a quarter count the charges");
  add(written.saturated, "capped at 1023.75 the charges");
}

void report_pages(const io::PagesWritten& written, report::Report& report) {
  report.json()["counts"].update(
      {{"pages", written.pages}, {"rounded", written.rounded}, {"saturated", written.saturated}});
  if (written.rounded + written.saturated == 0) return;
  report.print(
      fmt::format("  {} charges were rounded to a quarter count, and {} capped at 1023.75.",
                  grouped(written.rounded), grouped(written.saturated)));
}

/// Applies the options, and unpacks any pages.
void settle(Frame& frame, const FrameOptions& options, const std::shared_ptr<Backend>& backend) {
  const Frame as_read{.conditions = frame.conditions, .clusters = frame.clusters};
  configure(frame, options.input, options,
            {frame.pages ? std::vector{Stage::kUnpacking} : std::vector<Stage>()});
  require_calibration(frame.conditions);
  if (!frame.digits)
    harness::refuse_contradicting_kept_results(as_read, options.input, frame.conditions, {});
  if (frame.digits)
    frame.digits = held_to_range(*frame.digits, frame.conditions.settings.run, options.input,
                                 frame.conditions.detector());
  harness::unpack_when_needed(frame, options.input, backend);
}

void refuse_idle_backend(const Frame& frame, const FrameOptions& options) {
  if (!frame.pages && !options.backends.empty())
    throw InputError("--backend unpacks raw pages, and " + options.input + " has none");
}

/// The number of digits, or else of clusters, in words. It also goes into the JSON report.
std::string counted(const Frame& frame, report::Report& report) {
  const std::size_t count =
      frame.digits ? count_digits(*frame.digits) : frame.clusters->host().size();
  const char* const unit = frame.digits ? "digits" : "clusters";
  report.json()["counts"][unit] = count;
  return fmt::format("{} {}", grouped(count), unit);
}

void report_gaps(const Provenance& provenance, report::Report& report) {
  if (!provenance.doubt.empty()) report.say("  Note: {}.", provenance.doubt);
  report_losses(provenance, report);
}

/// Leaves the frame with what --as names.
void keep_form(Frame& frame, const ConvertOptions& options) {
  const std::string& form = options.form;
  if (!form.empty() && form != "digits" && form != "padded-digits" && form != "pages" &&
      form != "clusters") {
    throw InputError("--as " + quoted_excerpt(form) +
                     ": expected digits, padded-digits, pages or clusters");
  }
  if (form == "clusters") frame = {.conditions = frame.conditions, .clusters = frame.clusters};
  if (!form.empty() && form != "clusters") frame.clusters.reset();
  std::erase_if(frame.conditions.provenance.losses, [&](const Loss& loss) {
    return loss.product == "compressed" || (loss.product == "clusters" && !frame.clusters);
  });
  if (frame.digits || frame.pages || frame.clusters) return;
  throw InputError(fmt::format("{} holds no {}", options.input,
                               form.empty()         ? "digits, raw pages or clusters"
                               : form == "clusters" ? "clusters; run reco first"
                                                    : "digits"));
}

io::PagesWritten pack_into_pages(Frame& frame, const Progress& progress) {
  io::PagesWritten written;
  HostArray<std::byte> bytes;
  for_each_sector(*frame.digits, progress, [&](std::uint32_t sector, const Digits& some) {
    io::encode_pages(some, sector, bytes, written);
  });
  frame.pages = Pages::open(std::move(bytes));
  frame.conditions.settings.raw = {};
  record_rounding(written, frame.conditions.provenance);
  return written;
}

report::Result convert_to_dump(const ConvertOptions& options, Outputs& outputs) {
  report::Report report("convert", outputs.listener());
  outputs.open();
  const std::shared_ptr<Backend> backend = open_backend(options, report);
  Frame frame = io::open_frame(options.input, with_detector_of(options, {.digit_labels = false}));
  std::vector<const char*> left;
  if (frame.truth) left.push_back("truth");
  if (frame.sector_tracks || frame.tracks) left.push_back("tracks");
  if (frame.compressed || frame.encoded) left.push_back("compressed clusters");
  if (filled_slots(frame).has_any_of(kBetweenSubstages)) left.push_back("data between substages");
  frame = {.conditions = frame.conditions,
           .digits = frame.digits,
           .clusters = frame.clusters,
           .pages = frame.pages};
  keep_form(frame, options);
  refuse_idle_backend(frame, options);
  harness::on_backend(options.backend(), [&] {
    const Frame as_read{.pages = frame.pages};
    settle(frame, options, backend);
    in_context(options.input, [&] {
      require_alice(frame.conditions.settings.detector, kDumpsNeedAlice);
      require_conditions(frame.conditions, "a dump");
    });
    const Progress progress = report.progress_of("converting");
    std::optional<io::PagesWritten> packed;
    const bool wants_pages =
        options.form.empty() ? as_read.pages.has_value() : options.form == "pages";
    if (wants_pages && as_read.pages &&
        as_read.pages->host().version() <= io::kLastPageVersionOfCa) {
      frame.pages = as_read.pages;
      // Only unpacking shows that they are sound.
      for_each_sector(*frame.digits, progress, [](std::uint32_t, const Digits&) {});
    } else if (wants_pages) {
      packed = in_context(options.input, [&] { return pack_into_pages(frame, progress); });
    }
    const std::string count = counted(frame, report);
    const io::DumpWritten written = io::write_dump(
        outputs.options().output, frame, {true, options.form == "padded-digits", progress});
    report.say("{}: {}{}{}", written.event_file.string(), count, frame.pages ? " in raw pages" : "",
               frame.digits && frame.clusters ? ", and their clusters" : "");
    report.json()["event"] = written.event_file.string();
    report.json()["notes"] = written.notes;
    if (packed) report_pages(*packed, report);
    if (packed && as_read.pages)
      report.say("  They were packed anew in version 2, which ca reads without a map of the pads.");
    for (const std::string& note : written.notes) report.print("  " + note);
    if (!left.empty())
      report.say("  This format has no place for the input's {}.", fmt::join(left, ", "));
    report_gaps(frame.conditions.provenance, report);
  });
  return report.finish();
}

report::Result convert(const ConvertOptions& options, Outputs& outputs) {
  if (const std::string& output = outputs.options().output;
      io::names_folder(output) || io::event_number_of(output))
    return convert_to_dump(options, outputs);
  if (!options.form.empty()) throw InputError("--as is only for a dump as the output");
  const io::Format format = format_of(outputs.options().output);
  report::Report report("convert", outputs.listener());
  io::OutputFile& file = outputs.file();
  const std::shared_ptr<Backend> backend = open_backend(options, report);
  Frame frame = io::open_frame(
      options.input, with_detector_of(options, {.digit_labels = format == io::Format::kHdf5}));
  if (frame.clusters && io::is_hdf5(options.input) && format == io::Format::kHdf5) {
    throw InputError(options.input +
                     " is a timeframe file with results already; reco can redo them");
  }
  if (!frame.digits && (!frame.clusters || format != io::Format::kHdf5) && !frame.pages) {
    throw InputError(options.input + " holds no digits; export writes other tables as CSV");
  }
  const Settings& stored = frame.conditions.settings;
  if (frame.truth && format == io::Format::kHdf5 &&
      changes_conditions(stored, with_options(stored, options), options)) {
    throw InputError(options.input + " records how it was simulated, which no option may change");
  }
  refuse_idle_backend(frame, options);
  harness::on_backend(options.backend(), [&] {
    settle(frame, options, backend);
    if (format == io::Format::kPages)
      in_context(options.input,
                 [&] { require_alice(frame.conditions.settings.detector, kPagesNeedAlice); });
    const std::string count = counted(frame, report);
    const Provenance of_input = frame.conditions.provenance;
    const auto report_output = [&] {
      report.say("{}: {}", outputs.options().output, count);
      if (io::is_dump(options.input)) report_gaps(of_input, report);
    };
    const Progress progress = report.progress_of("converting");
    std::optional<io::PagesWritten> pages;
    if (format == io::Format::kHdf5) {
      io::write_frame(std::move(frame), file, progress);
      return report_output();
    }
    in_context(options.input, [&] {
      std::ostream& out = file.stream();
      if (format == io::Format::kCsv)
        return io::write_csv(*frame.digits, digits_of_sectors(*frame.digits, 0, 0).labels.present(),
                             out, progress);
      pages = io::write_pages(*frame.digits, out, progress);
    });
    file.stream();  // Throws if a write has failed.
    if (pages) {
      record_rounding(*pages, frame.conditions.provenance);
      io::write_conditions_beside_pages(frame.conditions, file);
    } else {
      io::write_conditions_beside_csv(frame, file);
    }
    report_output();
    if (pages) report_pages(*pages, report);
    say_what_stays_behind(frame, file, report);
  });
  return report.finish();
}

}  // namespace

void declare_convert(Command& program) {
  const auto options = std::make_shared<ConvertOptions>();
  // clang-format off
  program.add_command("convert", "Move a frame between timeframe files, raw pages, CSV and O2's dumps")
      .examples({"convert frame.h5 -o frame.raw", "convert frame.h5 -o events/mine/ --as pages"})
      .reads_frame("INPUT", options->input, kFrameHelp).required()
      .output("The file to write: .h5, .raw, .bin, .csv or event.N.dump; or a folder, to add its next event").required()
      .option("--as", options->form, "FORM", "What a dump holds: digits, padded-digits, pages or clusters (default: what the input has)")
      .backends("--backend", options->backends, "Unpacks raw pages: cpu (default), emu, ptx, cuda, hip, or a module's path")
      .conditions(*options).calibration(*options).settings(*options).report()
      .runs([options](Outputs& outputs) { return convert(*options, outputs); });
  // clang-format on
}

}  // namespace driftlock::cli
