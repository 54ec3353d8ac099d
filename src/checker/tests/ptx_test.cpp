// The virtual device on PTX that is written by hand, so these need no nvcc.

#include "src/checker/ptx/virtual_device.hpp"
#include "src/testing/support.hpp"

#include <malloc.h>

#include <list>
#include <set>

namespace driftlock::test {
namespace {

using emulator::Direction;
using Words = std::vector<std::uint32_t>;

/// Each thread has its index in `%t`, and the address of its own word in `%own`.
std::string module_with(const std::string& body, const std::string& before = "") {
  return ".version 8.0\n.target sm_80\n.address_size 64\n" + before + R"(
.entry test(.param .u64 words) {
  .reg .b32 %t, %r<8>; .reg .b64 %words, %own; .reg .pred %p<4>; .reg .f32 %f<4>;
  ld.param.u64 %words, [words];
  mov.u32 %t, %tid.x;
  mad.wide.u32 %own, %t, 4, %words;
)" + body +
         "\n  ret;\n}\n";
}

class Ptx : public ::testing::Test {
 protected:
  /// Gives the words, which start as zeros.
  Words run(const std::string& body, unsigned threads = 32, std::uint64_t seed = 1) {
    session_ = device_.open_session({.seed = seed, .max_steps = 1'000'000, .counted = true});
    device_.enter(session_);
    Words words(threads);
    const emulator::Rows rows{0, 0, words.size() * sizeof words[0], 1};
    void* const block = device_.allocate(rows.width, "words", emulator::Space::kGlobal);
    device_.fill(block, 0, rows, nullptr);
    launch(body, block, {1, threads});
    device_.copy(words.data(), block, rows, Direction::kDeviceToHost, nullptr);
    device_.synchronize();
    return words;
  }

  void launch(const std::string& body, void* words, const ptx::Configuration& configuration) {
    ptx::Module& module = device_.load(texts_.emplace_back(module_with(body)));
    const void* const argument = static_cast<const void*>(&words);
    ptx::Kernel& kernel = ptx::VirtualDevice::kernel_of(module, "test");
    device_.launch(kernel, configuration, ptx::VirtualDevice::parameters_of(kernel, &argument));
  }

  void* zeros(std::size_t bytes) {
    void* const block = device_.allocate(bytes, "zeros", emulator::Space::kGlobal);
    device_.fill(block, 0, {0, 0, bytes, 1}, nullptr);
    device_.synchronize();
    return block;
  }

  std::vector<HazardKind> kinds() {
    std::vector<HazardKind> all;
    for (const Hazard& hazard : device_.hazards_of(*session_)) all.push_back(hazard.kind);
    return all;
  }

  std::list<std::string> texts_;
  ptx::VirtualDevice device_{true};
  std::shared_ptr<ptx::Session> session_ = device_.session();
};

std::string refusal_of(const std::string& text) {
  try {
    ptx::VirtualDevice::check_text(text);
  } catch (const BackendUnavailable& refusal) {
    return refusal.what();
  }
  return "accepted";
}

TEST(PtxRefusals, WhatIsLackingIsNamed) {
  for (const auto& [body, words] : std::map<std::string, std::string>{
           {"frob.u32 %r0, %r1;",
            "'frob.u32' in line 10 of the PTX: the virtual device lacks this instruction"},
           {"add.odd.u32 %r0, %r1, %r2;", "lacks the modifier .odd"},
           {"add.rn.rz.f32 %f0, %f1, %f2;", "lacks the modifier .rz"},
           {"add.u16x2 %r0, %r1, %r2;", "lacks it for this type"},
           {"add.u32 %r0, %r1, %r2, %r3;", "lacks a form of it with 4 operands"},
           {"add.u32 %r0, %r1;", "needs more than 2 operands"},
           {"add.u64 %own, %r1, %r2;", "'%r1' does not have the instruction's type"},
           {"div.f32 %f0, %f1, %f2;", "without a rounding mode"},
           {"mov.u32 %r0, %pm3;", "'%pm3' is not declared"},
           {"bar.arrive 1, 64;", "none of .sync, .red"},
           {"bra nowhere;", "there is no label 'nowhere'"}}) {
    EXPECT_THAT(refusal_of(module_with(body)), HasSubstr(words)) << body;
  }
  EXPECT_THAT(refusal_of(module_with("call elsewhere;", ".extern .func elsewhere();")),
              HasSubstr("'elsewhere', whose body is not in this module"));
}

TEST(PtxRefusals, TextThatIsCutAnywhereIsRefused) {
  const std::string text = read_file(source_path("fixtures/fuzzing/ptx/good-nvcc.ptx"));
  ASSERT_EQ(refusal_of(text), "accepted");
  // A cut before the kernel leaves a module without it, which is refused when it is launched.
  for (std::size_t size = text.find(".entry") + 6; size < text.rfind('}'); ++size)
    ASSERT_THAT(refusal_of(text.substr(0, size)), HasSubstr("of the PTX")) << size;
}

TEST_F(Ptx, AKernelThatTheTextLacksIsRefused) {
  ptx::Module& module = device_.load(texts_.emplace_back(module_with("")));
  EXPECT_THAT([&] { ptx::VirtualDevice::kernel_of(module, "other"); },
              ::testing::ThrowsMessage<BackendUnavailable>(HasSubstr("its PTX lacks it")));
}

TEST_F(Ptx, LanesMeetAgainAfterLoopsOfDifferentLengths) {
  // The code that follows the loop stands before it in the text.
  const Words masks = run(R"(
    mov.u32 %r0, 0;
    bra loop;
  after:
    activemask.b32 %r1;
    st.global.u32 [%own], %r1;
    ret;
  loop:
    add.u32 %r0, %r0, 1;
    setp.gt.u32 %p0, %r0, %t;
    @%p0 bra after;
    bra loop;)");
  EXPECT_EQ(masks, Words(32, ~0U));
}

TEST_F(Ptx, ASpinLockWithinAWarpEndsAndOrdersItsHolders) {
  for (std::uint64_t seed = 1; seed <= 4; ++seed) {
    const Words words = run(R"(
    spin:
      atom.acquire.gpu.global.cas.b32 %r0, [%words], 0, 1;
      setp.ne.u32 %p0, %r0, 0;
      @%p0 bra spin;
      ld.global.u32 %r1, [%words+4];
      add.u32 %r1, %r1, 1;
      st.global.u32 [%words+4], %r1;
      st.release.gpu.global.u32 [%words], 0;)",
                            96, seed);
    EXPECT_EQ(words[1], 96);
    EXPECT_THAT(kinds(), ElementsAre());
  }
}

TEST_F(Ptx, LanesAtDifferentInstructionsShuffleWithOneAnother) {
  const Words words = run(R"(
    setp.lt.u32 %p0, %t, 16;
    @%p0 shfl.sync.bfly.b32 %r0, %t, 16, 31, -1;
    @!%p0 add.u32 %r1, %t, 100;
    @!%p0 shfl.sync.bfly.b32 %r0, %r1, 16, 31, -1;
    st.global.u32 [%own], %r0;)");
  EXPECT_EQ(words[3], 119);
  EXPECT_EQ(words[19], 3);
}

TEST_F(Ptx, AShuffleFromALaneThatHasExitedIsReportedIfItsValueIsUsed) {
  const std::string exit = "setp.ge.u32 %p0, %t, 20; @%p0 ret;";
  const std::string use = "st.global.u32 [%own], %r0;";
  run(exit + "shfl.sync.idx.b32 %r0, %t, 0, 31, -1;" + use);
  EXPECT_THAT(kinds(), ElementsAre());
  run(exit + "shfl.sync.down.b32 %r0, %t, 1, 31, -1;");
  EXPECT_THAT(kinds(), ElementsAre());
  run(exit + "shfl.sync.down.b32 %r0, %t, 1, 31, -1;" + use);
  EXPECT_THAT(kinds(), ElementsAre(HazardKind::kIncompleteCollective));
}

TEST_F(Ptx, TheSeedChoosesTheOrderOfAtomics) {
  const std::string tickets =
      "atom.global.inc.u32 %r0, [%words], 99; setp.eq.u32 %p0, %t, 5; @%p0 st.global.u32 [%own], "
      "%r0;";
  std::set<std::uint32_t> seen;
  for (std::uint64_t seed = 1; seed <= 8; ++seed) {
    seen.insert(run(tickets, 32, seed)[5]);
    EXPECT_EQ(run(tickets, 32, seed), run(tickets, 32, seed));
  }
  EXPECT_GT(seen.size(), 2);
}

TEST_F(Ptx, ThePartOfAWidenedLoadThatIsNotUsedDoesNotRace) {
  const std::string body = R"(
    setp.eq.u32 %p0, %t, 0;
    setp.eq.u32 %p1, %t, 1;
    @%p1 st.global.u32 [%words+12], 7;
    @%p0 ld.global.v4.u32 {%r0, %r1, %r2, %r3}, [%words];
    @%p0 st.global.u32 [%words+16], )";
  run(body + "%r2;");
  EXPECT_THAT(kinds(), ElementsAre());
  run(body + "%r3;");
  EXPECT_THAT(kinds(), ElementsAre(HazardKind::kRace));
}

TEST_F(Ptx, ACopyOfUnwrittenMemoryIsReportedOnlyWhereItIsUsed) {
  const std::string copy = R"(
    .shared .align 8 .b8 pair[8]; .shared .align 8 .b8 copy[8];
    st.shared.u32 [pair], 1;
    ld.shared.v2.u32 {%r0, %r1}, [pair];
    st.shared.v2.u32 [copy], {%r0, %r1};
    ld.shared.u32 %r2, [copy+)";
  run(copy + "0]; add.u32 %r2, %r2, 1; st.global.u32 [%own], %r2;", 1);
  EXPECT_THAT(kinds(), ElementsAre());
  run(copy + "4]; add.u32 %r2, %r2, 1; st.global.u32 [%own], %r2;", 1);
  EXPECT_THAT(kinds(), ElementsAre(HazardKind::kUninitialisedRead));
}

TEST_F(Ptx, AnAsynchronousCopyArrivesOnlyWhenItIsWaitedFor) {
  const auto body = [](const std::string& wait) {
    return R"(
    .shared .align 4 .b8 staged[4];
    st.global.u32 [%own], 41;
    cp.async.ca.shared.global [staged], [%own], 4;
    cp.async.commit_group;
    cp.async.wait_group )" +
           wait + R"(;
    ld.shared.u32 %r0, [staged];
    add.u32 %r0, %r0, 1;
    st.global.u32 [%own], %r0;)";
  };
  EXPECT_EQ(run(body("0"), 1), Words{42});
  EXPECT_THAT(kinds(), ElementsAre());
  EXPECT_NE(run(body("1"), 1), Words{42});
  EXPECT_THAT(kinds(), ElementsAre(HazardKind::kUninitialisedRead));
}

TEST_F(Ptx, AnApproximateQuotientIsCloseButOftenNotTheRoundedOne) {
  const Words apart = run(R"(
    cvt.rn.f32.u32 %f0, %t;
    div.rn.f32 %f1, %f0, 0f40E00000;
    div.approx.f32 %f2, %f0, 0f40E00000;
    sub.u32 %r0, %f1, %f2;
    st.global.u32 [%own], %r0;)");
  EXPECT_LE(std::ranges::max(apart), 1);
  EXPECT_GT(std::ranges::count(apart, 1), 8);
}

TEST_F(Ptx, TheCountsAreThoseOfTheInstructions) {
  run("ld.global.u32 %r0, [%words]; bar.sync 0; st.global.u32 [%own], %r0;", 64);
  const KernelCounts counts = device_.counts_of(*session_).kernels.at(0);
  EXPECT_EQ(counts.requests, 4);
  EXPECT_EQ(counts.traffic.bytes_moved, 2 * 32 + 256);
  EXPECT_EQ(counts.traffic.bytes_used, 2 * 4 + 256);
  EXPECT_EQ(counts.barriers, 1);
  EXPECT_EQ(counts.idle_lanes, 0);
}

TEST_F(Ptx, AnUnwrittenByteInALocalVariableIsReportedOnlyWhereItIsUsed) {
  const std::string copy = R"(
    .shared .align 4 .b8 unwritten[4];
    .local .align 4 .b8 copy[4];
    st.local.u32 [copy], 0;
    ld.shared.u8 %r0, [unwritten];
    st.local.u8 [copy+1], %r0;)";
  const auto use = [](const std::string& load) {
    return load + "add.u32 %r1, %r1, 1; st.global.u32 [%own], %r1;";
  };
  run(copy + use("ld.local.u8 %r1, [copy];"));
  EXPECT_THAT(kinds(), ElementsAre());
  run(copy + "st.local.u32 [copy], 5;" + use("ld.local.u8 %r1, [copy+1];"));
  EXPECT_THAT(kinds(), ElementsAre());
  run(copy + use("ld.local.u32 %r1, [copy];"));
  EXPECT_THAT(kinds(), ElementsAre(HazardKind::kUninitialisedRead));
}

constexpr const char* kReadOwn = "ld.global.u32 %r0, [%own]; setp.ne.u32 %p0, %r0, 0; @%p0 trap;";

TEST_F(Ptx, TheOnlyReadOfANumberRacesWithAWriteAndNamesItsThread) {
  run(std::string(kReadOwn) + "setp.eq.u32 %p1, %t, 40; @%p1 st.global.u32 [%words+148], 1;", 1024);
  const std::vector<Hazard> hazards = device_.hazards_of(*session_);
  ASSERT_EQ(hazards.size(), 1);
  EXPECT_THAT(hazards[0].sides[0].agent, HasSubstr("thread 37 "));
  EXPECT_EQ(hazards[0].offset, 148);
}

TEST_F(Ptx, SuchReadsRaceWithAFillOnlyIfThatDoesNotWait) {
  void* const block = zeros(4096);
  CUstream_st* const other = device_.create_stream(false);
  for (CUstream_st* const stream : {static_cast<CUstream_st*>(nullptr), other}) {
    launch(kReadOwn, block, {1, 1024});
    EXPECT_THAT(kinds(), ElementsAre());  // This runs the kernel, without the host's knowing.
    device_.fill(block, 0, {0, 0, 4096, 1}, stream);
    device_.synchronize();
  }
  EXPECT_THAT(kinds(), ElementsAre(HazardKind::kRace));
}

TEST_F(Ptx, AScanOfALargeArrayNeedsLittleHistoryAndAFillEndsAll) {
  constexpr std::ptrdiff_t kBytes = 2 << 20;
  const auto heap = [] { return static_cast<std::ptrdiff_t>(mallinfo2().uordblks); };
  if (heap() == 0) GTEST_SKIP() << "a sanitizer has replaced the heap";
  const std::string own_half = R"(
    mov.u32 %r1, %ctaid.x;
    mad.lo.u32 %r1, %r1, 1024, %t;
    mad.wide.u32 %own, %r1, 2, %words;)";
  void* const block = zeros(kBytes);
  const std::ptrdiff_t before = heap();
  const auto growth_after = [&](const std::string& body) {
    launch(own_half + body, block, {kBytes / 2048, 1024});
    device_.synchronize();
    return heap() - before;
  };
  EXPECT_LT(growth_after("ld.global.u16 %r0, [%own]; setp.ne.u32 %p0, %r0, 0; @%p0 trap;"),
            3 * kBytes);
  EXPECT_GT(growth_after("st.global.u16 [%own], 1;"), 20 * kBytes);
  device_.fill(block, 0, {0, 0, kBytes, 1}, nullptr);
  EXPECT_LT(growth_after(""), kBytes);
  EXPECT_THAT(kinds(), ElementsAre());
}

TEST_F(Ptx, AFaultOnAStalePointerComesWithTheCopyThatWasNotAwaited) {
  void *const table = zeros(8), *const data = zeros(4);
  CUstream_st* const other = device_.create_stream(false);
  device_.enter(session_ = device_.open_session({.seed = 1}));
  device_.copy(table, static_cast<const void*>(&data), {0, 0, 8, 1}, Direction::kHostToDevice,
               other);
  launch("ld.global.u64 %own, [%words]; st.global.u32 [%own], 1;", table, {1, 1});
  EXPECT_THROW(device_.next_in(nullptr).synchronize(), DeviceFault);
  EXPECT_THAT(kinds(), ElementsAre(HazardKind::kInvalidAccess, HazardKind::kRace));
}

struct Fatal {
  const char *body, *words;
};
class PtxFaults : public Ptx, public ::testing::WithParamInterface<Fatal> {};

TEST_P(PtxFaults, EndTheDevicesWork) {
  const auto is_the_fault = ::testing::ThrowsMessage<DeviceFault>(HasSubstr(GetParam().words));
  EXPECT_THAT([&] { run(GetParam().body); }, is_the_fault);
  EXPECT_THAT([&] { run(""); }, is_the_fault);
}

INSTANTIATE_TEST_SUITE_P(
    , PtxFaults,
    ::testing::Values(
        Fatal{"st.global.u32 [8], 1;", "null pointer"},
        Fatal{"ld.global.u32 %r0, [%own+2];", "misaligned"},
        Fatal{"ld.shared.u32 %r0, [%own];", "not the device's"},
        Fatal{".local .b32 one; st.local.u32 [one+4], 1;", "leaves the thread's local memory"},
        Fatal{"again: bra again;", "no thread has finished"},
        Fatal{"shfl.sync.idx.b32 %r0, %t, 0, 31, 0xFFFF;", "omits it"},
        Fatal{"setp.eq.u32 %p0, %t, 0; @%p0 bar.sync 0; bar.warp.sync -1;", "can never complete"},
        Fatal{"trap;", "traps"}));

}  // namespace
}  // namespace driftlock::test
