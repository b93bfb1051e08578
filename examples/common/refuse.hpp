#pragma once

#include <fmt/format.h>

#include <reside/error.hpp>

namespace examples {

template <class... Arguments>
[[noreturn]] void refuse(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  throw reside::Error(fmt::format(format, std::forward<Arguments>(arguments)...));
}

}  // namespace examples
