target_sources(reside PRIVATE
  cpu/cpu_backend.cpp
  cpu/cpu_kernel.cpp
  cpu/crash.cpp
  cpu/examiner.cpp
  cpu/fiber_node.cpp
  cpu/launch_queue.cpp
  cpu/stacks.cpp
  cpu/standstill.cpp
  cuda/cuda_backend.cpp
  cuda/driver.cpp
  gpu/api.cpp
  gpu/gpu_backend.cpp
  gpu/gpu_kernel.cpp
  hip/hip_backend.cpp
  hip/hip_context.cpp
  hip/runtime.cpp)
# The scheduler stands in for hardware: it describes its barriers to the sanitizer instead.
set_source_files_properties(cpu/fiber_node.cpp TARGET_DIRECTORY reside
  PROPERTIES COMPILE_OPTIONS -fno-sanitize=thread)
