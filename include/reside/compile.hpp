// A program as the host sees it: its manifest, its source, and what it declares.
#pragma once

#include <array>
#include <cstddef>
#include <filesystem>
#include <reside/error.hpp>
#include <reside/value.hpp>
#include <vector>

namespace reside {

/// MESH_PROG_RESULTS.
constexpr std::size_t kJobRecords = 64;

/// The contents of program.toml. docs/reference/manifest.md describes each key.
struct Manifest {
  struct Field {
    std::string name;
    Type type;
    std::size_t offset = 0;
  };

  /// Bytes of the view. It has none if the manifest doesn't give it.
  struct Window {
    std::size_t offset = 0;
    std::size_t bytes = 0;
  };

  struct Inbox {
    std::size_t offset = 0;
    std::size_t capacity = 0;
    std::size_t record_bytes = 0;
  };

  enum class Floats { ieee, ftz };
  enum class Policy { on_demand, periodic, continuous, job };
  enum class InFlight { batch, free };

  std::string name;
  std::string source;
  std::optional<unsigned> nodes;  ///< Empty for "fit".
  unsigned warps = 8;
  std::size_t view_bytes = 0;
  std::size_t shared_bytes = 0;
  std::size_t scratch_bytes = 0;
  std::uint32_t param = 0;
  std::optional<Floats> floats;  ///< The key `float`. Empty for the source's default.
  std::array<std::string, detail::kCounters> counters;
  std::vector<Field> fields;
  Constants constants;
  std::vector<std::string> backends;
  std::size_t kept_bytes = 0;
  Policy policy = Policy::on_demand;
  double hz = 0;

  // For C programs alone.
  unsigned fanout = 1;
  InFlight in_flight = InFlight::batch;
  std::optional<Inbox> inbox;
  std::string inbox_type;
  std::map<std::string, std::string> feeds;  ///< Each consumer's name, and its records' type.
  Window request;
  Window response;
  Window job_base;
  Window job_out;  ///< The first of kJobRecords records, like the next.
  Window job_payload;
};

/// The tasks and constants of a compiled program.
struct Interface {
  struct Parameter : Type {
    std::string name;  ///< Empty if the source gives it none, or a macro hides it.
  };

  struct Task {
    std::string name;  ///< Empty for the init task.
    bool grid = false;
    std::vector<Parameter> parameters;  ///< After the Node& or Grid&.
    Type result;
    unsigned index = 0;
    bool can_serve = false;
    bool has_workspace = false;
  };

  struct Constant {
    std::string name;
    Type type;
    Value default_value;
    Value value;
  };

  /// Throws an Error that lists the tasks if there is none of this name.
  const Task& task(std::string_view name) const;

  std::optional<Task> init;
  std::vector<Task> tasks;
  std::vector<Constant> constants;
  bool cached = false;  ///< No compiler had to run.
};

/// Such as "scale(Grid&, Span<f32>, f32) -> u32".
std::string to_string(const Interface::Task& task);

/// Paths of libnvrtc.so to try first, with colons between them, unless RESIDE_NVRTC is set. Call it
/// before any compile.
void prefer_nvrtc(std::string paths);

/// How to compile a program for finding its bugs. docs/guides/debugging.md describes each.
struct Debugging {
  bool debug = false;     ///< For gdb on the CPU; with line information on a GPU.
  bool sanitize = false;  ///< With AddressSanitizer and UBSan, on the CPU only.
  bool trace = false;     ///< Records a timeline for Mesh::trace.
};

class Program {
 public:
  /// File contents by their path within the program's folder.
  using Files = std::map<std::string, std::string>;

  /// Reads a folder's program.toml, its source, and every header that the source reaches.
  static Program open(const std::filesystem::path& folder);

  /// The same from memory. Without a "program.toml", the manifest has its defaults.
  static Program from_files(const std::string& name, const Files& files);

  /// Changes take effect at the next build or load, except to `source`.
  Manifest& manifest() { return manifest_; }
  const Manifest& manifest() const { return manifest_; }

  Debugging& debugging() { return debugging_; }
  const Debugging& debugging() const { return debugging_; }

  /// The source and its headers.
  const Files& files() const { return files_; }

  /// Empty for a program from memory.
  const std::filesystem::path& folder() const { return folder_; }

  /// Compiles into the cache, for "cpu" or a GPU's "sm_90", "gfx942" and so on. It needs no GPU.
  Interface build(std::string_view target, const Constants& constants = {}) const;

 private:
  Program() = default;

  Manifest manifest_;
  Debugging debugging_;
  Files files_;
  std::filesystem::path folder_;
};

}  // namespace reside
