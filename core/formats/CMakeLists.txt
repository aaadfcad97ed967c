find_package(JPEG REQUIRED)
find_package(PNG REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(exif REQUIRED IMPORTED_TARGET GLOBAL libexif)
pkg_check_modules(zip REQUIRED IMPORTED_TARGET GLOBAL libzip)

# What the readers of models need too, without the libraries for pictures and archives.
covey_library(tensors LAYER core
  SOURCES append_file.cpp byte_store.cpp safetensors_writer.cpp tensor_value.cpp
  PRIVATE nlohmann_json::nlohmann_json)

covey_library(formats LAYER core
  SOURCES conversion.cpp folder.cpp jpeg.cpp npy.cpp npy_writer.cpp npz.cpp picture.cpp
          picture_layout.cpp png.cpp preprocessing.cpp resize.cpp tensor_proto.cpp
  PUBLIC covey_tensors
  PRIVATE JPEG::JPEG PNG::PNG PkgConfig::exif PkgConfig::zip nlohmann_json::nlohmann_json
          covey_onnx covey_unicode onnx_proto)

# Their loops over pixels are vectorised only at this level.
set_source_files_properties(conversion.cpp picture_layout.cpp preprocessing.cpp resize.cpp
  PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O3>)
