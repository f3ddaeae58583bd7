#pragma once

#include <array>
#include <string_view>

namespace stockade::executor {

/// The system calls that are allowed with any arguments. One that this architecture lacks is passed over.
///
/// Left out on purpose: namespaces and mounts; clone3, whose flags a filter cannot read; io_uring, which opens sockets
/// unseen; bpf, perf_event_open, userfaultfd and modify_ldt, which serve kernel exploits; keyrings, which no namespace
/// separates; file handles, which bypass paths; and whatever administers the machine.
inline constexpr std::string_view allowed_calls =
    // Descriptors
    "read readv pread64 preadv preadv2 write writev pwrite64 pwritev pwritev2 lseek close close_range dup dup2 dup3 "
    "fcntl flock ioctl pipe pipe2 sendfile splice tee vmsplice copy_file_range fadvise64 readahead fallocate "
    "ftruncate fsync fdatasync sync syncfs sync_file_range io_setup io_destroy io_submit io_cancel io_getevents "
    "io_pgetevents "
    // Files
    "open openat openat2 creat access faccessat faccessat2 stat lstat fstat newfstatat statx statfs fstatfs getdents "
    "getdents64 getcwd chdir fchdir mkdir mkdirat rmdir mknod mknodat link linkat symlink symlinkat readlink "
    "readlinkat unlink unlinkat rename renameat renameat2 truncate chmod fchmod fchmodat chown fchown lchown fchownat "
    "umask utime utimes utimensat futimesat getxattr lgetxattr fgetxattr setxattr lsetxattr fsetxattr listxattr "
    "llistxattr flistxattr removexattr lremovexattr fremovexattr "
    // Waiting
    "poll ppoll select pselect6 epoll_create epoll_create1 epoll_ctl epoll_wait epoll_pwait epoll_pwait2 eventfd "
    "eventfd2 inotify_init inotify_init1 inotify_add_watch inotify_rm_watch futex set_robust_list get_robust_list "
    // Memory
    "brk mmap munmap mremap mprotect madvise mincore msync mlock mlock2 munlock mlockall munlockall membarrier "
    "memfd_create remap_file_pages pkey_alloc pkey_free pkey_mprotect get_mempolicy set_mempolicy mbind "
    // Processes
    "fork vfork execve execveat exit exit_group wait4 waitid getpid getppid gettid getpgid getpgrp setpgid getsid "
    "setsid set_tid_address rseq arch_prctl prctl personality getrlimit setrlimit prlimit64 getrusage times "
    "pidfd_open "
    // Debuggers and sanitizers. The PID namespace and Landlock keep these to the sandbox's own processes.
    "ptrace process_vm_readv process_vm_writev "
    // Scheduling
    "sched_yield sched_getaffinity sched_setaffinity sched_getattr sched_setattr sched_getparam sched_setparam "
    "sched_getscheduler sched_setscheduler sched_get_priority_max sched_get_priority_min sched_rr_get_interval "
    "getpriority setpriority ioprio_get ioprio_set getcpu "
    // Identity. Only one user and one group are mapped, so these lead nowhere.
    "getuid geteuid getresuid getgid getegid getresgid getgroups setuid setreuid setresuid setfsuid setgid setregid "
    "setresgid setfsgid setgroups capget capset "
    // Signals
    "kill tkill tgkill pidfd_send_signal rt_sigaction rt_sigprocmask rt_sigreturn rt_sigpending rt_sigsuspend "
    "rt_sigtimedwait rt_sigqueueinfo rt_tgsigqueueinfo sigaltstack signalfd signalfd4 pause restart_syscall "
    // Time
    "time gettimeofday clock_gettime clock_getres clock_nanosleep nanosleep alarm getitimer setitimer timer_create "
    "timer_delete timer_gettime timer_settime timer_getoverrun timerfd_create timerfd_gettime timerfd_settime "
    // Sockets that exist already
    "bind listen accept accept4 connect shutdown getsockname getpeername getsockopt setsockopt sendto sendmsg "
    "sendmmsg recvfrom recvmsg recvmmsg "
    // IPC, in its own namespace
    "shmget shmat shmdt shmctl semget semop semtimedop semctl msgget msgsnd msgrcv msgctl mq_open mq_unlink "
    "mq_timedsend mq_timedreceive mq_notify mq_getsetattr "
    // Facts, and confining oneself further
    "uname sysinfo getrandom seccomp landlock_create_ruleset landlock_add_rule landlock_restrict_self";

/// Those of them that a sandbox without namespaces does not get: the host's IPC, and the older ways to set a file's
/// times, which the broker does not read.
inline constexpr std::string_view withheld_on_host =
    "shmget shmat shmdt shmctl semget semop semtimedop semctl msgget msgsnd msgrcv msgctl mq_open mq_unlink "
    "mq_timedsend mq_timedreceive mq_notify mq_getsetattr utime utimes futimesat";

inline constexpr int fchmodat2_number = 452;

/// Allowed too, but newer than some libseccomp in use. From 424 on, x86-64 and aarch64 share their numbers.
inline constexpr std::array allowed_numbers{
    449,  // futex_waitv
    fchmodat2_number,
    453,  // map_shadow_stack
    462,  // mseal
};

}  // namespace stockade::executor
