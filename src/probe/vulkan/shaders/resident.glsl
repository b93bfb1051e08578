// All phases in one dispatch, and the census of the blocks that run at once. They are one pipeline,
// since that count depends on its registers and shared memory. The includer defines FENCES.
#extension GL_KHR_memory_scope_semantics : require
#include "phase.glsl"

layout(constant_id = 1) const uint kKeptQuads = kPortableKeptQuads;

// Older Metal has no fence apart from a block's barrier, which all threads must reach.
layout(constant_id = 2) const bool kAllThreadsFence = true;

shared uvec4 kept[kKeptQuads];
shared bool gave_up;

uint peek(uint word) {
  return atomicLoad(mail[word], gl_ScopeDevice, gl_StorageSemanticsNone, gl_SemanticsRelaxed);
}

// A block that joins stays until the census closes, so all that it counts ran at the same time.
void take_census() {
  const uint kClosed = 1u << 31;
  if (THREAD == 0) {
    uint count = atomicAdd(mail[kMailCounter], 1) + 1;
    uint polls = 0;
    for (; count < job.expected && polls < job.patience; ++polls) count = peek(kMailCounter);
    count = atomicOr(mail[kMailCounter], kClosed);
    if (count < kClosed) {
      mail[kMailPresent] = count;
      mail[kMailPolls] = polls;
    }
  }
  barrier();  // Threads that left early could make room for another block.
}

void sync_block() {
  controlBarrier(gl_ScopeWorkgroup, gl_ScopeWorkgroup,
                 gl_StorageSemanticsBuffer | gl_StorageSemanticsShared, gl_SemanticsAcquireRelease);
}

uint flag_of(uint block) { return kMailFlags + block * kFlagWords; }

void arrive() {
  if (job.link == kLinkNeighbours) sync_block();  // Otherwise only thread 0 has published.
  if (FENCES && (kAllThreadsFence || THREAD == 0))
    memoryBarrier(gl_ScopeDevice, gl_StorageSemanticsBuffer, gl_SemanticsRelease);
  if (THREAD == 0) atomicAdd(mail[job.link == kLinkNeighbours ? flag_of(BLOCK) : kMailCounter], 1);
}

bool others_arrived(uint step) {
  if (job.link != kLinkNeighbours) return peek(kMailCounter) >= (step + 1) * BLOCKS;
  return min(peek(flag_of(block_below())), peek(flag_of(block_above()))) > step;
}

// False, for all threads, if the block's patience ran out.
bool wait_for_others(uint step) {
  if (THREAD == 0) {
    uint left = job.patience;
    while (left != 0 && !others_arrived(step)) --left;
    gave_up = left == 0;
    if (left == 0) atomicAdd(mail[kMailGaveUp], 1);
  }
  if (FENCES && (kAllThreadsFence || THREAD == 0))
    memoryBarrier(gl_ScopeDevice, gl_StorageSemanticsBuffer, gl_SemanticsAcquire);
  sync_block();
  return !gave_up;
}

// A thread touches the same quads in every phase, so they need no barrier.
uint update_kept(uint step, uint count) {
  const uint amount = increment(step);
  uint sum = 0;
  for (uint i = THREAD; i < count; i += THREADS) {
    const uvec4 quad = kept[i] + amount;
    kept[i] = quad;
    sum += sum_of(quad);
  }
  return sum;
}

void run_phases() {
  const uint kept_count = job.on_chip != 0 ? state_count() : 0;
  for (uint i = THREAD; i < kept_count; i += THREADS) kept[i] = state[state_first() + i];
  start_chunk(0);
  start_block_sums();
  uint checksum = 0;
  uint stale = 0;
  uvec2 seen = uvec2(0);
  for (uint step = 0; step < job.steps; ++step) {
    uint sum = finish_chunk();
    sum += job.on_chip != 0 ? update_kept(step, kept_count) : update_state(step);
    if (step != 0 && is_stale(step - 1, seen)) ++stale;
    const uint own = block_sum(sum);
    checksum += job.link == kLinkSum ? seen.x : own;
    publish(step, own);
    arrive();
    if (step + 1 < job.steps) start_chunk(step + 1);
    if (!wait_for_others(step)) break;
    seen = collect(step);
  }
  if (is_stale(job.steps - 1, seen)) ++stale;
  if (job.link == kLinkSum) checksum += seen.x;
  if (stale != 0) atomicAdd(mail[kMailStale], stale);
  if (THREAD == 0) sums[BLOCK] = checksum;
  for (uint i = THREAD; i < kept_count; i += THREADS) state[state_first() + i] = kept[i];
}

void main() {
  if (job.steps == 0) {
    take_census();
  } else {
    run_phases();
  }
}
