#include "backend/cpu/printing.hpp"

#include <pthread.h>

#include <cstdio>
#include <string>

namespace reside::detail {

int print(const char* format, va_list arguments, bool shown) {
  va_list again;
  va_copy(again, arguments);
  const int length = std::vsnprintf(nullptr, 0, format, arguments);
  if (shown && length > 0) {
    std::string text(length, '\0');
    std::vsnprintf(text.data(), text.size() + 1, format, again);
    std::fwrite(text.data(), 1, text.size(), stdout);
    std::fflush(stdout);
  }
  va_end(again);
  return length;
}

void unlock_streams() {
#ifdef __GLIBC__
  // No function tells who holds a stream, but the layout of its lock is part of glibc's ABI.
  struct StreamLock {
    int word;
    int depth;
    pthread_t owner;
  };
  for (FILE* stream : {stdout, stderr}) {
    const auto* lock = static_cast<const volatile StreamLock*>(stream->_lock);
    while (lock != nullptr && lock->owner == pthread_self()) funlockfile(stream);
  }
#endif
}

}  // namespace reside::detail
