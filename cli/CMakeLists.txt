stockade_layer(PUBLIC stockade_engine PRIVATE stockade_fuzz CLI11::CLI11 Boost::json EXCLUDE main.cpp)
target_compile_definitions(stockade_cli PRIVATE STOCKADE_VERSION="${PROJECT_VERSION}")

set(schema_file ${PROJECT_SOURCE_DIR}/packaging/stockade.schema.json)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${schema_file})
file(READ ${schema_file} schema)
file(CONFIGURE OUTPUT policy_schema.cpp @ONLY CONTENT [[#include "cli/policy/schema.hpp"

std::string_view stockade::cli::policy_schema_text() { return R"json(@schema@)json"; }
]])
target_sources(stockade_cli PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/policy_schema.cpp)

add_executable(stockade main.cpp)
target_link_libraries(stockade PRIVATE stockade_cli)
target_compile_options(stockade PRIVATE ${STOCKADE_WARNINGS})
target_link_options(stockade PRIVATE ${STOCKADE_PROGRAM_LINK_OPTIONS})
target_sources(stockade PRIVATE ${PROJECT_SOURCE_DIR}/cmake/plain_names.c)
target_link_options(stockade PRIVATE -Wl,--wrap=iconv_open,--wrap=iconv,--wrap=iconv_close)
stockade_gather_hot_code(stockade)  # First, since it claims a few of OpenSSL's constants.
stockade_relocate_late(stockade)
if(STOCKADE_PROGRAM_LINK_OPTIONS)
    target_sources(stockade PRIVATE ${PROJECT_SOURCE_DIR}/cmake/unknown_origin.c)
    target_link_options(stockade PRIVATE -Wl,--wrap=_dl_get_origin)
    target_sources(stockade PRIVATE ${PROJECT_SOURCE_DIR}/cmake/no_iostream.c)
    foreach(symbol _ZNSt8ios_base4InitC1Ev _ZNSt8ios_base4InitD1Ev _ZSt3cin _ZSt4cout _ZSt4cerr _ZSt4clog
            _ZSt4wcin _ZSt5wcout _ZSt5wcerr _ZSt5wclog)
        target_link_options(stockade PRIVATE -Wl,--wrap=${symbol})
    endforeach()
endif()
set_target_properties(stockade PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
# The linker's small writes leave the program in the page cache in single pages, which makes each start slower than
# that of a copy. Writing it again in one piece gives it larger ones.
add_custom_command(TARGET stockade POST_BUILD VERBATIM
    COMMAND dd if=$<TARGET_FILE:stockade> of=$<TARGET_FILE:stockade>.new bs=64M status=none
    COMMAND chmod --reference=$<TARGET_FILE:stockade> $<TARGET_FILE:stockade>.new
    COMMAND ${CMAKE_COMMAND} -E rename $<TARGET_FILE:stockade>.new $<TARGET_FILE:stockade>)
