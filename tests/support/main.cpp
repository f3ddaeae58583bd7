#define CATCH_CONFIG_RUNNER
#include "executor/run.hpp"
#include "support/catch.hpp"

int main(int argc, char** argv) {
    stockade::executor::become_launcher_if_asked(argc, argv);
    return Catch::Session{}.run(argc, argv);
}
