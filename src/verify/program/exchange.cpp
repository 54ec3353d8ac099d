// Which files a command names, and what they stand for.

#include "src/verify/program/exchange.hpp"

#include "src/base/text.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace driftlock::verify {
namespace {

constexpr auto kFileForms =
    std::to_array<FileForm>({{Slot::kPages, "", "raw dump"},
                             {Slot::kDigits, "digits", "h5 csv dump"},
                             {Slot::kClusters, "clusters", "h5 csv dump"},
                             {Slot::kSectorTracks, "sector_tracks", "h5 csv"},
                             {Slot::kSectorOutput, "", "h5 bin"},
                             {Slot::kTracks, "tracks attachment", "h5 csv"},
                             {Slot::kCompressed, "", "h5 bin"},
                             {Slot::kEncoded, "", "h5 bin"},
                             {Slot::kDecoded, "", "h5 bin"},
                             {Slot::kDecompressed, "clusters", "h5 csv dump"},
                             {Slot::kPeakCells, "peak_cells", "h5 csv"},
                             {Slot::kLinks, "links", "h5 csv"},
                             {Slot::kTracklets, "tracklets", "h5 csv"},
                             {Slot::kLocalTracks, "local_tracks", "h5 csv"},
                             {Slot::kDropped, "dropped", "h5 csv"},
                             {Slot::kChains, "chains", "h5 csv"}});

bool has_word(std::string_view list, std::string_view word) {
  return !word.empty() && std::ranges::count(split(list, ' '), word) > 0;
}

void require_suffix(const Placeholder& placeholder, std::string_view suffixes) {
  if (has_word(suffixes, placeholder.suffix)) return;
  std::vector<std::string> known;
  for (const std::string_view suffix : split(suffixes, ' '))
    known.push_back(Placeholder{placeholder.name, std::string(suffix)}.text());
  throw InputError(fmt::format("{} does not suit this stage; expected {}", placeholder.text(),
                               fmt::join(known, " or ")));
}

}  // namespace

const FileForm& form_of(Slot slot) { return *std::ranges::find(kFileForms, slot, &FileForm::slot); }

Exchange::Exchange(const std::string& command, std::vector<Stage> stages, Role role)
    : stages_(std::move(stages)), role_(role) {
  for (const Stage stage : stages_) {
    const StageRow& row = row_of(stage);
    Slots read = row.needs;
    for (const Slot other : row.may_read) {
      // An optional input that only stands in for a needed one is not handed over as well.
      if (data_in(other) != data_in(*row.needs.begin())) read.insert(other);
    }
    for (const Slot slot : read) {
      if (std::ranges::count(results_, slot) + std::ranges::count(inputs_, slot) == 0)
        inputs_.push_back(slot);
    }
    results_.push_back(row.gives);
  }
  if (role == Role::kEncoder) results_.clear();
  if (role == Role::kDecoder) {
    inputs_.clear();
    results_ = {Slot::kDecompressed};
  }
  for (const Placeholder& placeholder : placeholders_in(command)) add(placeholder);
  if (written_.empty())
    throw InputError("it has no placeholder for the file that it writes, such as {output.h5}");
  const auto is_data = [](const File& file) {
    return file.slot || file.placeholder.name == "input";
  };
  if (std::ranges::none_of(read_, is_data))
    throw InputError("it has no placeholder for the file that it reads, such as {input.h5}");
  if (role == Role::kEncoder && written_.size() > 1)
    throw InputError("a compressor with a --decoder must write all its bytes to one {output.X}");
}

void Exchange::add(const Placeholder& placeholder) {
  const std::string& name = placeholder.name;
  if (name == "settings" || name == "calibration" || name == "distortion") {
    require_suffix(placeholder, name == "settings" ? "json ini" : "csv");
    return read_.push_back({placeholder});
  }
  if (name == "input")
    return read_.push_back(main_file(placeholder, inputs_.empty() ? nullptr : &inputs_.front()));
  if (name == "output")
    return written_.push_back(
        main_file(placeholder, results_.empty() ? nullptr : &results_.back()));
  std::vector<std::string_view> known{"input", "output", "settings", "calibration", "distortion"};
  for (const auto& [slots, files] : {std::pair(&inputs_, &read_), {&results_, &written_}}) {
    for (const Slot slot : *slots) {
      const std::string_view tables = form_of(slot).tables;
      if (has_word(tables, name)) {
        require_suffix(placeholder, "csv");
        return files->push_back({placeholder, slot, name});
      }
      if (!tables.empty()) std::ranges::copy(split(tables, ' '), std::back_inserter(known));
    }
  }
  throw InputError(fmt::format("{} names no file of this stage; the names are {}",
                               placeholder.text(), fmt::join(known, ", ")));
}

Exchange::File Exchange::main_file(const Placeholder& placeholder, const Slot* slot) {
  if (slot == nullptr) return {placeholder};
  const FileForm& form = form_of(*slot);
  require_suffix(placeholder, form.suffixes);
  return {placeholder, *slot,
          placeholder.suffix == "csv" ? std::string(split(form.tables, ' ')[0]) : ""};
}

std::vector<std::string> Exchange::setting_groups(const Frame& input) const {
  std::vector<std::string> groups{"run"};
  if (!is_alice(input.conditions.settings.detector)) groups.emplace_back("detector");
  for (const Stage stage : stages_) {
    for (const std::string_view group : split(row_of(stage).setting_groups, ' ')) {
      if (!group.empty()) groups.emplace_back(group);
    }
  }
  return groups;
}

}  // namespace driftlock::verify
