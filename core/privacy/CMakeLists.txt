find_package(PkgConfig REQUIRED)
pkg_check_modules(sodium REQUIRED IMPORTED_TARGET GLOBAL libsodium)
covey_sources(sources .)
covey_library(privacy LAYER core SOURCES ${sources} PRIVATE PkgConfig::sodium)
