// A shared library that is opened at run time and stays open.
#pragma once

#include <dlfcn.h>

#include "support/text.hpp"

namespace reside::detail {

class Library {
 public:
  /// Opens the first name that loads.
  explicit Library(const std::vector<std::string>& names) {
    for (const std::string& name : names) {
      handle_ = dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL);
      name_ = name;
      if (handle_ != nullptr) return;
    }
  }

  explicit operator bool() const { return handle_ != nullptr; }

  /// Converts to a function pointer of any type.
  struct Symbol {
    template <class Function>
    operator Function*() const {  // NOLINT(google-explicit-constructor)
      return reinterpret_cast<Function*>(address);
    }
    void* address;
  };

  Symbol operator[](const char* symbol) const {
    void* address = dlsym(handle_, symbol);
    if (address == nullptr)
      refuse("{} has no function {}, so it is too old. Install a newer one.", name_, symbol);
    return {address};
  }

 private:
  void* handle_ = nullptr;
  std::string name_;
};

}  // namespace reside::detail
