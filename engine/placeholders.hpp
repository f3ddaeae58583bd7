#pragma once

#include <ctime>
#include <memory>
#include <string>
#include <vector>

#include "engine/janitor.hpp"
#include "executor/spec.hpp"
#include "rules/report.hpp"

namespace stockade::engine {

/// The files and folders that approved writes need in order to be mounted. Those that stay unused go with this object,
/// or with this process if it is killed.
class Placeholders {
public:
    Placeholders() = default;
    Placeholders(const Placeholders&) = delete;
    Placeholders& operator=(const Placeholders&) = delete;
    ~Placeholders();

    /// Creates the target of a write grant, and its missing parents, if `spec` mounts it. Throws if it cannot, or if
    /// the target is no longer what was approved.
    void provide(const rules::Grant& grant, const executor::Spec& spec);

    /// Keeps a folder even if it is empty, since making it was the command's purpose.
    void keep(const std::string& folder);

private:
    struct Made {
        std::string path;
        bool is_folder = false;
        std::time_t stamp = 0;  ///< A file's modification time, which any write or truncation changes, or 0.
    };

    static void remove_unused(const std::vector<Made>& all);
    void announce(Made made);
    void make_folder(const std::string& path);
    void make_file(const std::string& path);

    std::vector<Made> made_;
    std::unique_ptr<Janitor> janitor_;
};

}  // namespace stockade::engine
