// The driver for CUDA and for HIP, whose runtimes differ in little but their prefix.

#include <driftlock/gpu/runtime/driver.hpp>

#include <driftlock/core/text.hpp>
#include <driftlock/gpu/runtime/vendor.hpp>

#include <vector>

namespace driftlock::gpu {
namespace {

#if defined(__HIPCC__)
constexpr const char* kRuntime = "HIP";
using DeviceProperties = hipDeviceProp_t;
hipError_t allocate_host(void** block, std::size_t bytes) { return hipHostMalloc(block, bytes); }
hipError_t release_host(void* block) { return hipHostFree(block); }
std::string architecture_of(const DeviceProperties& device) { return device.gcnArchName; }
const char* symbol_of(const void* kernel, NativeStream stream) {
  return hipKernelNameRefByPtr(kernel, stream);
}
#else
constexpr const char* kRuntime = "CUDA";
using DeviceProperties = cudaDeviceProp;
cudaError_t allocate_host(void** block, std::size_t bytes) { return cudaMallocHost(block, bytes); }
cudaError_t release_host(void* block) { return cudaFreeHost(block); }
std::string architecture_of(const DeviceProperties& device) {
  return "sm_" + std::to_string(device.major * 10 + device.minor);
}
const char* symbol_of([[maybe_unused]] const void* kernel, NativeStream /*stream*/) {
  const char* symbol = nullptr;
#if CUDART_VERSION >= 12030
  check(cudaFuncGetName(&symbol, kernel), "naming a kernel");
#endif
  return symbol;
}
#endif

void require_device(int device) {
  int count = 0;  // CUDA leaves it unwritten when there is no driver.
  const auto status = DRIFTLOCK_VENDOR(GetDeviceCount)(&count);
  if (status != DRIFTLOCK_VENDOR(Success)) {
    throw BackendUnavailable(std::string("no ") + kRuntime + " GPU or driver was found (" +
                             DRIFTLOCK_VENDOR(GetErrorString)(status) + ")");
  }
  if (device >= count) {
    throw BackendUnavailable(std::string("there is no ") + kRuntime + " GPU number " +
                             std::to_string(device) + "; " + std::to_string(count) + " were found");
  }
}

/// Never launched: a card for which the module has no code cannot even look it up.
__global__ void probe_target() {}

/// By default the pool hands its memory back at every synchronisation.
void keep_freed_memory(int device) {
  DRIFTLOCK_VENDOR(MemPool_t) pool{};
  check(DRIFTLOCK_VENDOR(DeviceGetDefaultMemPool)(&pool, device), "finding the memory pool");
  std::uint64_t all = UINT64_MAX;
  check(DRIFTLOCK_VENDOR(MemPoolSetAttribute)(pool, DRIFTLOCK_VENDOR(MemPoolAttrReleaseThreshold),
                                              &all),
        "setting up the memory pool");
}

}  // namespace

struct Driver::State {
  int device = 0;
  NativeStream stream{};
  std::array<DRIFTLOCK_VENDOR(Event_t), kMarks> marks{};
  DRIFTLOCK_VENDOR(Event_t) clock_start{}, clock_stop{};
  std::vector<void*> pinned;
};

Driver::Driver(const ProcessingSettings& processing) : state_(std::make_unique<State>()) {
  require_device(processing.device);
  state_->device = processing.device;
  try {
    activate();
    DRIFTLOCK_VENDOR(FuncAttributes) attributes{};
    check(DRIFTLOCK_VENDOR(FuncGetAttributes)(&attributes,
                                              reinterpret_cast<const void*>(probe_target)),
          "finding code for " + device_name() + " among DRIFTLOCK_" + kRuntime + "_TARGETS");
    keep_freed_memory(state_->device);
    check(DRIFTLOCK_VENDOR(StreamCreateWithFlags)(&state_->stream,
                                                  DRIFTLOCK_VENDOR(StreamNonBlocking)),
          "creating a stream");
    for (auto& mark : state_->marks) {
      check(DRIFTLOCK_VENDOR(EventCreateWithFlags)(&mark, DRIFTLOCK_VENDOR(EventDisableTiming)),
            "creating an event");
    }
    for (auto* event : {&state_->clock_start, &state_->clock_stop})
      check(DRIFTLOCK_VENDOR(EventCreate)(event), "creating an event");
  } catch (const DeviceFault& fault) {
    throw BackendUnavailable(fault.what());  // A busy or unsupported card is no finding.
  }
}

// A failure here has nobody left to hear of it.
Driver::~Driver() {
  (void)DRIFTLOCK_VENDOR(StreamSynchronize)(state_->stream);
  for (void* block : state_->pinned) (void)release_host(block);
  for (auto mark : state_->marks) (void)DRIFTLOCK_VENDOR(EventDestroy)(mark);
  for (auto event : {state_->clock_start, state_->clock_stop})
    (void)DRIFTLOCK_VENDOR(EventDestroy)(event);
  (void)DRIFTLOCK_VENDOR(StreamDestroy)(state_->stream);
}

std::string Driver::device_name() const {
  DeviceProperties device{};
  check(DRIFTLOCK_VENDOR(GetDeviceProperties)(&device, state_->device), "querying the device");
  return std::string(device.name) + ", " + architecture_of(device);
}

void* Driver::native_stream() const { return state_->stream; }

void Driver::activate() const {
  check(DRIFTLOCK_VENDOR(SetDevice)(state_->device), "selecting the device");
}

void* Driver::allocate(std::size_t bytes, const char* name) {
  void* block = nullptr;
  const auto status = DRIFTLOCK_VENDOR(MallocAsync)(&block, bytes, state_->stream);
  if (status != DRIFTLOCK_VENDOR(Success)) {
    (void)DRIFTLOCK_VENDOR(GetLastError)();  // Or the next launch would take the blame.
    const std::string what = std::to_string(bytes) + " bytes for " + name;
    if (status == DRIFTLOCK_VENDOR(ErrorMemoryAllocation))
      throw OutOfDeviceMemory("the device has no room for " + what);
    check(status, "allocating " + what);
  }
  return block;
}

void Driver::release(void* block) noexcept {
  (void)DRIFTLOCK_VENDOR(FreeAsync)(block, state_->stream);
}

std::size_t Driver::transfer_bytes() { return std::size_t{1} << 20; }

void* Driver::allocate_pinned(std::size_t bytes) {
  void* block = nullptr;
  check(allocate_host(&block, bytes), "allocating page-locked memory");
  return state_->pinned.emplace_back(block);
}

void Driver::fill(void* device, int byte, std::size_t bytes) {
  check(DRIFTLOCK_VENDOR(MemsetAsync)(device, byte, bytes, state_->stream), "filling memory");
}

void Driver::copy_to_device(void* device, const void* pinned, std::size_t bytes) {
  check(DRIFTLOCK_VENDOR(MemcpyAsync)(device, pinned, bytes, DRIFTLOCK_VENDOR(MemcpyHostToDevice),
                                      state_->stream),
        "copying to the device");
}

void Driver::copy_to_host(void* pinned, const void* device, std::size_t bytes) {
  check(DRIFTLOCK_VENDOR(MemcpyAsync)(pinned, device, bytes, DRIFTLOCK_VENDOR(MemcpyDeviceToHost),
                                      state_->stream),
        "copying to the host");
}

void Driver::set_mark(int mark) {
  check(DRIFTLOCK_VENDOR(EventRecord)(state_->marks.at(mark), state_->stream),
        "recording an event");
}

void Driver::wait_for_mark(int mark) {
  check(DRIFTLOCK_VENDOR(EventSynchronize)(state_->marks.at(mark)), "waiting for the device");
}

void Driver::synchronize() {
  check(DRIFTLOCK_VENDOR(StreamSynchronize)(state_->stream), "waiting for the device");
}

void Driver::check_launch() { check(DRIFTLOCK_VENDOR(GetLastError)(), "launching a kernel"); }

void Driver::start_clock() {
  check(DRIFTLOCK_VENDOR(EventRecord)(state_->clock_start, state_->stream), "recording an event");
}

double Driver::stop_clock() {
  check(DRIFTLOCK_VENDOR(EventRecord)(state_->clock_stop, state_->stream), "recording an event");
  synchronize();
  float milliseconds = 0;
  check(DRIFTLOCK_VENDOR(EventElapsedTime)(&milliseconds, state_->clock_start, state_->clock_stop),
        "timing a kernel");
  return milliseconds / 1000.0;
}

std::string Driver::name_of(const void* kernel) const {
  const char* const symbol = symbol_of(kernel, state_->stream);
  return symbol != nullptr ? plain_name(symbol) : "unnamed";
}

std::vector<Hazard> Driver::hazards() const { return {}; }

std::vector<KernelCounts> Driver::kernel_counts() const { return {}; }

}  // namespace driftlock::gpu
