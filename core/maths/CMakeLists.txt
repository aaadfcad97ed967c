find_package(OpenSSL REQUIRED COMPONENTS Crypto)
find_package(xsimd REQUIRED)
find_package(xtensor REQUIRED)

covey_library(maths LAYER core SOURCES kernels.cpp sha256.cpp vector.cpp PRIVATE OpenSSL::Crypto)

# covey_kernels(NAME [compiler flags]) adds kernels/, compiled for one instruction set.
#
# The linker keeps one copy of an inline function or template, whatever flags each was built with,
# so AVX code could end up on a path that every CPU takes. The object's COMDAT groups are therefore
# dissolved, and every symbol but the table is made local. Static constructors (those of
# <iostream>, which xtensor includes) are dropped, since they would run before any check of the CPU.
function(covey_kernels name)
  set(target covey_kernels_${name})
  set(sealed ${CMAKE_CURRENT_BINARY_DIR}/${target}.o)
  add_library(${target} OBJECT kernels/table.cpp)
  target_link_libraries(${target} PRIVATE covey_core_headers xtensor xsimd)
  target_compile_definitions(${target} PRIVATE
    COVEY_KERNEL_TABLE=${target} COVEY_INSTRUCTION_SET="${name}")
  # Square roots are vectorised only if they need not set errno. A short loop that straddles a cache
  # line is up to a fifth slower.
  target_compile_options(${target} PRIVATE
    ${ARGN} -fno-math-errno -falign-loops=64 -fno-lto $<$<CONFIG:Release>:-O3>)
  add_custom_command(OUTPUT ${sealed}
    COMMAND ${CMAKE_LINKER} -r --force-group-allocation $<TARGET_OBJECTS:${target}> -o ${sealed}
    # GCC's "unique" symbols can be made local only by way of weak ones.
    COMMAND ${CMAKE_OBJCOPY} --wildcard --weaken-symbol=!${target} --weaken-symbol=* ${sealed}
    COMMAND ${CMAKE_OBJCOPY} --keep-global-symbol=${target}
            --remove-section=.init_array* --remove-section=.fini_array* ${sealed}
    DEPENDS ${target} $<TARGET_OBJECTS:${target}>
    COMMENT "Sealing the ${name} kernels"
    COMMAND_EXPAND_LISTS VERBATIM)
  target_sources(covey_maths PRIVATE ${sealed})
endfunction()

if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$")
  covey_kernels(sse2)
  covey_kernels(avx2 -mavx2)
else()
  covey_kernels(baseline)
endif()
