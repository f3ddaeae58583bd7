set(Boost_USE_STATIC_LIBS ON)
set(OPENSSL_USE_STATIC_LIBS ON)
find_package(Boost 1.81 REQUIRED CONFIG COMPONENTS json filesystem)
find_package(OpenSSL 3 REQUIRED)
find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(Threads REQUIRED)
find_path(TOML_INCLUDE_DIR toml++/toml.h REQUIRED)
find_library(SECCOMP_LIBRARY seccomp REQUIRED)

# Distributions ship fmt and toml++ as shared libraries only, so each is compiled once from its headers.
function(stockade_compile_headers target content)
    file(CONFIGURE OUTPUT ${target}.cpp CONTENT "${content}")
    add_library(${target} STATIC ${CMAKE_CURRENT_BINARY_DIR}/${target}.cpp)
endfunction()

stockade_compile_headers(static_fmt [[
#include <fmt/format-inl.h>
template auto fmt::detail::thousands_sep_impl<char>(locale_ref) -> thousands_sep_result<char>;
template auto fmt::detail::decimal_point_impl<char>(locale_ref) -> char;
]])
target_include_directories(static_fmt SYSTEM PUBLIC $<TARGET_PROPERTY:fmt::fmt,INTERFACE_INCLUDE_DIRECTORIES>)

stockade_compile_headers(static_toml "#define TOML_IMPLEMENTATION\n#include <toml++/toml.h>\n")
target_include_directories(static_toml SYSTEM PUBLIC ${TOML_INCLUDE_DIR})
target_compile_definitions(static_toml PUBLIC TOML_HEADER_ONLY=0 TOML_ENABLE_FORMATTERS=0)
