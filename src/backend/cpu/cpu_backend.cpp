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

class CpuBackend final : public Backend {
 public:
  explicit CpuBackend(unsigned max_threads) : max_threads_(max_threads) {
    const auto memory_bytes = static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES)) * getpagesize();
    info_ = {"cpu", processor_name(), "cpu", usable_cores(), memory_bytes, kMaxCpuSharedBytes};
  }

  unsigned max_crowding(unsigned /*warps*/) const override { return 1; }
  bool is_capturing(Stream stream) override { return is_busy(stream); }

  bool is_busy(Stream stream) override {
    if (stream.handle() != nullptr) refuse("a mesh on the CPU takes only the null stream");
    return false;
  }

  std::shared_ptr<void> allocate(std::size_t bytes, Placement /*placement*/) override {
    const auto mapping = std::make_shared<Mapping>(bytes);
    // A stream over small pages waits for the page tables. It is only advice, so it may fail.
    if (bytes >= 4 << 20) madvise(mapping->data(), bytes, MADV_HUGEPAGE);
    return {mapping, mapping->data()};
  }

  void require_reachable(void* address, std::size_t bytes) override {
    if (address == nullptr && bytes != 0) refuse("a buffer can't borrow the null address");
  }

  void copy(void* to, const void* from, std::size_t bytes) override {
    std::copy_n(static_cast<const std::byte*>(from), bytes, static_cast<std::byte*>(to));
  }

  void copy_words(u64* to, const u64* from, std::size_t count) override {
    for (std::size_t i = 0; i < count; ++i)
      __atomic_store_n(to + i, __atomic_load_n(from + i, __ATOMIC_RELAXED), __ATOMIC_RELAXED);
  }

  std::unique_ptr<Kernel> load(const std::string& image, unsigned warps,
                               const std::shared_ptr<CpuHooks>& hooks) override {
    return load_cpu_kernel(image, warps, {info_.multiprocessors, max_threads_}, hooks);
  }

 private:
  unsigned max_threads_;
};

}  // namespace

Backend& new_cpu_backend(unsigned max_threads) { return *new CpuBackend(max_threads); }

Backend& cpu_backend() {
  constexpr unsigned kMaxThreads = 1U << 18;  // A stack and its page tables take about 6 KiB.
  static Backend& backend = new_cpu_backend(kMaxThreads);
  return backend;
}

}  // namespace reside::detail
