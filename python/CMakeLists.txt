# nanobind is a Python package, so the interpreter says where it is.
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

# In this split mode one module serves every Python from 3.10. The part that depends on the version
# is the package nanobind-backend.
nanobind_add_module(covey_native BACKEND_MODULE nanobind_backend NB_SUPPRESS_WARNINGS
  native/module.cpp)
install(TARGETS covey_native DESTINATION . COMPONENT python EXCLUDE_FROM_ALL)
set_target_properties(covey_native PROPERTIES UNITY_BUILD OFF)  # So that .clang-tidy here applies.
target_link_libraries(covey_native PRIVATE covey_cluster covey_maths)
# Nothing of covey's libraries may be confused with what another module in the process has.
target_link_options(covey_native PRIVATE LINKER:--exclude-libs,ALL LINKER:--gc-sections)

# build/python holds the package as it is installed, with links to its sources.
set(package ${CMAKE_CURRENT_BINARY_DIR}/covey)
set_target_properties(covey_native PROPERTIES
  OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY ${package})
# Whatever else an earlier build left there could be imported in place of this one's.
file(GLOB earlier ${package}/*)
list(REMOVE_ITEM earlier ${package}/_native.abi3.so)
file(REMOVE_RECURSE ${earlier} ${package}/bin)
file(MAKE_DIRECTORY ${package}/bin)
file(GLOB sources CONFIGURE_DEPENDS covey/*.py covey/*.pyi covey/py.typed)
foreach(source ${sources})
  cmake_path(GET source FILENAME name)
  file(CREATE_LINK ${source} ${package}/${name} SYMBOLIC)
endforeach()
file(CREATE_LINK ${PROJECT_BINARY_DIR}/covey ${package}/bin/covey SYMBOLIC)
