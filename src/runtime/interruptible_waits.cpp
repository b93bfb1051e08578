#include <reside/interruptible_waits.hpp>

namespace reside {
namespace {

constexpr std::chrono::milliseconds kCheckPeriod{50};

thread_local InterruptibleWaits* innermost_scope = nullptr;

}  // namespace

InterruptibleWaits::InterruptibleWaits(std::function<void()> check)
    : check_(std::move(check)),
      innermost_(&innermost_scope),
      outer_(std::exchange(*innermost_, this)) {}

InterruptibleWaits::~InterruptibleWaits() { *innermost_ = outer_; }

bool InterruptibleWaits::active() { return innermost_scope != nullptr && innermost_scope->check_; }

void InterruptibleWaits::poll() {
  if (!active()) return;
  InterruptibleWaits& scope = *innermost_scope;
  const auto now = std::chrono::steady_clock::now();
  if (now < scope.due_) return;
  if (std::exchange(scope.due_, now + kCheckPeriod) == decltype(now){}) return;
  const InterruptibleWaits not_again(nullptr);
  scope.check_();
}

}  // namespace reside
