// A stand-in for libamdhip64. Its memory is the host's, and a CPU kernel runs in a module's place.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <mutex>

#include "backend/backend.hpp"

/// What a test sets, and what the calls have done. Its GPUs are a gfx942, a gfx1100, a gfx906, and
/// a gfx90a of 110 units that doesn't tell its clock's rate.
struct MockHip {
  std::function<std::unique_ptr<reside::detail::Kernel>()> stand_in;
  int launch_error = 0;
  int version = 70'000'000;
  void* capturing_stream = nullptr;
  std::vector<std::function<void()>> graph_objects;  ///< Their destructors.
  int captured_launches = 0;
  std::function<void()> on_query;  ///< Called, under the mutex, for each question to a stream.

  std::mutex mutex;
  std::vector<std::string> misuses;  ///< Calls that would fail, hang or lose writes on a GPU.
  std::map<const char*, std::size_t> device_blocks;
  int open_handles = 0;  ///< Modules, events, mapped memory, and the streams of meshes.
  std::string machine;   ///< The latest module's ELF machine and flags.
  unsigned block_threads = 0;
  std::uint64_t tick_length = 0;
};

MockHip& mock_hip();

extern "C" int hipGetDevice(int* device);
extern "C" int hipSetDevice(int device);
extern "C" int hipGetLastError();
extern "C" int hipInit(unsigned flags);
