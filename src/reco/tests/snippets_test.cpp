// The manual's C++ snippets compile as they stand in their pages, with nothing but public headers.

#include "src/testing/program.hpp"

#include <fmt/core.h>

#include <sstream>

namespace driftlock::test {
namespace {

/// What a page's text leaves to the reader: headers, and the variables that its snippets use.
struct SnippetPage {
  const char *name, *includes, *variables;
};

/// They share one unit, for speed. So that a snippet's own includes must suffice, those that have
/// some come first, and each before any whose headers would bring its own along.
constexpr auto kSnippetPages = std::to_array<SnippetPage>(
    {{"qa.md", "",
      "const driftlock::Clusters& clusters, const driftlock::MergedTracks& tracks, "
      "const driftlock::Truth& truth"},
     {"library.md", "", "const driftlock::Frame& frame"},
     {"tracking.md", "#include <driftlock/core/backend.hpp>\n",
      "driftlock::Backend& backend, driftlock::Span<std::byte> memory, "
      "const driftlock::Product<driftlock::Clusters>& clusters, "
      "const driftlock::Product<driftlock::SectorTracks>& tracks, "
      "const driftlock::Conditions& conditions"},
     {"long-frames.md",
      "#include <driftlock/harness/frame_queue.hpp>\n#include <driftlock/harness/modules.hpp>\n"
      "#include <driftlock/io/frame_file.hpp>\n",
      ""}});

/// Makes a function of each of the page's C++ blocks, and puts the block's includes in front of it.
/// The compiler's messages name the lines of the page. `functions` counts them.
std::string functions_of_snippets(const SnippetPage& page, int& functions) {
  std::istringstream lines(read_file(source_path(std::string("docs/") + page.name)));
  std::string code = page.includes;
  std::string body;
  bool is_in_block = false;
  int number = 0;
  for (std::string line; std::getline(lines, line);) {
    const std::string placed = fmt::format("#line {} \"{}\"\n{}\n", ++number, page.name, line);
    if (!is_in_block) {
      is_in_block = line == "```cpp";
    } else if (line == "```") {
      code += fmt::format("void snippet_{}({}) {{\n{}}}\n", ++functions, page.variables, body);
      body.clear();
      is_in_block = false;
    } else {
      (line.starts_with("#include") ? code : body) += placed;
    }
  }
  return code;
}

using Snippets = Program;

TEST_F(Snippets, OfTheManualCompile) {
  std::string code = "template <class... Values> void use(const Values&...) {}\n";
  int functions = 0;
  for (const SnippetPage& page : kSnippetPages) {
    const int before = functions;
    code += functions_of_snippets(page, functions);
    EXPECT_GT(functions, before) << page.name << " has no snippet";
  }
  folder_.write("snippets.cpp", code);
  succeed(fmt::format(R"("{}" -std=c++20 -fsyntax-only -I "$BUILD"/include snippets.cpp)",
                      DRIFTLOCK_CXX_COMPILER));
}

}  // namespace
}  // namespace driftlock::test
