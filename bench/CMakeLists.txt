add_subdirectory(micro)
