# Contraction is off so that an element's value does not depend on whether a vector lane or the
# scalar tail computed it, nor on the instruction set.
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -ffp-contract=off)
# Nobody replaces our functions at load time, so position-independent code may still inline them.
add_compile_options(-fno-semantic-interposition)

# Includes point one way: apps -> actors -> messages -> core. The source root is on nobody's
# include path. Each layer has a folder that holds a link to it alone, and only targets that link
# the layer see that folder, so an include against the arrow does not compile.
function(covey_layer name)
  set(root ${PROJECT_BINARY_DIR}/layers/${name})
  file(MAKE_DIRECTORY ${root})
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${name} ${root}/${name} SYMBOLIC)
  add_library(covey_${name}_headers INTERFACE)
  target_include_directories(covey_${name}_headers INTERFACE ${root})
endfunction()

# covey_sources(VARIABLE FOLDER...): every .cpp file that lies directly in one of the folders.
function(covey_sources variable)
  list(TRANSFORM ARGN APPEND /*.cpp)
  file(GLOB found CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} ${ARGN})
  list(TRANSFORM found REPLACE "^\\./" "")
  set(${variable} ${found} PARENT_SCOPE)
endfunction()

# With CMAKE_UNITY_BUILD, each folder of a target is compiled as one unit, so that its headers are
# parsed once. That halves a clean build, and the lint. Generated sources stay apart.
function(covey_units target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
  foreach(source ${ARGN})
    if(NOT IS_ABSOLUTE ${source})
      cmake_path(GET source PARENT_PATH folder)
      string(MAKE_C_IDENTIFIER "${target}_${folder}" group)
      set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
    endif()
  endforeach()
endfunction()

# covey_library(NAME LAYER layer SOURCES ... [PUBLIC libs] [PRIVATE libs])
function(covey_library name)
  cmake_parse_arguments(arg "" LAYER "SOURCES;PUBLIC;PRIVATE" ${ARGN})
  add_library(covey_${name} STATIC ${arg_SOURCES})
  covey_units(covey_${name} ${arg_SOURCES})
  target_link_libraries(covey_${name}
    PUBLIC covey_${arg_LAYER}_headers fmt::fmt ${arg_PUBLIC}
    PRIVATE ${arg_PRIVATE})
endfunction()

# covey_test(NAME SOURCES ... LIBRARIES ...): one Boost.Test program, run by CTest.
function(covey_test name)
  cmake_parse_arguments(arg "" "" "SOURCES;LIBRARIES" ${ARGN})
  add_executable(${name}_test ${arg_SOURCES})
  covey_units(${name}_test ${arg_SOURCES})
  target_link_libraries(${name}_test PRIVATE covey_test_support ${arg_LIBRARIES})
  add_test(NAME ${name} COMMAND ${name}_test --log_level=message)
  set_tests_properties(${name} PROPERTIES TIMEOUT $<IF:$<BOOL:${CMAKE_CROSSCOMPILING}>,3600,600>)
endfunction()
