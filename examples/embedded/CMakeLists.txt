# A project of its own, which uses an installed Reside.
cmake_minimum_required(VERSION 3.22)
project(embedded LANGUAGES CXX)

find_package(reside 0.1 REQUIRED)
add_executable(app main.cpp)
target_link_libraries(app PRIVATE reside::reside)
reside_embed_program(app ../normalize)
