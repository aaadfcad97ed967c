cmake_minimum_required(VERSION 3.25)
project(covey VERSION 0.2.0 LANGUAGES C CXX)  # Cap'n Proto's package runs its checks in C.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)  # So that a shared module can hold the libraries.
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

include(CTest)
include(cmake/targets.cmake)
find_package(Threads REQUIRED)
find_package(fmt REQUIRED)

add_subdirectory(core)
add_subdirectory(messages)
add_subdirectory(actors)
add_subdirectory(apps)
include(cmake/install.cmake)
if(BUILD_TESTING)
  add_subdirectory(tests)
endif()
if(BUILD_TESTING AND NOT CMAKE_CROSSCOMPILING)
  add_subdirectory(bench)
endif()
