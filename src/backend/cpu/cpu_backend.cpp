#include <sched.h>
#include <unistd.h>

#include <fstream>
#include <thread>

#include "backend/cpu/cpu_kernel.hpp"
#include "backend/cpu/mapping.hpp"

namespace reside::detail {
namespace {

unsigned usable_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof(cores), &cores) == 0 ? CPU_COUNT(&cores)
                                                          : std::thread::hardware_concurrency();
}

std::string processor_name() {
  std::ifstream facts("/proc/cpuinfo");
  for (std::string line; std::getline(facts, line);) {
    if (line.starts_with("model name")) return std::string(trimmed(split(line, ':').back()));
  }
  return "CPU";
}

class CpuMemory final : public Memory {
 public:
  explicit CpuMemory(std::size_t bytes) : mapping_(bytes), address_(mapping_->data()) {}
  explicit CpuMemory(void* borrowed) : address_(borrowed) {}

  void* address() const override { return address_; }
  bool borrowed() const override { return !mapping_; }
  const Backend& backend() const override { return cpu_backend(); }
  void read(std::span<std::byte> to, std::size_t offset) const override {
    std::copy_n(bytes() + offset, to.size(), to.data());
  }
  void read_counts(std::span<u64> to, std::size_t offset) const override {
    u64* from = reinterpret_cast<u64*>(bytes() + offset);
    for (u64& word : to) word = std::atomic_ref(*from++).load(std::memory_order_relaxed);
  }
  void write_count(u64 word, std::size_t offset) override {
    std::atomic_ref(*reinterpret_cast<u64*>(bytes() + offset)).store(word);
  }
  void write(std::span<const std::byte> from, std::size_t offset) override {
    std::ranges::copy(from, bytes() + offset);
  }

 private:
  std::byte* bytes() const { return static_cast<std::byte*>(address()); }

  std::optional<Mapping> mapping_;
  void* address_;
};

class CpuBackend final : public Backend {
 public:
  const DeviceInfo& info() const override { return info_; }
  unsigned max_crowding(unsigned /*warps*/) const override { return 1; }
  unsigned max_cluster() const override { return 1; }
  bool loads_need_idle() const override { return false; }
  bool has_streams() const override { return false; }
  bool has_watchdog() const override { return false; }

  bool is_busy(Stream stream) override {
    if (stream.handle() != nullptr) refuse("a mesh on the CPU takes only the null stream");
    return false;
  }

  std::unique_ptr<Memory> borrow(void* address, std::size_t bytes) override {
    if (address == nullptr && bytes != 0) refuse("a buffer can't borrow the null address");
    return std::make_unique<CpuMemory>(address);
  }

  std::unique_ptr<Memory> allocate(std::size_t bytes, Placement /*placement*/) override {
    return std::make_unique<CpuMemory>(bytes);
  }

  std::unique_ptr<Kernel> load(const std::string& image, unsigned warps,
                               const std::shared_ptr<Examination>& examination) override {
    return load_cpu_kernel(image, warps, info_.multiprocessors, examination);
  }

 private:
  DeviceInfo info_{"cpu",
                   processor_name(),
                   "cpu",
                   usable_cores(),
                   static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES)) * getpagesize(),
                   kMaxCpuSharedBytes};
};

}  // namespace

Backend& cpu_backend() {
  static auto* const backend = new CpuBackend;
  return *backend;
}

}  // namespace reside::detail
