#include "backend/cpu/source_line.hpp"

#include <charconv>
#include <cstring>
#include <sstream>

#include "compile/program_file.hpp"
#include "support/process.hpp"
#include "support/text.hpp"

namespace reside::detail {
namespace {

template <class T>
T code_at(std::uintptr_t at) {
  T value{};
  std::memcpy(&value, reinterpret_cast<const void*>(at), sizeof(T));  // NOLINT(*-no-int-to-ptr)
  return value;
}

#ifdef __x86_64__
/// Whether the bytes there could be a jump to `target`, with or without a condition.
bool jumps_to(std::uintptr_t at, std::uintptr_t target) {
  const auto opcode = code_at<std::uint8_t>(at);
  const bool is_short = opcode == 0xeb || opcode / 16 == 7;
  const bool is_near = opcode == 0xe9 || (opcode / 16 == 8 && code_at<std::uint8_t>(at - 1) == 15);
  return (is_short && at + 2 + code_at<std::int8_t>(at + 1) == target) ||
         (is_near && at + 5 + code_at<std::int32_t>(at + 1) == target);
}
#else
bool jumps_to(std::uintptr_t at, std::uintptr_t target) {
  if (at % 4 != 0) return false;
  const auto word = code_at<std::uint32_t>(at);
  const auto leads = [&](int first, int bits) {
    const std::int32_t words =
        static_cast<std::int32_t>(word << (32 - first - bits)) >> (32 - bits);
    return at + 4 * std::int64_t{words} == target;
  };
  if (word >> 26 == 5) return leads(0, 26);                                  // b
  if (word >> 24 == 0x54 || (word >> 25 & 63) == 0x1a) return leads(5, 19);  // b.cond, cbz, cbnz
  return (word >> 25 & 63) == 0x1b && leads(5, 14);                          // tbz, tbnz
}
#endif

/// A jump to `target`, or else the instruction before it.
std::uintptr_t way_into(std::uintptr_t target, CodeRange code) {
  for (std::uintptr_t at = code.begin + 1; code.contains(at + 4); ++at) {
    if (at != target && jumps_to(at, target)) return at;
  }
  return target - 1;
}

/// What one of the linker's companions prints. A finding is worth more than its line, so this is
/// empty if the tool fails.
std::string listing_of(const char* name, std::vector<std::string> arguments) {
  const auto tool = find_executable(name);
  if (!tool) return "";
  arguments.insert(arguments.begin(), *tool);
  try {
    return run_process(arguments, "/").out;
  } catch (const Error&) {
    return "";
  }
}

}  // namespace

std::optional<InVariable> find_variable(const std::string& library, CodeRange code,
                                        const void* at) {
  const std::uintptr_t address = reinterpret_cast<std::uintptr_t>(at) - code.base;
  const std::string listing = listing_of("nm", {"--demangle", "--print-size", library});
  for (const std::string_view entry : split(listing, '\n')) {
    std::istringstream fields{std::string(entry)};
    std::uintptr_t first = 0;
    std::size_t bytes = 0;
    char kind = 0;
    std::string name;
    fields >> std::hex >> first >> bytes >> kind >> std::ws;
    // A symbol with no size has its kind in that column, which may pass for a digit.
    if (std::getline(fields, name) && entry.find(' ', 17) == 33 && address - first < bytes)
      return InVariable{name, address - first};
  }
  return std::nullopt;
}

SourceLine find_source_line(const std::string& library, CodeRange code, const Backtrace& calls) {
  if (calls[0] == 0) return {};
  std::vector<std::string> command{"--inlines", "-e", library};
  // An optimiser leaves an empty loop with no line. The code that leads into it is the next best.
  const bool empty = jumps_to(calls[0], calls[0]);
  for (const std::uintptr_t call : empty ? Backtrace{way_into(calls[0], code)} : calls)
    if (call != 0) command.push_back(fmt::format("{:#x}", call - code.base));
  const std::string listing = listing_of("addr2line", command);
  for (const std::string_view entry : split(listing, '\n')) {
    const std::size_t colon = entry.rfind(':');
    if (colon == std::string_view::npos || !is_program_file(entry)) continue;
    SourceLine found{std::filesystem::path(entry.substr(0, colon)).filename()};
    std::from_chars(entry.data() + colon + 1, entry.data() + entry.size(), found.line);
    if (found.line != 0) return found;
  }
  return {};
}

}  // namespace reside::detail
