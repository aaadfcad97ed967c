# The folder `runtime` holds the libraries that covey brings and loads with dlopen. Most are links,
# and what they name is what gets installed. covey_runtime gives a run path to that folder.
include_guard(GLOBAL)

file(GLOB entries ${PROJECT_BINARY_DIR}/runtime/*)
foreach(entry ${entries})
  if(IS_SYMLINK ${entry})
    file(REMOVE ${entry})
  endif()
endforeach()
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/runtime)

add_library(covey_runtime INTERFACE)
target_link_libraries(covey_runtime INTERFACE ${CMAKE_DL_LIBS})
# RPATH, unlike RUNPATH, also holds when a sanitizer's wrapper is what calls dlopen.
# The program gets the same path from install.cmake, relative to itself.
set(is_program $<STREQUAL:$<TARGET_PROPERTY:NAME>,covey>)
target_link_options(covey_runtime INTERFACE
  $<$<NOT:${is_program}>:LINKER:--disable-new-dtags,-rpath,${PROJECT_BINARY_DIR}/runtime>)

# covey_bring(LIBRARY...): links each into the folder, unless the system finds it anyway.
function(covey_bring)
  foreach(library ${ARGN})
    cmake_path(GET library PARENT_PATH folder)
    cmake_path(GET library FILENAME name)
    if(NOT folder IN_LIST CMAKE_CXX_IMPLICIT_LINK_DIRECTORIES)
      file(CREATE_LINK ${library} ${PROJECT_BINARY_DIR}/runtime/${name} SYMBOLIC)
    endif()
  endforeach()
endfunction()
