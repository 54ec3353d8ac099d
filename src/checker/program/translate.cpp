#include "src/checker/program/translate.hpp"

#include "src/checker/program/tokens.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <initializer_list>
#include <map>
#include <set>
#include <utility>

namespace driftlock::checker {
namespace {

/// Gives a variable the gap in which overruns show, and marks it as the device's.
constexpr const char* kAligned = "__attribute__((aligned(65536)))";

bool is_any(const Token& token, std::initializer_list<std::string_view> texts) {
  return std::find(texts.begin(), texts.end(), token.text) != texts.end();
}

class Translator {
 public:
  explicit Translator(std::string_view source) : source_(source), tokens_(tokens_of(source)) {}

  std::string run() {
    for (Index i = 0; i < std::ssize(tokens_); ++i) visit(i);
    std::string text;
    const char* copied = source_.data();
    for (const auto& [i, replacement] : edits_) {
      const char* const replaced = at(i).text.data();
      text.append(copied, replaced).append(replacement);
      copied = replaced + at(i).text.size();
    }
    return text.append(copied, source_.data() + source_.size());
  }

 private:
  using Index = std::ptrdiff_t;
  enum class Scope { kNamespace, kHost, kDevice };

  /// Beyond both ends, statements end for ever.
  [[nodiscard]] const Token& at(Index i) const {
    static constexpr Token kEnd{";", "", 0};
    return inside(i) ? tokens_[i] : kEnd;
  }
  [[nodiscard]] bool inside(Index i) const { return i >= 0 && i < std::ssize(tokens_); }

  /// The partner of the bracket at `i`, in the direction of `step`.
  [[nodiscard]] Index partner(Index i, int step, std::string_view other) const {
    const std::string_view own = at(i).text;
    for (int depth = 0; inside(i); i += step) {
      if (at(i) == own) ++depth;
      if (at(i) == other && --depth == 0) break;
      if (own == ">" && at(i) == ")") i = partner(i, step, "(");
    }
    return i;
  }
  [[nodiscard]] std::string spelling(Index first, Index last) const {
    std::string text;
    for (Index i = first; i <= last; ++i) {
      if (i > first && at(i - 1).text.end() != at(i).text.begin()) text += ' ';
      text += at(i).text;
    }
    return text;
  }
  void replace(Index first, Index last, std::string text) {
    for (Index i = first + 1; i <= last && inside(i); ++i) edits_[i].clear();
    edits_[first] = std::move(text);
  }

  void visit(Index i) {
    const Token& token = at(i);
    if (token == "{") return open_scope(i);
    if (token == "}" && scopes_.size() > 1) {
      scopes_.pop_back();
      namespaces_.pop_back();
    }
    for (Index j = i; token == "using" && !is_any(at(j), {";", "="}); ++j)
      used_names_.insert(at(j).text);
    if (token == "__global__")
      kernel_homes_.emplace(at(end_of_name(i) - 1).text, namespaces_.back());
    if (token == ";") {
      in_device_declaration_ = false;
      launch_bounds_.clear();
    }
    if (token == "<" && at(i + 1) == "<" && at(i + 2) == "<" && at(i - 1) != "operator")
      return rewrite_launch(i);
    if (is_any(token, {"asm", "__asm", "__asm__"}) && scopes_.back() == Scope::kDevice)
      return rewrite_assembly(i);
    if (token == "static" && scopes_.back() == Scope::kDevice)
      edits_[i] = std::string("static ") + kAligned;
    if (!token.text.starts_with("__")) return;
    if (token == "__shared__") return rewrite_shared(i);
    if (is_any(token, {"__device__", "__constant__", "__managed__", "__global__"})) {
      const bool is_variable = token != "__global__" && declares_variable(i);
      in_device_declaration_ |= !is_variable;
      edits_[i] = is_variable ? kAligned : "";
      if (is_variable) drop_alignas_after(i);
    }
    if (token == "__host__") edits_[i].clear();
    if (token == "__noinline__" && !is_any(at(i - 1), {"(", ",", "::", "["})) edits_[i].clear();
    if (token == "__launch_bounds__" && at(i + 1) == "(") {
      launch_bounds_ = spelling(i + 1, partner(i + 1, 1, ")"));
      replace(i, partner(i + 1, 1, ")"), "");
    }
  }

  void open_scope(Index i) {
    bool is_namespace = at(i - 2) == "extern" && at(i - 1).text.starts_with('"');
    for (Index j = i - 1; !is_any(at(j), {";", "{", "}"}); --j)
      is_namespace |= at(j) == "namespace";
    const bool is_function = std::exchange(in_device_declaration_, false);
    const bool on_device = is_function || scopes_.back() == Scope::kDevice;
    scopes_.push_back(is_namespace ? Scope::kNamespace : on_device ? Scope::kDevice : Scope::kHost);
    namespaces_.emplace_back(
        is_namespace && at(i - 1).is_word() && at(i - 1) != "namespace" ? at(i - 1).text : "");
    std::string first = is_function ? restricted_call(i) : "";
    if (!launch_bounds_.empty())
      first += "::driftlock::compat::launch_bounds" + std::exchange(launch_bounds_, {}) + ";";
    if (!first.empty()) edits_[i] = "{ " + first;
  }

  /// If the function whose body opens at `brace` has a `__restrict__` parameter, a declaration that
  /// tells the emulator of all its pointers.
  [[nodiscard]] std::string restricted_call(Index brace) const {
    Index close = brace - 1;
    while (is_any(at(close), {"const", "noexcept", "override"})) --close;
    if (at(close) != ")") return {};
    const Index open = partner(close, -1, "(");
    for (Index i = open; !is_any(at(i), {";", "{", "}"}); --i) {
      if (is_any(at(i), {"constexpr", "consteval", ":"}) &&
          !is_any(at(i - 1), {"public", "private", "protected"}))
        return {};
    }
    std::vector<std::string> pointers;
    bool has_any = false;
    for (Index i = open + 1, restricted = 0; i < close; ++i) {
      if (at(i) == "(") i = partner(i, 1, ")");
      if (is_any(at(i), {"__restrict__", "__restrict"})) restricted = i;
      const bool is_name = at(i).is_word() && restricted != i && at(i) != "const" &&
                           is_any(at(i + 1), {",", ")", "="}) &&
                           is_any(at(i - 1), {"*", "const", "__restrict__", "__restrict"}) &&
                           (at(i - 1) != "const" || at(i - 2) == "*" || restricted == i - 2);
      if (!is_name) continue;
      const bool is_restricted = restricted >= i - 2;
      has_any |= is_restricted;
      pointers.push_back(
          fmt::format("::driftlock::compat::pointer_parameter({}, {})", at(i).text,
                      is_restricted ? fmt::format("\"{}\"", at(i).text) : "nullptr"));
    }
    if (!has_any) return {};
    return fmt::format("const ::driftlock::compat::Restricted<{}> driftlock_restricted_({});",
                       pointers.size(), fmt::join(pointers, ", "));
  }

  /// Whether only its arguments can lead to this kernel, which lies in a namespace that is not
  /// open.
  [[nodiscard]] bool is_hidden_kernel(std::string_view name) const {
    const auto homes = kernel_homes_.equal_range(name);
    return homes.first != homes.second && !used_names_.contains(name) &&
           std::none_of(homes.first, homes.second, [&](const auto& home) {
             return used_names_.contains(home.second) ||
                    std::ranges::count(namespaces_, home.second) > 0;
           });
  }

  /// The first token from `i` on that ends a declaration's type and name.
  [[nodiscard]] Index end_of_name(Index i) const {
    for (; !is_any(at(i), {"(", "[", "{", "=", ";", "operator"}); ++i) {
      if (is_any(at(i), {"__attribute__", "alignas", "decltype", "__launch_bounds__"}))
        i = partner(i + 1, 1, ")");
    }
    return i;
  }
  [[nodiscard]] bool declares_variable(Index keyword) const {
    const Index end = end_of_name(keyword);
    if (at(end) == "(") return at(end + 1) == "*";
    return at(end) != "operator" && end > keyword + 1 && at(end - 1) != "mutable";
  }
  /// It may not follow other specifiers, and ours is stricter anyway.
  void drop_alignas_after(Index keyword) {
    for (Index i = keyword, end = end_of_name(keyword); i < end; ++i) {
      if (at(i) == "alignas") replace(i, partner(i + 1, 1, ")"), "");
    }
  }

  void rewrite_shared(Index keyword) {
    drop_alignas_after(keyword);
    Index external = keyword;
    while (!is_any(at(external - 1), {";", "{", "}"})) --external;
    while (!is_any(at(external), {"extern", ";"})) ++external;
    edits_[keyword] = std::string("thread_local ") + kAligned;
    if (at(external) != "extern") return;

    // Each `name[]` becomes a reference to the one dynamic array.
    edits_[keyword].clear();
    edits_[external] = scopes_.back() == Scope::kNamespace ? std::string("static ") + kAligned : "";
    for (Index i = keyword; at(i) != ";"; ++i) {
      if (!at(i).is_word() || at(i + 1) != "[") continue;
      edits_[i] = fmt::format("(&{})", at(i).text);
      while (at(i + 1) == "[") i = partner(i + 1, 1, "]");
      if (inside(i)) edits_[i] = "] = ::driftlock::compat::DynamicShared{}";
    }
  }

  /// Device code that is never run may hold what it likes. An empty statement is only a barrier for
  /// the compiler.
  void rewrite_assembly(Index keyword) {
    Index open = keyword + 1;
    while (at(open).is_word()) ++open;
    if (at(open) != "(" || at(open + 1) == "\"\"") return;
    replace(keyword, partner(open, 1, ")"),
            fmt::format(R"-(::driftlock::compat::unsupported("inline assembly (" {} ":{})"))-",
                        at(keyword).file, at(keyword).line));
  }

  /// The first token of the expression that ends at `last`.
  [[nodiscard]] Index start_of_kernel(Index last) const {
    for (Index i = last;;) {
      if (at(i) == ")") {
        i = partner(i, -1, "(");
        if (!at(i - 1).is_word() || is_keyword(at(i - 1))) return i;
        --i;
      }
      while (at(i) == "]") i = partner(i, -1, "[") - 1;
      if (at(i) == ">") i = partner(i, -1, "<") - 1;
      if (at(i - 1) == "template") --i;
      if (!is_any(at(i - 1), {"::", ".", "->"})) return i;
      if (at(i - 1) == "::" && at(i - 2) != ">" && (!at(i - 2).is_word() || is_keyword(at(i - 2))))
        return i - 1;
      i -= 2;
    }
  }
  static bool is_keyword(const Token& token) { return is_any(token, {"else", "do", "return"}); }

  void rewrite_launch(Index open) {
    Index close = open + 3;
    for (; at(close) != ";"; ++close) {
      if (at(close) == "(") close = partner(close, 1, ")");
      if (at(close) == ">" && at(close + 1) == ">" && at(close + 2) == ">" && at(close + 3) == "(")
        break;
    }
    const Index first = start_of_kernel(open - 1);
    if (at(close) == ";" || !inside(first)) return;
    const std::string kernel = spelling(first, open - 1);
    replace(
        first, open + 2,
        fmt::format("::driftlock::compat::configure("
                    "[&](auto delay_) -> decltype(::driftlock::compat::pointer_to(delay_, {1})) "
                    "{{ return ::driftlock::compat::pointer_to(delay_, {1}); }}, "
                    "[=](auto&... given_) -> decltype({0}(given_...)) {{ {0}(given_...); }}, ",
                    kernel, is_hidden_kernel(kernel) ? "delay_" : kernel));
    replace(close, close + 2, ")");
    // As a deduced argument, NULL would turn into an integer.
    for (Index i = close + 4, end = partner(close + 3, 1, ")"); i < end; ++i) {
      if (at(i) == "__null" && is_any(at(i - 1), {"(", ","}) && is_any(at(i + 1), {",", ")"}))
        edits_[i] = "nullptr";
    }
  }

  std::string_view source_;
  std::vector<Token> tokens_;
  std::map<Index, std::string> edits_;
  std::vector<Scope> scopes_{Scope::kNamespace};
  std::vector<std::string_view> namespaces_{
      ""};  // The name of each scope that is a named namespace.
  std::multimap<std::string_view, std::string_view> kernel_homes_;
  std::set<std::string_view> used_names_;  // The words after `using`.
  bool in_device_declaration_ = false;
  std::string launch_bounds_;  // Of the kernel whose body is about to open.
};

}  // namespace

std::string translate(std::string_view preprocessed) { return Translator(preprocessed).run(); }

}  // namespace driftlock::checker
