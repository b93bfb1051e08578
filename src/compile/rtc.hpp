// What NVRTC and hipRTC have in common.
#pragma once

#include "compile/compiler.hpp"
#include "support/files.hpp"
#include "support/library.hpp"

namespace reside::detail {

/// The functions are declared here, so that building needs no toolkit. 0 is success.
class Rtc {
 public:
  /// Their names begin with `title` in lower case, and `image` is their word for the result.
  Rtc(const Library& library, std::string title, const std::string& image)
      : title_(std::move(title)),
        error_text_(find(library, "GetErrorString")),
        create_(find(library, "CreateProgram")),
        destroy_(find(library, "DestroyProgram")),
        compile_(find(library, "CompileProgram")),
        log_{find(library, "GetProgramLogSize"), find(library, "GetProgramLog")},
        image_{find(library, "Get" + image + "Size"), find(library, "Get" + image)} {}

  /// Of the library's file.
  std::filesystem::path path() const {
    Dl_info library{};
    dladdr(reinterpret_cast<void*>(compile_), &library);
    return library.dli_fname;
  }

  void check(int status) const {
    if (status != 0) refuse("{} failed: {}", title_, error_text_(status));
  }

  /// `name` is what the compiler calls the unit.
  Compiled compile(const Staged& staged, const std::string& name,
                   std::vector<std::string> options) const {
    std::vector<std::filesystem::path> folders{staged.sources, staged.headers, staged.libc};
    folders.insert(folders.end(), staged.more_headers.begin(), staged.more_headers.end());
    for (const std::filesystem::path& folder : folders) {
      if (!folder.empty()) options.push_back("-I" + folder.string());
    }
    return compile(read_file(staged.unit, std::size_t{1} << 30), name, options);
  }

  Compiled compile(const std::string& source, const std::string& name,
                   const std::vector<std::string>& options) const {
    std::vector<const char*> pointers;
    for (const std::string& option : options) pointers.push_back(option.c_str());

    void* program = nullptr;
    check(create_(&program, source.c_str(), name.c_str(), 0, nullptr, nullptr));
    const std::unique_ptr<void*, int (*)(void**)> owner(&program, destroy_);
    const int status = compile_(program, static_cast<int>(pointers.size()), pointers.data());
    if (status == 0) return {fetch(program, image_), ""};
    std::string log = fetch(program, log_);
    std::erase(log, '\0');
    return {"", log.empty() ? error_text_(status) : log};
  }

 private:
  struct Output {
    int (*size)(void*, std::size_t*);
    int (*get)(void*, char*);
  };

  Library::Symbol find(const Library& library, const std::string& function) const {
    return library[(lower_case(title_) + function).c_str()];
  }

  std::string fetch(void* program, Output output) const {
    std::size_t size = 0;
    check(output.size(program, &size));
    std::string bytes(size, '\0');
    if (size != 0) check(output.get(program, bytes.data()));
    return bytes;
  }

  std::string title_;
  const char* (*error_text_)(int);
  int (*create_)(void**, const char*, const char*, int, const char* const*, const char* const*);
  int (*destroy_)(void**);
  int (*compile_)(void*, int, const char* const*);
  Output log_;
  Output image_;
};

}  // namespace reside::detail
