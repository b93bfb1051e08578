#include "support/fork.hpp"

#include <pthread.h>

#include "support/text.hpp"

namespace reside::detail {
namespace {

// A fork goes ahead of new guards, or threads that load in turn would keep it waiting for ever.
constexpr pthread_rwlock_t kFreeForkLock = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;

pthread_rwlock_t fork_lock = kFreeForkLock;
unsigned forks = 0;
thread_local unsigned open_guards = 0;
thread_local bool fork_has_lock = false;
bool forked_inside_guard = false;

void before_fork() {
  constexpr time_t kLongestWait = 10;
  timespec limit{};
  clock_gettime(CLOCK_REALTIME, &limit);
  limit.tv_sec += kLongestWait;
  fork_has_lock = pthread_rwlock_timedwrlock(&fork_lock, &limit) == 0;
}

void after_fork_in_parent() {
  if (fork_has_lock) pthread_rwlock_unlock(&fork_lock);
}

void after_fork_in_child() {
  fork_lock = kFreeForkLock;
  forked_inside_guard = forked_inside_guard || !fork_has_lock;
  ++forks;
}

[[maybe_unused]] const int fork_handlers =
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);

}  // namespace

unsigned fork_depth() { return forks; }

ForkGuard::ForkGuard() {
  if (forked_inside_guard) {
    refuse(
        "Reside can't be used after a fork that came while another thread was loading a program. "
        "Fork before or after loads, or start the child afresh.");
  }
  if (open_guards++ == 0) pthread_rwlock_rdlock(&fork_lock);
}

ForkGuard::~ForkGuard() {
  if (--open_guards == 0) pthread_rwlock_unlock(&fork_lock);
}

}  // namespace reside::detail
