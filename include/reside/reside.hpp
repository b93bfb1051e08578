// The whole host API. docs/reference/host-api.md is its reference.
#pragma once

#include <reside/check.hpp>
#include <reside/device.hpp>
#include <reside/frames.hpp>
#include <reside/image.hpp>
