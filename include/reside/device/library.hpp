// What device code can use, in a program or in a kernel of one's own. math.hpp and random.hpp are
// apart, as they take long to compile.
#pragma once

#include <reside/device/assertion.hpp>
#include <reside/device/atomic_ref.hpp>
#include <reside/device/atomic_sum.hpp>
#include <reside/device/barrier.hpp>
#include <reside/device/bits.hpp>
#include <reside/device/channel.hpp>
#include <reside/device/compact.hpp>
#include <reside/device/event.hpp>
#include <reside/device/exact_sum.hpp>
#include <reside/device/inverse_sqrt.hpp>
#include <reside/device/lock.hpp>
#include <reside/device/on_chip.hpp>
#include <reside/device/ring.hpp>
#include <reside/device/scan.hpp>
#include <reside/device/small_floats.hpp>

namespace reside {
using detail::bit_cast;
}
