// The entry point of each fuzzer. A parser may refuse its text with an Error, and nothing else.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <reside/error.hpp>
#include <string>

void try_text(const std::string& text);

inline void require(bool holds) {
  if (!holds) std::abort();
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    try_text({reinterpret_cast<const char*>(data), size});
  } catch (const reside::Error& error) {
    require(*error.what() != 0);
  }
  return 0;
}
