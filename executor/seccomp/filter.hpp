#pragma once

#include <linux/filter.h>

#include <span>

namespace stockade::executor {

/// The BPF program for this architecture. generate.cpp writes its definition during the build.
std::span<const sock_filter> seccomp_filter();

}  // namespace stockade::executor
