// A static PIE adds its load address to every pointer in its tables when it starts. OpenSSL has some 90 pages of them,
// and copying those would make each `check` a quarter slower. So they are relocated, with SQLite's, when
// OPENSSL_init_ssl or sqlite3_open_v2 is first called. That has to come before any other use of the library, but for
// OpenSSL's plain SHA256 functions and Base64.
//
// The linker's --wrap puts the entry points below in the way of the real ones. If glibc stops calling the first,
// it relocates everything itself, and the others find nothing to do.

#include <link.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>

// Before relocation there is no thread-local storage for a stack canary, and only hidden symbols can be addressed.
#define EARLY __attribute__((no_stack_protector))
#define HIDDEN __attribute__((visibility("hidden")))

extern HIDDEN char __ehdr_start[], late_tables_begin[], late_variables[], late_tables_end[], _edata[];
extern HIDDEN ElfW(Dyn) _DYNAMIC[];
HIDDEN void __real__dl_relocate_static_pie(void);
int __real_OPENSSL_init_ssl(uint64_t options, const void* settings);
int __real_sqlite3_open_v2(const char* name, void* connection, int flags, const char* module);

static const uintptr_t* entries;
static size_t entry_count;
static pthread_once_t once = PTHREAD_ONCE_INIT;

EARLY static bool is_late(uintptr_t address) {
    return address >= (uintptr_t)late_tables_begin && address < (uintptr_t)late_tables_end;
}

EARLY static void relocate_word(uintptr_t address, bool late) {
    if (is_late(address) == late) *(uintptr_t*)address += (uintptr_t)__ehdr_start;
}

// In ELF's DT_RELR table an even entry is the offset of a word, and an odd one is a bitmap of the words that follow.
EARLY static void relocate(bool late) {
    const size_t word = sizeof(uintptr_t);
    uintptr_t next = 0;
    for (size_t index = 0; index < entry_count; ++index) {
        if (entries[index] % 2 == 0) {
            next = (uintptr_t)__ehdr_start + entries[index];
            relocate_word(next, late);
            next += word;
            continue;
        }
        const uintptr_t end = next + word * (8 * word - 1);
        // Nearly every bitmap lies wholly among the late tables or wholly outside them.
        if (is_late(next) != is_late(end - word)) {
            for (uintptr_t bits = entries[index] >> 1; bits != 0; bits &= bits - 1) {
                relocate_word(next + word * __builtin_ctzl(bits), late);
            }
        } else if (is_late(next) == late) {
            for (uintptr_t bits = entries[index] >> 1; bits != 0; bits &= bits - 1) {
                ((uintptr_t*)next)[__builtin_ctzl(bits)] += (uintptr_t)__ehdr_start;
            }
        }
        next = end;
    }
}

// Copies the pages that are about to be relocated in one call, which is cheaper than a fault for each. It is only a
// hint, and is not made through glibc, which has no errno yet for a kernel that lacks it.
EARLY static void copy_data_pages(void) {
#if defined(__x86_64__) && defined(MADV_POPULATE_WRITE)
    const size_t size = (uintptr_t)_edata - (uintptr_t)late_tables_end;
    long call = SYS_madvise;
    __asm__ volatile("syscall" : "+a"(call) : "D"(late_tables_end), "S"(size), "d"(MADV_POPULATE_WRITE) : "rcx", "r11");
#endif
}

EARLY void __wrap__dl_relocate_static_pie(void) {
    copy_data_pages();
    for (ElfW(Dyn)* tag = _DYNAMIC; tag->d_tag != DT_NULL; ++tag) {
        if (tag->d_tag == DT_RELR) entries = (const uintptr_t*)((uintptr_t)__ehdr_start + tag->d_un.d_ptr);
        if (tag->d_tag == DT_RELRSZ) {
            entry_count = tag->d_un.d_val / sizeof *entries;
            tag->d_un.d_val = 0;  // glibc is left with the other kinds of relocation.
        }
    }
    relocate(false);
    __real__dl_relocate_static_pie();
}

static void relocate_late_tables(void) {
    const size_t size = (uintptr_t)late_tables_end - (uintptr_t)late_tables_begin;
    if (mprotect(late_tables_begin, size, PROT_READ | PROT_WRITE) != 0) abort();
    relocate(true);
    if (mprotect(late_tables_begin, (uintptr_t)late_variables - (uintptr_t)late_tables_begin, PROT_READ) != 0) abort();
}

int __wrap_OPENSSL_init_ssl(uint64_t options, const void* settings) {
    pthread_once(&once, relocate_late_tables);
    return __real_OPENSSL_init_ssl(options, settings);
}

int __wrap_sqlite3_open_v2(const char* name, void* connection, int flags, const char* module) {
    pthread_once(&once, relocate_late_tables);
    return __real_sqlite3_open_v2(name, connection, flags, module);
}
