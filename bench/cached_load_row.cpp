// How long a small program takes to load from the cache on disk, beside compiling it.
#include <cstdlib>
#include <random>

#include "rows.hpp"
#include "support/files.hpp"
#include "support/process.hpp"

namespace bench {
namespace {

namespace fs = std::filesystem;

double milliseconds(const std::function<void()>& action) {
  const auto start = std::chrono::steady_clock::now();
  action();
  return reside::Seconds(std::chrono::steady_clock::now() - start).count() * 1e3;
}

Figures measure(const reside::Device& device) {
  const reside::detail::TemporaryFolder folder;
  const fs::path program = folder.path() / "hello";
  // Another process compiles, so that this one's cache in memory has never seen the program.
  const auto reside = [&](std::vector<std::string> arguments) {
    arguments.insert(arguments.begin(),
                     fs::read_symlink("/proc/self/exe").parent_path() / "reside");
    const reside::detail::Finished finished =
        reside::detail::run_process(arguments, fs::current_path());
    if (finished.status != 0) throw reside::Error(finished.err);
  };
  reside({"new", program});
  return median_of_runs([&] {
    const unsigned scale = std::random_device{}();
    const double compile = milliseconds([&] {
      reside({"build", program, "--target", device.info().target, "--set",
              "scale=" + std::to_string(scale)});
    });
    std::optional<reside::Mesh> mesh;
    const double load = milliseconds([&] { mesh = device.load(program, {{"scale", scale}}); });
    if (!mesh->interface().cached)
      throw reside::Error(
          "the cache on disk kept nothing. Set RESIDE_CACHE_DIR to a folder that you can write "
          "to.");
    if (mesh->submit("sum_of_squares", 3).wait().as<double>() != 5.0 * scale)
      throw WrongResult("the loaded program gave a wrong sum");
    return Figures{load, compile};
  });
}

}  // namespace

Row cached_load_row() {
  return {"cached_load", "compiling it with reside build", "ms", false, measure};
}

}  // namespace bench
