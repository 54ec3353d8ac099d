#include "src/checker/ptx/decoding/builder.hpp"

namespace driftlock::ptx {
namespace {

// The offset of a scalar operation has a bit for each of its operands that is wide.
void run_scalar(Context& context, const Op& op) {
  for_each_lane(context.active, [&](unsigned lane) {
    const auto read = [&](unsigned i) -> U64 {
      return (op.offset >> i & 1) != 0 ? context.at<U64>(op.slots[i])[lane]
                                       : context.at<U32>(op.slots[i])[lane];
    };
    const U64 result = op.scalar(read(1), read(2), read(3), op.mode);
    if ((op.offset & 1) != 0) {
      context.at<U64>(op.slots[0])[lane] = result;
    } else {
      context.at<U32>(op.slots[0])[lane] = result;
    }
  });
}

void follow_jump(Context& context, const Op* op) { follow(context, op, 0); }

Handler copier(bool is_wide) {
  const auto narrow = [](U32 a) { return a; };
  const auto wide = [](U64 a) { return a; };
  return is_wide ? vectorised<Lanewise<std::decay_t<decltype(wide)>>::run>()
                 : vectorised<Lanewise<std::decay_t<decltype(narrow)>>::run>();
}

}  // namespace

Builder::Builder() { new_label(); }

Value Builder::new_register(bool is_wide) {
  drafts_.values.push_back({is_wide});
  return {static_cast<U32>(drafts_.values.size() - 1), is_wide};
}

Value Builder::constant(const Constant& constant) {
  return {drafts_.id_of(constant), constant.is_wide};
}

Value Builder::literal(U64 bits, bool is_wide) {
  return constant({Constant::kLiteral, is_wide ? bits : static_cast<U32>(bits), is_wide});
}

Value Builder::open_literal() {
  drafts_.values.push_back({.constant = Constant{}});
  return {static_cast<U32>(drafts_.values.size() - 1), false};
}

std::optional<U64> Builder::literal_of(Value value) const { return drafts_.literal_of(value.id); }

Op& Builder::emit(Handler run, std::span<const Value> operands, unsigned results,
                  unsigned first_result, Draft::Role role) {
  if (run != nullptr && current().drafts.size() >= kMostOpsInBlock) begin(new_label());
  Draft draft{{.run = run, .place = place_},
              static_cast<std::uint8_t>(operands.size()),
              static_cast<std::uint8_t>(((1U << results) - 1) << first_result),
              role};
  draft.op.flow = role == Draft::kLoad    ? Flow::kLoad
                  : role == Draft::kStore ? Flow::kStore
                  : role == Draft::kCopy  ? Flow::kCopy
                                          : Flow::kUse;
  for (std::size_t i = 0; i < operands.size(); ++i) {
    DRIFTLOCK_CHECK(!drafts_.values[operands[i].id].is_moved);
    draft.op.slots.at(i) = operands[i].id;
  }
  return current().drafts.emplace_back(draft).op;
}

Value Builder::compute(Handler run, bool is_wide, std::initializer_list<Value> sources, U32 mode) {
  std::vector operands{new_register(is_wide)};
  drafts_.values.back().is_temporary = true;
  operands.insert(operands.end(), sources);
  Op& op = emit(run, operands);
  op.mode = mode;
  op.flow = flow;
  return operands[0];
}

Value Builder::apply_scalar(Scalar function, U32 mode, bool is_wide,
                            std::initializer_list<Value> sources) {
  std::vector<Value> all(sources);
  all.resize(3, all[0]);
  const Value result =
      compute(plain<chained<run_scalar>>(), is_wide, {all[0], all[1], all[2]}, mode);
  if (is_pure) latest().role = Draft::kPure;
  Op& op = latest().op;
  op.scalar = function;
  op.offset = is_wide ? 1 : 0;
  for (unsigned i = 0; i < all.size(); ++i) op.offset |= all[i].is_wide ? 2U << i : 0;
  return result;
}

Value Builder::sum_of(Value a, Value b) {
  const Value sum = a.is_wide ? apply([](U64 x, U64 y) { return x + y; }, a, b)
                              : apply([](U32 x, U32 y) { return x + y; }, a, b);
  latest().role = Draft::kSum;
  return sum;
}

void Builder::note_product(Indexing indexing, U64 scale) {
  latest().role = Draft::kProduct;
  latest().indexing = indexing;
  latest().scale = scale;
}

void Builder::assign(Value target, Value source) {
  DRIFTLOCK_CHECK(target.is_wide == source.is_wide);
  std::vector<Draft>& drafts = current().drafts;
  if (drafts_.values[source.id].is_temporary && !drafts.empty() && drafts.back().written == 1 &&
      drafts.back().op.slots[0] == source.id) {
    drafts.back().op.slots[0] = target.id;
    drafts_.values[source.id].is_moved = true;
    return;
  }
  emit(copier(target.is_wide), std::array{target, source}, 1, 0, Draft::kCopy);
}

Value Builder::copy_of(Value source) {
  const Value copy = new_register(source.is_wide);
  emit(copier(source.is_wide), std::array{copy, source}, 1, 0, Draft::kCopy);
  return copy;
}

Label Builder::new_label() {
  drafts_.blocks.emplace_back();
  return static_cast<Label>(drafts_.blocks.size() - 1);
}

Op& Builder::close(Exit exit, std::vector<U32> next, std::span<const Value> operands,
                   unsigned results) {
  current().exit = exit;
  current().next = std::move(next);
  Op& op = emit(nullptr, operands, results);
  const auto test = [](U32 predicate) { return predicate != 0; };
  op.run = exit == Exit::kJump     ? vectorised<follow_jump>()
           : exit == Exit::kBranch ? vectorised<Lanewise<std::decay_t<decltype(test)>>::branch>()
                                   : plain<end_chain>();
  return op;
}

void Builder::begin(Label label) {
  close(Exit::kJump, {static_cast<U32>(label)}, {}, 0);
  current_ = static_cast<U32>(label);
}

void Builder::jump(Label target) {
  close(Exit::kJump, {static_cast<U32>(target)}, {}, 0);
  current_ = static_cast<U32>(new_label());
}

void Builder::branch(Value predicate, bool if_true, Label target) {
  const auto following = static_cast<U32>(new_label());
  std::vector next{following, static_cast<U32>(target)};
  if (!if_true) std::swap(next[0], next[1]);
  close(Exit::kBranch, next, std::array{predicate}, 0);
  current_ = following;
}

Op& Builder::end_block(Exit exit, std::initializer_list<Value> operands) {
  const auto following = static_cast<U32>(new_label());
  Op& op = close(exit, exit == Exit::kReturn ? std::vector<U32>{} : std::vector{following},
                 {operands.begin(), operands.size()}, operands.size() > 0 ? 1 : 0);
  current_ = following;
  return op;
}

}  // namespace driftlock::ptx
