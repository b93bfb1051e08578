// Everything that device code can use, in a program or in a kernel of one's own.
#pragma once

#include <reside/device/assertion.hpp>
#include <reside/device/barrier.hpp>
#include <reside/device/channel.hpp>
#include <reside/device/event.hpp>
#include <reside/device/lock.hpp>

namespace reside {
using detail::bit_cast;
}
