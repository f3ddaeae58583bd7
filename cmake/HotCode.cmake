# Gathers the code and constants that everyday commands use, if the linker can. `scripts/bench order` lists the code,
# from the map.
function(stockade_gather_hot_code target)
    if(NOT STOCKADE_PROGRAM_LINK_OPTIONS)
        return()
    endif()
    set(scripts ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/hot_code.ld ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/hot_constants.ld)
    list(TRANSFORM scripts PREPEND -Wl,-T, OUTPUT_VARIABLE options)

    include(CheckSourceRuns)
    set(CMAKE_REQUIRED_LINK_OPTIONS ${STOCKADE_PROGRAM_LINK_OPTIONS} ${options})
    check_source_runs(C "int main(void) { return 0; }" STOCKADE_CAN_GATHER_HOT_CODE)
    if(STOCKADE_CAN_GATHER_HOT_CODE)
        target_link_options(${target} PRIVATE ${options} -Wl,-Map=$<TARGET_FILE:${target}>.map)
        set_property(TARGET ${target} APPEND PROPERTY LINK_DEPENDS ${scripts})
    endif()
endfunction()
