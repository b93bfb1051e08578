// A suspended stack, and the switch between two. A fiber ends by switching away for good, as a GPU
// thread exits, so nothing is ever unwound.
#pragma once

#include <boost/context/detail/fcontext.hpp>
#include <span>

#include "backend/cpu/race_notes.hpp"
#include "support/address_notes.hpp"

/// As Boost's jump_fcontext.
extern "C" boost::context::detail::transfer_t reside_jump(boost::context::detail::fcontext_t to,
                                                          void* data);

namespace reside::detail {

class FiberContext {
 public:
  using Transfer = boost::context::detail::transfer_t;

  /// The first switch to it calls `entry`, which must call `arrive` and never return.
  void prepare(std::span<unsigned char> stack, void (*entry)(Transfer)) {
    stack_ = {stack.data(), stack.size()};
    race_note = race_notes::create();
    handle_ =
        boost::context::detail::make_fcontext(stack.data() + stack.size(), stack.size(), entry);
  }

  /// Suspends this one, which is running.
  [[gnu::always_inline]] void switch_to(FiberContext& next) {
    race_notes::switch_to(next.race_note);
    if (address_notes::active()) address_notes::start_switch(next.stack_);
    arrive(reside_jump(next.handle_, this));
  }

  static void arrive(Transfer from) {
    FiberContext& previous = *static_cast<FiberContext*>(from.data);
    if (address_notes::active()) address_notes::finish_switch(previous.stack_);
    previous.handle_ = from.fctx;
  }

  void* race_note = nullptr;

 private:
  boost::context::detail::fcontext_t handle_ = nullptr;
  address_notes::Stack stack_;
};

}  // namespace reside::detail
