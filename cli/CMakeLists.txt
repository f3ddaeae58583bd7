stockade_layer(PUBLIC stockade_engine PRIVATE CLI11::CLI11 Boost::json EXCLUDE main.cpp)
target_compile_definitions(stockade_cli PRIVATE STOCKADE_VERSION="${PROJECT_VERSION}")

add_executable(stockade main.cpp)
target_link_libraries(stockade PRIVATE stockade_cli)
target_compile_options(stockade PRIVATE ${STOCKADE_WARNINGS})
target_link_options(stockade PRIVATE ${STOCKADE_PROGRAM_LINK_OPTIONS})
set_target_properties(stockade PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
install(TARGETS stockade)
