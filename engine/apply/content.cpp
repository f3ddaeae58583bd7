#include "engine/apply/content.hpp"

#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "base/error.hpp"
#include "base/file.hpp"
#include "base/sha256.hpp"
#include "engine/attributes.hpp"

namespace stockade::engine::apply {
namespace {

constexpr off_t block_size = 64 << 10;

/// Visits the offset and the bytes of each block that is not all zeros, and returns the file's size.
template <typename Visit>
off_t for_each_block(int file, const std::string& name, Visit visit) {
    const off_t size = base::checked(::lseek(file, 0, SEEK_END), "read", name);
    std::string block;
    for (off_t at = 0; at < size; at += block_size) {
        const off_t data = ::lseek(file, at, SEEK_DATA);
        if (data < 0 && errno == ENXIO) break;
        if (data > at) at = data - data % block_size;
        if (at >= size) break;
        block.resize(static_cast<std::size_t>(std::min(block_size, size - at)));
        for (std::size_t filled = 0; filled < block.size();) {
            const ssize_t count =
                ::pread(file, block.data() + filled, block.size() - filled, at + static_cast<off_t>(filled));
            if (count == 0) throw base::Error{name + " shrank while it was being read"};
            if (count > 0 || errno != EINTR) filled += static_cast<std::size_t>(base::checked(count, "read", name));
        }
        if (block.find_first_not_of('\0') != std::string::npos) visit(at, block);
    }
    return size;
}

}  // namespace

std::string digest_of(int file, const std::string& name) {
    std::string digest;
    const off_t size = for_each_block(file, name, [&](off_t at, const std::string& block) {
        digest = base::sha256(digest + std::to_string(at) + base::sha256(block));
    });
    return base::sha256(digest + std::to_string(size));
}

void copy_content(int source, int destination, const std::string& name) {
    if (::ioctl(destination, FICLONE, source) == 0) return;
    const off_t size = for_each_block(source, name, [&](off_t at, const std::string& block) {
        base::checked(::lseek(destination, at, SEEK_SET), "write", name);
        base::write_all(destination, block, name);
    });
    base::checked(::ftruncate(destination, size), "write", name);
}

State::Attributes read_attributes(const std::string& path) {
    const ExtendedAttributes attributes = settable_attributes(path);
    return {attributes.begin(), attributes.end()};
}

void write_attributes(const std::string& path, const State::Attributes& attributes, const std::string& name) {
    for (const auto& present : read_attributes(path)) {
        if (!std::ranges::binary_search(attributes, present)) ::lremovexattr(path.c_str(), present.first.c_str());
    }
    for (const auto& [key, value] : attributes) {
        if (::lsetxattr(path.c_str(), key.c_str(), value.data(), value.size(), 0) == 0) continue;
        if (errno != ENOTSUP && errno != EPERM && errno != EINVAL) base::throw_errno("set an attribute of", name);
    }
}

}  // namespace stockade::engine::apply
