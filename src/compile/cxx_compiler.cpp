// Compiles a program for the CPU, as a shared library, with the system's compiler.
#include <sys/utsname.h>

#include "compile/compiler.hpp"
#include "support/files.hpp"
#include "support/process.hpp"
#include "support/text.hpp"

namespace reside::detail {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

Words operator+(Words first, const Words& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Words named_command(const std::string& cxx) {
  // CXX may be a path with spaces in it, or a command such as "ccache g++".
  Words command{cxx};
  if (!find_executable(cxx)) {
    const std::vector<std::string_view> words = split(cxx, ' ');
    command.assign(words.begin(), words.end());
    std::erase(command, "");
  }
  const auto path = find_executable(command[0]);
  if (!path)
    refuse("the C++ compiler \"{}\", which CXX names, was not found. Correct CXX, or unset it.",
           cxx);
  command[0] = *path;
  return command;
}

Words find_command() {
  const std::string cxx(trimmed(environment("CXX")));
  if (!cxx.empty()) return named_command(cxx);
  for (const char* name : {"c++", "g++", "clang++"}) {
    if (const auto path = find_executable(name)) return {*path};
  }
  refuse(
      "no C++ compiler is on PATH, and the CPU device needs one. Install g++ or clang++, or name "
      "one in CXX.");
}

bool is_clang(Words command) {
  command[0] = fs::canonical(command[0]).filename();
  return std::ranges::any_of(
      command, [](const std::string& word) { return word.find("clang") != std::string::npos; });
}

#ifdef __x86_64__
/// The widest vectors that this processor has. Asking it from inside the process also gets the
/// right answer under a tool that emulates fewer instructions.
Words vector_options(bool clang) {
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") ||
      !__builtin_cpu_supports("bmi") || !__builtin_cpu_supports("bmi2")) {
    return {};
  }
  const bool v4 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
                  __builtin_cpu_supports("avx512cd") && __builtin_cpu_supports("avx512dq") &&
                  __builtin_cpu_supports("avx512vl");
  const Words level{v4 ? "-march=x86-64-v4" : "-march=x86-64-v3"};
  // GCC 12's vectoriser fuses a multiplication and an addition in spite of -ffp-contract=off, so
  // it is kept to widths for which it knows no such instruction.
  return clang ? level : level + Words{"-mno-fma", "-mno-avx512vl", "-mprefer-vector-width=256"};
}
#endif

/// For both C and C++.
Words common_options(const Flavor& flavor, bool clang) {
  Words options{flavor.debug                      ? "-O0"
                : flavor.sanitize || flavor.check ? "-O1"
                                                  : "-O2",
                "-fPIC", "-pipe", "-fvisibility=hidden",
                // The same bits as a GPU.
                "-ffp-contract=off", "-fno-math-errno",
                // Collectives pass values of any type through the same bytes.
                "-fno-strict-aliasing",
                // A large frame must not jump over a fiber's guard page.
                "-fstack-clash-protection",
                // An endless loop stays one, and its fault can name the line. addr2line
                // misreads the file names of DWARF 5.
                "-fno-finite-loops", "-gdwarf-4", "-g1",
                // The program has a printf of its own.
                "-fno-builtin-printf", "-U_FORTIFY_SOURCE"};
  const auto add = [&](const Words& more) { options = options + more; };
  // Tools must see each lane's own accesses, and ftz has no vector instructions.
  const bool lane_by_lane = flavor.debug || flavor.sanitize || flavor.check || flavor.ftz;
  add({lane_by_lane ? "-DRESIDE_LANE_BY_LANE" : "-fopenmp-simd"});
#ifdef __x86_64__
  if (__builtin_cpu_supports("fma")) add({"-DRESIDE_X86_FMA"});
  if (!lane_by_lane) add(vector_options(clang));
#else
  if (flavor.ftz)
    refuse("on the CPU, the float mode ftz needs x86-64. Set float = \"ieee\" in program.toml.");
  // A char is as on x86-64, and backend/cpu/detour_aarch64.cpp needs the register.
  add({"-fsigned-char", "-ffixed-x18"});
#endif
  if (flavor.debug || flavor.sanitize) add({"-g"});
  if (flavor.ftz) {
    // The compiler must not round for the processor, or make a choice between two values with an
    // instruction that flushes them. arch/cpu/ftz.h needs an assembler that sees SSE instructions.
    add({"-DRESIDE_FTZ", "-frounding-math", "-fno-tree-vectorize", "-mno-avx",
         clang ? "-fno-integrated-as" : "-fno-if-conversion"});
  }
  if (flavor.check) add({"-DRESIDE_CHECK"});
  if (flavor.trace) add({"-DRESIDE_TRACE"});
  if (flavor.sanitize) {
    add({"-fsanitize=address,undefined,float-cast-overflow", "-fno-sanitize-recover=all",
         "-fno-omit-frame-pointer",
         clang ? "-fsanitize-address-use-after-return=never" : "--param=asan-use-after-return=0"});
  } else if (flavor.check) {
    // A compiler doesn't announce what it takes the C library's functions to access.
    add({"-fsanitize=thread", "-DRESIDE_WATCH_ACCESSES", "-fno-omit-frame-pointer",
         "-fno-builtin-memset", "-fno-builtin-memcpy", "-fno-builtin-memmove"});
  }
#ifdef RESIDE_THREAD_SANITIZER
  add({"-fsanitize=thread", "-g", "-DRESIDE_LANE_BY_LANE"});
#endif
  return options;
}

class CxxCompiler final : public Compiler {
 public:
  explicit CxxCompiler(const Flavor& flavor) {
    const Words command = find_command();
    const Words common = command + common_options(flavor, is_clang(command));
    c_command_ =
        common + Words{"-c", "-std=gnu11", "-Werror=implicit-function-declaration", "-x", "c"};
    // A C++ program has the same headers as on a GPU.
    command_ = common + Words{"-shared",
                              "-std=c++20",
                              "-nostdinc",
                              "-fno-exceptions",
                              "-fno-rtti",
                              "-fno-threadsafe-statics",
                              "-Werror=return-type"};
    if (flavor.check && !flavor.sanitize) {
      libraries_ = {"-Wl,--wrap=memset,--wrap=memcpy,--wrap=memmove", "-nodefaultlibs", "-lm",
                    "-lc", "-lgcc"};
    }
  }

  std::string identity() const override {
    return fmt::format("{} {}", file_identity(command_[0]),
                       fmt::join(command_ + c_command_ + libraries_, " "));
  }

  Compiled compile(const Staged& staged) const override {
    const fs::path library = staged.unit.parent_path() / "program.so";
    Words includes{"-I" + staged.sources.string(), "-I" + staged.headers.string()};
    for (const fs::path& folder : staged.more_headers)
      includes.push_back("-idirafter" + folder.string());
    std::vector<Words> steps{command_ + includes +
                             Words{"-I" + staged.libc.string(), staged.unit, "-o", library}};
    if (!staged.c_unit.empty()) {
      const fs::path object = staged.unit.parent_path() / "program.o";
      steps[0].push_back(object);
      steps.insert(steps.begin(),
                   c_command_ + includes +
                       Words{"-I" + staged.c_libc.string(), staged.c_unit, "-o", object});
    }
    steps.back() = steps.back() + libraries_;
    for (const Words& step : steps) {
      const Finished finished = run_process(step, staged.original_folder);
      if (finished.status != 0)
        return {"", fmt::format("{}{}{} ended with status {}", finished.out, finished.err, step[0],
                                finished.status)};
    }
    return {read_file(library, std::size_t{1} << 30), ""};
  }

 private:
  Words c_command_;
  Words command_;
  Words libraries_;
};

}  // namespace

std::unique_ptr<Compiler> find_cxx_compiler(const Flavor& flavor) {
  return std::make_unique<CxxCompiler>(flavor);
}

fs::path sanitizer_library() {
  const Words command = find_command();
  utsname system{};
  uname(&system);
  const std::string name =
      is_clang(command) ? fmt::format("libclang_rt.asan-{}.so", system.machine) : "libasan.so";
  const fs::path path = trimmed(run_process(command + Words{"-print-file-name=" + name}, ".").out);
  if (!path.is_absolute())
    refuse("{} has no {}, which sanitizing needs. Install its sanitizer libraries.", command[0],
           name);
  return path;
}

}  // namespace reside::detail
