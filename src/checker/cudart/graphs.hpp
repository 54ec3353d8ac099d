#pragma once

// Graphs, and the capture of streams into them. A graph is launched by queuing its nodes in
// streams, with events for its edges, so nodes that no edge orders may race as streams do.

#include <utility>
#include "src/checker/ptx/virtual_device.hpp"

#include <cuda_runtime_api.h>

#include <deque>
#include <list>
#include <set>

namespace driftlock::cudart {

class State;
/// Queues something in a stream. It may be empty.
using Work = std::function<void(State& state, cudaStream_t stream)>;

}  // namespace driftlock::cudart

// NOLINTBEGIN(readability-identifier-naming): what CUDA's handles point at.
struct CUgraphNode_st {
  cudaGraphNodeType type;
  driftlock::cudart::Work work;
  std::size_t number;            ///< Its position in its graph, and in all copies of that.
  std::set<std::size_t> before;  ///< The nodes that it waits for.
};

struct CUgraph_st {
  std::deque<CUgraphNode_st> nodes;
};

struct CUgraphExec_st : CUgraph_st {
  driftlock::emulator::Event end;  ///< Of its latest launch, which the next one waits for.
};
// NOLINTEND(readability-identifier-naming)

namespace driftlock::cudart {

/// Calls that CUDA would refuse are reported to the device, and throw Refusal.
class Graphs {
 public:
  using Device = ptx::VirtualDevice;
  using Nodes = std::set<std::size_t>;

  struct Capture {
    cudaGraph_t graph;
    cudaStream_t origin;
    cudaStreamCaptureMode mode;
    std::thread::id thread;
    unsigned long long id;
    bool is_spoilt = false;
    /// The nodes that the next work in each stream, and whoever waits for each event, comes after.
    std::map<cudaStream_t, Nodes> streams;
    std::map<cudaEvent_t, Nodes> events;
  };

  /// The new graph is a copy of this one, and lasts until it is destroyed.
  CUgraphExec_st* create(const CUgraph_st& original = {});
  CUgraphExec_st& find(Device& device, const CUgraph_st* graph);
  void destroy(Device& device, const CUgraph_st* graph);
  static cudaGraphNode_t add(CUgraph_st& graph, cudaGraphNodeType type, Work work, Nodes before);
  /// Returns the nodes in an order in which they can run, or fewer if their edges form a circle.
  static std::vector<const CUgraphNode_st*> in_order(const CUgraph_st& graph);
  static void launch(State& state, const CUgraph_st& graph, cudaStream_t stream);

  void begin_capture(Device& device, cudaStream_t stream, cudaStreamCaptureMode mode);
  cudaGraph_t end_capture(Device& device, cudaStream_t stream);
  /// Null if the stream is not being captured.
  Capture* capture_of(Device& device, cudaStream_t stream);
  // These return false if the call has nothing to do with a capture, and so must be carried out.
  bool capture(Device& device, cudaStream_t stream, cudaGraphNodeType type, const Work& work);
  bool capture_record(Device& device, cudaStream_t stream, cudaEvent_t event);
  bool capture_wait(Device& device, cudaStream_t stream, cudaEvent_t event);

  /// For a call that waits for a stream, or without one for the whole GPU.
  void forbid_waiting(Device& device, std::optional<cudaStream_t> stream = {});
  /// For a call such as cudaMalloc, which a launch of the graph would not repeat.
  void forbid_unsafe_call(Device& device);
  /// How strict the calling thread wants that to be.
  static cudaStreamCaptureMode& thread_mode();

 private:
  [[noreturn]] static void spoil(Device& device, Capture& capture, cudaError_t error,
                                 const char* message);

  std::map<const CUgraph_st*, std::unique_ptr<CUgraphExec_st>> graphs_;
  std::list<Capture> captures_;
  unsigned long long captures_begun_ = 0;
};

}  // namespace driftlock::cudart
