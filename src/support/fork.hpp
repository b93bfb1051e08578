// Living through fork(). A child has copies of the parent's locks, and none of its threads.
#pragma once

namespace reside::detail {

/// 0 in the first process, and one more in each forked child than in its parent.
unsigned fork_depth();

/// The process that made an object, as a member of it.
class OwningProcess {
 public:
  /// Whether the caller is a forked child of that process.
  bool is_ancestor() const { return depth_ != fork_depth(); }

 private:
  unsigned depth_ = fork_depth();
};

/// Makes fork() in other threads wait until the end of its scope. It is for code that holds a lock
/// of the whole process, such as the loader's, a compiler's or the cache's. The scope must not wait
/// for a task, or for a lock that is held outside such scopes. Scopes may nest.
/// A fork waits for 10 s at most, since before glibc 2.36 it keeps the loader from finishing. In
/// the child of one that gave up, the constructor throws Error.
class ForkGuard {
 public:
  ForkGuard();
  ~ForkGuard();
  ForkGuard(const ForkGuard&) = delete;
  ForkGuard& operator=(const ForkGuard&) = delete;
};

}  // namespace reside::detail
