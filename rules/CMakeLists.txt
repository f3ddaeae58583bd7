set(compiler_sources pack_compiler/main.cpp pack_compiler/read_command.cpp)
set(reader_sources policy/toml_reader.cpp policy/read_rule.cpp)
stockade_layer(PUBLIC stockade_parser PRIVATE rule_reader EXCLUDE ${compiler_sources} ${reader_sources})

# Policies and packs are read by the same code, but packs are read once, at build time.
add_library(rule_reader STATIC ${reader_sources})
target_include_directories(rule_reader PUBLIC ${CMAKE_CURRENT_BINARY_DIR}/include)
target_link_libraries(rule_reader PUBLIC stockade_base PRIVATE static_toml)
target_compile_options(rule_reader PUBLIC ${STOCKADE_WARNINGS})

add_executable(compile_packs ${compiler_sources})
target_link_libraries(compile_packs PRIVATE rule_reader)
file(GLOB packs CONFIGURE_DEPENDS packs/*.toml)
add_custom_command(OUTPUT packs.cpp COMMAND compile_packs packs.cpp ${packs} DEPENDS compile_packs ${packs})
target_sources(stockade_rules PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/packs.cpp)
