#include "graph/step/placement.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "support/text.hpp"

namespace reside::graph::step {
namespace {

using detail::refuse;

constexpr std::size_t kMostPhases = 4096;
constexpr unsigned kMostRecordWords = 8192;

// Nanoseconds.
constexpr double kTrip = 700;
constexpr double kJob = 150;
constexpr double kRowPass = 250;
constexpr double kWordReceived = 0.15;
constexpr double kInstruction = 2;
constexpr double kSharedAccess = 0.7;
constexpr double kStreamedByte = 0.04;
constexpr double kEachNode = 4;

/// 1, 2, 3, 4, 6, 8, 12 and so on, and `most`.
std::vector<unsigned> counts_up_to(unsigned most) {
  std::vector<unsigned> all;
  for (unsigned count = 1; count < most; count += std::max(std::bit_floor(count) / 2, 1U))
    all.push_back(count);
  all.push_back(most);
  return all;
}

class Placer {
 public:
  /// `room` is the most bytes for the phases' work, of `on_chip` in all.
  Placer(const Fusion& fusion, bool resident, unsigned warps, unsigned nodes, std::size_t room,
         std::size_t on_chip)
      : fusion_(fusion), room_(room) {
    out_ = {fusion.phases, std::vector<Placement::Node>(nodes), resident, warps};
    std::size_t records = 64;
    std::map<unsigned, std::size_t> weights;
    for (const Phase& phase : fusion.phases) {
      records += kRecordHead + phase.places.size();
      if (phase.weight)
        weights[*phase.weight] = weight_words(
            fusion, phase, {.depth = phase.shape.depth, .job_columns = phase.shape.columns});
    }
    keeps_ = resident && records <= kMostRecordWords && room + 4 * records < on_chip;
    chip_words_ = keeps_ ? (on_chip - room) / 4 - records : 0;
    std::size_t total = 1;
    for (const auto& [id, words] : weights) total += words;
    most_copies_ = std::clamp<std::size_t>(chip_words_ * nodes * 3 / 4 / total, 1, nodes);
  }

  /// Nothing if a phase has no room, and `misfit` is then that.
  std::optional<Placement> run(const Phase*& misfit) && {
    for (Phase& phase : out_.phases) {
      if (!reuse_weights(phase) && !cut(phase)) {
        misfit = &fusion_.phases[&phase - out_.phases.data()];
        return std::nullopt;
      }
      schedule(phase);
      out_.work_floats = std::max<unsigned>(out_.work_floats, phase.shape.work_floats());
    }
    for (const Placement::Node& node : out_.nodes)
      if (keeps_) out_.kept_words = std::max(out_.kept_words, node.first_memory_word());
    return std::move(out_);
  }

 private:
  double time_of(const Phase& phase, const Shape& shape) const {
    const auto evaluating = [&](const Formula& formula, double elements) {
      const double turns = std::ceil(elements / (32 * out_.warps));
      return elements * kWordReceived * formula.sent + turns * kInstruction * (12 + formula.cost);
    };
    const double rows = shape.job_rows;
    const double results = rows * (shape.columns != 0                      ? shape.job_columns
                                   : shape.depth == 0 || reduces(shape.op) ? 1
                                                                           : shape.depth);
    double job = kJob + evaluating(phase.in, rows * shape.depth) + evaluating(phase.out, results) +
                 kWordReceived * results;
    if (shape.op != RowOp::none)
      job += (kRowPass + shape.depth) * divide_up(shape.job_rows, out_.warps);
    if (shape.columns != 0) {
      const double row_tiles = divide_up(shape.job_rows, shape.tile_rows());
      const double tiles =
          std::max(row_tiles * divide_up(shape.job_columns, Shape::kTileColumns), 4.0);
      job +=
          kJob + tiles * kSharedAccess *
                     (shape.pitch() / 32.0 * (shape.tile_rows() + 4) + 8 * shape.tile_rows() + 8);
      if (shape.source == Source::formula)
        job += evaluating(phase.columns, 1.0 * shape.job_columns * shape.depth);
      if (shape.source == Source::memory)
        job += kTrip + kStreamedByte * 4 *
                           static_cast<double>(weight_words(fusion_, phase, shape)) *
                           (1 + row_tiles / 4);
    }
    return (job + kTrip / 2) * divide_up(shape.jobs(), shape.nodes) + kTrip / 2 +
           kEachNode * shape.nodes;
  }

  /// A recurrent network that is unrolled uses its weights again and again.
  bool reuse_weights(Phase& phase) const {
    const auto found =
        phase.weight ? holders_.find({*phase.weight, phase.shape.rows}) : holders_.end();
    if (found == holders_.end()) return false;
    const Phase& holder = *found->second;
    const Shape own = phase.shape;
    phase.shape = holder.shape;
    phase.shape.op = own.op;
    phase.shape.epsilon = own.epsilon;
    phase.nodes = holder.nodes;
    phase.weight_words = holder.weight_words;
    return true;
  }

  bool cut(Phase& phase) const {
    const auto nodes = static_cast<unsigned>(out_.nodes.size());
    std::vector<unsigned> used;
    for (const Placement::Node& node : out_.nodes) used.push_back(node.chip_words);
    std::ranges::sort(used);
    std::optional<std::pair<double, Shape>> best;
    Shape shape = phase.shape;
    for (const unsigned column_blocks :
         counts_up_to(phase.weight ? nodes : std::max(shape.columns / 4, 1U))) {
      shape.job_columns = std::min(
          round_up(divide_up(shape.columns, column_blocks), Shape::kTileColumns), shape.columns);
      for (const unsigned row_blocks : counts_up_to(shape.rows)) {
        shape.job_rows = divide_up(shape.rows, row_blocks);
        shape.nodes = std::min(shape.jobs(), nodes);
        if (phase.weight) {
          shape.nodes = shape.column_blocks() *
                        std::min({shape.row_blocks(), nodes / shape.column_blocks(), most_copies_});
          shape.source = used[shape.nodes - 1] + weight_words(fusion_, phase, shape) <= chip_words_
                             ? Source::chip
                             : Source::memory;
        }
        if (4 * shape.work_floats() > room_ || (shape.depth == 0 && shape.jobs() > nodes)) continue;
        const double time = time_of(phase, shape);
        if (!best || time < best->first) best = {time, shape};
      }
    }
    if (best) phase.shape = best->second;
    return best.has_value();
  }

  /// Nodes that have time to prepare before the input comes, and of those the ones with most room.
  void choose_nodes(Phase& phase, double ready) {
    const std::size_t words = phase.weight ? weight_words(fusion_, phase, phase.shape) : 0;
    const bool on_chip = phase.shape.source == Source::chip;
    phase.nodes.resize(out_.nodes.size());
    std::iota(phase.nodes.begin(), phase.nodes.end(), 0);
    std::ranges::stable_sort(phase.nodes, {}, [&](unsigned index) {
      const Placement::Node& node = out_.nodes[index];
      return std::tuple(on_chip && node.chip_words + words > chip_words_,
                        std::max(node.free_ns + kTrip, ready), node.chip_words, node.record_words);
    });
    phase.nodes.resize(phase.shape.nodes);
    if (!phase.weight) return;
    holders_[{*phase.weight, phase.shape.rows}] = &phase;
    for (const unsigned index : phase.nodes) {
      Placement::Node& node = out_.nodes[index];
      phase.weight_words.push_back(
          on_chip ? std::exchange(node.chip_words, node.chip_words + words)
                  : std::exchange(node.memory_words, node.memory_words + words));
    }
  }

  void schedule(Phase& phase) {
    double start = 0;
    for (const unsigned id : phase.reads) start = std::max(start, sent_ns_[id]);
    if (phase.nodes.empty()) choose_nodes(phase, start);
    for (const unsigned index : phase.nodes) start = std::max(start, out_.nodes[index].free_ns);
    phase.end_ns = start + time_of(phase, phase.shape);
    if (fusion_.kind(phase.result) != Kind::input) sent_ns_[phase.result] = phase.end_ns;
    out_.ns = std::max(out_.ns, phase.end_ns - (phase.only_keeps ? 2 * kTrip : 0));
    for (const unsigned index : phase.nodes) {
      out_.nodes[index].free_ns = phase.end_ns;
      out_.nodes[index].record_words += kRecordHead + phase.places.size();
    }
  }

  const Fusion& fusion_;
  std::size_t room_;
  bool keeps_;
  std::size_t chip_words_;
  unsigned most_copies_;
  Placement out_;
  std::map<unsigned, double> sent_ns_;
  std::map<std::pair<unsigned, unsigned>, const Phase*> holders_;  ///< By the weight and the rows.
};

std::vector<unsigned> node_counts(const Fusion& fusion, const DeviceInfo& device,
                                  const StepOptions& options) {
  constexpr unsigned kMostNodes = 4096;
  if (options.nodes) {
    if (*options.nodes == 0 || *options.nodes > kMostNodes)
      refuse("the nodes must be from 1 to {}, not {}", kMostNodes, *options.nodes);
    return {*options.nodes};
  }
  if (device.id != "cpu") return counts_up_to(device.multiprocessors);
  // Waking another core takes as long as this many multiplications.
  constexpr double kWorthACore = 1e6;
  double products = 0;
  for (const Phase& phase : fusion.phases)
    products +=
        1.0 * phase.shape.batch * phase.shape.rows * phase.shape.columns * phase.shape.depth;
  return {
      static_cast<unsigned>(std::clamp<double>(products / kWorthACore, 1, device.multiprocessors))};
}

}  // namespace

std::size_t weight_words(const Fusion& fusion, const Phase& phase, const Shape& shape) {
  const std::size_t bytes = element_bytes(fusion[phase.weight.value()].type);
  return std::size_t{shape.padded_columns()} * shape.pitch() * bytes / 4;
}

unsigned address_bytes(const Fusion& fusion) {
  return round_up(8 * (fusion.inputs.size() + fusion.network.outputs.size()), 128);
}

Placement Placement::choose(const Fusion& fusion, const DeviceInfo& device,
                            const StepOptions& options) {
  if (fusion.phases.size() > kMostPhases)
    refuse(
        "a step may have {} phases, and this has {}. Compile one time step, and give `run` the "
        "sequence",
        kMostPhases, fusion.phases.size());
  const unsigned warps = device.id == "cpu" ? 1 : 8;
  const std::size_t on_chip =
      device.shared_bytes - std::min<std::size_t>(address_bytes(fusion) + 256, device.shared_bytes);
  std::vector<Placement> all;
  const Phase* misfit = nullptr;
  for (const unsigned nodes : node_counts(fusion, device, options)) {
    for (const std::size_t room : {on_chip / 10, on_chip / 3, on_chip}) {
      Placer placer(fusion, options.resident.value_or(device.id != "cpu"), warps, nodes, room,
                    on_chip);
      if (std::optional<Placement> placed = std::move(placer).run(misfit))
        all.push_back(std::move(*placed));
    }
  }
  if (all.empty()) {
    refuse(
        "the {} {} has rows of {} elements, which are too long for the {} bytes of shared memory "
        "on {}",
        fusion[misfit->centre.value()].op, fusion[misfit->centre.value()].name, misfit->shape.depth,
        device.shared_bytes, device.id);
  }
  const double enough = 1.04 * std::ranges::min(all, {}, &Placement::ns).ns + kTrip / 2;
  return std::ranges::min(all, {}, [&](const Placement& each) {
    return std::tuple(each.ns > enough, each.nodes.size(), each.ns);
  });
}

}  // namespace reside::graph::step
