// Two stages of a pipeline. Each runs once for each record that arrives, with no host in between.
#include <reside/device/pipe.hpp>

struct Sample {
  uint64_t time;
  float value;
};

float mean = 0;
bool is_above = false;

RESIDE_TASK(smooth)(reside::Node& node, Sample sample, reside::Sender<Sample> out) {
  if (!node.leader()) return;
  mean += 0.25F * (sample.value - mean);
  out.send(node, {sample.time, mean});
}

/// Sends the times at which the signal rises past the level.
RESIDE_TASK(detect)(reside::Node& node, Sample sample, reside::Sender<uint64_t> out, float level) {
  if (!node.leader()) return;
  if (sample.value > level && !is_above) out.send(node, sample.time);
  is_above = sample.value > level;
}
