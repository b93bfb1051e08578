// The advice: a loop's time in each way, from a report's measured steps.
#include <algorithm>
#include <cmath>
#include <span>

#include "probe/tables.hpp"
#include "support/text.hpp"

namespace reside {
namespace {

using detail::refuse;
using Status = ProbeRow::Status;

/// A step's microseconds by its bytes, from 0 up.
using Curve = std::map<double, double>;

/// Straight between measured sizes. Beyond them it goes on at the last slope, or in proportion if
/// that is less: a slope that ends where a cache runs out is steeper than what follows.
double read_off(const Curve& curve, double bytes) {
  auto above = curve.upper_bound(bytes);
  const bool beyond = above == curve.end();
  if (beyond) --above;
  const auto below = std::prev(above);
  double slope = (above->second - below->second) / (above->first - below->first);
  if (beyond) slope = std::clamp(slope, 0.0, above->second / above->first);
  return above->second + slope * (bytes - above->first);
}

/// The measured steps of one link in one way, as three curves: with none, half and all of a step's
/// bytes as state.
class Steps {
 public:
  Steps(const ProbeReport& report, const std::string& link, const std::string& way,
        const Workload& workload) {
    const auto on_chip = [&](std::uint64_t state) {
      return way == "resident" && state <= report.device.on_chip_bytes;
    };
    for (const ProbeRow& row : report.rows) {
      if (row.section != "phases" || row.sweep != "steps" || row.name != link || row.way != way)
        continue;
      if (row.status != Status::ok) {
        gap_ = row.reason;
        continue;
      }
      const std::uint64_t streamed = probing::setting(row, "bytes");
      const std::uint64_t state = probing::setting(row, "state_bytes");
      const double bytes = static_cast<double>(streamed) + static_cast<double>(state);
      if (state == 0) curves_[0][bytes] = row.median;
      if (state != 0 && on_chip(state) != on_chip(workload.state_bytes)) continue;
      if (state == streamed) curves_[1][bytes] = row.median;
      if (streamed == 0) curves_[2][bytes] = row.median;
    }
  }

  bool cover(double streamed, double state) const {
    for (int i = 0; i < 3; ++i) {
      if (weight(i, streamed, state) > 0 && (curves_[i].size() < 2 || !curves_[i].contains(0)))
        return false;
    }
    return true;
  }

  /// Throws an Error that says why if the report lacks the rows for it.
  double microseconds(double streamed, double state) const {
    if (!cover(streamed, state)) throw Error(gap_);
    double time = 0;
    for (int i = 0; i < 3; ++i) {
      if (const double share = weight(i, streamed, state); share > 0)
        time += share * read_off(curves_[i], streamed + state);
    }
    return time;
  }

 private:
  static double weight(int curve, double streamed, double state) {
    return 1 - std::abs((state == 0 ? 0 : 2 * state / (streamed + state)) - curve);
  }

  Curve curves_[3];
  std::string gap_ = "the report has no steps of this kind";
};

bool in_vulkan(const ProbeReport& report) { return report.device.id.starts_with("vulkan"); }

double predict(const ProbeReport& report, const Workload& workload, const std::string& way) {
  const auto streamed = static_cast<double>(workload.bytes_per_step);
  const auto state = static_cast<double>(workload.state_bytes);
  const auto count = static_cast<double>(workload.steps);
  const bool resident = way == "resident";
  if (workload.host_in_loop)
    return count *
           Steps(report, "host", resident ? "tasks" : way, workload).microseconds(streamed, state);

  constexpr std::array kLinks{"all", "neighbours", "sum"};
  const Steps steps(report, kLinks.at(static_cast<std::size_t>(workload.exchange)), way, workload);
  const double each = steps.microseconds(streamed, state);
  // The first step also costs a round trip, and brings the state from memory. Where the report
  // lacks this way's round trip, another's stands in.
  for (const char* start : {resident          ? "tasks"
                            : way == "stream" ? "stream"
                                              : "graph",
                            "graph", "stream"}) {
    const Steps alone(report, "host", start, workload);
    if (alone.cover(streamed, state))
      return (count - 1) * each + std::max(each, alone.microseconds(streamed, state));
  }
  return count * each;
}

std::string word_advice(const Advice::Prediction& chosen, const Advice::Prediction* rival,
                        bool vulkan) {
  std::string text = chosen.way == "stream"  ? "use plain launches on a stream"
                     : chosen.way == "graph" ? "use a CUDA graph"
                     : chosen.way == "graph_pdl"
                         ? "use a CUDA graph with programmatic dependent launch"
                         : "use a resident kernel";
  if (vulkan && chosen.way == "stream") text = "use a submit for each step";
  if (vulkan && chosen.way == "graph") text = "use command buffers that are recorded ahead";
  if (rival == nullptr) return text + ": the report has no other way to compare it with";
  return fmt::format("{}: {} would take {:.2f} times as long", text,
                     rival->way == "resident" ? "a resident kernel" : "the best way with launches",
                     *rival->seconds / *chosen.seconds);
}

}  // namespace

Advice advise(const ProbeReport& report, const Workload& workload) {
  if (workload.steps == 0) refuse("a workload has one step at least");
  const std::uint64_t memory = report.device.memory_bytes;
  if (memory != 0 && (workload.bytes_per_step > memory ||
                      workload.state_bytes > memory - workload.bytes_per_step)) {
    refuse("a step of {} with a state of {} doesn't fit in the device's {}",
           probing::bytes_text(workload.bytes_per_step), probing::bytes_text(workload.state_bytes),
           probing::bytes_text(memory));
  }
  Advice advice;
  for (const char* way : {"stream", "graph", "graph_pdl", "resident"}) {
    try {
      advice.predictions.push_back({way, predict(report, workload, way) / 1e6, ""});
    } catch (const Error& error) {
      advice.predictions.push_back({way, std::nullopt, error.what()});
    }
  }
  const auto time = [](const Advice::Prediction& each) { return each.seconds.value_or(HUGE_VAL); };
  const std::span<const Advice::Prediction> all(advice.predictions);
  const double least = time(*std::ranges::min_element(all, {}, time));
  if (least == HUGE_VAL)
    refuse("advice needs the steps that the section phases measures, but {}",
           probing::printable(all.back().reason));

  // The ways are in the order of the work that they take, which a small gain doesn't repay.
  constexpr double kNotWorthIt = 1.05;
  const auto& chosen = *std::ranges::find_if(
      all, [&](const auto& each) { return time(each) <= kNotWorthIt * least; });
  const auto& rival =
      &chosen == &all.back() ? *std::ranges::min_element(all.first(3), {}, time) : all.back();
  advice.way = chosen.way;
  advice.text = word_advice(chosen, rival.seconds ? &rival : nullptr, in_vulkan(report));
  return advice;
}

}  // namespace reside
