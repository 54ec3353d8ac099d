#include "src/report/formats.hpp"
#include "src/testing/support.hpp"

#include <pugixml.hpp>

namespace driftlock::test {
namespace {

using Outcome = report::Check::Outcome;

/// The value of an XPath expression in the checklist's JUnit report.
std::string in_junit(const report::Checklist& checklist, const char* expression) {
  pugi::xml_document document;
  EXPECT_TRUE(document.load_string(junit_of(checklist).c_str()));
  return pugi::xpath_query(expression).evaluate_string(document);
}

TEST(Junit, EachSuiteHasItsOwnChecksAndTotals) {
  report::Checklist checklist;
  checklist.pass("emu", "clustering");
  checklist.add({"emu", "tracking", Outcome::kFailed, "it differs", "in track 3"});
  checklist.leave_out("cuda", "merging", "it is not provided");
  checklist.cannot_check("cuda", "tracking", "there is no card");
  EXPECT_EQ(in_junit(checklist, "/testsuites/@tests"), "4");
  EXPECT_EQ(in_junit(checklist, "count(//testcase[@name='clustering']/*)"), "0");
  EXPECT_EQ(in_junit(checklist, "//testsuite[@failures=1][@errors=0][@skipped=0]/@name"), "emu");
  EXPECT_EQ(in_junit(checklist, "//testsuite[@tests=2][@errors=1][@skipped=1]/@name"), "cuda");
  EXPECT_EQ(in_junit(checklist, "//testcase[@classname='emu']/failure"), "in track 3");
  EXPECT_EQ(in_junit(checklist, "//skipped/@message"), "it is not provided");
  EXPECT_EQ(in_junit(checklist, "//error/@message"), "there is no card");
}

TEST(Junit, TextKeepsAllThatXmlCanHold) {
  const std::string text = "<a> & \"b\"\n\tcaf\xE9.cu \x1B \uFFFF " + std::string(1, '\0') + "end";
  const std::string expected = "<a> & \"b\"\n\tcaf\uFFFD.cu \uFFFD \uFFFD \uFFFDend";
  report::Checklist checklist;
  checklist.add({text, text, Outcome::kFailed, text, text});
  for (const char* place :
       {"//testsuite/@name", "//testcase/@name", "//failure/@message", "//failure"})
    EXPECT_EQ(in_junit(checklist, place), expected) << place;
}

}  // namespace
}  // namespace driftlock::test
