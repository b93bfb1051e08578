#include "backend/cpu/preemption.hpp"

#include <unistd.h>
#include <unwind.h>

#include <atomic>
#include <csignal>
#include <mutex>

#include "backend/cpu/detour.hpp"
#include "backend/cpu/fiber_node.hpp"

#ifdef RESIDE_THREAD_SANITIZER
// The sanitizer's own sigaction would hold a signal back until the program called the C library.
extern "C" int __sigaction(int, const struct sigaction*, struct sigaction*);
#define RESIDE_SIGACTION __sigaction
#else
#define RESIDE_SIGACTION sigaction
#endif

namespace reside::detail {
namespace {

/// In the thread's own time, so that a debugger or a busy machine ends no slice.
constexpr long kPreemptAfterNs = 20'000'000;
constexpr long kRetryNs = 1'000'000;

thread_local Preemption* own_preemption = nullptr;
struct sigaction earlier_urgent_action;
CodeRange scheduler_code;

// A forked child must not find it held.
std::mutex install_mutex;
void lock_install() { install_mutex.lock(); }
void unlock_install() { install_mutex.unlock(); }
[[maybe_unused]] const int install_fork_handlers =
    pthread_atfork(lock_install, unlock_install, unlock_install);

/// Calls `visit` for each frame, for as long as that returns true.
template <class Visit>
void walk_stack(Visit visit) {
  _Unwind_Backtrace(
      [](_Unwind_Context* frame, void* visitor) {
        return (*static_cast<Visit*>(visitor))(frame) ? _URC_NO_REASON : _URC_END_OF_STACK;
      },
      &visit);
}

}  // namespace

struct Detour {
  RESIDE_UNINSTRUMENTED static void on_signal(int signal, siginfo_t* info, void* context) {
    if (info->si_code == SI_TIMER && info->si_value.sival_ptr == &earlier_urgent_action) {
      if (own_preemption != nullptr) divert(static_cast<ucontext_t*>(context)->uc_mcontext);
      return;
    }
    // The host's handler may in turn pass the signal on to this one.
    static std::atomic<pthread_t> passing_on;
    const struct sigaction& earlier = earlier_urgent_action;
    if (earlier.sa_handler == SIG_DFL || earlier.sa_handler == SIG_IGN ||
        passing_on.exchange(pthread_self()) == pthread_self()) {
      return;
    }
    if ((earlier.sa_flags & SA_SIGINFO) != 0) {
      earlier.sa_sigaction(signal, info, context);
    } else {
      earlier.sa_handler(signal);
    }
    passing_on = {};
  }

  RESIDE_UNINSTRUMENTED static void divert(mcontext_t& registers) {
    FiberThread* const thread = FiberNode::running_thread();
    if (thread == nullptr || !thread->in_task || thread->uninterrupted ||
        thread->detoured_from != 0)
      return;
    const auto detour = reinterpret_cast<Register>(&reside_detour);
    const auto next = static_cast<std::uintptr_t>(next_instruction(registers));
    if (own_preemption->program_.contains(next)) {
      thread->detoured_from = next;
      next_instruction(registers) = detour;
    } else if (!scheduler_code.contains(next) && !race_notes::kActive) {
      // A loop around memset is hardly ever in the program, so that call's return is diverted. A
      // switch of stacks can't be unwound, and ThreadSanitizer must not be entered twice.
      walk_stack([&](_Unwind_Context* frame) {
        const std::uintptr_t at = _Unwind_GetIP(frame);
        if (!own_preemption->program_.contains(at)) return true;
        const std::uintptr_t stack = _Unwind_GetCFA(frame);
        Register* const slot = return_slot(registers, stack);
        auto* const top = reinterpret_cast<void*>(stack - 1);  // NOLINT(performance-no-int-to-ptr)
        if (slot != nullptr && *slot == static_cast<Register>(at) && FiberNode::is_on_stack(top))
          thread->detoured_from = std::exchange(*slot, detour);
        return false;
      });
    }
  }

  /// The host may have set a handler of its own since the last launch, or put this one back with
  /// other flags.
  static void install() {
    const std::scoped_lock lock(install_mutex);
    struct sigaction action{};
    RESIDE_SIGACTION(SIGURG, nullptr, &action);
    if (action.sa_sigaction == on_signal && (action.sa_flags & SA_SIGINFO) != 0) return;
    if (action.sa_sigaction == on_signal) action = {};
    scheduler_code = CodeRange::around(reinterpret_cast<const void*>(&reside_detour));
    walk_stack([](auto...) { return false; });  // The unwinder's first use is no job for a handler.
    earlier_urgent_action = std::exchange(action, {});
    action.sa_sigaction = on_signal;
    action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART;
    RESIDE_SIGACTION(SIGURG, &action, nullptr);
  }

  static void interrupt() { own_preemption->interrupt_(); }
};

Preemption::Preemption(CodeRange program, void (*interrupt)())
    : program_(program), interrupt_(interrupt) {
  Detour::install();
  sigset_t urgent;
  sigemptyset(&urgent);
  sigaddset(&urgent, SIGURG);
  pthread_sigmask(SIG_UNBLOCK, &urgent, nullptr);
  sigevent event{};
  event.sigev_notify = SIGEV_THREAD_ID;
  event.sigev_signo = SIGURG;
  event.sigev_value.sival_ptr = &earlier_urgent_action;
  event._sigev_un._tid = gettid();
  // Without one, the host reports an endless loop as one that can't be stopped.
  has_timer_ = timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &timer_) == 0;
  own_preemption = this;
}

Preemption::~Preemption() {
  own_preemption = nullptr;
  if (has_timer_) timer_delete(timer_);
}

RESIDE_UNINSTRUMENTED void Preemption::renew(u64 now_ns) {
  Preemption& self = *own_preemption;
  if (!self.has_timer_ || now_ns - self.renewed_ns_ < kPreemptAfterNs / 4) return;
  self.renewed_ns_ = now_ns;
  const itimerspec times{{0, kRetryNs}, {0, kPreemptAfterNs}};
  timer_settime(self.timer_, 0, &times, nullptr);
}

Backtrace Preemption::backtrace() {
  const CodeRange& program = own_preemption->program_;
  Backtrace calls{};
  std::size_t count = 0;
  walk_stack([&](_Unwind_Context* frame) {
    int interrupted = 0;
    const std::uintptr_t at = _Unwind_GetIPInfo(frame, &interrupted);
    if (!program.contains(at)) return count == 0;
    calls[count++] = at - (interrupted != 0 ? 0 : 1);
    return count < calls.size();
  });
  return calls;
}

}  // namespace reside::detail

__attribute__((used)) void reside_on_detour(std::uintptr_t* return_address) {
  reside::detail::FiberThread& thread = *reside::detail::FiberNode::running_thread();
  *return_address = thread.detoured_from;
  reside::detail::Detour::interrupt();
  thread.detoured_from = 0;
}
