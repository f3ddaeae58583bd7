#include "engine/guard/quarantine.hpp"

#include <sys/stat.h>

#include <array>
#include <cstdlib>
#include <ctime>

#include <fmt/core.h>

#include "base/error.hpp"
#include "base/path.hpp"

namespace stockade::engine {
namespace {

constexpr std::size_t max_name_size = 128;

std::string make_dated_folder(const std::string& parent) {
    const std::time_t now = std::time(nullptr);
    std::tm parts{};
    std::array<char, 32> date{};
    std::strftime(date.data(), date.size(), "%Y%m%d-%H%M%S", ::gmtime_r(&now, &parts));
    ::mkdir(parent.c_str(), S_IRWXU);
    std::string folder = fmt::format("{}/{}-XXXXXX", parent, date.data());
    return ::mkdtemp(folder.data()) != nullptr ? folder : "";
}

}  // namespace

void Quarantine::take(const std::string& path) {
    const std::optional<Folder> folder = Folder::open(std::string{base::parent_path(path)});
    const std::string name{base::file_name(path)};
    if (!folder || folder->type_of(name) == base::FileType::missing) return;
    std::string kept_at = folder->move_out(name, new_place_for(path));
    items_.push_back({shown(path), std::move(kept_at)});
}

void Quarantine::keep_copy(const std::string& path, const std::string& content, const std::string& removed) {
    const std::string copy = new_place_for(path);
    if (copy.empty()) throw base::Error{"cannot write to " + state_directory_};
    base::replace_file(copy, content);
    items_.push_back({fmt::format("{} in {}", removed, shown(path)), copy});
}

void Quarantine::note_put_back(const std::string& path) {
    notices_.push_back(fmt::format("put back {}, which is protected and was removed during the run", shown(path)));
}

void Quarantine::attempt(const std::string& path, const std::function<void()>& repair) {
    try {
        repair();
    } catch (const std::exception& error) {
        failures_.push_back(fmt::format("check {} before you use it: the run may have changed it, and stockade {}",
                                        shown(path), error.what()));
    }
}

std::string Quarantine::new_place_for(const std::string& path) {
    if (folder_.empty()) folder_ = make_dated_folder(base::join_path(state_directory_, "set-aside"));
    if (folder_.empty()) return "";
    // Numbered, so that names do not clash and no tool that enters the folder takes one for its own.
    return fmt::format("{}/{}-{}", folder_, items_.size() + 1, base::file_name(path).substr(0, max_name_size));
}

std::string Quarantine::shown(const std::string& path) const {
    return base::is_within(base::parent_path(path), workspace_) && workspace_ != "/"
               ? path.substr(workspace_.size() + 1)
               : path;
}

void put_back(const std::string& path, const FileState& state) {
    if (state.type != base::FileType::regular && state.type != base::FileType::symlink) return;
    if (const auto folder = Folder::open(std::string{base::parent_path(path)})) {
        folder->write(std::string{base::file_name(path)}, state);
    }
}

}  // namespace stockade::engine
