#include "probe/workbench.hpp"

#include <elf.h>
#include <unistd.h>

#include <atomic>
#include <bit>
#include <fstream>
#include <thread>

#include "support/text.hpp"

namespace reside::probing {
namespace {

using detail::refuse;

/// The number that follows `label` in a file of the kernel's, or its first if the label is empty.
std::optional<u64> number_in(const char* path, std::string_view label = "") {
  std::ifstream file(path);
  for (std::string word; !label.empty() && file >> word && word != label;) {
  }
  u64 number = 0;
  return file >> number ? std::optional(number) : std::nullopt;
}

Capacity describe_cpu(ProbeDevice& device) {
  constexpr u64 kOnChipEach = 128 << 10;
  device.cache_bytes =
      std::max({sysconf(_SC_LEVEL3_CACHE_SIZE), sysconf(_SC_LEVEL2_CACHE_SIZE), 1L << 20});
  device.on_chip_bytes = kOnChipEach * device.multiprocessors;
  u64 free = number_in("/proc/meminfo", "MemAvailable:").value_or(device.memory_bytes >> 10) << 10;
  if (const auto limit = number_in("/sys/fs/cgroup/memory.max")) {
    const u64 taken = number_in("/sys/fs/cgroup/memory.stat", "anon").value_or(0);
    free = std::min(free, *limit - std::min(*limit, taken));
  }
  return {free, 1024, 16, true};
}

Buffer<u32> part_of(const Device& device, const Buffer<u32>& whole, u64 first, u64 count) {
  if (first + count > whole.size()) {
    refuse("it needs a buffer of {} bytes, and the probe's has {}", 4 * (first + count),
           4 * whole.size());
  }
  return device.borrow(static_cast<u32*>(whole.address()) + first, count);
}

bool needs_kernels(const Job& job) {
  if (const auto* sync = std::get_if<Sync>(&job))
    return sync->primitive == Primitive::cuda_grid_sync;
  if (const auto* phases = std::get_if<Phases>(&job)) return phases->way < Way::tasks;
  return std::holds_alternative<Dispatch>(job);
}

std::string form_text(Form form) {
  return fmt::format("{}, {}, {}, {}", form.streams, form.keeps_state, form.surely_on_chip,
                     form.depth);
}

}  // namespace

Workbench::Workbench(const std::string& device, Program::Files files)
    : device_(Device::open(device)), files_(std::move(files)) {
  const DeviceInfo& info = device_.info();
  if (info.id.starts_with("hip"))
    refuse("on an AMD GPU, the probe runs through Vulkan. Use --device vulkan.");
  require_compiler(info.target);
  facts_ = {info.id, info.name, info.multiprocessors, info.memory_bytes};
  capacity_ = info.id == "cpu" ? describe_cpu(facts_) : describe_gpu(facts_);
}

void Workbench::prepare(const Arena& arena, std::span<const Job> jobs) {
  std::map<std::string, std::function<void()>> builds;
  for (const Job& job : jobs) {
    if (std::holds_alternative<Specialising>(job)) continue;
    const Program program = program_for(job);
    builds[program.manifest().source + image_key(device_, program)] = [this, program] {
      compile_program(device_, program);
    };
    if (capacity_.emulated || !needs_kernels(job)) continue;
    builds[std::holds_alternative<Sync>(job) ? "~grid_sync"
                                             : "kernels " + form_text(form_for(job))] =
        [this, job] { kernels_image(job); };
  }
  // The longest builds have the last keys.
  std::vector<std::function<void()>> queue;
  for (auto entry = builds.rbegin(); entry != builds.rend(); ++entry)
    queue.push_back(entry->second);
  std::atomic<std::size_t> next = 0;
  std::vector<std::jthread> workers(Device::open("cpu").info().multiprocessors);
  for (std::jthread& worker : workers) {
    worker = std::jthread([&] {
      for (std::size_t i = next++; i < queue.size(); i = next++) {
        try {
          queue[i]();
        } catch (const std::exception&) {
          continue;  // The rows that need it will meet the same error, and report it.
        }
      }
    });
  }
  workers.clear();

  seed_ = arena.seed;
  data_ = device_.allocate<u32>(arena.data_bytes / 4);
  work_ = device_.allocate<u32>(arena.work_bytes / 4);
  if (!capacity_.emulated) mapped_ = allocate_mapped(facts_.id, facts_.multiprocessors);
  const auto filler = std::ranges::find_if(jobs, [](const Job& job) {
    return std::holds_alternative<Streaming>(job) || std::holds_alternative<Phases>(job);
  });
  if (filler != jobs.end())
    load(program_for(*filler))->submit("reset", *data_, data_->size(), seed_).wait();
}

Sampler Workbench::open(const Job& job) {
  return std::visit([this](const auto& each) { return open(each); }, job);
}

bool Workbench::on_chip(const Phases& job) const {
  return job.way == Way::resident && job.state_bytes <= facts_.on_chip_bytes;
}

Form Workbench::form_for(const Job& job) const {
  const auto* phases = std::get_if<Phases>(&job);
  if (phases == nullptr || capacity_.emulated) return {};
  const u64 bytes = std::max(phases->bytes, phases->state_bytes);
  const u32 quads =
      (shares_of(bytes, phases->shape.blocks).each + kPhaseThreads - 1) / kPhaseThreads;
  return {phases->bytes != 0, phases->state_bytes != 0, on_chip(*phases),
          std::clamp(std::bit_ceil(quads), 2U, Form::kAnyDepth)};
}

Program Workbench::program_for(const Job& job, u64 salt) const {
  constexpr std::array kSources{"streaming.cpp", "calls.cpp",     "phases.cpp",
                                "sync.cpp",      "constants.cpp", "calls.cpp"};
  static_assert(kSources.size() == std::variant_size_v<Job>);
  const std::string source = kSources.at(job.index());
  Program::Files files = files_;
  files["program.toml"] = fmt::format("source = '{}'", source);
  if (salt != 0) files[source] += fmt::format("// {}\n", salt);
  Program program = Program::from_files("probe", files);
  Manifest& manifest = program.manifest();
  const Shape shape = std::visit([](const auto& each) { return each.shape; }, job);
  manifest.nodes = shape.blocks;
  manifest.warps = shape.threads / 32;
  if (const auto* phases = std::get_if<Phases>(&job)) {
    const Link link = phases->way == Way::resident ? phases->link : Link::none;
    const Form form = form_for(job);
    manifest.constants = {{"link", static_cast<u32>(link)},
                          {"fences", phases->fences},
                          {"streams", form.streams},
                          {"keeps_state", form.keeps_state},
                          {"surely_on_chip", form.surely_on_chip},
                          {"depth", form.depth}};
  }
  if (const auto* sync = std::get_if<Sync>(&job)) {
    constexpr std::size_t kLargestBarrier = 128 << 10;
    constexpr std::size_t kLargestLock = 4 << 10;
    manifest.scratch_bytes = kLargestBarrier + kLargestLock * sync->groups;
  }
  return program;
}

Workbench::SharedMesh Workbench::load(const Program& program) const {
  auto mesh = std::make_shared<Mesh>(device_.load(program));
  mesh->set_park_delay(Seconds(0.05));  // So that it is awake from its reset to the timed task.
  return mesh;
}

std::string Workbench::kernels_image(const Job& job) const {
  if (capacity_.emulated) refuse("CUDA's streams, graphs and grid.sync need an NVIDIA GPU");
  if (!std::holds_alternative<Sync>(job)) {
    Program::Files files = files_;
    files["kernels.cu"].insert(0, fmt::format("#define PROBE_FORM {}\n", form_text(form_for(job))));
    return compile_cuda({files, "kernels.cu"}, device_.info().target).bytes;
  }
  try {
    return compile_cuda({files_, "grid_sync.cu", "cooperative_groups.h"}, device_.info().target)
        .bytes;
  } catch (const CompileError& error) {
    refuse("the toolkit's headers don't suit this NVRTC: {}", error.what());
  }
}

Launcher Workbench::launcher(const Job& job) const { return {facts_.id, kernels_image(job)}; }

Buffer<u32> Workbench::data(u64 first, u64 count) const {
  return part_of(device_, *data_, first, count);
}

Buffer<u32> Workbench::work(u64 first, u64 count) const {
  return part_of(device_, *work_, first, count);
}

void Workbench::reset(Mesh& mesh, u64 count, u64 random) const {
  mesh.submit("reset", work(0, whole_lines(count)), random, seed_).wait();
}

u32* Workbench::mapped() const { return mapped_.get(); }

u32 machine_code_hash(const std::string& image) {
  const auto read = [&]<class T>(T& to, std::size_t offset) {
    image.copy(reinterpret_cast<char*>(&to), sizeof(T), offset);
  };
  Elf64_Ehdr header{};
  read(header, 0);
  std::string code;
  for (std::size_t i = 0; i < header.e_shnum; ++i) {
    Elf64_Shdr section{};
    read(section, header.e_shoff + i * header.e_shentsize);
    if ((section.sh_flags & SHF_EXECINSTR) != 0)
      code.append(image, section.sh_offset, section.sh_size);
  }
  return std::hash<std::string>{}(code);
}

std::unique_ptr<Driver> open_mesh_driver(const std::string& device, const Program::Files& files) {
  return std::make_unique<Workbench>(device, files);
}

}  // namespace reside::probing
