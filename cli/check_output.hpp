#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "engine/code.hpp"
#include "engine/setup.hpp"
#include "gate/json.hpp"
#include "gate/palette.hpp"

/// What `check` found, and how it is printed.
namespace stockade::cli {

struct Checked {
    engine::Code code;
    rules::Report report;
    std::vector<std::string> notices;  ///< About this code. Those about the policy are the setup's.
};

/// Throws base::Error for input that is not code, or is past a limit.
Checked check_code(engine::Code code, const engine::Setup& setup);

boost::json::object to_json(const Checked& checked, const engine::Setup& setup, gate::Detail detail);

/// Prints each result as it comes, as diagnostics or as a line of JSON.
class CheckPrinter {
public:
    struct Style {
        bool json = false;
        bool names_files = false;  ///< Each verdict in the text says whose it is.
        gate::Detail detail = gate::Detail::brief;
    };

    CheckPrinter(const engine::Setup& setup, Style style);

    void add(const Checked& checked) const;
    void add_failure(std::string_view path, std::string_view message) const;

private:
    const engine::Setup& setup_;
    Style style_;
    gate::Palette palette_;
};

}  // namespace stockade::cli
