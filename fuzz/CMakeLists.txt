# A project of its own, since libFuzzer needs Clang. Only the decoders are compiled again, with
# coverage and sanitizers. All else, the encoders for the seeds too, comes from the ordinary build.
cmake_minimum_required(VERSION 3.25)
project(covey_fuzz LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
cmake_path(GET PROJECT_SOURCE_DIR PARENT_PATH root)
set(built ${root}/build)

set(checks -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)
add_compile_options(-O1 -gline-tables-only -D_GLIBCXX_ASSERTIONS ${checks})
add_link_options(${checks})
include_directories(${root} SYSTEM ${built}/messages)
add_compile_definitions(COVEY_VERSION="0")

add_library(driver OBJECT driver.cpp)

# fuzz_target(NAME DECODERS sources... [BUILT folder/library...] [SYSTEM libraries...])
function(fuzz_target name)
  cmake_parse_arguments(arg "" "" "DECODERS;BUILT;SYSTEM" ${ARGN})
  list(TRANSFORM arg_DECODERS PREPEND ${root}/)
  list(TRANSFORM arg_BUILT REPLACE "(.*)/(.*)" "${built}/\\1/libcovey_\\2.a")
  add_executable(fuzz_${name} ${name}.cpp ${arg_DECODERS})
  target_link_libraries(fuzz_${name} driver ${arg_BUILT} ${arg_SYSTEM} fmt)
endfunction()

fuzz_target(messages
  DECODERS messages/decode.cpp messages/pipeline_decode.cpp
  BUILT messages/messages core/formats/tensors
  SYSTEM capnp kj)
fuzz_target(frames
  DECODERS actors/net/channel.cpp actors/net/framing.cpp
  BUILT actors/actors messages/messages core/formats/tensors
  SYSTEM capnp kj ssl crypto)
fuzz_target(updates
  DECODERS core/compress/packed_block.cpp core/compress/sparse_format.cpp
  BUILT core/compress/compress core/maths/maths)
fuzz_target(idx
  DECODERS core/data/idx.cpp core/data/input_file.cpp core/data/dataset.cpp
  BUILT core/data/data
  SYSTEM z)
