#include "src/checker/program/unsupported.hpp"

#include "src/base/text.hpp"

#include <fmt/core.h>

#include <array>
#include <cctype>

namespace driftlock::checker {
namespace {

struct Feature {
  std::string_view name;
  /// How its headers' paths and its identifiers begin, separated by spaces.
  std::string_view headers, identifiers;
};

constexpr std::array<Feature, 13> kFeatures{{
    {"Thrust", "thrust/", "thrust"},
    {"CUB and rocPRIM", "cub/ hipcub/ rocprim/", "cub hipcub rocprim"},
    {"half precision", "cuda_fp cuda_bf hip/hip_fp16 hip/hip_bf",
     "half __half __float2half __nv_bfloat"},
    {"tensor cores", "mma.h rocwmma/", "wmma nvcuda"},
    {"vendor libraries",
     "cublas cufft curand cusparse cusolver cudnn cuComplex nccl nvrtc nvToolsExt nvtx hipblas "
     "hipfft "
     "hiprand hipsparse rocblas rocfft rocrand",
     ""},
    {"asynchronous copies within kernels",
     "cuda_pipeline cuda/pipeline cuda/barrier cooperative_groups/", "memcpy_async __pipeline"},
    {"libcu++, but for <cuda/atomic>", "cuda/", ""},
    {"textures and surfaces", "texture_ surface_ cuda_texture cuda_surface",
     "texture surface tex1D tex2D tex3D surf1D surf2D surf3D cudaTexture cudaSurface cudaArray "
     "cudaMallocArray "
     "cudaResource cudaChannel cudaCreateChannel cudaCreateTexture cudaBindTexture hipTexture "
     "hipArray"},
    {"graphs", "",
     "cudaGraph cudaStreamBeginCapture cudaStreamCapture hipGraph hipStreamBeginCapture"},
    {"cooperative launches", "", "cudaLaunchCooperative hipLaunchCooperative"},
    {"the driver API", "",
     "CUdevice CUcontext CUmodule CUfunction CUresult CUstream CUDA_SUCCESS cuInit cuMem cuCtx "
     "cuDevice cuModule cuLaunch hipModule"},
    {"this part of the runtime API", "cuda_ hip/ sm_ device_ crt/", "cuda hip"},
    {"this intrinsic", "",
     "__ atomic erfinv erfinvf erfcinv erfcinvf erfcx erfcxf normcdfinv cyl_bessel_"},
}};

bool begins_with_any(std::string_view text, std::string_view beginnings) {
  for (const std::string_view beginning : split(beginnings, ' ')) {
    if (beginning.empty() || !text.starts_with(beginning)) continue;
    // `hipMalloc` and `half2` are meant, but not `hippo` or `halfway`.
    const bool is_stem =
        beginning.size() > 8 || beginning.find_first_of("_/") != std::string_view::npos;
    if (is_stem || text.size() == beginning.size() ||
        std::islower(static_cast<unsigned char>(text[beginning.size()])) == 0)
      return true;
  }
  return false;
}

std::optional<std::string> feature_of(std::string_view name,
                                      std::string_view Feature::*beginnings) {
  for (const Feature& feature : kFeatures) {
    if (begins_with_any(name, feature.*beginnings)) return std::string(feature.name);
  }
  return std::nullopt;
}

std::string_view between(std::string_view text, std::string_view before, std::string_view after) {
  const std::size_t start = text.find(before);
  if (start == std::string_view::npos) return {};
  text.remove_prefix(start + before.size());
  return text.substr(0, text.find(after));
}

bool says_undeclared(std::string_view error) {
  for (const std::string_view phrase :
       {"not declared", "not been declared", "undeclared", "does not name", "unknown type",
        "no template named", "not a member of 'c", "must be available"}) {
    if (error.find(phrase) != std::string_view::npos) return true;
  }
  return false;
}

}  // namespace

std::optional<std::string> unsupported_in_headers(std::string_view preprocessed) {
  for (const std::string_view line : split(preprocessed, '\n')) {
    if (!line.starts_with("# 1 \"") ||
        line.find("/lib/driftlock/include/") != std::string_view::npos)
      continue;
    const std::string_view path = between(line, "\"", "\"");
    const std::string_view header =
        between(path, path.find("/cccl/") != std::string_view::npos ? "/cccl/" : "/include/", "\"");
    const bool is_vendors = path.starts_with("/usr/") || path.starts_with("/opt/rocm");
    if (const auto feature = feature_of(header, &Feature::headers); feature && is_vendors) {
      return fmt::format("{} (<{}>)", *feature, header);
    }
  }
  return std::nullopt;
}

std::optional<std::string> unsupported_in_errors(std::string_view errors) {
  for (const std::string_view line : split(errors, '\n')) {
    const std::string_view error = between(line, "error: ", "\n");
    const std::string_view place = line.substr(0, line.find(": "));
    const bool is_header = error.ends_with(": No such file or directory") ||
                           error.find("' file not found") != std::string_view::npos;
    if (!is_header && !says_undeclared(error)) continue;
    const std::string_view name = error.starts_with('\'') || !is_header
                                      ? between(error, "'", "'")
                                      : error.substr(0, error.find(':'));
    if (const auto feature =
            feature_of(name, is_header ? &Feature::headers : &Feature::identifiers)) {
      return fmt::format("{} ({}, at {})", *feature, name, place);
    }
  }
  return std::nullopt;
}

}  // namespace driftlock::checker
