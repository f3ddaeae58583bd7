#include "cli/dispatch.hpp"
#include "executor/run.hpp"

int main(int argc, char** argv) {
    stockade::executor::become_launcher_if_asked(argc, argv);
    return stockade::cli::dispatch({argc > 0 ? argv + 1 : argv, argv + argc});
}
