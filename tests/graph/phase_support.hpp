// What the tests of single phases share.
#pragma once

#include <fmt/format.h>

#include <random>
#include <reside/check.hpp>

#include "support.hpp"

/// tests/graph/program/NAME.cpp, with the graph library's device headers.
inline reside::Program phase_program(const std::string& name, unsigned nodes, unsigned warps,
                                     unsigned work_bytes) {
  reside::Program::Files files{
      {"program.toml", fmt::format("source = '{}.cpp'\nnodes = {}\nwarps = {}\nshared_bytes = {}",
                                   name, nodes, warps, 320 + work_bytes)}};
  for (const char* folder : {"src/graph/program", "tests/graph/program"}) {
    for (const auto& entry : fs::directory_iterator(repository() / folder)) {
      if (entry.is_regular_file())
        files[entry.path().filename()] = reside::detail::read_file(entry.path(), 1 << 20);
    }
  }
  return reside::Program::from_files(name, files);
}

/// Normal numbers that cross the board unchanged.
inline std::vector<float> board_floats(std::size_t count, unsigned seed, float deviation = 1) {
  std::mt19937 random(seed);
  std::normal_distribution<float> normal(0, deviation);
  std::vector<float> values(count);
  for (float& value : values) value = std::bit_cast<float>(bits_of(normal(random)) & ~3U);
  return values;
}

/// The first finding of a check on the CPU, or nothing.
inline std::string phase_finding(const reside::Program& program,
                                 const std::function<void(reside::Trial&)>& tasks) {
  const reside::CheckReport report = reside::check(
      program, tasks,
      {.device = "cpu", .schedules = 3, .constants = {}, .deadline = reside::Seconds(120)});
  return report.passed() ? "" : report.finding->message;
}
