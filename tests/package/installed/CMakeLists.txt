# Uses each target of an installed Reside.
cmake_minimum_required(VERSION 3.22)
project(installed LANGUAGES CXX)

find_package(reside 0.1 REQUIRED)

# A shared library, with a program whose headers lie all around it.
file(CONFIGURE OUTPUT answer.cpp CONTENT [[
#include <reside/embedded/scattered.hpp>
#include <reside/probe.hpp>
#include <reside/reside.hpp>
int answer() {
  auto mesh = reside::Device::open("cpu").load(reside::embedded::scattered());
  return reside::ProbeReport().passed() ? mesh.submit("answer").wait().as<int>() : 0;
}
]])
file(CONFIGURE OUTPUT main.cpp CONTENT [[
#include <cstdio>
int answer();
int main() { std::printf("%d\n", answer()); }
]])
add_library(answer SHARED "${PROJECT_BINARY_DIR}/answer.cpp")
target_link_libraries(answer PRIVATE reside::reside reside::probe)
reside_embed_program(answer "${PROGRAM}" NAME scattered)
add_executable(app "${PROJECT_BINARY_DIR}/main.cpp")
target_link_libraries(app PRIVATE answer)

include(CheckLanguage)
check_language(CUDA)
if(CMAKE_CUDA_COMPILER)
  set(CMAKE_CUDA_ARCHITECTURES 75-virtual)
  enable_language(CUDA)
  add_executable(own-kernel "${OWN_KERNEL}")
  target_link_libraries(own-kernel PRIVATE reside::device)
else()
  message(NOTICE "skipped reside::device: there is no CUDA toolkit")
endif()
