#include "executor/limits/memory.hpp"

#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>

#include <set>

#include <fmt/core.h>

#include "base/error.hpp"
#include "base/file.hpp"
#include "base/text.hpp"

namespace stockade::executor {
namespace {

constexpr std::uint64_t kibibyte = 1024;
constexpr std::uint64_t stat_block = 512;

/// Memory that is held by a file, whether or not a process has it mapped.
class MemoryFiles {
public:
    explicit MemoryFiles(const Lookout& lookout) {
        if (lookout.shm) add_filesystem(lookout.shm.get());
        if (lookout.tmp) add_filesystem(lookout.tmp.get());
        if (lookout.segments) add_segments(lookout.segments.get());
    }

    void add_memfds(const std::string& process) {
        for (const std::string& number : base::list_directory(process + "/fd")) {
            const std::string path = fmt::format("{}/fd/{}", process, number);
            struct stat file {};
            if (!base::read_link(path).value_or("").starts_with("/memfd:") || ::stat(path.c_str(), &file) < 0) continue;
            if (memfds_.emplace(file.st_dev, file.st_ino).second) bytes_ += file.st_blocks * stat_block;
        }
    }

    [[nodiscard]] std::uint64_t bytes() const { return bytes_; }

    /// Takes the words of a mapping's first line in smaps: range, permissions, offset, device, inode and name.
    [[nodiscard]] bool has_counted(std::span<const std::string_view> mapping) const {
        if (mapping.size() < 6 || !mapping[1].ends_with('s')) return false;
        const std::string_view numbers = mapping[3];
        const dev_t device =
            makedev(leading_number(numbers, 16), leading_number(numbers.substr(numbers.find(':') + 1), 16));
        return filesystems_.contains(device) || memfds_.contains({device, leading_number(mapping[4])}) ||
               (has_segments_ && mapping[5].starts_with("/SYSV"));
    }

private:
    void add_filesystem(int folder) {
        struct stat identity {};
        struct statfs space {};
        base::checked(::fstat(folder, &identity), "examine", "a tmpfs");
        base::checked(::fstatfs(folder, &space), "measure", "a tmpfs");
        filesystems_.insert(identity.st_dev);
        bytes_ += (space.f_blocks - space.f_bfree) * space.f_bsize;
    }

    void add_segments(int table) {
        constexpr std::size_t resident = 14;
        constexpr std::size_t swapped = 15;
        base::checked(::lseek(table, 0, SEEK_SET), "rewind", "the table of shared memory");
        const std::string text = base::read_all(table, 16 << 20, "the table of shared memory");
        for (const std::string_view line : base::split(text, "\n")) {
            const std::vector<std::string_view> columns = base::split(line, " ");
            if (columns.size() > swapped)
                bytes_ += leading_number(columns[resident]) + leading_number(columns[swapped]);
        }
        has_segments_ = true;
    }

    std::uint64_t bytes_ = 0;
    std::set<dev_t> filesystems_;
    std::set<std::pair<dev_t, ino_t>> memfds_;
    bool has_segments_ = false;
};

/// A process whose first thread has exited shows its memory and descriptors only under the others.
std::string folder_of(const std::string& proc, const Process& process) {
    std::string folder = fmt::format("{}/{}", proc, process.pid);
    const auto has_memory = [](const std::string& path) {
        return number_after(read_kernel_file(path + "/statm").value_or(""), "") > 0;
    };
    if (process.threads == 1 || has_memory(folder)) return folder;
    for (const std::string& thread : base::list_directory(folder + "/task")) {
        if (std::string path = fmt::format("{}/task/{}", folder, thread); has_memory(path)) return path;
    }
    return folder;
}

std::uint64_t resident_bytes(const std::string& process) {
    const std::string status = read_kernel_file(process + "/status").value_or("");
    return kibibyte * (number_after(status, "RssAnon:") + number_after(status, "RssShmem:") +
                       number_after(status, "VmSwap:") + number_after(status, "VmPTE:"));
}

std::uint64_t kibibytes_counted_as_files(const std::string& process, const MemoryFiles& files) {
    const std::string mappings = read_kernel_file(process + "/smaps").value_or("");
    std::uint64_t total = 0;
    bool is_counted = false;
    for (const std::string_view line : base::split(mappings, "\n")) {
        if (line.find('-') < line.find(' ')) is_counted = files.has_counted(base::split(line, " "));
        if (is_counted && line.starts_with("Pss:")) total += number_after(line, "Pss:");
    }
    return total;
}

std::uint64_t proportional_bytes(const std::string& process, const MemoryFiles& files) {
    const std::optional<std::string> sums = read_kernel_file(process + "/smaps_rollup");
    if (!sums) return resident_bytes(process);
    std::uint64_t shared = number_after(*sums, "Pss_Shmem:");
    if (shared > 0 && files.bytes() > 0) shared -= std::min(shared, kibibytes_counted_as_files(process, files));
    const std::uint64_t tables = number_after(read_kernel_file(process + "/status").value_or(""), "VmPTE:");
    return kibibyte * (number_after(*sums, "Pss_Anon:") + number_after(*sums, "SwapPss:") + shared + tables);
}

}  // namespace

std::uint64_t memory_in_use(const Lookout& lookout, std::span<const Process> processes, Precision precision) {
    MemoryFiles files{lookout};
    std::vector<std::string> folders;
    for (const Process& process : processes) {
        files.add_memfds(folders.emplace_back(folder_of(lookout.proc_path(), process)));
    }
    std::uint64_t total = files.bytes();
    for (const std::string& folder : folders) {
        total += precision == Precision::exact ? proportional_bytes(folder, files) : resident_bytes(folder);
    }
    return total;
}

}  // namespace stockade::executor
