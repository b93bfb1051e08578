// Sizing a probe to its device, and running its rows.
#include <algorithm>
#include <bit>
#include <chrono>
#include <cmath>
#include <random>

#include "probe/plan.hpp"
#include "probe/tables.hpp"
#include "support/text.hpp"

namespace reside::probing {
namespace {

using detail::refuse;

constexpr u64 kLeastMemory = 16 * kMiB;

void require_range(const char* what, u64 value, u64 least, u64 most) {
  if (value < least || value > most)
    refuse("{} must be {} to {}, not {}", what, least, most, value);
}

bool names_vulkan(const std::string& device) {
  return detail::split(detail::lower_case(device), ':')[0] == "vulkan";
}

bool needs_programs(std::string_view section) { return section == "sync" || section == "tasks"; }

void check_options(const ProbeOptions& options) {
  for (const std::string& section : options.sections) {
    if (std::ranges::count(kSections, section) == 0)
      refuse("there is no section \"{}\". The sections are {}.", section,
             fmt::join(kSections, ", "));
    if (names_vulkan(options.device) && needs_programs(section)) {
      refuse(
          "the section {} runs Reside programs, which Vulkan can't. It has bandwidth, dispatch, "
          "phases and constants.",
          section);
    }
  }
  require_range("the number of phases", options.phases, 1, 100'000);
  require_range("a phase's bytes", options.phase_bytes, 0, kGiB);
  if (options.phase_bytes % sizeof(Quad) != 0)
    refuse("a phase's bytes must be a multiple of 16, not {}", options.phase_bytes);
  require_range("the number of loads and stores", options.loads_stores, 1, 10'000);
  if (options.memory_bytes.value_or(kLeastMemory) < kLeastMemory)
    refuse("the probe needs 16 MiB of memory at least, not {} bytes", *options.memory_bytes);
  if (options.sync_case) {
    require_range("the number of blocks", options.sync_case->blocks, 1, 4096);
    require_range("the number of iterations", options.sync_case->iterations, 1, 100'000);
  }
}

/// Takes half of the free memory at most, since meshes and graphs need some too.
Arena size_arena(const Setup& setup, std::vector<std::string>& notes) {
  constexpr u64 kSmallWork = 4 * kMiB;
  const u64 room =
      std::min<u64>(setup.capacity.free_bytes / 2, setup.options.memory_bytes.value_or(~0ULL));
  if (room < kLeastMemory) {
    refuse("{} has {} of memory free, and the probe needs 32 MiB", setup.device.id,
           bytes_text(setup.capacity.free_bytes));
  }
  const u64 wanted = setup.options.quick ? setup.pick(128 * kMiB, 512 * kMiB, 512 * kMiB)
                                         : setup.pick(256 * kMiB, 2 * kGiB, 2 * kGiB);
  const u64 largest = std::bit_floor(setup.capacity.largest_buffer);
  const u64 data = std::min({wanted, largest, std::bit_floor((room - kSmallWork) / 3 * 2)});
  if (data < wanted) {
    notes.push_back(fmt::format("{}, so the data is {} and not {}.",
                                data == largest ? "No buffer can be larger" : "Memory is short",
                                bytes_text(data), bytes_text(wanted)));
  }
  u64 cache = setup.device.cache_bytes;
  if (cache == 0) {
    cache = assumed_cache_bytes(setup.capacity);
    notes.push_back(
        fmt::format("The cache's size is unknown, and taken to be {}.", bytes_text(cache)));
  }
  if (data < 4 * cache)
    notes.emplace_back("The data is less than four times the cache, so no read is surely cold.");
  return {data, data / 2 + kSmallWork, std::random_device{}()};
}

double percentile(const std::vector<double>& sorted, double share) {
  const double place = share * static_cast<double>(sorted.size() - 1);
  const auto below = static_cast<std::size_t>(place);
  return std::lerp(sorted[below], sorted[std::min(below + 1, sorted.size() - 1)],
                   place - static_cast<double>(below));
}

void take_samples(const Sampler& sampler, const Plan& plan, u32 runs, ProbeRow& row) {
  std::vector<double> values;
  for (u32 run = plan.once ? runs : 0; run <= runs; ++run) {
    const Sample sample = sampler();
    plan.check(sample, row);
    if (run == 0) continue;
    for (const double seconds : sample.seconds)
      values.push_back(plan.bytes != 0 ? plan.bytes / seconds / 1e9
                                       : seconds * 1e6 / plan.operations);
  }
  std::ranges::sort(values);
  row.median = percentile(values, 0.5);
  row.low = percentile(values, 0.1);
  row.high = percentile(values, 0.9);
  row.samples = values.size();
  if (values.size() <= runs || plan.once) return;
  row.details.insert({{"min", values.front()},
                      {"p99", percentile(values, 0.99)},
                      {"p999", percentile(values, 0.999)},
                      {"max", values.back()}});
}

ProbeRow measure(Driver& driver, const Setup& setup, const Plan& plan) {
  ProbeRow row = plan.row;
  row.unit = plan.bytes != 0 ? "GB/s" : "us";
  Sampler sampler;
  try {
    sampler = driver.open(plan.job);
    take_samples(sampler, plan, setup.options.quick ? setup.pick(3, 5, 5) : 9, row);
  } catch (const std::exception& error) {
    const bool unable = !sampler && typeid(error) == typeid(Error);
    row.status = unable ? ProbeRow::Status::skipped : ProbeRow::Status::failed;
    row.reason = error.what();
    return row;
  }
  if (plan.bytes != 0) row.details["bytes_counted"] = plan.bytes;
  if (plan.bytes != 0 && setup.device.peak_gb_per_s != 0)
    row.details["share_of_peak"] = row.median / setup.device.peak_gb_per_s;
  if (row.sweep == "throughput") row.details["tasks_per_second"] = 1e6 / row.median;
  return row;
}

void add_gain(std::vector<ProbeRow>& rows) {
  const auto folded = std::ranges::find(rows, "as_constants", &ProbeRow::name);
  const auto passed = std::ranges::find(rows, "as_arguments", &ProbeRow::name);
  if (folded != rows.end() && folded->samples != 0 && passed->samples != 0)
    folded->details["gain"] = passed->median / folded->median;
}

}  // namespace

void expect_output(const Sample& sample, const std::vector<u32>& expected) {
  if (sample.output.size() != expected.size())
    throw WrongResult(
        fmt::format("the output has {} words, not {}", sample.output.size(), expected.size()));
  const auto [got, wanted] = std::ranges::mismatch(sample.output, expected);
  if (wanted == expected.end()) return;
  throw WrongResult(fmt::format("word {} of the output is {}, and the host works out {}",
                                wanted - expected.begin(), *got, *wanted));
}

u32 DataSums::below(u64 end) {
  constexpr u32 kPageWords = 1024;
  const auto add = [&](u32 sum, u32 first, u32 count) {
    for (u32 i = 0; i < count; ++i) sum += random_word(seed_, first + i);
    return sum;
  };
  const u32 page = end / kPageWords;
  while (pages_.size() <= page)
    pages_.push_back(add(pages_.back(), (pages_.size() - 1) * kPageWords, kPageWords));
  return add(pages_[page], page * kPageWords, end % kPageWords);
}

ProbeReport run_probe(Driver& driver, const ProbeOptions& options) {
  const auto start = std::chrono::steady_clock::now();
  ProbeReport report;
  report.device = driver.device();
  report.quick = options.quick;
  report.notes = driver.notes();
  Setup setup{options, report.device, driver.capacity(), {}, {}};
  setup.arena = size_arena(setup, report.notes);
  setup.sums = std::make_shared<DataSums>(setup.arena);

  constexpr std::array kPlanners{bandwidth_section, dispatch_section,  phases_section,
                                 sync_section,      constants_section, tasks_section};
  Plans plans;
  for (std::size_t i = 0; i < kSections.size(); ++i) {
    if (setup.capacity.vulkan && needs_programs(kSections[i])) continue;
    if (options.sections.empty() || std::ranges::count(options.sections, kSections[i]) != 0)
      std::ranges::move(kPlanners[i](setup), std::back_inserter(plans));
  }
  std::vector<Job> jobs;
  std::ranges::transform(plans, std::back_inserter(jobs), &Plan::job);
  const auto announce = [&](std::string_view doing) {
    if (options.progress) options.progress(report.rows.size(), plans.size(), doing);
  };
  announce("compiling");
  driver.prepare(setup.arena, jobs);
  for (Plan& plan : plans) {
    announce(plan.row.section + " " + plan.row.name);
    report.rows.push_back(measure(driver, setup, plan));
    plan.check = nullptr;  // It may hold a large reference.
  }
  add_gain(report.rows);
  report.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  return report;
}

}  // namespace reside::probing

namespace reside {

ProbeReport probe(const ProbeOptions& options) {
  probing::check_options(options);
  const auto driver = probing::names_vulkan(options.device)
                          ? probing::open_vulkan_driver(detail::lower_case(options.device))
                          : probing::open_mesh_driver(options.device);
  return probing::run_probe(*driver, options);
}

bool ProbeReport::passed() const {
  return std::ranges::count(rows, ProbeRow::Status::failed, &ProbeRow::status) == 0;
}

}  // namespace reside
