#pragma once

#include <sys/types.h>

#include <functional>

#include "base/fd.hpp"

namespace stockade::engine {

/// A forked process that does `chore` only if this one dies, even by SIGKILL, while the object lives.
class Janitor {
public:
    explicit Janitor(const std::function<void()>& chore);
    Janitor(const Janitor&) = delete;
    Janitor& operator=(const Janitor&) = delete;
    ~Janitor();

private:
    base::Fd lifeline_;
    pid_t pid_;
};

}  // namespace stockade::engine
