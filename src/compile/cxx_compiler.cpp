// Compiles a program for the CPU, as a shared library, with the system's C++ compiler.
#include "compile/compiler.hpp"
#include "support/files.hpp"
#include "support/process.hpp"
#include "support/text.hpp"

namespace reside::detail {
namespace {

constexpr std::array kOptions{
    "-std=c++20",
    "-O2",
    "-shared",
    "-fPIC",
    "-pipe",
    "-fvisibility=hidden",
    // The same bits as a GPU, and the same headers.
    "-ffp-contract=off",
    "-fno-math-errno",
    "-nostdinc",
    "-fno-exceptions",
    "-fno-rtti",
    "-fno-threadsafe-statics",
    // Collectives pass values of any type through the same bytes.
    "-fno-strict-aliasing",
    // A large frame must not jump over a fiber's guard page.
    "-fstack-clash-protection",
    "-Werror=return-type",

#ifdef __SANITIZE_THREAD__
    "-fsanitize=thread",
    "-g",
#endif
};

class CxxCompiler final : public Compiler {
 public:
  explicit CxxCompiler(std::vector<std::string> command) : command_(std::move(command)) {
    command_.insert(command_.end(), kOptions.begin(), kOptions.end());
  }

  std::string identity() const override {
    return fmt::format("{} {}", file_identity(command_[0]),
                       fmt::join(command_.begin() + 1, command_.end(), " "));
  }

  Compiled compile(const Staged& staged) const override {
    const std::filesystem::path library = staged.unit.parent_path() / "program.so";
    std::vector<std::string> arguments = command_;
    for (const std::filesystem::path& folder : staged.include_folders)
      arguments.push_back("-I" + folder.string());
    arguments.insert(arguments.end(), {staged.unit, "-o", library});
    const Finished finished = run_process(arguments, staged.original_folder);
    if (finished.status != 0)
      return {"", fmt::format("{}{}{} ended with status {}", finished.out, finished.err,
                              command_[0], finished.status)};
    return {read_file(library, std::size_t{1} << 30), ""};
  }

 private:
  std::vector<std::string> command_;
};

std::unique_ptr<Compiler> named_compiler(const std::string& cxx) {
  // CXX may be a path with spaces in it, or a command such as "ccache g++".
  std::vector<std::string> command{cxx};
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
  return std::make_unique<CxxCompiler>(command);
}

}  // namespace

std::unique_ptr<Compiler> find_cxx_compiler() {
  const std::string cxx(trimmed(environment("CXX")));
  if (!cxx.empty()) return named_compiler(cxx);
  for (const char* name : {"c++", "g++", "clang++"}) {
    if (const auto path = find_executable(name))
      return std::make_unique<CxxCompiler>(std::vector<std::string>{*path});
  }
  refuse(
      "no C++ compiler is on PATH, and the CPU device needs one. Install g++ or clang++, or name "
      "one in CXX.");
}

}  // namespace reside::detail
