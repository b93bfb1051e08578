find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND "${Python_EXECUTABLE}" -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(_native NOMINSIZE NB_SUPPRESS_WARNINGS
  native/arguments.cpp native/arrays.cpp native/buffers.cpp native/devices.cpp native/interpreter.cpp
  native/language_model.cpp native/mesh.cpp native/module.cpp native/open_mesh.cpp native/pipes.cpp native/programs.cpp
  native/ranks.cpp native/solver.cpp native/step.cpp native/structs.cpp native/tools.cpp native/values.cpp)
target_compile_definitions(_native PRIVATE RESIDE_VERSION="${PROJECT_VERSION}")
# For support/ alone. The module uses the library through its public headers.
target_include_directories(_native PRIVATE ../src)
target_link_libraries(_native PRIVATE reside::models reside::probe reside::sparse fmt::fmt-header-only)
# Another module in the process may have its own fmt or Boost.
target_link_options(_native PRIVATE LINKER:--exclude-libs,ALL)

if(SKBUILD)
  install(TARGETS _native DESTINATION reside)
  install(TARGETS ${RESIDE_COMMAND_TARGETS} DESTINATION reside/bin)
endif()
