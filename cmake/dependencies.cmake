# Each dependency comes from the system, or else is downloaded. All are header-only or static, so
# that a binary runs on a machine with none installed.
include(FetchContent)
if(POLICY CMP0135)
  cmake_policy(SET CMP0135 NEW)
endif()

# Sets `source` to the unpacked archive, whose own build is not used.
function(_reside_fetch name url sha256)
  message(STATUS "Reside: ${name} is not installed, so it comes from ${url}")
  FetchContent_Declare(reside_${name} URL "${url}" URL_HASH SHA256=${sha256} SOURCE_SUBDIR unused)
  FetchContent_MakeAvailable(reside_${name})
  set(source "${reside_${name}_SOURCE_DIR}" PARENT_SCOPE)
endfunction()

# Defines `target`, unless the enclosing project or the system's package does.
function(_reside_need_headers target package version url sha256)
  if(NOT TARGET ${target})
    find_package(${package} ${version} CONFIG QUIET)
  endif()
  if(NOT TARGET ${target})
    string(TOLOWER ${package} name)
    _reside_fetch(${name} "${url}" ${sha256})
    add_library(${target} INTERFACE IMPORTED)
    target_include_directories(${target} INTERFACE "${source}/include")
    target_compile_definitions(${target} INTERFACE ${ARGN})
  endif()
endfunction()

find_package(Threads REQUIRED)

_reside_need_headers(fmt::fmt-header-only fmt 9
  https://github.com/fmtlib/fmt/archive/refs/tags/9.1.0.tar.gz
  5dea48d1fcddc3ec571ce2058e13910a0d4a6bab4cc09a809d8b1dd1c88ae6f2 FMT_HEADER_ONLY=1)
_reside_need_headers(nlohmann_json::nlohmann_json nlohmann_json 3.11
  https://github.com/nlohmann/json/releases/download/v3.11.2/json.tar.xz
  8c4b26bf4b422252e13f332bc5e388ec0ab5c3443d24399acb675e68278d341f)
if(RESIDE_COMMANDS)
  _reside_need_headers(CLI11::CLI11 CLI11 2.1
    https://github.com/CLIUtils/CLI11/archive/refs/tags/v2.1.2.tar.gz
    26291377e892ba0e5b4972cdfd4a2ab3bf53af8dac1f4ea8fe0d1376b625c8cb)
endif()

find_path(TOMLPLUSPLUS_INCLUDE_DIR toml++/toml.h)
if(NOT TOMLPLUSPLUS_INCLUDE_DIR)
  _reside_fetch(tomlplusplus https://github.com/marzer/tomlplusplus/archive/refs/tags/v3.3.0.tar.gz
    fc1a5eb410f3c67e90e5ad1264a1386d020067cfb01b633cc8c0441789aa6cf2)
  set(TOMLPLUSPLUS_INCLUDE_DIR "${source}/include")
endif()

find_path(XXHASH_INCLUDE_DIR xxhash.h)
if(NOT XXHASH_INCLUDE_DIR)
  _reside_fetch(xxhash https://github.com/Cyan4973/xxHash/archive/refs/tags/v0.8.1.tar.gz
    3bb6b7d6f30c591dd65aaaff1c8b7a5b94d81687998ca9400082c739a690436c)
  set(XXHASH_INCLUDE_DIR "${source}")
endif()

set(RESIDE_CONTEXT Boost::context)
if(NOT TARGET Boost::context)
  set(Boost_USE_STATIC_LIBS ON)
  find_package(Boost 1.74 CONFIG QUIET COMPONENTS context)
endif()
if(NOT TARGET Boost::context)
  _reside_fetch(boost https://archives.boost.io/release/1.74.0/source/boost_1_74_0.tar.bz2
    83bfc1507731a0906e387fc28b7ef5417d591429e51e788417fe9ff025e116b1)
  # With stacks of our own, a fiber needs only these three functions.
  enable_language(ASM)
  set(RESIDE_CONTEXT reside_context)
  add_library(reside_context STATIC)
  string(REPLACE aarch64 arm64_aapcs convention "${CMAKE_SYSTEM_PROCESSOR}")
  string(REPLACE x86_64 x86_64_sysv convention "${convention}")
  foreach(function jump make ontop)
    target_sources(reside_context PRIVATE "${source}/libs/context/src/asm/${function}_${convention}_elf_gas.S")
  endforeach()
  target_include_directories(reside_context SYSTEM INTERFACE "${source}")
endif()

# nvcc is optional. It builds only the benchmarks' peers and the headers-only example and tests.
option(RESIDE_NVCC "Use nvcc if it is installed" ON)
if(RESIDE_NVCC AND RESIDE_EXAMPLES)
  include(CheckLanguage)
  check_language(CUDA)
endif()
if(RESIDE_NVCC AND RESIDE_EXAMPLES AND CMAKE_CUDA_COMPILER)
  if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES)
    set(CMAKE_CUDA_ARCHITECTURES 75-virtual 90-real)
  endif()
  set(CMAKE_CUDA_STANDARD 17)
  enable_language(CUDA)
  add_compile_options("$<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-Wall,-Wextra>")
  set(RESIDE_HAVE_NVCC ON)
endif()
