// A block's sum with no subgroup arithmetic, which not every device has.

const uint kPartials = 32;  // No block has fewer threads.
shared uint partials[kPartials];
uint summed_before = 0;

void start_block_sums() {
  if (THREAD < kPartials) partials[THREAD] = 0;
  barrier();
}

// The result is in thread 0. A barrier must come between two calls.
uint block_sum(uint value) {
  atomicAdd(partials[THREAD % kPartials], value);
  barrier();
  if (THREAD != 0) return 0;
  uint sum = 0;
  [[unroll]] for (uint i = 0; i < kPartials; ++i) sum += partials[i];
  sum -= summed_before;
  summed_before += sum;
  return sum;
}
