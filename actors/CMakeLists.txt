# Debian's CAF ships no CMake package.
find_path(CAF_INCLUDE_DIR caf/all.hpp REQUIRED)
find_library(CAF_CORE_LIBRARY caf_core REQUIRED)
find_library(CAF_IO_LIBRARY caf_io REQUIRED)
add_library(caf INTERFACE)
target_include_directories(caf SYSTEM INTERFACE ${CAF_INCLUDE_DIR})
target_link_libraries(caf INTERFACE ${CAF_IO_LIBRARY} ${CAF_CORE_LIBRARY})

covey_layer(actors)
covey_library(actors LAYER actors
  SOURCES node.cpp runtime.cpp topology.cpp
          net/emulation.cpp net/endpoint.cpp net/framing.cpp net/link.cpp net/link_meter.cpp
          net/socket.cpp
          training/coordinator.cpp training/evaluator.cpp training/planning.cpp
          training/roster.cpp training/shard.cpp training/worker.cpp
  PUBLIC covey_messages
  PRIVATE caf covey_maths)
target_compile_definitions(covey_actors PUBLIC COVEY_VERSION="${PROJECT_VERSION}")
