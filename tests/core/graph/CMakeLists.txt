covey_test(graph SOURCES builtin_test.cpp onnx_export_test.cpp LIBRARIES covey_graph onnx_proto)
