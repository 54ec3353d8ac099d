#include "src/checker/emulator/shared_memory.hpp"

#include "src/checker/emulator/running.hpp"

#include <algorithm>
#include <cstring>

namespace driftlock::emulator {
namespace {

// The regions are the dynamic memory, and then each variable or the whole storage.
constexpr std::size_t kDynamic = 0;
constexpr std::size_t kFirstStatic = 1;

}  // namespace

SharedMemory::SharedMemory(const Image& image, std::span<std::byte> dynamic, bool checked,
                           int poison)
    : storage_(image.thread_local_storage()),
      dynamic_(dynamic),
      bytes_used_(dynamic.size()),
      poison_(poison) {
  if (dynamic.data() != nullptr)
    around_dynamic_ = {dynamic.data() - kGap, dynamic.size() + 2 * kGap};
  if (checked) variables_ = &image.thread_local_variables();
  counted_.resize(kFirstStatic + (checked ? variables_->size() : 1));
  // The image may have thread-local variables of the host's among its shared ones.
  if (!checked) hosts_storage_.assign(storage_.begin(), storage_.end());
}

SharedMemory::~SharedMemory() {
  std::copy(hosts_storage_.begin(), hosts_storage_.end(), storage_.begin());
}

void SharedMemory::enter(SharedCopies& block, bool fresh) {
  if (current_ == &block) return;
  if (current_ != nullptr) {
    for (SharedCopies::Copy* copy : current_->in_use) {
      copy->saved.assign(copy->buffer.memory.begin(), copy->buffer.memory.end());
    }
  }
  current_ = &block;
  for (SharedCopies::Copy* copy : block.in_use) {
    if (!fresh) std::copy(copy->saved.begin(), copy->saved.end(), copy->buffer.memory.begin());
    copy->in_use = !fresh;
  }
  if (!fresh) return;
  block.in_use.clear();
  block.by_region.resize(counted_.size());
  if (variables_ != nullptr) return;
  take_into_use(kDynamic);
  take_into_use(kFirstStatic);
}

Buffer* SharedMemory::buffer_near(const std::byte* address) {
  std::size_t region = kDynamic;
  if (lies_in(address, storage_)) {
    if (variables_->empty()) return nullptr;
    region = kFirstStatic + nearest_variable(*variables_, address - storage_.data());
    if ((*variables_)[region - kFirstStatic].offset % DRIFTLOCK_VARIABLE_ALIGNMENT != 0 ||
        (*variables_)[region - kFirstStatic].is_guard) {
      return nullptr;
    }
  }
  SharedCopies::Copy& copy = current_->by_region[region];
  return &(copy.in_use ? copy : take_into_use(region)).buffer;
}

SharedCopies::Copy& SharedMemory::take_into_use(std::size_t region) {
  SharedCopies::Copy& copy = current_->by_region[region];
  Buffer& buffer = copy.buffer;
  if (buffer.name.empty()) {
    const OutsideKernel outside;
    buffer.space = Space::kShared;
    buffer.name = "extern __shared__";
    buffer.memory = region == kDynamic ? dynamic_ : storage_;
    if (region != kDynamic && variables_ != nullptr) {
      const Variable& variable = (*variables_)[region - kFirstStatic];
      buffer.name = variable.name();
      buffer.memory = storage_.subspan(variable.offset, variable.bytes);
      if (!counted_[region]) bytes_used_ += variable.bytes;
      counted_[region] = true;
    }
  }
  std::fill(buffer.memory.begin(), buffer.memory.end(), static_cast<std::byte>(poison_));
  if (variables_ != nullptr) buffer.shadow.reset(buffer.memory.size());
  copy.in_use = true;
  return *current_->in_use.emplace_back(&copy);
}

}  // namespace driftlock::emulator
