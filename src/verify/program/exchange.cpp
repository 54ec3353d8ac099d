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
  const auto& [name, suffix] = placeholder;
  if (name == "settings" || name == "calibration" || name == "distortion") {
    require_suffix(placeholder, name == "settings" ? "json ini" : "csv");
    return read_.push_back({placeholder});
  }
  std::vector<std::string> known{"input", "output", "settings", "calibration", "distortion"};
  for (const bool is_input : {true, false}) {
    const std::vector<Slot>& slots = is_input ? inputs_ : results_;
    std::vector<File>& files = is_input ? read_ : written_;
    if (name == (is_input ? "input" : "output")) {
      if (slots.empty()) return files.push_back({placeholder});  // A codec's own bytes.
      const FileForm& form = form_of(is_input ? slots.front() : slots.back());
      require_suffix(placeholder, form.suffixes);
      return files.push_back(
          {placeholder, form.slot, suffix == "csv" ? std::string(split(form.tables, ' ')[0]) : ""});
    }
    for (const Slot slot : slots) {
      for (const std::string_view table : split(form_of(slot).tables, ' ')) {
        if (!table.empty()) known.emplace_back(table);
        if (table.empty() || table != name) continue;
        require_suffix(placeholder, "csv");
        return files.push_back({placeholder, slot, name});
      }
    }
  }
  throw InputError(fmt::format("{} names no file of this stage; the names are {}",
                               placeholder.text(), fmt::join(known, ", ")));
}

std::vector<std::string> Exchange::setting_groups() const {
  std::vector<std::string> groups{"run"};
  for (const Stage stage : stages_) {
    for (const std::string_view group : split(row_of(stage).setting_groups, ' ')) {
      if (!group.empty()) groups.emplace_back(group);
    }
  }
  return groups;
}

}  // namespace driftlock::verify
