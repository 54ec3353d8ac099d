#include "src/checker/program/compile_commands.hpp"

#include <driftlock/base/errors.hpp>
#include "src/base/files/json_file.hpp"

#include <fmt/core.h>
#include <wordexp.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <regex>
#include <set>

namespace driftlock::checker {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

struct Command {
  fs::path folder, file;
  Words words;
};

Words words_in(std::string line) {
  std::ranges::replace(line, '\n', ' ');
  wordexp_t split{};
  if (wordexp(line.c_str(), &split, WRDE_NOCMD) != 0)
    throw InputError("a command is not plain words: " + line);
  Words words(split.we_wordv, split.we_wordv + split.we_wordc);
  wordfree(&split);
  return words;
}

/// The Makefile generator keeps some of nvcc's options in files.
Words with_response_files(const Command& command) {
  Words all;
  for (std::size_t i = 0; i < command.words.size(); ++i) {
    const std::string& word = command.words[i];
    if (!word.starts_with('@') && (word != "--options-file" || i + 1 == command.words.size())) {
      all.push_back(word);
      continue;
    }
    const fs::path file = command.folder / (word[0] == '@' ? word.substr(1) : command.words[++i]);
    std::ranges::copy(words_in(io::read_small_text(file, io::kMaxJsonBytes)),
                      std::back_inserter(all));
  }
  return all;
}

/// The options that decide what the preprocessor makes of the source.
Words preprocessor_flags(const Command& command) {
  const Words words = with_response_files(command);
  Words flags;
  for (std::size_t i = 1; i < words.size(); ++i) {
    for (const std::string option : {"-D", "-U", "-I", "-isystem", "-iquote", "-include"}) {
      if (!words[i].starts_with(option)) continue;
      std::string value = words[i].substr(option.size());
      if (value.starts_with('=')) value.erase(0, 1);
      if (value.empty() && i + 1 < words.size()) value = words[++i];
      const bool is_path = option != "-D" && option != "-U" && fs::exists(command.folder / value);
      flags.insert(flags.end(), {option, is_path ? (command.folder / value).string() : value});
      break;
    }
  }
  return flags;
}

void add_architectures(const Command& command, std::set<std::string>& all) {
  static const std::regex card(
      "(?:^-arch=|^arch=|[-=]arch=|^)(?:(?:compute|sm)_([0-9]+)|(gfx[0-9a-f]+))");
  for (const std::string& word : command.words) {
    if (std::smatch parts; !word.starts_with("-D") && std::regex_search(word, parts, card))
      all.insert(parts[1].matched ? "sm_" + parts.str(1) : parts.str(2));
  }
}

/// A generator of several configurations has a command for each, which NAME/CONFIGURATION chooses.
bool is_of_target(const std::string& command, std::string target) {
  target.insert(std::min(target.find('/'), target.size()), ".dir");
  return command.find("CMakeFiles/" + target + "/") != std::string::npos;
}

/// Those of the first target come first.
std::vector<Command> read_commands(const nlohmann::ordered_json& database, const Words& targets,
                                   const std::set<fs::path>& files) {
  std::vector<Command> commands;
  try {
    for (const nlohmann::ordered_json& entry : database) {
      const fs::path folder = entry.at("directory").get<std::string>();
      const fs::path file = fs::weakly_canonical(folder / entry.at("file").get<std::string>());
      const std::string text = entry.dump();
      const auto owner =
          std::ranges::find_if(targets, [&](const auto& name) { return is_of_target(text, name); });
      if (targets.empty() ? !files.contains(file) : owner == targets.end()) continue;
      commands.insert(owner == targets.begin() ? commands.begin() : commands.end(),
                      {folder, file,
                       entry.contains("arguments") ? entry["arguments"].get<Words>()
                                                   : words_in(entry.at("command"))});
    }
  } catch (const nlohmann::json::exception& error) {
    throw InputError(std::string("it is no compilation database: ") + error.what());
  }
  return commands;
}

}  // namespace

std::vector<std::string> take_compile_commands(const fs::path& path, const Words& cmake_targets,
                                               ProgramSources& sources) {
  const nlohmann::ordered_json database = io::read_json(path);
  return in_context(path.string(), [&] {
    std::set<fs::path> files;
    for (const std::string& file : sources.files) files.insert(fs::weakly_canonical(file));
    const std::vector<Command> commands = read_commands(database, cmake_targets, files);
    std::set<std::string> architectures;
    for (const std::string& file : sources.files) {
      const fs::path canonical = fs::weakly_canonical(file);
      std::set<Words> flags;
      for (const Command& command : commands) {
        if (command.file != canonical) continue;
        flags.insert(preprocessor_flags(command));
        add_architectures(command, architectures);
      }
      if (flags.empty() && !cmake_targets.empty() && !commands.empty())
        flags.insert(preprocessor_flags(commands.front()));
      if (flags.empty()) throw InputError("it has no command for " + file);
      if (flags.size() > 1)
        throw InputError(
            fmt::format("it compiles {} in several ways; choose one with --target", file));
      sources.flags_of_file[file] = *flags.begin();
    }
    return Words(architectures.begin(), architectures.end());
  });
}

}  // namespace driftlock::checker
