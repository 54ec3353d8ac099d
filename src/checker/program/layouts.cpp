#include "src/checker/program/layouts.hpp"

#include "src/checker/program/tokens.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>
#include <span>
#include <utility>

namespace driftlock::checker {
namespace {

using Tokens = std::span<const Token>;

bool has_any(Tokens tokens, std::initializer_list<std::string_view> words) {
  return std::ranges::find_first_of(tokens, words, {}, &Token::text) != tokens.end();
}

/// What one side sees.
struct Declarations {
  /// The data members of each struct, by its file, line and name.
  std::map<std::tuple<std::string_view, int, std::string_view>, std::vector<Tokens>> members;
  /// The words in the declarations of kernels and of device variables.
  std::set<std::string_view> shared_words;

  explicit Declarations(Tokens tokens) {
    std::vector<std::vector<Tokens>*> scopes{nullptr};  // Null for one that is no struct's.
    for (auto start = tokens.begin(), end = start; end != tokens.end(); ++end) {
      if (*end != ";" && *end != "{" && *end != "}") continue;
      const Tokens statement(std::exchange(start, end + 1), end);
      const Tokens head(statement.begin(), std::ranges::find(statement, "=", &Token::text));
      const bool is_function = has_any(head, {"operator"}) ||
                               std::ranges::count(head, "(", &Token::text) >
                                   2 * std::ranges::count(head, "__attribute__", &Token::text) +
                                       std::ranges::count(head, "aligned", &Token::text) +
                                       std::ranges::count(head, "alignas", &Token::text);
      if (has_any(statement, {"__global__", "__constant__", "__managed__"}) ||
          (has_any(head, {"__device__"}) && !is_function)) {
        for (const Token& word : statement) shared_words.insert(word.text);
      }
      const bool is_type = has_any(statement, {"struct", "class", "union", "enum"});
      if (scopes.back() != nullptr && *end != "}" && head.size() > 1 && !is_function && !is_type &&
          !has_any(head, {"static", "using", "typedef", "friend", "template"}))
        scopes.back()->push_back(head);
      if (*end == "}" && scopes.size() > 1) scopes.pop_back();
      if (*end == "{")
        scopes.push_back(is_type && !is_function ? &members[key_of(statement)] : nullptr);
    }
  }

  static std::tuple<std::string_view, int, std::string_view> key_of(Tokens head) {
    const auto bases = std::find_if(head.begin() + 1, head.end(), [&](const Token& token) {
      return (token == ":" && !has_any({&token - 1, 1}, {"public", "private", "protected"})) ||
             token == "final";
    });
    return {bases[-1].file, bases[-1].line, bases[-1].text};
  }

  /// Adds the types of the members of the shared structs, and so on.
  void follow_members() {
    for (std::size_t known = 0; std::exchange(known, shared_words.size()) < shared_words.size();) {
      for (const auto& [key, own] : members) {
        if (!shared_words.contains(std::get<2>(key))) continue;
        for (const Tokens member : own) {
          for (const Token& word : member) shared_words.insert(word.text);
        }
      }
    }
  }
};

SourceLine source_line_of(const Token& token) {
  std::error_code ignored;
  return {std::filesystem::weakly_canonical(token.file.substr(1, token.file.size() - 2), ignored),
          token.line,
          {}};
}

}  // namespace

std::vector<Hazard> layout_mismatches(std::string_view for_device, std::string_view for_host) {
  const std::vector<Token> devices = tokens_of(for_device), hosts = tokens_of(for_host);
  Declarations device(devices);
  const Declarations host(hosts);
  device.follow_members();
  std::vector<Hazard> hazards;
  for (const auto& [key, on_device] : device.members) {
    const auto on_host = host.members.find(key);
    if (on_host == host.members.end()) continue;
    const auto [own, other] =
        std::ranges::mismatch(on_device, on_host->second, [](Tokens a, Tokens b) {
          return std::ranges::equal(a, b, {}, &Token::text, &Token::text);
        });
    if (own == on_device.end() && other == on_host->second.end()) continue;
    const bool is_devices = own != on_device.end() && on_device.size() >= on_host->second.size();
    const std::string_view name = std::get<2>(key);
    hazards.push_back(
        {.kind = HazardKind::kLayoutMismatch,
         .message = fmt::format("'{}' has other members in device code than in host code", name),
         .sides = {{"member seen",
                    is_devices ? "the device" : "the host",
                    {source_line_of((is_devices ? *own : *other).back())}}},
         .severity = device.shared_words.contains(name) ? Severity::kFault : Severity::kWarning});
  }
  return hazards;
}

}  // namespace driftlock::checker
