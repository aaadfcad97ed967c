covey_library(allocation_count LAYER tests SOURCES allocation_count.cpp)
target_link_options(covey_allocation_count INTERFACE
  LINKER:--wrap=malloc,--wrap=posix_memalign)

covey_test(maths
  SOURCES kernels_test.cpp random_test.cpp sha256_test.cpp vector_test.cpp
  LIBRARIES covey_maths covey_allocation_count)

if(TARGET covey_kernels_avx2)
  add_test(NAME maths_kernels_are_sealed
    COMMAND ${CMAKE_NM} --extern-only --defined-only
            ${PROJECT_BINARY_DIR}/core/maths/covey_kernels_avx2.o)
  set_tests_properties(maths_kernels_are_sealed PROPERTIES
    PASS_REGULAR_EXPRESSION "^[0-9a-f]+ [DR] covey_kernels_avx2\n$")

  # The address sanitizer reserves terabytes of address space, which the emulator cannot give.
  if(NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize")
    add_test(NAME maths_without_avx
      COMMAND qemu-x86_64 -cpu Nehalem $<TARGET_FILE:maths_test> --log_level=message)
    set_tests_properties(maths_without_avx PROPERTIES
      TIMEOUT 600 ENVIRONMENT COVEY_TEST_INSTRUCTION_SET=sse2)
  endif()
endif()
