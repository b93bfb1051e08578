#include "support/fork.hpp"

#include <pthread.h>

namespace reside::detail {
namespace {

// A fork goes ahead of new guards, or threads that load in turn would keep it waiting for ever.
constexpr pthread_rwlock_t kFreeForkLock = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;

pthread_rwlock_t fork_lock = kFreeForkLock;
unsigned forks = 0;
thread_local unsigned open_guards = 0;

void before_fork() { pthread_rwlock_wrlock(&fork_lock); }
void after_fork_in_parent() { pthread_rwlock_unlock(&fork_lock); }

void after_fork_in_child() {
  fork_lock = kFreeForkLock;
  ++forks;
}

[[maybe_unused]] const int fork_handlers =
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);

}  // namespace

unsigned fork_depth() { return forks; }

ForkGuard::ForkGuard() {
  if (open_guards++ == 0) pthread_rwlock_rdlock(&fork_lock);
}

ForkGuard::~ForkGuard() {
  if (--open_guards == 0) pthread_rwlock_unlock(&fork_lock);
}

}  // namespace reside::detail
