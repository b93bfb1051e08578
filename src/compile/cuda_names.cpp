#include "compile/cuda_names.hpp"

#include <set>

#include "compile/identifiers.hpp"

namespace reside::detail {
namespace {

struct Replacement {
  std::string_view names;  ///< With spaces between. One that ends in * is the start of a name.
  std::string_view ours;
};

constexpr Replacement kReplacements[] = {
    {"threadIdx", "node.thread(), or a loop over grid.range(n)"},
    {"blockIdx", "node.index()"},
    {"blockDim", "node.threads()"},
    {"gridDim", "grid.nodes()"},
    {"warpSize", "32, on every device"},
    {"__global__", "RESIDE_TASK(name)(reside::Grid& grid, ...)"},
    {"__launch_bounds__", "warps, in program.toml"},
    {"__host__ __forceinline__ __noinline__", "a plain function"},
    {"__constant__ __managed__", "a global variable, or RESIDE_CONSTANT"},
    {"__shared__", "node.shared<T>(count), with shared_bytes in program.toml"},
    {"__syncthreads", "node.sync()"},
    {"__syncthreads_count __syncthreads_and __syncthreads_or", "node.sum(x ? 1 : 0)"},
    {"__syncwarp", "node.warp().sync()"},
    {"__threadfence*", "the store and load of a reside::AtomicRef, which release and acquire"},
    {"__shfl*", "node.warp().broadcast(x, lane), or the warp's sum(x) or inclusive_sum(x)"},
    {"__reduce_add_sync __reduce_min_sync __reduce_max_sync",
     "the warp's sum(x), min(x) or max(x)"},
    {"__ballot*", "node.warp().ballot(x)"},
    {"__any __any_sync", "node.warp().any(x)"},
    {"__all __all_sync", "node.warp().all(x)"},
    {"__activemask", "node.warp().ballot(x), called by the whole warp"},
    {"atomicAdd*", "reside::AtomicRef(x[i]).fetch_add(v), or reside::scatter_add for floats"},
    {"atomicSub*", "reside::AtomicRef(x[i]).fetch_sub(v)"},
    {"atomicMin*", "reside::AtomicRef(x[i]).fetch_min(v)"},
    {"atomicMax*", "reside::AtomicRef(x[i]).fetch_max(v)"},
    {"atomicAnd*", "reside::AtomicRef(x[i]).fetch_and(v)"},
    {"atomicOr*", "reside::AtomicRef(x[i]).fetch_or(v)"},
    {"atomicExch*", "reside::AtomicRef(x[i]).exchange(v)"},
    {"atomicCAS*", "reside::AtomicRef(x[i]).compare_exchange(expected, v)"},
    {"atomicXor* atomicInc* atomicDec*", "a loop of reside::AtomicRef(x[i]).compare_exchange"},
    {"__popc __popcll", "reside::popcount(x)"},
    {"__clz __clzll", "reside::leading_zeros(x)"},
    {"__ffs __ffsll", "reside::trailing_zeros(x) + 1, where x is not 0"},
    {"__mulhi __umulhi __mul64hi __umul64hi", "reside::multiply_high(a, b)"},
    {"__float_as_* __double_as_* __int_as_* __uint_as_* __longlong_as_*", "reside::bit_cast<T>(x)"},
    {"__ldg", "x[i] of a reside::Span<const T>"},
    {"__trap", "assert(false)"},
    {"__half cuda_fp16", "reside::Half"},
    {"__nv_bfloat16 cuda_bf16", "reside::Bf16"},
    {"float2 float3 float4 double2 int2 int4 uint2 uint4", "reside::Array<T, N>"},
    {"curand*", "reside::Random(seed, stream)"},
    {"cooperative_groups", "the task's reside::Grid, as in grid.sync()"},
    {"cub", "the collectives of a Warp, Node or Grid, reside::inclusive_sum or reside::compact"},
    {"cuda_runtime", "<reside/program.hpp>"},
};

const Replacement* find_replacement(std::string_view word) {
  for (const Replacement& replacement : kReplacements) {
    for (const std::string_view name : split(replacement.names, ' ')) {
      if (name.ends_with('*') ? word.starts_with(name.substr(0, name.size() - 1)) : word == name)
        return &replacement;
    }
  }
  return nullptr;
}

}  // namespace

std::string cuda_names_note(std::string_view log) {
  std::set<std::string> seen;
  std::string lines;
  for (const std::string_view line : split(log, '\n')) {
    // A complaint counts, and the indented source under it. A file's name or a guess doesn't.
    const std::size_t start =
        line.starts_with(' ') ? 0 : std::min(line.find(" error: "), line.size());
    const std::string_view complaint = line.substr(start, line.find("did you mean", start) - start);
    for_each_identifier(complaint, [&](const std::string& word) {
      const Replacement* replacement = find_replacement(word);
      if (replacement != nullptr && seen.insert(word).second)
        lines += fmt::format("\n  {}: use {}", word, replacement->ours);
    });
  }
  if (lines.empty()) return "";
  return "\nCUDA's own names don't serve every device. docs/guides/from-cuda.md ports a kernel, "
         "and lists Reside's." +
         lines;
}

}  // namespace reside::detail
