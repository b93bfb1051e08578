# A project of its own, which uses an installed Reside.
cmake_minimum_required(VERSION 3.22)
project(ranks LANGUAGES CXX)

find_package(reside 0.1 REQUIRED COMPONENTS mpi)
add_executable(app main.cpp)
target_link_libraries(app PRIVATE reside::mpi)
