/* What hot_code.ld does for code. Short strings and numbers are what everyday commands read, and each is stored once
   for the whole program, so they would lie all over. Long ones are mostly messages, and stay where they are, but for
   the launcher's. The names are those of a unity build by g++ on x86-64; another build only gains less. */
SECTIONS {
    .hot_constants : {
        *libstockade_base.a:*(.rodata .rodata.*)
        *libstatic_fmt.a:*(.rodata .rodata.*)
        *libstockade_executor.a:*launcher*(.rodata .rodata.*)
        *libstockade_executor.a:seccomp_filter*(.rodata .rodata.*)
        *libc.a:malloc.o(.rodata)
        *libstockade_*.a:*(.rodata.cst* .rodata*.str1.1)
        *libc.a:*(.rodata.cst* .rodata.str1.1 .rodata.str1.32)
        *libc.a:dl-load.o(.rodata)
        *libc.a:libc-start.o(.rodata)
        *libcrypto.a:*-cpuid.o(.rodata.str1.1)
        *libcrypto.a:*-sha256.o(.rodata.cst*)
        *libgcc_eh.a:*(.rodata.cst*)
        *libstdc++.a:*(.rodata.cst* .rodata*.str1.1)
    }
} INSERT AFTER .rodata;
