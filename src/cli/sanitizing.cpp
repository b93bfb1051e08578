#include "cli/sanitizing.hpp"

#include <iostream>

#include "compile/compiler.hpp"
#include "support/address_notes.hpp"
#include "support/process.hpp"
#include "support/text.hpp"

namespace reside::cli {

std::optional<int> rerun_with_sanitizer(std::vector<std::string> command_line, Output& output) {
  using detail::environment;
  if (detail::address_notes::active()) {
    unsetenv("LD_PRELOAD");  // The compiler must not run under it.
    return std::nullopt;
  }
  const std::string library = detail::sanitizer_library();
  if (environment("LD_PRELOAD") == library) detail::refuse("cannot load {}", library);
  setenv("LD_PRELOAD", library.c_str(), 1);
  // Of two settings the later holds, so the user's own come last.
  setenv("ASAN_OPTIONS", ("detect_leaks=0:handle_sigill=1:" + environment("ASAN_OPTIONS")).c_str(),
         1);
  command_line[0] = std::filesystem::read_symlink("/proc/self/exe");
  const detail::Finished finished = detail::run_process(command_line, ".");
  if (!output.as_json) std::cout << finished.out << std::flush;
  std::cerr << finished.err;
  // A sanitizer ends the process before it can print.
  if (output.as_json)
    output.json = finished.out.empty() ? Json{{"error", finished.err}} : Json::parse(finished.out);
  return finished.status;
}

}  // namespace reside::cli
