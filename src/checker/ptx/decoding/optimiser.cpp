// Much of an operation's time goes on getting to it, so these passes make do with fewer.

#include "src/checker/ptx/decoding/drafts.hpp"

#include <algorithm>
#include <numeric>
#include <ranges>
#include <span>

namespace driftlock::ptx {
namespace {

/// The value of a load from a known place among the kernel's parameters.
std::optional<Constant> parameter_read_by(const Drafts& drafts, const Draft& load, unsigned element,
                                          U64 parameter_bytes) {
  const MemoryAccess& access = load.op.access;
  const std::optional<U64> base = drafts.literal_of(load.op.slots[0]);
  if (load.role != Draft::kLoad || access.space != StateSpace::kParameter || !base)
    return std::nullopt;
  const U64 offset = *base + load.op.offset - kParameterWindow;
  if (offset >= parameter_bytes || access.bytes() > parameter_bytes - offset) return std::nullopt;
  return Constant{Constant::kParameter, offset + U64{element} * access.element_bytes,
                  access.element_bytes == 8, access.element_bytes,
                  access.number == emulator::Number::kSigned};
}

/// A register that is written once, from constants, is a constant too.
class ConstantFinder {
 public:
  ConstantFinder(Drafts& drafts, U64 parameter_bytes)
      : drafts_(drafts),
        parameter_bytes_(parameter_bytes),
        writes_(drafts.count(true)),
        same_as_(writes_.size()) {
    std::iota(same_as_.begin(), same_as_.end(), 0);
  }

  void run() {
    for (DraftBlock& block : drafts_.blocks) {
      std::vector<Draft> kept;
      for (Draft& draft : block.drafts) {
        rename(draft);
        if (!take_parameters(draft) && !take_result(draft)) kept.push_back(draft);
      }
      block.drafts = std::move(kept);
    }
    drafts_.for_each_draft([&](Draft& draft) { rename(draft); });
  }

 private:
  void rename(Draft& draft) const {
    draft.for_each_operand([&](U32& id, bool /*is_written*/) {
      if (id < same_as_.size()) id = same_as_[id];
    });
  }

  bool take_parameters(const Draft& draft) {
    if (!parameter_read_by(drafts_, draft, 0, parameter_bytes_)) return false;
    const auto results = std::span(draft.op.slots).subspan(1, draft.op.access.elements);
    if (std::ranges::any_of(results, [&](U32 id) { return writes_[id] != 1; })) return false;
    for (unsigned i = 0; i < results.size(); ++i)
      same_as_[results[i]] = drafts_.id_of(*parameter_read_by(drafts_, draft, i, parameter_bytes_));
    return true;
  }

  bool take_result(const Draft& draft) {
    const auto& ids = draft.op.slots;
    if (draft.role < Draft::kPure || writes_[ids[0]] != 1 ||
        !std::all_of(ids.begin() + 1, ids.begin() + draft.operands,
                     [&](U32 id) { return drafts_.values[id].constant.has_value(); }))
      return false;
    const bool is_wide = drafts_.values[ids[0]].is_wide;
    if (draft.role == Draft::kCopy) {
      same_as_[ids[0]] = ids[1];
    } else if (draft.role == Draft::kSum && is_wide && drafts_.literal_of(ids[1]) &&
               drafts_.literal_of(ids[2])) {
      same_as_[ids[0]] = drafts_.id_of(
          {Constant::kLiteral, *drafts_.literal_of(ids[1]) + *drafts_.literal_of(ids[2]), true});
    } else {
      drafts_.values[ids[0]].constant = {.source = Constant::kComputed, .is_wide = is_wide};
      drafts_.prologue.push_back(draft);
    }
    return true;
  }

  Drafts& drafts_;
  U64 parameter_bytes_;
  std::vector<U32> writes_, same_as_;
};

/// Within one basic block, lets a copy's readers read its source, and lets loads and stores work
/// out addresses of the form `constant + index * scale` by themselves.
class Forwarder {
 public:
  explicit Forwarder(const Drafts& drafts) : drafts_(drafts), versions_(drafts.values.size()) {}

  void run(DraftBlock& block) {
    terms_.clear();
    for (Draft& draft : block.drafts) {
      draft.for_each_operand([&](U32& id, bool is_written) {
        if (const Term* const term = is_written ? nullptr : term_of(id);
            term != nullptr && term->is_copy)
          id = term->index;
      });
      if (draft.role == Draft::kLoad || draft.role == Draft::kStore) fold_address(draft.op);
      const std::optional<Term> term = term_made_by(draft);
      draft.for_each_operand([&](U32 id, bool is_written) {
        if (!is_written) return;
        ++versions_[id];
        terms_.erase(id);
      });
      if (term) terms_[draft.op.slots[0]] = *term;
    }
  }

 private:
  /// What a value is, for as long as `index` keeps its version.
  struct Term {
    U32 index, version;
    Indexing indexing;
    U64 scale = 1;
    std::optional<U32> addend;
    bool is_copy = false;
  };

  [[nodiscard]] const Term* term_of(U32 id) const {
    const auto found = terms_.find(id);
    return found != terms_.end() && versions_[found->second.index] == found->second.version
               ? &found->second
               : nullptr;
  }

  /// The value as a multiple of some index, which may be the value itself.
  [[nodiscard]] Term multiple_in(U32 id) const {
    if (const Term* const term = term_of(id); term != nullptr && !term->addend) return *term;
    return {id, versions_[id], drafts_.values[id].is_wide ? Indexing::kWide : Indexing::kNarrow};
  }

  [[nodiscard]] std::optional<Term> term_made_by(const Draft& draft) const {
    const auto& ids = draft.op.slots;
    if (draft.role == Draft::kCopy)
      return Term{.index = ids[1], .version = versions_[ids[1]], .is_copy = true};
    if (draft.role == Draft::kProduct) {
      const bool widens =
          draft.indexing == Indexing::kSigned || draft.indexing == Indexing::kUnsigned;
      Term term = widens ? Term{ids[1], versions_[ids[1]], draft.indexing} : multiple_in(ids[1]);
      term.scale *= draft.scale;
      return term;
    }
    for (unsigned side = 1; draft.role == Draft::kSum && side <= 2; ++side) {
      if (!drafts_.values[ids[side]].constant) continue;
      Term term = multiple_in(ids[3 - side]);
      term.addend = ids[side];
      return term;
    }
    return std::nullopt;
  }

  void fold_address(Op& op) const {
    const Term* const term = term_of(op.slots[0]);
    if (term == nullptr || !term->addend) return;
    op.slots[0] = term->index;
    op.slots[kAddendSlot] = *term->addend;
    op.access.indexing = term->indexing;
    op.scale = term->scale;
  }

  const Drafts& drafts_;
  std::vector<U32> versions_;
  std::unordered_map<U32, Term> terms_;
};

/// The compiler clears a local array of bytes one byte at a time.
void join_local_stores(Drafts& drafts, DraftBlock& block) {
  const auto address_of = [&](const Draft& draft) -> std::optional<U64> {
    const Op& op = draft.op;
    const std::optional<U64> base = drafts.literal_of(op.slots[0]);
    if (draft.role != Draft::kStore || op.access.space != StateSpace::kLocal ||
        op.access.elements != 1 || op.access.is_strong() || !base ||
        !drafts.literal_of(op.slots[1]) || drafts.literal_of(op.slots[kAddendSlot]) != 0 ||
        op.scale != 1)
      return std::nullopt;
    return *base + op.offset;
  };
  std::vector<Draft> kept;
  for (const Draft& draft : block.drafts) {
    kept.push_back(draft);
    while (kept.size() >= 2) {
      Op& low = kept.end()[-2].op;
      const Op& high = kept.back().op;
      const U64 bytes = low.access.element_bytes;
      const std::optional<U64> address = address_of(kept.end()[-2]);
      if (!address || bytes == 8 || high.access.element_bytes != bytes ||
          *address % (2 * bytes) != 0 || address_of(kept.back()) != *address + bytes)
        break;
      const U64 mask = ~(~U64{0} << 8 * bytes);
      const U64 both = (*drafts.literal_of(low.slots[1]) & mask) |
                       (*drafts.literal_of(high.slots[1]) & mask) << 8 * bytes;
      low.slots[1] = drafts.id_of({Constant::kLiteral, both, bytes == 4});
      low.access.element_bytes = 2 * bytes;
      kept.pop_back();
    }
  }
  block.drafts = std::move(kept);
}

void drop_unread_results(Drafts& drafts) {
  std::vector<U32> reads = drafts.count(false);
  for (DraftBlock& block : std::views::reverse(drafts.blocks)) {
    std::vector<Draft> kept;
    for (Draft& draft : std::views::reverse(block.drafts)) {
      if (draft.role < Draft::kPure || reads[draft.op.slots[0]] > 0) {
        kept.push_back(draft);
        continue;
      }
      draft.for_each_operand([&](U32 id, bool is_written) { reads[id] -= is_written ? 0 : 1; });
    }
    block.drafts.assign(kept.rbegin(), kept.rend());
  }
}

/// A comparison that only a branch reads becomes part of the branch.
void join_comparison_to_branch(DraftBlock& block, const std::vector<U32>& reads) {
  const U32 predicate = block.drafts.back().op.slots[0];
  if (block.exit != Exit::kBranch || reads[predicate] != 1) return;
  std::vector<U32> overwritten;
  for (auto draft = block.drafts.end() - 1; draft != block.drafts.begin();) {
    --draft;
    const std::size_t before = overwritten.size();
    draft->for_each_operand([&](U32 id, bool is_written) {
      if (is_written) overwritten.push_back(id);
    });
    if (std::find(overwritten.begin() + static_cast<std::ptrdiff_t>(before), overwritten.end(),
                  predicate) == overwritten.end())
      continue;
    const auto sources = std::span(draft->op.slots).first(draft->operands).subspan(1);
    if (draft->as_branch == nullptr ||
        std::ranges::find_first_of(sources, overwritten) != sources.end())
      return;
    Draft& branch = block.drafts.back();
    branch.op.run = draft->as_branch;
    std::ranges::copy(sources, branch.op.slots.begin());
    branch.operands = sources.size();
    block.drafts.erase(draft);
    return;
  }
}

}  // namespace

void optimise(Drafts& drafts, U64 parameter_bytes) {
  ConstantFinder(drafts, parameter_bytes).run();
  Forwarder forwarder(drafts);
  for (DraftBlock& block : drafts.blocks) forwarder.run(block);
  for (DraftBlock& block : drafts.blocks) join_local_stores(drafts, block);
  drop_unread_results(drafts);
  const std::vector<U32> reads = drafts.count(false);
  for (DraftBlock& block : drafts.blocks) join_comparison_to_branch(block, reads);
}

}  // namespace driftlock::ptx
