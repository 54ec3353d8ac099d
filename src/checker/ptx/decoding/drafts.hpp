#pragma once

// A kernel between decoding and running, while its values have no slots yet.

#include "src/checker/ptx/decoding/code.hpp"

namespace driftlock::ptx {

/// An operation whose slots still hold the ids of values.
struct Draft {
  /// What the optimiser may assume. From kPure on, an operation has one result, which follows from
  /// its sources alone.
  enum Role : std::uint8_t {
    kOther,
    kLoad,
    kStore,
    kPure,
    kCopy,
    kSum,
    kProduct,  ///< Of its first source, read as `indexing` says, and `scale`.
  };

  /// Calls `visit(id, is_written)` for the sources, and then for the results.
  template <class Visit>
  void for_each_operand(Visit visit) {
    if (role == kLoad || role == kStore) visit(op.slots[kAddendSlot], false);
    for (const bool is_written : {false, true}) {
      for (unsigned i = 0; i < operands; ++i) {
        if (((written >> i & 1) != 0) == is_written) visit(op.slots[i], is_written);
      }
    }
  }

  Op op;
  std::uint8_t operands = 0;
  std::uint8_t written = 0;  ///< A bit for each operand that is a result.
  Role role = kOther;
  Indexing indexing = Indexing::kWide;
  U64 scale = 1;
  /// Of a comparison: the handler that ends a block with a branch on it.
  Handler as_branch = nullptr;
};

inline constexpr std::size_t kMostOpsInBlock = 256;

struct DraftBlock {
  std::vector<Draft> drafts;  ///< Once it has ended, the last belongs to the exit.
  Exit exit = Exit::kReturn;
  std::vector<U32> next;
};

struct Drafts {
  struct ValueFacts {
    bool is_wide = false, is_temporary = false;
    bool is_moved = false;  ///< By Builder::assign, so nothing writes it any more.
    std::optional<Constant> constant;
  };

  template <class Visit>
  void for_each_draft(Visit visit) {
    for (DraftBlock& block : blocks) {
      for (Draft& draft : block.drafts) visit(draft);
    }
  }
  /// How often each value is written, or else read.
  std::vector<U32> count(bool writes) {
    std::vector<U32> counts(values.size());
    for_each_draft([&](Draft& draft) {
      draft.for_each_operand(
          [&](U32 id, bool is_written) { counts[id] += is_written == writes ? 1 : 0; });
    });
    return counts;
  }
  [[nodiscard]] std::optional<U64> literal_of(U32 id) const {
    const std::optional<Constant>& constant = values[id].constant;
    return constant && constant->source == Constant::kLiteral ? std::optional(constant->number)
                                                              : std::nullopt;
  }
  /// The id of the one value that holds it.
  U32 id_of(const Constant& constant) {
    const auto [entry, is_new] = constants.try_emplace(constant, values.size());
    if (is_new) values.push_back({.is_wide = constant.is_wide, .constant = constant});
    return entry->second;
  }

  std::vector<ValueFacts> values;
  std::map<Constant, U32> constants;
  std::vector<DraftBlock> blocks;
  std::vector<Draft> prologue;  ///< See Code::prologue.
};

/// Leaves the blocks that can be reached, joined where they can be, and numbered as a depth-first
/// search meets them.
void shorten_paths(std::vector<DraftBlock>& blocks);

/// Leaves fewer operations that do the same. No access to global or shared memory changes.
void optimise(Drafts& drafts, U64 parameter_bytes);

/// Orders the blocks, gives each value its slot, and fills in those parts of `code`.
void lay_out(Drafts drafts, Code& code, bool finds_unwritten_registers);

/// By id, whether some path from the first block reads the value before it writes it.
std::vector<bool> values_read_unwritten(Drafts& drafts);

}  // namespace driftlock::ptx
