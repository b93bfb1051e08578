// The kernels of the decoder's peer. Like ours, they have bf16 weights and caches, and float32
// activations. Each loads what it can before it waits for the kernel before it.
#pragma once

#include <cuda_bf16.h>

#include "graph_support.cuh"

namespace bench::decode {

constexpr unsigned kWarps = 16;
constexpr unsigned kThreads = 32 * kWarps;
constexpr unsigned kSpan = 192;

/// A logit above its token's complement, so that the greatest is the first of the likeliest.
using Choice = unsigned long long;

enum class Step { first_qkv, qkv, residual, gated, head };

struct Product {
  const uint4* weights;
  unsigned rows;
  const float* gain;
  const float* in;
  float* out;
  float epsilon;
  unsigned prefetch_bytes = 0;  ///< For each warp, into L2.
  const uint2* table = nullptr;
  Choice* choice = nullptr;
  float* embedded = nullptr;
};

__device__ inline float low(unsigned pair) { return __uint_as_float(pair << 16); }
__device__ inline float high(unsigned pair) { return __uint_as_float(pair & 0xffff0000); }

__device__ inline float dot(uint4 w, float4 a, float4 b) {
  return fmaf(low(w.x), a.x, fmaf(high(w.x), a.y, fmaf(low(w.y), a.z, high(w.y) * a.w))) +
         fmaf(low(w.z), b.x, fmaf(high(w.z), b.y, fmaf(low(w.w), b.z, high(w.w) * b.w)));
}

/// Leaves the even quads in x[0] and the odd ones in x[1], and returns the norm's factor.
template <unsigned Inputs, Step Kind, unsigned Padded>
__device__ float receive_input(const Product& p, float4 (&x)[2][Padded]) {
  constexpr bool kNormed = Kind != Step::residual;
  __shared__ float squares[kWarps];
  float4 gain{1, 1, 1, 1};
  if (kNormed && threadIdx.x < Inputs / 4)
    gain = reinterpret_cast<const float4*>(p.gain)[threadIdx.x];
  await_previous();
  float sum = 0;
#pragma unroll
  for (unsigned first = 0; first < 2 * Padded; first += kThreads) {
    const unsigned i = first + threadIdx.x;
    float4 v{};
    if (Kind == Step::first_qkv && i < Inputs / 4) {
      const uint2 row = p.table[std::size_t{~static_cast<unsigned>(*p.choice)} * (Inputs / 4) + i];
      v = {low(row.x), high(row.x), low(row.y), high(row.y)};
      if (blockIdx.x == 0) reinterpret_cast<float4*>(p.embedded)[i] = v;
    } else if (i < Inputs / 4) {
      v = __ldcg(reinterpret_cast<const float4*>(p.in) + i);
    }
    sum += v.x * v.x + v.y * v.y + v.z * v.z + v.w * v.w;
    if (i < 2 * Padded) x[i % 2][i / 2] = {v.x * gain.x, v.y * gain.y, v.z * gain.z, v.w * gain.w};
  }
  if (kNormed) squares[threadIdx.x / 32] = lanes_sum(sum);
  __syncthreads();
  if (!kNormed) return 1;
  return rsqrtf(lanes_sum(squares[threadIdx.x % kWarps], kWarps) / Inputs + p.epsilon);
}

/// A warp has neighbouring rows, and always a batch of their lines on its way to its registers.
template <unsigned Inputs, Step Kind>
__global__ void __launch_bounds__(kThreads, 2) multiply(Product p) {
  constexpr unsigned kChunks = Inputs / 8;
  constexpr unsigned kLines = (kChunks + 31) / 32;
  constexpr unsigned kBatch = kLines <= 8 ? kLines : kLines % 8 == 0 ? 8 : 6;
  constexpr unsigned kGroup = Kind == Step::gated ? 2 : 1;
  static_assert(kLines % kBatch == 0 && (Kind == Step::residual || Inputs <= 4 * kThreads));
  __shared__ float4 x[2][32 * kLines];
  let_next_start();

  const unsigned lane = threadIdx.x % 32;
  const unsigned each = (p.rows / kGroup - 1) / (gridDim.x * kWarps) * kGroup + kGroup;
  const unsigned first = min((threadIdx.x / 32 * gridDim.x + blockIdx.x) * each, p.rows);
  const unsigned end = min(first + each, p.rows);
  const auto load = [&](unsigned row, unsigned line) {
    const unsigned chunk = 32 * line + lane;
    const bool has = row < end && (kChunks % 32 == 0 || chunk < kChunks);
    return has ? __ldcs(p.weights + (std::size_t{row} * kChunks + chunk)) : uint4{};
  };
  uint4 held[kBatch];
#pragma unroll
  for (unsigned i = 0; i < kBatch; ++i) held[i] = load(first, i);
#if __CUDA_ARCH__ >= 900
  if (const unsigned bytes = min((end - first) * kChunks * 16, p.prefetch_bytes);
      bytes != 0 && lane == 0)
    asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(p.weights +
                                                                    std::size_t{first} * kChunks),
                 "r"(bytes));
#endif
  const float factor = receive_input<Inputs, Kind>(p, x);

  float gate = 0;
  Choice best = 0;
  for (unsigned row = first; row < end; ++row) {
    const float before = Kind == Step::residual ? __ldcg(p.out + row) : 0;
    float sum = 0;
#pragma unroll 1
    for (unsigned line = 0; line < kLines; line += kBatch) {
      const bool is_last = line + kBatch == kLines;
#pragma unroll
      for (unsigned i = 0; i < kBatch; ++i) {
        sum += dot(held[i], x[0][32 * (line + i) + lane], x[1][32 * (line + i) + lane]);
        held[i] = load(is_last ? row + 1 : row, (is_last ? 0 : line + kBatch) + i);
      }
    }
    const float y = fmaf(lanes_sum(sum), factor, before);
    if (Kind == Step::head) {
      const unsigned bits = __float_as_uint(y);
      best = max(best, Choice{y < 0 ? ~bits : bits | 0x80000000} << 32 | ~row);
    } else if (Kind == Step::gated && row % 2 == 0) {
      gate = __fdividef(y, 1 + __expf(-y));
    } else if (lane == 0) {
      p.out[row / kGroup] = Kind == Step::gated ? gate * y : y;
    }
  }
  if (Kind == Step::head && lane == 0) atomicMax(p.choice, best);
}

struct Attention {
  const float* qkv;
  const float* gains;    ///< The query's and then the key's, if heads have a norm.
  const float2* turns;   ///< This position's cosines and sines.
  std::uint16_t* cache;  ///< By shared head, then position, then key or value.
  float* out;
  float* parts;  ///< By span and head: the sums, their total and the greatest score.
  unsigned shared_heads;
  unsigned context;
  unsigned position;
  float epsilon;
};

/// Warps 0, 1 and 2 take the query, the key and the value.
template <unsigned Width>
__device__ void receive_head(const Attention& a, unsigned shared_head, float* query,
                             __nv_bfloat16* fresh) {
  constexpr unsigned kEach = Width / 64;
  const unsigned warp = threadIdx.x / 32;
  const unsigned lane = threadIdx.x % 32;
  float2 turn[kEach];
  float2 gain[kEach];
  for (unsigned i = 0; i < kEach; ++i) {
    turn[i] = warp < 2 ? a.turns[32 * i + lane] : float2{1, 0};
    const float* own = a.gains + warp * Width + 32 * i + lane;
    gain[i] = warp < 2 && a.gains != nullptr ? float2{own[0], own[Width / 2]} : float2{1, 1};
  }
  await_previous();
  const unsigned head =
      warp == 0 ? blockIdx.x : gridDim.x + (warp - 1) * a.shared_heads + shared_head;
  float2 v[kEach];
  float squares = 0;
  for (unsigned i = 0; i < kEach; ++i) {
    const float* own = a.qkv + head * Width + 32 * i + lane;
    v[i] = {__ldcg(own), __ldcg(own + Width / 2)};
    squares += v[i].x * v[i].x + v[i].y * v[i].y;
  }
  float factor = warp == 0 ? rsqrtf(Width) : 1;
  if (warp < 2 && a.gains != nullptr) factor *= rsqrtf(lanes_sum(squares) / Width + a.epsilon);
  for (unsigned i = 0; i < 2 * kEach; ++i) {
    const float lower = v[i / 2].x * factor * gain[i / 2].x;
    const float upper = v[i / 2].y * factor * gain[i / 2].y;
    const float2 by = turn[i / 2];
    const float turned = i % 2 == 0 ? lower * by.x - upper * by.y : upper * by.x + lower * by.y;
    const unsigned element = i % 2 * Width / 2 + i / 2 * 32 + lane;
    if (warp == 0) query[element] = turned;
    if (warp != 0) fresh[(warp - 1) * Width + element] = __float2bfloat16(turned);
  }
}

/// A block has a head and a span, and a lane eight elements of a position.
template <unsigned Width>
__global__ void __launch_bounds__(kThreads, 2) attend(Attention a) {
  constexpr unsigned kLanes = Width / 8;
  constexpr unsigned kAtOnce = kThreads / kLanes;
  constexpr unsigned kEach = kSpan / kAtOnce;
  __shared__ float4 query[2 * kLanes];
  __shared__ uint4 fresh[2 * kLanes];
  __shared__ float parts[kWarps][Width + 2];
  let_next_start();
  const unsigned sharing = gridDim.x / a.shared_heads;
  const unsigned part = threadIdx.x % kLanes;
  const unsigned first = blockIdx.y * kSpan + threadIdx.x / kLanes;
  uint4* const cache =
      reinterpret_cast<uint4*>(a.cache) + blockIdx.x / sharing * a.context * 2 * kLanes;
  uint4 held[kEach][2];
#pragma unroll
  for (unsigned i = 0; i < 2 * kEach; ++i) {
    const unsigned at = first + i / 2 * kAtOnce;
    held[i / 2][i % 2] =
        at < a.position ? __ldcg(cache + (2 * at + i % 2) * kLanes + part) : uint4{};
  }
  if (threadIdx.x < 96)
    receive_head<Width>(a, blockIdx.x / sharing, &query[0].x,
                        reinterpret_cast<__nv_bfloat16*>(fresh));
  __syncthreads();
  if (blockIdx.x % sharing == 0 && blockIdx.y == 0 && threadIdx.x < 2 * kLanes)
    cache[2 * a.position * kLanes + threadIdx.x] = fresh[threadIdx.x];

  float scores[kEach];
  float most = -1e30F;
#pragma unroll
  for (unsigned i = 0; i < kEach; ++i) {
    const unsigned at = first + i * kAtOnce;
    if (at == a.position) held[i][0] = fresh[part], held[i][1] = fresh[kLanes + part];
    const float score = lanes_sum(dot(held[i][0], query[2 * part], query[2 * part + 1]), kLanes);
    scores[i] = at <= a.position ? score : -INFINITY;
    most = fmaxf(most, scores[i]);
  }
  for (unsigned by = kLanes; by < 32; by *= 2) most = fmaxf(most, __shfl_xor_sync(~0U, most, by));
  float sums[9] = {};
#pragma unroll
  for (unsigned i = 0; i < kEach; ++i) {
    const float weight = __expf(scores[i] - most);
    const unsigned pairs[] = {held[i][1].x, held[i][1].y, held[i][1].z, held[i][1].w};
#pragma unroll
    for (unsigned k = 0; k < 8; ++k)
      sums[k] = fmaf(weight, k % 2 == 0 ? low(pairs[k / 2]) : high(pairs[k / 2]), sums[k]);
    sums[8] += weight;
  }
  float* const own = parts[threadIdx.x / 32];
#pragma unroll
  for (unsigned k = 0; k < 9; ++k) {
    for (unsigned by = kLanes; by < 32; by *= 2) sums[k] += __shfl_xor_sync(~0U, sums[k], by);
    own[k < 8 ? 8 * part + k : Width] = sums[k];
  }
  own[Width + 1] = most;
  __syncthreads();
  if (threadIdx.x >= Width) return;

  most = parts[threadIdx.x % kWarps][Width + 1];
  for (unsigned by = 1; by < kWarps; by *= 2) most = fmaxf(most, __shfl_xor_sync(~0U, most, by));
  const float factor = __expf(parts[threadIdx.x % kWarps][Width + 1] - most);
  const float total = lanes_sum(factor * parts[threadIdx.x % kWarps][Width], kWarps);
  float sum = 0;
#pragma unroll
  for (unsigned warp = 0; warp < kWarps; ++warp)
    sum = fmaf(__shfl_sync(~0U, factor, warp), parts[warp][threadIdx.x], sum);
  if (gridDim.y == 1) {
    a.out[blockIdx.x * Width + threadIdx.x] = __fdividef(sum, total);
    return;
  }
  float* const kept = a.parts + (blockIdx.y * gridDim.x + blockIdx.x) * (Width + 2);
  kept[threadIdx.x] = sum;
  if (threadIdx.x < 2) kept[Width + threadIdx.x] = threadIdx.x == 0 ? total : most;
}

/// A warp has an element of a head, and a lane one of up to 32 spans.
template <unsigned Width>
__global__ void join_spans(Attention a) {
  let_next_start();
  await_previous();
  const unsigned element = blockIdx.y * kWarps + threadIdx.x / 32;
  const unsigned span = threadIdx.x % 32;
  const float* const part = a.parts + (span * gridDim.x + blockIdx.x) * (Width + 2);
  float3 own{0, 0, -INFINITY};
  if (span <= a.position / kSpan)
    own = {__ldcg(part + element), __ldcg(part + Width), __ldcg(part + Width + 1)};
  float most = own.z;
  for (unsigned by = 1; by < 32; by *= 2) most = fmaxf(most, __shfl_xor_sync(~0U, most, by));
  const float factor = __expf(own.z - most);
  a.out[blockIdx.x * Width + element] =
      __fdividef(lanes_sum(factor * own.x), lanes_sum(factor * own.y));
}

}  // namespace bench::decode
