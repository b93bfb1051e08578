// `reside run`.
#include <iostream>
#include <thread>

#include "cli/job.hpp"
#include "support/text.hpp"

namespace reside::cli {
namespace {

struct ItemRange {
  std::uint64_t first = 0;
  std::size_t count = 0;
};

ItemRange parse_items(const std::string& text) {
  if (text.empty()) return {};
  const std::size_t dash = text.find('-');
  const auto first = parse_number<std::uint64_t>("--items", text.substr(0, dash));
  const auto last = dash == std::string::npos
                        ? first
                        : parse_number<std::uint64_t>("--items", text.substr(dash + 1));
  if (last < first) detail::refuse("--items {}: the last item comes before the first", text);
  return {first, std::max(last - first, last - first + 1)};
}

/// A program that is loaded, and the report on it.
struct RunningProgram {
  void request(const std::string& text) {
    const std::string response = mesh.request(text);
    output.say("response: " + response);
    output.json["responses"].push_back(response);
  }

  std::vector<JobResult> run_jobs(ItemRange items) {
    std::vector<JobResult> results = mesh.run_jobs(items.first, items.count);
    for (const JobResult& job : results) {
      if (!job.failed) continue;
      if (output.status == 0) {
        output.json["error"] = fmt::format("item {} of {} failed in all of its {} attempts",
                                           job.item, mesh.manifest().name, job.attempts);
      }
      output.status = kFailed;
    }
    return results;
  }

  void list_items(ItemRange items) {
    const auto hexadecimal = [](const std::string& bytes) {
      return fmt::format(
          "{:02x}",
          fmt::join(std::span(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size()),
                    ""));
    };
    for (const JobResult& job : run_jobs(items)) {
      output.say(job.failed
                     ? fmt::format("item {} failed", job.item)
                     : fmt::format("item {} = {}{}{}", job.item, job.result,
                                   job.record.empty() ? "" : ", record ", hexadecimal(job.record)));
      output.json["items"].push_back({{"item", job.item},
                                      {"result", job.result},
                                      {"attempts", job.attempts},
                                      {"failed", job.failed},
                                      {"record", hexadecimal(job.record)},
                                      {"payload", hexadecimal(job.payload)}});
    }
  }

  void report_runs(Seconds time) {
    if (!service && runs == 0) return;
    const Service::Counts counts = service ? service->counts() : Service::Counts{runs, 0};
    output.say(fmt::format("{} runs in {} s, and {} missed ticks", counts.runs, time.count(),
                           counts.missed));
    output.json.update({{"runs", counts.runs}, {"missed", counts.missed}});
  }

  Mesh mesh;
  Output output;
  std::optional<Service> service{};
  std::uint64_t runs = 0;  ///< Items of its job, from 0 on.
};

void follow_policies(std::vector<RunningProgram>& all, Seconds time) {
  const auto has_policy = [](const RunningProgram& each) {
    return each.mesh.manifest().policy != Manifest::Policy::on_demand;
  };
  std::vector<RunningProgram*> with_jobs;
  for (RunningProgram& each : all) {
    if (each.mesh.manifest().policy == Manifest::Policy::job) {
      with_jobs.push_back(&each);
    } else if (has_policy(each) || std::ranges::none_of(all, has_policy)) {
      each.service = each.mesh.repeat();
    }
  }
  const auto began = std::chrono::steady_clock::now();
  for (Seconds left = time; left > Seconds::zero();
       left = time - (std::chrono::steady_clock::now() - began)) {
    for (RunningProgram* each : with_jobs)
      each->runs += each->run_jobs({each->runs, each->mesh.manifest().fanout}).size();
    if (with_jobs.empty()) std::this_thread::sleep_for(std::min(left, Seconds(5e-3)));
    for (const RunningProgram& each : all) {
      if (each.service) each.service->wait_for(Seconds::zero());
    }
  }
  for (RunningProgram& each : all) {
    if (each.service) each.service->stop();
    each.mesh.drain();
    each.report_runs(time);
  }
}

void report_all(const Job& job, std::vector<RunningProgram>& all, bool with_state, Output& output) {
  for (RunningProgram& each : all) {
    if (with_state) report_state(each.mesh, each.output);
    if (const std::optional<RawPipe> inbox = each.mesh.inbox(); inbox && with_state) {
      const std::size_t waiting = inbox->size();
      each.output.say(fmt::format("inbox = {} of {} records", waiting, inbox->capacity()));
      each.output.json["inbox"] = waiting;
    }
    if (all.size() == 1) output.json = each.output.json;
    if (all.size() > 1) output.json["programs"][each.mesh.manifest().name] = each.output.json;
    if (each.output.status == 0) continue;
    std::cerr << "error: " << each.output.json["error"].get<std::string>() << '\n';
    output.json["error"] = each.output.json["error"];
    output.status = each.output.status;
  }
  if (with_state) job.write_files(all[0].mesh);
}

}  // namespace

void run_program(const ProgramOptions& program_options, const RunOptions& options, Output& output) {
  const Job job(program_options, options);
  if (options.seconds && !(*options.seconds >= 0))
    detail::refuse("--seconds must be 0 or more, not {}", *options.seconds);
  const ItemRange items = parse_items(options.items);
  const DivertedPrinting printing(output);
  const Device device = Device::open(job.device);
  const bool is_alone = job.programs.size() == 1;
  output.json = is_alone ? empty_report(device.info().id) : Json{{"device", device.info().id}};
  std::vector<RunningProgram> all;
  for (Mesh& mesh : device.load_connected(job.programs, {}, job.deadline)) {
    const std::string prefix = is_alone ? "" : mesh.manifest().name + ": ";
    all.push_back({std::move(mesh), {output.as_json, empty_report(device.info().id), 0, prefix}});
  }
  std::vector<Job::Loaded> loaded;
  for (RunningProgram& each : all) {
    const auto runner = [&](auto task, auto arguments) {
      return each.mesh.submit(task, arguments).wait();
    };
    loaded.push_back({&each.mesh, runner, &each.output});
  }
  try {
    job.run_tasks(device, loaded);
    for (const std::string& text : options.requests) all[0].request(text);
    if (items.count != 0) all[0].list_items(items);
    if (options.seconds) follow_policies(all, Seconds(*options.seconds));
  } catch (const Error& error) {
    // What the programs left behind helps to find the bug, unless the device itself is lost.
    const auto* fault = dynamic_cast<const Fault*>(&error);
    report_all(job, all, fault != nullptr && fault->kind() != Fault::Kind::device, output);
    throw;
  }
  report_all(job, all, true, output);
}

}  // namespace reside::cli
