// `reside check`.
#include <iostream>

#include "cli/job.hpp"
#include "support/text.hpp"

namespace reside::cli {
namespace {

Json finding_json(const Finding& finding) {
  constexpr std::array kKinds{"race", "unwritten_shared", "devices", "fault", "order"};
  Json json{{"kind", kKinds.at(static_cast<std::size_t>(finding.kind))},
            {"ticket", finding.ticket},
            {"schedule", finding.schedule},
            {"seed", finding.seed}};
  if (const auto& race = finding.race) {
    json.update({{"place", race->place},
                 {"array", race->array},
                 {"index", race->index},
                 {"missing", race->missing}});
    for (const Finding::Access& access : race->accesses) {
      json["accesses"].push_back({{"ticket", access.ticket},
                                  {"node", access.node},
                                  {"thread", access.thread},
                                  {"writes", access.writes},
                                  {"atomic", access.atomic},
                                  {"file", access.file},
                                  {"line", access.line}});
    }
  }
  if (const auto& difference = finding.difference) {
    const auto side = [&](std::uint64_t bits) {
      return Json{{"bits", fmt::format("{:#0{}x}", bits, 2 + 2 * difference->type.bytes)},
                  {"number", to_json(Value::from_bits(difference->type.scalar, bits))}};
    };
    json.update({{"place", difference->place},
                 {"type", to_string(difference->type)},
                 {"expected", side(difference->expected_bits)},
                 {"actual", side(difference->actual_bits)}});
  }
  return json;
}

}  // namespace

void check_program(const ProgramOptions& program_options, const RunOptions& options,
                   Output& output) {
  const Job job(program_options, options);
  CheckOptions settings;
  settings.device = job.device;
  settings.deadline = job.deadline;
  settings.any_order = options.any_order;
  if (!options.schedules.empty())
    settings.schedules = parse_number<unsigned>("--schedules", options.schedules);
  if (!options.seed.empty()) settings.seed = parse_number<std::uint64_t>("--seed", options.seed);

  const DivertedPrinting printing(output);
  output.json = empty_report("cpu");
  const auto tasks = [&](Trial& trial) {
    Output unseen{.as_json = true};
    const auto runner = [&](auto task, auto arguments) {
      return options.side_by_side ? trial.submit(TaskOptions{}, task, arguments)
                                  : trial.run(task, arguments);
    };
    const Job::Loaded loaded{&trial.mesh(), runner, trial.number() == 0 ? &output : &unseen};
    job.run_tasks(trial.device(), {&loaded, 1});
    if (trial.number() != 0) return;
    report_state(trial.mesh(), output);
    job.write_files(trial.mesh());
  };
  const CheckReport report = check(job.programs[0], tasks, settings);
  output.json.update({{"passed", report.passed()},
                      {"devices", report.devices},
                      {"nodes", report.nodes},
                      {"schedules", settings.schedules},
                      {"seed", settings.seed}});
  if (report.passed()) {
    output.say(fmt::format(
        "passed: {} {}gave the same bits under {} schedule{} on the CPU{}",
        job.tasks.empty() ? "the init task, with no --task given," : "the tasks",
        job.programs[0].debugging().sanitize ? "" : "had no race, and ", settings.schedules,
        settings.schedules == 1 ? "" : "s",
        report.devices.size() > 1 ? " and on " + report.devices.back() : "; no GPU was compared"));
    return;
  }
  std::cerr << "error: " << report.finding->message << '\n';
  output.status = kFailed;
  output.json["error"] = report.finding->message;
  output.json["finding"] = finding_json(*report.finding);
  if (report.finding->fault) output.json["fault"] = to_json(*report.finding->fault);
}

}  // namespace reside::cli
