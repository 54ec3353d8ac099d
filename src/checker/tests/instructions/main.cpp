// Runs PTX instructions, one at a time, on whichever CUDA runtime it is linked with.

#include "src/checker/tests/instructions/approximations.hpp"
#include "src/checker/tests/instructions/device.hpp"
#include "src/checker/tests/instructions/judge.hpp"
#include "src/checker/tests/instructions/known.hpp"
#include "src/checker/tests/instructions/operands.hpp"
#include "src/checker/tests/instructions/record.hpp"

#include <iostream>
#include <sstream>

namespace driftlock::instructions {
namespace {

constexpr const char* kUsage = R"(Usage: driftlock-instructions [--write FILE | --compare FILE]

With no option, checks results that follow from the PTX manual, and the approximations' errors.
--write stores the results of every form on edge and random operands.
--compare runs the same operands, and compares the bits with those that another device stored.

Exit status: 0 passed, 1 a result is wrong or a kernel failed, 2 bad usage or a bad file, 3 there is
no device, or the build or the file lacks forms that the device could run.
)";

enum Status { kPassed = 0, kFailed = 1, kBadInput = 2, kIncomplete = 3 };

void judge_result(const Form& form, const Operands& operands, std::size_t thread, Bits expected,
                  Bits actual, Tally& tally) {
  tally.add(form, compare(form, operands, expected, actual), [&] {
    return describe(form, operands, thread) + ": expected " + hexadecimal(expected) + ", got " +
           hexadecimal(actual);
  });
}

void check_bounds(const Form& form, Tally& tally) {
  const std::vector<Operands> cases = cases_of(form);
  const std::vector<Bits> results = run(form, cases);
  for (std::size_t i = 0; i < cases.size(); ++i) {
    tally.add(form, check_bound(form, cases[i], results[i]), [&] {
      const Allowance allowed = allowance_for(form, cases[i], results[i]);
      std::ostringstream text;
      text.precision(10);
      text << describe(form, cases[i], 0) << ": expected " << allowed.exact << " within "
           << allowed.error << ", got " << hexadecimal(results[i]);
      return text.str();
    });
  }
}

Status check_against_manual(const Device& device) {
  Tally tally;
  for (const Known& known : known_results()) {
    if (!can_run(device, *known.form)) continue;
    const Bits actual = run(*known.form, {&known.operands, 1})[known.thread];
    judge_result(*known.form, known.operands, known.thread, known.result, actual, tally);
  }
  for (const auto& [name, form] : all_forms())
    if (can_run(device, form) && is_approximate(form)) check_bounds(form, tally);
  return tally.finish() ? kPassed : kFailed;
}

Status write_results(const Device& device, const std::string& path) {
  Record record{device.name, {}};
  std::size_t count = 0;
  for (const auto& [name, form] : all_forms()) {
    if (!can_run(device, form)) continue;
    const std::vector<Operands> cases = cases_of(form);
    record.forms[name] = {hash_of(cases), run(form, cases)};
    count += record.forms[name].results.size();
  }
  write_record(record, path);
  std::cout << "Wrote " << count << " results of " << record.forms.size() << " forms.\n";
  return kPassed;
}

Status compare_results(const Device& device, const std::string& path) {
  const Record record = read_record(path);
  std::cout << "The expected results are those of " << record.device << ".\n";
  Tally tally;
  std::size_t missing = 0;
  for (const auto& [name, form] : all_forms()) {
    if (!can_run(device, form)) continue;
    const auto stored = record.forms.find(name);
    if (stored == record.forms.end()) {
      ++missing;
      continue;
    }
    const std::vector<Operands> cases = cases_of(form);
    const auto& [cases_hash, expected] = stored->second;
    const unsigned threads = form.family.threads;
    if (cases_hash != hash_of(cases) || expected.size() != cases.size() * threads)
      throw std::runtime_error(path + ": another version wrote it, with other operands");
    const std::vector<Bits> actual = run(form, cases);
    for (std::size_t i = 0; i < actual.size(); ++i)
      judge_result(form, cases[i / threads], i % threads, expected[i], actual[i], tally);
  }
  if (!tally.finish()) return kFailed;
  if (missing == 0) return kPassed;
  std::cout << "Forms that were not compared, as the file lacks them: " << missing << '\n';
  return kIncomplete;
}

/// Returns whether the build holds every form that the device has.
bool report_forms_not_run(const Device& device) {
  std::size_t too_new = 0, not_built = 0;
  for (const auto& [name, form] : all_forms())
    if (!can_run(device, form))
      ++(form.family.capability > device.capability ? too_new : not_built);
  if (too_new > 0) std::cout << "Forms not run, as they need a later card: " << too_new << '\n';
  if (not_built > 0)
    std::cout << "Forms not run, as DRIFTLOCK_CUDA_TARGETS lacks this card: " << not_built << '\n';
  return not_built == 0;
}

Status run_command(const std::vector<std::string>& words) {
  if (words.size() == 1 && words[0] == "--help") {
    std::cout << kUsage;
    return kPassed;
  }
  if (!words.empty() && (words.size() != 2 || (words[0] != "--write" && words[0] != "--compare"))) {
    std::cerr << kUsage;
    return kBadInput;
  }
  const Device device = find_device();
  std::cout << device.name << " has capability " << device.capability << " and runs code for "
            << device.code_capability << ". There are " << all_forms().size() << " forms.\n";
  Status status = words.empty()           ? check_against_manual(device)
                  : words[0] == "--write" ? write_results(device, words[1])
                                          : compare_results(device, words[1]);
  if (!report_forms_not_run(device) && status == kPassed) status = kIncomplete;
  std::cout << (status == kPassed ? "PASSED\n" : status == kFailed ? "FAILED\n" : "INCOMPLETE\n");
  return status;
}

int complain(const std::exception& error, Status status) {
  std::cerr << "driftlock-instructions: " << error.what() << '\n';
  return status;
}

}  // namespace
}  // namespace driftlock::instructions

int main(int argc, char** argv) {
  using namespace driftlock::instructions;
  try {
    return run_command({argv + 1, argv + argc});
  } catch (const NoDevice& error) {
    return complain(error, kIncomplete);
  } catch (const DeviceFailure& error) {
    return complain(error, kFailed);
  } catch (const std::exception& error) {
    return complain(error, kBadInput);
  }
}
