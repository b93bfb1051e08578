// The trials of a check, and the words for what they find.
#include <set>

#include "check/race_text.hpp"
#include "check/snapshot.hpp"
#include "check/task_overlap.hpp"
#include "runtime/internals.hpp"
#include "support/text.hpp"

namespace reside {
namespace detail {
namespace {

using Order = Schedule::Order;

constexpr unsigned kMaxSchedules = 100'000;
constexpr std::size_t kMaxKeptBytes = std::size_t{4} << 30;

/// For "fit" with no GPU. It is fixed, so that a seed replays on any machine.
constexpr unsigned kNodesOnCpu = 4;

/// As floats: zero, a NaN and nearly the largest. The usual fill is negative.
constexpr std::array<u8, 3> kOtherFills{0x00, 0xff, 0x7f};

/// Not a std::exception, so that the caller's own handlers let it pass.
struct Found {
  Finding finding;
};

/// What one trial varies.
struct Variation {
  Finding::Kind finds;
  std::string schedule;
  std::string label;
  std::optional<Examination> examination;  ///< Not on the GPU.
};

Variation on_schedule(unsigned number, u64 first_seed) {
  constexpr std::array kNames{"ascending", "descending", "shuffled"};
  const unsigned order = std::min(number, 2U);
  const Examination examination{.order = static_cast<Order>(order),
                                .seed = first_seed + (number - order),
                                .prints = number == 0};
  return {Finding::Kind::order, kNames[order],
          order == 2 ? fmt::format("shuffled, seed {}", examination.seed) : kNames[order],
          examination};
}

Variation with_fill(u8 fill, u64 seed) {
  Variation variation = on_schedule(0, seed);
  variation.finds = Finding::Kind::unwritten_shared;
  variation.label = fmt::format("filled with {:#04x}", fill);
  variation.examination->shared_fill = fill;
  variation.examination->prints = false;
  return variation;
}

struct Wording {
  const char* headline;
  std::string first_label;
  const char* remedy;
};

Wording wording(Finding::Kind kind) {
  if (kind == Finding::Kind::order) {
    return {
        "depends on the order in which its threads run: two schedules differ", "ascending",
        "No race was found: its locks or atomics are right, but who comes first is left to "
        "chance. For the same bits on every run, use a collective, a compaction or a ScatterSum. "
        "If any order will do, exempt that with --any-order."};
  }
  if (kind == Finding::Kind::race) {
    return {"has a race: two schedules differ", "ascending",
            "Put a barrier between a write and another thread's access to the same place. Combine "
            "threads' values with a collective or a counter."};
  }
  if (kind == Finding::Kind::unwritten_shared) {
    return {
        "depends on shared memory that nothing wrote: it differs",
        fmt::format("filled with {:#04x}", kSharedFill),
        "Shared memory is undefined at the start of each task, so write it before you read it."};
  }
  return {"differs between the devices", "cpu",
          "Look for reside::fast, a NaN's bits, undefined behaviour (try --sanitize), or a "
          "race that more schedules may show."};
}

}  // namespace

class Checker {
 public:
  Checker(Program program, const std::function<void(Trial&)>& tasks, const CheckOptions& options)
      : program_(std::move(program)), tasks_(tasks), options_(options) {}

  /// Throws Found.
  void run_trial(const Device& device, Variation variation) {
    variation_ = std::move(variation);
    ticket_ = 0;
    examiner_ =
        variation_.examination ? std::make_shared<Examiner>(*variation_.examination) : nullptr;
    overlap_ = {};
    unwritten_.reset();
    Trial trial(*this, device, reporting_faults([&] {
      return Internals::load(device, program_, options_.constants, options_.deadline,
                             {.launch_per_task = true, .hooks = examiner_});
    }),
                trials_);
    overlap_.add({.name = "", .ticket = 0, .arrays = {}, .awaited = true}, true);
    observe(trial.mesh_, nullptr, {}, {});
    tasks_(trial);
    if (ticket_ != reference_.size()) refuse_other_calls();
    if (trials_ == 0) require_exemptions_used();
    ++trials_;
  }

  Value run_task(Mesh& mesh, std::string_view name, std::span<const Argument> arguments,
                 bool awaited, bool concurrent) {
    const Interface interface = mesh.interface();
    const Interface::Task& task = interface.task(name);
    if (examiner_) {
      examiner_->overlap_next(
          overlap_.add({task.name, ticket_, arrays_of(task, arguments), concurrent, awaited},
                       task.grid || mesh.nodes() == 1));
    }
    const Value result = reporting_faults([&] { return mesh.submit(name, arguments).wait(); });
    observe(mesh, &task, result, arguments);
    return result;
  }

  void drain() { overlap_.drain(); }

  void require_exemptions_used() const {
    for (const std::string& name : options_.any_order) {
      if (!exempted_.contains(name)) {
        refuse(
            "\"{}\" can't be in any order: no task was given such a buffer. Name a parameter, an "
            "argument's number, result, view or counters.",
            name);
      }
    }
  }

 private:
  [[noreturn]] static void refuse_other_calls() {
    refuse("a check must run the same tasks, with buffers of the same sizes, in every trial");
  }

  Finding new_finding(Finding::Kind kind) const {
    Finding finding;
    finding.kind = kind;
    finding.schedule = variation_.schedule;
    finding.seed = variation_.examination ? variation_.examination->seed : options_.seed;
    finding.ticket = ticket_;
    return finding;
  }

  std::string replay(const Finding& finding) const {
    return fmt::format("Replay it with --seed {} --nodes {}.", finding.seed,
                       *program_.manifest().nodes);
  }

  void note_unwritten_read() {
    if (examiner_ && examiner_->unwritten_read()) unwritten_ = examiner_->unwritten_read();
  }

  /// The line about an unwritten read in this task, or else in an earlier one of this trial.
  std::string unwritten_line() {
    note_unwritten_read();
    if (!unwritten_) return "";
    const SourceLine source = examiner_->line_of(unwritten_->calls);
    return fmt::format(
        "\n  Thread {} of node {} read byte {} of shared memory{}, before any thread wrote it.",
        unwritten_->thread % kMaxThreads, node_of(unwritten_->thread), unwritten_->byte,
        at_site(Site(source.file.c_str(), source.line)));
  }

  bool is_exempt(const std::string& name) {
    if (name.empty() || std::ranges::count(options_.any_order, name) == 0) return false;
    exempted_.insert(name);
    return true;
  }

  void leave_out_exempt(Snapshot& snapshot, const Interface::Task* task) {
    if (is_exempt("result")) snapshot.result = 0;
    if (is_exempt("counters")) snapshot.counters = {};
    if (is_exempt("view")) snapshot.view = std::make_shared<std::string>();
    std::erase_if(snapshot.buffers, [&](const Snapshot::Argument& buffer) {
      const bool by_name = is_exempt(task->parameters[buffer.position].name);
      return is_exempt(std::to_string(buffer.position + 1)) || by_name;
    });
  }

  template <class Action>
  std::invoke_result_t<Action> reporting_faults(const Action& action) {
    try {
      return action();
    } catch (const Fault& fault) {
      Finding finding = new_finding(Finding::Kind::fault);
      finding.fault = fault;
      finding.message = fmt::format("{}{}\n  Found in the trial \"{}\". {}", fault.what(),
                                    unwritten_line(), variation_.label, replay(finding));
      throw Found{finding};
    }
  }

  void observe(const Mesh& mesh, const Interface::Task* task, const Value& result,
               std::span<const Argument> arguments) {
    note_unwritten_read();
    if (examiner_ && examiner_->race()) {
      Finding finding = new_finding(Finding::Kind::race);
      describe_race(*examiner_, overlap_.tasks(), mesh.manifest(), finding);
      finding.message += "\n  " + replay(finding);
      throw Found{finding};
    }
    const auto take = [&](const Snapshot* previous) {
      Snapshot now(mesh, task, result, arguments, previous);
      leave_out_exempt(now, task);
      return now;
    };
    if (trials_ == 0) {
      Snapshot now = take(reference_.empty() ? nullptr : &reference_.back());
      kept_bytes_ += now.new_bytes;
      if (kept_bytes_ > kMaxKeptBytes) {
        refuse(
            "a check keeps the view and the buffers after each task, up to {} GiB in all. Check "
            "fewer tasks, or smaller data.",
            kMaxKeptBytes >> 30);
      }
      reference_.push_back(std::move(now));
    } else {
      if (ticket_ == reference_.size()) refuse_other_calls();
      const Snapshot& expected = reference_[ticket_];
      const Snapshot now = take(&expected);
      if (!same_call(expected, now)) refuse_other_calls();
      if (const auto difference = first_difference(expected, now, mesh.manifest()))
        throw Found{describe(now.task, *difference, unwritten_line())};
    }
    ++ticket_;
  }

  Finding describe(const std::string& task, const Finding::Difference& difference,
                   const std::string& unwritten) const {
    // A sanitized build shows no accesses, so only its outcome can tell of a race.
    const bool blind = variation_.finds == Finding::Kind::order && program_.debugging().sanitize;
    Finding finding = new_finding(blind ? Finding::Kind::race : variation_.finds);
    const Wording words = wording(finding.kind);
    const std::size_t width = 1 + std::max(words.first_label.size(), variation_.label.size());
    const auto side = [&](const std::string& label, u64 bits) {
      return fmt::format("\n  {:<{}} {}", label + ":", width,
                         bits_and_number(difference.type, bits));
    };
    finding.difference = difference;
    finding.message = fmt::format(
        "{} {} in {}{}{}{}\n  {}\n  {}", task_subject(task, ticket_), words.headline,
        difference.place, side(words.first_label, difference.expected_bits),
        side(variation_.label, difference.actual_bits), unwritten, words.remedy, replay(finding));
    return finding;
  }

  Program program_;
  const std::function<void(Trial&)>& tasks_;
  const CheckOptions& options_;
  std::vector<Snapshot> reference_;  ///< By ticket.
  std::size_t kept_bytes_ = 0;
  unsigned trials_ = 0;
  Variation variation_{};
  u64 ticket_ = 0;
  std::shared_ptr<Examiner> examiner_;  ///< Null on the GPU.
  TaskOverlap overlap_;
  std::optional<Examiner::UnwrittenRead> unwritten_;
  std::set<std::string> exempted_;
};

}  // namespace detail

Value Trial::run(std::string_view task, std::span<const Argument> arguments) {
  return checker_.run_task(mesh_, task, arguments, true, false);
}

Value Trial::submit(const TaskOptions& options, std::string_view task,
                    std::span<const Argument> arguments) {
  if (options.node || !options.after.empty() || options.after_stream || options.deadline)
    detail::refuse("of a task's options, a check takes only `concurrent`");
  return checker_.run_task(mesh_, task, arguments, false, options.concurrent);
}

void Trial::drain() { checker_.drain(); }

CheckReport check(const Program& program, const std::function<void(Trial&)>& tasks,
                  const CheckOptions& options) {
  using namespace detail;
  if (options.schedules < 1 || options.schedules > kMaxSchedules)
    refuse("a check takes 1 to {} schedules, not {}", kMaxSchedules, options.schedules);
  const Device cpu = Device::open("cpu");
  const bool cpu_only = program.debugging().sanitize && lower_case(options.device) == "auto";
  const Device other = cpu_only ? cpu : Device::open(options.device);
  const bool has_gpu = other.info().id != cpu.info().id;

  CheckReport report;
  report.devices = {cpu.info().id};
  if (has_gpu) report.devices.push_back(other.info().id);
  report.nodes =
      program.manifest().nodes.value_or(has_gpu ? other.info().multiprocessors : kNodesOnCpu);
  Program shaped = program;
  shaped.manifest().nodes = report.nodes;
  Checker checker(std::move(shaped), tasks, options);
  try {
    for (unsigned number = 0; number < options.schedules; ++number)
      checker.run_trial(cpu, on_schedule(number, options.seed));
    if (program.manifest().shared_bytes != 0) {
      for (const u8 fill : kOtherFills) checker.run_trial(cpu, with_fill(fill, options.seed));
    }
    if (has_gpu)
      checker.run_trial(other,
                        {Finding::Kind::devices, other.info().id, other.info().id, std::nullopt});
  } catch (Found& found) {
    report.finding = std::move(found.finding);
  }
  return report;
}

}  // namespace reside
