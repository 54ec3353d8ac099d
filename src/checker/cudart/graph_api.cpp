// Graphs and stream capture.

#include "src/checker/cudart/exports.hpp"
#include "src/checker/cudart/state.hpp"

#include <algorithm>

using namespace driftlock::cudart;

namespace {

CUgraphExec_st& graph_of(State& state, const CUgraph_st* graph) {
  return state.graphs.find(state.device(), graph);
}

Work work_of(State& state, const cudaKernelNodeParams& node) {
  return state.work_of_launch(node.func, {node.gridDim, node.blockDim, node.sharedMemBytes},
                              node.kernelParams, false);
}
Work work_of(State& /*state*/, const cudaMemcpy3DParms& node) { return work_of_copy(node); }
Work work_of(State& /*state*/, const cudaMemsetParams& node) {
  return work_of_fill(node.dst, node.value, node.elementSize,
                      {node.pitch, 0, node.width, node.height});
}
Work work_of(State& /*state*/, const cudaHostNodeParams& node) {
  return [node](State& state, cudaStream_t stream) {
    state.device().next_in(stream).call([node] { node.fn(node.userData); });
  };
}
Work work_of(State& state, const CUgraph_st& child) {
  return [copy = CUgraph_st(graph_of(state, &child))](State& later, cudaStream_t stream) {
    Graphs::launch(later, copy, stream);
  };
}
Work work_of(State& /*state*/, const Work& work) { return work; }

template <class Contents>
cudaError_t add_node(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* before,
                     std::size_t count, cudaGraphNodeType type, const Contents& contents) {
  return State::call([&](State& state) {
    Graphs::Nodes numbers;
    for (cudaGraphNode_t each : std::span(before, count)) numbers.insert(each->number);
    *node = Graphs::add(graph_of(state, graph), type, work_of(state, contents), std::move(numbers));
  });
}

/// Without `instance`, it changes the node itself.
template <class Contents>
cudaError_t change_node(cudaGraphExec_t instance, cudaGraphNode_t node, const Contents& contents) {
  return State::call([&](State& state) {
    (instance != nullptr ? graph_of(state, instance).nodes.at(node->number) : *node).work =
        work_of(state, contents);
  });
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming,misc-use-internal-linkage): CUDA's own names.

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode mode) {
  return State::call(
      [&](State& state) { state.graphs.begin_capture(state.device(), stream, mode); });
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  *graph = nullptr;
  return State::call(
      [&](State& state) { *graph = state.graphs.end_capture(state.device(), stream); });
}

cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode* mode) {
  std::swap(*mode, Graphs::thread_mode());
  return cudaSuccess;
}

DRIFTLOCK_CALL(cudaStreamGetCaptureInfo, cudaStream_t stream, cudaStreamCaptureStatus* status,
               unsigned long long* id, cudaGraph_t* graph, const cudaGraphNode_t** last) {
  return State::call([&](State& state) {
    const Graphs::Capture* const capture = state.graphs.capture_of(state.device(), stream);
    *status = capture == nullptr   ? cudaStreamCaptureStatusNone
              : capture->is_spoilt ? cudaStreamCaptureStatusInvalidated
                                   : cudaStreamCaptureStatusActive;
    if (capture == nullptr) return;
    // The parameters that follow, which differ between versions, tell more of these.
    if (last != nullptr) State::lack("a look at the last nodes of a capture");
    if (id != nullptr) *id = capture->id;
    if (graph != nullptr) *graph = capture->graph;
  });
}
DRIFTLOCK_SAME_AS(cudaStreamGetCaptureInfo_v2, driftlock_call_cudaStreamGetCaptureInfo, 5)
DRIFTLOCK_SAME_AS(cudaStreamGetCaptureInfo_v3, driftlock_call_cudaStreamGetCaptureInfo, 5)

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus* status) {
  return driftlock_call_cudaStreamGetCaptureInfo(stream, status, nullptr, nullptr, nullptr);
}

cudaError_t cudaGraphCreate(cudaGraph_t* graph, unsigned /*flags*/) {
  return State::call([&](State& state) { *graph = state.graphs.create(); });
}
cudaError_t cudaGraphClone(cudaGraph_t* clone, cudaGraph_t graph) {
  return State::call([&](State& state) { *clone = state.graphs.create(graph_of(state, graph)); });
}
cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  return State::call([&](State& state) { state.graphs.destroy(state.device(), graph); });
}
cudaError_t cudaGraphExecDestroy(cudaGraphExec_t instance) { return cudaGraphDestroy(instance); }

cudaError_t cudaGraphAddKernelNode(cudaGraphNode_t* node, cudaGraph_t graph,
                                   const cudaGraphNode_t* before, size_t count,
                                   const cudaKernelNodeParams* contents) {
  return add_node(node, graph, before, count, cudaGraphNodeTypeKernel, *contents);
}
cudaError_t cudaGraphAddMemcpyNode(cudaGraphNode_t* node, cudaGraph_t graph,
                                   const cudaGraphNode_t* before, size_t count,
                                   const cudaMemcpy3DParms* contents) {
  return add_node(node, graph, before, count, cudaGraphNodeTypeMemcpy, *contents);
}
cudaError_t cudaGraphAddMemcpyNode1D(cudaGraphNode_t* node, cudaGraph_t graph,
                                     const cudaGraphNode_t* before, size_t count, void* to,
                                     const void* from, size_t bytes, cudaMemcpyKind kind) {
  const cudaMemcpy3DParms copy{
      .srcPtr = {const_cast<void*>(from)}, .dstPtr = {to}, .extent = {bytes, 1, 1}, .kind = kind};
  return cudaGraphAddMemcpyNode(node, graph, before, count, &copy);
}
cudaError_t cudaGraphAddMemsetNode(cudaGraphNode_t* node, cudaGraph_t graph,
                                   const cudaGraphNode_t* before, size_t count,
                                   const cudaMemsetParams* contents) {
  return add_node(node, graph, before, count, cudaGraphNodeTypeMemset, *contents);
}
cudaError_t cudaGraphAddHostNode(cudaGraphNode_t* node, cudaGraph_t graph,
                                 const cudaGraphNode_t* before, size_t count,
                                 const cudaHostNodeParams* contents) {
  return add_node(node, graph, before, count, cudaGraphNodeTypeHost, *contents);
}
cudaError_t cudaGraphAddChildGraphNode(cudaGraphNode_t* node, cudaGraph_t graph,
                                       const cudaGraphNode_t* before, size_t count,
                                       cudaGraph_t child) {
  return add_node(node, graph, before, count, cudaGraphNodeTypeGraph, *child);
}
cudaError_t cudaGraphAddEmptyNode(cudaGraphNode_t* node, cudaGraph_t graph,
                                  const cudaGraphNode_t* before, size_t count) {
  return add_node(node, graph, before, count, cudaGraphNodeTypeEmpty, Work());
}

DRIFTLOCK_CALL(cudaGraphAddDependencies_v2, cudaGraph_t graph, const cudaGraphNode_t* from,
               const cudaGraphNode_t* to, const void* details, size_t count) {
  return State::call([&](State& state) {
    if (details != nullptr) State::lack("edges of a graph that carry data");
    for (std::size_t i = 0; i < count; ++i)
      graph_of(state, graph).nodes.at(to[i]->number).before.insert(from[i]->number);
  });
}

cudaError_t cudaGraphGetNodes(cudaGraph_t graph, cudaGraphNode_t* nodes, size_t* count) {
  return State::call([&](State& state) {
    std::deque<CUgraphNode_st>& all = graph_of(state, graph).nodes;
    for (std::size_t i = 0; nodes != nullptr && i < *count; ++i)
      nodes[i] = i < all.size() ? &all[i] : nullptr;
    *count = nodes != nullptr ? std::min(*count, all.size()) : all.size();
  });
}
cudaError_t cudaGraphNodeGetType(cudaGraphNode_t node, cudaGraphNodeType* type) {
  *type = node->type;
  return cudaSuccess;
}

cudaError_t cudaGraphKernelNodeSetParams(cudaGraphNode_t node,
                                         const cudaKernelNodeParams* contents) {
  return change_node(nullptr, node, *contents);
}
cudaError_t cudaGraphExecKernelNodeSetParams(cudaGraphExec_t instance, cudaGraphNode_t node,
                                             const cudaKernelNodeParams* contents) {
  return change_node(instance, node, *contents);
}
cudaError_t cudaGraphExecMemcpyNodeSetParams(cudaGraphExec_t instance, cudaGraphNode_t node,
                                             const cudaMemcpy3DParms* contents) {
  return change_node(instance, node, *contents);
}
cudaError_t cudaGraphExecMemsetNodeSetParams(cudaGraphExec_t instance, cudaGraphNode_t node,
                                             const cudaMemsetParams* contents) {
  return change_node(instance, node, *contents);
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t* instance, cudaGraph_t graph,
                                 unsigned long long /*flags*/) {
  return State::call([&](State& state) {
    if (Graphs::in_order(graph_of(state, graph)).size() < graph->nodes.size())
      state.device().misuse(Status::kInvalidValue, "the graph's edges form a circle");
    *instance = state.graphs.create(*graph);
  });
}
DRIFTLOCK_SAME_AS(cudaGraphInstantiateWithFlags, cudaGraphInstantiate, 3)

cudaError_t cudaGraphExecUpdate(cudaGraphExec_t instance, cudaGraph_t graph,
                                cudaGraphExecUpdateResultInfo* outcome) {
  return State::call([&](State& state) {
    const bool is_alike =
        std::ranges::equal(graph_of(state, instance).nodes, graph_of(state, graph).nodes,
                           [](const CUgraphNode_st& a, const CUgraphNode_st& b) {
                             return a.type == b.type && a.before == b.before;
                           });
    *outcome = {is_alike ? cudaGraphExecUpdateSuccess : cudaGraphExecUpdateErrorTopologyChanged};
    if (!is_alike) State::fail(cudaErrorGraphExecUpdateFailure);
    instance->nodes = graph->nodes;
  });
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t instance, cudaStream_t stream) {
  return State::call([&](State& state) {
    const CUgraph_st& graph = graph_of(state, instance);
    if (state.graphs.capture_of(state.device(), stream) != nullptr)
      return state.submit(stream, cudaGraphNodeTypeGraph, work_of(state, graph));
    state.device().next_in(stream).wait(instance->end);
    Graphs::launch(state, graph, stream);
    instance->end = state.device().next_in(stream).record();
  });
}

DRIFTLOCK_CALL(cudaGraphUpload) { return take_hint(); }
DRIFTLOCK_CALL(cudaGraphUpload_ptsz) { return take_hint(); }
DRIFTLOCK_PER_THREAD(cudaStreamBeginCapture_ptsz, cudaStreamBeginCapture, 2)
DRIFTLOCK_PER_THREAD(cudaStreamEndCapture_ptsz, cudaStreamEndCapture, 2)
DRIFTLOCK_PER_THREAD(cudaStreamIsCapturing_ptsz, cudaStreamIsCapturing, 2)
DRIFTLOCK_PER_THREAD(cudaGraphLaunch_ptsz, cudaGraphLaunch, 2)
DRIFTLOCK_PER_THREAD(cudaStreamGetCaptureInfo_ptsz, driftlock_call_cudaStreamGetCaptureInfo, 5)
DRIFTLOCK_PER_THREAD(cudaStreamGetCaptureInfo_v2_ptsz, driftlock_call_cudaStreamGetCaptureInfo, 5)

// NOLINTEND(readability-identifier-naming,misc-use-internal-linkage)
