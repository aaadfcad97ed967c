# Debian's CAF ships no CMake package.
find_path(CAF_INCLUDE_DIR caf/all.hpp REQUIRED)
find_library(CAF_CORE_LIBRARY caf_core REQUIRED)
find_library(CAF_IO_LIBRARY caf_io REQUIRED)
add_library(caf INTERFACE)
target_include_directories(caf SYSTEM INTERFACE ${CAF_INCLUDE_DIR})
target_link_libraries(caf INTERFACE ${CAF_IO_LIBRARY} ${CAF_CORE_LIBRARY})

find_package(OpenSSL REQUIRED)

covey_layer(actors)
covey_library(endpoint LAYER actors SOURCES net/endpoint.cpp net/socket.cpp
  PUBLIC covey_core_headers)

# All that a worker needs to take part in a job. It links no engine, so a script can load it.
covey_sources(sources cluster inspection net worker)
list(REMOVE_ITEM sources net/endpoint.cpp net/socket.cpp)
covey_library(cluster LAYER actors
  SOURCES ${sources} runtime.cpp
  PUBLIC covey_endpoint covey_messages
  PRIVATE caf covey_maths OpenSSL::SSL)
target_compile_definitions(covey_cluster PUBLIC COVEY_VERSION="${PROJECT_VERSION}")

covey_sources(sources . pipeline training)
list(REMOVE_ITEM sources runtime.cpp)
covey_library(actors LAYER actors
  SOURCES ${sources}
  PUBLIC covey_cluster covey_generate covey_resources covey_train
  PRIVATE caf covey_maths)

# CAF's headers bind a reference to an empty tuple through a null pointer at every spawn, and cast a
# mailbox's sentinel down to a message. The address sanitizer still catches any real access through
# either. Optimising all the checks in these templates would take longer than the tests do.
if(CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  foreach(target covey_cluster covey_actors)
    target_compile_options(${target} PRIVATE -fno-sanitize=null,vptr -O0)
  endforeach()
endif()
