// Where one version of a mesh is in its life.
#pragma once

#include <atomic>

namespace reside::detail {

///     parked --launch--> resident --park--> parked
///     parked or resident --begin_stop--> stopping --finish_stop--> stopped or stuck
///
/// The engine's mutex serialises the transitions. Any thread may ask about the kernel.
class MeshState {
 public:
  enum class Kernel {
    parked,    ///< No launch takes further tasks, though one may still be running earlier ones.
    resident,  ///< The latest launch does.
    stopping,  ///< After a fault or a request. Only Outcomes say from here on how tickets ended.
    stopped,   ///< Every ticket has its Outcome.
    stuck,     ///< The same, but the kernel did not leave when it was asked to.
  };

  /// Whether calls may add work. That is apart from what the kernel does: a sealed mesh finishes
  /// its tasks, and a closed one its launches.
  enum class Intake {
    open,
    sealed,  ///< For a reset or an upgrade, which may yet fail.
    closed,
  };

  void launch() { kernel_ = Kernel::resident; }

  /// Returns whether it was resident.
  bool park() {
    if (!resident()) return false;
    kernel_ = Kernel::parked;
    return true;
  }

  void begin_stop() { kernel_ = Kernel::stopping; }
  void finish_stop(bool kernel_left) { kernel_ = kernel_left ? Kernel::stopped : Kernel::stuck; }

  void seal() { intake_ = Intake::sealed; }
  void unseal() { intake_ = Intake::open; }
  void close() { intake_ = Intake::closed; }

  bool resident() const { return kernel_ == Kernel::resident; }
  bool halted() const { return kernel_ >= Kernel::stopping; }
  bool has_stopped() const { return kernel_ >= Kernel::stopped; }
  bool stuck() const { return kernel_ == Kernel::stuck; }

  bool takes_work() const { return intake_ == Intake::open; }
  bool closed() const { return intake_ == Intake::closed; }

 private:
  std::atomic<Kernel> kernel_ = Kernel::parked;
  std::atomic<Intake> intake_ = Intake::open;
};

}  // namespace reside::detail
