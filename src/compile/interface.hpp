// What a compiled image declares.
#pragma once

#include <reside/compile.hpp>

namespace reside::detail {

/// Each constant has its default as its value.
Interface read_interface(std::string_view image);

/// Adds the names of parameters and fields, which only the program's text has.
void add_names(Interface& interface, const Program::Files& files);

/// The tasks that the program defines, but that the image's table lacks.
std::vector<std::string> unlisted_tasks(std::string_view image);

/// Throws an Error that lists the declared constants if a setting is unknown or doesn't fit.
void apply_settings(Interface& interface, const Constants& settings);

}  // namespace reside::detail
