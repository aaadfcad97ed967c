# A project of its own, since libFuzzer needs Clang. Only the decoders are compiled again, with
# coverage and sanitizers. All else comes from the ordinary build.
cmake_minimum_required(VERSION 3.25)
project(covey_fuzz LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
cmake_path(GET PROJECT_SOURCE_DIR PARENT_PATH root)
set(built ${root}/build)
file(GLOB_RECURSE ordinary CONFIGURE_DEPENDS
  ${built}/core/libcovey_*.a ${built}/messages/libcovey_*.a ${built}/actors/libcovey_*.a)

set(checks -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)
add_compile_options(-gline-tables-only -D_GLIBCXX_ASSERTIONS ${checks})
add_compile_options(-include ${root}/messages/capnp_for_clang.hpp)
# An ordinary unit holds a whole folder, so it may bring a second copy of a decoder, which must lose
# to the instrumented one, and may need any library.
add_link_options(${checks} LINKER:--allow-multiple-definition,--as-needed)
set(system_libraries
  caf_io caf_core capnp kj ssl crypto sodium csv expat utf8proc exif jpeg png stb zip z onnx_proto protobuf dnnl -l:libgomp.so.1 fmt)
include_directories(${root} SYSTEM ${built}/messages)
add_compile_definitions(COVEY_VERSION="0")

add_library(driver OBJECT driver.cpp)

# fuzz_target(NAME DECODERS patterns...)
# Most of the time goes into headers, so the files of a folder are compiled as one, and the target's
# own with the last of them.
function(fuzz_target name)
  cmake_parse_arguments(arg "" "" DECODERS ${ARGN})
  add_executable(fuzz_${name})
  foreach(pattern ${arg_DECODERS})
    file(GLOB found CONFIGURE_DEPENDS ${root}/${pattern}.cpp)
    if(NOT found)
      message(FATAL_ERROR "There is no ${pattern}.cpp to fuzz")
    endif()
    cmake_path(GET pattern PARENT_PATH folder)
    string(MAKE_C_IDENTIFIER ${folder} group)
    set_source_files_properties(${found} ${name}.cpp PROPERTIES UNITY_GROUP ${group})
    target_sources(fuzz_${name} PRIVATE ${found})
  endforeach()
  target_sources(fuzz_${name} PRIVATE ${name}.cpp)
  set_target_properties(fuzz_${name} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  target_link_libraries(fuzz_${name}
    driver "$<LINK_GROUP:RESCAN,${ordinary}>" ${system_libraries})
endfunction()

fuzz_target(frames
  DECODERS actors/net/channel actors/net/framing)
fuzz_target(messages
  DECODERS messages/message)
fuzz_target(updates
  DECODERS core/compress/packed_block core/compress/sparse_format)
fuzz_target(checkpoints
  DECODERS messages/checkpoint_file messages/checkpoint_record)
fuzz_target(pictures
  DECODERS core/formats/picture core/formats/jpeg core/formats/png)
fuzz_target(data
  DECODERS core/data/readers/* core/data/table/[cfh]* core/data/table/pars* core/data/table/reading
           core/data/table/s[pu]* core/data/dataset core/data/input_file core/formats/np[yz])
fuzz_target(workbooks
  DECODERS core/data/xlsx/* core/data/table/sheet_rows)
