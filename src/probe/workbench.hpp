// The driver for devices that run Reside programs. workbench_jobs.cpp has its jobs.
#pragma once

#include <reside/image.hpp>

#include "probe/launcher.hpp"

namespace reside::probing {

class Workbench final : public Driver {
 public:
  Workbench(const std::string& device, Program::Files files);

  ProbeDevice device() const override { return facts_; }
  Capacity capacity() const override { return capacity_; }
  void prepare(const Arena& arena, std::span<const Job> jobs) override;
  Sampler open(const Job& job) override;

 private:
  /// A mesh stays with the sampler that uses it.
  using SharedMesh = std::shared_ptr<Mesh>;

  Sampler open(const Streaming& job);
  Sampler open(const Dispatch& job);
  Sampler open(const Phases& job);
  Sampler open(const Sync& job);
  Sampler open(const Specialising& job);
  Sampler open(const Calls& job);

  /// Whether the state stays in shared memory.
  bool on_chip(const Phases& job) const;

  /// On a CPU, where a compile costs more than a branch, and for other jobs, the most general one.
  Form form_for(const Job& job) const;

  /// With a `salt`, no cache has seen the program.
  Program program_for(const Job& job, u64 salt = 0) const;
  SharedMesh load(const Program& program) const;

  /// The plain CUDA kernels that `job` needs.
  std::string kernels_image(const Job& job) const;
  Launcher launcher(const Job& job) const;

  /// Words of the data or the work area. Throws Error if they lie outside it.
  Buffer<u32> data(u64 first, u64 count) const;
  Buffer<u32> work(u64 first, u64 count) const;

  /// Makes the first `random` words of the work area the data's, and the rest up to `count` zeros.
  void reset(Mesh& mesh, u64 count, u64 random = 0) const;

  /// Words of host memory that kernels can write, one for each multiprocessor. Null on the CPU.
  u32* mapped() const;

  Device device_;
  Program::Files files_;
  ProbeDevice facts_;
  Capacity capacity_{};
  u32 seed_ = 0;
  std::optional<Buffer<u32>> data_;
  std::optional<Buffer<u32>> work_;
  std::shared_ptr<u32> mapped_;
};

/// Of the executable sections of an ELF image, which both compilers make.
u32 machine_code_hash(const std::string& image);

}  // namespace reside::probing
