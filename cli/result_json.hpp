#pragma once

#include <string>
#include <string_view>

#include "engine/pipeline.hpp"

/// What --json prints: one line each, with its newline.
namespace stockade::cli {

std::string error_json(std::string_view message);

/// `exit_status` is stockade's own.
std::string run_json(const engine::RunResult& result, std::string_view code, int exit_status);

/// Has every key of `run_json`, so that a caller need not look at the status first.
std::string run_error_json(std::string_view message);

}  // namespace stockade::cli
