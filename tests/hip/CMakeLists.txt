add_library(mock_hip SHARED mock_hip.cpp)
target_include_directories(mock_hip PUBLIC ../../src)
target_link_libraries(mock_hip PRIVATE reside::device)

# A program of its own, because a process opens one HIP runtime, and here that is the mock.
add_executable(reside-hip-tests
  ../support.cpp disassembly.cpp hip_support.cpp host_test.cpp machine_code_test.cpp)
target_include_directories(reside-hip-tests PRIVATE ..)
target_link_libraries(reside-hip-tests PRIVATE reside mock_hip GTest::gmock fmt::fmt-header-only)
add_dependencies(reside-hip-tests reside_cli)
foreach(target mock_hip reside-hip-tests)
  target_compile_options(${target} PRIVATE -O0)
endforeach()
gtest_discover_tests(reside-hip-tests NO_PRETTY_VALUES DISCOVERY_TIMEOUT 60 PROPERTIES TIMEOUT 600)
