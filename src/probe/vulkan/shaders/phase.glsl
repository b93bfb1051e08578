// One thread's work in a phase, the same in a dispatch of its own and in a resident loop.
// The includer defines COHERENCE, the qualifier of the mail.
#include "common.glsl"
#include "block_sum.glsl"

layout(push_constant) uniform Push { PhasePush job; };
layout(binding = 0) restrict readonly buffer Data { uvec4 data[]; };
layout(binding = 1) restrict buffer State { uvec4 state[]; };
layout(binding = 2) restrict COHERENCE buffer Mail { uint mail[]; };
layout(binding = 3) restrict buffer Sums { uint sums[]; };

// Reading the block's share of a chunk. The first loads can go out before a wait.

const uint kLoads = 8;
uvec4 loaded[kLoads];
uint chunk_at;
uint chunk_end;

void load_quads() {
  [[unroll]] for (uint k = 0; k < kLoads; ++k) {
    loaded[k] = uvec4(0);
    if (chunk_at + k * THREADS < chunk_end) loaded[k] = data[chunk_at + k * THREADS];
  }
}

void start_chunk(uint step) {
  const uint first = step % job.chunks * job.chunk_quads;
  chunk_at = first + BLOCK * job.chunk_share + THREAD;
  chunk_end = first + min((BLOCK + 1) * job.chunk_share, job.chunk_quads);
  load_quads();
}

uint finish_chunk() {
  uint sum = 0;
  [[dont_unroll]] while (chunk_at < chunk_end) {
    [[unroll]] for (uint k = 0; k < kLoads; ++k) sum += sum_of(loaded[k]);
    chunk_at += kLoads * THREADS;
    if (chunk_at < chunk_end) load_quads();
  }
  return sum;
}

// The block's share of the state.

uint state_first() { return min(BLOCK * job.state_share, job.state_quads); }
uint state_count() { return min(job.state_share, job.state_quads - state_first()); }
uint increment(uint step) { return random_word(~job.seed, step); }

uint update_state(uint step) {
  const uint kAtOnce = 4;
  const uint amount = increment(step);
  const uint end = state_first() + state_count();
  uint sum = 0;
  [[dont_unroll]] for (uint at = state_first() + THREAD; at < end; at += kAtOnce * THREADS) {
    uvec4 old[kAtOnce];
    [[unroll]] for (uint k = 0; k < kAtOnce; ++k) {
      if (at + k * THREADS < end) old[k] = state[at + k * THREADS];
    }
    [[unroll]] for (uint k = 0; k < kAtOnce; ++k) {
      if (at + k * THREADS < end) {
        state[at + k * THREADS] = old[k] + amount;
        sum += sum_of(old[k] + amount);
      }
    }
  }
  return sum;
}

// The messages: a token for all blocks, a halo for two, or a share of the phase's total.

uint block_below() { return (BLOCK == 0 ? BLOCKS : BLOCK) - 1; }
uint block_above() { return BLOCK + 1 == BLOCKS ? 0 : BLOCK + 1; }
uint halo_word(uint block) { return block * kMostHaloWords + THREAD; }
bool in_halo() { return job.link == kLinkNeighbours && THREAD < kMostHaloWords; }
bool checks_token() { return job.link == kLinkAll && THREAD < BLOCKS; }

// Never 0, which the mail starts as.
uint token(uint step, uint word) { return random_word(job.seed + step * 0x632be5abu, word) | 1; }

uint total_slot(uint step) { return kMailFlags + BLOCKS * kFlagWords + step; }
uint slot(uint step, uint word) { return total_slot(0) + step % 2 * BLOCKS * kMostHaloWords + word; }

void publish(uint step, uint own) {
  if (job.link == kLinkAll && THREAD == 0) mail[slot(step, BLOCK)] = token(step, BLOCK);
  if (job.link == kLinkSum && THREAD == 0) atomicAdd(mail[total_slot(step)], own);
  if (in_halo()) mail[slot(step, halo_word(BLOCK))] = token(step, halo_word(BLOCK));
}

// Apart from `is_stale`, so that other loads can go out while these are under way.
uvec2 collect(uint step) {
  if (checks_token()) return uvec2(mail[slot(step, THREAD)], 0);
  if (job.link == kLinkSum && THREAD == 0) return uvec2(mail[total_slot(step)], 0);
  if (!in_halo()) return uvec2(0);
  return uvec2(mail[slot(step, halo_word(block_below()))],
               mail[slot(step, halo_word(block_above()))]);
}

bool is_stale(uint step, uvec2 seen) {
  if (checks_token()) return seen.x != token(step, THREAD);
  return in_halo() && seen != uvec2(token(step, halo_word(block_below())),
                                    token(step, halo_word(block_above())));
}
