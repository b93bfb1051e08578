#include "backend/cpu/crash.hpp"

#include <csetjmp>
#include <csignal>
#include <mutex>

#include "backend/cpu/fiber_node.hpp"
#include "backend/cpu/printing.hpp"

namespace reside::detail {
namespace {

struct Landing {
  sigjmp_buf place;
  volatile int signal;
  const void* volatile address;
};

thread_local Landing* landing = nullptr;
std::array<struct sigaction, NSIG> earlier_actions;

void on_signal(int signal, siginfo_t* info, void* context) {
  const bool from_instruction = info->si_code > 0;
  if (landing != nullptr && from_instruction && FiberNode::running_thread() != nullptr) {
    landing->signal = signal;
    landing->address = info->si_addr;
    siglongjmp(landing->place, 1);
  }
  const struct sigaction& earlier = earlier_actions[signal];
  if (earlier.sa_handler == SIG_DFL || earlier.sa_handler == SIG_IGN) {
    sigaction(signal, &earlier, nullptr);
    if (!from_instruction) raise(signal);  // An instruction runs again by itself.
  } else if ((earlier.sa_flags & SA_SIGINFO) != 0) {
    earlier.sa_sigaction(signal, info, context);
  } else {
    earlier.sa_handler(signal);
  }
}

void install_handlers() {
  struct sigaction action{};
  action.sa_sigaction = on_signal;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK;
  for (const int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL})
    sigaction(signal, &action, &earlier_actions[signal]);
}

/// Somewhere for the handler to run when a fiber's own stack is full.
class SignalStack {
 public:
  SignalStack() {
    const stack_t stack{memory_.data(), 0, memory_.size()};
    sigaltstack(&stack, &earlier_);
  }
  ~SignalStack() { sigaltstack(&earlier_, nullptr); }
  SignalStack(const SignalStack&) = delete;
  SignalStack& operator=(const SignalStack&) = delete;

 private:
  Mapping memory_{256 << 10};
  stack_t earlier_{};
};

Verdict describe(const Landing& crash) {
  const FiberThread& thread = *FiberNode::running_thread();
  const std::string who = fmt::format("\n  Thread {} of node {}", thread.thread, thread.node);
  const char* remedy = "To see the line, run it with --sanitize, or with --debug in gdb.";
  const Fault::Place place{thread.node, thread.ticket(), "", 0};
  if (crash.signal == SIGSEGV && FiberNode::is_stack_guard(crash.address)) {
    return {Fault::Kind::stack_overflow,
            fmt::format(" had a stack overflow{} used up its {} KiB of stack.\n  Look for deep "
                        "recursion or a large local array. {}",
                        who, kProgramStackBytes >> 10, remedy),
            place};
  }
  const std::string what =
      crash.signal == SIGFPE ? "divided an integer by zero, or overflowed a division"
      : crash.signal == SIGILL
          ? "reached a trap, which the compiler puts in for undefined behaviour"
          : fmt::format("used the bad address {}", static_cast<const void*>(crash.address));
  return {Fault::Kind::crash, fmt::format(" crashed{} {}.\n  {}", who, what, remedy), place};
}

}  // namespace

std::optional<Verdict> survive_crash(const std::function<void()>& run) {
  // A sanitizer has more to say about a crash.
  if (race_notes::kActive || address_notes::active()) {
    run();
    return std::nullopt;
  }
  static std::once_flag installed;
  std::call_once(installed, install_handlers);
  const SignalStack stack;
  Landing here{};
  landing = &here;
  if (sigsetjmp(here.place, 1) == 0) run();
  landing = nullptr;
  if (here.signal == 0) return std::nullopt;
  unlock_streams();
  return describe(here);
}

}  // namespace reside::detail
