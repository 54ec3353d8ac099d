// The convert command.

#include <driftlock/cli/progress.hpp>
#include <driftlock/cli/report.hpp>
#include <driftlock/cli/setup.hpp>
#include <driftlock/core/digit_range.hpp>
#include <driftlock/core/knowledge.hpp>
#include <driftlock/core/text.hpp>
#include <driftlock/harness/idle_conditions.hpp>
#include <driftlock/harness/pipeline.hpp>
#include <driftlock/io/conditions_file.hpp>
#include <driftlock/io/csv_tables.hpp>
#include <driftlock/io/file_names.hpp>
#include <driftlock/io/page_file.hpp>

#include <fmt/format.h>

namespace driftlock::cli {
namespace {

using io::Format;

Format format_of(const std::string& path) {
  for (const Format format : {Format::kHdf5, Format::kPages, Format::kCsv}) {
    if (io::is_named_as(format, path)) return format;
  }
  throw InputError(path + ": the name must end in .h5, .raw, .bin or .csv, which tells the format");
}

/// Pages and CSV hold the digits and nothing else, and the file beside them their conditions.
void say_what_stays_behind(const Frame& frame, Report& report) {
  if (!report.output().final_path().empty())
    report.say("  Their conditions are in {}.",
               io::conditions_path_of(report.output().final_path()).filename().string());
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

void report_pages(const io::PagesWritten& written, Report& report) {
  report.json()["counts"].update(
      {{"pages", written.pages}, {"rounded", written.rounded}, {"saturated", written.saturated}});
  if (written.rounded + written.saturated == 0) return;
  report.print(
      fmt::format("  {} charges were rounded to a quarter count, and {} capped at 1023.75.",
                  grouped(written.rounded), grouped(written.saturated)));
}

}  // namespace

ExitStatus convert(const Options& options) {
  const Format format = format_of(options.output);
  Report report("convert", options);
  const std::shared_ptr<Backend> backend = open_backend(options, report);
  Frame frame = io::open_frame(options.input, {.digit_labels = format == Format::kHdf5});
  if (frame.clusters && io::is_hdf5(options.input) && format == Format::kHdf5) {
    throw InputError(options.input +
                     " is a timeframe file with results already; reco can redo them");
  }
  if (!frame.digits && (!frame.clusters || format != Format::kHdf5) && !frame.pages) {
    throw InputError(options.input + " holds no digits; export writes other tables as CSV");
  }
  const Settings& stored = frame.conditions.settings;
  if (frame.truth && format == Format::kHdf5 &&
      changes_conditions(stored, with_options(stored, options), options)) {
    throw InputError(options.input + " records how it was simulated, which no option may change");
  }
  if (!frame.pages && !options.backends.empty())
    throw InputError("--backend unpacks raw pages, and " + options.input + " has none");
  on_backend(single_backend(options), [&] {
    const Frame as_read{.conditions = frame.conditions, .clusters = frame.clusters};
    configure(frame, options,
              {frame.pages ? std::vector{Stage::kUnpacking} : std::vector<Stage>()});
    require_calibration(frame.conditions);
    if (!frame.digits)
      harness::refuse_idle_conditions(as_read, options.input, frame.conditions, {});
    if (frame.digits)
      frame.digits = held_to_range(*frame.digits, frame.conditions.settings.run, options.input);
    unpack_when_needed(frame, options.input, backend);

    const std::size_t count =
        frame.digits ? harness::count_digits(*frame.digits) : frame.clusters->host().size();
    const char* const unit = frame.digits ? "digits" : "clusters";
    report.json()["counts"][unit] = count;
    const Progress progress = progress_bar(options, "converting");
    std::optional<io::PagesWritten> pages;
    if (format == Format::kHdf5) {
      io::write_frame(std::move(frame), report.output(), progress);
      return report.say("{}: {} {}", options.output, grouped(count), unit);
    }
    in_context(options.input, [&] {
      std::ostream& out = report.output().stream();
      if (format == Format::kCsv)
        return io::write_csv(*frame.digits, digits_of_sectors(*frame.digits, 0, 0).labels.present(),
                             out, progress);
      pages = io::write_pages(*frame.digits, out, progress);
    });
    report.output().stream();  // Throws if a write has failed.
    if (pages) {
      record_rounding(*pages, frame.conditions.provenance);
      io::write_conditions_beside_pages(frame.conditions, report.output());
    } else {
      io::write_conditions_beside_csv(frame, report.output());
    }
    report.say("{}: {} {}", options.output, grouped(count), unit);
    if (pages) report_pages(*pages, report);
    say_what_stays_behind(frame, report);
  });
  return report.finish();
}

}  // namespace driftlock::cli
