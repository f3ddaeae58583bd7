# Building the seccomp filter costs more than a whole sandbox, so it is done once, here.
add_executable(generate_filter seccomp/generate.cpp)
target_link_libraries(generate_filter PRIVATE ${SECCOMP_LIBRARY})
target_compile_options(generate_filter PRIVATE ${STOCKADE_WARNINGS})
add_custom_command(OUTPUT seccomp_filter.cpp COMMAND generate_filter seccomp_filter.cpp DEPENDS generate_filter)

stockade_layer(PUBLIC stockade_base PRIVATE Boost::filesystem OpenSSL::SSL Threads::Threads EXCLUDE seccomp/generate.cpp)
target_sources(stockade_executor PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/seccomp_filter.cpp)
